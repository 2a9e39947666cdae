"""Loading back ends, and tensors on their devices. examples/toy_npu.c stands for an NPU."""

import ctypes
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_cases import assert_same, f32, load, normal, parse
from training_models import batch_for, cnn

import foveal
from foveal import ops

ROOT = Path(__file__).parents[2]
# The toy takes the products, and has no Erf.
MIXED = parse(
    "g(float[n, 5] x) => (y) { a = MatMul(x, w) b = Erf(a) y = MatMul(b, w) }", w=normal(5, 5)
)
X = normal(3, 5)

FAULTY = {
    "later": ("FOVEAL_BACKEND = {FOVEAL_BACKEND_ABI + 1};", "of the back-end interface; expected"),
    "other": ("int unrelated;", "has no symbol 'foveal_backend_entry'"),
    "hollow": ("FOVEAL_BACKEND = {FOVEAL_BACKEND_ABI};", "has no function 'last_error'"),
}

# The toy under the name "cuda", which counts its waits for the default stream.
AS_CUDA = """
#define foveal_backend_entry toy
#include "toy_npu.c"
#undef foveal_backend_entry

foveal_backend foveal_backend_entry;
int waits;

static foveal_status describe_as_cuda(size_t index, foveal_device_traits* traits) {
  describe(index, traits);
  traits->dlpack_type = 2;
  return FOVEAL_OK;
}
static foveal_status count_wait(void* stream, void* other) {
  waits += other == NULL;
  return FOVEAL_OK;
}
__attribute__((constructor)) static void fill(void) {
  foveal_backend_entry = toy;
  foveal_backend_entry.describe = describe_as_cuda;
  foveal_backend_entry.wait_for = count_wait;
}
"""


def build_backend(folder, name, source):
    path = folder / f"libfoveal_backend_{name}.so"
    folders = [f"-I{ROOT / 'include'}", f"-I{ROOT / 'examples'}"]
    words = ["cc", "-shared", "-fPIC", "-xc", "-", *folders, "-o", path]
    subprocess.run(words, input=source, text=True, check=True)
    return path


def finished(*words, status=0):
    done = subprocess.run(words, capture_output=True, text=True, check=False, timeout=600)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def backend_path(build_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("FOVEAL_BACKEND_PATH", f"{tmp_path}::{build_folder / 'examples'}")


@pytest.fixture
def command(build_folder):
    return lambda *words, status=0: finished(build_folder / "foveal", *words, status=status)


@pytest.fixture(params=["toy:0", "opencl:0"])
def device(request):
    """The toy's buffers are addresses, and OpenCL's are handles."""
    try:
        foveal.to_device(X, request.param)
    except foveal.UnsupportedError as error:
        if request.param == "toy:0":
            raise
        pytest.skip(str(error))
    return request.param


def assert_on(device, tensor, expected):
    assert isinstance(tensor, foveal.DeviceTensor)
    assert tensor.device == device
    assert_same([tensor.numpy()], [expected])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent", "the plug-in libfoveal_backend_absent.so is not in /"),
        ("toy:1", "the back end 'toy' has 1 device"),
        *((name, "expected 'cpu'") for name in ("", "toy:", "toy:-1", "toy:0x", "../toy", "cpu:1")),
    ],
)
def test_an_absent_device_is_an_error(name, message):
    with pytest.raises(foveal.UnsupportedError, match=f"no device '{name}': {message}"):
        load(MIXED, name)


def test_faulty_back_ends_are_named_and_the_rest_go_on(tmp_path, command):
    reasons = {name: reason for name, (_, reason) in FAULTY.items()} | {"text": "too short"}
    for name, (source, _) in FAULTY.items():
        build_backend(tmp_path, name, f"#include <foveal/backend.h>\n{source}")
    (tmp_path / "libfoveal_backend_text.so").write_text("no library")
    absent, table = json.loads(command("devices", "--absent", "--json")), command("devices")
    for name, reason in reasons.items():
        assert reason in absent[name]
        assert f"{name} is absent: {absent[name]}" in table
        with pytest.raises(foveal.UnsupportedError, match=reason):
            load(MIXED, name)
    toy = {"name": "toy:0", "description": "Toy NPU", "kind": "npu", "memory_bytes": 64 << 20}
    assert toy in json.loads(command("devices", "--json"))
    script = f"""import foveal
assert foveal.Device(**{toy}) in foveal.devices() and foveal.absent_backends() == {absent}"""
    finished(sys.executable, "-c", script)


def test_only_the_back_end_that_is_named_is_loaded_and_never_from_the_current_folder(tmp_path):
    (tmp_path / "current").mkdir()
    build_backend(tmp_path / "current", "near", '#include "toy_npu.c"')
    script = f"""
import os, re, numpy, foveal
loaded = lambda: set(re.findall("libfoveal_backend_([a-z]+)", open("/proc/self/maps").read()))
os.chdir({str(tmp_path / "current")!r})
x = foveal.ops.relu(numpy.ones(2))
assert loaded() == set()
foveal.to_device(x, "toy")
try:
    foveal.to_device(x, "near")
except foveal.UnsupportedError:
    print(loaded())
"""
    assert finished(sys.executable, "-c", script) == "{'toy'}\n"


def test_steps_that_a_device_declines_go_to_the_cpu(tmp_path, command):
    model = load(MIXED, "toy")
    assert_same([model.run({"x": X})["y"]], [load(MIXED).run({"x": X})["y"]])
    steps = model.inspect()["placement"]["steps"]
    assert [step["device"] for step in steps] == ["toy:0", "cpu", "toy:0"]
    assert [bool(step["reason"]) for step in steps] == [False, True, False]
    assert load(MIXED).inspect()["placement"] is None
    onnx.save(MIXED, tmp_path / "mixed.onnx")
    table = command("inspect", tmp_path / "mixed.onnx", "--device", "toy")
    assert "1 of 3 steps run on the CPU" in table
    assert steps[1]["reason"] in table

    builder = foveal.Builder()
    x = builder.input("x", "float32", (4,))
    builder.output("y", ops.erf(ops.mul(x, x, name="square"), name="erf"))
    builder.finish()
    assert builder.supported_nodes("toy") == {"square": True, "erf": False}


def test_a_full_device_is_an_error_after_which_it_goes_on():
    model, rows = load(MIXED, "toy"), np.ones((1 << 18, 5), np.float32)
    held = foveal.to_device(np.zeros(60 << 20, np.uint8), "toy")
    with pytest.raises(foveal.OutOfMemoryError, match="toy:0: the toy is out of memory"):
        model.run({"x": rows})
    with pytest.raises(foveal.OutOfMemoryError, match="the most at once is 67108864"):
        foveal.to_device(np.zeros(65 << 20, np.uint8), "toy")
    del held
    assert_same([model.run({"x": rows})["y"]], [load(MIXED).run({"x": rows})["y"]])


def test_idle_memory_is_given_back_when_it_is_needed():
    script = """import numpy, foveal
foveal.to_device(numpy.zeros(4 << 20, "uint8"), "toy")
foveal.to_device(numpy.zeros(64 << 20, "uint8"), "toy")"""
    finished(sys.executable, "-c", script)


def test_a_forked_child_gets_an_error(device, tmp_path):
    onnx.save(MIXED, tmp_path / "mixed.onnx")
    script = f"""
import os, numpy, foveal
load = lambda device: foveal.load({str(tmp_path / "mixed.onnx")!r}, device=device)
feeds = {{"x": numpy.ones((3, 5), "float32")}}
model = load({device!r})
y = model.run(feeds, output_device={device!r})["y"]
if os.fork() == 0:
    for use in (lambda: model.run(feeds), y.numpy, lambda: load({device!r})):
        try:
            use()
        except foveal.UnsupportedError as error:
            print("forked" in str(error), flush=True)
    del model, y
    os._exit(load("cpu").run(feeds)["y"].size)
print(os.waitstatus_to_exitcode(os.wait()[1]), model.run({{"x": y}})["y"].size)
"""
    assert finished(sys.executable, "-c", script).split() == ["True"] * 3 + ["15"] * 2


@pytest.mark.parametrize("array", [X, X.T, X > 0, np.array(7), np.zeros((0, 2), np.float16)])
def test_tensors_go_there_and_back(device, array):
    tensor = foveal.to_device(array, device)
    assert (tensor.dtype, tensor.shape) == (array.dtype, array.shape)
    assert_on(device, foveal.to_device(foveal.to_device(tensor, "toy"), device), array)
    back = [foveal.to_device(tensor, "cpu"), np.asarray(tensor), foveal.to_device(array, "cpu")]
    assert_same(back, [array] * 3)
    with pytest.raises(BufferError, match=f"'{device}' cannot be shared"):
        np.from_dlpack(tensor)
    with pytest.raises(foveal.InvalidArgumentError, match="strings cannot lie"):
        foveal.to_device(["a"], device)


def test_tensors_stay_between_runs(device):
    plain = load(MIXED)
    expected = plain.run({"x": plain.run({"x": X})["y"]})["y"]
    for model in (load(MIXED, device), plain):
        feeds = {"x": model.run({"x": X}, output_device=device)["y"]}
        assert_on(device, model.run(feeds, output_device=device)["y"], expected)
        futures = [model.run_async(feeds, output_device=device) for _ in range(4)]
        for future in futures:
            assert_on(device, future.result()["y"], expected)
        assert_same([model.run(feeds)["y"]], [expected])


def test_shapes_may_depend_on_a_tensor_on_the_device(device):
    text = """g(float[n] x, int64[2] shape) => (y) {
        a = Add(x, x) places = NonZero(a) kept = Gather(a, places) y = Reshape(kept, shape) }"""
    model = load(parse(text), device)
    for x, shape in [(f32(1, 0, 2), (2, 1)), (f32(0, 3, 4), (1, 2)), (f32(5, 0, 6), (2, 1))]:
        feeds = {"x": foveal.to_device(x, device), "shape": foveal.to_device(shape, device)}
        assert_same([model.run(feeds)["y"]], [2 * x[x != 0].reshape(shape)])


def test_calls_run_where_their_tensors_lie(device):
    x = foveal.to_device(X, device)
    assert_on(device, ops.add(X, x), 2 * X)
    assert_on(device, foveal.fuse(lambda a, b: a * b + 1)(x, X[::-1]), X * X[::-1] + 1)
    assert_on(device, ops.concat([x, x], axis=0), np.concatenate([X, X]))
    assert_on(device, ops.nonzero(x), ops.nonzero(X))
    plan = foveal.plan(ops.add, x, foveal.constant(x))
    assert_on(device, plan.run_async(x).result(), 2 * X)
    on_host = [ops.add(X, X, device=device), ops.add(x, x, device="cpu"), plan(X)]
    assert all(isinstance(array, np.ndarray) for array in on_host)
    assert_same(on_host, [2 * X] * 3)
    with pytest.raises(foveal.UnsupportedError, match="add: there is no device 'absent'"):
        ops.add(X, X, device="absent")


def test_calls_write_outputs_where_they_lie(device):
    x, wide = foveal.to_device(X, device), np.zeros((3, 10), np.float32)
    ops.add(x, x, out=wide[:, ::2])
    assert_same([wide[:, ::2], wide[:, 1::2]], [2 * X, 0 * X])
    assert ops.add(x, X, out=x, accumulate=(1, 2)) is x
    assert_on(device, x, 4 * X)
    ops.flip(x, axes=0, out=x)
    assert_on(device, x, 4 * X[::-1])


def test_what_reads_numbers_on_the_host_downloads_them(device, tmp_path):
    image = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
    foveal.write_image(tmp_path / "image.png", foveal.to_device(image, device))
    assert_same([foveal.read_image(tmp_path / "image.png")], [image])

    x = foveal.to_device(X, device)
    builder = foveal.Builder()
    builder.output("y", builder.constant(x) * builder.input("x", "float32", X.shape) + x)
    builder.finish()
    assert_same([builder.compile().run({"x": X})["y"]], [X * X + X])

    with pytest.raises(foveal.Error, match=r"input 'x' holds NaN at \[0, 0\]"):
        load(MIXED).run({"x": foveal.to_device(X * np.nan, device)}, check_finite=True)
    reshaping = load(parse("g(float[6] x, int64[2] shape) => (y) { y = Reshape(x, shape) }"))
    report = reshaping.inspect(feeds={"shape": foveal.to_device([2, 3], device)})
    assert report["tensors"][-1]["shape"] == [2, 3]

    onnx.save(MIXED, tmp_path / "mixed.onnx")
    for name, feed in (("host", X), ("device", x)):
        foveal.quantize(tmp_path / "mixed.onnx", tmp_path / name, calibration=[{"x": feed}])
    assert (tmp_path / "host").read_bytes() == (tmp_path / "device").read_bytes()


def test_preprocessing_takes_and_gives_tensors_on_a_device(device):
    image = np.arange(90, dtype=np.uint8).reshape(5, 6, 3)
    prepare = foveal.Preprocess(size=(3, 4), device=device)
    batch = prepare(foveal.to_device(image, device), output_device=device)
    assert_on(device, batch, foveal.Preprocess(size=(3, 4))(image))


@pytest.mark.parametrize(
    ("device", "network", "accumulate"),
    [("toy:0", cnn(), 2), ("opencl:0", MIXED, 1)],
    indirect=["device"],
    ids=["toy", "opencl"],
)
def test_training_agrees_with_the_cpu_and_shares_its_checkpoints(
    device, network, accumulate, tmp_path
):
    def trainer_on(where):
        optimizer = foveal.SGD(lr=0.05, momentum=0.9)
        return foveal.Trainer(load(network, where), optimizer=optimizer, accumulate=accumulate)

    def train_alike(first, second):
        for seed in range(3):
            feeds, labels = batch_for(network, seed=seed)
            there = {"x": foveal.to_device(feeds["x"], device)}
            assert first.step(there, labels) == pytest.approx(second.step(feeds, labels), rel=1e-4)
        assert_same(list(first.weights().values()), list(second.weights().values()))

    there, here, resumed = trainer_on(device), trainer_on("cpu"), trainer_on(device)
    train_alike(there, here)
    feeds, labels = batch_for(network)
    there.checkpoint(tmp_path / "checkpoint")
    resumed.restore(tmp_path / "checkpoint")
    train_alike(resumed, here)

    resumed.step({"x": feeds["x"] * np.nan}, labels)
    assert resumed.last_step.skipped
    resumed.save(tmp_path / "tuned.onnx")
    saved = foveal.load(tmp_path / "tuned.onnx").run(feeds)["y"]
    assert_same([saved, resumed.predict(feeds)["y"]], [here.predict(feeds)["y"]] * 2)


def test_a_trainer_keeps_its_weights_on_the_device():
    wide = load(parse("g(float[n, 4] x) => (y) { y = MatMul(x, w) }", w=normal(4, 1 << 18)))
    held = foveal.to_device(np.zeros(60 << 20, np.uint8), "toy")
    with pytest.raises(foveal.OutOfMemoryError, match="toy:0"):
        foveal.Trainer(wide, optimizer=foveal.Adam(), device="toy")
    del held


class CudaView:
    """Offers an array of the host as if it lay on a CUDA device, as that of AS_CUDA does."""

    def __init__(self, array):
        self.array, self.streams = array, []

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        capsule = self.array.__dlpack__()
        dlpack_fields(capsule).device_type = 2
        return capsule


def dlpack_fields(capsule):
    class Fields(ctypes.Structure):
        _fields_ = (("data", ctypes.c_void_p), ("device_type", ctypes.c_int))

    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return Fields.from_address(
        pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    )


def exchange_with_cuda(library):
    waits = ctypes.c_int.in_dll(ctypes.CDLL(library), "waits")
    room = np.arange(200, dtype=np.float32)
    aligned = room[-room.ctypes.data % 256 // 4 :][:12].reshape(3, 4)
    for array in (aligned, aligned[1:], aligned.T, aligned[::-1, 1::2]):
        view, before = CudaView(array), waits.value
        tensor = foveal.from_dlpack(view)
        assert (view.streams, waits.value) == ([1], before + 1)
        assert_on("cuda:0", tensor, array)
        assert tensor.__dlpack_device__() == (2, 0)
        capsule = tensor.__dlpack__(stream=77, max_version=(1, 0))
        assert dlpack_fields(capsule).device_type == 2
        assert (dlpack_fields(capsule).data == array.ctypes.data) == (array is aligned)
        del capsule
        assert waits.value == before + 2
        assert_on("cuda:0", ops.add(view, 1), array + 1)

    shared = foveal.from_dlpack(CudaView(aligned))
    copy, download = shared.__dlpack__(copy=True), shared.__dlpack__(dl_device=(1, 0))
    assert dlpack_fields(copy).data != aligned.ctypes.data
    assert [dlpack_fields(each).device_type for each in (copy, download)] == [2, 1]
    with pytest.raises(BufferError):
        shared.__dlpack__(dl_device=(1, 0), copy=False)


def test_cuda_tensors_pass_through_dlpack(tmp_path):
    """In a process of its own, where the name is free."""
    library = build_backend(tmp_path, "cuda", AS_CUDA)
    script = f"""import sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
__import__("test_devices").exchange_with_cuda({str(library)!r})"""
    finished(sys.executable, "-c", script)


def test_the_check_passes(device, command):
    report = json.loads(command("devices", "--check", device, "--json"))
    assert report["passed"]
    on_cpu = {case["name"] for case in report["cases"] if case["on_cpu"]}
    if device == "toy:0":
        assert "attention" in on_cpu
    else:
        assert on_cpu == {"work for the host"}


def test_the_check_passes_on_the_cpu():
    report = foveal.check_device("cpu")
    assert [case for case in report["cases"] if case["failures"] or case["on_cpu"]] == []


def test_the_check_finds_a_wrong_driver(tmp_path, command):
    source = (ROOT / "examples" / "toy_npu.c").read_text()
    build_backend(tmp_path, "wrong", source.replace("int64_t k = 0", "int64_t k = 1"))
    table = command("devices", "--check", "wrong", status=1)
    assert "FAILED  products" in table
    assert "layer: element" in table
