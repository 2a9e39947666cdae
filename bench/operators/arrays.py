"""The races of the operators that reduce, move, index or make arrays."""

from typing import Any

import numpy as np
import torch
from torch.nn import functional

from bench.operators.inputs import (
    FLAGS,
    IDS,
    IMAGE,
    INTS,
    MAPS,
    Array,
    Input,
    X,
    fixed,
    indices,
    maps,
    normal,
    square,
    uniform,
)
from bench.operators.race import Peer, Race

NEAR_ONE = uniform(0.99, 1.01)
ROWS = {"axes": 1}
PLACES = indices(lambda side: (side * side // 4, 2))
UPDATES = normal(lambda side: (side * side // 4,))
FRAMES = normal(lambda side: (1, side, side))
GENERATOR = np.random.default_rng(0)


def viewed(inputs: list[Input], view: Peer, **attributes: Any) -> Race:
    """For a view that is spelled the same for both peers."""
    return Race(
        inputs,
        lambda *x: view(*x).copy(),
        lambda *x: view(*x).clone(memory_format=torch.contiguous_format),
        attributes,
    )


def scattered(places: torch.Tensor, updates: torch.Tensor, *, accumulate: bool) -> torch.Tensor:
    side = round((4 * len(places)) ** 0.5)
    return torch.zeros(side, side).index_put_(tuple(places.T), updates, accumulate)


def first_appearances(x: Array) -> Array:
    return x[np.sort(np.unique(x, return_index=True, return_inverse=True)[1])]


def inverse(p: Array) -> Array:
    q = np.empty_like(p)
    q[p] = np.arange(len(p))
    return q


def looked_up(queries: Array, keys: Array, values: Array) -> tuple[Array, Array]:
    rows = np.searchsorted(keys, queries).clip(max=len(keys) - 1)
    hits = keys[rows] == queries
    return values[rows] * hits[:, None], hits


def reversed_runs(x: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    steps, ends = torch.arange(x.shape[1]), lengths[:, None]
    return x.gather(1, torch.where(steps < ends, ends - 1 - steps, steps))


def reorg(x: torch.Tensor) -> torch.Tensor:
    _, c, h, w = x.shape
    return x.view(c // 4, h, 2, w, 2).permute(2, 4, 0, 1, 3).reshape(1, 4 * c, h // 2, w // 2)


def drawn(numpy: Peer, pytorch: Peer, inputs: tuple[Input, ...] = (), **attributes: Any) -> Race:
    """The deviations of the numbers must agree, as far as a few samples can."""
    return Race(inputs, numpy, pytorch, attributes, summary=np.std, tolerance=0.3)


RACES = {
    "reduce_sum": Race([X], lambda x: x.sum(1), lambda x: x.sum(1), ROWS),
    "reduce_mean": Race([X], lambda x: x.mean(0), lambda x: x.mean(0), {"axes": 0}),
    "reduce_max": Race([X], lambda x: x.max(1), lambda x: x.amax(1), ROWS),
    "reduce_min": Race([X], np.min, torch.min),
    "reduce_prod": Race([NEAR_ONE], lambda x: x.prod(1), lambda x: x.prod(1), ROWS),
    "reduce_all": Race(
        [lambda side, random: random.random((side, side)) > 1 / side],
        lambda x: x.all(1),
        lambda x: x.all(1),
        ROWS,
    ),
    "reduce_l1": Race([X], lambda x: abs(x).sum(1), lambda x: x.abs().sum(1), ROWS),
    "reduce_sum_square": Race([X], lambda x: np.vecdot(x, x), lambda x: x.square().sum(1), ROWS),
    "l2_loss": Race([X], lambda x: np.vdot(x, x) / 2, lambda x: x.square().sum() / 2),
    "argmax": Race([X], lambda x: x.argmax(1), lambda x: x.argmax(1), {"axis": 1}),
    "argmin": Race([X], lambda x: x.argmin(0), lambda x: x.argmin(0), {"axis": 0}),
    "min_max_loc": Race([X], lambda x: (x.flat[x.argmin()], x.flat[x.argmax()]), None),
    "cumsum": Race([X], lambda x: x.cumsum(1), lambda x: x.cumsum(1), {"axis": 1}),
    "cumprod": Race([NEAR_ONE], lambda x: x.cumprod(0), lambda x: x.cumprod(0)),
    "segment_sum": Race(
        [X, IDS],
        None,
        lambda x, ids: torch.zeros_like(x).index_add_(0, ids, x),
        {"num_segments": lambda side: side},
    ),
    "reshape": viewed([X], lambda x: x.reshape(-1, 4), shape=(-1, 4)),
    "flatten": viewed([MAPS], lambda x: x.reshape(1, -1)),
    "squeeze": viewed([MAPS], lambda x: x[0]),
    "unsqueeze": viewed([X], lambda x: x[None], axes=0),
    "transpose": viewed([X], lambda x: x.T),
    "slice": viewed([X], lambda x: x[1:, 2:], begin=(1, 2), size=(-1, -1)),
    "strided_slice": viewed([X], lambda x: x[1:-1, 1:-1:2], begin=(1, 1), end=-1, strides=(1, 2)),
    "crop": viewed(
        [MAPS, normal(lambda side: (1, 1, *[maps(side)[2] - 2] * 2))],
        lambda x, _: x[..., 1:-1, 1:-1],
        offsets=1,
    ),
    "real": viewed([normal(lambda side: (side, side, 2))], lambda x: x[..., 0]),
    "imag": viewed([normal(lambda side: (side, side, 2))], lambda x: x[..., 1]),
    "flip": Race([X], lambda x: x[:, ::-1].copy(), torch.fliplr, ROWS),
    "rotate": Race(
        [IMAGE],
        lambda x: np.rot90(x, -1).copy(),
        lambda x: x.rot90(-1).contiguous(),
        {"degrees": 90},
    ),
    "concat": Race(
        [X, X], lambda *x: np.concatenate(x, 1), lambda *x: torch.cat(x, 1), {"axis": 1}
    ),
    "stack": Race([X, X], lambda *x: np.stack(x), lambda *x: torch.stack(x)),
    "split": Race(
        [X],
        lambda x: [y.copy() for y in np.split(x, 4, 1)],
        lambda x: [y.clone() for y in x.chunk(4, 1)],
        {"axis": 1, "count": 4},
    ),
    "unstack": Race(
        [normal(lambda side: (4, side, side // 4))],
        lambda x: [y.copy() for y in x],
        torch.unbind_copy,
    ),
    "pad": Race(
        [X],
        lambda x: np.pad(x, 2, "reflect"),
        lambda x: functional.pad(x[None], (2, 2, 2, 2), "reflect")[0],
        {"low": 2, "high": 2, "mode": "reflect"},
    ),
    "tile": Race([X], lambda x: np.tile(x, (2, 1)), lambda x: x.tile(2, 1), {"repeats": (2, 1)}),
    "broadcast_to": Race(
        [IDS],
        lambda x: np.broadcast_to(x, square(len(x))).copy(),
        lambda x: x.expand(len(x), -1).contiguous(),
        {"shape": square},
    ),
    "depth_to_space": Race(
        [MAPS],
        None,
        lambda x: (
            x.view(2, 2, -1, *x.shape[2:])
            .permute(2, 3, 0, 4, 1)
            .reshape(1, -1, 2 * x.shape[2], 2 * x.shape[3])
        ),
        {"block": 2},
    ),
    "space_to_depth": Race(
        [MAPS],
        None,
        lambda x: (
            x.view(-1, h := x.shape[2] // 2, 2, h, 2).permute(2, 4, 0, 1, 3).reshape(1, -1, h, h)
        ),
        {"block": 2},
    ),
    "space_to_batch": viewed(
        [FRAMES], lambda x: x.reshape(-1, 2, x.shape[2]).swapaxes(0, 1), block=2
    ),
    "batch_to_space": Race(
        [normal(lambda side: (2, side // 2, side))],
        lambda x: x.swapaxes(0, 1).reshape(1, -1, x.shape[2]),
        lambda x: x.swapaxes(0, 1).reshape(1, -1, x.shape[2]),
        {"block": 2},
    ),
    "channel_shuffle": Race(
        [MAPS], None, lambda x: functional.channel_shuffle(x, 2), {"groups": 2}
    ),
    "reorg": Race([MAPS], None, reorg),
    "splice": Race(
        [FRAMES],
        lambda x: np.concatenate([x[:, :-2], x[:, 2:]], 2),
        lambda x: torch.cat([x[:, :-2], x[:, 2:]], 2),
        {"context": (-1, 1)},
    ),
    "reverse_sequence": Race([X, IDS], None, reversed_runs),
    "full": Race(
        [],
        lambda n: np.full((n, n), 3, np.float32),
        lambda n: torch.full((n, n), 3.0),
        {"shape": square, "value": 3},
    ),
    "zeros_like": Race([X], np.zeros_like, torch.zeros_like),
    "fill": Race(
        [],
        lambda n: np.arange(n * n, dtype=np.float32),
        lambda n: torch.arange(float(n * n)),
        {"kind": "range", "shape": lambda side: side * side},
    ),
    "arange": Race(
        [fixed(0, np.int64), lambda side, _: np.array(side * side)], np.arange, torch.arange
    ),
    "linspace": Race(
        [fixed(0), lambda side, _: np.array(side * side, np.float32)],
        lambda a, b: np.linspace(a, b, int(b)),
        lambda a, b: torch.linspace(a, b, int(b)),
        {"num": lambda side: side * side},
    ),
    "gather": Race(
        [X, IDS], lambda x, ids: x.take(ids, 1), lambda x, ids: x.index_select(1, ids), {"axis": 1}
    ),
    "gather_nd": Race([X, PLACES], lambda x, at: x[tuple(at.T)], lambda x, at: x[tuple(at.T)]),
    "scatter_nd": Race(
        [PLACES, UPDATES], None, lambda at, x: scattered(at, x, accumulate=True), {"shape": square}
    ),
    "sparse_to_dense": Race(
        [
            lambda side, _: np.argwhere(np.arange(side * side).reshape(side, side) % 4 == 0).copy(),
            UPDATES,
        ],
        None,
        lambda at, x: scattered(at, x, accumulate=False),
        {"shape": square, "validate": False},
    ),
    "one_hot": Race(
        [IDS],
        None,
        lambda ids: torch.zeros(len(ids), len(ids)).scatter_(1, ids[:, None], 1),
        {"depth": lambda side: side},
    ),
    "nonzero": Race([FLAGS], np.argwhere, torch.nonzero),
    "top_k": Race([X], None, lambda x: x.topk(5)[0], {"k": 5}),
    "unique": Race(
        [lambda side, random: INTS(side, random).ravel()[::4].copy()], first_appearances, None
    ),
    "invert_permutation": Race(
        [lambda side, random: random.permutation(side * side // 4)], inverse, None
    ),
    "embedding": Race([IDS, X], lambda ids, table: table.take(ids, 0), functional.embedding),
    "hashtable_lookup": Race([IDS, lambda side, _: np.arange(side) * 2, X], looked_up, None),
    "random_uniform": drawn(
        lambda n: GENERATOR.random((n, n), np.float32), lambda n: torch.rand(n, n), shape=square
    ),
    "random_normal": drawn(
        lambda n: GENERATOR.standard_normal((n, n), np.float32),
        lambda n: torch.randn(n, n),
        shape=square,
    ),
    "random_fill": drawn(
        lambda n: GENERATOR.integers(0, 3, (n, n)),
        lambda n: torch.randint(3, (n, n)),
        shape=square,
        kind="integers",
        high=2,
        dtype="int64",
    ),
    "random_shuffle": drawn(GENERATOR.permutation, lambda x: x[torch.randperm(len(x))], (X,)),
    "multinomial": Race(
        [X], None, lambda x: x.softmax(1).multinomial(64, True), {"num_samples": 64}, np.std, 0.3
    ),
    "dropout": Race(
        [X],
        None,
        lambda x: torch.native_dropout(x, 0.1, True),
        {"p": 0.1, "training": True},
        np.std,
        0.3,
    ),
}
