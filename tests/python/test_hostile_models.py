"""What fuzzing and reading have found: each model gets an error that names the cause, or runs."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import helper, numpy_helper
from onnx_cases import (
    DEVICES,
    NodeCase,
    assert_same,
    case,
    f32,
    i64,
    load,
    model_of,
    normal,
    parse,
    run,
)
from tflite_models import Tensor, fed, one_node, result, run_foveal

import foveal

MOST_32, MOST_64 = 2**31 - 1, 2**63 - 1
IMAGE, PIXEL = normal(1, 1, 2, 2), normal(1, 1, 1, 1)
WIDE_AND_EMPTY = np.empty((2**33, 0), np.float32)


def own(op, *inputs, **attributes):
    return NodeCase(op, 1, list(inputs), attributes, domain="foveal")


FAR = {"pads": [MOST_32] * 4, "strides": [MOST_32] * 2}
SCAN_BODY = parse("g (row) => (same) { same = Identity(row) }").graph
REFUSED_NODES = [
    ("with its padding.*past the limit", case("Conv", 18, IMAGE, PIXEL, **FAR)),
    ("with its padding.*past the limit", case("MaxPool", 18, IMAGE, kernel_shape=[1, 1], **FAR)),
    ("past the limit", case("ConvTranspose", 18, IMAGE, PIXEL, output_shape=[MOST_64, 2])),
    ("'output_padding'.*limit", own("conv_transpose", IMAGE, PIXEL, output_padding=[MOST_64])),
    ("extent of 0 or more", case("Col2Im", 18, normal(1, 1, 1), i64(-MOST_64 - 1), i64(1))),
    ("parts are past the limit", case("SplitToSequence", 18, WIDE_AND_EMPTY)),
    (
        "batch.*past the limit",
        case("Scan", 8, None, WIDE_AND_EMPTY, body=SCAN_BODY, num_scan_inputs=1),
    ),
    (
        "strings of .* past the limit",
        case("Expand", 18, np.array(["a" * 2**20], object), i64(2**17)),
    ),
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("message", "node"), REFUSED_NODES, ids=str)
def test_onnx_nodes_are_refused(message, node, device):
    with pytest.raises(foveal.Error, match=f"{node.op}.*{message}"):
        run(*node.build(fed=1), device)


LONG = [MOST_32] * 2
ODD_NODES = [
    (case("Conv", 18, IMAGE, PIXEL, strides=LONG, dilations=LONG), IMAGE[..., :1, :1] * PIXEL),
    (case("ConvTranspose", 18, PIXEL, IMAGE, strides=LONG), IMAGE * PIXEL),
    (case("MaxPool", 18, IMAGE, kernel_shape=[2, 2], strides=LONG), IMAGE.max(keepdims=True)),
]


@pytest.mark.parametrize(("node", "expected"), ODD_NODES, ids=lambda node: getattr(node, "op", ""))
def test_odd_onnx_nodes_run(node, expected):
    node.check([expected])


BYTES = fed(np.int8([-3, 0, 5]), 0.5)
REFUSED_TFLITE = [
    ("too large", ("SEGMENT_SUM", [fed(f32(1)), i64(MOST_64)], [result()])),
    ("quantized output, got uint32", ("RELU", [BYTES], [result(np.uint32, 0.5)])),
]


@pytest.mark.parametrize(("message", "node"), REFUSED_TFLITE, ids=[m for m, _ in REFUSED_TFLITE])
def test_tflite_nodes_are_refused(message, node):
    maker = one_node(*node)
    with pytest.raises(foveal.Error, match=f"{node[0]}.*{message}"):
        run_foveal(maker.content(), maker.feeds)


def test_any_stored_byte_but_zero_is_true():
    flags = Tensor(np.uint8([2, 0]).view(bool))
    maker = one_node("LOGICAL_AND", [fed([True, True]), flags], [result(bool)])
    assert run_foveal(maker.content(), maker.feeds)[0].tolist() == [True, False]


def test_nested_loops_are_not_traced_without_end():
    """Each makes one trip, but is traced twice for each time that the one around it is."""
    nodes = "y28 = Neg(x)"
    for level in reversed(range(28)):
        body = f"b (i, c, s) => (stop{level}, y{level + 1}) {{ stop{level} = Not(go)  {nodes} }}"
        nodes = f"y{level} = Loop(, , x) <body = {body}>"
    model = parse(f"g (float[1] x, bool go) => (y0) {{ {nodes} }}")
    steps = foveal.limit("steps")
    foveal.set_limit("steps", 1000)
    try:
        with pytest.raises(foveal.Error, match="unroll to more than 4000 nodes"):
            run(model, {"x": f32(1), "go": np.array(True)})
    finally:
        foveal.set_limit("steps", steps)


@pytest.mark.parametrize("last", ["MatMul", "Add"])
def test_a_long_chain_of_views_of_a_weight_fits_a_small_stack(last):
    count, x = 1500, normal(8, 8)
    nodes = [
        helper.make_node("Slice", [f"w{i}", "back", "end", "rows", "back"], [f"w{i + 1}"])
        for i in range(count)
    ]
    nodes.append(helper.make_node(last, ["x", f"w{count}"], ["y"]))
    constants = {"w0": x, "back": i64(-1), "end": i64(-9), "rows": i64(0)}
    initializers = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    model = load(model_of(nodes, {"x": x}, ["y"], initializers=initializers))
    usual = threading.stack_size(256 << 10)
    try:
        with ThreadPoolExecutor(1) as pool:
            actual = pool.submit(model.run, {"x": x}).result()["y"]
    finally:
        threading.stack_size(usual)
    assert_same(actual, x @ x if last == "MatMul" else x + x)


def test_the_work_of_a_loop_without_a_trip_count_does_not_overflow():
    text = """g (float[2, 2] x) => (y) {
        y = Loop(, , x) <body = b (i, c, s) => (go, t) {
            t = MatMul(s, s)  most = ReduceMax<keepdims = 0>(t)  go = Less(most, most)
        }>
    }"""
    report = load(parse(text)).profile({"x": normal(2, 2)}, runs=1)
    assert min(step["multiply_adds"] for step in report["steps"]) >= 0


def test_a_bin_with_billions_of_points_can_be_stopped():
    node = case("RoiAlign", 18, IMAGE, f32([0, 0, 1, 1]), i64(0), sampling_ratio=2**16)
    model, feed = node.build()
    with pytest.raises(foveal.TimedOutError):
        load(model).run_async(feed, timeout=0.05).result()
