"""Work done once for each model, and kept beside it: right answers, and the peers' own formats.

Run as a program it converts one model, so that a converter's crash takes down nothing else.
"""

import importlib.util
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx

from bench import zoo
from tools.reference import open_session, run_session


def write_answers(name: str, target: Path) -> None:
    answers = run_session(open_session(zoo.model_path(name)), zoo.load_feed(name))
    np.savez(target, allow_pickle=False, **answers)


def fix_shapes(name: str, target: Path) -> None:
    """OpenVINO is at its fastest when the file states the input shapes."""
    model = onnx.load(zoo.model_path(name))
    feed = zoo.load_feed(name)
    free = [
        (dim, extent)
        for value in model.graph.input
        if value.name in feed
        for dim, extent in zip(
            value.type.tensor_type.shape.dim, feed[value.name].shape, strict=True
        )
        if dim.dim_value != extent
    ]
    for dim, extent in free:
        dim.dim_value = extent
    if free:
        onnx.save(model, target)
    else:
        target.hardlink_to(zoo.model_path(name))


def to_ncnn(name: str, target: Path) -> None:
    package = importlib.util.find_spec("pnnx")  # Importing it would import PyTorch.
    assert package and package.origin, "pnnx is not installed"
    weights = target.with_suffix(".bin")
    # pnnx writes several by-products beside its input.
    source = target.with_name("source.onnx")
    source.symlink_to(zoo.model_path(name))
    inputs = []
    for index, array in enumerate(zoo.load_feed(name).values()):
        inputs.append(str(source.with_suffix(f".{index}.npy")))
        np.save(inputs[-1], array)
    options = [f"input={','.join(inputs)}", "fp16=0", f"ncnnparam={target}", f"ncnnbin={weights}"]
    subprocess.run([Path(package.origin).with_name("pnnx"), source, *options], check=True)
    for path in target.parent.glob("source*"):
        path.unlink()


def to_mnn(name: str, target: Path) -> None:
    # The extension behind the mnnconvert command, which also uploads a usage log.
    converter = importlib.import_module("_tools")
    files = ["--modelFile", str(zoo.model_path(name)), "--MNNModel", str(target)]
    # By default GELU is approximated beyond the tolerance, and a GRU comes out wrong.
    options = ["--optimizePrefer", "2", "--useGeluApproximation", "0", "--useOriginRNNImpl"]
    converter.mnnconvert(["mnnconvert", "--framework", "ONNX", *files, *options])


CONVERTERS = {"answers": write_answers, "openvino": fix_shapes, "ncnn": to_ncnn, "mnn": to_mnn}

if __name__ == "__main__":
    form, model_name, output = sys.argv[1:]
    CONVERTERS[form](model_name, Path(output))
