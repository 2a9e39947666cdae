"""Timing rivals in turns, so that a change in the machine's speed touches them alike."""

import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any

ROUNDS = 5

Call = Callable[[], Any]


def _turn(call: Call, pause: float, seconds: float) -> float:
    time.sleep(pause)
    call()
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def median_times(calls: Iterable[Call], pause: float, seconds: float) -> list[float]:
    """The calls take turns of that many seconds, each after a pause."""
    rounds = [[_turn(call, pause, seconds) for call in calls] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]
