"""Graphs that are built in code check each step, run, and make the round trip through ONNX."""

import base64
import time

import ml_dtypes
import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import foveal
from foveal import ops

X = np.arange(-5, 7, dtype=np.float32).reshape(3, 4)


def refused(message):
    return pytest.raises(foveal.InvalidArgumentError, match=message)


@pytest.fixture
def builder():
    return foveal.Builder()


@pytest.fixture
def x(builder):
    return builder.input("x", np.float32, ("batch", 4))


@pytest.fixture(params=["compiled", "reference", "saved"])
def finish(request, builder, tmp_path):
    """Names the outputs, and gives the model by each of the ways to it."""

    def finish(**outputs):
        for name, symbol in outputs.items():
            builder.output(name, symbol)
        builder.finish()
        if request.param != "saved":
            return builder.compile(device="cpu" if request.param == "compiled" else "reference")
        builder.save(tmp_path / "model.onnx")
        onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
        return foveal.load(tmp_path / "model.onnx")

    return finish


def test_a_graph_runs_at_any_open_extent(builder, x, finish):
    weights = np.arange(8, dtype=np.float32).reshape(4, 2)
    given = weights.copy()
    hidden = ops.matmul(x, builder.constant(given, "weights"), name="hidden")
    given[:] = 0
    assert (hidden.name, hidden.dtype, hidden.shape) == ("hidden", np.float32, (None, 2))
    model = finish(y=ops.relu(hidden - 1), total=ops.reduce_sum(hidden))
    assert model.inputs[0].shape == ("batch", 4)
    assert [(port.name, port.shape) for port in model.outputs] == [("y", (None, 2)), ("total", ())]
    for rows in X, X[:1], X[:0]:
        assert_array_equal(model.run({"x": rows})["y"], np.maximum(rows @ weights - 1, 0))
    assert_array_equal(model.run({"x": X}, ["hidden"])["hidden"], X @ weights)


def test_anything_may_be_an_output(builder, x, finish):
    y = ops.neg(x, name="y")
    outputs = finish(x=x, copy=x, y=y, again=y, two=builder.constant(2)).run({"x": X})
    expected = {"x": X, "copy": X, "y": -X, "again": -X, "two": 2}
    assert list(outputs) == list(expected)
    for name, value in expected.items():
        assert_array_equal(outputs[name], value)


@pytest.mark.parametrize(
    "value",
    [
        np.array([[True], [False]]),
        np.array(0.1),
        np.zeros((0, 2), np.int16),
        np.array([1.5, -2], ml_dtypes.bfloat16),
        np.array([-8, 7, 3], ml_dtypes.int4),
        np.array([1, 3, 0, 2, 1], ml_dtypes.uint2),
        np.array([0.5, -6, 3], ml_dtypes.float4_e2m1fn),
        np.array([0.5, 64], ml_dtypes.float8_e8m0fnu),
        np.array([0.125, -7.5, 3, 1, 2], ml_dtypes.float6_e2m3fn),
        np.array(["", "naïve"], object),
    ],
    ids=lambda value: str(value.dtype),
)
def test_constants_of_every_kind(builder, finish, value):
    result = finish(y=builder.constant(value, "y")).run({})["y"]
    assert (result.dtype, result.shape) == (value.dtype, value.shape)
    assert result.tolist() == value.tolist()


def test_attributes_keep_all_their_digits(builder, finish):
    wide = builder.input("wide", np.float64, ())
    model = finish(y=ops.add(0, wide, alpha=0.1))
    assert model.run({"wide": 1.0})["y"] == 0.1


def test_quantized_constants(builder, finish):
    q = np.array([[-128, 0, 127], [1, 2, 3]], np.int8)
    scales, zero_points = np.array([0.5, 2, 4], np.float32), np.array([1, 0, -1], np.int8)
    outputs = finish(
        whole=builder.constant(q, scale=0.25, zero_point=3),
        columns=builder.constant(q, scale=scales, zero_point=zero_points, axis=1),
    ).run({})
    assert_array_equal(outputs["whole"], (q - np.float32(3)) / 4, strict=True)
    assert_array_equal(outputs["columns"], (q.astype(np.float32) - zero_points) * scales)


def test_operators_without_symbols_among_their_inputs(builder, finish):
    model = finish(a=builder.add("add", X, 1), b=builder.add(ops.relu, X, name="b"))
    assert_array_equal(list(model.run({}).values()), [X + 1, np.maximum(X, 0)])


def test_branches_read_their_arguments_and_what_is_around_them(builder, x, finish):
    choose = builder.input("choose", bool, ())
    doubled = x * 2

    def nested(a):
        (inner,) = ops.if_(
            ops.reduce_sum(a) > 0, then_branch=lambda: doubled + a, else_branch=lambda: doubled
        )
        return inner, inner

    first, second = ops.if_(choose, x, then_branch=nested, else_branch=lambda a: (a, X))
    model = finish(first=first, second=second)
    cases = [(True, X, 3 * X, 3 * X), (True, -X, -2 * X, -2 * X), (False, -X, -X, X)]
    for flag, given, *expected in cases:
        assert_array_equal(list(model.run({"x": given, "choose": flag}).values()), expected)


def test_a_loop(builder, x, finish):
    trips = builder.input("trips", np.int64, ())
    _, total = ops.while_loop(
        0, x, condition=lambda i, _: i < trips, body=lambda i, total: (i + 1, total + x)
    )
    model = finish(total=total)
    for count in 0, 1, 5:
        assert_array_equal(model.run({"x": X, "trips": count})["total"], (count + 1) * X)


def test_shapes_that_depend_on_data(builder, x, finish):
    places = ops.nonzero(x > 3)
    assert (places.dtype, places.shape) == (np.int64, (None, 2))
    builder.output("flat", ops.reshape(places, shape=(6,)), np.int64, (6,))
    builder.output("places", places, np.int64, ("count", None))
    model = finish()
    assert [port.shape for port in model.outputs] == [(6,), ("count", 2)]
    assert_array_equal(model.run({"x": X})["flat"], np.argwhere(X > 3).ravel())


def test_an_output_of_unknown_type_is_not_saved(builder, x, tmp_path):
    builder.output("y", ops.reshape(ops.nonzero(x), shape=(6,)))
    builder.finish()
    with refused("output 'y': .* declare them"):
        builder.save(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_an_example_admits_a_graph_that_takes_only_special_extents(builder, finish):
    with refused("reshape"):
        ops.reshape(builder.input("any", np.float32, (None,)), shape=(11, -1))
    special = builder.input("special", np.float32, (None,), example=(22,))
    model = finish(y=ops.reshape(special, shape=(11, -1)))
    assert model.run({"any": X[0], "special": np.zeros(33, np.float32)})["y"].shape == (11, 3)


def leak_from_a_subgraph(builder, x):
    leaked = []

    def branch(a):
        leaked.append(a + 1)
        return a

    def use_after(x):
        ops.if_(True, x, then_branch=branch, else_branch=branch)
        return leaked[0] + 1

    foveal.fuse(use_after)(x)


REFUSED = [
    (lambda b, x: ops.add(x), "add: input 'b' is missing"),
    (lambda b, x: ops.add(x, np.ones(5, np.float32), name="y"), "add: .*do not broadcast"),
    (lambda b, x: ops.logical_not(x), "logical_not: .*expected bool, got float32"),
    (lambda b, x: ops.concat(x, X, axis=2), "concat: .*axis 2"),
    (lambda b, x: ops.gelu(x, exact=True), "gelu: unknown attribute 'exact'"),
    (lambda b, x: ops.unstack(x), "unstack: the number of outputs depends on an open extent"),
    (lambda b, x: ops.relu(x, out=X.copy()), "relu: a node of a graph cannot write"),
    (lambda b, x: ops.relu(x, name="x"), "relu: the name 'x' is taken"),
    (lambda b, x: x + foveal.Builder().input("z", "float32", ()), "'z' belongs to another graph"),
    (lambda b, x: foveal.fuse(lambda x: ops.relu(x, name="y") @ X)(x), "matmul"),
    (lambda b, x: ops.if_(x, then_branch=lambda: x, else_branch=lambda: x), "if: "),
    (lambda b, x: b.add("if", True, then_branch=lambda: x, else_branch=lambda: (x, x)), "if: "),
    (lambda b, x: ops.partial(x, body=lambda a: b.input("late", "int8", ())), "cannot be added"),
    (leak_from_a_subgraph, "outside its subgraph"),
    (lambda b, x: b.input("x", np.float32, ()), "the name 'x' is taken"),
    (lambda b, x: b.input("y", np.float32, (-2,)), "the shape of 'y': expected an extent"),
    (lambda b, x: b.input("y", "float", (2, None), example=(3, 3)), "input 'y': expected"),
    (lambda b, x: b.input("y", "real", ()), "expected an element type"),
    (lambda b, x: b.constant(X, zero_point=1), "a zero point needs a scale"),
    (lambda b, x: b.constant(np.ones((2, 2), np.int8), "y", scale=X[0]), "dequantize"),
    (lambda b, x: b.output("y", X), "expected a symbol"),
    (lambda b, x: b.output("y", x, np.int8, (None, 4)), "'y' is declared as int8"),
    (lambda b, x: b.output("y", x, np.float32, (None, 5)), "'y' is declared as float32"),
    (lambda b, x: b.finish(), "no outputs"),
    (lambda b, x: b.compile(), "not finished"),
]


@pytest.mark.parametrize(("step", "message"), REFUSED)
def test_a_refused_step_leaves_the_graph_as_it_was(step, message, tmp_path):
    def saved(attempt):
        builder = foveal.Builder()
        x = builder.input("x", np.float32, ("batch", 4))
        attempt(builder, x)
        builder.output("y", ops.relu(x + 1))
        builder.finish()
        builder.save(tmp_path / "model.onnx")
        return (tmp_path / "model.onnx").read_bytes()

    def attempt(builder, x):
        with refused(message):
            step(builder, x)

    assert saved(attempt) == saved(lambda builder, x: None)


def test_a_finished_graph_takes_no_edits(builder, x):
    builder.output("y", -x)
    builder.finish()
    for edit in [
        lambda: -x,
        lambda: builder.input("z", np.float32, ()),
        lambda: builder.constant(X),
        lambda: builder.output("z", x),
    ]:
        with refused("the graph is finished"):
            edit()


def test_devices_and_options(builder, x):
    builder.output("y", ops.softmax(ops.relu(x, name="first"), name="second"))
    builder.finish()
    for device in ("cpu", "reference"):
        assert builder.supported_nodes(device) == {"first": True, "second": True}
    with pytest.raises(foveal.UnsupportedError, match="no device 'abacus'"):
        builder.supported_nodes("abacus")
    with pytest.raises(foveal.UnsupportedError, match="precision 'f8'"):
        builder.compile(precision="f8")
    with refused("mode: expected 'latency' or 'power'"):
        builder.compile(mode="turbo")
    with pytest.raises(foveal.FileError, match="nowhere"):
        builder.save("/nowhere/model.onnx")


@pytest.mark.parametrize("threads", [None, 2])
def test_saving_power_burns_nothing_between_runs(builder, threads):
    square = builder.input("x", np.float32, (128, 128))
    builder.output("y", square @ square)
    builder.finish()
    model = builder.compile(mode="power", threads=threads, priority=-1)
    feed = {"x": np.ones((128, 128), np.float32)}
    between = []
    for _ in range(21):
        assert_allclose(model.run(feed)["y"][::127, ::127], 128)
        before = time.process_time() - time.thread_time()
        time.sleep(0.002)
        between.append(time.process_time() - time.thread_time() - before)
    # A thread that spins does so for 300 microseconds.
    assert np.median(between) < 100e-6


# Written by release 0.1.0, and never to be changed: y = relu(x + 0.1 * [1, 2, 3, 4]).
FIRST_VERSION = base64.b64decode(
    "CAoSBmZvdmVhbDqlAhIFZ3JhcGhaGAoBeBITChEIARINCgcSBWJhdGNoCgIIBCoiCAQQAUIKY29uc3RhbnQ6MUoQAACA"
    "PwAAAEAAAEBAAACAQAp3CgF4Cgpjb25zdGFudDoxEgVhZGQ6MhoFYWRkOjIiA2FkZDoGZm92ZWFsKh8KBWFscGhhoAEE"
    "KhMQC0IFYWxwaGFKCJqZmZmZmbk/Kg8KCHNhdHVyYXRloAECGAEqGQoKYWN0aXZhdGlvbqABAyIIaWRlbnRpdHkKOwoF"
    "YWRkOjISBnJlbHU6MxoGcmVsdTozIgRyZWx1OgZmb3ZlYWwqFAoNcHJvcGFnYXRlX25hbqABAhgBChUKBnJlbHU6MxIB"
    "eSIISWRlbnRpdHliEQoBeRIMCgoIARIGCgAKAggEQgQKABAVQgoKBmZvdmVhbBAB"
)


def test_files_of_the_first_version_still_load():
    expected = np.maximum(X + 0.1 * np.arange(1, 5), 0)
    assert_allclose(foveal.load(FIRST_VERSION).run({"x": X})["y"], expected, rtol=1e-6)


def test_files_of_a_later_version_are_refused():
    model = onnx.load_from_string(FIRST_VERSION)
    (entry,) = (entry for entry in model.opset_import if entry.domain == "foveal")
    entry.version = 1000
    with pytest.raises(foveal.UnsupportedError, match="opset 1000 of foveal"):
        foveal.load(model.SerializeToString())
