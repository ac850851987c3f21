"""Results that Vulkan leaves to the driver unless a kernel sees to them."""

import numpy as np
import pytest

import pumice
from graphs import Graph


def apply(op_type, *arrays, **options):
    g = pumice.Graph()
    feeds = {f"x{i}": array for i, array in enumerate(arrays)}
    inputs = [g.input(name, array.dtype.name, array.shape) for name, array in feeds.items()]
    g.output("y", g.op(op_type, *inputs))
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
