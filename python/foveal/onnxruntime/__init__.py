"""ONNX Runtime's everyday names, on Foveal: `import foveal.onnxruntime as ort`."""

import sys

import foveal
from foveal.onnxruntime import capi
from foveal.onnxruntime._binding import IOBinding, OrtValue
from foveal.onnxruntime._descriptions import ModelMetadata, NodeArg
from foveal.onnxruntime._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from foveal.onnxruntime._providers import get_all_providers, get_available_providers, get_device
from foveal.onnxruntime._session import InferenceSession

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "capi",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_version_string",
    "install",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]
# Packages compare it with ONNX Runtime's releases, so it is the one whose interface this follows.
__version__ = "1.32.0"


def install() -> None:
    """Makes `import onnxruntime` give this module from now on, in this process."""
    if sys.modules.get("onnxruntime") not in (None, sys.modules[__name__]):
        raise foveal.Error(
            "ONNX Runtime is already imported: call install() before importing what uses it"
        )
    for name, module in list(sys.modules.items()):
        if f"{name}.".startswith(f"{__name__}."):
            sys.modules[name.removeprefix("foveal.")] = module


def get_version_string() -> str:
    return __version__


def get_build_info() -> str:
    return f"Foveal {foveal.__version__}"


def _do_nothing(*args: object, **kwargs: object) -> None:
    """Foveal has no log or telemetry, and loads a device's libraries when it needs them."""


set_default_logger_severity = set_default_logger_verbosity = _do_nothing
disable_telemetry_events = enable_telemetry_events = preload_dlls = _do_nothing
