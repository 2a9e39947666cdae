"""Quantized graphs run in integers, and give what their float spelling gives."""

import numpy as np
import pytest
from onnx import helper, numpy_helper
from onnx_cases import load, run, run_onnx_runtime


class Quantized:
    """A QDQ graph. Its methods take and give the names of dequantized tensors."""

    def __init__(self, dtype):
        self.dtype, self.random = dtype, np.random.default_rng(0)
        self.nodes, self.constants = [], []

    def constant(self, array):
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, operator, *inputs, **attributes):
        inputs = [x if isinstance(x, str) else self.constant(np.asarray(x)) for x in inputs]
        self.nodes.append(helper.make_node(operator, inputs, [f"t{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def snapped(self, x, scale=0.037, zero=120):
        parameters = np.float32(scale), self.dtype(zero + np.iinfo(self.dtype).min)
        return self.node(
            "DequantizeLinear", self.node("QuantizeLinear", x, *parameters), *parameters
        )

    def weights(self, *shape, axis=0, symmetric=True):
        count = shape[axis]
        scales = self.random.uniform(0.5, 1, count) / 70 / np.sqrt(np.prod(shape) / count)
        levels = self.random.integers(-127, 128, shape, np.int8)
        zeros = self.random.integers(-9, 10, count, np.int8) * (not symmetric)
        return self.node("DequantizeLinear", levels, np.float32(scales), zeros, axis=axis)

    def conv(self, x, size=3, group=1, symmetric=True, bias=None):
        weights = self.weights(32, 32 // group, size, size, symmetric=symmetric)
        bias = self.random.normal(size=32) if bias is None else bias
        return self.node("Conv", x, weights, np.float32(bias), group=group, pads=[size // 2] * 4)

    def layer(self, x, **settings):
        return self.snapped(self.conv(x, **settings), 0.041)

    def model(self, output):
        ports = [[helper.make_tensor_value_info(name, 1, None)] for name in ("x", output)]
        graph = helper.make_graph(self.nodes, "quantized", *ports, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)


def hard_swish(g, x):
    return g.node("Mul", x, g.snapped(g.node("HardSigmoid", x), 1 / 255, 0))


# Each ends before its last quantization.
GRAPHS = {
    "convolution": lambda g, x: g.conv(x),
    "weight offsets": lambda g, x: g.conv(x, symmetric=False),
    "depthwise": lambda g, x: g.conv(x, size=5, group=32),
    "relu above the lowest level": lambda g, x: g.node("Relu", g.conv(x)),
    "clip": lambda g, x: g.node("Clip", g.conv(x, size=1), np.float32(-1), np.float32(2)),
    "residual": lambda g, x: g.node("Relu", g.node("Add", g.layer(x), x)),
    "difference": lambda g, x: g.node("Sub", x, g.layer(x)),
    "product of two": lambda g, x: g.node("Mul", g.layer(x), x),
    "constant term": lambda g, x: g.node("Add", g.layer(x), np.full((32, 1, 1), 0.3, np.float32)),
    "max pool": lambda g, x: g.node("MaxPool", g.layer(x), kernel_shape=[3, 3], pads=[1] * 4),
    "global pool": lambda g, x: g.node("GlobalAveragePool", g.layer(x)),
    "concat": lambda g, x: g.node("Concat", g.layer(x), x, axis=1),
    "padding": lambda g, x: g.conv(g.node("Pad", x, np.array([0, 0, 1, 2, 0, 0, 2, 0]))),
    "table": lambda g, x: hard_swish(g, g.layer(x)),
    "matrix": lambda g, x: g.node("MatMul", x, g.weights(9, 20, axis=1)),
    "flattened": lambda g, x: g.node(
        "Gemm", g.node("Flatten", x), g.weights(10, 32 * 7 * 9), transB=1
    ),
}
IMAGE = np.random.default_rng(1).normal(size=(1, 32, 7, 9)).astype(np.float32)
STEP = 0.053


def built(graph, dtype):
    g = Quantized(dtype)
    return g.model(g.snapped(graph(g, g.snapped("x")), STEP, 100))


def check_against_floats(model):
    """The two may round a near tie differently."""
    loaded = load(model)
    (actual,) = loaded.run({"x": IMAGE}).values()
    steps = np.abs(actual - run_onnx_runtime(model, {"x": IMAGE})[0]) / STEP
    assert steps.max() < 2.5
    assert np.mean(steps > 0.5) < 0.01
    return loaded


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("name", GRAPHS)
def test_layers_stay_in_integers(name, dtype):
    model = built(GRAPHS[name], dtype)
    steps = check_against_floats(model).profile({"x": IMAGE}, runs=1)["steps"]
    assert any("int8" in step["kernel"] for step in steps)
    in_floats = [step["node"] for step in steps if step["type"].startswith("float")]
    assert all(f"'{model.graph.output[0].name}'" in node for node in in_floats)


@pytest.mark.parametrize("bias", [1e6, -3e9, 1e30])
def test_a_bias_too_large_for_the_sums_saturates(bias):
    check_against_floats(built(lambda g, x: g.conv(x, bias=np.linspace(0, bias, 32)), np.uint8))


def test_a_product_that_is_not_quantized_again_gives_floats():
    g = Quantized(np.uint8)
    model = g.model(g.node("Sigmoid", g.conv(g.snapped("x"))))
    (actual,) = run(model, {"x": IMAGE})
    np.testing.assert_allclose(actual, run_onnx_runtime(model, {"x": IMAGE})[0], atol=1e-5)
