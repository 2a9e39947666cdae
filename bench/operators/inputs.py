"""The inputs of the races. Each has about `side` squared elements."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# From the side and a generator of random numbers.
Input = Callable[[int, np.random.Generator], Array]
Shape = Callable[[int], tuple[int, ...]]


def square(side: int) -> tuple[int, ...]:
    return side, side


def channels(side: int) -> int:
    return max(side // 16, 4)


def maps(side: int) -> tuple[int, ...]:
    return 1, channels(side), *[max(side // 8, 8)] * 2


def pixels(side: int) -> tuple[int, ...]:
    return side, side, 3


def normal(shape: Shape = square, scale: Callable[[int], float] = lambda _: 1) -> Input:
    return lambda side, random: random.standard_normal(shape(side), np.float32) * scale(side)


def uniform(low: float, high: float, shape: Shape = square) -> Input:
    return lambda side, random: random.random(shape(side), np.float32) * (high - low) + low


def integers(low: int, high: int, dtype: Any, shape: Shape = square) -> Input:
    return lambda side, random: random.integers(low, high, shape(side), dtype)


def indices(shape: Shape) -> Input:
    """Below the side."""
    return lambda side, random: random.integers(0, side, shape(side))


def fixed(value: Any, dtype: Any = np.float32) -> Input:
    return lambda *_: np.array(value, dtype)


def boxes(side: int, random: np.random.Generator) -> Array:
    """`side` rows of two corners, within the unit square."""
    first = random.random((side, 2), np.float32) * 0.7
    return np.hstack([first, first + 0.05 + random.random((side, 2), np.float32) * 0.2])


X = normal()
POSITIVE = uniform(0.1, 3)
SHARES = uniform(0.01, 0.99)
ROW = normal(lambda side: (side,))
INTS = integers(-1000, 1000, np.int32)
FLAGS = integers(0, 2, bool)
IDS = indices(lambda side: (side,))
MAPS = normal(maps)
PER_CHANNEL = uniform(0.5, 2, lambda side: (channels(side),))
FILTERS = normal(lambda side: (channels(side), channels(side), 3, 3), lambda side: side**-0.5)
IMAGE = integers(0, 256, np.uint8, pixels)
ALPHA = integers(0, 256, np.uint8, lambda side: (side, side, 1))
