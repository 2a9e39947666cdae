"""ONNX Runtime's errors, as other names for Foveal's, and the classes that it defines in C++."""

import foveal
from foveal.onnxruntime._descriptions import ModelMetadata, NodeArg
from foveal.onnxruntime._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from foveal.onnxruntime._providers import get_all_providers, get_available_providers, get_device

__all__ = [
    "EPFail",
    "ExecutionMode",
    "ExecutionOrder",
    "Fail",
    "GraphOptimizationLevel",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "ModelMetadata",
    "NoSuchFile",
    "NodeArg",
    "NotImplemented",
    "RunOptions",
    "RuntimeException",
    "SessionOptions",
    "get_all_providers",
    "get_available_providers",
    "get_device",
]

Fail = EPFail = RuntimeException = foveal.Error
InvalidArgument = foveal.InvalidArgumentError
InvalidGraph = InvalidProtobuf = foveal.InvalidModelError
NoSuchFile = foveal.FileError
NotImplemented = foveal.UnsupportedError
