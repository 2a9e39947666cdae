"""What it means for two runtimes to agree."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

TOLERANCE = 1e-4


def relative_l2(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    """The norm of the difference over the norm of `expected`; infinite if they cannot match."""
    if actual.shape != expected.shape:
        return np.inf
    wide = expected.astype(np.float64)
    ratio = np.square(actual - wide).sum() / max(np.square(wide).sum(), 1e-60)
    return np.inf if np.isnan(ratio) else float(np.sqrt(ratio))


def worst_error(actual: Mapping[str, NDArray[Any]], expected: Mapping[str, NDArray[Any]]) -> float:
    """The largest relative L2 error of any output."""
    return max(relative_l2(actual[name], array) for name, array in expected.items())
