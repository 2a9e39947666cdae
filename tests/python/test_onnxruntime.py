"""`foveal.onnxruntime`, beside the ONNX Runtime that it stands in for."""

import queue
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx_cases import IR_VERSION, f32, normal, parse

import foveal
import foveal.onnxruntime as ours
from tools.reference import onnxruntime as theirs

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
X = normal(3, 2)

both = pytest.mark.parametrize("ort", [theirs, ours], ids=["onnxruntime", "foveal"])


def two_outputs():
    return parse(
        """layer (float[batch, 2] x) => (float[batch, 2] sum, int64[batch, 2] whole) {
            sum = Add(x, bias)
            whole = Cast<to = 7>(sum)
        }""",
        bias=f32(1, 2),
    )


def session_of(ort, *args, model=None, **kwargs):
    return ort.InferenceSession((model or two_outputs()).SerializeToString(), *args, **kwargs)


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def test_the_names_are_those_of_onnx_runtime():
    assert ours.__version__ == ours.get_version_string() == theirs.__version__
    assert set(ours.__all__) - public(theirs) == {"install"}
    for name in ("InferenceSession", "SessionOptions", "RunOptions", "OrtValue", "IOBinding"):
        assert public(getattr(ours, name)) <= public(getattr(theirs, name))
    for name in ours.capi.__all__:
        assert public(getattr(ours.capi, name)) - {"foveal"} <= public(getattr(theirs.capi, name))


@pytest.mark.parametrize("name", ["GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder"])
def test_enums(name):
    numbers = [{k: int(v) for k, v in getattr(o, name).__members__.items()} for o in (ours, theirs)]
    assert numbers[0] == numbers[1]


@pytest.mark.parametrize("name", ["SessionOptions", "RunOptions"])
def test_options_have_the_same_defaults_and_refuse_a_misspelling(name):
    actual, expected = getattr(ours, name)(), getattr(theirs, name)()
    for field in public(expected):
        if not callable(value := getattr(expected, field)):
            assert getattr(actual, field) == getattr(value, "value", value), field
    with pytest.raises(AttributeError):
        actual.intra_op_threads = 1


@pytest.mark.parametrize("names", [None, [], ["whole"], ["whole", "sum"], ("sum",)])
@pytest.mark.parametrize("x", [X, X.tolist(), [[1, 2]], np.asfortranarray(X), X[:0]])
def test_runs(names, x):
    assert_same(session_of(ours).run(names, {"x": x}), session_of(theirs).run(names, {"x": x}))


def identities(types):
    graph = helper.make_graph(
        [helper.make_node("Identity", [f"x{i}"], [f"y{i}"]) for i in range(len(types))],
        "identities",
        *([helper.make_value_info(f"{side}{i}", t) for i, t in enumerate(types)] for side in "xy"),
    )
    opsets = [helper.make_opsetid("", 21)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)


def test_descriptions_of_every_type_and_shape():
    tensor = helper.make_tensor_type_proto
    complex_types = (TensorProto.COMPLEX64, TensorProto.COMPLEX128)
    numbers = [n for n in range(1, TensorProto.FLOAT8E5M2FNUZ + 1) if n not in complex_types]
    types = [tensor(number, [2]) for number in numbers]
    types += [tensor(TensorProto.FLOAT, shape) for shape in (None, [], ["n", None, 0, 5])]
    sequence = helper.make_sequence_type_proto(types[0])
    types += [sequence, *map(helper.make_optional_type_proto, (types[0], sequence))]
    actual, expected = (session_of(ort, model=identities(types)) for ort in (ours, theirs))
    for side in ("get_inputs", "get_outputs"):
        described = [
            [(arg.name, arg.type, arg.shape) for arg in getattr(session, side)()]
            for session in (actual, expected)
        ]
        assert described[0] == described[1]


def test_strings_sequences_and_optionals():
    floats = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
    model = identities(
        [
            helper.make_tensor_type_proto(TensorProto.STRING, None),
            helper.make_sequence_type_proto(floats),
            helper.make_optional_type_proto(floats),
        ]
    )
    feed = {"x0": np.array(["a", "ß"]), "x1": [X, X[:1]], "x2": None}
    assert_same(*(session_of(ort, model=model).run(None, feed) for ort in (ours, theirs)))


@pytest.mark.parametrize("is_stated", [False, True])
def test_metadata(is_stated, tmp_path):
    model = two_outputs()
    if is_stated:
        model.producer_name, model.domain, model.model_version = "a maker", "org.example", 7
        model.doc_string, model.graph.doc_string = "Adds.", "Déjà vu."
        helper.set_model_props(model, {"character": "a\nb", "empty": ""})
    onnx.save(model, path := tmp_path / "model.onnx")
    actual, expected = (ort.InferenceSession(path).get_modelmeta() for ort in (ours, theirs))
    assert vars(actual) == {name: getattr(expected, name) for name in public(expected)}


@both
def test_errors(ort, tmp_path):
    errors = ort.capi.onnxruntime_pybind11_state
    with pytest.raises(errors.NoSuchFile):
        ort.InferenceSession(tmp_path / "none.onnx")
    with pytest.raises(errors.InvalidProtobuf):
        ort.InferenceSession(b"this is no model")
    session = session_of(ort)
    with pytest.raises(ValueError, match="'x'"):
        session.run(None, {})
    for names, feed in [
        (None, {"x": X.astype(np.float64)}),
        (None, {"x": X.T}),
        (None, {"x": X, "y": X}),
        (["nothing"], {"x": X}),
    ]:
        with pytest.raises(errors.InvalidArgument):
            session.run(names, feed)
    options = ort.RunOptions()
    options.terminate = True
    with pytest.raises(errors.Fail, match="terminate"):
        session.run(None, {"x": X}, options)


@both
def test_provider_lists(ort):
    assert ort.get_available_providers()[-1] == CPU
    for providers in (None, [], [CPU], [(CPU, {"arena_extend_strategy": "kSameAsRequested"})]):
        assert session_of(ort, providers=providers).get_providers() == [CPU]
    assert session_of(ort, None, [CPU], [{}]).get_provider_options() == {CPU: {}}
    with pytest.warns(UserWarning, match="CoreMLExecutionProvider"):
        session = session_of(ort, providers=["CoreMLExecutionProvider"])
    assert session.get_providers() == [CPU]
    for providers, options in [([CPU], []), ([(CPU, {})], [{}]), ([3], None), ([(CPU, 3)], None)]:
        with pytest.raises(ValueError, match="provider"):
            session_of(ort, None, providers, options, enable_fallback=False)


@pytest.fixture
def loads(monkeypatch):
    """The options of each load, on a machine that claims a GPU and runs on its CPU."""
    seen, load = [], foveal.load
    gpu = foveal.devices()[0]._replace(name="cuda:0")
    monkeypatch.setattr(foveal, "devices", lambda: [gpu])
    monkeypatch.setattr(foveal, "load", lambda source, **given: seen.append(given) or load(source))
    return seen


@pytest.mark.parametrize(
    ("providers", "device", "listed"),
    [
        (None, "cpu", [CPU]),
        ([CUDA], "cuda", [CUDA, CPU]),
        ([(CUDA, {"device_id": 1}), CPU], "cuda:1", [CUDA, CPU]),
        ([CPU, CUDA], "cpu", [CPU, CUDA]),
    ],
)
def test_the_first_provider_picks_the_device(loads, providers, device, listed):
    assert (ours.get_device(), ours.get_available_providers()) == ("GPU", [CUDA, CPU])
    session = session_of(ours, providers=providers)
    assert session.get_providers() == listed
    session.set_providers([CPU])
    assert [given["device"] for given in loads] == [device, "cpu"]


def test_threads_and_spinning_reach_the_model(loads):
    options = ours.SessionOptions()
    session_of(ours, options)
    options.intra_op_num_threads = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session_of(ours, options)
    settings = [(given["threads"], given["mode"]) for given in loads]
    assert settings == [(foveal.threads(), "latency"), (3, "power")]


@both
def test_options_that_take_effect(ort, tmp_path):
    model = two_outputs()
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    options = ort.SessionOptions()
    key = "session.model_external_initializers_file_folder_path"
    options.add_session_config_entry(key, str(tmp_path))
    options.add_free_dimension_override_by_name("batch", 3)
    session = ort.InferenceSession((tmp_path / "m.onnx").read_bytes(), options)
    assert session.get_session_options().get_session_config_entry(key) == str(tmp_path)
    assert session.get_inputs()[0].shape == [3, 2]
    assert_same(session.run(["sum"], {"x": X}), [X + f32(1, 2)])


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("add_initializer", ("bias", ours.OrtValue.ortvalue_from_numpy(f32(0, 0)))),
        ("add_external_initializers", (["bias"], [])),
        ("register_custom_ops_library", ("ops.so",)),
        ("add_session_config_entry", ("session.disable_cpu_ep_fallback", "1")),
    ],
)
def test_options_that_would_change_results_are_refused(method, arguments):
    with pytest.raises(foveal.UnsupportedError):
        getattr(ours.SessionOptions(), method)(*arguments)


@pytest.mark.parametrize("option", ["enable_profiling", "optimized_model_filepath"])
def test_files_that_are_not_written_are_warned_of(option):
    with pytest.warns(UserWarning, match=option):
        session_of(ours, ours.SessionOptions(**{option: "yes"}))


@both
def test_values(ort):
    x = X.copy()
    value = ort.OrtValue.ortvalue_from_numpy(x)
    assert (value.shape(), value.data_type()) == ([3, 2], "tensor(float)")
    assert (value.device_name(), value.data_ptr()) == ("cpu", x.ctypes.data)
    assert (value.is_tensor(), value.has_value(), value.tensor_size_in_bytes()) == (True, True, 24)
    value.update_inplace(2 * X)
    session = session_of(ort)
    assert_same(session.run(["sum"], {"x": value}), [2 * X + f32(1, 2)])
    assert_same(session.run_with_ort_values(["sum"], {"x": value})[0].numpy(), 2 * X + f32(1, 2))


@both
def test_bindings_read_and_write_the_callers_memory(ort):
    session = session_of(ort)
    binding = session.io_binding()
    x, whole = X.copy(), np.zeros((3, 2), np.int64)
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("whole", "cpu", 0, np.int64, whole.shape, whole.ctypes.data)
    binding.bind_output("sum")
    x *= 10
    session.run_with_iobinding(binding)
    expected = x + f32(1, 2)
    assert_same(binding.copy_outputs_to_cpu(), [whole, expected])
    assert_same(whole, expected.astype(np.int64))

    binding.clear_binding_outputs()
    target = ort.OrtValue.ortvalue_from_shape_and_type([3, 2], np.float32)
    binding.bind_ortvalue_output("sum", target)
    binding.bind_cpu_input("x", X)
    session.run_with_iobinding(binding)
    assert_same(target.numpy(), X + f32(1, 2))
    binding.bind_cpu_input("x", X[:1])
    with pytest.raises(Exception, match="sum"):
        session.run_with_iobinding(binding)


def test_a_pointer_to_a_device_is_never_read():
    with pytest.raises(foveal.UnsupportedError, match="'cuda'"):
        session_of(ours).io_binding().bind_input("x", "cuda", 0, np.float32, [3, 2], 4096)


@both
def test_a_run_with_a_callback(ort):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2
    session, calls = session_of(ort, options), queue.Queue()
    session.run_async(["sum"], {"x": X}, lambda *arguments: calls.put(arguments), "mine")
    outputs, data, error = calls.get(timeout=30)
    assert (data, error) == ("mine", "")
    assert_same(outputs, [X + f32(1, 2)])


def test_install_redirects_every_form_of_import():
    program = """
import importlib.util
import foveal.onnxruntime as ours; ours.install()
import onnxruntime.capi._pybind_state
from onnxruntime import InferenceSession
from onnxruntime.capi.onnxruntime_inference_collection import OrtValue
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
import foveal
ours.install()
assert onnxruntime is ours and importlib.util.find_spec("onnxruntime")
assert (InferenceSession, OrtValue) == (ours.InferenceSession, ours.OrtValue)
assert InvalidArgument is foveal.InvalidArgumentError
assert "libonnxruntime" not in open("/proc/self/maps").read()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_install_refuses_to_mix_the_two():
    with pytest.raises(foveal.Error, match="already imported"):
        ours.install()
