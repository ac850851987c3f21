"""Graphs that are promised to be one kernel."""

from dataclasses import dataclass
from typing import Any

from pumice import _core_graph
from pumice._devices import DeviceInfo
from pumice._graph import Graph
from pumice._options import device_option


@dataclass(frozen=True)
class Status:
    """True, or false with a reason."""

    reason: str = ""

    def __bool__(self) -> bool:
        return not self.reason


class Sketch(Graph):
    """A Graph whose run is one dispatch, so it holds at most one matrix product or convolution.

    A call that would break that promise raises what `validate` would have said, and adds nothing.

    Args:
        device: As for a Session, and the default of those made from the sketch.
    """

    _core: _core_graph.Sketch

    def __init__(self, device: str | DeviceInfo | None = None) -> None:
        self._core = _core_graph.Sketch(device_option(device))

    def is_supported(self, op_type: str, /, *inputs: Any, **keywords: Any) -> Status:
        """Whether the device can run this call of `op` at all, in any number of kernels."""
        return Status(self._core.is_supported(*self._call(op_type, inputs, **keywords)).reason)

    def validate(self, op_type: str, /, *inputs: Any, **keywords: Any) -> Status:
        """Whether this call of `op` can also join the sketch. Changes nothing."""
        return Status(self._core.validate(*self._call(op_type, inputs, **keywords)).reason)
