import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from onnx_cases import normal, parse

import foveal

X = {"x": normal(3, 1100)}


def layer(weights):
    text = "layer (float[n, 1100] x) => (float[n, 1000] y) { y = MatMul(x, w) }"
    return parse(text, w=weights).SerializeToString()


@pytest.fixture(scope="module")
def weights():
    """Large enough for the model and its cache to be mapped."""
    return normal(1100, 1000)


@pytest.fixture
def model_file(tmp_path, weights):
    path = tmp_path / "layer.onnx"
    path.write_bytes(layer(weights))
    return path


def run(source, folder=None):
    return foveal.load(source, cache_dir=folder).run(X)["y"]


def test_a_second_load_maps_the_cache_and_gives_the_same_bits(model_file, tmp_path):
    folder = tmp_path / "new" / "cache"
    expected = run(model_file)
    np.testing.assert_array_equal(run(model_file, folder), expected)
    (cache,) = folder.iterdir()
    written = cache.stat().st_ino

    model = foveal.load(model_file, cache_dir=folder)
    np.testing.assert_array_equal(model.run(X)["y"], expected)
    assert str(cache) in Path("/proc/self/maps").read_text()
    model.run({"x": normal(40, 1100)})
    assert [file.stat().st_ino for file in folder.iterdir()] == [written]


def flip_a_bit(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at:][1:]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content + b"\0",
        lambda content: bytes(len(content)),
        lambda content: flip_a_bit(content, len(content) // 2),
        lambda content: flip_a_bit(content, -1),
    ],
)
def test_a_damaged_cache_is_rebuilt(model_file, tmp_path, damage):
    folder = tmp_path / "cache"
    expected = run(model_file, folder)
    (cache,) = folder.iterdir()
    whole = cache.read_bytes()
    cache.write_bytes(damage(whole))
    np.testing.assert_array_equal(run(model_file, folder), expected)
    assert cache.read_bytes() == whole


def test_new_weights_under_the_same_name_size_and_time(model_file, tmp_path, weights):
    folder = tmp_path / "cache"
    run(model_file, folder)
    (stale,) = folder.iterdir()
    before = model_file.stat()
    model_file.write_bytes(layer(-weights))
    os.utime(model_file, ns=(before.st_atime_ns, before.st_mtime_ns))
    expected = run(layer(-weights))
    np.testing.assert_array_equal(run(model_file, folder), expected)

    (fresh,) = set(folder.iterdir()) - {stale}
    stale.replace(fresh)
    np.testing.assert_array_equal(run(model_file, folder), expected)


def test_a_folder_that_cannot_be_made_is_named(model_file):
    with pytest.raises(foveal.Error, match=r"layer\.onnx/cache for the weight cache"):
        foveal.load(model_file, cache_dir=model_file / "cache")


@pytest.mark.parametrize(
    "use",
    [
        lambda model, *_: model.run(X),
        lambda model, *_: model.inspect(),
        lambda model, *_: model.header,
        lambda model, *_: pickle.dumps(model),
        lambda model, *_: foveal.Trainer(model),
        lambda model, _, path: foveal.emit_c(model, path),
        lambda _, trainer, path: trainer.save(path),
    ],
)
def test_a_mapped_model_that_is_overwritten_says_so(model_file, tmp_path, use):
    model = foveal.load(model_file)
    trainer = foveal.Trainer(model)
    model_file.write_bytes(b"")
    with pytest.raises(foveal.Error, match="overwritten while in use"):
        use(model, trainer, tmp_path / "made")
