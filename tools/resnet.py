"""The ResNets, described once in terms of layers, and those layers made with Foveal's builder.

They name their weights as timm and torchvision do, so they take those checkpoints.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

import foveal
from foveal import Symbol, ops

# Gives the tensor of this name and shape.
Weights = Callable[[str, tuple[int, ...]], NDArray[np.float32]]

CLASSES = 1000
NORM_PARTS = ("weight", "bias", "running_mean", "running_var")


class Layers(Protocol):
    """Each method adds a layer to a graph, and gives whatever stands for its result there."""

    def conv(self, x: Any, name: str, width: int, size: int, stride: int) -> Any: ...
    def norm(self, x: Any, name: str) -> Any: ...
    def relu(self, x: Any) -> Any: ...
    def add(self, a: Any, b: Any) -> Any: ...
    def max_pool(self, x: Any, padding: int) -> Any: ...
    def average(self, x: Any) -> Any: ...
    def classify(self, x: Any, name: str) -> Any: ...


def _residual_block(
    net: Layers, x: Any, channels: int, name: str, layers: Sequence[tuple[int, int, int]]
) -> Any:
    """Each layer is a convolution's (width, size, stride)."""
    y = x
    for index, layer in enumerate(layers, 1):
        y = net.conv(y if index == 1 else net.relu(y), f"{name}.conv{index}", *layer)
        y = net.norm(y, f"{name}.bn{index}")
    if channels != (width := layers[-1][0]):
        stride = math.prod(layer[2] for layer in layers)
        x = net.norm(net.conv(x, f"{name}.downsample.0", width, 1, stride), f"{name}.downsample.1")
    return net.relu(net.add(y, x))


def _resnet(net: Layers, image: Any, depths: Sequence[int], bottleneck: bool) -> Any:
    channels = 64
    x = net.max_pool(net.relu(net.norm(net.conv(image, "conv1", channels, 7, 2), "bn1")), 1)
    for stage, depth in enumerate(depths):
        width = 64 << stage
        for block in range(depth):
            stride = 2 if stage > 0 and block == 0 else 1
            if bottleneck:
                layers = [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
            else:
                layers = [(width, 3, stride), (width, 3, 1)]
            x = _residual_block(net, x, channels, f"layer{stage + 1}.{block}", layers)
            channels = layers[-1][0]
    return net.classify(net.average(x), "fc")


def resnet18(net: Layers, image: Any) -> Any:
    return _resnet(net, image, (2, 2, 2, 2), bottleneck=False)


def resnet50(net: Layers, image: Any) -> Any:
    return _resnet(net, image, (3, 4, 6, 3), bottleneck=True)


class BuiltLayers:
    def __init__(self, builder: foveal.Builder, weights: Weights) -> None:
        self._builder = builder
        self._weights = weights

    def _weight(self, name: str, *shape: int) -> Symbol:
        return self._builder.constant(self._weights(name, shape), name)

    def conv(self, x: Any, name: str, width: int, size: int, stride: int) -> Any:
        weights = self._weight(f"{name}.weight", width, x.shape[1], size, size)
        return ops.conv(x, weights, stride=stride, pads=size // 2, name=name)

    def norm(self, x: Any, name: str) -> Any:
        scale, bias, mean, variance = (
            self._weight(f"{name}.{part}", x.shape[1]) for part in NORM_PARTS
        )
        return ops.batch_norm(x, mean, variance, scale, bias, name=name)

    def relu(self, x: Any) -> Any:
        return ops.relu(x)

    def add(self, a: Any, b: Any) -> Any:
        return a + b

    def max_pool(self, x: Any, padding: int) -> Any:
        return ops.max_pool(x, size=3, stride=2, pads=padding)

    def average(self, x: Any) -> Any:
        return ops.reduce_mean(x, axes=(2, 3))

    def classify(self, x: Any, name: str) -> Any:
        weights = self._weight(f"{name}.weight", CLASSES, x.shape[1])
        return ops.linear(x, weights, self._weight(f"{name}.bias", CLASSES), name=name)


def build_resnet18(weights: Weights) -> foveal.Builder:
    """The finished graph, from a batch of 224 x 224 images to their logits."""
    builder = foveal.Builder()
    image = builder.input("image", np.float32, ("batch", 3, 224, 224))
    builder.output("logits", resnet18(BuiltLayers(builder, weights), image))
    builder.finish()
    return builder
