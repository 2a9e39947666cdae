"""A pickle carries the model itself, with its options, to a machine that lacks the files."""

import base64
import copy
import os
import pickle
import shutil

import numpy as np
import onnx
import pytest
from onnx_cases import f32, model_of, normal, parse
from test_external_data import FEED, SUM, external, save_sum
from tflite_models import fed, one_node, result

import foveal
from foveal import ops

X = f32(1, -2)
IMAGE = np.random.default_rng(0).integers(0, 256, (9, 7, 3), np.uint8)


def again(thing, protocol=None):
    return pickle.loads(pickle.dumps(thing, protocol))


def built(**options):
    builder = foveal.Builder()
    x = builder.input("x", "float32", ("n",))
    builder.output("y", ops.relu(x * 0.1, name="hidden") + f32(3, 4))
    builder.output("places", ops.nonzero(x))
    builder.finish()
    return builder.compile(**options)


def from_path(folder):
    return foveal.load(source=save_sum(folder)), FEED


def from_bytes(folder):
    return foveal.load(save_sum(folder).read_bytes(), data_dir=folder), FEED


def from_tflite(folder):
    folder.mkdir()
    (folder / "m.tflite").write_bytes(one_node("RELU", [fed(X)], [result()]).content())
    return foveal.load(folder / "m.tflite"), {"t0": X}


def from_builder(folder):
    return built(), {"x": X}


def with_preprocessing(folder):
    content = parse("g (float[1, 3, 4, 4] x) => (y) { y = Neg(x) }").SerializeToString()
    return foveal.load(content, preprocess=foveal.Preprocess(fit="crop", mean=7)), {"x": IMAGE}


@pytest.mark.parametrize("clone", [lambda m: again(m, 2), lambda m: again(m, 5), copy.deepcopy])
@pytest.mark.parametrize(
    "make", [from_path, from_bytes, from_tflite, from_builder, with_preprocessing]
)
def test_a_model_comes_back_without_its_files(make, clone, tmp_path):
    model, feed = make(tmp_path / "model")
    shutil.rmtree(tmp_path)
    restored = clone(clone(model))
    assert (restored.inputs, restored.outputs) == (model.inputs, model.outputs)
    assert set(restored.tensor_names) >= set(model.tensor_names)
    np.testing.assert_equal(restored.run(feed), model.run(feed))


def save_large(folder, locations):
    """A model that sums, once for each location, a file large enough to be mapped."""
    np.ones(1 << 21, np.float32).tofile(folder / "w.bin")
    weights = [external([1 << 21], location=location) for location in locations]
    for i, weight in enumerate(weights):
        weight.name = f"w{i}"
    node = onnx.helper.make_node("Sum", [weight.name for weight in weights], ["y"])
    (folder / "m.onnx").write_bytes(model_of([node], {}, ["y"], 13, weights).SerializeToString())
    return folder / "m.onnx"


def test_weights_go_out_of_band_once_and_outlive_the_model(tmp_path):
    model = foveal.load(save_large(tmp_path, ["w.bin", "./w.bin", "././w.bin"]))
    buffers = []
    small = pickle.dumps(model, 5, buffer_callback=buffers.append)
    del model
    assert len(small) < 300
    assert [buffer.raw().nbytes for buffer in buffers[1:]] == [1 << 23]
    assert buffers[1].raw().readonly
    received = [bytearray(buffer) for buffer in buffers]
    restored = pickle.loads(small, buffers=received)
    received[1][:4] = bytes(4)
    assert (restored.run({})["y"] == 3).all()


def test_a_model_whose_file_was_overwritten_is_refused(tmp_path):
    model = foveal.load(save_large(tmp_path, ["w.bin"]))
    os.truncate(tmp_path / "w.bin", 8)
    with pytest.raises(foveal.FileError, match="overwritten"):
        pickle.dumps(model)


def test_an_option_takes_effect_again(tmp_path):
    cache = tmp_path / "cache"
    content = parse("g (float[1, 64] x) => (y) { y = MatMul(x, w) }", w=normal(64, 64))
    stored = pickle.dumps(foveal.load(content.SerializeToString(), cache_dir=cache))
    shutil.rmtree(cache)
    pickle.loads(stored)
    assert cache.is_dir()


@pytest.mark.parametrize("options", [{}, {"threads": 2, "precision": "fast", "priority": 3}])
def test_defaults_are_left_to_the_machine_that_unpickles(options, monkeypatch):
    stored = pickle.dumps(built(**options))
    monkeypatch.setattr(foveal, "load", lambda _files, **given: given)
    assert pickle.loads(stored) == options


def test_preprocessing_comes_back():
    prepare = foveal.Preprocess(size=(4, 5), fit="letterbox", fill=3, std=(1, 2, 3), threads=1)
    assert again(prepare).settings == prepare.settings
    np.testing.assert_equal(again(prepare)(IMAGE), prepare(IMAGE))


@pytest.mark.parametrize("kind", [foveal.Error, *foveal.Error.__subclasses__()])
def test_errors_come_back(kind):
    restored = again(kind("the cause"))
    assert (type(restored), str(restored)) == (kind, "the cause")


# Written in format 1, and never to be changed: y = x + [11, 22] with external data, and y = -x
# after preprocessing.
FIRST_FORMAT = base64.b64decode(
    "gAWVJQIAAAAAAACMEGZvdmVhbC5fcGlja2xpbmeUjA1yZXN0b3JlX21vZGVslJOUSwF9lCiMBWZpbGVzlF2UKF2UjACU"
    "YUPDCAo6rQEKEAoBYQoBYhIBdCIDQWRkOgAKEAoBeAoBdBIBeSIDQWRkOgASAWcqNggCEAFCAWFqEQoIbG9jYXRpb24S"
    "BXcuYmluagsKBm9mZnNldBIBMGoLCgZsZW5ndGgSAThwASo2CAIQAUIBYmoRCghsb2NhdGlvbhIFdy5iaW5qCwoGb2Zm"
    "c2V0EgE4agsKBmxlbmd0aBIBOHABWg8KAXgSCgoICAESBAoCCAJiAwoBeUIECgAQDUIJCgVsb2NhbBABlIaUXZSMBXcu"
    "YmlulGFDEAAAgD8AAABAAAAgQQAAoEGUhpRljAdvcHRpb25zlH2UjAd0aHJlYWRzlEsBc3WGlFKUaAJLAX2UKGgEXZRd"
    "lGgHYUNJCAo6NAoNCgF4EgF5IgNOZWc6ABIBZ1obCgF4EhYKFAgBEhAKAggBCgIIAwoCCAQKAggEYgMKAXlCBAoAEBJC"
    "CQoFbG9jYWwQAZSGlGFoDn2UjApwcmVwcm9jZXNzlIwSZm92ZWFsLl9wcmVwcm9jZXNzlIwKUHJlcHJvY2Vzc5STlCmB"
    "lEsBfZQojAhfdGhyZWFkc5RLAIwEanNvbpSMI3sidmVyc2lvbiI6MSwiZml0IjoiY3JvcCIsIm1lYW4iOjd9lHWGlGJz"
    "dYaUUpSGlC4="
)


def test_pickles_of_the_first_format_still_open():
    summing, negating = pickle.loads(FIRST_FORMAT)
    np.testing.assert_equal(summing.run(FEED)["y"], SUM)
    np.testing.assert_allclose(negating.run({"x": np.full((8, 8, 3), 9, np.uint8)})["y"], -2, 1e-5)


@pytest.mark.parametrize("make", [built, foveal.Preprocess])
def test_pickles_of_a_later_format_are_refused(make, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("foveal._pickling.FORMAT", 1000)
        stored = pickle.dumps(make())
    with pytest.raises(foveal.UnsupportedError, match="format 1000"):
        pickle.loads(stored)
