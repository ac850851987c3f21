"""64-bit integers on a device that lacks them, where kernels work on pairs of words."""

import numpy as np
import pytest
from onnx import TensorProto

import pumice
from graphs import Graph

EDGES = [0, 1, 2, 31, 32, 33, 63, 2**16 - 1, 2**31, 2**32 - 1, 2**32, 2**53 + 1, 2**63 - 1, 2**63]
# Just past the midpoint of two floats, which rounding twice would miss.
EDGES += [2**40 + 2**16 + 1, 2**62 + 2**38 + 1]


def numbers(dtype):
    """Every pair of the edge cases, their negatives, and random numbers of every length."""
    rng = np.random.default_rng(0)
    drawn = rng.integers(2**64, size=32, dtype=np.uint64) >> np.arange(0, 64, 2, dtype=np.uint64)
    positive = np.concatenate([np.array(EDGES, np.uint64), drawn])
    values = np.concatenate([positive, -positive]).view(dtype)
    return np.repeat(values, len(values)), np.tile(values, len(values))


def expect_as_the_reference(g, outputs):
    model, (feeds,) = g.model(outputs), g.runs()
    session = pumice.Session(model, disable="int64")
    assert "int64" not in session.device.features
    expected = pumice.Session(model, device="cpu").run(None, feeds)
    for name, got, want in zip(outputs, session.run(None, feeds), expected, strict=True):
        np.testing.assert_array_equal(got, want, err_msg=name, strict=True)


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_arithmetic(dtype):
    g = Graph(opset=18)
    a, b = (g.input(x) for x in numbers(dtype))
    binary = ["Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Equal", "Less", "LessOrEqual"]
    outputs = [g.op(name, a, b) for name in [*binary, "BitwiseAnd", "BitwiseOr", "BitwiseXor"]]
    outputs += [g.op(name, a) for name in ["Abs", "BitwiseNot", "Sign"]]
    if dtype == np.uint64:
        outputs += [g.op("BitShift", a, b, direction=way) for way in ("LEFT", "RIGHT")]
    else:
        outputs.append(g.op("Neg", a))
    expect_as_the_reference(g, outputs)


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_casts(dtype):
    g = Graph()
    values = np.unique(numbers(dtype)[0])
    kinds = [TensorProto.INT32, TensorProto.UINT8, TensorProto.BOOL, TensorProto.FLOAT]
    wide = TensorProto.INT64 if dtype == np.int64 else TensorProto.UINT64
    narrow = [values.astype(np.int32), values.astype(np.uint32), (values // 3).astype(np.float32)]
    x = g.input(values)
    model = g.model(
        [g.op("Cast", x, to=kind) for kind in kinds]
        + [g.op("Cast", g.input(source), to=wide) for source in narrow]
    )
    results = pumice.Session(model, disable="int64").run(None, g.runs()[0])
    expected = [values.astype(kind) for kind in (np.int32, np.uint8, bool, np.float32)]
    expected += [source.astype(dtype) for source in narrow]
    for got, want in zip(results, expected, strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def test_reductions_and_indices():
    g = Graph()
    x = g.input(g.integers(-(2**50), 2**50, 5, 300))
    outputs = [g.op("ReduceSum", x, [1]), g.op("ReduceMax", x, axes=[0]), g.op("ArgMin", x, axis=1)]
    picks = g.input(np.array([-1, 299, -300]))
    expect_as_the_reference(g, [*outputs, g.op("Gather", x, picks, axis=1)])


def test_an_index_whose_low_word_is_in_range_is_still_refused():
    g = Graph()
    picked = g.op("Gather", g.input(g.normal(4)), g.input(np.array([2**32 + 1])))
    with pytest.raises(pumice.InputError, match="out of range"):
        pumice.Session(g.model([picked]), disable="int64").run(None, g.runs()[0])
