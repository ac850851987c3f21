"""A run that goes on while its caller does something else."""

from collections.abc import Callable
from typing import Any

from pumice import _core


class Pending:
    """What Session.run_async returns. Dropping it does not stop the run."""

    def __init__(
        self,
        pending: _core.Pending,
        convert: Callable[[list[_core.Array | _core.Tensor]], list[Any]],
    ) -> None:
        self._pending = pending
        self._convert = convert

    def wait(self) -> list[Any]:
        """The outputs, once the run has ended. Raises its error, or an Error if cancelled."""
        return self._convert(self._pending.wait())

    def done(self) -> bool:
        """Whether `wait` would return at once."""
        return self._pending.done()

    def cancel(self) -> bool:
        """Says whether that was in time: the run then writes no output and no state."""
        return self._pending.cancel()
