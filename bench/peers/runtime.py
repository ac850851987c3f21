"""What a peer is given, and what it must provide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from results import Case

Arrays = Sequence[NDArray[Any]]


@dataclass(frozen=True)
class Task:
    case: Case
    folder: Path  # holds model.onnx
    scratch: Path  # an empty folder, for converted models
    inputs: dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Prepared:
    run: Callable[[], Any]  # returns when the device has finished
    to_arrays: Callable[[Any], Arrays] = list  # of what `run` returned; not timed
    device: str = ""  # if empty, the Vulkan loader says
    note: str = ""


class CannotRunError(Exception):
    """The message is the reason for a blank in the table."""
