"""The photos that scikit-image ships, as files and as network inputs."""

from collections.abc import Sequence
from importlib import resources
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

CAT = "chelsea.png"
FACE = "astronaut.png"
TEXT = "page.png"
VARIED = (
    CAT,
    FACE,
    "coffee.png",
    "rocket.jpg",
    "motorcycle_left.png",
    "camera.png",
    "ihc.png",
    "retina.jpg",
)

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)


def photo_path(name: str) -> Path:
    return Path(str(resources.files("skimage") / "data" / name))


def photo_batch(
    names: Sequence[str],
    size: tuple[int, int],
    mean: float | Sequence[float] = IMAGENET_MEAN,
    std: float | Sequence[float] = IMAGENET_STD,
    *,
    bgr: bool = False,
) -> NDArray[np.float32]:
    """The photos, centre-cropped to `size` and normalised, as [batch, 3, height, width]."""
    images = [Image.open(photo_path(name)).convert("RGB") for name in names]
    return image_batch(images, size, mean, std, bgr=bgr)


def image_batch(
    images: Sequence[Image.Image],
    size: tuple[int, int],
    mean: float | Sequence[float],
    std: float | Sequence[float],
    *,
    bgr: bool = False,
) -> NDArray[np.float32]:
    crops = [ImageOps.fit(image, size[::-1]) for image in images]
    pixels = np.stack([np.asarray(crop) for crop in crops])
    if bgr:
        pixels = pixels[..., ::-1]
    normalised = (pixels - np.asarray(mean)) / np.asarray(std)
    return np.ascontiguousarray(normalised.transpose(0, 3, 1, 2), dtype=np.float32)
