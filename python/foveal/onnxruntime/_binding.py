"""Values and bindings, over NumPy arrays in the host's memory."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from foveal._errors import InvalidArgumentError, UnsupportedError
from foveal.onnxruntime._descriptions import tensor_type

if TYPE_CHECKING:
    from foveal.onnxruntime._session import InferenceSession


def _require_host(device_type: str) -> None:
    if device_type != "cpu":
        raise UnsupportedError(f"values lie on 'cpu', not {device_type!r}: a run copies them over")


def _array_at(address: int, element_type: DTypeLike, shape: Sequence[int]) -> NDArray[Any]:
    dtype = np.dtype(element_type)
    memory = (ctypes.c_byte * (math.prod(shape) * dtype.itemsize)).from_address(address)
    return np.frombuffer(memoryview(memory), dtype).reshape(shape)


class OrtValue:
    """An array, a list of arrays for a sequence, or `None` for an empty optional."""

    def __init__(self, content: Any) -> None:
        self._content = content

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: NDArray[Any], device_type: str = "cpu", device_id: int = 0
    ) -> OrtValue:
        _require_host(device_type)
        return cls(np.asarray(numpy_obj, order="C"))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: DTypeLike,
        device_type: str = "cpu",
        device_id: int = 0,
    ) -> OrtValue:
        return cls.ortvalue_from_numpy(np.zeros(shape, element_type), device_type)

    def numpy(self) -> NDArray[Any]:
        if not isinstance(self._content, np.ndarray):
            raise InvalidArgumentError("the value is not a tensor")
        return self._content

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        array = np.asarray(self.numpy(), dtype)
        return array.copy() if copy else array

    def update_inplace(self, np_arr: NDArray[Any]) -> None:
        _copy_into(self.numpy(), np_arr, "update_inplace")

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_type(self) -> str:
        return tensor_type(self.numpy().dtype)

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return self._content is not None

    def is_tensor(self) -> bool:
        return isinstance(self._content, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._content, list)

    def is_sparse_tensor(self) -> bool:
        return False


def _copy_into(target: NDArray[Any], source: NDArray[Any], place: str) -> None:
    if (target.dtype, target.shape) != (source.dtype, source.shape):
        raise InvalidArgumentError(
            f"{place}: {source.dtype}{list(source.shape)} does not fit "
            f"{target.dtype}{list(target.shape)}"
        )
    np.copyto(target, source)


class IOBinding:
    """The inputs and outputs of runs to come. Results are copied into bound memory."""

    def __init__(self, session: InferenceSession) -> None:
        self._inputs: dict[str, Any] = {}
        self._targets: dict[str, OrtValue | None] = {}
        self._outputs: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any]) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue._content

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        _require_host(device_type)
        self._inputs[name] = _array_at(buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._targets[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        if buffer_ptr is None:
            self._targets[name] = None
            return
        _require_host(device_type)
        if element_type is None or shape is None:
            raise InvalidArgumentError(f"output {name!r}: a buffer needs element_type and shape")
        self._targets[name] = OrtValue(_array_at(buffer_ptr, element_type, shape))

    def get_outputs(self) -> list[OrtValue]:
        return list(self._outputs)

    def copy_outputs_to_cpu(self) -> list[NDArray[Any]]:
        return [value.numpy().copy() for value in self._outputs]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._targets.clear()
        self._outputs.clear()

    def synchronize_inputs(self) -> None:
        """A run has finished when it returns, so there is nothing to wait for."""

    synchronize_outputs = synchronize_inputs

    def _deliver(self, results: Sequence[Any]) -> None:
        outputs = []
        for (name, target), result in zip(self._targets.items(), results, strict=True):
            if target is not None:
                _copy_into(target.numpy(), result, f"output {name!r}")
            outputs.append(target or OrtValue(result))
        self._outputs = outputs
