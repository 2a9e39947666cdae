"""The adjustable limits, and what happens to input that is past one."""

import resource
import subprocess

import numpy as np
import onnx
import pytest
from onnx_cases import f32, i64, load, parse, run
from PIL import Image

import foveal
from tools.stress_models import chain, nested_branches

X = {"x": f32(1, 2, 3, 4)}
CHOICE = {"c": np.array(True)}
# The weights are made by constant folding.
FOLDED = "g (float[4] x) => (y) { ones = Expand(one, shape)  sum = ReduceSum(ones) y = Add(x, sum)}"


def folded(count):
    return parse(FOLDED, one=f32(1), shape=i64(count))


def reshaped(rank):
    return parse("g (float[4] x) => (y) { y = Reshape(x, shape) }", shape=i64(*[1] * (rank - 1), 4))


@pytest.fixture(autouse=True)
def limits_are_restored():
    names = ("tensor_bytes", "rank", "nodes", "nesting", "steps")
    before = {name: foveal.limit(name) for name in names}
    yield
    for name, value in before.items():
        foveal.set_limit(name, value)


@pytest.mark.parametrize(
    ("name", "value", "within", "past", "feed"),
    [
        ("tensor_bytes", 4000, folded(500), folded(1001), X),
        ("rank", 3, reshaped(3), reshaped(4), X),
        ("nodes", 10, chain(10), chain(11), X),
        ("nesting", 5, nested_branches(5), nested_branches(6), CHOICE),
        ("steps", 100, chain(20), chain(200), X),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lowered_limit_refuses_only_what_is_past_it(name, value, within, past, feed):
    run(past, feed)
    foveal.set_limit(name, value)
    assert foveal.limit(name) == value
    run(within, feed)
    with pytest.raises(foveal.Error, match=f"limit of {value}"):
        run(past, feed)


def test_a_limit_can_be_raised():
    deep = nested_branches(256)
    with pytest.raises(foveal.InvalidModelError, match="limit of 64"):
        load(deep)
    foveal.set_limit("nesting", 256)
    assert run(deep, CHOICE) == [1]


def test_images_and_operator_calls_heed_the_limit_on_bytes(tmp_path):
    Image.new("RGB", (100, 100)).save(tmp_path / "black.png")
    foveal.set_limit("tensor_bytes", 29_999)
    with pytest.raises(foveal.Error, match="limit of 29999 bytes"):
        foveal.read_image(tmp_path / "black.png")
    with pytest.raises(foveal.Error, match="limit of 29999 bytes"):
        foveal.ops.resize(np.zeros((3, 5, 3), np.uint8), size=(100, 100))


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("rank", 13, "'rank': expected 1 to 12, got 13"),
        ("nodes", 0, "'nodes': expected 1 to"),
        ("bytes", 1, "no limit 'bytes'; expected one of tensor_bytes, rank"),
    ],
)
def test_wrong_limits(name, value, message):
    with pytest.raises(foveal.InvalidArgumentError, match=message):
        foveal.set_limit(name, value)


@pytest.mark.parametrize(
    ("model", "flags", "status", "message"),
    [
        (chain(11), ["--limit", "rank=4", "--limit", "nodes=10"], 1, "limit of 10 nodes"),
        (chain(1), ["--limit", "rank=99"], 2, "expected 1 to 12"),
        (folded(2**35), [], 1, "past the limit of 68719476736 bytes"),
        (parse("g () => (y) { y = Expand(one, n) }", one=f32(1), n=i64(2**30)), [], 1, "allocate"),
    ],
    ids=["lowered", "out of range", "folded", "no memory"],
)
def test_the_command_with_a_gigabyte(build_folder, tmp_path, model, flags, status, message):
    onnx.save(model, tmp_path / "net.onnx")
    done = subprocess.run(
        [build_folder / "foveal", "bench", *flags, tmp_path / "net.onnx"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == status
    assert message in done.stderr
