"""From an image file to a model's input."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from foveal import _native
from foveal._errors import InvalidArgumentError
from foveal._types import Source, path_or_content

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

Format = Literal["rgb", "bgr", "grey"]


def read_image(
    source: Source, *, keep_depth: bool = False, max_pixels: int | None = None
) -> NDArray[Any]:
    """Reads a JPEG or PNG, from a path or bytes, as upright uint8 RGB of [height, width, 3].

    With `keep_depth`, a file of 16 bits gives uint16. An image of more than `max_pixels`, 2**28 by
    default, is refused unread.
    """
    return _native.read_image(path_or_content(source), max_pixels or 0, keep_depth)


class Preprocess:
    """Turns a uint8 image, [height, width, channels], into a float32 batch of one.

    `format` describes the image, and `to` the result: RGB unless the image is grey. `size` is
    (height, width). `fit="crop"` keeps the proportions and cuts out the centre. The result is
    (pixel - mean) / std, for pixels of 0 to 255.
    """

    def __init__(
        self,
        *,
        format: Format = "rgb",
        to: Format | None = None,
        size: int | tuple[int, int] | None = None,
        fit: Literal["stretch", "crop"] = "stretch",
        mean: float | Sequence[float] = 0,
        std: float | Sequence[float] = 1,
        layout: Literal["nchw", "nhwc"] = "nchw",
    ) -> None:
        height, width = (0, 0) if size is None else _height_and_width(size)
        means, stds = np.ravel(mean).tolist(), np.ravel(std).tolist()
        self._model = _native.preprocess(format, to or "", height, width, fit, layout, means, stds)

    def __call__(self, image: ArrayLike) -> NDArray[np.float32]:
        batch: NDArray[np.float32] = self._model.run({"image": image})["batch"]
        return batch


def _height_and_width(size: int | tuple[int, int]) -> tuple[int, int]:
    extents = np.ravel(size)
    if extents.size not in (1, 2) or extents.dtype.kind not in "iu" or extents.min() < 1:
        raise InvalidArgumentError(f"size: expected positive (height, width), got {size}")
    return int(extents[0]), int(extents[-1])
