"""Arrays over memory that something else owns."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foveal import _native

# DLPack's types of device.
_CPU, _CUDA, _OTHER = 1, 2, 12


def map_tensor(
    file: int | io.IOBase,
    dtype: Any,
    shape: Sequence[int],
    *,
    offset: int = 0,
    writable: bool = True,
) -> NDArray[Any]:
    """An array over an open file or shared memory, which may then be closed but must not shrink."""
    descriptor = file if isinstance(file, int) else file.fileno()
    array = _native.map_tensor(dtype, shape, descriptor, offset, writable)
    if not writable:
        array.flags.writeable = False
    return array


class DLPackSource:
    """What `from_dlpack` takes in any library."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        # No work on a tensor outlasts its call, so the consumer's stream has nothing to wait for.
        array, place = self._array, self.__dlpack_device__()
        if dl_device is not None and tuple(dl_device) != place:
            if tuple(dl_device) != (_CPU, 0) or copy is False:
                raise BufferError(f"the tensor lies on DLPack device {place}, not on {dl_device}")
            array = array.numpy()
        elif copy:
            array = np.array(array)
            if place[0] != _CPU:
                array = _native.to_device(array, self._array.device)
        elif place[0] == _OTHER:
            raise BufferError(f"a tensor on '{array.device}' cannot be shared through DLPack")
        return _native.dlpack_capsule(array)

    def __dlpack_device__(self) -> tuple[int, int]:
        if not isinstance(self._array, _native.DeviceTensor):
            return _CPU, 0
        backend, index = self._array.device.split(":")
        return _CUDA if backend == "cuda" else _OTHER, int(index)


def to_dlpack(array: Any) -> DLPackSource:
    """Offers an array through DLPack, as NumPy does for every type but bfloat16."""
    return DLPackSource(array)
