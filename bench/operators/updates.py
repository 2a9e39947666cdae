"""The races of the optimizers' steps, and of the layouts for accelerators."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from bench.operators.inputs import MAPS, POSITIVE, X, channels, fixed, maps, normal
from bench.operators.race import Race

RATE = 0.01
BLOCK = 4


def both(formula: Callable[..., Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """For a formula that reads the same in NumPy and PyTorch."""
    return formula, formula


def with_momentum(weights: Any, gradient: Any, velocity: Any) -> Any:
    velocity = 0.9 * velocity + gradient
    return weights - RATE * velocity, velocity


def adam(weights: Any, gradient: Any, mean: Any, squares: Any, first: Any, second: Any) -> Any:
    mean = 0.9 * mean + 0.1 * gradient
    squares = 0.999 * squares + 0.001 * gradient * gradient
    rate = RATE * (1 - second) ** 0.5 / (1 - first)
    return weights - rate * mean / (squares**0.5 + 1e-8), mean, squares


def moved(
    split: Callable[[Any], tuple[int, ...]],
    order: tuple[int, ...],
    joined: Callable[[Any], tuple[int, ...]],
) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """A transpose between two reshapes, whose shapes follow from the input's."""
    return (
        lambda x: np.ascontiguousarray(x.reshape(split(x.shape)).transpose(order)).reshape(
            joined(x.shape)
        ),
        lambda x: x.reshape(split(x.shape)).permute(order).contiguous().reshape(joined(x.shape)),
    )


def filters(side: int) -> tuple[int, ...]:
    return max(side // 2, 16), max(side // 4, BLOCK), 3, 3


def tiles(shape: Any) -> tuple[int, ...]:
    return shape[1] // BLOCK * 9, shape[0] // 16, 16, BLOCK


RACES = {
    "sgd": Race([X, X, X], *both(with_momentum), {"lr": RATE, "momentum": 0.9}),
    "momentum": Race([X, X, X], *both(with_momentum), {"lr": RATE}),
    "adam": Race([X, X, X, POSITIVE, fixed(0.9), fixed(0.999)], *both(adam), {"lr": RATE}),
    "assign": Race([X, X], lambda _, value: value.copy(), lambda _, value: value.clone()),
    "assign_add": Race([X, X], np.add, torch.add),
    "assign_sub": Race([X, X], np.subtract, torch.sub),
    "to_channel_blocks": Race(
        [MAPS],
        *moved(lambda s: (1, -1, BLOCK, *s[2:]), (0, 1, 3, 4, 2), lambda s: (1, -1, *s[2:], BLOCK)),
        {"block": BLOCK},
    ),
    "from_channel_blocks": Race(
        [normal(lambda side: (1, channels(side) // BLOCK, *maps(side)[2:], BLOCK))],
        *moved(tuple, (0, 1, 4, 2, 3), lambda s: (1, -1, *s[2:4])),
        {"channels": channels},
    ),
    "to_weight_tiles": Race(
        [normal(filters)],
        *moved(lambda s: (s[0], -1, BLOCK, 9), (1, 3, 0, 2), tiles),
        {"block": BLOCK},
    ),
    "from_weight_tiles": Race(
        [normal(lambda side: tiles(filters(side)))],
        *moved(lambda s: (-1, 9, s[1] * 16, BLOCK), (2, 0, 3, 1), lambda s: (s[1] * 16, -1, 3, 3)),
        {"shape": filters},
    ),
}
