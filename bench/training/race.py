"""Each library trains in a process of its own, and they take turns at being timed."""

import importlib
import itertools
import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bench import zoo
from bench.probe import status_bytes
from bench.results import Measure, Reading, Results
from bench.training import CHECKED_STEPS, TASKS, batches, model_path

STEPS_IN_A_TURN = 3
# "tuned" is channels-last, with a fused optimizer. Compiling takes minutes, so it is optional.
SETTINGS = ("plain", "tuned", *(["compiled"] if os.environ.get("FOVEAL_BENCH_COMPILE") else []))

_next_step: Callable[[], float]


def _load_foveal(name: str, threads: int, _: str) -> Callable[[zoo.Tensors, Any], float]:
    import foveal

    optimizer = getattr(foveal, TASKS[name].optimizer)(**TASKS[name].settings)
    return foveal.Trainer(model_path(name), optimizer=optimizer, threads=threads).step


def _export(name: str) -> None:
    importlib.import_module("bench.training.pytorch").export_model(name)


def _start(name: str, threads: int, setting: str) -> tuple[list[float], int]:
    """The first losses, and the peak memory added to that of the imports and the data."""
    global _next_step
    module = importlib.import_module("foveal" if setting == "foveal" else "bench.training.pytorch")
    data = itertools.cycle(batches(name))
    Path("/proc/self/clear_refs").write_text("5")
    before = status_bytes("VmRSS")
    step = (_load_foveal if setting == "foveal" else module.load)(name, threads, setting)

    def next_step() -> float:
        return step(*next(data))

    _next_step = next_step
    return [next_step() for _ in range(CHECKED_STEPS)], status_bytes("VmHWM") - before


def _turn() -> list[float]:
    time.sleep(0.05)  # The last one's threads stop spinning.
    marks = [time.perf_counter()]
    for _ in range(STEPS_IN_A_TURN):
        _next_step()
        marks.append(time.perf_counter())
    return [after - before for before, after in itertools.pairwise(marks)]


def _process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _race(results: Results, name: str, threads: int, rounds: int) -> None:
    with ExitStack() as stack:
        workers = {each: stack.enter_context(_process()) for each in ("foveal", *SETTINGS)}
        losses, memory, times = {}, {}, {each: list[float]() for each in workers}
        for each, worker in workers.items():
            losses[each], memory[each] = worker.submit(_start, name, threads, each).result()
        for _, (each, worker) in itertools.product(range(rounds), workers.items()):
            times[each] += worker.submit(_turn).result()

    def gap(each: str) -> float:
        return max(abs(a / b - 1) for a, b in zip(losses[each], losses["plain"], strict=True))

    seconds = {each: statistics.median(samples) for each, samples in times.items()}
    for measure, ours, theirs in (
        (Measure.TRAINING_STEP, seconds["foveal"], min(seconds[each] for each in SETTINGS)),
        (Measure.TRAINING_MEMORY, memory["foveal"], min(memory[each] for each in SETTINGS)),
        (Measure.TRAINING_LOSS_GAP, gap("foveal"), gap("tuned")),
    ):
        for engine, value in (("foveal", ours), ("pytorch", theirs)):
            results.readings.append(Reading(measure, name, engine, threads, value))


def race_training(results: Results, chosen: Sequence[str], threads: int, rounds: int) -> None:
    """On the `chosen` models, or on all if none of them is chosen."""
    for name in [name for name in TASKS if name in chosen] or TASKS:
        print(f"training: {name}, threads={threads}", file=sys.stderr)
        if not model_path(name).exists():
            with _process() as exporter:
                exporter.submit(_export, name).result()
        _race(results, name, threads, rounds)
