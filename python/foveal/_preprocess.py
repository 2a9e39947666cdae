"""From pixels to a model's input."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict

import numpy as np

from foveal import _native, _pickling
from foveal._errors import InvalidArgumentError
from foveal._images import height_and_width
from foveal._types import Path

if TYPE_CHECKING:
    from typing import Unpack

    from numpy.typing import ArrayLike, DTypeLike, NDArray


class ImageSettings(TypedDict, total=False):
    """Those that may differ from image to image."""

    swap_channels: bool
    color: Literal["bt601", "bt601_full", "bt709", "bt709_full"]
    matrix: ArrayLike
    input_bias: ArrayLike
    output_bias: ArrayLike
    crop: ArrayLike
    rotate: int
    flip: bool
    fit: Literal["stretch", "crop", "letterbox"]
    resize_to: int | tuple[int, int]
    anchor: Literal["centre", "centre_floor", "corner"]
    pad: int | tuple[int, int, int, int]
    border: Literal["constant", "edge", "mirror"]
    fill: ArrayLike
    to: Literal["rgb", "bgr", "grey"]
    mean: ArrayLike
    std: ArrayLike
    scale: float
    zero_point: int


class Settings(ImageSettings, total=False):
    input: str
    format: str
    size: int | tuple[int, int] | None
    interpolation: Literal["nearest", "bilinear", "area", "antialias", "bicubic"]
    layout: Literal["nchw", "nhwc", "chw", "hwc"]
    dtype: DTypeLike


class Frame:
    """One image of a batch, read where it lies, with any settings of its own.

    `planes` is one array, or one for each plane. With `size`, they may be flat buffers, whose rows
    are `strides` bytes apart.
    """

    def __init__(
        self,
        *planes: Any,
        size: tuple[int, int] | None = None,
        strides: Sequence[int] = (),
        **settings: Unpack[ImageSettings],
    ) -> None:
        if not 1 <= len(planes) <= 3 or len(strides) > 3:
            raise InvalidArgumentError(
                f"expected 1 to 3 planes, got {len(planes)} with {len(strides)} strides"
            )
        self.planes = [_bytes_of(plane) for plane in planes]
        self.size = None if size is None else height_and_width("size", size)
        self.strides = [int(stride) for stride in strides]
        self.settings = settings


class Preprocess:
    """Turns uint8 images into a batch: by default float32 [N, 3, height, width].

    The result is (pixel - mean) / std, for pixels of 0 to 255. docs/preprocessing.md explains the
    settings. Call it, or give it to `foveal.load`.
    """

    def __init__(
        self, *, threads: int | None = None, device: str = "cpu", **settings: Unpack[Settings]
    ) -> None:
        self._threads, self._device = threads or 0, device
        self._model, self.json = _native.preprocess(_to_json(settings), self._threads, self._device)

    def __getstate__(self) -> tuple[int, dict[str, Any]]:
        return _pickling.FORMAT, {
            name: value for name, value in vars(self).items() if name != "_model"
        }

    def __setstate__(self, state: tuple[int, dict[str, Any]]) -> None:
        _pickling.check_format(state[0])
        self._device = "cpu"  # A pickle need not name one.
        vars(self).update(state[1])
        self._model, self.json = _native.preprocess(self.json, self._threads, self._device)

    @classmethod
    def load(cls, path: Path, **changes: Unpack[Settings]) -> Preprocess:
        """Reads an ONNX file's metadata, a JSON file or a Hugging Face preprocessor_config.json."""
        settings = _from_json(_native.read_preprocess(os.fsdecode(path)))
        settings.update(changes)
        return cls(**settings)

    def save(self, model: Path, target: Path | None = None) -> None:
        """Puts the settings in the metadata of an ONNX file, or of a copy of it at `target`."""
        _native.save_preprocess(self._model, os.fsdecode(model), os.fsdecode(target or model))

    @property
    def settings(self) -> dict[str, Any]:
        """Those that are set."""
        return _from_json(self.json)

    def __repr__(self) -> str:
        return f"Preprocess({', '.join(f'{k}={v!r}' for k, v in self.settings.items())})"

    def __call__(
        self,
        images: ArrayLike | Frame | Sequence[ArrayLike | Frame],
        *,
        output_device: str | None = None,
    ) -> Any:
        return self._model.run({"image": images}, output_device=output_device)["batch"]

    def map_points(self, points: ArrayLike, image: ArrayLike | Frame) -> NDArray[np.float32]:
        """Where points [..., (x, y)], in pixels of the result, lie in the image."""
        return self._mapped(points, image, 2)

    def map_boxes(self, boxes: ArrayLike, image: ArrayLike | Frame) -> NDArray[np.float32]:
        """The same for boxes [..., (left, top, right, bottom)], which are cut to the image."""
        return self._mapped(boxes, image, 4)

    def _mapped(self, given: ArrayLike, image: ArrayLike | Frame, n: int) -> NDArray[np.float32]:
        places = np.array(given, np.float32, order="C")
        if places.shape[-1:] != (n,) and places.size > 0:
            raise InvalidArgumentError(f"expected a last axis of {n}, got shape {places.shape}")
        _native.map_places(self._model, image, places, n == 4)
        return places


class Described(NamedTuple):
    """A frame as the native module reads it."""

    planes: list[tuple[NDArray[np.uint8] | None, int, int]]  # With their strides and sizes.
    size: tuple[int, ...] | None
    settings: str


def describe(images: Any, fixed: str) -> list[Described]:
    """The frames that stand for an image or a list of them, under the `fixed` settings."""
    # The chroma planes of I420 have two rows in each row of an array, so it cannot have gaps.
    allows_gaps = json.loads(fixed).get("format") != "i420"
    copies: dict[int, NDArray[np.uint8]] = {}

    def plane(array: NDArray[np.uint8], keeps_gaps: bool) -> tuple[NDArray[np.uint8], int, int]:
        has_rows = array.ndim > 1 and array[0].flags.c_contiguous
        if not array.flags.c_contiguous and not (
            keeps_gaps and has_rows and array.strides[0] >= array[0].size
        ):
            if id(array) not in copies:
                copies[id(array)] = np.ascontiguousarray(array)
            array = copies[id(array)]
        if array.ndim < 2:
            return array, 0, array.size
        stride = array[0].size if array.flags.c_contiguous else array.strides[0]
        return array, stride, (len(array) - 1) * stride + array[0].size

    def described(frame: Frame) -> Described:
        is_single = len(frame.planes) == 1
        planes: list[tuple[NDArray[np.uint8] | None, int, int]] = [
            plane(array, allows_gaps or not is_single) for array in frame.planes
        ]
        planes += [(None, 0, 0)] * (len(frame.strides) - len(planes))
        for i, stride in enumerate(frame.strides):
            planes[i] = planes[i][0], stride, planes[i][2]
        size = frame.size
        if size is None and not is_single and frame.planes[0].ndim > 1:
            size = frame.planes[0].shape[:2]
        return Described(planes, size, _to_json(frame.settings) if frame.settings else "")

    batch = images if isinstance(images, list | tuple) else [images]
    frames = [image if isinstance(image, Frame) else Frame(image) for image in batch]
    return [described(frame) for frame in frames]


def _bytes_of(plane: Any) -> NDArray[np.uint8]:
    array = np.frombuffer(plane, np.uint8) if isinstance(plane, bytes) else np.asarray(plane)
    if array.dtype != np.uint8 or array.size == 0:
        raise InvalidArgumentError(
            f"expected an image of uint8, got {array.dtype}{list(array.shape)}"
        )
    return array


def _from_json(text: str) -> dict[str, Any]:
    return {name: value for name, value in json.loads(text).items() if name != "version"}


def _to_json(settings: Mapping[str, Any]) -> str:
    def plain(name: str, value: Any) -> Any:
        if isinstance(value, str) or value is None:
            return value
        if name == "dtype":
            return np.dtype(value).name
        numbers = np.asarray(value)
        if numbers.dtype.kind not in "biuf" or not np.isfinite(numbers).all():
            raise InvalidArgumentError(f"{name}: expected finite numbers, got {value!r}")
        return numbers.ravel().tolist()

    return json.dumps({name: plain(name, value) for name, value in settings.items()})
