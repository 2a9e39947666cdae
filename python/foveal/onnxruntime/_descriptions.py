"""What a session says of its model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foveal._types import Port

# ONNX spells the other types as NumPy does, without underscores.
_ELEMENT_NAMES = {
    "float32": "float",
    "float64": "double",
    "object": "string",
    "float4_e2m1fn": "float4e2m1",
    "float8_e8m0fnu": "float8e8m0",
}


@dataclass(frozen=True)
class NodeArg:
    """An input or output. An open extent is its name, or `None`."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


def tensor_type(dtype: np.dtype[Any] | None) -> str:
    name = "undefined" if dtype is None else dtype.name
    return f"tensor({_ELEMENT_NAMES.get(name, name.replace('_', ''))})"


def describe(port: Port, named_extents: dict[str, int]) -> NodeArg:
    text = tensor_type(port.dtype)
    shape = [named_extents.get(e, e) if isinstance(e, str) else e for e in port.shape or ()]
    if port.is_sequence:
        text, shape = f"seq({text})", []
    return NodeArg(port.name, f"optional({text})" if port.is_optional else text, shape)
