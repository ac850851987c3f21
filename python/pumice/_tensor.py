"""Tensors in a device's memory."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from pumice import _core
from pumice._arrays import from_core, numpy_dtype, to_core
from pumice._devices import DeviceInfo
from pumice._options import choice_option, device_option, quantization_option, shape_option


class Tensor:
    """A copy of `data` on a device. Runs read and write it where it is.

    Args:
        data: Anything that NumPy can make an array of.
        layout: Names the axes in the order of the shape, and may pad and pack them, as in
            "NC[p=4]HW". A texture needs a pack of four, and gets one if no layout is given.
        storage: "buffer", "texture2d" or "texture3d". What no image can hold gets a buffer.
        device: As for a Session.
        scale: For int8 and uint8: an element q stands for (q - zero_point) * scale.
        zero_point: 0 by default.
    """

    def __init__(
        self,
        data: ArrayLike,
        layout: object = None,
        storage: str = "buffer",
        *,
        device: str | DeviceInfo | None = None,
        scale: float | None = None,
        zero_point: int | None = None,
    ) -> None:
        self._tensor = _core.Tensor(
            to_core("data", data, None),
            _layout_text(layout),
            choice_option("storage", _core.Storage, storage),
            device_option(device),
            quantization_option(scale, zero_point),
        )

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of its elements as they are stored."""
        return numpy_dtype(self._tensor.dtype())

    @property
    def layout(self) -> str:
        """Its layout string."""
        return self._tensor.layout()

    @property
    def storage(self) -> str:
        """One of buffer, texture2d and texture3d."""
        return self._tensor.storage().name

    @property
    def device(self) -> str:
        """The id of its device."""
        return self._tensor.device()

    @property
    def scale(self) -> float | None:
        """None unless it is quantized."""
        quantization = self._tensor.quantization()
        return quantization.scale if quantization else None

    @property
    def zero_point(self) -> int | None:
        """None unless it is quantized."""
        quantization = self._tensor.quantization()
        return quantization.zero_point if quantization else None

    @property
    def shape(self) -> tuple[int, ...]:
        """In the layout's order."""
        return tuple(self._tensor.shape())

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements, as in a dense array of `shape`."""
        return tuple(self._tensor.strides())

    @property
    def padded_shape(self) -> tuple[int, ...]:
        """With the padding that the layout's alignments and packs add."""
        return tuple(self._tensor.padded_shape())

    @property
    def padded_strides(self) -> tuple[int, ...]:
        """In elements, as in a dense array of `padded_shape`."""
        return tuple(self._tensor.padded_strides())

    @property
    def extents(self) -> tuple[int, ...] | None:
        """The width, height and depth of the texels that it fills. None for a buffer."""
        return tuple(self._tensor.extents()) or None

    @property
    def nbytes(self) -> int:
        """With padding."""
        return self._tensor.nbytes()

    def numpy(self) -> NDArray[Any]:
        """A copy of its elements, after every run so far that writes them."""
        return from_core(self._tensor.to_array())

    def assign(self, data: ArrayLike) -> None:
        """Replaces its elements, after every run so far that uses them."""
        self._tensor.assign(to_core("data", data, self._tensor.dtype()))

    def resize(self, shape: Iterable[int]) -> None:
        """Changes the shape and allocates nothing. The elements become unspecified.

        Raises InputError past the bytes of its buffer, or past any extent of its image.
        """
        self._tensor.resize(shape_option(shape))

    def reallocate(self, shape: Iterable[int]) -> None:
        """Gives it new memory, filled with zeros."""
        self._tensor.reallocate(shape_option(shape))

    def view(self, shape: Iterable[int], layout: object = None) -> "Tensor":
        """Another Tensor on the first bytes of the same buffer."""
        return wrap(self._tensor.view(shape_option(shape), _layout_text(layout)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a Tensor is on its device, so an array of it is a copy")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return (
            f"Tensor({self.dtype.name}{list(self.shape)}, layout={self.layout!r}, "
            f"storage={self.storage!r}, device={self.device!r})"
        )


def wrap(tensor: _core.Tensor) -> Tensor:
    wrapped = Tensor.__new__(Tensor)
    wrapped._tensor = tensor
    return wrapped


def _layout_text(layout: object) -> str:
    return "*" if layout is None else str(layout)
