"""What an operator call costs, and what fusing gains. Results are checked before they are timed."""

import statistics
import subprocess
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import foveal
from bench.results import Measure, Reading, Results
from foveal import ops

ROUNDS = 9
TINY_CALLS = 20_000
CHAIN_CALLS = 5
CHAIN_SHAPE = (2048, 2048)


def _seconds(work: Callable[[], Any], calls: int) -> float:
    return timeit.timeit(work, number=calls) / calls


def call_costs(results: Results, program: Path) -> None:
    """The sum of two 2 x 2 arrays into a new one. `program` is built from call_cost.cc."""
    x = np.arange(4, dtype=np.float32).reshape(2, 2)
    np.testing.assert_array_equal(ops.add(x, x), x + x)
    samples = {
        "C++": [float(line) for line in subprocess.check_output([program]).split()],
        "Python": [_seconds(lambda: ops.add(x, x), TINY_CALLS) for _ in range(ROUNDS)],
    }
    for language, seconds in samples.items():
        cost = statistics.median(seconds)
        results.readings.append(Reading(Measure.CALL_COST, language, "foveal", 0, cost))


def _chain(library: Any, a: Any, b: Any) -> Any:
    return library.maximum(abs(a - b) * 0.5 + b, 0.25)


def fused_lead(results: Results, thread_counts: Sequence[int]) -> None:
    """NumPy's time over Foveal's, for five pointwise operators on two large arrays."""
    a, b = np.random.default_rng(0).standard_normal((2, *CHAIN_SHAPE), dtype=np.float32)
    fused = foveal.fuse(lambda a, b: _chain(ops, a, b))
    before = foveal.threads()
    for threads in thread_counts:
        foveal.set_threads(threads)
        np.testing.assert_allclose(fused(a, b), _chain(np, a, b), rtol=1e-6)
        lead = statistics.median(
            _seconds(lambda: _chain(np, a, b), CHAIN_CALLS)
            / _seconds(lambda: fused(a, b), CHAIN_CALLS)
            for _ in range(ROUNDS)
        )
        results.readings.append(Reading(Measure.FUSED_LEAD, "chain", "foveal", threads, lead))
    foveal.set_threads(before)
