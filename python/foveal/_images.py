"""Image files."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from foveal import _native
from foveal._errors import InvalidArgumentError
from foveal._types import Path, Source, path_or_content

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


def read_image(
    source: Source,
    *,
    min_size: int | tuple[int, int] | None = None,
    keep_depth: bool = False,
    max_pixels: int | None = None,
) -> NDArray[Any]:
    """Reads a JPEG, PNG or WebP, from a path or bytes, as upright uint8 RGB of [height, width, 3].

    With `min_size`, a JPEG is decoded at the least of 1/8, 1/4, 1/2 and its whole size that is that
    high and wide. With `keep_depth`, a file of 16 bits gives uint16. An image of more than
    `max_pixels`, 2**28 by default, is refused unread.
    """
    least = (0, 0) if min_size is None else height_and_width("min_size", min_size)
    return _native.read_image(path_or_content(source), max_pixels or 0, keep_depth, *least)


def write_image(path: Path, image: ArrayLike, *, quality: int = 90) -> None:
    """Writes uint8 grey, RGB or RGBA as the JPEG, PNG or WebP that the path's extension names.

    `quality` is from 1 to 100. PNG is lossless, and so is WebP at 100.
    """
    _native.write_image(os.fsdecode(path), image, quality)


def height_and_width(name: str, size: int | tuple[int, int]) -> tuple[int, int]:
    extents = np.ravel(size)
    if extents.size not in (1, 2) or extents.dtype.kind not in "iu" or extents.min() < 1:
        raise InvalidArgumentError(f"{name}: expected positive (height, width), got {size}")
    return int(extents[0]), int(extents[-1])
