"""Running an installed package as its user would, with nothing of the checkout in reach."""

import os
import subprocess
from pathlib import Path

from tools import photos

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build" / "release"
BACKENDS = {path.name for path in BUILD.glob("libfoveal_backend_*.so")}
CATS = ("tabby", "tiger cat", "Egyptian cat")


def run(*command, cwd=None, status=0, **variables):
    env = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
    env |= {name: str(value) for name, value in variables.items()}
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stderr if status else result.stdout


def newest_package(pattern):
    return max((ROOT / "dist").glob(pattern), key=os.path.getmtime)


def check_example(job, *program):
    """`program` is one of examples/classify.*."""
    _, index = run(*program, "resnet18.onnx", "cat.png", cwd=job).split()
    assert (job / "labels.txt").read_text().splitlines()[int(index)].startswith(CATS)
    # This takes an exception through the library.
    assert "cannot read none.onnx" in run(*program, "none.onnx", "cat.png", cwd=job, status=1)


def check_command(job, command):
    options = ["--size", "224", "--labels", "labels.txt"]
    options += ["--mean", ",".join(map(str, photos.IMAGENET_MEAN))]
    options += ["--std", ",".join(map(str, photos.IMAGENET_STD))]
    best = run(command, "run", "resnet18.onnx", "cat.png", *options, cwd=job).splitlines()[0]
    assert any(cat in best for cat in CATS)


def check_backends(command, library_folder):
    """They lie beside the library, and the command finds with them what the build's does."""
    assert {path.name for path in library_folder.glob("libfoveal_backend_*")} == BACKENDS
    assert run(command, "devices", cwd="/") == run(BUILD / "foveal", "devices")


def is_stripped(binary):
    return ".symtab" not in run("readelf", "--sections", binary)
