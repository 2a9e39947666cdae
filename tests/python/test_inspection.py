"""Shapes without running, profiles, and the search for NaN."""

import itertools

import numpy as np
import onnx
import pytest
from onnx_cases import f32, i64, load, normal, parse

import foveal

NETWORK = parse(
    """g(float[n, 4, h, w] x) => (y) {
        a = Conv<group = 2, strides = [2, 2], pads = [1, 1, 1, 1]>(x, filters)
        b = Relu(a)
        c = GlobalAveragePool(b)
        d = Flatten(c)
        y = MatMul(d, head)
    }""",
    filters=normal(8, 2, 3, 3),
    head=normal(8, 5),
)
SOME = "(float[4, 3] x, int64[2] s, bool c) => (y) { at = NonZero(x) "


def inspected(model, *shapes, **feeds):
    report = load(model).inspect(*shapes, feeds=feeds)
    return {tensor["name"]: tensor for tensor in report["tensors"]}


def test_counts_operations_and_weights():
    report = load(NETWORK).inspect({"x": (2, 4, 10, 12)})
    work = {entry["name"]: entry["multiply_adds"] for entry in report["operators"]}
    assert (work["Conv"], work["MatMul"], work["Relu"]) == (2 * 8 * 5 * 6 * 18, 2 * 8 * 5, 0)
    assert report["multiply_adds"] == sum(work.values())
    assert report["weight_bytes"] == 4 * (8 * 18 + 8 * 5)
    assert report["notes"] == []


def test_shapes_are_those_that_onnx_infers():
    fixed = onnx.ModelProto.FromString(NETWORK.SerializeToString())
    shape = (2, 4, 11, 7)
    for axis, extent in zip(fixed.graph.input[0].type.tensor_type.shape.dim, shape, strict=True):
        axis.dim_value = extent
    graph = onnx.shape_inference.infer_shapes(fixed).graph
    expected = {
        tensor.name: [axis.dim_value for axis in tensor.type.tensor_type.shape.dim]
        for tensor in (*graph.input, *graph.value_info, *graph.output)
    }
    tensors = inspected(NETWORK, {"x": shape})
    assert {name: tensor["shape"] for name, tensor in tensors.items()} == expected


def test_says_what_it_assumed():
    assert load(NETWORK).inspect()["notes"] == ["input 'x' is taken as [1, 4, 1, 1]"]


def test_takes_shapes_too_large_to_run():
    tensors = inspected(NETWORK, {"x": (1, 4, 40_000, 40_000)})
    assert tensors["b"]["shape"] == [1, 8, 20_000, 20_000]


def branches(then, otherwise):
    return f"""y = If<then_branch = t() => (a) {{ a = {then} }},
                      else_branch = e() => (b) {{ b = {otherwise} }}>(c)"""


@pytest.mark.parametrize(
    ("nodes", "shape", "depends_on_data"),
    [
        ("y = Identity(at)", [2, None], True),
        ("y = Transpose(at)", [None, 2], True),
        ("y = Gather(x, at)", [2, None, 3], True),
        ("y = ReduceMax<keepdims = 0>(at)", [], False),
        ("y = Shape(at)", [2], False),
        ("n = Shape(at) y = ConstantOfShape(n)", [2, None], True),
        ("r = Reshape(x, s) y = Relu(r)", None, False),
        (branches("Relu(x)", "Neg(x)"), [4, 3], False),
        (branches("Relu(x)", "Concat<axis = 1>(x, x)"), [4, None], True),
        (branches("Relu(x)", "ReduceMax<keepdims = 0>(x)"), None, True),
    ],
)
def test_marks_what_depends_on_data(nodes, shape, depends_on_data):
    y = inspected(parse(f"g{SOME}{nodes} }}"))["y"]
    assert (y["shape"], y["depends_on_data"]) == (shape, depends_on_data)


def test_values_settle_the_shapes_that_depend_on_them():
    model = parse(f"g{SOME} y = Reshape(x, s) }}")
    assert "(Reshape): a shape or branch depends on" in load(model).inspect()["notes"][0]
    tensors = inspected(model, s=i64(6, 2))
    assert (tensors["y"]["shape"], tensors["at"]["shape"]) == ([6, 2], [2, None])


def test_a_loop_that_data_ends_does_not_go_on_for_ever():
    model = parse("""g(float[1] x, bool c) => (y) {
        y = Loop<body = b(int64 i, bool go, float[] v) => (bool more, float[] w) {
            w = Concat<axis = 0>(v, x)
            more = Identity(c)
        }>("", c, x)
    }""")
    assert inspected(model)["y"]["shape"] is None


@pytest.mark.parametrize(
    ("shapes", "words"),
    [
        ({"z": (1,)}, "no input named 'z'"),
        ({"a": (1, 2)}, r"input 'a': expected float32\[n\], got float32\[1, 2\]"),
        ({"a": (-2,)}, "negative"),
        ({"a": "wide"}, "input 'a': expected a shape"),
        ({"a": (2,), "b": (3,)}, r"\(Add\)"),
    ],
)
def test_names_a_wrong_shape(shapes, words):
    with pytest.raises(foveal.Error, match=words):
        load(parse("g(float[n] a, float[m] b) => (y) { y = Add(a, b) }")).inspect(shapes)


@pytest.mark.parametrize(
    ("x", "words"),
    [
        (f32(2, -1), r"\(Log\) produced NaN at \[1\] of 'a'"),
        (f32(1, 2), r"\(Reciprocal\) produced infinity at \[0\] of 'b'"),
        (f32(2, np.inf), r"input 'x' holds infinity at \[1\]"),
    ],
)
def test_names_the_first_node_to_leave_the_finite_numbers(x, words):
    model = load(parse("g(float[2] x) => (y) { a = Log(x) b = Reciprocal(a) y = Tanh(b) }"))
    with pytest.raises(foveal.Error, match=words):
        model.run({"x": x}, check_finite=True)


def test_finite_check_passes_over_what_is_not_asked_for():
    model = load(parse("g(float[1] x) => (y, z) { y = Log(x) z = Neg(x) }"))
    assert model.run({"x": f32(-1)}, ["z"], check_finite=True)["z"] == 1


def test_memory_sizes_follow_the_shapes():
    model = load(NETWORK)
    small, large = (model.inspect({"x": (1, 4, side, side)}) for side in (64, 256))
    assert 0 < small["workspace_bytes"] < large["workspace_bytes"]
    assert small["packed_weight_bytes"] >= small["weight_bytes"]


def test_profile_accounts_for_the_work_and_is_a_trace():
    model, feeds = load(NETWORK), {"x": normal(2, 4, 10, 12)}
    report = model.profile(feeds, runs=3)
    steps, events = report["steps"], report["traceEvents"]
    assert sum(s["multiply_adds"] for s in steps) == model.inspect(feeds=feeds)["multiply_adds"]
    assert any("(Conv)" in step["node"] and step["microseconds"] > 0 for step in steps)
    assert [(event["name"], event["ph"]) for event in events] == [(s["kernel"], "X") for s in steps]
    assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-6 for a, b in itertools.pairwise(events))
    with pytest.raises(foveal.Error, match="at least 1 run"):
        model.profile(feeds, runs=0)
