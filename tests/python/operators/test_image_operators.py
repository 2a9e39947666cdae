"""The image operators on frames that fill their kernels' vectors, regions, and fused chains."""

from functools import partial

import cv2
import numpy as np
import pytest
from image_oracles import blur, cvt_color, morphology, opencv_resize, pillow_resize, warp
from operator_cases import sample, saturated

import foveal
from foveal import ops

TURN = np.array([[0.83, 0.41, -9.3], [-0.39, 0.91, 30.7], [0.0007, -0.0004, 1]])
CASES = [
    *(
        (ops.resize, opencv_resize, {"size": size, "mode": mode})
        for mode in ("bilinear", "nearest", "bicubic", "area")
        for size in ((45, 101), (13, 17), (131, 333), (200, 50), (90, 77), (31, 202))
    ),
    *((ops.erode, partial(morphology, cv2.erode), {"size": size}) for size in (3, 8, (1, 23))),
    *((ops.dilate, partial(morphology, cv2.dilate), {"size": size}) for size in (5, (30, 70))),
    *((ops.box_blur, blur, {"size": size}) for size in (2, 5, (43, 3), 63, 99)),
    *((ops.gaussian_blur, partial(blur, gaussian=True), {"sigma": s}) for s in (0.5, 1.7, 9)),
    (ops.warp_affine, warp, {"matrix": TURN[:2], "fill": 77}),
    (ops.warp_perspective, warp, {"matrix": TURN, "size": (100, 300), "border": "edge"}),
    *(
        (ops.rotate, lambda x, degrees: np.rot90(x, -degrees // 90), {"degrees": d})
        for d in (90, 180, 270)
    ),
]


def assert_within(levels, actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(actual.astype(float), expected, rtol=0, atol=levels)


@pytest.mark.parametrize("channels", [(), (3,), (4,)])
@pytest.mark.parametrize(("operator", "oracle", "attributes"), CASES)
def test_a_region_of_a_frame_agrees_with_opencv(operator, oracle, attributes, channels):
    attributes = dict(attributes)
    matrix = [attributes.pop("matrix")] if "matrix" in attributes else []
    frame = sample(0, 100, 220, *channels, dtype=np.uint8)
    for pixels, levels in ((frame, 1), (frame.astype(np.float32), 0.05)):
        region = pixels[3:93, 7:209]
        expected = oracle(region.copy(), *matrix, **attributes)
        assert_within(levels, operator(region, *matrix, **attributes), expected)
    halves = operator(region.astype(np.float16), *matrix, **attributes)
    assert_within(0.2, halves, expected.astype(np.float16))


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("size", [(24, 31), (150, 77), (7, 400)])
def test_antialiasing_agrees_with_pillow(mode, size):
    image = sample(0, 97, 203, 3, dtype=np.uint8)
    options = {"size": size, "mode": mode, "antialias": True}
    assert_within(1, ops.resize(image, **options), pillow_resize(image, **options))


@pytest.mark.parametrize(
    ("src", "dst", "shape"),
    [
        *((src, dst, (54, 202)) for src in ("nv12", "nv21", "i420") for dst in ("bgr", "rgba")),
        ("yuyv", "rgb", (9, 202, 2)),
        *(("bgr", dst, (12, 202, 3)) for dst in ("rgb", "rgba", "grey", "i420", "yuyv")),
        *(("bgra", dst, (9, 203, 4)) for dst in ("rgb", "rgba", "grey")),
        ("grey", "bgr", (9, 203)),
    ],
)
def test_colours_agree_with_opencv(src, dst, shape):
    image = sample(0, *shape, dtype=np.uint8)
    assert_within(1, ops.cvt_color(image, src=src, dst=dst), cvt_color(image, src, dst))


@pytest.mark.parametrize("standard", ["bt601", "bt601_full", "bt709", "bt709_full"])
@pytest.mark.parametrize("layout", ["nv12", "nv21", "nv16", "i420", "yuyv", "ayuv"])
def test_blocks_of_one_colour_come_back_from_yuv(layout, standard):
    image = sample(0, 5, 40, 3, dtype=np.uint8).repeat(2, 0).repeat(2, 1)
    encoded = ops.cvt_color(image, dst=layout, standard=standard)
    assert_within(2, ops.cvt_color(encoded, src=layout, standard=standard), image)
    direct = ops.cvt_color(image, dst="nv12", standard=standard)
    assert_within(1, ops.cvt_color(encoded, src=layout, dst="nv12"), direct)


def test_bt709_has_the_levels_of_its_colour_bars():
    bars = np.uint8([[[255, 255, 255], [255, 0, 0], [0, 255, 0], [0, 0, 255]]])
    expected = [[255, 235, 128, 128], [255, 63, 102, 240], [255, 173, 42, 26], [255, 32, 240, 118]]
    assert ops.cvt_color(bars, dst="ayuv", standard="bt709")[0].tolist() == expected


def test_alpha_survives_yuv():
    image = sample(0, 3, 70, 4, dtype=np.uint8)
    encoded = ops.cvt_color(image, src="rgba", dst="ayuv")
    assert_within(0, ops.cvt_color(encoded, src="ayuv", dst="argb")[..., 0], image[..., 3])


def test_nv12_planes_with_strides_of_their_own():
    luma, chroma = np.full((2, 8), 170, np.uint8), np.full((1, 6), 170, np.uint8)
    luma[:, :4] = [[16, 235, 81, 81], [235, 16, 81, 81]]
    chroma[:, :4] = [128, 128, 90, 240]
    black, white, red = [0] * 3, [255] * 3, [254, 0, 0]
    rgb = ops.cvt_color(luma[:, :4], chroma[:, :4], src="nv12")
    assert_within(2, rgb, np.uint8([[black, white, red, red], [white, black, red, red]]))
    assert_within(0, rgb, ops.cvt_color(np.vstack([luma[:, :4], chroma[:, :4]]), src="nv12"))


def test_chroma_of_an_odd_size_rounds_up():
    luma, chroma = (
        np.full((3, 3), 81, np.uint8),
        np.uint8([[128, 128, 90, 240], [240, 110, 54, 34]]),
    )
    upper, lower = [[76] * 3, [76] * 3, [254, 0, 0]], [[47, 46, 255], [47, 46, 255], [0, 181, 0]]
    rgb = ops.cvt_color(luma, chroma, src="nv12")
    assert_within(2, rgb, np.uint8([upper, upper, lower]))
    encoded = ops.cvt_color(rgb, dst="i420")
    assert encoded.shape == (17,)
    assert_within(2, ops.cvt_color(encoded, src="i420", size=(3, 3)), rgb)


@pytest.mark.parametrize("channels", [(), (3,), (4,)])
def test_alpha_blending_is_exact(channels):
    front, back = (sample(seed, 7, 333, *channels, dtype=np.uint8) for seed in (0, 1))
    alpha = sample(2, 7, 333, dtype=np.uint8)
    share = (alpha[..., None] if channels else alpha) / 255
    assert_within(
        0, ops.alpha_blend(front, alpha, back), saturated(front * share + back * (1 - share))
    )


@pytest.mark.parametrize(
    "matrix", [np.zeros((2, 3)), np.full((2, 3), np.nan), np.eye(2, 3) * 1e-30]
)
def test_a_degenerate_warp_gives_the_fill(matrix):
    warped = ops.warp_affine(sample(0, 40, 40, 3, dtype=np.uint8), matrix, fill=9)
    assert (warped.reshape(-1, 3)[1:] == 9).all()


def motion(a, b):
    return ops.erode(ops.threshold(ops.abs_diff(a, b), thresh=25), size=5)


def edges(a, b):
    blurred = ops.gaussian_blur(ops.cvt_color(ops.add(a, b), dst="grey"), size=5)
    return ops.resize(ops.sub(ops.dilate(blurred), blurred), size=(301, 1700))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("chain", [motion, edges])
def test_a_fused_chain_gives_what_its_steps_give(chain, threads):
    a, b = (sample(seed, 1081, 1921, 3, dtype=np.uint8) for seed in (0, 1))
    before = foveal.threads()
    foveal.set_threads(threads)
    try:
        np.testing.assert_array_equal(foveal.fuse(chain)(a, b), chain(a, b))
    finally:
        foveal.set_threads(before)


def test_frames_that_bypass_the_cache_agree_with_opencv():
    a, b = (sample(seed, 2161, 3841, 3, dtype=np.uint8) for seed in (0, 1))
    assert np.array_equal(ops.add(a, b), cv2.add(a, b))
    weighted = ops.add_weighted(a, b, alpha=0.3, beta=0.7)
    assert cv2.absdiff(weighted, cv2.addWeighted(a, 0.3, b, 0.7, 0)).max() <= 1


def test_a_region_may_be_one_column():
    column = sample(0, 40, 9, dtype=np.uint8)[:, 4:5]
    assert_within(0, ops.cvt_color(column, src="grey"), np.dstack([column] * 3))
    assert_within(0, ops.premultiply_alpha(column, column), saturated(column / 255 * column))


def test_a_region_can_be_filtered_in_place():
    frame = sample(0, 50, 120, 3, dtype=np.uint8)
    expected = frame.copy()
    expected[5:40, 10:110] = cv2.dilate(frame[5:40, 10:110].copy(), np.ones((3, 3), np.uint8))
    ops.dilate(frame[5:40, 10:110], out=frame[5:40, 10:110])
    np.testing.assert_array_equal(frame, expected)
