"""Training steps against PyTorch's: the losses, the time and the peak memory."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench import zoo

BATCH = 16
SIDE = 128  # Of an image, and the length of a text.
VOCABULARY = 30522
CHECKED_STEPS = 10


@dataclass(frozen=True)
class Task:
    classes: int
    optimizer: str  # Both libraries have a class of this name.
    settings: dict[str, float]
    reads_text: bool = False


TASKS = {
    "resnet18": Task(1000, "SGD", {"lr": 1e-3, "momentum": 0.9}),
    "mobilenet_v2": Task(1000, "SGD", {"lr": 1e-3, "momentum": 0.9}),
    "small_bert": Task(2, "AdamW", {"lr": 1e-4}, reads_text=True),
}


def model_path(name: str) -> Path:
    return zoo.folder() / f"{name}.trainable.onnx"


def batches(name: str) -> list[tuple[zoo.Tensors, Any]]:
    """Two, which the steps take in turn, so that the loss falls."""
    generator, task = np.random.default_rng(0), TASKS[name]

    def feed() -> zoo.Tensors:
        if not task.reads_text:
            return {"image": generator.standard_normal((BATCH, 3, SIDE, SIDE), np.float32)}
        lengths = generator.integers(SIDE // 2, SIDE + 1, (BATCH, 1))
        return {
            "input_ids": generator.integers(1, VOCABULARY, (BATCH, SIDE)),
            "attention_mask": (np.arange(SIDE) < lengths).astype(np.int64),
            "token_type_ids": generator.integers(0, 2, (BATCH, SIDE)),
        }

    return [(feed(), generator.integers(0, task.classes, BATCH)) for _ in range(2)]
