"""Layout strings."""

from dataclasses import dataclass

from pumice import _core_graph
from pumice._errors import LayoutError


class Layout:
    """One letter per axis, outermost in memory first, such as "NHWC" or "NC[p=4]HW".

    `*` is an axis without a name, and "*" alone is any layout. A malformed string is a LayoutError
    that points at the character. Whatever takes a Layout takes its string too.
    """

    @dataclass(frozen=True)
    class Axis:
        name: str
        alignment: int
        """[a=N]: its extent is padded to a multiple of this."""
        pack: int
        """[p=N]: so many consecutive elements of it lie innermost."""
        extensions: tuple[str, ...]
        """Each "name:data", which means something to one back end only."""

    def __init__(self, text: "str | Layout" = "*") -> None:
        self._text = str(core_layout(text))

    @property
    def axes(self) -> tuple[Axis, ...]:
        """Empty for "*"."""
        axes = core_layout(self).axes()
        return tuple(self.Axis(a.name, a.alignment, a.pack, tuple(a.extensions)) for a in axes)

    @property
    def names(self) -> str:
        """The axes' names without their suffixes."""
        return core_layout(self).names()

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"Layout({self._text!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout | str) and self._text == str(other)

    def __hash__(self) -> int:
        return hash(self._text)


def core_layout(layout: object) -> _core_graph.Layout:
    if not isinstance(layout, Layout | str | None):
        raise LayoutError(f"a layout is a string such as 'NHWC', not {layout!r}")
    text = "*" if layout is None else str(layout)
    return _core_graph.Layout(text.encode(errors="replace").decode())
