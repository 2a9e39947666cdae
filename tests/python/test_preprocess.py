"""Preprocessing, beside Pillow, OpenCV and NumPy."""

import ctypes
import itertools
import json
import mmap
import tracemalloc

import cv2
import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx_cases import load, normal, parse
from PIL import Image

import foveal
from foveal import Frame, Preprocess

extents = st.tuples(st.integers(1, 70), st.integers(1, 70))
quickly = settings(derandomize=True, deadline=None, max_examples=60)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def picture(image, **options):
    return Preprocess(layout="hwc", **options)(image)


def assert_close(actual, expected, within):
    np.testing.assert_allclose(actual, np.float32(expected), rtol=0, atol=within, strict=True)


def pillow_fit(plane, size, fit, kind):
    """The geometry of torchvision's Resize and CenterCrop."""
    (height, width), (rows, columns) = size, plane.shape
    whole = size
    if fit == "crop":
        whole = max(height, rows * width // columns), max(width, columns * height // rows)
    resized = Image.fromarray(np.float32(plane)).resize(whole[::-1], kind)
    top, left = round((whole[0] - height) / 2), round((whole[1] - width) / 2)
    return np.asarray(resized)[top : top + height, left : left + width].clip(0, 255)


@quickly
@given(extents, extents, st.sampled_from(["stretch", "crop"]), st.booleans())
def test_resizes_as_pillow_does(shape, size, fit, is_cubic):
    image, mean, std = noise(*shape, 3), (120, 110, 100), (50, 60, 70)
    kind = Image.Resampling.BICUBIC if is_cubic else Image.Resampling.BILINEAR
    expected = [(pillow_fit(image[..., c], size, fit, kind) - mean[c]) / std[c] for c in range(3)]
    options = {"interpolation": "bicubic"} if is_cubic else {}
    actual = Preprocess(size=size, fit=fit, mean=mean, std=std, **options)(image)
    assert_close(actual, [expected], 1e-4)


@pytest.mark.parametrize(
    ("name", "flag"),
    [("bilinear", cv2.INTER_LINEAR), ("area", cv2.INTER_AREA)],
)
@pytest.mark.parametrize("size", [(5, 7), (31, 109), (64, 128), (128, 512), (384, 1536)])
def test_resizes_as_opencv_does(name, flag, size):
    image = noise(128, 512, 3)
    expected = cv2.resize(image, size[::-1], interpolation=flag)
    assert_close(picture(image, size=size, interpolation=name), expected, 1)


@quickly
@given(extents, extents)
def test_nearest_takes_the_pixel_under_each_centre(shape, size):
    image = noise(*shape, 3)
    under = [(2 * np.arange(m) + 1) * n // (2 * m) for n, m in zip(shape, size, strict=True)]
    assert_close(picture(image, size=size, interpolation="nearest"), image[np.ix_(*under)], 0)


@pytest.mark.parametrize("shape", [(108, 192), (192, 108), (30, 22), (64, 64)])
def test_letterboxes_as_yolo_does(shape):
    frame = noise(shape[0] * 3 // 2, shape[1])
    ratio = 64 / max(shape)
    height, width = (round(side * ratio) for side in shape)
    small = cv2.resize(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12), (width, height))
    margins = [((64 - side) // 2, (65 - side) // 2) for side in (height, width)]
    expected = np.pad(small, [*margins, (0, 0)], constant_values=114).transpose(2, 0, 1) / 255
    pre = Preprocess(format="nv12", size=(64, 64), fit="letterbox", fill=114, std=(255, 255, 255))
    assert_close(pre(frame), [expected], 1.5 / 255)


def test_converts_each_format():
    rgb, yuv, yuyv = noise(6, 50, 3), noise(9, 50), noise(6, 50, 2)
    alpha, grey = noise(6, 50, 1, seed=1), cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    from_yuyv = cv2.cvtColor(yuyv, cv2.COLOR_YUV2RGB_YUYV)
    chroma = np.repeat(yuyv[..., 1].reshape(6, 25, 2), 2, axis=1)
    from_nv21 = cv2.cvtColor(yuv, cv2.COLOR_YUV2RGB_NV21)
    for image, options, expected in [
        (rgb[..., ::-1], {"format": "bgr"}, rgb),
        (rgb, {"to": "bgr"}, rgb[..., ::-1]),
        (rgb, {"swap_channels": True}, rgb[..., ::-1]),
        (grey, {"format": "grey"}, grey[..., None]),
        (grey, {"format": "grey", "to": "rgb"}, np.dstack([grey] * 3)),
        (rgb[..., ::-1], {"format": "bgr", "to": "grey"}, grey[..., None]),
        (np.dstack([rgb, alpha]), {"format": "rgba"}, rgb),
        (np.dstack([rgb[..., ::-1], alpha]), {"format": "bgra"}, rgb),
        (np.dstack([alpha, rgb]), {"format": "argb"}, rgb),
        (yuv, {"format": "nv12"}, cv2.cvtColor(yuv, cv2.COLOR_YUV2RGB_NV12)),
        (yuv, {"format": "nv21"}, from_nv21),
        (yuv, {"format": "nv12", "swap_channels": True}, from_nv21),
        (yuv, {"format": "i420"}, cv2.cvtColor(yuv, cv2.COLOR_YUV2RGB_I420)),
        (yuyv, {"format": "yuyv"}, from_yuyv),
        (np.vstack([yuyv[..., 0], yuyv[..., 1]]), {"format": "nv16"}, from_yuyv),
        (np.dstack([alpha, yuyv[..., 0], chroma]), {"format": "ayuv"}, from_yuyv),
    ]:
        assert_close(picture(image, **options), expected, 1)


@pytest.mark.parametrize(
    ("color", "red", "green", "blue"),
    [
        ("bt601", (81, 90, 240), (145, 54, 34), (41, 240, 110)),
        ("bt709", (63, 102, 240), (173, 42, 26), (32, 240, 118)),
        ("bt601_full", (76, 85, 255), (150, 44, 21), (29, 255, 107)),
        ("bt709_full", (54, 99, 255), (182, 30, 12), (18, 255, 116)),
    ],
)
def test_colour_bars(color, red, green, blue):
    bars = np.uint8([[(0, *red), (0, *green), (0, *blue)]])
    assert_close(picture(bars, format="ayuv", color=color), [255 * np.eye(3)], 1.5)


def test_the_users_matrix():
    image, matrix = noise(3, 20, 3), normal(3, 3)
    expected = ((image - [1, 128, 99]) @ matrix.T + [50, 60, 70]).clip(0, 255)
    actual = picture(image, matrix=matrix, input_bias=(1, 128, 99), output_bias=(50, 60, 70))
    assert_close(actual, expected, 1e-3)


BLACK, WHITE, RED = (0, 0, 0), (255, 255, 255), (254, 0, 0)


def test_nv12_with_a_stride_for_each_plane():
    y, uv = np.full((2, 8), 170, np.uint8), np.full((1, 6), 170, np.uint8)
    y[:, :4], uv[:, :4] = [[16, 235, 81, 81], [235, 16, 81, 81]], [128, 128, 90, 240]
    unpadded = picture(np.vstack([y[:, :4], uv[:, :4]]), format="nv12")
    assert_close(unpadded, [[BLACK, WHITE, RED, RED], [WHITE, BLACK, RED, RED]], 2)
    for frame in [
        Frame(y[:, :4], uv[:, :4]),
        Frame(y.tobytes(), uv.tobytes(), size=(2, 4), strides=(8, 6)),
        Frame(y.tobytes() + uv.tobytes()[:4], size=(2, 4), strides=(8, 6)),
        np.vstack([y[:, :6], uv])[:, :4],
    ]:
        np.testing.assert_array_equal(picture(frame, format="nv12"), unpadded)


def test_odd_sizes_round_the_chroma_up():
    y, uv = np.full((3, 3), 81, np.uint8), np.uint8([[128, 128, 90, 240], [240, 110, 54, 34]])
    grey, blue = (76, 76, 76), (47, 46, 255)
    expected = [[grey, grey, RED], [grey, grey, RED], [blue, blue, (0, 181, 0)]]
    assert_close(picture(Frame(y, uv), format="nv12"), expected, 2)
    i420 = y.tobytes() + uv[:, 0::2].tobytes() + uv[:, 1::2].tobytes()
    assert len(i420) == 17
    assert_close(picture(Frame(i420, size=(3, 3)), format="i420"), expected, 2)
    with pytest.raises(foveal.InvalidArgumentError, match="needs 17 bytes, but there are 16"):
        picture(Frame(i420[:-1], size=(3, 3)), format="i420")


@quickly
@given(
    st.tuples(*[st.integers(0, 19)] * 4),
    st.tuples(*[st.integers(0, 45)] * 4),
    st.integers(-1, 4),
    st.booleans(),
    st.sampled_from([("constant", "constant"), ("edge", "edge"), ("mirror", "reflect")]),
)
def test_crops_turns_and_pads_as_numpy_does(cuts, pad, turns, flip, border):
    image = noise(39, 57, 3)
    left, top, right, bottom = cuts[0], cuts[1], 57 - cuts[2], 39 - cuts[3]
    turned = np.rot90(image[top:bottom, left:right], -turns)
    expected = np.pad(turned[:, ::-1] if flip else turned, [pad[:2], pad[2:], (0, 0)], border[1])
    options = {"crop": (left, top, right, bottom), "rotate": 90 * turns, "flip": flip}
    options |= {"pad": pad, "border": border[0]}
    assert_close(picture(image, **options), expected, 0)
    assert_close(picture(Frame(image, **options)), expected, 0)


def test_a_crop_past_the_image_is_padded():
    image = noise(8, 8, 3)
    expected = np.pad(image[:6, 3:], [(2, 0), (0, 4), (0, 0)], constant_values=9)
    assert_close(picture(image, crop=(3, -2, 12, 6), fill=9), expected, 0)


def test_cropping_a_sliver_makes_only_what_is_kept():
    sliver = np.full((1_000_000, 1, 3), 7, np.uint8)
    np.testing.assert_allclose(Preprocess(size=224, fit="crop")(sliver), 7, rtol=1e-6)


def test_each_image_has_settings_of_its_own():
    frame, other = noise(60, 80), noise(33, 30)
    batch = [
        (frame, {"crop": (3, 5, 70.5, 31), "fit": "letterbox", "fill": (1, 2, 3)}),
        (frame, {"rotate": 270, "color": "bt709_full", "to": "bgr", "mean": 9, "std": (1, 2, 3)}),
        (other, {"pad": 2, "border": "mirror"}),
        (frame, {"crop": (-300, -300, 400, 400)}),
    ]
    fixed = {"format": "nv12", "size": (12, 20), "interpolation": "antialias"}
    expected = [Preprocess(**fixed, **own)(image)[0] for image, own in batch]
    assert_close(Preprocess(**fixed)([Frame(x, **own) for x, own in batch]), expected, 1e-4)


def test_a_first_axis_is_a_batch():
    images, pre = noise(3, 9, 8, 3), Preprocess(size=4)
    assert_close(pre(images), [pre(image)[0] for image in images], 0)


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
@pytest.mark.parametrize(("dtype", "zero_point"), [("uint8", 120), ("int8", -7), ("float16", 0)])
def test_quantizes(layout, dtype, zero_point):
    image, options = noise(20, 50, 3), {"size": (9, 21), "mean": 99, "std": 30, "layout": layout}
    actual = Preprocess(**options, dtype=dtype, scale=0.02, zero_point=zero_point)(image)
    expected = Preprocess(**options)(image) / 0.02 + zero_point
    if dtype != "float16":
        expected = expected.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    assert actual.dtype == dtype
    assert_close(np.float32(actual), expected, 0.501)


@pytest.mark.parametrize("fit", ["stretch", "crop", "letterbox"])
@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize("flip", [False, True])
def test_maps_boxes_and_points_back(fit, rotate, flip):
    image = np.zeros((60, 90), np.uint8)
    image[22:31, 35:52] = 255
    pre = Preprocess(format="grey", size=(200, 240), fit=fit, pad=(9, 0, 20, 3), layout="hwc")
    frame = Frame(image, crop=(10, 5, 80, 50), rotate=rotate, flip=flip)
    rows, columns, _ = np.nonzero(pre(frame) > 127)
    box = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert_close(pre.map_boxes([box], frame), [[35, 22, 52, 31]], 0.3)
    assert_close(
        pre.map_points([columns.mean() + 0.5, rows.mean() + 0.5], frame), [43.5, 26.5], 0.2
    )
    assert_close(pre.map_boxes([-999, -999, 999, 999], frame), [0, 0, 90, 60], 0)


def stem(shape="n, 3, h, w"):
    text = f"""g(float[{shape}] x) => (y) {{
        a = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, weights) b = Relu(a)
        y = GlobalAveragePool(b) }}"""
    return parse(text, weights=normal(16, 3, 3, 3))


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_attaches_to_a_model(device):
    pre = Preprocess(format="nv12", size=(24, 32), fit="letterbox", fill=114, std=255)
    plain, fused = load(stem()), load(stem(), device, preprocess=pre)
    assert (fused.inputs[0].name, fused.inputs[0].dtype) == ("x", np.uint8)
    frame = noise(45, 62)
    for images in (frame, frame[:, :40], [Frame(frame, crop=(1, 2, 30, 9), rotate=90), frame]):
        assert_close(fused.run({"x": images})["y"], plain.run({"x": pre(images)})["y"], 1e-4)
    assert_close(fused.run({"x": frame}, ["x.preprocessed"])["x.preprocessed"], pre(frame), 1e-4)
    assert_close(
        fused.run_async({"x": Frame(frame)}).result()["y"], fused.run({"x": frame})["y"], 0
    )


@pytest.mark.parametrize("threads", [1, 2])
def test_runs_in_bands_with_the_first_convolution(threads):
    pre, frame = Preprocess(format="nv12", size=1024, rotate=90 * (threads - 1)), noise(810, 960)
    model = load(stem(), preprocess=pre, threads=threads)
    kernels = [step["kernel"] for step in model.profile({"x": frame}, runs=1)["steps"]]
    assert any(kernel.startswith("preprocess > convolution") for kernel in kernels)
    assert model.inspect({"x": frame.shape})["workspace_bytes"] < pre(frame).nbytes / 2
    assert_close(model.run({"x": frame})["y"], load(stem()).run({"x": pre(frame)})["y"], 0.05)


# Of a column of four pixels.
FRAME_BYTES = {"grey": 4, "rgb": 12, "argb": 16, "nv12": 6, "nv16": 8, "i420": 6, "yuyv": 8}


@pytest.mark.parametrize("kind", FRAME_BYTES)
def test_reads_nothing_outside_a_frame(kind):
    """The pages on either side may not be read."""
    page, random = mmap.PAGESIZE, np.random.default_rng(0)
    memory = np.frombuffer(mmap.mmap(-1, 12 * page), np.uint8)
    for start in (0, 11 * page):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + start), page, 0) == 0
    for interpolation, size in itertools.product(["bilinear", "bicubic"], [3, 20, 150]):
        pre = Preprocess(format=kind, size=(4, size), interpolation=interpolation)
        for width in (2, 4, 6, 22, 62, 64, 66, 130, 700):
            count = width * FRAME_BYTES[kind]
            for pixels in (memory[page:][:count], memory[:-page][-count:]):
                options = {"size": (4, width), "rotate": 90 * random.integers(4)}
                pixels[:] = noise(count)
                assert_close(pre(Frame(pixels, **options)), pre(Frame(pixels.copy(), **options)), 0)


def test_a_view_is_not_copied():
    view, pre = noise(600, 900, 3)[50:550, 100:800], Preprocess(size=8)
    expected = pre(view.copy())
    tracemalloc.start()
    actual, peak = pre(view), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < view.size / 10
    assert_close(actual, expected, 0)


@pytest.mark.parametrize(
    ("port", "options", "shift"),
    [
        ("float[1, 3, 4, 6]", {}, 0),
        ("uint8[n, 4, 6, 3]", {"layout": "nhwc", "dtype": "uint8"}, 0),
        ("int8[1, 4, 6, 1]", {"layout": "nhwc", "dtype": "uint8", "to": "grey"}, -128),
        ("float16[3, 4, 6]", {"layout": "chw", "dtype": "float16"}, 0),
    ],
)
def test_settings_follow_the_models_input(port, options, shift):
    model = load(
        parse(f"g(float k, {port} x) => (y) {{ y = Identity(x) }}"),
        preprocess=Preprocess(input="x"),
    )
    expected = np.float32(Preprocess(size=(4, 6), **options)(noise(9, 7, 3))) + shift
    assert_close(np.float32(model.run({"k": 0.0, "x": noise(9, 7, 3)})["y"]), expected, 0)


def test_settings_that_do_not_suit_the_model_are_refused():
    for options in ({"size": 9}, {"layout": "nhwc"}, {"to": "grey"}, {"dtype": "int8"}):
        with pytest.raises(foveal.Error, match=r"input 'x' takes float32\[1, 3, 8, 8\]"):
            load(stem("1, 3, 8, 8"), preprocess=Preprocess(**options))
    with pytest.raises(foveal.Error, match="expected a batch of 1, got 2 images"):
        load(stem("1, 3, 8, 8"), preprocess=Preprocess()).run({"x": noise(2, 5, 5, 3)})


def test_settings_are_kept_in_a_models_metadata(tmp_path):
    model, path = stem(), tmp_path / "net.onnx"
    model.metadata_props.add(key="author", value="nobody")
    onnx.save(model, path)
    with pytest.raises(foveal.Error, match="no preprocessing in its metadata"):
        Preprocess.load(path)
    Preprocess(size=3).save(path)
    options = {"format": "nv12", "size": [8, 6], "mean": [0.1, 2, 3], "fit": "letterbox"}
    Preprocess(**options).save(path)
    assert Preprocess.load(path).settings == options
    saved = onnx.load(path)
    onnx.checker.check_model(onnx.shape_inference.infer_shapes(saved))
    assert [entry.key for entry in saved.metadata_props] == ["author", "foveal.preprocess"]
    assert saved.graph == model.graph


@pytest.mark.parametrize(
    ("config", "resized", "corner"),
    [
        ({"size": 24}, (24, 24), (0, 0)),
        ({"size": {"height": 20, "width": 30}, "resample": 3}, (20, 30), (0, 0)),
        (
            {"size": {"shortest_edge": 27}, "do_center_crop": True, "crop_size": 24},
            (27, 40),
            (1, 8),
        ),
        (
            {"size": 28, "crop_size": 24, "image_processor_type": "DeiT", "resample": 3},
            (28, 28),
            (2, 2),
        ),
        ({"size": 24, "crop_pct": 0.875, "feature_extractor_type": "ConvNext"}, (27, 40), (1, 8)),
    ],
)
def test_reads_a_hugging_face_config(tmp_path, config, resized, corner):
    mean, std, image = [0.4, 0.5, 0.6], [0.2, 0.3, 0.25], noise(60, 90, 3) // 2 + 64
    config = {"do_resize": True, "image_mean": mean, "image_std": std} | config
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(config), "utf-8-sig")
    whole = np.asarray(Image.fromarray(image).resize(resized[::-1], config.get("resample", 2)))
    if corner != (0, 0):
        whole = whole[corner[0] :, corner[1] :][:24, :24]
    actual = Preprocess.load(tmp_path, layout="hwc")(image)
    assert_close(actual, (whole / 255 - mean) / std, 1.1 / 255 / 0.2)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"do_resize": true, "size": {"shortest_edge": 8, "longest_edge": 9}}', "'longest_edge'"),
        ('{"do_resize": true, "size": 8, "resample": 1}', "'resample': 1"),
        ('{"do_resize": true, "size": 8, "do_pad": true}', "'do_pad'"),
        ('{"do_resize": true}', "'size' is missing"),
        ('{"version": 2}', "not of version 1"),
        ('{"size": "big"}', "size: expected numbers"),
        ('{"mean": [1, null, null]}', "mean: expected numbers, got a JSON null"),
        ('{"size": 8,}', "not valid JSON"),
        ("[" * 5000, "nested past the limit"),
    ],
    ids=lambda text: text[:30],
)
def test_refuses_a_config_that_it_would_misread(tmp_path, text, words):
    (tmp_path / "pre.json").write_text(text)
    with pytest.raises(foveal.Error, match=f"pre.json: .*{words}"):
        Preprocess.load(tmp_path / "pre.json")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"format": "hsv"}, "format: expected one of 'grey', 'rgb', .*, got 'hsv'"),
        ({"fit": "tile"}, "fit: expected"),
        ({"sise": 3}, "no preprocessing setting 'sise'"),
        ({"size": (0, 5)}, "size: expected whole numbers from 1"),
        ({"size": (1, 2, 3)}, "size: expected"),
        ({"size": 4, "pad": 2}, "leaves nothing"),
        ({"crop": (5, 0, 5, 9)}, "crop: expected"),
        ({"rotate": 45}, "rotate: expected a multiple of 90"),
        ({"color": "bt709"}, "is for YUV, not for rgb"),
        ({"mean": (1, 2)}, "mean: expected one number, or one for each of 3 channels, got 2"),
        ({"std": 0}, "std: expected numbers other than 0"),
        ({"mean": np.nan}, "mean: expected finite"),
    ],
)
def test_names_a_wrong_option(options, words):
    with pytest.raises(foveal.InvalidArgumentError, match=words):
        Preprocess(**options)


@pytest.mark.parametrize(
    ("kind", "images", "words"),
    [
        ("rgb", noise(2, 2, 4), r"expected rgb as \[height, width, 3\], got \[2, 2, 4\]"),
        ("rgb", noise(0, 2, 3), r"got \[0, 2, 3\]"),
        ("rgb", np.zeros((2, 2, 3), "f4"), r"got float32\["),
        ("rgb", [], "at least one frame"),
        ("rgb", [noise(2, 2, 3), noise(3, 2, 3)], "different sizes"),
        ("rgb", Frame(noise(2, 2, 3), crop=(2, 0, 4, 2)), "outside an image 2 wide"),
        ("rgb", Frame(noise(2, 2, 3), size=(2, 2), strides=[5]), "a stride of 5"),
        ("rgb", Frame(noise(2, 2, 3), format="bgr"), "format cannot change"),
        ("rgb", Frame(noise(2, 2, 3), noise(2, 2)), "rgb has no plane 1"),
        ("nv12", noise(4, 4), r"\[height \* 3 / 2, width\]"),
        ("nv12", noise(6, 6, 3), r"got \[6, 6, 3\]"),
    ],
)
def test_names_a_wrong_image(kind, images, words):
    with pytest.raises(foveal.InvalidArgumentError, match=words):
        Preprocess(format=kind)(images)
