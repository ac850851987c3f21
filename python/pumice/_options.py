"""Session's keywords, checked and put in the C++ API's form."""

import enum
import numbers
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import SupportsIndex, TypeVar

from pumice import _core
from pumice._devices import DeviceInfo
from pumice._errors import InputError

_Choice = TypeVar("_Choice", bound=enum.Enum)


def device_option(device: str | DeviceInfo | None) -> str:
    if isinstance(device, DeviceInfo):
        return device.id
    if not isinstance(device, str | None):
        raise InputError(f"device must be a name such as 'vulkan:0' or 'cpu', not {device!r}")
    return device or ""


def choice_option(keyword: str, choices: type[_Choice], name: str) -> _Choice:
    names = list(choices.__members__)
    if name not in names:
        raise InputError(f"{keyword} must be one of {', '.join(names)}, not {name!r}")
    return choices[name]


def pairs_option(keyword: str, pairs: Mapping[str, object] | None) -> dict[str, str]:
    if pairs is None:
        return {}
    if not isinstance(pairs, Mapping):
        raise InputError(f"{keyword} must be a dict of strings by name, not {pairs!r}")
    return {str(name): str(value) for name, value in pairs.items()}


def limit_option(keyword: str, limit: int | None) -> int:
    return 0 if limit is None else _size(keyword, limit)


def seconds_option(keyword: str, seconds: float) -> float:
    if not isinstance(seconds, numbers.Real):
        raise InputError(f"{keyword} must be a number of seconds, not {seconds!r}")
    return float(seconds)


def path_option(keyword: str, path: str | os.PathLike[str] | None) -> str:
    if not isinstance(path, str | os.PathLike | None) or "\0" in os.fsdecode(path or ""):
        raise InputError(f"{keyword} must be a path, not {path!r}")
    return os.fsdecode(path or "")


def dims_option(dims: Mapping[str, int] | None) -> dict[str, int]:
    if dims is None:
        return {}
    if not isinstance(dims, Mapping):
        raise InputError(f"dims must map names to sizes, as in {{'batch': 8}}, not {dims!r}")
    return {str(name): _size(name, size) for name, size in dims.items()}


def seed_option(seed: int) -> int:
    if not isinstance(seed, SupportsIndex) or not 0 <= operator.index(seed) < 2**64:
        raise InputError(f"seed must be a whole number from 0 to 2**64 - 1, not {seed!r}")
    return operator.index(seed)


def range_option(name: str, sizes: Sequence[int]) -> _core.SizeRange:
    if not isinstance(sizes, tuple | list) or len(sizes) != 2:
        raise InputError(f"the range of '{name}' must be (smallest, largest), not {sizes!r}")
    return _core.SizeRange(_size(name, sizes[0]), _size(name, sizes[1]))


def names_option(keyword: str, names: str | Iterable[str] | None) -> list[str]:
    """One name may stand for a list of one."""
    if names is None:
        return []
    listed = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if not all(isinstance(name, str) for name in listed):
        raise InputError(f"{keyword} must be a name or a list of names, not {names!r}")
    return listed


def shape_option(shape: Iterable[int]) -> list[int]:
    if not isinstance(shape, Iterable):
        raise InputError(f"a shape must be a sequence of sizes, not {shape!r}")
    return [_size("shape", size) for size in shape]


def quantization_option(scale: float | None, zero_point: int | None) -> _core.Quantization | None:
    if scale is None and zero_point is None:
        return None
    if not isinstance(scale, numbers.Real):
        raise InputError(f"a quantized tensor needs one number for its scale, not {scale!r}")
    zero = 0 if zero_point is None else zero_point
    if not isinstance(zero, numbers.Integral) or abs(int(zero)) >= 2**31:
        raise InputError(f"zero_point must be one small whole number, not {zero_point!r}")
    return _core.Quantization(float(scale), int(zero))


def _size(name: str, size: int) -> int:
    if not isinstance(size, SupportsIndex) or abs(operator.index(size)) >= 2**63:
        raise InputError(f"a size of '{name}' must be a 64-bit whole number, not {size!r}")
    return operator.index(size)
