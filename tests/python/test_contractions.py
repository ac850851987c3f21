"""Matrix products and convolutions on each inner loop that a device can fall back to."""

import itertools

import numpy as np
import pytest

import pumice
from graphs import Graph

BARE = "coopmat,fp16,int64,int8,subgroups,address"
PATHS = [("model", ""), ("fp16", ""), ("fp16", "fragments"), ("fp16", BARE)]
MORE_PATHS = [("model", BARE), *(("fp16", name) for name in ("coopmat", "subgroups", "address"))]


def exact(g, *shape):
    """Eighths: fp16 holds them, and fp32 their sums, so every path must be exact."""
    return g.integers(-8, 9, *shape) / 8


def ragged_gemm(g):
    x, w = g.input(exact(g, 45, 19)), exact(g, 35, 45)
    return g.op("Gemm", x, w, exact(g, 35), transA=1, transB=1, alpha=0.5, beta=2.0)


def broadcast_batches(g):
    return g.op("MatMul", g.input(exact(g, 2, 1, 17, 33)), g.input(exact(g, 1, 3, 33, 15)))


def weights_on_the_left(g):
    return g.op("MatMul", exact(g, 11, 20), g.input(exact(g, 2, 20, 9)))


def vector_by_matrix(g):
    return g.op("MatMul", g.input(exact(g, 131)), exact(g, 131, 27))


def matrices_by_vectors(g):
    return g.op("MatMul", g.input(exact(g, 3, 10, 37)), g.input(exact(g, 3, 37, 1)))


def dynamic_everywhere(g):
    sizes = [(9, 17, 5), (16, 32, 8), (11, 23, 7)]
    a = g.input(*(exact(g, m, k) for m, k, _ in sizes))
    return g.op("MatMul", a, g.input(*(exact(g, k, n) for _, k, n in sizes)))


def stem_convolution(g):
    x = g.input(exact(g, 1, 3, 13, 11))
    return g.op("Conv", x, exact(g, 10, 3, 7, 7), exact(g, 10), strides=[2, 2], pads=[3] * 4)


def grouped_dilated_convolution(g):
    x = g.input(exact(g, 2, 22, 6, 5))
    return g.op("Conv", x, exact(g, 6, 11, 3, 2), group=2, dilations=[2, 1], pads=[2, 0, 1, 1])


def depthwise_convolution(g):
    x = g.input(exact(g, 1, 12, 7, 6))
    return g.op("Conv", x, exact(g, 12, 1, 3, 3), group=12, pads=[1] * 4)


def volume_convolution_with_fed_weights(g):
    x, w = g.input(exact(g, 1, 2, 4, 5, 3)), g.input(exact(g, 5, 2, 2, 3, 2))
    return g.op("Conv", x, w, pads=[1, 0, 1, 0, 1, 1])


def chained_convolutions(g):
    """The value between them is stored in the layout that the second one wants."""
    x = g.input(g.integers(-2, 3, 1, 8, 5, 5, dtype=np.float32))
    hidden = g.op("Relu", g.op("Conv", x, exact(g, 32, 8, 1, 1), exact(g, 32)))
    return g.op("Conv", hidden, exact(g, 9, 32, 3, 3), pads=[1] * 4)


QUICK_MODELS = [ragged_gemm, dynamic_everywhere, grouped_dilated_convolution]
OTHER_MODELS = [
    broadcast_batches,
    weights_on_the_left,
    vector_by_matrix,
    matrices_by_vectors,
    stem_convolution,
    depthwise_convolution,
    volume_convolution_with_fed_weights,
    chained_convolutions,
]


def combinations():
    """The quick tier has some models on the main paths, and the others on the fastest one."""
    for build, path in itertools.product(QUICK_MODELS + OTHER_MODELS, PATHS + MORE_PATHS):
        is_quick = path in PATHS if build in QUICK_MODELS else path == ("fp16", "")
        yield pytest.param(build, *path, marks=() if is_quick else pytest.mark.slow)


@pytest.mark.parametrize(("build", "precision", "disable"), list(combinations()))
def test_is_exact(build, precision, disable):
    g = Graph()
    g.check([build(g)], precision=precision, disable=disable, tolerance=(0, 0))


@pytest.mark.parametrize(("precision", "disable"), PATHS)
def test_matrix_hardware_is_used_for_fp16_where_there_is_any(precision, disable):
    g = Graph()
    session = pumice.Session(g.model([ragged_gemm(g)]), precision=precision, disable=disable)
    (kernel,) = session.explain()["kernels"]
    uses_matrices = precision == "fp16" and "coopmat" in session.device.features
    assert kernel["variant"] == ("coopmat" if uses_matrices else "fma")


@pytest.mark.parametrize(("precision", "disable"), PATHS)
def test_an_infinity_stays_in_its_row(precision, disable):
    """Padding along K must be zero in both operands, since zero times infinity is NaN."""
    g = Graph()
    x = exact(g, 5, 13)
    x[2, 0] = x[4, 12] = np.inf
    y = g.op("MatMul", g.input(x), np.abs(exact(g, 13, 6)) + 1)
    g.check([y], precision=precision, disable=disable, tolerance=(0, 0))


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_integers_are_not_rounded_to_floats(dtype):
    g = Graph()
    a, b = (g.integers(-9000, 9000, *shape, dtype=dtype) for shape in ((5, 11), (11, 3)))
    g.check([g.op("MatMul", g.input(a), b)], precision="fp16")


def test_convtranspose_1d_padded():
    """Padding crops a transposed convolution, also with a single spatial axis."""
    g = Graph()
    x = g.input(g.normal(2, 5, 11))
    w, b = g.const(g.weight(5, 7, 4)), g.const(g.weight(7))
    outputs = [
        g.op("ConvTranspose", x, w, b, pads=[1, 1]),
        g.op("ConvTranspose", x, w, b, pads=[2, 1], strides=[3], output_padding=[2]),
    ]
    g.check(outputs)


def test_convtranspose_grouped_dilated():
    """Groups, dilation, output padding and a batch at once, unequal per axis."""
    g = Graph()
    x = g.input(g.normal(2, 10, 5, 6))
    geometry = {"strides": [2, 3], "dilations": [2, 1], "pads": [1, 0, 2, 1]}
    w, b = g.weight(10, 3, 3, 2), g.weight(6)
    g.check([g.op("ConvTranspose", x, w, b, group=2, output_padding=[1, 2], **geometry)])


def test_conv_uneven_pads():
    """Each edge has its own padding; SAME puts the odd pixel on a defined side."""
    g = Graph()
    x = g.input(g.normal(1, 3, 10, 12))
    w = g.const(g.weight(6, 3, 3, 3))
    outputs = [
        g.op("Conv", x, w, pads=[0, 2, 1, 0]),
        g.op("Conv", x, w, auto_pad="SAME_UPPER", strides=[2, 2]),
        g.op("Conv", x, w, auto_pad="SAME_LOWER", strides=[2, 2]),
        g.op("Conv", x, w, auto_pad="VALID", strides=[3, 3]),
    ]
    g.check(outputs)


def test_depthwise_stride_dilation():
    """A depthwise fast path must not assume that stride equals dilation."""
    g = Graph()
    x = g.input(g.normal(2, 6, 13, 11))
    plain, doubled = g.weight(6, 1, 3, 3), g.weight(12, 1, 5, 3)
    outputs = [
        g.op("Conv", x, plain, group=6, strides=[2, 1], dilations=[1, 3], pads=[3] * 4),
        g.op("Conv", x, doubled, g.weight(12), group=6, dilations=[2, 2], pads=[2] * 4),
    ]
    g.check(outputs)


def test_matmul_ragged_tiles():
    """Sizes just off a tile edge, with batch axes broadcast from both sides."""
    g = Graph()
    a, b = g.input(g.normal(2, 1, 17, 33)), g.input(g.weight(1, 3, 33, 15))
    g.check([g.op("MatMul", a, b), g.op("MatMul", a, g.weight(33, 65))])
