"""The values of a graph that is being built."""

from typing import TYPE_CHECKING, Any, NoReturn

from pumice import _core_graph
from pumice._errors import ModelError
from pumice._layout import Layout
from pumice._ports import describe_port

if TYPE_CHECKING:
    from pumice._graph import Graph


class Value:
    """An input, a constant or a result. It has no memory, and only its own graph can use it.

    Python's operators add ONNX's to that graph, so `/` of integers truncates.
    """

    # So that `array * value` comes here, and is not done element by element.
    __array_ufunc__ = None

    def __init__(self, graph: "Graph", core: _core_graph.Value) -> None:
        self._graph = graph
        self._core = core

    @property
    def dtype(self) -> str | None:
        """NumPy's name for the element type. None for a sequence."""
        return self._core.describe().dtype

    @property
    def shape(self) -> list[int | str | None] | None:
        """For each axis a size, a name or formula, or None if only a run can tell."""
        return describe_port(self._core.describe()).shape

    @property
    def layout(self) -> Layout:
        """Its axes are in the order of the shape."""
        return Layout(self._core.describe().layout)

    def __repr__(self) -> str:
        return str(self._core)

    def __bool__(self) -> NoReturn:
        raise ModelError(f"{self} has no elements until a run: choose with Where or If")

    def __array__(self, *_args: Any, **_kwargs: Any) -> NoReturn:
        raise TypeError(f"{self} has no memory: only a graph's outputs get any")

    def _op(self, op_type: str, *inputs: Any) -> "Value":
        result: Value = self._graph.op(op_type, *inputs)
        return result

    def _logic(self, op_type: str, *inputs: Any) -> "Value":
        return self._op(op_type if self.dtype == "bool" else "Bitwise" + op_type, *inputs)

    def __neg__(self) -> "Value":
        return self._op("Neg", self)

    def __abs__(self) -> "Value":
        return self._op("Abs", self)

    def __invert__(self) -> "Value":
        return self._logic("Not", self)

    def __add__(self, other: Any) -> "Value":
        return self._op("Add", self, other)

    def __radd__(self, other: Any) -> "Value":
        return self._op("Add", other, self)

    def __sub__(self, other: Any) -> "Value":
        return self._op("Sub", self, other)

    def __rsub__(self, other: Any) -> "Value":
        return self._op("Sub", other, self)

    def __mul__(self, other: Any) -> "Value":
        return self._op("Mul", self, other)

    def __rmul__(self, other: Any) -> "Value":
        return self._op("Mul", other, self)

    def __truediv__(self, other: Any) -> "Value":
        return self._op("Div", self, other)

    def __rtruediv__(self, other: Any) -> "Value":
        return self._op("Div", other, self)

    def __matmul__(self, other: Any) -> "Value":
        return self._op("MatMul", self, other)

    def __rmatmul__(self, other: Any) -> "Value":
        return self._op("MatMul", other, self)

    def __pow__(self, other: Any) -> "Value":
        return self._op("Pow", self, other)

    def __rpow__(self, other: Any) -> "Value":
        return self._op("Pow", self._op("CastLike", other, self), self)

    def __and__(self, other: Any) -> "Value":
        return self._logic("And", self, other)

    def __or__(self, other: Any) -> "Value":
        return self._logic("Or", self, other)

    def __xor__(self, other: Any) -> "Value":
        return self._logic("Xor", self, other)

    def __lt__(self, other: Any) -> "Value":
        return self._op("Less", self, other)

    def __le__(self, other: Any) -> "Value":
        return self._op("LessOrEqual", self, other)

    def __gt__(self, other: Any) -> "Value":
        return self._op("Greater", self, other)

    def __ge__(self, other: Any) -> "Value":
        return self._op("GreaterOrEqual", self, other)

    def __eq__(self, other: object) -> "Value":  # type: ignore[override]
        return self._op("Equal", self, other)

    def __ne__(self, other: object) -> "Value":  # type: ignore[override]
        return ~(self == other)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__
    __hash__ = object.__hash__
