"""Foveal runs neural networks."""

import importlib
import os
from collections.abc import Mapping, Sequence
from typing import Any

from foveal import _native, ops
from foveal._builder import Builder
from foveal._calls import Operator, constant, fuse, infer, plan
from foveal._devices import absent_backends, check_device, devices
from foveal._errors import (
    CancelledError,
    Error,
    FileError,
    InvalidArgumentError,
    InvalidModelError,
    OutOfMemoryError,
    TimedOutError,
    UnsupportedError,
)
from foveal._images import read_image, write_image
from foveal._memory import map_tensor, to_dlpack
from foveal._native import (
    DeviceTensor,
    Model,
    Plan,
    Stream,
    Symbol,
    from_dlpack,
    limit,
    set_limit,
    set_threads,
    threads,
    to_device,
)
from foveal._pickling import Files, keeps_options
from foveal._plugins import load_operator, register_operator
from foveal._preprocess import Frame, Preprocess
from foveal._quantize import quantize
from foveal._streams import Future
from foveal._train import SGD, Adam, AdamW, StepReport, Trainer, TrainingProgress, vjp
from foveal._types import Device, Path, Port, Source, TensorType, path_or_content

__all__ = [
    "SGD",
    "Adam",
    "AdamW",
    "Builder",
    "CancelledError",
    "Device",
    "DeviceTensor",
    "Error",
    "FileError",
    "Frame",
    "Future",
    "InvalidArgumentError",
    "InvalidModelError",
    "Model",
    "Operator",
    "OutOfMemoryError",
    "Plan",
    "Port",
    "Preprocess",
    "StepReport",
    "Stream",
    "Symbol",
    "TensorType",
    "TimedOutError",
    "Trainer",
    "TrainingProgress",
    "UnsupportedError",
    "absent_backends",
    "check_device",
    "constant",
    "cpu_target",
    "devices",
    "emit_c",
    "from_dlpack",
    "fuse",
    "infer",
    "limit",
    "load",
    "load_operator",
    "map_tensor",
    "ops",
    "plan",
    "quantize",
    "read_image",
    "register_operator",
    "set_limit",
    "set_threads",
    "threads",
    "to_device",
    "to_dlpack",
    "vjp",
    "write_image",
]
__version__ = _native.version

cpu_target: str
"""The CPU kernels' instruction set: "avx512", "avx2" or "baseline"; Arm: "neon_dot" or "neon"."""


@keeps_options
def load(
    source: Source,
    *,
    threads: int | None = None,
    precision: str = "f32",
    device: str = "cpu",
    cache_dir: Path | None = None,
    preprocess: Preprocess | None = None,
    data_dir: Path | None = None,
    mode: str = "latency",
    priority: int = 0,
) -> Model:
    """Loads an ONNX or TFLite model from a path, or from the file's bytes.

    With `preprocess`, the input takes uint8 images. `data_dir` is where a model that comes as bytes
    has its external data.
    """
    return _native.load(
        source if isinstance(source, Files) else path_or_content(source),
        threads or 0,
        precision,
        device,
        None if cache_dir is None else os.fsdecode(cache_dir),
        None if data_dir is None else os.fsdecode(data_dir),
        mode,
        priority,
        "" if preprocess is None else preprocess.json,
    )


def emit_c(
    model: Model | Source,
    directory: Path,
    *,
    name: str = "net",
    shapes: Mapping[str, Sequence[int]] | None = None,
    values: Mapping[str, Any] | None = None,
    external_weights: bool = False,
    openmp: bool = False,
) -> dict[str, Any]:
    """Writes a model as plain C, and reports its RAM, flash and operations.

    `shapes` fixes inputs' open extents. Inputs in `values` are built in, and are no parameters.
    """
    loaded = model if isinstance(model, Model) else load(model)
    return loaded._emit_c(os.fsencode(directory), name, shapes, values, external_weights, openmp)


def __getattr__(name: str) -> Any:
    # Neither may stop the import: one needs the onnx package, the other reads the environment.
    if name == "backend":
        return importlib.import_module("foveal.backend")
    if name == "cpu_target":
        return _native.cpu_target()
    raise AttributeError(f"module 'foveal' has no attribute {name!r}")
