"""What a model declares about its inputs and outputs."""

from dataclasses import dataclass

from pumice import _core

_ONNX_NAMES = {"float32": "float", "float64": "double"}


@dataclass(frozen=True)
class Port:
    """An input or an output. `name`, `shape` and `type` are as in ONNX Runtime."""

    name: str
    dtype: str | None
    """NumPy's name for the element type. Always known for an input."""
    shape: list[int | str | None] | None
    """For each axis a size, a name or None. None if even the rank is unknown."""

    @property
    def type(self) -> str | None:
        """ONNX's name for the type, such as "tensor(float)"."""
        return self.dtype and onnx_type(self.dtype)


def onnx_type(dtype: str) -> str:
    return f"tensor({_ONNX_NAMES.get(dtype, dtype)})"


def describe_port(port: _core.Port) -> Port:
    axes = port.shape
    return Port(port.name, port.dtype, None if axes is None else [_extent(a) for a in axes])


def _extent(axis: _core.Dimension) -> int | str | None:
    return axis.size if axis.size is not None else axis.name or None
