"""Arrays over memory that something else owns."""

import io
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from foveal import _native

_DLPACK_CPU = 1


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

    def __dlpack__(self, *, stream: None = None) -> Any:
        return _native.dlpack_capsule(self._array)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU, 0


def to_dlpack(array: Any) -> DLPackSource:
    """Offers an array through DLPack, as NumPy does for every type but bfloat16."""
    return DLPackSource(array)
