"""Image files, beside Pillow."""

import contextlib
import io

import numpy as np
import pytest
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
    turned = encoded(Image.fromarray(np.uint16([[1, 0x1234]])), "PNG", orientation=8)
    assert foveal.read_image(turned, keep_depth=True).tolist() == [[[0x1234] * 3], [[1] * 3]]


@pytest.mark.parametrize(
    ("kind", "options"), [("JPEG", {}), ("JPEG", {"progressive": True}), ("PNG", {}), ("WEBP", {})]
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
    for kind in ("PNG", "WEBP"):
        with pytest.raises(foveal.Error, match="61 wide and 43 high is past the limit of 2622 pix"):
            foveal.read_image(encoded(CAT, kind), max_pixels=61 * 43 - 1)
    huge = encoded(CAT, "JPEG").replace(bytes([0, 43, 0, 61]), b"\xff\x00\xff\x00", 1)
    with pytest.raises(foveal.Error, match=f"limit of {2**28} pixels"):
        foveal.read_image(huge)
    CAT.save(tmp_path / "cat.bmp")
    with pytest.raises(foveal.UnsupportedError, match=r"cat\.bmp: not a JPEG, PNG or WebP"):
        foveal.read_image(tmp_path / "cat.bmp")


@pytest.mark.parametrize("subsampling", ["4:2:0", "4:2:2"])
def test_a_large_jpeg_can_be_decoded_small(subsampling):
    photo = CAT.resize((400, 300))
    for orientation, least, shape in [
        (1, 1, (38, 50)),
        (1, (39, 1), (75, 100)),
        (1, 151, (300, 400)),
        (6, (200, 1), (200, 150)),
        (6, (1, 200), (400, 300)),
    ]:
        data = encoded(photo, "JPEG", orientation, quality=95, subsampling=subsampling)
        small = foveal.read_image(data, min_size=least)
        upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
        expected = np.asarray(upright.reduce(round(upright.height / shape[0])))
        assert small.shape == (*shape, 3)
        assert np.abs(small - np.float32(expected)).mean() < 2


def drafted(data):
    image = Image.open(io.BytesIO(data))
    image.draft("RGB", (image.width // 8, image.height // 8))
    return np.asarray(image.convert("RGB"))


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("quality", [5, 75, 100])
@pytest.mark.parametrize(
    "options",
    [{}, {"optimize": True}, {"restart_marker_blocks": 3}, {"progressive": True}],
    ids=str,
)
def test_an_eighth_is_the_mean_of_each_block(mode, quality, options):
    pixels = np.array(CAT.resize((203, 141)))
    pixels[:50] = np.random.default_rng(0).integers(0, 256, (50, 203, 3))
    image = Image.fromarray(pixels).convert(mode)
    data = encoded(image, "JPEG", quality=quality, subsampling=0, **options)
    np.testing.assert_allclose(foveal.read_image(data, min_size=1), drafted(data), rtol=0, atol=1)


def test_a_damaged_file_at_an_eighth_is_refused_or_read_as_libjpeg_does():
    data = encoded(CAT, "JPEG", subsampling=0, restart_marker_rows=1)
    for size in range(len(data) - 4):
        with pytest.raises(foveal.Error):
            foveal.read_image(data[:size], min_size=1)
    read = 0
    for place in range(data.index(b"\xff\xda") + 14, len(data) - 2, 3):
        damaged = data[:place] + bytes([data[place] ^ 0x24]) + data[place + 1 :]
        with contextlib.suppress(foveal.Error):
            small = foveal.read_image(damaged, min_size=1)
            np.testing.assert_allclose(small, drafted(damaged), rtol=0, atol=1)
            read += 1
    assert read > 0


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
@pytest.mark.parametrize("options", [{}, {"lossless": True}, {"orientation": 6}], ids=str)
def test_kinds_of_webp(mode, options):
    image = CAT.convert(mode)
    if mode == "RGBA":
        image.putalpha(CAT.convert("L"))
    assert_like_pillow(encoded(image, "WEBP", **options), 0)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
@pytest.mark.parametrize(
    ("name", "kind", "quality", "mean_error"),
    [
        ("a.png", "PNG", 1, 0),
        ("a.webp", "WEBP", 100, 0),
        ("a.webp", "WEBP", 90, 3),
        ("a.JPG", "JPEG", 90, 4),
    ],
)
def test_writes_what_pillow_reads(tmp_path, mode, name, kind, quality, mean_error):
    pixels = np.asarray(CAT.convert(mode))[:, ::-1]
    if (kind, mode) == ("JPEG", "RGBA"):
        with pytest.raises(foveal.InvalidArgumentError, match="cannot hold alpha"):
            foveal.write_image(tmp_path / name, pixels)
        return
    foveal.write_image(tmp_path / name, pixels, quality=quality)
    with Image.open(tmp_path / name) as written:
        assert written.format == kind
        assert np.abs(np.float32(written.convert(mode)) - pixels).mean() <= mean_error


@pytest.mark.parametrize(
    ("name", "pixels", "words"),
    [
        ("a.bmp", np.zeros((2, 2), "u1"), "a name that ends in"),
        ("a.png", np.zeros((2, 2, 2), "u1"), r"got uint8\[2, 2, 2\]"),
        ("a.png", np.zeros((2, 2), "f4"), "got float32"),
        ("a.webp", np.zeros((1, 20_000), "u1"), "at most 16383 pixels a side"),
        ("absent/a.png", np.zeros((2, 2), "u1"), "absent"),
    ],
)
def test_writing_names_what_is_wrong(tmp_path, name, pixels, words):
    with pytest.raises(foveal.Error, match=words):
        foveal.write_image(tmp_path / name, pixels)
    assert not list(tmp_path.iterdir())
