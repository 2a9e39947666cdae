"""Arrays over descriptors, and through DLPack."""

import os
import weakref

import ml_dtypes
import numpy as np
import pytest
from onnx_cases import f32, load, parse

import foveal

DTYPES = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16"


def test_a_file_is_read_and_written_in_place(tmp_path):
    path = tmp_path / "numbers"
    path.write_bytes(bytes(4099) + f32(1, 2).tobytes())
    with path.open("r+b") as file:
        x = foveal.map_tensor(file, np.float32, [2], offset=4099)
    foveal.ops.add(x, x, out=x)
    assert path.read_bytes()[4099:] == f32(2, 4).tobytes()
    with path.open("rb") as file:
        assert not foveal.map_tensor(file, np.uint8, [4], writable=False).flags.writeable
        with pytest.raises(foveal.FileError, match="Permission denied"):
            foveal.map_tensor(file, np.uint8, [4])


def test_a_descriptor_must_hold_the_tensor():
    with os.fdopen(os.memfd_create("tensor"), "r+b") as file:
        file.truncate(8)
        assert foveal.map_tensor(file, np.int32, [0, 3], offset=8).shape == (0, 3)
        for shape, offset, words in [
            ([3], 0, "needs 12"),
            ([1], -1, "offset"),
            ([-1], 0, "negative"),
        ]:
            with pytest.raises(foveal.InvalidArgumentError, match=words):
                foveal.map_tensor(file, np.int32, shape, offset=offset)
    with pytest.raises(foveal.FileError, match="descriptor -1"):
        foveal.map_tensor(-1, np.int32, [1])


@pytest.mark.parametrize("dtype", DTYPES.split())
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 1, 3)])
def test_dlpack_agrees_with_numpy_in_both_directions(dtype, shape):
    x = np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)
    for y in (foveal.from_dlpack(x), np.from_dlpack(foveal.to_dlpack(x))):
        np.testing.assert_array_equal(y, x, strict=True)
        assert x.size == 0 or np.shares_memory(x, y)
    np.testing.assert_array_equal(foveal.from_dlpack(np.flip(x.T)[...]), np.flip(x.T))


def test_dlpack_keeps_the_source_for_as_long_as_it_is_used():
    x = np.array([1, 2], ml_dtypes.bfloat16)
    watched = weakref.ref(x)
    foveal.to_dlpack(x).__dlpack__()  # A capsule that nobody takes over.
    y = foveal.from_dlpack(foveal.to_dlpack(x))
    del x
    assert watched() is not None
    assert (y.dtype, y.tolist()) == (ml_dtypes.bfloat16, [1, 2])
    del y
    assert watched() is None


def test_models_and_operators_take_any_source_of_dlpack():
    x = foveal.to_dlpack(f32(1, 2))
    model = load(parse("g (float[n] x) => (y) { y = Neg(x) }"))
    assert model.run({"x": x})["y"].tolist() == [-1, -2]
    assert foveal.ops.add(x, x).tolist() == [2, 4]


def test_what_dlpack_cannot_carry_is_refused():
    with pytest.raises(foveal.InvalidArgumentError, match="__dlpack__"):
        foveal.from_dlpack([1])
    with pytest.raises(foveal.UnsupportedError, match="string"):
        foveal.to_dlpack(np.array(["a"])).__dlpack__()
