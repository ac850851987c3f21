"""What fp16 must not lose, and the choice of what stays in fp32."""

import numpy as np
import pytest
from onnx import TensorProto

import pumice
from graphs import FLOAT_MIN, Graph


def test_fp16_layernorm_outliers():
    """Every value fits fp16 but its square does not; one row has no variance."""
    g = Graph()
    x = g.normal(1, 6, 384, scale=4.0)
    x[0, :, 17], x[0, :, 200], x[0, 5] = 900.0, -1400.0, 0.0
    gain, bias = g.uniform(0.5, 1.5, 384), g.weight(384)
    g.check([g.op("LayerNormalization", g.input(x), gain, bias, epsilon=1e-12)], precision="fp16")


def test_fp16_rmsnorm_spelled_out():
    """The same overflow when the norm is a chain of primitive operators."""
    g = Graph()
    values = g.normal(2, 3, 256, scale=30.0)
    values[..., 9] = 2000.0
    x = g.input(values)
    power = g.op("ReduceMean", g.op("Pow", x, 2.0), axes=[-1])
    y = g.op("Div", x, g.op("Sqrt", g.op("Add", power, 1e-6)))
    g.check([g.op("Mul", y, g.uniform(0.5, 1.5, 256))], precision="fp16")


def test_fp16_mean_of_large_map():
    """The mean is small although the sum behind it passes 65504."""
    g = Graph()
    x = g.input(g.uniform(4.0, 12.0, 1, 3, 112, 112))
    g.check([g.op("GlobalAveragePool", x), g.op("ReduceMean", x, keepdims=0)], precision="fp16")


def test_fp16_matmul_partial_sums():
    """The products fit fp16 and so does the result, but the running sum does not."""
    g = Graph()
    a = g.integers(12, 21, 16, 1024, dtype=np.float32)
    b = g.integers(12, 21, 1024, 16, dtype=np.float32)
    b[540:] *= -1.0
    g.check([g.op("MatMul", g.input(a), b)], precision="fp16")


def test_fp16_positions_past_2048():
    """Coordinates need more than fp16, which cannot count past 2048."""
    g = Graph()
    x = g.input(g.normal(1, 2, 1500))
    g.check(
        [g.op("ConvTranspose", x, g.weight(2, 1, 6), strides=[3], pads=[1, 2])], precision="fp16"
    )


def test_fp16_lowest_float_mask():
    """The lowest fp32 value turns into -inf in fp16, and zero times that is NaN."""
    g = Graph()
    q, k, v = (g.input(g.normal(2, 2, 6, 8)) for _ in range(3))
    mask = g.input([[1, 1, 1, 1, 1, 1], [0, 0, 1, 1, 1, 0]])
    keep = g.op("Cast", g.op("Unsqueeze", mask, [1, 2]), to=TensorProto.FLOAT)
    bias = g.op("Mul", g.op("Sub", 1.0, keep), FLOAT_MIN)
    g.check([g.attention(q, k, v, bias, 0.35)], precision="fp16")


def test_fp16_activations_wide_range():
    """An exponential inside an activation overflows fp16 from about 11 upward."""
    g = Graph(opset=18)
    x = g.input(np.linspace(-120.0, 120.0, 241))
    outputs = [g.op(name, x) for name in ("Softplus", "Mish", "Tanh", "Softmax")]
    g.check([*outputs, g.op("Mul", x, g.op("Sigmoid", x))], precision="fp16")


def stored_types(session):
    return [[out["dtype"] for out in k["outputs"]] for k in session.explain()["kernels"]]


def three_layers(g, x):
    for name in ("first", "second", "third"):
        x = g.op("MatMul", x, g.weight(16, 16), name=name)
    return x


def test_only_values_between_kernels_are_stored_in_fp16():
    g = Graph()
    session = g.check([three_layers(g, g.input(g.normal(4, 16)))], precision="fp16")
    assert stored_types(session) == [["float16"], ["float16"], ["float32"]]


def test_keep_fp32_protects_a_nodes_inputs_and_outputs():
    g = Graph()
    y = three_layers(g, g.input(g.normal(4, 16)))
    session = g.check([y], precision="fp16", keep_fp32=["third"])
    assert stored_types(session) == [["float16"], ["float32"], ["float32"]]
    assert session.explain()["kernels"][2]["variant"] == "fma"


def test_keep_fp32_carries_values_beyond_the_range_of_fp16():
    g = Graph()
    large = g.op("MatMul", g.input(g.uniform(50, 90, 4, 32)), g.uniform(50, 90, 32, 16), name="up")
    y = g.op("MatMul", large, g.uniform(0, 1e-6, 16, 8), name="down")
    g.check([y], precision="fp16", keep_fp32=["up", "down"], tolerance=(1e-5, 0))


@pytest.mark.parametrize("disable", ["", "fp16"])
def test_a_model_in_fp16_keeps_its_types(disable):
    g = Graph()
    x = g.input(g.normal(5, 19).astype(np.float16))
    y = g.op("MatMul", x, g.weight(19, 7).astype(np.float16))
    g.check([y, g.op("Softmax", y)], disable=disable, tolerance=(2e-3, 1e-3))


@pytest.mark.parametrize("disable", ["", "fp16"])
def test_a_cast_to_fp16_rounds_although_it_is_fused_away(disable):
    g = Graph()
    x = g.input([1.0004, -2049.5, 65519.0, 65520.0, -1e9, 3.0e-8, 0.1])
    half = g.op("Cast", x, to=TensorProto.FLOAT16)
    (got,) = pumice.Session(
        g.model([g.op("Cast", half, to=TensorProto.FLOAT)]), disable=disable
    ).run(None, g.runs()[0])
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(got, g.feeds[x][0].astype(np.float16))


@pytest.mark.parametrize("fuse", [True, False])
def test_positions_keep_their_digits(fuse):
    """Rotary embeddings take the sine of a position times a frequency."""
    g = Graph()
    positions = g.op("Cast", g.input([[2049], [4097], [30001]]), to=TensorProto.FLOAT)
    angles = g.op("MatMul", positions, [[1.0, 0.25, 0.0625, 0.001]])
    g.check([g.op("Sin", angles), g.op("Cos", angles)], precision="fp16", fuse=fuse)


def test_a_norms_statistics_keep_their_range_between_kernels():
    g = Graph()
    x = g.input(g.normal(3, 64, scale=400.0))
    power = g.op("ReduceMean", g.op("Mul", x, x), axes=[-1])
    y = g.op("Div", x, g.op("Sqrt", g.op("Add", power, 1e-6)))
    g.check([y], precision="fp16", fuse=False)


def test_a_cast_to_fp16_and_back_rounds_to_the_nearest_even():
    """Every fp16 number, every tie between two of them, and the floats on both sides of each."""
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (halves + np.append(halves[1:], np.float32(65536))) / 2
    near = [np.nextafter(ties, np.float32(side)) for side in (0, np.inf)]
    x = np.concatenate([halves, ties, *near, np.float32([1e30, np.inf, np.nan, 1e-30])])
    x = np.stack([x, -x])
    g = Graph()
    y = g.op("Cast", g.op("Cast", g.input(x), to=TensorProto.FLOAT16), to=TensorProto.FLOAT)
    (got,) = pumice.Session(g.model([y])).run(None, g.runs()[0])
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(got, x.astype(np.float16).astype(np.float32))
