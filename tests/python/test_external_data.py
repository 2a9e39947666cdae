"""External data is read from the model's own folder, and from nowhere else."""

import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx_cases import assert_same, f32, i64, model_of, parse

import foveal

FEED = {"x": f32(1, 1)}
SUM = f32(12, 23)


def save_sum(folder):
    folder.mkdir(parents=True)
    text = "g (float[2] x) => (y) { t = Add(a, b)  y = Add(x, t) }"
    model = parse(text, 13, a=f32(1, 2), b=f32(10, 20))
    path = folder / "m.onnx"
    onnx.save(model, path, save_as_external_data=True, location="w.bin", size_threshold=0)
    return path


def external(dims, data_type=TensorProto.FLOAT, **entries):
    tensor = TensorProto(name="w", data_type=data_type, dims=dims, data_location="EXTERNAL")
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def save_naming(folder, **entries):
    """A model that gives the two floats that `entries` point to."""
    path = folder / "m.onnx"
    path.write_bytes(model_of([], {}, ["w"], 13, [external([2], **entries)]).SerializeToString())
    return path


@pytest.fixture
def folder(tmp_path):
    """A model's folder, with floats both in it and beside it."""
    folder = tmp_path / "model"
    (folder / "weights").mkdir(parents=True)
    (tmp_path / "model-other").mkdir()
    for name in ("model/w.bin", "model/weights/w.bin", "other.bin", "model-other/w.bin"):
        f32(1, 2, 3).tofile(tmp_path / name)
    return folder


def test_is_found_from_any_working_directory(tmp_path, monkeypatch):
    path = save_sum(tmp_path / "model")
    for directory, given in ((tmp_path, path), (tmp_path, "model/m.onnx"), (path.parent, "m.onnx")):
        monkeypatch.chdir(directory)
        assert_same(foveal.load(given).run(FEED)["y"], SUM)


def test_a_model_in_memory_needs_a_data_folder(tmp_path, monkeypatch):
    path = save_sum(tmp_path / "model")
    assert_same(foveal.load(path.read_bytes(), data_dir=path.parent).run(FEED)["y"], SUM)
    monkeypatch.chdir(path.parent)
    with pytest.raises(foveal.Error, match=r"w\.bin"):
        foveal.load(path.read_bytes())


def test_a_model_hub_cache_of_links(tmp_path):
    blobs = save_sum(tmp_path / "blobs").parent
    (tmp_path / "snap").mkdir()
    for name, blob in (("m.onnx", "aa"), ("w.bin", "bb")):
        (blobs / name).rename(blobs / blob)
        (tmp_path / "snap" / name).symlink_to(f"../blobs/{blob}")
    assert_same(foveal.load(tmp_path / "snap/m.onnx").run(FEED)["y"], SUM)


def test_a_linked_folder(tmp_path):
    (tmp_path / "link").symlink_to(save_sum(tmp_path / "model").parent)
    assert_same(foveal.load(tmp_path / "link/m.onnx").run(FEED)["y"], SUM)


def test_is_not_looked_up_beside_the_target_of_a_link(tmp_path):
    (tmp_path / "m.onnx").symlink_to(save_sum(tmp_path / "model"))
    with pytest.raises(foveal.FileError, match=r"w\.bin"):
        foveal.load(tmp_path / "m.onnx")


@pytest.mark.parametrize("location", ["w.bin", "./w.bin", "weights/w.bin", "weights/../w.bin"])
def test_locations_inside(folder, location):
    model = foveal.load(save_naming(folder, location=location, offset=4))
    assert_same(model.run({})["w"], f32(2, 3))


@pytest.mark.parametrize(
    "location",
    [
        "../other.bin",
        "../missing.bin",
        "../model-other/w.bin",
        "weights/../../other.bin",
        "{parent}/other.bin",
        "file-link",
        "folder-link/other.bin",
        "folder-link/../{parent.name}/other.bin",
    ],
)
def test_locations_outside(folder, location):
    (folder / "file-link").symlink_to("../other.bin")
    (folder / "folder-link").symlink_to("..")
    path = save_naming(folder, location=location.format(parent=folder.parent))
    with pytest.raises(foveal.InvalidModelError, match="outside the model's folder"):
        foveal.load(path)
    with pytest.raises(foveal.InvalidModelError, match="outside the model's folder"):
        foveal.load(path.read_bytes(), data_dir=folder)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({}, "no valid location"),
        ({"location": "w.bin\0x"}, "no valid location"),
        ({"location": "missing.bin"}, "missing.bin"),
        ({"location": "weights"}, "not a regular file"),
        ({"location": "pipe"}, "not a regular file"),
        (
            {"location": "w.bin", "offset": 8},
            "expected 8 bytes at offset 8 of 'w.bin', which has 12",
        ),
        ({"location": "w.bin", "offset": 2**64 - 1}, "at offset"),
        ({"location": "w.bin", "offset": -4}, "offset of its external data is '-4'"),
        ({"location": "w.bin", "length": "8 bytes"}, "length of its external data"),
        ({"location": "w.bin", "length": 12}, r"expected 8 bytes for float32\[2\], got 12"),
    ],
)
def test_bad_entries(folder, entries, message):
    os.mkfifo(folder / "pipe")
    with pytest.raises(foveal.Error, match=f"tensor 'w'.*{message}"):
        foveal.load(save_naming(folder, **entries))


def test_an_unaligned_tensor_past_four_gigabytes(tmp_path):
    offset = 2**32 + 1
    with (tmp_path / "w.bin").open("wb") as file:  # Sparse, so it takes no room.
        file.seek(offset)
        file.write(f32(5, 6).tobytes())
    model = foveal.load(save_naming(tmp_path, location="w.bin", offset=offset))
    assert_same(model.run({})["w"], f32(5, 6))


def test_a_tensor_of_over_two_gigabytes(tmp_path):
    rows, width = 2**21 + 1, 1024
    with (tmp_path / "w.bin").open("wb") as file:
        file.seek((rows - 1) * width)
        file.write(b"\7" * width)
    table = external([rows, width], TensorProto.UINT8, location="w.bin")
    feed = {"ids": i64(0, rows - 1)}
    model = model_of([helper.make_node("Gather", ["w", "ids"], ["y"])], feed, ["y"], 13, [table])
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    expected = np.repeat(np.array([[0], [7]], np.uint8), width, axis=1)
    assert_same(foveal.load(tmp_path / "m.onnx").run(feed)["y"], expected)
