"""The runtimes in the race, one module each.

Importing a module loads the runtime's libraries. Its `load(job)` then opens a model and returns a
function that runs it once and returns the outputs in order.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from bench.zoo import Tensors

TITLES = {
    "foveal": "Foveal",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "ncnn": "ncnn",
    "mnn": "MNN",
}
MAIN_PEERS = ("onnxruntime", "openvino")
ALL_PEERS = (*MAIN_PEERS, "ncnn", "mnn")
WITH_CACHE = ("foveal", "openvino")

Run = Callable[[], Sequence[NDArray[Any]]]


class EngineError(Exception):
    """An engine cannot convert, load or run a model, or gives a wrong answer."""


@dataclass(frozen=True)
class Job:
    path: Path  # The model, in the form that the engine reads.
    feed: Tensors
    outputs: list[str]
    threads: int
    cache_dir: Path | None
    precision: str  # "f32", or "fast" for 16-bit arithmetic.
