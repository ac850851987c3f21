"""ONNX Runtime's OrtValue and IOBinding. Any device but "cpu" means pumice's."""

import ctypes
import math
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from pumice._errors import InputError
from pumice._ort_options import device_for
from pumice._ports import onnx_type
from pumice._session import Session
from pumice._tensor import Tensor

Data = NDArray[Any] | Tensor

# A Tensor has no address, so OrtValue.data_ptr gives its id, and these are the ids given out.
_handles: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()


class OrtValue:
    """A NumPy array, or a Tensor on the device."""

    def __init__(self, data: Data) -> None:
        self._data = data

    @staticmethod
    def ortvalue_from_numpy(
        numpy_obj: NDArray[Any], /, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        """On the CPU it shares the array's memory; on the device it is a copy."""
        array = np.asarray(numpy_obj)
        return OrtValue(
            array if device_type == "cpu" else Tensor(array, device=device_for(device_id))
        )

    @staticmethod
    def ortvalue_from_shape_and_type(
        shape: Sequence[int], element_type: DTypeLike, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        """Zeros."""
        return OrtValue.ortvalue_from_numpy(np.zeros(shape, element_type), device_type, device_id)

    def numpy(self) -> NDArray[Any]:
        """The array itself, or a copy from the device."""
        return np.asarray(self._data)

    def update_inplace(self, data: "ArrayLike | OrtValue") -> None:
        """Replaces its elements by as many of the same type."""
        array = data.numpy() if isinstance(data, OrtValue) else np.asarray(data)
        if (array.dtype, array.shape) != (self._data.dtype, self._data.shape):
            ours = f"{self._data.dtype}{self.shape()}"
            raise InputError(f"an OrtValue of {ours} cannot take {array.dtype}{list(array.shape)}")
        if isinstance(self._data, Tensor):
            self._data.assign(array)
        else:
            self._data[...] = array

    def shape(self) -> list[int]:
        """Its sizes."""
        return list(self._data.shape)

    def data_type(self) -> str:
        """Such as "tensor(float)"."""
        return onnx_type(self._data.dtype.name)

    def device_name(self) -> str:
        """Either "cpu" or "vulkan"."""
        return "vulkan" if isinstance(self._data, Tensor) else "cpu"

    def data_ptr(self) -> int:
        """An address on the CPU. On the device, a handle that only IOBinding understands."""
        if isinstance(self._data, Tensor):
            _handles[id(self._data)] = self._data
            return id(self._data)
        if not self._data.flags.c_contiguous:
            raise InputError("this OrtValue's array is strided, so no one address describes it")
        return self._data.ctypes.data

    def is_tensor(self) -> bool:
        """Always."""
        return True

    def has_value(self) -> bool:
        """Always."""
        return True


def unwrap(value: Any) -> Any:
    return value._data if isinstance(value, OrtValue) else value


def _at_address(device_type: str, dtype: DTypeLike, shape: Sequence[int], address: int) -> OrtValue:
    if device_type == "cpu":
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if size and not address:
            raise InputError("buffer_ptr is null")
        memory = (ctypes.c_char * size).from_address(address)
        return OrtValue(np.frombuffer(memoryview(memory), dtype).reshape(shape))
    if (tensor := _handles.get(address)) is None:
        raise InputError(
            f"pumice cannot read {device_type} memory by its address; bind an OrtValue or an array"
        )
    if tensor.dtype != np.dtype(dtype):
        raise InputError(f"buffer_ptr is of an OrtValue of {tensor.dtype}, not {np.dtype(dtype)}")
    return OrtValue(tensor if tensor.shape == tuple(shape) else tensor.view(shape))


@dataclass(frozen=True)
class _Place:
    """Where each run makes a new value."""

    is_on_device: bool


class IOBinding:
    """Inputs and outputs that stay bound between calls of InferenceSession.run_with_iobinding."""

    def __init__(self) -> None:
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, OrtValue | _Place] = {}
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: ArrayLike) -> None:
        """Each run reads the array anew."""
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        """Each run reads the value anew."""
        self._inputs[name] = unwrap(ortvalue)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """`buffer_ptr` is an address on the CPU, or an OrtValue's data_ptr()."""
        self.bind_ortvalue_input(name, _at_address(device_type, element_type, shape, buffer_ptr))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        """Each run writes to the value."""
        self._outputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without `buffer_ptr`, each run makes a new value there."""
        if buffer_ptr is None:
            self._outputs[name] = _Place(is_on_device=device_type != "cpu")
        elif element_type is None or shape is None:
            raise InputError("buffer_ptr needs an element_type and a shape")
        else:
            self._outputs[name] = _at_address(device_type, element_type, shape, buffer_ptr)

    def get_outputs(self) -> list[OrtValue]:
        """Of the last run, in the order they were bound."""
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[NDArray[Any]]:
        """Of the last run, in the order they were bound."""
        return [np.array(value.numpy()) for value in self._results]

    def clear_binding_inputs(self) -> None:
        """Forgets them."""
        self._inputs = {}

    def clear_binding_outputs(self) -> None:
        """Forgets them."""
        self._outputs, self._results = {}, []

    def synchronize_inputs(self) -> None:
        """Nothing is ever in flight."""

    def synchronize_outputs(self) -> None:
        """Nothing is ever in flight."""

    def _run(self, session: Session) -> None:
        if not self._outputs:
            raise InputError("no output is bound")
        bound = {name: unwrap(target) for name, target in self._outputs.items()}
        into = {name: data for name, data in bound.items() if isinstance(data, Tensor)}
        results = session.run(list(bound), self._inputs, into=into)
        self._results = [
            _deliver(result, target, session)
            for result, target in zip(results, self._outputs.values(), strict=True)
        ]


def _deliver(result: Data, target: OrtValue | _Place, session: Session) -> OrtValue:
    if isinstance(target, OrtValue):
        if result is not unwrap(target):
            target.update_inplace(result)
        return target
    if not target.is_on_device:
        return OrtValue(np.asarray(result))
    return OrtValue(result if isinstance(result, Tensor) else Tensor(result, device=session.device))
