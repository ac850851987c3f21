# Importing pumice._core makes this module. See python/graph.cpp.

from collections.abc import Callable, Mapping, Sequence

from pumice._core import Array, Port

class Axis:
    name: str
    alignment: int
    pack: int
    extensions: list[str]

class Layout:
    def __init__(self, text: str, /) -> None: ...
    def axes(self) -> list[Axis]: ...
    def names(self) -> str: ...

class Extent:
    def __init__(self, size: int | str, /) -> None: ...

class Value:
    def describe(self) -> Port: ...

_Function = Callable[[list[Value]], list[Value]]

class Operand:
    def __init__(self, content: Value | str | Sequence[str] = ..., /) -> None: ...
    @staticmethod
    def array(array: Array, /) -> Operand: ...
    @staticmethod
    def numbers(array: Array, /) -> Operand: ...
    @staticmethod
    def function(function: _Function, /) -> Operand: ...

class Labels:
    def __init__(self, layout: Layout, name: str, /) -> None: ...

class Reduction:
    def __init__(self, combine: str, axes: Sequence[int] | None, keepdims: bool, /) -> None: ...

class Graph:
    def input(self, name: str, dtype: str, shape: Sequence[Extent], layout: Layout, /) -> Value: ...
    def constant(self, array: Array, layout: Layout, /) -> Value: ...
    def output(self, name: str, value: Value, layout: Layout, /) -> None: ...
    def op_results(
        self,
        op_type: str,
        inputs: Sequence[Operand],
        attributes: Mapping[str, Operand],
        count: int | None,
        labels: Labels,
        /,
    ) -> list[Value]: ...
    def map(self, function: _Function, inputs: Sequence[Value], labels: Labels, /) -> Value: ...
    def reduce(
        self, function: _Function, inputs: Sequence[Value], reduction: Reduction, labels: Labels, /
    ) -> Value: ...
    def verify(self) -> None: ...

class Status:
    reason: str

class Sketch(Graph):
    def __init__(self, device: str, /) -> None: ...
    def is_supported(
        self,
        op_type: str,
        inputs: Sequence[Operand],
        attributes: Mapping[str, Operand],
        count: int | None,
        labels: Labels,
        /,
    ) -> Status: ...
    def validate(
        self,
        op_type: str,
        inputs: Sequence[Operand],
        attributes: Mapping[str, Operand],
        count: int | None,
        labels: Labels,
        /,
    ) -> Status: ...
