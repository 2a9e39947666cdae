"""Decoding and preprocessing, beside Pillow."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

import foveal
from tools import photos

CAT = Image.open(photos.photo_path(photos.CAT)).resize((61, 43))


def encoded(image, kind, orientation=None, **options):
    if orientation is not None:
        options["exif"] = Image.Exif()
        options["exif"][ExifTags.Base.Orientation] = orientation
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def assert_like_pillow(data, within, name=""):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    if image.mode == "I;16":
        image = Image.fromarray(np.round(np.asarray(image) / 257).astype(np.uint8))
    actual, expected = foveal.read_image(data), np.asarray(image.convert("RGBA"))[..., :3]
    np.testing.assert_allclose(actual, expected, rtol=0, atol=within, err_msg=name, strict=True)


def test_png_suite(test_data):
    paths = sorted((test_data / "images" / "pngsuite").glob("*.png"))
    assert paths
    for path in paths:
        # Pillow drops the low byte of 16-bit colour, where Foveal rounds.
        assert_like_pillow(path.read_bytes(), int(path.stem.endswith("16")), path.name)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_in_each_orientation(test_data, orientation):
    path = test_data / "images" / "exif" / f"landscape_{orientation}.jpg"
    assert_like_pillow(path.read_bytes(), 2)


@pytest.mark.parametrize("orientation", range(10))
def test_png_orientations(orientation):
    assert_like_pillow(encoded(CAT, "PNG", orientation), 0)


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0}], ids=str)
def test_kinds_of_jpeg(mode, options):
    image = CAT.convert("RGBA" if mode == "CMYK" else mode)
    if mode == "CMYK":
        image.putalpha(CAT.convert("L"))
        image = Image.merge(mode, image.split())
    assert_like_pillow(encoded(image, "JPEG", **options), 2)


@pytest.mark.parametrize(("kind", "within"), [("JPEG", 2), ("PNG", 0)])
def test_turns_upright_whatever_the_files_name(tmp_path, kind, within):
    data = encoded(Image.fromarray(np.uint8([[0] * 8 + [255] * 8] * 8)), kind, orientation=6)
    path = tmp_path / "image.gif"
    path.write_bytes(data)
    expected = np.broadcast_to(np.repeat([0, 255], 8)[:, None, None], (16, 8, 3))
    for source in (path, data):
        np.testing.assert_allclose(foveal.read_image(source), expected, rtol=0, atol=within)


def test_16_bits_are_scaled_or_kept():
    data = encoded(Image.fromarray(np.uint16([[0, 257, 32896, 65535, 0x1234]])), "PNG")
    assert foveal.read_image(data)[0, :, 0].tolist() == [0, 1, 128, 255, 0x12]
    kept = foveal.read_image(data, keep_depth=True)
    assert kept[0, :, 0].tolist() == [0, 257, 32896, 65535, 0x1234]


@pytest.mark.parametrize(
    ("kind", "options"), [("JPEG", {}), ("JPEG", {"progressive": True}), ("PNG", {})]
)
def test_a_cut_off_file_is_refused(kind, options):
    data = encoded(CAT, kind, **options)
    for size in range(len(data) - 4):
        with pytest.raises(foveal.Error):
            foveal.read_image(data[:size])


def test_a_jpeg_without_its_end_marker_is_whole():
    data = encoded(CAT, "JPEG")
    np.testing.assert_array_equal(foveal.read_image(data[:-2]), foveal.read_image(data))


def test_limits_and_foreign_files(tmp_path):
    with pytest.raises(foveal.Error, match="61 wide and 43 high is past the limit of 2622 pixels"):
        foveal.read_image(encoded(CAT, "PNG"), max_pixels=61 * 43 - 1)
    huge = encoded(CAT, "JPEG").replace(bytes([0, 43, 0, 61]), b"\xff\x00\xff\x00", 1)
    with pytest.raises(foveal.Error, match=f"limit of {2**28} pixels"):
        foveal.read_image(huge)
    CAT.save(tmp_path / "cat.bmp")
    with pytest.raises(foveal.UnsupportedError, match=r"cat\.bmp: not a JPEG or PNG"):
        foveal.read_image(tmp_path / "cat.bmp")


def pillow_fit(plane, size, fit):
    """The geometry of torchvision's Resize and CenterCrop."""
    (height, width), (rows, columns) = size, plane.shape
    whole = size
    if fit == "crop":
        whole = max(height, rows * width // columns), max(width, columns * height // rows)
    resized = Image.fromarray(np.float32(plane)).resize(whole[::-1], Image.Resampling.BILINEAR)
    top, left = round((whole[0] - height) / 2), round((whole[1] - width) / 2)
    return np.asarray(resized)[top : top + height, left : left + width]


extents = st.tuples(st.integers(1, 40), st.integers(1, 40))


@settings(derandomize=True, deadline=None, max_examples=100)
@given(extents, extents, st.sampled_from(["stretch", "crop"]))
def test_preprocess_resizes_as_pillow_does(shape, size, fit):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    mean, std = (120, 110, 100), (50, 60, 70)
    expected = [(pillow_fit(image[..., c], size, fit) - mean[c]) / std[c] for c in range(3)]
    actual = foveal.Preprocess(size=size, fit=fit, mean=mean, std=std)(image)
    np.testing.assert_allclose(actual, np.float32([expected]), atol=1e-4, strict=True)


def test_preprocess_converts_channels():
    rgb, grey = np.asarray(CAT), np.asarray(CAT.convert("L"))
    for image, options, expected in [
        (rgb[..., ::-1], {"format": "bgr"}, rgb),
        (rgb, {"to": "bgr"}, rgb[..., ::-1]),
        (grey, {"format": "grey"}, grey[..., None]),
        (grey, {"format": "grey", "to": "rgb"}, np.dstack([grey] * 3)),
        (rgb[..., ::-1], {"format": "bgr", "to": "grey"}, grey[..., None]),
    ]:
        actual = foveal.Preprocess(layout="nhwc", **options)(image)
        np.testing.assert_allclose(actual, np.float32([expected]), atol=0.51, strict=True)


def test_cropping_a_sliver_makes_only_what_is_kept():
    sliver = np.full((1_000_000, 1, 3), 7, np.uint8)
    np.testing.assert_allclose(foveal.Preprocess(size=224, fit="crop")(sliver), 7, rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"format": "hsv"}, "format: expected 'rgb' or 'bgr' or 'grey', got 'hsv'"),
        ({"fit": "tile"}, "fit: expected"),
        ({"size": (0, 5)}, "size: expected positive"),
        ({"size": 0}, "size: expected positive"),
        ({"size": (1, 2, 3)}, "size: expected"),
        ({"mean": (1, 2)}, "mean: expected one number, or one for each of 3 channels, got 2"),
        ({"std": 0}, "std: expected numbers other than 0"),
        ({"mean": np.nan}, "mean: expected finite"),
    ],
)
def test_preprocess_names_a_wrong_option(options, words):
    with pytest.raises(foveal.InvalidArgumentError, match=words):
        foveal.Preprocess(**options)


@pytest.mark.parametrize(
    "image", [np.zeros((2, 2, 4), "u1"), np.zeros((0, 2, 3), "u1"), np.zeros((2, 2, 3), "f4")]
)
def test_preprocess_refuses_other_arrays(image):
    with pytest.raises(foveal.InvalidArgumentError, match=rf"got {image.dtype}\["):
        foveal.Preprocess()(image)
