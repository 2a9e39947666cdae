"""What 8-bit and 16-bit arithmetic and compressed weights gain, and what they cost in accuracy."""

from collections.abc import Collection, Sequence

from bench import zoo
from bench.quantization import accuracy, decoding, speed
from bench.results import Results

MEASURES = ("int8", "fast", "quantizer", "decoding")


def measure(
    results: Results,
    wanted: Collection[str],
    chosen: Sequence[str],
    thread_counts: Sequence[int],
    rounds: int,
) -> None:
    """With `chosen` models, each measure takes only those of its own that are among them."""

    def prepare(what: str, models: Sequence[str]) -> list[str]:
        some = [model for model in models if model in chosen or not chosen]
        return zoo.prepare(some) if what in wanted else []

    for model in prepare("int8", zoo.GROUPS["int8"]):
        speed.int8_leads(results, model, thread_counts, rounds)
    for model in prepare("fast", zoo.GROUPS["suite"]):
        for threads in thread_counts:
            speed.fast_precision(results, model, threads, rounds)
    for model in prepare("quantizer", list(accuracy.MODELS)):
        accuracy.compare_quantizers(results, model, max(thread_counts))
    if prepare("decoding", [decoding.MODEL]):
        decoding.measure(results, thread_counts)
