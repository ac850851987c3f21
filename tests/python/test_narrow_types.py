"""int4, float8 and their kin, against ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest
from onnx import helper, numpy_helper

import pumice
from single_node import make_model, on_pumice

FLOATS = [
    "float4_e2m1fn",
    "float6_e2m3fn",
    "float6_e3m2fn",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
]
INTEGERS = ["int2", "int4", "uint2", "uint4"]
DEVICES = pytest.mark.parametrize("device", ["cpu", None])


def every_value(name):
    dtype = np.dtype(getattr(ml_dtypes, name))
    bits = (ml_dtypes.iinfo if name in INTEGERS else ml_dtypes.finfo)(dtype).bits
    return np.arange(2**bits).astype(np.uint8).view(dtype)


def cast(x, dtype, device, is_constant=False, **attributes):
    to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    operands = ([], [x]) if is_constant else ([x], [])
    (y,) = on_pumice(*make_model("Cast", *operands, opset=29, to=to, **attributes), device=device)
    assert y.dtype == dtype
    return y.astype(np.float32)


@DEVICES
@pytest.mark.parametrize("name", [*FLOATS, *INTEGERS, "float8_e8m0fnu"])
def test_every_code_is_decoded(name, device):
    x = every_value(name)[1:]  # an odd count, which leaves a file's last byte part empty
    np.testing.assert_array_equal(cast(x, np.float32, device), x.astype(np.float32))
    np.testing.assert_array_equal(cast(x, np.float32, device, True), x.astype(np.float32))


@DEVICES
@pytest.mark.parametrize("name", FLOATS)
def test_rounding_to_nearest_even_and_overflow(name, device):
    values = np.unique(every_value(name).astype(np.float32))
    values = values[np.isfinite(values)]
    ties = (values[1:] + values[:-1]) / 2
    beyond = np.outer(values[[0, -1]], np.float32([1.01, 1.04, 1.08, 1.2, 1e9, np.inf])).ravel()
    x = np.concatenate([values, ties, ties * 0.9999, ties * 1.0001, beyond])
    dtype = getattr(ml_dtypes, name)
    expected = x.astype(dtype).astype(np.float32)
    np.testing.assert_array_equal(cast(x, dtype, device, saturate=0), expected)


@DEVICES
@pytest.mark.parametrize("mode", ["up", "down", "nearest"])
def test_rounding_to_a_power_of_two(mode, device):
    x = np.float32([0, 1e-30, 0.75, 1, 1.01, 1.49, 1.5, 1.99, 3e38, np.nan])
    expected = numpy_helper.to_float8e8m0(x, round_mode=mode).astype(np.float32)
    got = cast(x, ml_dtypes.float8_e8m0fnu, device, round_mode=mode)
    np.testing.assert_array_equal(got, expected)


def test_arithmetic_is_refused():
    x = every_value("float8_e4m3fn").reshape(16, 16)
    with pytest.raises(pumice.UnsupportedError, match="float8_e4m3fn, which must be cast first"):
        on_pumice(*make_model("MatMul", [x, x]), device="cpu")


def test_a_packed_tensor_that_is_too_short_is_refused():
    model, _ = make_model("Cast", [], [every_value("int4")], to=1)
    model.graph.initializer[0].dims[0] = 17
    with pytest.raises(pumice.ModelError, match=r"8 bytes of data, but int4\[17\] takes 9"):
        pumice.Session(model, device="cpu")
