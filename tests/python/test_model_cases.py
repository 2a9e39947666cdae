"""Small models on which other runtimes have gone wrong."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx_cases import DEVICES, assert_same, case, f32, i64, load, model_of, parse, run

pytestmark = pytest.mark.parametrize("device", [*DEVICES, "c"])


def test_explicit_zero_padding_takes_part_in_max_pool(device):
    text = """g (float[1,1,2,2] x) => (y) {
        padded = Pad(x, pads)
        y = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(padded)
    }"""
    model = parse(text, 19, pads=i64(0, 0, 1, 1, 0, 0, 1, 1))
    x = f32(-1, -2, -3, -4).reshape(1, 1, 2, 2)
    assert_same(run(model, {"x": x}, device), [np.zeros_like(x)])


def test_normalisation_over_a_middle_axis_keeps_that_axis(device):
    text = """g (float[1,2,2] x) => (y) {
        mean = ReduceMean<axes = [1]>(x)
        d = Sub(x, mean)
        squares = Pow(d, two)
        variance = ReduceMean<axes = [1]>(squares)
        padded = Add(variance, epsilon)
        deviation = Sqrt(padded)
        normal = Div(d, deviation)
        scaled = Mul(normal, g)
        y = Add(scaled, b)
    }"""
    model = parse(text, 13, two=np.float32(2), epsilon=np.float32(1e-6), g=f32(2, 3), b=f32(0, 1))
    assert_same(run(model, {"x": f32([[1, 10], [3, 30]])}, device), [f32([[-2, -2], [2, 4]])])


def test_fusing_relu_keeps_an_earlier_output(device):
    text = """g (float[1,1,1,2] x) => (t, y) {
        c = Conv(x, w)
        t = BatchNormalization<epsilon = 0.0>(c, one, one, zero, one)
        y = Relu(t)
    }"""
    model = parse(text, 15, w=f32([[[2]]]), one=f32(1), zero=f32(0))
    assert_same(run(model, {"x": f32([[[-1, 2]]])}, device), [f32([[[-1, 5]]]), f32([[[0, 5]]])])


def resize_to_one(mode):
    x = np.arange(1, 11, dtype=np.float32).reshape(1, 1, 1, 10)
    attributes = {"mode": "linear", "coordinate_transformation_mode": mode}
    return case("Resize", 13, x, None, None, i64(1, 1, 1, 1), **attributes)


FIVE = f32([[1, 2, 3, 4, 5]])
ZEROS = np.zeros((1, 2, 4), np.float32)
OVERHANG = {"kernel_shape": [2], "strides": [2], "ceil_mode": 1, "count_include_pad": 1}
LATE_WINDOW = {"kernel_shape": [3, 3], "strides": [3, 3], "pads": [1, 1, 1, 1], "ceil_mode": 1}
STATISTICS = f32(3), f32(1), f32(1), f32(4)
SINGLE_NODES = [
    (case("AveragePool", 17, FIVE, **OVERHANG), f32([[1.5, 3.5, 5]])),
    (case("AveragePool", 19, FIVE, **OVERHANG), f32([[1.5, 3.5, 5]])),
    (case("MaxPool", 22, f32([[[1, 2], [3, 4]]]), **LATE_WINDOW), f32([[[4]]])),
    (resize_to_one("pytorch_half_pixel"), f32([[[1]]])),
    (resize_to_one("half_pixel"), f32([[[5.5]]])),
    (
        case("Pad", 11, f32([1, 2, 3], [4, 5, 6]), i64(0, -1, 0, 1), np.float32(9)),
        f32([2, 3, 9], [5, 6, 9]),
    ),
    (
        case("Conv", 17, FIVE, f32([[1, 1, 1]]), dilations=[2], auto_pad="SAME_UPPER"),
        f32([[4, 6, 9, 6, 8]]),
    ),
    (case("Softmax", 11, ZEROS, axis=1), ZEROS + 0.125),
    (case("Softmax", 13, ZEROS, axis=1), ZEROS + 0.5),
    (
        case("BatchNormalization", 6, f32([[[1, 5]]]), *STATISTICS, epsilon=0.0, is_test=1),
        f32([[[1, 7]]]),
    ),
]


@pytest.mark.parametrize(("node", "expected"), SINGLE_NODES, ids=[str(n) for n, _ in SINGLE_NODES])
def test_single_node(node, expected, device):
    assert_same(run(*node.build(fed=1), device), [expected])


def test_reductions_of_no_rows(device):
    text = """g (float[n,4] x) => (y, s) {
        y = ReduceMax<keepdims = 0>(x)
        s = ReduceSum(x, axes)
    }"""
    outputs = run(parse(text, 20, axes=i64(0)), {"x": np.zeros((0, 4), np.float32)}, device)
    assert_same(outputs, [np.float32(-np.inf), f32([0, 0, 0, 0])])


def test_two_reshapes_of_an_empty_tensor(device):
    text = """g (float[0,8] x) => (y) {
        t = Reshape(x, first)
        y = Reshape<allowzero = 1>(t, second)
    }"""
    model = parse(text, first=i64(4, 2, -1), second=i64(0, 0, 5))
    assert run(model, {"x": np.zeros((0, 8), np.float32)}, device)[0].shape == (0, 0, 5)


def test_shapes_change_between_runs(device):
    model = load(parse("g (float[n,2] a, float[n,2] b) => (y) { y = Add(a, b) }", 13), device)
    for a in (f32([1, 2]), f32([1, 2], [3, 4]), f32([1, 2])):
        assert_same(model.run({"a": a, "b": 10 * a})["y"], 11 * a)


def test_loop_of_no_trips_has_the_declared_scan_shape(device):
    text = """g (int64 trips, float[2] v) => (carried, scanned) {
        carried, scanned = Loop(trips, yes, v) <body = b (int64 i, bool c, float[2] u)
                => (bool c_out, float[2] doubled, float[2] emitted) {
            c_out = Identity(c)
            doubled = Add(u, u)
            emitted = Identity(doubled)
        }>
    }"""
    model = load(parse(text, 16, yes=np.array(True)), device)
    for trips, expected in (
        (0, [f32(1, 2), np.zeros((0, 2), np.float32)]),
        (2, [f32(4, 8), f32([2, 4], [4, 8])]),
    ):
        outputs = model.run({"trips": np.array(trips), "v": f32(1, 2)})
        assert_same(list(outputs.values()), expected)


def test_branches_may_differ_in_rank(device):
    text = """g (float[2,2] x, bool c) => (y) {
        t = If(c) <then_branch = a () => (raised) { raised = Unsqueeze(x, axes) },
                   else_branch = b () => (same) { same = Identity(x) }>
        y = ReduceMean<axes = [-1], keepdims = 0>(t)
    }"""
    model = load(parse(text, 16, axes=i64(0)), device)
    x = f32([1, 2], [3, 4])
    assert_same(model.run({"x": x, "c": np.array(True)})["y"], f32([1.5, 3.5]))
    assert_same(model.run({"x": x, "c": np.array(False)})["y"], f32(1.5, 3.5))


def test_integer_products_do_not_saturate(device):
    x, w = np.full((4, 64), 255, np.uint8), np.full((64, 16), 127, np.int8)
    outputs = run(*case("MatMulInteger", 13, x, w).build(fed=1), device)
    assert_same(outputs, [np.full((4, 16), 2072640, np.int32)])


def test_relu_survives_quantization_with_a_zero_point_of_zero(device):
    text = """g (float[4] x) => (y) {
        positive = Relu(x)
        q = QuantizeLinear(positive, scale, zero)
        y = DequantizeLinear(q, scale, zero)
    }"""
    model = parse(text, 13, scale=np.float32(0.5), zero=np.int8(0))
    assert_same(run(model, {"x": f32(-2, -0.5, 0.5, 2)}, device), [f32(0, 0, 0.5, 2)])


def test_float16_weights_stored_as_bit_patterns(device):
    if device == "c":
        pytest.skip("generated C has no float16 inputs")
    bits = [15360, 49152, 14336]
    w = onnx.TensorProto(name="w", data_type=TensorProto.FLOAT16, dims=[3], int32_data=bits)
    feed = {"x": np.full(3, 2, np.float16)}
    model = model_of([helper.make_node("Mul", ["x", "w"], ["y"])], feed, ["y"], 13, [w])
    assert_same(run(model, feed, device), [np.array([2, -4, 1], np.float16)])


def test_strided_inputs(device):
    model = load(parse("g (float[r,c] x) => (y) { y = Relu(x) }", 14), device)
    a = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert_same(model.run({"x": a.T})["y"], f32([0, 3], [1, 4], [2, 5]))
    assert_same(model.run({"x": a[:, ::-1]})["y"], f32([2, 1, 0], [5, 4, 3]))
