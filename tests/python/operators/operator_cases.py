"""How the tables of cases are written, and the variants that each case stands for."""

import keyword
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from onnx_cases import NodeCase, run_onnx_runtime

import foveal


@dataclass
class Arguments:
    inputs: tuple
    attributes: dict

    def to(self, function):
        return function(*self.inputs, **self.attributes)

    def mapped(self, change):
        """With `change(index, array)` in place of each numeric array."""
        inputs = [
            change(i, x) if isinstance(x, np.ndarray) and x.dtype.kind not in "OU" else x
            for i, x in enumerate(self.inputs)
        ]
        return Arguments(tuple(inputs), self.attributes)


def call(*inputs, **attributes):
    return Arguments(inputs, attributes)


@dataclass
class Refusal:
    word: str  # The message must have it.
    arguments: Arguments


def refuse(word, *inputs, **attributes):
    return Refusal(word, Arguments(inputs, attributes))


@dataclass
class Case:
    name: str
    oracle: Callable  # Takes the operator's own arguments.
    arguments: Arguments
    # By input, the axis that may be emptied or repeated. By default it is the first axis of the
    # first input, and of those with the same rank and extent.
    rows: dict | None = None
    # The results have a row for each of those, so an oracle need not take empty arrays.
    row_by_row: bool = False
    half: bool = True  # Whether float16 may stand for float32.
    atol: float = 1e-5
    grey_levels: int = 0  # By which uint8 results may differ.
    # Builds what is run in place of the bare operator.
    wrapper: Callable = field(default=lambda operator: operator)

    def run(self, arguments):
        return arguments.to(self.wrapper(operator_named(self.name)))

    def row_axes(self):
        if self.rows is not None:
            return self.rows
        arrays = [x if isinstance(x, np.ndarray) else np.zeros(()) for x in self.arguments.inputs]
        return {
            i: 0
            for i, x in enumerate(arrays)
            if x.ndim == arrays[0].ndim > 0 and len(x) == len(arrays[0])
        }

    def variants(self):
        """Triples of a name, arguments and the expected results."""
        given, axes = self.arguments, self.row_axes()
        expected = given.to(self.oracle)
        yield "plain", given, expected
        yield "strided", given.mapped(lambda _, x: strided(x)), expected
        if axes:
            first = min(axes)
            same = given.mapped(lambda i, x: repeated(x, axes[i]) if i == first else x)
            yield "broadcast", same, same.mapped(lambda _, x: x.copy()).to(self.oracle)
            empty = given.mapped(lambda i, x: x.take([], axes[i]) if i in axes else x)
            if self.row_by_row:
                yield "empty", empty, each_result(expected, lambda y: y[:0])
            else:
                yield "empty", empty, empty.to(self.oracle)
        if self.half and any(is_float32(x) for x in given.inputs):
            half = given.mapped(lambda _, x: narrowed(x))
            wide = given.mapped(lambda _, x: narrowed(x).astype(x.dtype))
            yield "float16", half, each_result(wide.to(self.oracle), narrowed)


CASES = defaultdict(list)
REFUSALS = defaultdict(list)


def table(name, oracle, *entries, **options):
    for entry in entries:
        if isinstance(entry, Refusal):
            REFUSALS[name].append(entry)
        else:
            CASES[name].append(Case(name, oracle, entry, **options))


def operator_named(name):
    return getattr(foveal.ops, f"{name}_" if keyword.iskeyword(name) else name)


def is_float32(x):
    return isinstance(x, np.ndarray | np.generic) and x.dtype == np.float32


def narrowed(x):
    return x.astype(np.float16) if is_float32(x) else x


def each_result(results, change):
    if isinstance(results, tuple | list):
        return [each_result(result, change) for result in results]
    return change(results)


def strided(x):
    """The same numbers in column-major order, with gaps, and the first axis backwards."""
    if x.ndim == 0:
        return x
    room = np.zeros([2 * extent + 1 for extent in x.shape], x.dtype, order="F")
    view = room[(slice(1, None, 2),) * x.ndim][::-1]
    view[...] = x
    return view


def repeated(x, axis):
    return np.broadcast_to(x.take([0], axis), x.shape)


def by_onnx_runtime(op, *inputs, opset=18, outputs=1, **attributes):
    results = run_onnx_runtime(*NodeCase(op, opset, list(inputs), attributes, outputs).build())
    return results[0] if outputs == 1 else results


def sample(seed, *shape, dtype=np.float32):
    """Normal floats, integers of any size, or booleans."""
    generator = np.random.default_rng([seed, *shape])
    if np.issubdtype(dtype, np.integer):
        return generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True)
    numbers = np.asarray(generator.standard_normal(shape))
    return numbers > 0 if dtype is bool else numbers.astype(dtype)


def pair(value):
    return tuple(np.broadcast_to(value, 2).tolist())


def saturated(x, dtype=np.uint8):
    return np.clip(np.rint(x), np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


X, Y = sample(0, 3, 5, 7), sample(1, 3, 5, 7)
ROW = sample(2, 5, 1)
INTS, OTHER_INTS = (sample(seed, 3, 5, 7, dtype=np.int8).astype(np.int32) for seed in (0, 1))
FLAGS, OTHER_FLAGS = sample(0, 3, 5, 7, dtype=bool), sample(1, 5, 1, dtype=bool)
IMAGE, OTHER_IMAGE = (sample(seed, 9, 13, 3, dtype=np.uint8) for seed in (0, 1))
MAPS = sample(0, 2, 4, 7, 9)
