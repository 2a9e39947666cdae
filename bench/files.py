"""Finds each model's derived files, and has `bench.convert` make those that are missing."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from bench import zoo
from bench.engines import EngineError
from tools.files import atomic

FILE_NAMES = {
    "answers": "outputs.npz",
    "openvino": "model.onnx",
    "ncnn": "model.param",
    "mnn": "model.mnn",
}


def model_file(model: str, form: str) -> Path:
    """The model as the engine `form` reads it. A failed conversion is kept too, with its log."""
    if form not in FILE_NAMES:
        return zoo.model_path(model)
    target = zoo.derived_folder(model) / form / FILE_NAMES[form]
    if not target.parent.exists():
        print(f"Preparing {target}", file=sys.stderr)
        with atomic(target.parent) as folder:
            folder.mkdir()
            output = folder / target.name
            with (folder / "log.txt").open("w") as log:
                command = [sys.executable, "-m", "bench.convert", form, model, str(output)]
                process = subprocess.run(command, cwd=zoo.ROOT, stdout=log, stderr=log, check=False)
            if process.returncode != 0:
                output.unlink(missing_ok=True)
    if not target.exists():
        raise EngineError(f"not converted; see {target.parent.relative_to(zoo.folder())}/log.txt")
    return target


def right_answers(model: str) -> zoo.Tensors:
    """ONNX Runtime's outputs for the model's feed."""
    with np.load(model_file(model, "answers")) as archive:
        return dict(archive)
