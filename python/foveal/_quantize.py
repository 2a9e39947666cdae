"""Making a model smaller and faster."""

import copy
import json
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from foveal import _native
from foveal._errors import InvalidArgumentError
from foveal._types import Path


def quantize(
    source: Path,
    target: Path,
    calibration: Iterable[Mapping[str, Any]] | None = None,
    *,
    mode: Literal["int8", "int8-weights", "int4-weights", "pruned"] = "int8",
    ranges: Literal["least-error", "min-max", "percentile"] = "least-error",
    percentile: float | None = None,
    activations: Literal["uint8", "int8"] = "uint8",
    block_size: int | None = None,
    bias_correction: bool = True,
    ranking: bool = True,
    max_error: float | None = None,
    keep_float: Iterable[str] = (),
    threads: int | None = None,
    progress: Callable[[str, int, int], object] | None = None,
) -> dict[str, Any]:
    """Writes a quantized copy of an ONNX file, and reports its size, errors and layers.

    `calibration` gives dicts of sample inputs, as `Model.run` takes them. Only the default mode
    needs it. With `max_error`, the most sensitive layers stay in float until no output has a larger
    relative L2 error. `progress` is called with a stage's name, the steps done and their total.
    """
    feeds = []
    for feed in () if calibration is None else calibration:
        if not isinstance(feed, Mapping):
            raise InvalidArgumentError(
                f"calibration: expected dicts of inputs by name, got {type(feed).__name__}"
            )
        # A generator may fill the same arrays again for its next feed.
        feeds.append(dict(feed) if isinstance(calibration, list) else copy.deepcopy(dict(feed)))
    if calibration is not None and not feeds:
        raise InvalidArgumentError("the calibration data is empty")
    numbers = {"percentile": percentile, "block_size": block_size, "max_error": max_error}
    for name, number in numbers.items():
        if number == 0:  # The C interface would take it for the default.
            raise InvalidArgumentError(f"{name}: expected a positive number, got 0")
    settings = {
        "mode": mode,
        "ranges": ranges,
        "percentile": float(percentile or 0),
        "activations": activations,
        "block_size": operator.index(block_size or 0),
        "bias_correction": bool(bias_correction),
        "ranking": bool(ranking),
        "max_error": float(max_error or 0),
        "keep_float": [keep_float] if isinstance(keep_float, str) else list(keep_float),
        "threads": operator.index(threads or 0),
    }
    text = _native.quantize(os.fsdecode(source), os.fsdecode(target), feeds, settings, progress)
    report: dict[str, Any] = json.loads(text)
    return report
