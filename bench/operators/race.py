"""Times one operator beside its peers, in turns, once their results agree."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch

import foveal
from bench.operators.inputs import Input

Peer = Callable[..., Any]

# Long enough for the threads of the engine before to stop spinning.
PAUSE_SECONDS = 0.003


@dataclass
class Race:
    """The peers get the inputs. A view counts as a result only once it is copied."""

    inputs: Sequence[Input]
    numpy: Peer | None
    torch: Peer | None
    attributes: dict[str, Any] = field(default_factory=dict)
    # What must agree: all that the peer gives, or a summary of a random result.
    summary: Callable[[Any], Any] = np.asarray
    tolerance: float = 1e-3

    def engines(self, name: str, side: int) -> dict[str, Callable[[], Any]]:
        random = np.random.default_rng(0)
        arrays = [make(side, random) for make in self.inputs]
        attributes = {k: v(side) if callable(v) else v for k, v in self.attributes.items()}
        calls = {"foveal": partial(getattr(foveal.ops, name), *arrays, **attributes)}
        sizes = () if arrays else (side,)
        if self.numpy:
            calls["numpy"] = partial(self.numpy, *arrays, *sizes)
        if self.torch:
            calls["torch"] = partial(self.torch, *map(torch.from_numpy, arrays), *sizes)
        return dict(calls)

    def disagreement(self, ours: Any, theirs: Any) -> str | None:
        for one, other in zip(_listed(ours), _listed(theirs), strict=False):
            a, b = (np.asarray(self.summary(np.asarray(y)), np.float64) for y in (one, other))
            if a.shape != b.shape:
                return f"the shapes differ: {a.shape} and {b.shape}"
            slack = self.tolerance * (1 if self.tolerance >= 1 else 1 + np.abs(b))
            if not np.all(np.abs(a - b) <= slack):
                return f"the results differ by {np.abs(a - b).max():.3g}"
        return None


def _listed(results: Any) -> Sequence[Any]:
    return results if isinstance(results, tuple | list) else [results]


def median_time(call: Callable[[], Any], seconds: float) -> float:
    """Over a turn of about `seconds`. Quick calls are timed in batches."""
    time.sleep(PAUSE_SECONDS)
    start = time.perf_counter()
    call()
    first = time.perf_counter() - start
    batch = range(1 if first > 2e-4 else 10)
    times: list[float] = []
    while not times or time.perf_counter() - start < seconds:
        before = time.perf_counter()
        for _ in batch:
            call()
        times.append((time.perf_counter() - before) / len(batch))
    return statistics.median(times)
