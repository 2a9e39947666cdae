"""Four ImageNet classifiers, written out as plain ONNX graphs that any runtime reads."""

import math
from functools import partial
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from tools import resnet
from tools.resnet import CLASSES, NORM_PARTS, Weights


def random_weights(seed: int) -> Weights:
    """Weights that keep activations in range, and leave no scale at 1 and no bias at 0."""
    rng = np.random.default_rng(seed)

    def draw(name: str, shape: tuple[int, ...]) -> NDArray[np.float32]:
        if len(shape) == 1 and name.endswith((".weight", ".running_var")):
            return 0.5 + 0.5 * rng.random(shape, dtype=np.float32)
        deviation = 0.1 if len(shape) == 1 else math.sqrt(2 / math.prod(shape[1:]))
        return deviation * rng.standard_normal(shape, dtype=np.float32)

    return draw


class Network:
    """A graph under construction. Its methods add nodes and return the name of their result."""

    INPUT = "image"

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self.channels = {self.INPUT: 3}

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        self.channels[name] = self.channels[inputs[0]]
        return name

    def constant(self, name: str, array: NDArray[np.float32]) -> str:
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def weight(self, name: str, *shape: int) -> str:
        return self.constant(name, self._weights(name, shape))

    def conv(
        self,
        x: str,
        name: str,
        width: int,
        size: int = 1,
        stride: int = 1,
        *,
        groups: int = 1,
        bias: bool = False,
    ) -> str:
        inputs = [x, self.weight(f"{name}.weight", width, self.channels[x] // groups, size, size)]
        if bias:
            inputs.append(self.weight(f"{name}.bias", width))
        y = self.node("Conv", *inputs, strides=[stride] * 2, pads=[size // 2] * 4, group=groups)
        self.channels[y] = width
        return y

    def norm(self, x: str, name: str) -> str:
        statistics = [self.weight(f"{name}.{part}", self.channels[x]) for part in NORM_PARTS]
        return self.node("BatchNormalization", x, *statistics)

    def relu(self, x: str) -> str:
        return self.node("Relu", x)

    def add(self, a: str, b: str) -> str:
        return self.node("Add", a, b)

    def relu6(self, x: str) -> str:
        bounds = [self.constant(f"{x}.{end}", np.array(end, np.float32)) for end in (0, 6)]
        return self.node("Clip", x, *bounds)

    def concat(self, *parts: str) -> str:
        y = self.node("Concat", *parts, axis=1)
        self.channels[y] = sum(self.channels[part] for part in parts)
        return y

    def max_pool(self, x: str, padding: int, **attributes: Any) -> str:
        window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [padding] * 4}
        return self.node("MaxPool", x, **window, **attributes)

    def average(self, x: str) -> str:
        return self.node("Flatten", self.node("GlobalAveragePool", x))

    def classify(self, x: str, name: str) -> str:
        weight = self.weight(f"{name}.weight", CLASSES, self.channels[x])
        return self.node("Gemm", x, weight, self.weight(f"{name}.bias", CLASSES), transB=1)

    def finish(self, name: str) -> onnx.ModelProto:
        """The model from a batch of 224 x 224 images to the last node's result."""
        self._nodes[-1].output[0] = "logits"
        describe = partial(helper.make_tensor_value_info, elem_type=onnx.TensorProto.FLOAT)
        image = describe(self.INPUT, shape=["batch", 3, 224, 224])
        logits = describe("logits", shape=["batch", CLASSES])
        graph = helper.make_graph(self._nodes, name, [image], [logits], self._constants)
        return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])


def resnet18(weights: Weights) -> onnx.ModelProto:
    net = Network(weights)
    resnet.resnet18(net, net.INPUT)
    return net.finish("resnet18")


def resnet50(weights: Weights) -> onnx.ModelProto:
    net = Network(weights)
    resnet.resnet50(net, net.INPUT)
    return net.finish("resnet50")


def mobilenet_v2(weights: Weights) -> onnx.ModelProto:
    net = Network(weights)

    def layer(
        x: str, name: str, width: int, size: int = 1, stride: int = 1, groups: int = 1
    ) -> str:
        return net.norm(net.conv(x, name, width, size, stride, groups=groups), f"{name}.norm")

    def inverted_residual(x: str, name: str, expansion: int, width: int, stride: int) -> str:
        hidden = expansion * net.channels[x]
        y = net.relu6(layer(x, f"{name}.expand", hidden)) if expansion > 1 else x
        y = net.relu6(layer(y, f"{name}.depthwise", hidden, 3, stride, groups=hidden))
        y = layer(y, f"{name}.project", width)
        return net.add(x, y) if net.channels[x] == width else y

    x = inverted_residual(net.relu6(layer(net.INPUT, "stem", 32, 3, 2)), "first", 1, 16, 1)
    stages = ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))
    for width, depth, stride in stages:
        for block in range(depth):
            x = inverted_residual(x, f"stage{width}.{block}", 6, width, 1 if block else stride)
    net.classify(net.average(net.relu6(layer(x, "last", 1280))), "classifier")
    return net.finish("mobilenet_v2")


def squeezenet(weights: Weights) -> onnx.ModelProto:
    net = Network(weights)

    def layer(x: str, name: str, width: int, size: int = 1, stride: int = 1) -> str:
        return net.relu(net.conv(x, name, width, size, stride, bias=True))

    x = layer(net.INPUT, "stem", 64, 3, 2)
    for stage, widths in enumerate(((16, 16), (32, 32), (48, 48, 64, 64))):
        x = net.max_pool(x, 0, ceil_mode=1)
        for block, width in enumerate(widths):
            name = f"fire{stage}.{block}"
            x = layer(x, f"{name}.squeeze", width)
            x = net.concat(*(layer(x, f"{name}.expand{size}", 4 * width, size) for size in (1, 3)))
    net.average(layer(x, "classifier", CLASSES))
    return net.finish("squeezenet")
