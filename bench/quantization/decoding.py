"""A language model with compressed weights: time for each token, memory and perplexity."""

import multiprocessing
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from bench import zoo
from bench.probe import status_bytes
from bench.results import Measure, Reading, Results
from bench.zoo import Tensors, feeds

MODEL = "distilgpt2"
INT4, INT8 = f"{MODEL}, int4 weights", f"{MODEL}, int8 weights"
TOKENS = 64  # More than a model keeps plans for, so that each is a new shape, as it is in use.
ROUNDS = 3

Runner = Callable[[Tensors], Tensors]


def _decode(run: Runner) -> list[float]:
    """The seconds that each token after the prompt takes."""
    feed = zoo.load_feed(MODEL)
    marks = []
    for _ in range(1 + TOKENS):
        feed = feeds.next_token(feed, run(feed))
        marks.append(time.perf_counter())
    seconds: list[float] = np.diff(marks).tolist()
    return seconds


def _added_bytes(path: Path, threads: int) -> int:
    import foveal

    before = status_bytes("VmRSS")
    _decode(foveal.load(path, threads=threads).run)
    return status_bytes("VmHWM") - before


def sample_feed() -> Tensors:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(f"distilbert/{MODEL}", "tokenizer.json"))
    ids = np.array([tokenizer.encode(Path(__file__).with_name("sample.txt").read_text()).ids])
    return zoo.load_feed(MODEL) | {"input_ids": ids, "attention_mask": np.ones_like(ids)}


def perplexity(run: Runner, feed: Tensors) -> float:
    logits = run(feed)["logits"][0, :-1].astype(np.float64)
    logits -= logits.max(axis=1, keepdims=True)
    right = np.take_along_axis(logits, feed["input_ids"][0, 1:, None], axis=1)[:, 0]
    return float(np.exp(np.mean(np.log(np.exp(logits).sum(axis=1)) - right)))


def measure(results: Results, thread_counts: Sequence[int]) -> None:
    import foveal  # The peers can be raced without it.

    def record(what: Measure, name: str, threads: int, value: float) -> None:
        results.readings.append(Reading(what, name, "foveal", threads, value))

    print(f"decoding: {MODEL}", file=sys.stderr)
    most, text = max(thread_counts), sample_feed()
    with tempfile.TemporaryDirectory() as folder:
        paths = {MODEL: zoo.model_path(MODEL), INT8: Path(folder, "8"), INT4: Path(folder, "4")}
        foveal.quantize(paths[MODEL], paths[INT8], mode="int8-weights")
        foveal.quantize(paths[MODEL], paths[INT4], mode="int4-weights")
        fresh = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as process:
            for name, path in paths.items():
                added = process.submit(_added_bytes, path, most).result()
                record(Measure.DECODING_MEMORY, name, most, added)
                record(Measure.PERPLEXITY, name, most, perplexity(foveal.load(path).run, text))
        for threads in thread_counts:
            models = {name: foveal.load(path, threads=threads) for name, path in paths.items()}
            samples: dict[str, list[float]] = {name: [] for name in models}
            for _ in range(ROUNDS):
                for name, model in models.items():
                    samples[name] += _decode(model.run)
            for name, seconds in samples.items():
                record(Measure.TOKEN_TIME, name, threads, statistics.median(seconds))
