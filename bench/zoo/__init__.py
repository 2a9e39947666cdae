"""The benchmark models. Each is built once, as NAME.onnx with its input feed in NAME.npz."""

import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]

ROOT = Path(__file__).resolve().parents[2]

# Models trained by others, which are read from $FOVEAL_TEST_DATA/models.
TEST_DATA_FILES = {
    "yunet": "yunet_n_dynamic.onnx",
    "ppocr_det": "ppocr_v3_det_en.onnx",
    "fastestdet": "fastestdet_coco.onnx",
    "blazeface": "blazeface_short.onnx",
    "ppocr_rec": "ppocr_v2_rec_en.onnx",
    "silero_vad": "silero_vad.onnx",
}

# Each int8 model, and the model that it is made from.
FLOAT_ORIGINALS = {
    f"{name}_int8": name for name in ("resnet18", "resnet50", "mobilenet_v2", "minilm", "yunet")
}

GROUPS = {
    "classifiers": ("resnet18", "resnet50", "mobilenet_v2", "squeezenet"),
    "suite": (
        "resnet18",
        "resnet50",
        "vit_b16",
        "mobilenet_v2",
        "efficientnet_b0",
        "minilm",
        *TEST_DATA_FILES,
    ),
    "further": (
        "resnext50",
        "regnet_y_400mf",
        "convnext_tiny",
        "mnasnet",
        "mobilenet_v3",
        "shufflenet_v2",
        "densenet121",
        "googlenet",
        "lraspp",
        "unet_transposed",
        "unet_bilinear",
        "waveform_cnn",
        "matchboxnet",
        "mobilefacenet",
        "gru_denoiser",
        "channels_last_ssd",
        "coupling_flow",
        "resnet18_batch8",
        "mobilenet_v2_batch8",
        "minilm_batch8",
    ),
    "int8": tuple(FLOAT_ORIGINALS),
    "large": ("minilm", "vit_b16", "detr", "distilgpt2", "whisper_encoder"),
}
TIMED_GROUPS = ("classifiers", "suite", "further")


def members(groups: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for group in groups for name in GROUPS[group]))


NAMES = members(GROUPS)


def folder() -> Path:
    return Path(os.environ.get("FOVEAL_MODEL_DIR", ROOT / "build" / "models")).resolve()


def model_path(name: str) -> Path:
    return folder() / f"{name}.onnx"


def feed_path(name: str) -> Path:
    return folder() / f"{name}.npz"


def derived_folder(name: str) -> Path:
    return folder() / f"{name}.derived"


def load_feed(name: str) -> Tensors:
    with np.load(feed_path(name)) as archive:
        return dict(archive)


def prepare(names: Sequence[str]) -> list[str]:
    """Builds those of the models that are missing, and returns the ones that are available."""
    originals = [FLOAT_ORIGINALS[name] for name in names if name in FLOAT_ORIGINALS]
    missing = [name for name in dict.fromkeys([*originals, *names]) if not feed_path(name).exists()]
    absent = () if "FOVEAL_TEST_DATA" in os.environ else TEST_DATA_FILES
    skipped = [name for name in missing if FLOAT_ORIGINALS.get(name, name) in absent]
    if skipped:
        print(f"Skipping {', '.join(skipped)}: FOVEAL_TEST_DATA is not set", file=sys.stderr)
    if to_build := [name for name in missing if name not in skipped]:
        # A process of its own keeps PyTorch's threads and memory away from the measurements.
        command = [sys.executable, "-m", "bench.zoo", *to_build]
        subprocess.run(command, cwd=ROOT, stdout=sys.stderr, check=True)
    return [name for name in names if name not in skipped]
