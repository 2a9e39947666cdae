"""Generated C: its costs on an emulated Cortex-M4, and its speed here beside two peers."""

import ctypes
import importlib.metadata
import os
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import foveal
from bench.results import Measure, Reading, Results
from bench.zoo import ROOT
from tools.accuracy import TOLERANCE, relative_l2
from tools.files import atomic
from tools.generated_c import CORTEX_M4, tiny

MODELS = (
    *(f"{name}.tflite" for name in tiny.MICROTVM_ARENAS),
    "mlperf_ic_float.tflite",
    "mobilenet_v1_025_128_imagenet.tflite",
    "micro_kws_fp32.onnx",
    "micro_kws_int8_qdq.onnx",
    "micro_kws_int8_qoperator.onnx",
    "blazeface_short.onnx",
    "fastestdet_coco.onnx",
)
# For any CPU of the architecture, as tflite-micro's wheel is.
COMPILER = ("gcc", "-O3", "-std=c11", "-shared", "-fPIC")
ROUNDS = 5
TURN_SECONDS = 0.02
# Quantized layers round differently from one runtime to the next.
QUANTIZED_TOLERANCE = 0.1

Arrays = Sequence[NDArray[Any]]
Contender = tuple[Callable[[], Any], Callable[[], Arrays]]  # A run, and its latest outputs.


def _c_function(library: Path, name: str, arrays: Arrays, outputs: Arrays) -> Contender:
    function = getattr(ctypes.CDLL(str(library)), name)
    pointers = [array.ctypes.data_as(ctypes.c_void_p) for array in (*arrays, *outputs)]
    return lambda: function(*pointers), lambda: outputs


def _ours(path: Path, feed: Mapping[str, NDArray[Any]], like: Arrays, folder: Path) -> Contender:
    report = foveal.emit_c(path, folder)
    subprocess.run(
        [*COMPILER, "net.c", "net_weights.c", "-lm", "-o", "net.so"], cwd=folder, check=True
    )
    arena = np.empty(report["arena_bytes"], np.uint8)
    return _c_function(
        folder / "net.so", "net_run", [arena, *feed.values()], [*map(np.zeros_like, like)]
    )


def _emx(path: Path, feed: Mapping[str, NDArray[Any]], like: Arrays) -> Contender:
    """It takes long to generate, so its library is kept."""
    version = importlib.metadata.version("emx-onnx-cgen")
    library = ROOT / "build" / f"emx-onnx-cgen-{version}" / f"{path.stem}.so"
    if not library.exists():
        options = ["--model-name", "net", "--large-weight-threshold", "0"]
        if not all(isinstance(extent, int) for extent in foveal.load(path).inputs[0].shape or ()):
            options += ["--input-dim", f"{next(iter(feed))}:0=1"]
        with tempfile.TemporaryDirectory() as folder, atomic(library) as scratch:
            source = Path(folder, "net.c")
            for command in (
                [
                    sys.executable,
                    "-m",
                    "emx_onnx_cgen",
                    "compile",
                    str(path),
                    str(source),
                    *options,
                ],
                [*COMPILER, str(source), "-lm", "-o", str(scratch)],
            ):
                subprocess.run(command, check=True, capture_output=True)
    return _c_function(library, "net", [*feed.values()], [*map(np.zeros_like, like)])


def _tflite_micro(path: Path, feed: Mapping[str, NDArray[Any]], like: Arrays) -> Contender:
    from tflite_micro.python.tflite_micro import runtime

    interpreter = runtime.Interpreter.from_file(str(path))

    def run() -> None:
        # Its arena is reused, so a run spoils the input.
        interpreter.set_input(*feed.values(), 0)
        interpreter.invoke()

    return run, lambda: [interpreter.get_output(index) for index in range(len(like))]


def _race(results: Results, path: Path) -> None:
    model = foveal.load(path)
    feed = tiny.random_feed(model)
    expected = list(model.run(feed).values())
    tolerance = QUANTIZED_TOLERANCE if "int8" in path.stem else TOLERANCE
    peer, make = (
        ("emx-onnx-cgen", _emx) if path.suffix == ".onnx" else ("tflite-micro", _tflite_micro)
    )

    def note(engine: str, value: float | None = None, problem: str | None = None) -> None:
        results.readings.append(Reading(Measure.C_LATENCY, path.stem, engine, 1, value, problem))

    with tempfile.TemporaryDirectory() as folder:
        contenders = {"foveal": _ours(path, feed, expected, Path(folder))}
    try:
        contenders[peer] = make(path, feed, expected)
    except (subprocess.CalledProcessError, RuntimeError):
        note(peer, problem="it does not convert or load the model")
    turns = {}
    for engine, (run, outputs) in contenders.items():
        seconds = timeit.timeit(run, number=1)
        error = max(map(relative_l2, outputs(), expected))
        if error <= tolerance:
            turns[engine] = run, max(int(TURN_SECONDS / seconds), 1)
        else:
            note(engine, problem=f"its outputs are off by {error:.2g}")
    rounds = [
        {engine: timeit.timeit(run, number=n) / n for engine, (run, n) in turns.items()}
        for _ in range(ROUNDS)
    ]
    for engine in turns:
        note(engine, statistics.median(times[engine] for times in rounds))


def measure(results: Results) -> None:
    if "FOVEAL_TEST_DATA" not in os.environ:
        print("Skipping generated C: FOVEAL_TEST_DATA is not set", file=sys.stderr)
        return
    models = Path(os.environ["FOVEAL_TEST_DATA"], "models")
    with tempfile.TemporaryDirectory() as folder:
        outcomes = tiny.run(models, Path(folder), CORTEX_M4)
    for name, outcome in outcomes.items():
        for what, value in (
            (Measure.C_ARENA, outcome.report["arena_bytes"]),
            (Measure.C_ARENA_SHARE, outcome.report["arena_bytes"] / tiny.MICROTVM_ARENAS[name]),
            (Measure.C_STACK, outcome.stack_bytes),
            (Measure.C_INSTRUCTIONS, outcome.instructions / outcome.report["multiply_adds"]),
        ):
            results.readings.append(Reading(what, name, "foveal", 1, value))
    for name in MODELS:
        print(f"generated C: {name}", file=sys.stderr)
        _race(results, models / name)
