"""What changing input shapes cost, in time and in memory, on a sentence encoder."""

import multiprocessing
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from bench import zoo
from bench.probe import status_bytes
from bench.results import Measure, Reading, Results

MODEL = "minilm"
LARGEST = (2, 128)  # Sentences, and tokens in each.
RANDOM_SHAPES = 10_000


def _runner(threads: int) -> Callable[[Sequence[int]], float]:
    """Gives a function that runs the model at a shape, and says how long that took."""
    import foveal  # The peers can be raced without it.

    model = foveal.load(zoo.model_path(MODEL), threads=threads)

    def run(shape: Sequence[int]) -> float:
        feed = {port.name: np.ones(shape, np.int64) for port in model.inputs}
        start = time.perf_counter()
        model.run(feed)
        return time.perf_counter() - start

    return run


def _first_run_extra(threads: int) -> float:
    """The ninth decile over all lengths, since the very worst is a noisy moment of the machine."""
    run = _runner(threads)
    run(LARGEST)
    lengths = np.random.default_rng(0).permutation(LARGEST[1]) + 1
    return float(np.quantile([run((1, n)) - run((1, n)) for n in lengths], 0.9))


def _peak_bytes(threads: int, random_shapes: int) -> int:
    run = _runner(threads)
    for shape in np.random.default_rng(0).integers(1, LARGEST, (random_shapes, 2), endpoint=True):
        run(shape.tolist())
    run(LARGEST)
    return status_bytes("VmHWM")


def measure(results: Results, threads: int) -> None:
    zoo.prepare([MODEL])
    fresh = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as process:
        extra = process.submit(_first_run_extra, threads).result()
        alone = process.submit(_peak_bytes, threads, 0).result()
        after_all = process.submit(_peak_bytes, threads, RANDOM_SHAPES).result()
    results.readings += [
        Reading(Measure.NEW_SHAPE_TIME, MODEL, "foveal", threads, extra),
        Reading(Measure.SHAPES_MEMORY, MODEL, "foveal", threads, after_all - alone),
    ]
