"""Results that Vulkan leaves to the driver unless a kernel sees to them."""

import numpy as np
import pytest

import pumice
from graphs import Graph


def apply(op_type, *arrays, attributes=None, **options):
    g = pumice.Graph()
    feeds = {f"x{i}": array for i, array in enumerate(arrays)}
    inputs = [g.input(name, array.dtype.name, array.shape) for name, array in feeds.items()]
    g.output("y", g.op(op_type, *inputs, **(attributes or {})))
    return pumice.Session(g, **options).run(None, feeds)[0]


@pytest.mark.parametrize("disable", ["", "fp16"])
@pytest.mark.parametrize("count", [65536, 65535], ids=["pairs", "singly"])
def test_fp16_is_stored_rounded_to_nearest(disable, count):
    """Every fp16 number times 1.5, which gives ties, subnormal numbers and overflows."""
    x = np.arange(count, dtype=np.uint16).view(np.float16)
    factor = np.float16([1.5])
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(apply("Mul", x, factor, disable=disable), x * factor)


def test_a_sine_far_from_zero_keeps_its_digits():
    x = Graph().uniform(-3e4, 3e4, 4096)
    np.testing.assert_allclose(apply("Sin", x), np.sin(x.astype(np.float64)), rtol=0, atol=3e-7)


def of_every_exponent(dtype, margin=0):
    """Both signs, in no order. `margin` leaves out the smallest exponents."""
    rng, about = np.random.default_rng(margin), np.finfo(dtype)
    exponents = rng.integers(about.minexp + margin, about.maxexp, 8192)
    factors = rng.uniform(1, 1.999, 8192) * rng.choice([-1, 1], 8192)
    return np.ldexp(factors, exponents).astype(dtype)


@pytest.mark.parametrize(("op_type", "function"), [("Sin", np.sin), ("Cos", np.cos)])
def test_an_angle_may_have_any_size(op_type, function):
    x = of_every_exponent(np.float32)
    np.testing.assert_allclose(apply(op_type, x), function(x.astype(np.float64)), rtol=0, atol=3e-7)


@pytest.mark.parametrize("disable", ["", "int64"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_remainder_is_exact_whatever_the_quotient(dtype, disable):
    # The margin keeps remainders from being subnormal, which a device may flush.
    x, y = of_every_exponent(dtype), of_every_exponent(dtype, margin=60)
    try:
        rest = apply("Mod", x, y, attributes={"fmod": 1}, disable=disable)
    except pumice.UnsupportedError as error:
        if "has no float64" not in str(error):
            raise
        pytest.skip(str(error))
    np.testing.assert_array_equal(rest, np.fmod(x, y))


EXTREMES = np.outer(
    [-1, 1], [0, 1e-30, 0.3, 1, 3, 20, 89.2, 1e5, 1e10, 1e20, 9e37, 3e38, np.inf, np.nan]
).astype(np.float32)
UNARY = [
    *["Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Sin", "Sinh", "Tan"],
    *["Celu", "Elu", "Gelu", "HardSigmoid", "HardSwish", "Mish", "Selu", "Sigmoid", "Softplus"],
    *["Softsign", "Swish", "Tanh", "Erf", "Exp", "Log", "Reciprocal", "Round", "Sign", "Sqrt"],
]


@pytest.mark.parametrize(
    ("op_type", "attributes"),
    [*((name, {}) for name in [*UNARY, "Div", "Pow", "Max", "Mean"]), ("Mod", {"fmod": 1})],
    ids=str,
)
def test_extreme_values_give_what_the_reference_does(op_type, attributes):
    x = [EXTREMES] if op_type in UNARY else [EXTREMES.reshape(-1, 1), EXTREMES.reshape(1, -1)]
    expected = apply(op_type, *x, attributes=attributes, device="cpu")
    np.testing.assert_allclose(apply(op_type, *x, attributes=attributes), expected, 1e-4, 1e-6)


def test_a_whole_quotient_is_exact():
    g = Graph()
    quotient, divisor = (g.integers(1, 4096, 4096, dtype=np.float32) for _ in range(2))
    np.testing.assert_array_equal(apply("Div", quotient * divisor, divisor), quotient)


def test_powers_of_special_values():
    special = np.float32([-np.inf, -2, -1, -0.5, -0.0, 0, 0.5, 1, 3, np.inf, np.nan])
    x, y = (grid.copy() for grid in np.meshgrid(special, special))
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(apply("Pow", x, y), np.power(x, y), rtol=1e-5)


def test_nan_passes_through_exp():
    x = np.float32([np.nan, np.inf, -np.inf, 0])
    np.testing.assert_array_equal(apply("Exp", x), np.exp(x))
