"""Users' own operators."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foveal import _native
from foveal._calls import Operator, TableOperator
from foveal._errors import InvalidArgumentError
from foveal._types import Path, TensorType

# A value of each kind that a required attribute may have.
_KINDS: dict[Any, Any] = {int: 0, float: 0.0, str: "", list[int]: [0], list[float]: [0.0]}


@dataclass
class _Functions:
    """A user's two functions, as the library calls them."""

    shape: Callable[..., Any]
    kernel: Callable[..., Any]

    def infer(
        self, inputs: Sequence[Any], count: int, attributes: dict[str, Any]
    ) -> list[TensorType]:
        types = [each and TensorType(*each) for each in inputs]
        return [TensorType(*each) for each in _listed(self.shape(*types, **attributes), count)]

    def compute(
        self, inputs: Sequence[Any], outputs: Sequence[NDArray[Any]], attributes: dict[str, Any]
    ) -> None:
        results = _listed(self.kernel(*inputs, **attributes), len(outputs))
        for output, result in zip(outputs, map(np.asarray, results), strict=True):
            if result.shape != output.shape:
                raise ValueError(f"expected a result of shape {output.shape}, got {result.shape}")
            np.copyto(output, result, casting="same_kind")


# The library knows them by their places here, so they end with the interpreter.
registered: list[_Functions] = []


def _listed(results: Any, count: int) -> Sequence[Any]:
    listed = [results] if count == 1 else list(results)
    if len(listed) != count:
        raise ValueError(f"expected {count} results, got {len(listed)}")
    return listed


def register_operator(
    name: str,
    kernel: Callable[..., Any],
    *,
    shape: Callable[..., Any],
    inputs: int = 1,
    optional_inputs: int = 0,
    outputs: int = 1,
    attributes: Mapping[str, Any] | None = None,
) -> Operator:
    """Adds the operator "domain.Name", for calls, the builder and models that are loaded later.

    `kernel` takes arrays and `shape` takes `TensorType`s, both with the attributes as keywords, and
    each gives one of the same for each output. `attributes` has each one's default, or the type of
    one that is required: `int`, `float`, `str`, `list[int]` or `list[float]`.
    """
    if not callable(kernel) or not callable(shape):
        raise InvalidArgumentError(f"{name}: expected functions for the kernel and the shape")
    given = attributes or {}
    required = {key: _KINDS[kind] for key, kind in given.items() if any(kind == k for k in _KINDS)}
    defaults = required | {key: value for key, value in given.items() if key not in required}
    domain, _, plain_name = name.rpartition(".")
    functions = _Functions(shape, kernel)
    registered.append(functions)
    place = next(index for index, each in enumerate(registered) if each is functions)
    _native.register_operator(
        domain, plain_name, inputs, optional_inputs, outputs, defaults, len(required), place
    )
    return TableOperator(name)


def load_operator(path: Path, name: str) -> Operator:
    """Registers the `FOVEAL_PLUGIN(name)` of a shared library, whose code this runs."""
    return TableOperator(_native.load_operator(os.fsdecode(path), name))
