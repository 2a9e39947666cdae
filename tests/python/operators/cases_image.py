from functools import partial

import cv2
import numpy as np
from cases_layers import LAST, geometry
from cases_movement import in_layout
from image_oracles import blur, cvt_color, morphology, opencv_resize, pillow_resize, warp
from onnx_cases import f32, i64
from operator_cases import (
    IMAGE,
    MAPS,
    OTHER_IMAGE,
    X,
    by_onnx_runtime,
    call,
    pair,
    refuse,
    saturated,
    table,
)

FLOATS = IMAGE.astype(np.float32) / 255
ALPHA = OTHER_IMAGE[..., 0]
IMAGES = (IMAGE, IMAGE[..., 0], FLOATS)

table(
    "resize",
    opencv_resize,
    *(
        call(image, size=size, mode=mode)
        for image in IMAGES
        for size in ((5, 7), (19, 21))
        for mode in ("bilinear", "nearest", "bicubic", "area")
    ),
    refuse("'size'", IMAGE, size=(1, 2, 3)),
    refuse("empty", IMAGE[:0], size=3),
    rows={},
    grey_levels=1,
)
table(
    "resize",
    pillow_resize,
    *(
        call(image, size=size, mode=mode, antialias=True)
        for image in (IMAGE, FLOATS[..., 0])
        for size in ((4, 5), (19, 7))
        for mode in ("bilinear", "bicubic")
    ),
    refuse("'antialias'", IMAGE, size=3, mode="area", antialias=True),
    rows={},
    half=False,
    grey_levels=1,
)


def resize(
    x,
    size,
    mode="bilinear",
    coordinates="half_pixel",
    rounding="floor",
    aspect="stretch",
    cubic_coefficient=-0.75,
    exclude_outside=False,
):
    return by_onnx_runtime(
        "Resize",
        x,
        None,
        None,
        i64(*size),
        axes=[2, 3],
        mode=mode.removeprefix("bi"),
        coordinate_transformation_mode=coordinates,
        nearest_mode={"half_up": "round_prefer_ceil", "half_down": "round_prefer_floor"}.get(
            rounding, rounding
        ),
        keep_aspect_ratio_policy={"inside": "not_larger", "around": "not_smaller"}.get(
            aspect, aspect
        ),
        cubic_coeff_a=cubic_coefficient,
        exclude_outside=int(exclude_outside),
    )


table(
    "resize",
    lambda x, layout="nhwc", **options: in_layout(resize)(x, layout=layout, **options),
    call(LAST, size=(10, 5)),
    call(MAPS, size=(10, 5), layout="nchw", coordinates="align_corners"),
    call(
        MAPS,
        size=(11, 13),
        layout="nchw",
        mode="bicubic",
        cubic_coefficient=-0.5,
        exclude_outside=True,
    ),
    *(
        call(LAST, size=(14, 6), mode="nearest", coordinates="asymmetric", rounding=r)
        for r in ("floor", "ceil", "half_up", "half_down")
    ),
    call(LAST, size=(14, 27), aspect="inside"),
    call(LAST, size=(14, 27), aspect="around"),
    row_by_row=True,
)


def interp(x, size=None, zoom=1, shrink=1, pad_begin=0, pad_end=0):
    x = x[:, :, -pad_begin : pad_end or None, -pad_begin : pad_end or None].copy()
    return resize(
        x, size or (i64(*x.shape[2:]) - 1) // shrink * zoom + 1, coordinates="align_corners"
    )


table(
    "interp",
    in_layout(interp),
    call(MAPS, size=(4, 13)),
    call(MAPS, zoom=3, pad_begin=-1, pad_end=-2),
    call(LAST, shrink=4, layout="nhwc"),
    refuse("'pad_begin'", MAPS, pad_begin=1),
    refuse("'size'", MAPS, size=3, zoom=2),
    row_by_row=True,
)


def crop_and_resize(images, boxes, indices, size, mode="bilinear", extrapolation_value=0.0):
    crops = [
        by_onnx_runtime(
            "Resize",
            images[index].astype(np.float32),
            f32(*box[:2], 0, *box[2:], 1),
            None,
            i64(*size, images.shape[3]),
            mode=mode.removeprefix("bi"),
            nearest_mode="round_prefer_ceil",
            coordinate_transformation_mode="tf_crop_and_resize",
            extrapolation_value=extrapolation_value,
        )
        for box, index in zip(boxes, indices, strict=True)
    ]
    return np.stack(crops)


BOXES = f32([0, 0, 1, 1], [0.1, 0.7, 0.9, 0.2], [-0.3, 0.4, 0.6, 1.3])
table(
    "crop_and_resize",
    crop_and_resize,
    call(LAST, BOXES, i64(1, 0, 1), size=(4, 5), extrapolation_value=9.0),
    call(IMAGE[None], BOXES, i64(0, 0, 0), size=(1, 4), mode="nearest"),
    refuse("box indices", LAST, BOXES, i64(0, 1, 2), size=2),
    rows={1: 0, 2: 0},
    row_by_row=True,
    half=False,
)


def extract_image_patches(images, size, **window):
    """A convolution in which each filter picks one element of the window."""
    count = np.prod(pair(size)) * images.shape[3]
    picks = np.eye(count, dtype=np.float32).reshape(count, *pair(size), -1).transpose(0, 3, 1, 2)
    return by_onnx_runtime(
        "Conv", images.transpose(0, 3, 1, 2).copy(), picks.copy(), **geometry(**window)
    ).transpose(0, 2, 3, 1)


table(
    "extract_image_patches",
    extract_image_patches,
    call(LAST, size=(2, 3), dilation=2),
    call(LAST, size=(4, 3), stride=2, padding="same"),
    call(LAST, size=3, pads=1),
    refuse("'images'", X, size=2),
    row_by_row=True,
)
TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
table(
    "rotate",
    lambda image, degrees: cv2.rotate(image, TURNS[degrees]),
    *(call(image, degrees=d) for image in IMAGES for d in TURNS),
    refuse("'degrees'", IMAGE, degrees=45),
    rows={},
)
table(
    "rotate",
    lambda image, degrees: np.rot90(image, -degrees // 90),
    call(IMAGE, degrees=-90),
    call(IMAGE, degrees=360),
)
for name, function in (("erode", cv2.erode), ("dilate", cv2.dilate)):
    table(
        name,
        partial(morphology, function),
        *(call(image) for image in (*IMAGES, IMAGE.astype(np.int16))),
        *(call(IMAGE, size=size) for size in (*range(1, 10), 40, (2, 5))),
        call(FLOATS, size=4, iterations=2),
        call(IMAGE, iterations=0),
        refuse("'size'", IMAGE, size=0),
        refuse("'image'", MAPS),
        row_by_row=True,
    )
table(
    "box_blur",
    blur,
    *(call(image, size=size) for image in IMAGES for size in (3, (4, 7), (5, 1), 31)),
    refuse("'size'", IMAGE, size=5000),
    row_by_row=True,
    grey_levels=1,
)
table(
    "gaussian_blur",
    partial(blur, gaussian=True),
    *(call(image, size=size) for image in IMAGES for size in (3, 5, (7, 9), 11)),
    *(call(image, sigma=sigma) for image in IMAGES for sigma in (0.8, (2.5, 1))),
    call(IMAGE, size=5, sigma=3),
    refuse("odd", IMAGE, size=4),
    refuse("'sigma'", IMAGE),
    refuse("'sigma'", IMAGE, sigma=1e9),
    row_by_row=True,
    grey_levels=1,
)
TILT = np.array([[0.93, 0.31, -1.27], [-0.27, 1.13, 2.21], [0.011, -0.007, 1]])
for name, matrix in (("warp_affine", TILT[:2]), ("warp_perspective", TILT)):
    table(
        name,
        warp,
        *(call(image, matrix) for image in IMAGES),
        call(IMAGE, matrix, size=(12, 7), border="edge", inverse=True),
        call(FLOATS, matrix, mode="nearest", fill=0.5),
        refuse("matrix", IMAGE, np.eye(2)),
        refuse("empty", IMAGE[:0], matrix, size=2),
        rows={},
        atol=1e-4,
        grey_levels=1,
    )
EVEN = IMAGE[:8, :12]
PLANAR = IMAGE[:, :12, 0]
table(
    "cvt_color",
    cvt_color,
    *(call(image, dst=dst) for image in (IMAGE, FLOATS) for dst in ("bgr", "grey", "bgra")),
    call(IMAGE[..., 0], src="grey"),
    call(np.dstack([IMAGE, ALPHA]), src="rgba", dst="bgra"),
    *(
        call(PLANAR, src=src, dst=dst)
        for src in ("nv12", "nv21", "i420")
        for dst in ("rgb", "bgra")
    ),
    call(PLANAR, src="nv12", dst="grey"),
    call(PLANAR.ravel(), src="i420", size=(6, 12)),
    call(EVEN[..., :2], src="yuyv", dst="bgr"),
    *(call(EVEN, dst=dst, standard="bt601") for dst in ("i420", "yuyv")),
    refuse("height * 3 / 2", EVEN[..., 0], src="nv12"),
    refuse("plane 1", PLANAR, PLANAR, src="nv12"),
    refuse("[height, width, 4]", IMAGE, src="rgba"),
    refuse("uint8", FLOATS, dst="ayuv"),
    rows={},
    grey_levels=1,
)
table(
    "threshold",
    lambda image, thresh=0, max_value=255, inverse=False: cv2.threshold(
        image, thresh, max_value, cv2.THRESH_BINARY_INV if inverse else cv2.THRESH_BINARY
    )[1],
    *(call(IMAGE, thresh=thresh) for thresh in (25, 99.6, -0.5, 255)),
    call(IMAGE, thresh=100, max_value=300, inverse=True),
    call(X, max_value=1),
    refuse("'image'", IMAGE > 0),
    row_by_row=True,
)
EVERY_PAIR = np.indices((256, 256), np.uint8)
PIXELS = {"rows": {0: 0, 1: 0, 2: 0}, "row_by_row": True}
table(
    "premultiply_alpha",
    lambda image, alpha: cv2.cvtColor(np.dstack([image, alpha]), cv2.COLOR_RGBA2mRGBA)[..., :3],
    call(IMAGE, ALPHA),
    call(np.dstack([EVERY_PAIR[0]] * 3), EVERY_PAIR[1, ..., None]),
    refuse("'alpha'", IMAGE, ALPHA[1:]),
    refuse("'image'", FLOATS, ALPHA),
    **PIXELS,
)


def blend(image, mask, background):
    y = image * mask[..., None] + background * (1 - mask[..., None])
    return saturated(y) if image.dtype == np.uint8 else y


table(
    "alpha_blend",
    lambda image, alpha, frame: blend(image, alpha / 255, frame),
    call(IMAGE, ALPHA, OTHER_IMAGE),
    refuse("'frame'", IMAGE, ALPHA, FLOATS),
    **PIXELS,
)
table(
    "replace_background",
    blend,
    call(IMAGE, FLOATS[..., 1], OTHER_IMAGE),
    call(FLOATS, FLOATS[..., 1], 1 - FLOATS),
    refuse("'mask'", IMAGE, ALPHA, OTHER_IMAGE),
    grey_levels=1,
    **PIXELS,
)
