"""Building a model operator by operator."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pumice import _core, _core_graph
from pumice._arrays import to_core
from pumice._errors import InputError
from pumice._layout import Layout, core_layout
from pumice._value import Value

_Call = tuple[
    str, list[_core_graph.Operand], dict[str, _core_graph.Operand], int | None, _core_graph.Labels
]


class Graph:
    """A model that is built by calls. `pumice.Session(graph)` runs it as it is then.

    Each call is checked at once. One that raises adds nothing.
    """

    def __init__(self) -> None:
        self._core = _core_graph.Graph()

    def input(
        self,
        name: str,
        dtype: DTypeLike,
        shape: Iterable[int | str | None],
        layout: str | Layout | None = None,
    ) -> Value:
        """A size may be a name such as "batch", or None, and then differs from run to run."""
        if isinstance(shape, str) or not isinstance(shape, Iterable):
            raise InputError(f"a shape is a list of sizes and names, not {shape!r}")
        extents = [_extent(size) for size in shape]
        core = self._core.input(_text(name), _dtype_name(dtype), extents, core_layout(layout))
        return Value(self, core)

    def constant(self, array: ArrayLike, layout: str | Layout | None = None) -> Value:
        """A copy of `array`. Python's floats become float32."""
        is_plain = type(array) in (float, list, tuple)
        core = _array(array)
        if is_plain and core.dtype == "float64":
            core = to_core("constant", array, "float32")
        return Value(self, self._core.constant(core, core_layout(layout)))

    def output(self, name: str, value: Value, layout: str | Layout | None = None) -> None:
        """`layout` may pack or align the value's axes and name the nameless, but not reorder."""
        self._core.output(_text(name), self._value(value), core_layout(layout))

    def op(
        self,
        op_type: str,
        /,
        *inputs: Any,
        layout: str | Layout | int | None = None,
        name: str | None = None,
        outputs: int | None = None,
        **attributes: Any,
    ) -> Any:
        """Adds any of ONNX's operators. Returns its result, or a tuple if it has several.

        Args:
            op_type: ONNX's name, such as "Conv".
            inputs: Values, arrays, numbers or lists of them; None leaves one out. Numbers take
                the type that their place calls for.
            layout: Names the axes of the first result. An integer is ONNX's attribute.
            name: For messages, `keep_fp32` and `explain`.
            outputs: How many results. By default those that are not optional.
            attributes: By ONNX's names. A branch or a body is a function from values to values.
        """
        call = self._call(op_type, inputs, layout=layout, name=name, outputs=outputs, **attributes)
        results = self._core.op_results(*call)
        values = tuple(Value(self, result) for result in results)
        return values[0] if len(values) == 1 else values

    def map(
        self,
        function: Callable[..., Any],
        /,
        *inputs: Value,
        layout: str | Layout | None = None,
        name: str | None = None,
    ) -> Value:
        """`function` of the elements of `inputs`, broadcast together, as one primitive.

        It is called once, with scalars that stand for the elements, and may use any element-wise
        operator of this graph on them.
        """
        values = [self._value(value) for value in inputs]
        return Value(self, self._core.map(self._function(function), values, _labels(layout, name)))

    def reduce(
        self,
        combine: str,
        function: Callable[..., Any],
        /,
        *inputs: Value,
        axes: int | Iterable[int] | None = None,
        keepdims: bool = False,
        layout: str | Layout | None = None,
        name: str | None = None,
    ) -> Value:
        """A `map`, combined by "sum", "product", "min" or "max" over `axes`, or over all."""
        listed = None
        if axes is not None:
            listed = [_integer(axis) for axis in (axes if isinstance(axes, Iterable) else [axes])]
        reduction = _core_graph.Reduction(_text(combine), listed, bool(keepdims))
        core = self._function(function)
        values = [self._value(value) for value in inputs]
        return Value(self, self._core.reduce(core, values, reduction, _labels(layout, name)))

    def verify(self) -> None:
        """Checks what no single call can: that it has an output, and sizes that suit all of it."""
        self._core.verify()

    def __str__(self) -> str:
        return str(self._core).rstrip("\n")

    def _call(self, op_type: str, inputs: Sequence[Any], /, **keywords: Any) -> _Call:
        """The arguments of `op`, as C++ takes them."""
        is_attribute = isinstance(keywords.get("layout"), int)
        layout = None if is_attribute else keywords.pop("layout", None)
        labels = _labels(layout, keywords.pop("name", None))
        count = keywords.pop("outputs", None)
        if count is not None and _integer(count) < 1:
            raise InputError(f"an operator cannot have {count} outputs")
        attributes = {key: self._operand(given) for key, given in keywords.items()}
        return _text(op_type), [self._operand(given) for given in inputs], attributes, count, labels

    def _operand(self, given: Any) -> _core_graph.Operand:
        if given is None:
            return _core_graph.Operand()
        if isinstance(given, Value):
            return _core_graph.Operand(given._core)
        if isinstance(given, np.dtype | type):
            return _core_graph.Operand(_dtype_name(given))
        if callable(given):
            return _core_graph.Operand.function(self._function(given))
        is_list = isinstance(given, list | tuple | range)
        if is_list and any(isinstance(x, Value) for x in given):
            raise InputError("a list may hold only numbers: give values one by one, or Concat them")
        if isinstance(given, str) or (is_list and given and all(isinstance(x, str) for x in given)):
            return _core_graph.Operand(given)
        if is_list or isinstance(given, int | float | np.generic):
            return _core_graph.Operand.numbers(_array(given))
        return _core_graph.Operand.array(_array(given))

    def _value(self, given: Any) -> _core_graph.Value:
        if not isinstance(given, Value):
            raise InputError(f"expected a value of the graph, not a {type(given).__name__}")
        return given._core

    def _function(
        self, function: Callable[..., Any]
    ) -> Callable[[list[_core_graph.Value]], list[_core_graph.Value]]:
        if not callable(function):
            raise InputError(f"expected a function, not {function!r}")

        def call(parameters: list[_core_graph.Value]) -> list[_core_graph.Value]:
            given = function(*(Value(self, parameter) for parameter in parameters))
            if given is None:
                raise InputError("the function returned nothing")
            results = given if isinstance(given, list | tuple) else [given]
            return [(x if isinstance(x, Value) else self.constant(x))._core for x in results]

        return call


def _array(given: Any) -> _core.Array:
    return to_core("constant", given, None)


def _text(given: object) -> str:
    if not isinstance(given, str):
        raise InputError(f"expected a name, not {given!r}")
    return given


def _integer(given: Any) -> int:
    try:
        number = operator.index(given)
    except TypeError:
        raise InputError(f"expected an integer, not {given!r}") from None
    if abs(number) >= 2**63:
        raise InputError(f"{number} is too large")
    return number


def _extent(size: object) -> _core_graph.Extent:
    return _core_graph.Extent(size or "" if isinstance(size, str | None) else _integer(size))


def _dtype_name(dtype: Any) -> str:
    try:
        return dtype if isinstance(dtype, str) else str(np.dtype(dtype).name)
    except TypeError:
        raise InputError(f"{dtype!r} is not an element type") from None


def _labels(layout: object, name: str | None) -> _core_graph.Labels:
    return _core_graph.Labels(core_layout(layout), "" if name is None else _text(name))
