"""Each package's main job, as its manual has it. They import the package only when they start."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bench.switch import inputs

# What must be equal, such as labels and places, and the scores, which may differ by rounding.
Answer = tuple[list[Any], list[float]]
Work = Callable[[Any], Answer]


def _speech_stream(rate: int) -> Work:
    import silero_vad
    import torch

    model = silero_vad.load_silero_vad(onnx=True)

    def work(sound: Any) -> Answer:
        scores = model.audio_forward(torch.from_numpy(sound), rate).flatten().tolist()
        return _spans(scores, rate, len(sound)), scores

    return work


def _speech_sequence() -> Work:
    import silero_vad

    model = silero_vad.load_silero_vad(sequence=True)

    def work(sound: Any) -> Answer:
        scores = model.audio_forward(sound).tolist()
        return _spans(scores, 16000, len(sound)), scores

    return work


def _spans(scores: list[float], rate: int, samples: int) -> Any:
    from silero_vad import get_speech_timestamps_from_probs

    return get_speech_timestamps_from_probs(
        scores, sampling_rate=rate, audio_length_samples=samples
    )


def _file_types() -> Work:
    from magika import Magika

    magika = Magika()

    def work(files: list[bytes]) -> Answer:
        results = [magika.identify_bytes(content) for content in files]
        return [str(r.output.label) for r in results], [r.score for r in results]

    return work


def _reading(finds_lines: bool) -> Work:
    import rapidocr

    # Given their paths, it uses the models that it ships, and never tries a download.
    models = Path(rapidocr.__file__).with_name("models")
    settings: dict[str, Any] = {
        f"{part}.model_path": str(next(models.glob(f"*_{part.lower()}_*.onnx")))
        for part in ("Det", "Cls", "Rec")
    }
    reader = rapidocr.RapidOCR(params=settings | {"Global.log_level": "error"})

    def work(image: Any) -> Answer:
        found = reader(image, use_det=finds_lines)
        boxes = found.boxes.tolist() if finds_lines else []
        return [*found.txts, *boxes], list(found.scores)

    return work


@dataclass(frozen=True)
class Job:
    start: Callable[[], Work]
    make_input: Callable[[int], Any]
    inputs_in_a_round: int
    # Otherwise the package asks for one thread.
    takes_threads: bool = False


JOBS = {
    "silero-vad, 16 kHz": Job(partial(_speech_stream, 16000), partial(inputs.speech, 16000), 3),
    "silero-vad, 8 kHz": Job(partial(_speech_stream, 8000), partial(inputs.speech, 8000), 3),
    "silero-vad, sequence": Job(_speech_sequence, partial(inputs.speech, 16000), 5),
    "magika": Job(_file_types, inputs.files, 1, takes_threads=True),
    "rapidocr, page": Job(partial(_reading, True), inputs.page, 1, takes_threads=True),
    "rapidocr, line": Job(partial(_reading, False), inputs.line, 10, takes_threads=True),
}
