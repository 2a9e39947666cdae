"""Loading and running models from Python."""

import gc
import os
import subprocess
import sys
import threading
import types

import ml_dtypes
import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from onnx import helper
from onnx_cases import assert_same, f32, i64, load, model_of, normal, parse

import foveal

LAYER = parse(
    "g(float[n, 2] x, int64 k) => (float[n, ?] y, float[n, 2] a)"
    "{ a = Relu(x) scale = Cast<to = 1>(k) y = Mul(a, scale) }"
)
X = f32([1, -2], [-3, 4])


def identity(array):
    return load(model_of([helper.make_node("Identity", ["x"], ["y"])], {"x": array}, ["y"]))


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, text=True, env=os.environ | environment).strip()


@pytest.mark.parametrize("form", [str, lambda p: p, lambda p: bytearray(p.read_bytes())])
def test_loads_from_a_path_or_bytes(tmp_path, form):
    path = tmp_path / os.fsdecode(b"caf\xe9 model.onnx")
    path.write_bytes(LAYER.SerializeToString())
    assert_same(foveal.load(form(path)).run({"x": X, "k": 2})["y"], f32([2, 0], [0, 8]))


def test_bytes_find_external_data_only_in_the_folder_given(tmp_path):
    model = parse("g(float[2] x) => (y) { y = Add(x, w) }", w=f32(11, 22))
    path = tmp_path / "m.onnx"
    onnx.save(model, path, save_as_external_data=True, location="w.bin", size_threshold=0)
    loaded = foveal.load(path.read_bytes(), data_dir=tmp_path)
    assert_same(loaded.run({"x": f32(1, 1)})["y"], f32(12, 23))
    with pytest.raises(foveal.Error, match=r"w\.bin"):
        foveal.load(path.read_bytes())


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"precision": "f8"}, foveal.UnsupportedError, "precision 'f8' is not supported"),
        ({"device": "npu"}, foveal.UnsupportedError, "no device 'npu'"),
        ({"threads": -1}, foveal.InvalidArgumentError, "threads, got -1"),
        ({"source": "absent.onnx"}, foveal.FileError, "absent.onnx"),
        ({"source": "a\0b"}, foveal.InvalidArgumentError, "null character"),
        ({"source": b"not a model"}, foveal.InvalidModelError, "ONNX"),
        ({"source": 3}, foveal.InvalidArgumentError, "path or bytes, got int"),
    ],
)
def test_load_names_what_is_wrong(arguments, error, words):
    with pytest.raises(error, match=words):
        foveal.load(**{"source": LAYER.SerializeToString()} | arguments)


def test_describes_the_model():
    proto = onnx.ModelProto.FromString(LAYER.SerializeToString())
    helper.set_model_props(proto, {"classes": "cat, dog"})
    model = load(proto)
    assert [port[:3] for port in model.inputs] == [("x", "f4", ("n", 2)), ("k", "i8", ())]
    assert [(port.name, port.shape) for port in model.outputs] == [
        ("y", ("n", None)),
        ("a", ("n", 2)),
    ]
    assert sorted(model.tensor_names) == ["a", "scale", "y"]
    assert model.metadata == {"classes": "cat, dog"}


def test_gives_outputs_in_order_or_any_tensor_by_name():
    model = load(LAYER)
    feeds = types.MappingProxyType({"k": np.int64(3), "x": X.tolist()})
    assert list(model.run(feeds)) == ["y", "a"]
    results = model.run(feeds, outputs=("scale", "x"))
    assert_same(list(results.values()), [np.float32(3), X])


@pytest.mark.parametrize(
    ("feeds", "outputs", "words"),
    [
        ({"x": X}, None, "input 'k' is missing"),
        ({"x": X, "k": 1, "z": X}, None, "no input named 'z'; it takes 'x', 'k'"),
        ({"x": X.astype("f8"), "k": 1}, None, r"'x': expected float32\[n, 2\], got float64"),
        ({"x": X[0], "k": 1}, None, r"'x': expected float32\[n, 2\], got float32\[2\]"),
        ({"x": X, "k": 1.5}, None, r"'k': expected int64\[\], got float64"),
        ({"x": X, "k": 2**63}, None, "input 'k'"),
        ({"x": [[1, 2], [3]], "k": 1}, None, "input 'x'"),
        ({"x": "text", "k": 1}, None, "'x': expected float32, got strings"),
        ({"x": X.astype("M8[s]"), "k": 1}, None, "'x': there are no tensors of datetime64"),
        ({"x": np.zeros((1,) * 20, "f4"), "k": 1}, None, "'x': rank 20"),
        ({0: X}, None, "expected a string, got int"),
        ([X, 1], None, "expected a dict of inputs by name, got list"),
        ({"x": X, "k": 1}, ["z"], "no tensor named 'z'"),
        ({"x": X, "k": 1}, "y", "expected a list of names"),
    ],
)
def test_run_names_what_is_wrong(feeds, outputs, words):
    with pytest.raises(foveal.InvalidArgumentError, match=words):
        load(LAYER).run(feeds, outputs)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.data())
def test_any_layout_of_an_array_gives_the_same_numbers(data):
    dtype = np.dtype(data.draw(st.sampled_from(["<f4", ">f4", ">i2", "<q", ">c8", "u1"])))
    shape = data.draw(arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4))
    size = int(np.prod(shape))
    misalignment = data.draw(st.integers(0, 1))
    raw = bytes(misalignment) + np.arange(size).astype(dtype).tobytes()
    x = np.frombuffer(raw, dtype, offset=misalignment).reshape(shape)
    x = np.asarray(x[data.draw(arrays.basic_indices(shape, allow_newaxis=True))])
    x = x.transpose(data.draw(st.permutations(range(x.ndim))))
    if data.draw(st.booleans()):
        x = np.broadcast_to(x, (2, *x.shape))
    expected = x.astype(dtype.name)
    assert_same(identity(expected).run({"x": x})["y"], expected, rtol=0, atol=0)


@pytest.mark.parametrize("number", sorted(helper.get_all_tensor_dtypes()))
def test_every_element_type_goes_in_and_out(number):
    x = np.array([1, 2, -1]).astype(helper.tensor_dtype_to_np_dtype(number))
    if x.dtype == object:
        x = x.astype(str).astype(object)
    assert_same(identity(x).run({"x": x})["y"], x, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.int2, ml_dtypes.float4_e2m1fn])
def test_narrow_types_have_the_bits_of_ml_dtypes(dtype):
    to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    narrow = parse(f"g(float[3] x) => (y) {{ y = Cast<to = {to}>(x) }}", opset=25)
    x = f32(-2, -1, 1)
    y = load(narrow).run({"x": x})["y"]
    assert_same(y, x.astype(dtype))
    widen = model_of([helper.make_node("Cast", ["x"], ["y"], to=1)], {"x": y}, ["y"], opset=25)
    assert_same(load(widen).run({"x": x.astype(dtype)})["y"], x)


@pytest.mark.parametrize(
    "form",
    [list, np.array, lambda s: np.array(s, "T"), lambda s: np.array([x.encode() for x in s])],
)
def test_strings_come_in_any_form(form):
    strings = ["größe", "", "a\0b"]
    model = load(parse("g(string[n] x) => (y) { y = Identity(x) }"))
    assert model.run({"x": form(strings)})["y"].tolist() == strings


def test_sequences_are_lists_and_an_empty_optional_is_none():
    model = load(parse("g(optional(seq(float[n])) x) => (y) { y = Identity(x) }"))
    assert (model.inputs[0].is_optional, model.inputs[0].is_sequence) == (True, True)
    for x in (None, [], [f32(1), f32(2, 3)]):
        assert_same(model.run({"x": x})["y"], x)
    assert model.run({}) == {"y": None}


def test_results_are_the_callers_own():
    x = f32(1, 2)
    model = identity(x)
    first, second = model.run({"x": x})["y"], model.run({"x": x})["y"]
    del model
    gc.collect()
    first += 1
    assert_same([x, first, second], [f32(1, 2), f32(2, 3), f32(1, 2)])


def test_a_run_keeps_no_reference():
    model, x = load(LAYER), X.copy()
    counts = sys.getrefcount(x), sys.getrefcount(x.dtype)
    for _ in range(10):
        model.run({"x": x, "k": 1})
        model.run({"x": x.T, "k": 1})
    assert (sys.getrefcount(x), sys.getrefcount(x.dtype)) == counts


def test_other_threads_go_on_during_a_run():
    model = load(parse("g(float[n, n] x) => (y) { y = MatMul(x, x) }"), "reference")
    feeds = {"x": normal(200, 200)}
    seen = threading.Event()

    def run_until_seen():
        for _ in range(1000):
            if not seen.is_set():
                model.run(feeds)
        finished.append(True)

    finished = []
    interval = sys.getswitchinterval()
    # Python itself now never switches, so this thread can wake only when a run lets go of the lock.
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=run_until_seen)
        worker.start()
        assert not finished
    finally:
        seen.set()
        sys.setswitchinterval(interval)
    worker.join()


def test_threads_and_devices():
    before = foveal.threads()
    foveal.set_threads(3)
    assert foveal.threads() == 3
    foveal.set_threads(before)
    with pytest.raises(foveal.Error, match="got 0"):
        foveal.set_threads(0)
    assert [device.name for device in foveal.devices()[:2]] == ["cpu", "reference"]


def test_names_the_cpu_target():
    code = "import foveal; print(foveal.cpu_target)"
    lowest = "neon" if "neon" in foveal.cpu_target else "baseline"
    assert python(code, FOVEAL_CPU_TARGET="baseline") == lowest


def test_import_leaves_optional_packages_alone():
    code = "import sys, foveal; print({'onnx', 'ml_dtypes'} & sys.modules.keys())"
    assert python(code) == "set()"


def test_backend_runs_models_and_single_nodes():
    outputs = foveal.backend.run_model(LAYER, [X, np.int64(2)])
    assert_same([outputs[0], outputs["a"]], [f32([2, 0], [0, 8]), f32([1, 0], [0, 4])])
    node = helper.make_node("Clip", ["x", "", "high"], ["y"])
    assert_same(foveal.backend.run_node(node, [i64(1, 5), np.int64(3)]), [i64(1, 3)])
    assert foveal.backend.supports_device("CPU")
    assert not foveal.backend.supports_device("ABACUS")
