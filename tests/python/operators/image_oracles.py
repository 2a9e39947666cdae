"""OpenCV and Pillow, called with the arguments of Foveal's image operators."""

import cv2
import numpy as np
from operator_cases import pair
from PIL import Image

MODES = {
    "bilinear": cv2.INTER_LINEAR,
    "nearest": cv2.INTER_NEAREST,
    "bicubic": cv2.INTER_CUBIC,
    "area": cv2.INTER_AREA,
}


def opencv_resize(image, size, mode="bilinear"):
    return cv2.resize(image, size[::-1], interpolation=MODES[mode])


def pillow_resize(image, size, mode, antialias):
    assert antialias
    return np.asarray(Image.fromarray(image).resize(size[::-1], Image.Resampling[mode.upper()]))


def morphology(function, image, size=3, iterations=1):
    element = np.ones(pair(size), np.uint8)
    return function(image, element, iterations=iterations, borderType=cv2.BORDER_REPLICATE)


def blur(image, size=0, sigma=0, gaussian=False):
    if not gaussian:
        return cv2.blur(image, pair(size)[::-1])
    return cv2.GaussianBlur(image, pair(size)[::-1], pair(sigma)[1], sigmaY=pair(sigma)[0])


def warp(image, matrix, size=None, mode="bilinear", border="constant", fill=0, inverse=False):
    return (cv2.warpAffine if len(matrix) == 2 else cv2.warpPerspective)(
        image,
        matrix,
        (size or image.shape[:2])[::-1],
        flags=MODES[mode] | cv2.WARP_INVERSE_MAP * inverse,
        borderMode=cv2.BORDER_CONSTANT if border == "constant" else cv2.BORDER_REPLICATE,
        borderValue=[fill] * 4,
    )


def cvt_color(image, src="rgb", dst="rgb", standard="bt601", size=None):
    assert standard == "bt601"
    if size:
        image = image.reshape(-1, size[1])
    yuv = {"nv12", "nv21", "i420", "yuyv"}
    name = (
        f"yuv2{dst}_{src}" if src in yuv else f"{src}2yuv_{dst}" if dst in yuv else f"{src}2{dst}"
    )
    code = getattr(cv2, "COLOR_" + name.replace("grey", "gray").upper())
    return cv2.cvtColor(np.ascontiguousarray(image), code)
