"""Ctrl-C, forks, many threads and full disks."""

import contextlib
import resource
import signal
import stat

import numpy as np
import onnx
import pytest
from onnx_cases import f32, load, normal, parse
from training_models import cnn

import foveal
from foveal import ops
from tools.soak import Soak

TRIPS = """g (int64 n, float[1] x) => (y) {
    y = Loop (n, , x) <body = b (int64 i, bool on, float[1] u) => (bool more, float[1] v) {
        more = Identity(on)
        v = Cos(u)
    }>
}"""
BRIEF = {"n": np.array(1), "x": f32(0)}
ENDLESS = BRIEF | {"n": np.array(2**50)}


@contextlib.contextmanager
def signalled(handler):
    """A timer stands in for the keyboard."""
    before = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize("method", ["run", "profile"])
def test_ctrl_c_stops_a_run(device, method):
    model = load(parse(TRIPS), device)
    with signalled(signal.default_int_handler), pytest.raises(KeyboardInterrupt):
        getattr(model, method)(ENDLESS)
    assert model.run(BRIEF)["y"] == 1


def test_ctrl_c_stops_a_fused_function():
    @foveal.fuse
    def endless(x):
        return ops.while_loop(x, condition=lambda x: x < 2, body=ops.cos)

    with signalled(signal.default_int_handler), pytest.raises(KeyboardInterrupt):
        endless(np.float32(0))


def test_ctrl_c_stops_a_wait_for_a_stream():
    stream = foveal.Stream()
    future = load(parse(TRIPS)).run_async(ENDLESS, stream=stream)
    with signalled(signal.default_int_handler), pytest.raises(KeyboardInterrupt):
        stream.synchronize()
    assert future.cancel()
    stream.synchronize()


def test_a_handler_that_returns_lets_the_run_go_on_and_may_use_the_model():
    model = load(parse(TRIPS))
    answers = []

    def handler(*_):
        answers.append(model.run(BRIEF)["y"])
        if len(answers) == 3:
            raise TimeoutError

    with signalled(handler), pytest.raises(TimeoutError):
        model.run(ENDLESS)
    assert answers == [1, 1, 1]


def test_a_handler_may_use_the_model_while_its_weights_are_computed():
    steps = " ".join(f"a{i} = Acos(w{i}) w{i + 1} = Sin(a{i})" for i in range(30))
    text = f"g (float[1] x) => (y) {{ {steps} y = Add(x, w30) }}"
    model = load(parse(text, w0=np.full(1 << 21, 0.6, np.float32)))
    answers = []

    def handler(*_):
        signal.setitimer(signal.ITIMER_REAL, 0)
        answers.append(model.run({"x": f32(0)})["y"])

    with signalled(handler):
        answers.append(model.run({"x": f32(0)})["y"])
    for answer in answers:
        np.testing.assert_allclose(answer[::4096], 0.6, rtol=1e-4)


@pytest.mark.parametrize("raised", [KeyboardInterrupt, SystemExit])
def test_what_ends_a_program_comes_through_a_kernel_in_python(raised):
    def kernel(_):
        raise raised

    operator = foveal.register_operator("test.Interrupted", kernel, shape=lambda x: x)
    with pytest.raises(raised):
        operator(f32(0))


def test_many_threads_and_forks(tmp_path):
    soak = Soak(tmp_path)
    assert soak.wrong_answers(800) == 0
    assert soak.failed_forks(20) == 0


@contextlib.contextmanager
def disk_with_room_for(size):
    """Python ignores the signal, so a write past this size fails as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def dense(width):
    builder = foveal.Builder()
    x = builder.input("x", "float32", (1, 64))
    builder.output("y", ops.matmul(x, normal(64, width)))
    builder.finish()
    return builder


def noise(side):
    return np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)


def trainer(size):
    return foveal.Trainer(load(cnn()), classes=size)


def quantize(path, size):
    foveal.quantize(path.parents[1] / f"{size}.onnx", path, mode="int8-weights")


# Each writes more for a greater size.
WRITERS = {
    "image.png": lambda path, size: foveal.write_image(path, noise(size)),
    "built.onnx": lambda path, size: dense(size).save(path),
    "trained.onnx": lambda path, size: trainer(size).save(path),
    "checkpoint": lambda path, size: trainer(size).checkpoint(path),
    "quantized.onnx": quantize,
    "c": lambda path, size: foveal.emit_c(dense(size).compile(), path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_earlier_files_whole(tmp_path, name):
    small, large = 32, 1000
    for size in (small, large):
        product = parse("g (float[1, 64] x) => (y) { y = MatMul(x, w) }", w=normal(64, size))
        onnx.save(product, tmp_path / f"{size}.onnx")
    folder = tmp_path / "out"
    folder.mkdir()

    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    WRITERS[name](folder / name, small)
    before = contents()
    room = max(map(len, before.values())) + 100
    with disk_with_room_for(room), pytest.raises(foveal.FileError, match=f"{name}.*too large"):
        WRITERS[name](folder / name, large)
    assert contents() == before


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "net.onnx"
    path.touch(0o600)
    dense(4).save(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
