"""Between what callers hold and the dense arrays of the C++ API."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pumice import _core
from pumice._errors import InputError, UnsupportedError


def to_core(name: str, value: ArrayLike, dtype_name: str | None) -> _core.Array:
    """The input `name` in that type, or else in its own. Copies only if it has to."""
    try:
        array = _as_array(value)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise InputError(f"input '{name}' is not an array: {error}") from error
    if dtype_name is None and array.dtype.kind not in "biuf" and not _is_of_ml_dtypes(array.dtype):
        raise InputError(f"input '{name}' is {array.dtype.name}, which no tensor can hold")
    dtype_name = dtype_name or array.dtype.name
    dtype = numpy_dtype(dtype_name)
    if array.dtype != dtype:
        is_literal = type(value) in (list, tuple, bool, int, float)
        if not (_holds_values(dtype, array) if is_literal else _holds_type(dtype, array.dtype)):
            raise InputError(
                f"input '{name}' is {array.dtype.name}, which {dtype_name} cannot hold without "
                f"loss; the model takes {dtype_name}, so convert it first"
            )
    dense = np.asarray(array, dtype).ravel()
    if not dense.flags.aligned:
        dense = dense.copy()
    return _core.Array.view(dtype_name, array.shape, dense.view(np.uint8))


def from_core(array: _core.Array) -> NDArray[Any]:
    return array.bytes().view(numpy_dtype(array.dtype)).reshape(array.shape)


def _as_array(value: Any) -> NDArray[Any]:
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    return np.asarray(value)


@functools.cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    if hasattr(np, name):
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError as error:
        raise UnsupportedError(f"NumPy has no {name} of its own: pip install ml_dtypes") from error
    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name, name))
    return dtype


def _is_of_ml_dtypes(dtype: np.dtype[Any]) -> bool:
    return dtype.type.__module__ == "ml_dtypes"


def _holds_type(target: np.dtype[Any], source: np.dtype[Any]) -> bool:
    """Judges by type, so that a program does not work on some data and fail on other data."""
    # NumPy calls int64 to float64 safe, though it rounds.
    rounds = source.kind in "iu" and target.kind not in "iu" and source.itemsize >= target.itemsize
    return np.can_cast(source, target, "safe") and not rounds


def _holds_values(target: np.dtype[Any], literal: NDArray[Any]) -> bool:
    """Python's numbers have no width: they may round to a float type, and must fit any other."""
    if literal.dtype.kind not in "biuf":
        return False
    with np.errstate(all="ignore"):
        converted = literal.astype(target)
    if target.kind in "biu":
        return bool(np.array_equal(converted, literal))
    return bool(np.array_equal(np.isfinite(converted), np.isfinite(literal)))
