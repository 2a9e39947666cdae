"""Plain descriptions that the library hands out, and the sources that it reads."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np

from foveal._errors import InvalidArgumentError

Path = str | os.PathLike[str]
Source = Path | bytes | bytearray | memoryview


class Port(NamedTuple):
    """An input or output, as the model declares it; what it leaves open is `None`.

    An extent that is known only at run time is its name, or `None`. For a sequence, `dtype` and
    `shape` are those of its elements. An integer `q` of a quantized port stands for
    `(q - zero_point) * scale`.
    """

    name: str
    dtype: np.dtype[Any] | None
    shape: tuple[int | str | None, ...] | None
    is_sequence: bool
    is_optional: bool
    scale: float | None
    zero_point: int | None


class TensorType(NamedTuple):
    """Stands for an array where only its type and shape matter: in `infer` and `plan`."""

    dtype: Any
    shape: tuple[int, ...]


class Constant(NamedTuple):
    """An input whose numbers become part of a plan."""

    tensor: Any


class Device(NamedTuple):
    """Somewhere that a model can run; `load` takes its name, such as "cuda:0"."""

    name: str
    description: str
    kind: str  # "cpu", "gpu", "npu" or "other".
    memory_bytes: int


def path_or_content(source: Source) -> str | bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    raise InvalidArgumentError(f"expected a path or bytes, got {type(source).__name__}")
