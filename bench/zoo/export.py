"""Turning PyTorch modules into the files that torch.onnx.export gives its users."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from bench.zoo import Tensors


def imitate_training(module: nn.Module, samples: NDArray[np.float32]) -> None:
    """Gives a freshly initialised module the activation ranges of a trained one."""
    module.eval()
    with torch.no_grad():
        # Fresh biases and scales are all 0 or 1, which an exporter would merge or drop.
        for parameter in module.parameters():
            if parameter.squeeze().ndim == 1:
                parameter.add_(0.05 * torch.randn_like(parameter))
        for layer in module.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.momentum = 1.0
                layer.train()
        module(torch.from_numpy(samples))
    module.eval()


def export(
    module: nn.Module, feed: Tensors, path: Path, *, torchscript: bool = False, **options: Any
) -> Tensors:
    """Exports with the default exporter, or the TorchScript one that made most published files."""
    torch.onnx.export(
        module.eval(),
        tuple(torch.from_numpy(array) for array in feed.values()),
        path,
        input_names=list(feed),
        dynamo=not torchscript,
        external_data=False,
        verbose=False,
        **options,
    )
    return feed
