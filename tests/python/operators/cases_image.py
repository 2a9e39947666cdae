import cv2
import numpy as np
from cases_layers import LAST, geometry
from cases_movement import in_layout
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
OPENCV_MODES = {
    "bilinear": cv2.INTER_LINEAR,
    "nearest": cv2.INTER_NEAREST,
    "bicubic": cv2.INTER_CUBIC,
}

table(
    "resize",
    lambda image, size, mode="bilinear": cv2.resize(
        image, size[::-1], interpolation=OPENCV_MODES[mode]
    ),
    *(
        call(image, size=size, mode=mode)
        for image in IMAGES
        for size in ((5, 7), (19, 21))
        for mode in OPENCV_MODES
    ),
    refuse("'size'", IMAGE, size=(1, 2, 3)),
    refuse("empty", IMAGE[:0], size=3),
    rows={},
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
table(
    "erode",
    lambda image, size=3, iterations=1: cv2.erode(
        image,
        np.ones((size, size), np.uint8),
        iterations=iterations,
        borderType=cv2.BORDER_REPLICATE,
    ),
    *(call(image) for image in IMAGES),
    *(call(IMAGE, size=size) for size in (*range(1, 10), 40)),
    call(FLOATS, size=4, iterations=2),
    call(IMAGE, iterations=0),
    refuse("'size'", IMAGE, size=0),
    refuse("'image'", MAPS),
    row_by_row=True,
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
