"""Small tensors whose positions, steps or sizes pass through numbers beyond 32 bits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pumice
from graphs import Graph


@pytest.fixture(params=["", "int64"], ids=["native", "emulated"])
def result(request):
    def of(g, output, run=0):
        session = pumice.Session(g.model([output]), disable=request.param)
        return session.run(None, g.runs()[run])[0]

    return of


@pytest.mark.parametrize(("stride", "dilation"), [(100003, 7), (65537, 65536)])
def test_a_transposed_convolution_with_a_long_stride_and_a_dilation(result, stride, dilation):
    g, x, w = Graph(), [1.0, 2.0], [1.0, 10.0, 100.0]
    y = g.op("ConvTranspose", g.input([[x]]), [[w]], strides=[stride], dilations=[dilation])
    expected = np.zeros(stride + 2 * dilation + 1)
    for i, k in np.ndindex(2, 3):
        expected[i * stride + k * dilation] += x[i] * w[k]
    assert_array_equal(result(g, y)[0, 0], expected)


def test_the_size_of_a_dynamic_tensor_that_is_never_stored(result):
    g = Graph()
    x = g.input(g.normal(70000, 1), g.normal(3, 1))
    assert result(g, g.op("Size", g.op("Add", x, g.op("Transpose", x)))) == 70000**2


def test_a_slice_of_a_range_that_is_never_stored(result):
    g = Graph()
    every = g.op("Slice", g.op("Range", 0, 2**33, 1), [0], [2**62], [0], [2**30])
    assert_array_equal(result(g, g.op("Add", every, g.input([0]))), np.arange(8) * 2**30)


def test_a_step_beyond_32_bits(result):
    g = Graph()
    long = g.op("Expand", g.input([1.0]), [2**33])
    assert_array_equal(result(g, g.op("Slice", long, [0], [2**62], [0], [2**32])), [1, 1])


@pytest.mark.parametrize("step", [2**53 + 1, -(2**53) - 1])
def test_a_range_whose_step_no_double_holds(result, step):
    g = Graph()
    y = g.op("Add", g.op("Range", 0, 3 * step, step), g.input([0]))
    assert_array_equal(result(g, y), [0, step, 2 * step])


@pytest.mark.parametrize(("top", "bottom", "bins"), [(0, 2**20 - 1, 8192), (-2e6, 4e6, 2)])
def test_a_region_far_beyond_its_image(result, top, bottom, bins):
    g = Graph()
    x = g.input(np.float32([1, 2, 3, 4]).reshape(1, 1, 4, 1))
    regions = g.input(np.float32([[0, 0, top, 0, bottom]]))
    y = g.op("MaxRoiPool", x, regions, pooled_shape=[bins, 1])
    assert_array_equal(result(g, y).ravel(), [4] + [0] * (bins - 1))


def test_attention_to_more_keys_than_there_are(result):
    g = Graph(opset=24)
    q, k, v = np.ones((1, 1, 1, 2)), np.ones((1, 1, 3, 2)), np.arange(6.0).reshape(1, 1, 3, 2)
    y = g.op("Attention", *map(g.input, [q, k, v]), "", "", "", g.input([2**32 + 1]))
    assert_allclose(result(g, y).ravel(), [2, 3], rtol=1e-5)
