"""Faults that are common in GPU inference runtimes, each in a small model."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from graphs import FLOAT_MIN, Graph

INT64_MAX = 2**63 - 1
INT64_MIN = -(2**63)


@pytest.fixture(autouse=True, params=["buffer", "texture"])
def _on_each_storage(request, monkeypatch):
    """Three runs: an image's first one starts from another state than the later ones."""
    monkeypatch.setattr(Graph, "options", {"storage": request.param})
    monkeypatch.setattr(Graph, "least_runs", 3)


# Geometry


def test_pool_ceil_mode():
    """The overhang of the last window neither wins a maximum nor enters a mean."""
    g = Graph()
    x = g.input(g.normal(2, 3, 8, 10, mean=-5.0))
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1}
    outputs = [
        g.op("MaxPool", x, **window),
        g.op("AveragePool", x, pads=[1] * 4, **window),
    ]
    g.check(outputs)


def test_pool_ceil_mode_counts_pads():
    """With count_include_pad the divisor covers the padding but not the overhang."""
    g = Graph(opset=19)
    x = g.input(g.normal(1, 5, 6, 8, mean=3.0))
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
    g.check([g.op("AveragePool", x, ceil_mode=1, count_include_pad=1, **window)])


def test_resize_linear_modes():
    """Each coordinate mode samples elsewhere; a size of one is a special case."""
    g = Graph()
    x = g.input(g.normal(2, 3, 5, 7))
    modes = ["half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel"]
    options = [{"mode": "linear", "coordinate_transformation_mode": m} for m in modes]
    outputs = [g.op("Resize", x, "", "", [2, 3, 8, 4], **o) for o in options]
    g.check([*outputs, g.op("Resize", x, "", "", [2, 3, 1, 9], **options[1])])


def test_resize_nearest_ties():
    """Source positions that fall exactly on a pixel edge or halfway between two."""
    g = Graph()
    x = g.input(g.normal(1, 2, 6, 8))
    half = g.const([1.0, 1.0, 0.5, 0.5])
    floor = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    outputs = [
        g.op("Resize", x, "", half, nearest_mode="round_prefer_floor"),
        g.op("Resize", x, "", half, nearest_mode="round_prefer_ceil"),
        g.op("Resize", x, "", [1.0, 1.0, 3.0, 41.0], **floor),
    ]
    g.check(outputs, tolerance=(0, 1e-06))


# Layouts, ranks and broadcasting


def test_channel_tail_reductions():
    """Unused lanes of a packed layout must stay out of sums, maxima and softmax."""
    g = Graph()
    x = g.input(g.normal(2, 3, 4, 5))
    y = g.op("Conv", x, g.weight(5, 3, 1, 1))
    low = g.op("Sub", y, 150.0)
    outputs = [
        g.op("ReduceSum", g.op("Exp", y), [1]),
        g.op("ReduceMax", low, axes=[1]),
        g.op("Softmax", low, axis=1),
        g.op("Softmax", low, axis=3),
    ]
    g.check(outputs)


def test_channel_concat_split_unaligned():
    """Channel ranges that start and end in the middle of a group of four."""
    g = Graph()
    parts = [g.input(g.normal(2, c, 4, 3)) for c in (3, 1, 6, 5)]
    joined = g.op("Concat", *parts, axis=1)
    a, b, c = g.op("Split", joined, [2, 7, 6], axis=1, outputs=3)
    g.check([g.op("Conv", b, g.weight(3, 7, 1, 1)), g.op("Concat", c, a, axis=1)])


def test_broadcast_with_batch():
    """Either operand, or both, may be stretched along batch, channel or width."""
    g = Graph()
    x = g.input(g.normal(3, 5, 2, 7))
    per_item = g.input(g.normal(3, 1, 1, 1))
    per_pixel = g.input(g.normal(3, 1, 2, 7))
    per_channel = g.input(g.uniform(1.0, 2.0, 1, 5, 1, 1))
    outputs = [
        g.op("Sub", per_item, x),
        g.op("Mul", per_pixel, x),
        g.op("Div", per_pixel, per_channel),
        g.op("Add", g.weight(7), per_item),
        g.op("Expand", per_item, [1, 6, 1, 2]),
    ]
    g.check(outputs)


def test_rank0_arithmetic():
    """Scalars as inputs, intermediates and outputs keep rank zero."""
    g = Graph()
    x, gain = g.input(g.normal(3, 7)), g.input(0.75)
    floor = g.op("Sub", g.op("Mul", g.op("ReduceMax", x, keepdims=0), gain), 1.5)
    item = g.op("Gather", g.op("Reshape", x, [-1]), 4)
    g.check([floor, g.op("Max", x, floor), g.op("Add", item, floor)])


def test_rank5_and_rank6():
    """More axes than a texture or a four-element shape vector can describe."""
    g = Graph()
    x = g.input(g.normal(2, 6, 4, 5))
    tiles = g.op("Reshape", x, [2, 2, 3, 2, 2, 5])
    tiles = g.op("Transpose", tiles, perm=[0, 1, 3, 2, 4, 5])
    tiles = g.op("Add", tiles, g.input(g.normal(2, 1, 2, 1, 2, 1)))
    five = g.op("ReduceMean", tiles, axes=[3], keepdims=0)
    picks = g.input(g.integers(0, 2, 2, 2, 3, 2))
    g.check([tiles, g.op("GatherND", five, picks, batch_dims=2)])


# Device limits


def test_dispatch_many_rows():
    """One workgroup for each row or matrix would need more than 65535 of them."""
    g = Graph()
    x = g.input(g.normal(66000, 2))
    column, row = g.op("Unsqueeze", x, [2]), g.op("Unsqueeze", x, [1])
    g.check([g.op("Softmax", x, axis=-1), g.op("MatMul", row, column)])


@pytest.mark.slow
def test_dispatch_large_elementwise():
    """An intermediate with more than 65535 * 256 elements."""
    g = Graph()
    rows, columns = g.input(g.normal(4111, 1)), g.input(g.normal(1, 4099))
    big = g.op("Abs", g.op("Sub", rows, columns))
    last = g.op("Gather", big, g.input([0, 1024, 4095, 4110]))
    g.check([last, g.op("MatMul", big, g.uniform(0.0, 0.01, 4099, 2))])


def test_extent_tall_table():
    """A lookup table with more rows than the largest texture side."""
    g = Graph()
    ids = g.input([[0, 2047, 2048, 4096, 16383, 16384, 16385, 32768, 33000]])
    g.check([g.op("Gather", g.normal(33001, 4), ids)])


# Awkward values


def test_activations_saturate():
    """Saturating functions must not divide infinity by infinity."""
    g = Graph(opset=20)
    sizes = [0.0, 0.5, 9.5, 14.0, 21.0, 45.0, 90.0, 200.0, 1e4, 1e9]
    x = g.input([sizes, [-size for size in sizes]])
    outputs = [g.op(name, x) for name in ("Tanh", "Sigmoid", "Softplus", "Erf", "Gelu")]
    g.check([*outputs, g.op("Gelu", x, approximate="tanh")])


def test_pow_negative_base():
    """Whole exponents are defined for negative bases, and 0 to the 0 is 1."""
    g = Graph()
    x = g.input([[-3.0, -1.5, -1.0, -0.25, 0.0, 2.0]])
    exponents = g.input([[0.0], [1.0], [2.0], [3.0], [6.0]])
    g.check([g.op("Pow", x, 2.0), g.op("Pow", x, 3.0), g.op("Pow", x, exponents)])


def test_softmax_masked_rows():
    """A row at the lowest float is uniform; a long -inf prefix only gives zeros."""
    g = Graph()
    q = g.input(g.normal(1, 2, 4, 8))
    k, v = (g.input(g.normal(1, 2, 150, 8)) for _ in range(2))
    bias = np.zeros((1, 1, 4, 150), np.float32)
    bias[..., 0, :] = FLOAT_MIN
    bias[..., 1, :140] = -np.inf
    bias[..., 2, 1:] = FLOAT_MIN
    g.check([g.attention(q, k, v, g.input(bias), 0.35)])


def test_int64_beyond_32_bits():
    """Values that differ only in their upper half, and carries into it."""
    g = Graph()
    a = g.input([2**32, 2**32 + 5, -(2**40), 2**31, 2**53 + 1, 7])
    b = g.input([0, 5, 2**33, 2**31, -1, 2**32 + 7])
    outputs = [
        g.op("Add", a, b),
        g.op("Mul", a, 3),
        g.op("Equal", a, b),
        g.op("Where", g.op("Less", a, b), a, b),
        g.op("Cast", a, to=TensorProto.FLOAT),
    ]
    g.check(outputs)


def test_negative_indices():
    """Indices count from the end, whether they are constants or run-time values."""
    g = Graph()
    x = g.input(g.normal(3, 5, 6))
    outputs = [
        g.op("Gather", x, g.input([[-1, 0], [-5, 3]]), axis=-2),
        g.op("Gather", x, -1, axis=2),
        g.op("Gather", g.op("Shape", x), [-1]),
        g.op("GatherElements", x, g.input(g.integers(-6, 6, 3, 5, 2)), axis=-1),
    ]
    g.check(outputs)


def test_slice_open_ends_and_reversal():
    """The extreme int64 values mean "to the end" and must be clamped, not cut."""
    g = Graph()
    x = g.input(g.normal(2, 7, 9))
    outputs = [
        g.op("Slice", x, [1], [INT64_MAX], [1]),
        g.op("Slice", x, [0], [INT64_MAX], [2], [2]),
        g.op("Slice", x, [-1], [INT64_MIN], [1], [-1]),
        g.op("Slice", x, [100, -2], [-100, 1], [-1, 1], [-3, -2]),
    ]
    g.check(outputs)


def test_bool_logic_and_movement():
    """Bool inputs and outputs whose byte counts are not a multiple of four."""
    g = Graph()
    mask, x = g.input(g.flags(3, 1, 5)), g.input(g.normal(3, 3, 5))
    both = g.op("And", g.op("Not", mask), g.op("Greater", x, 0.0))
    joined = g.op("Concat", mask, both, mask, axis=1)
    outputs = [
        both,
        g.op("Transpose", joined, perm=[2, 0, 1]),
        g.op("Where", mask, x, 9.0),
    ]
    g.check(outputs)


# Quantization


def test_qdq_conv_per_axis():
    """Per-channel weight scales; the tolerance is one output step."""
    g = Graph()

    def requantize(x, scale, zero):
        scale, zero = g.const(scale), g.const(np.uint8(zero))
        return g.op("DequantizeLinear", g.op("QuantizeLinear", x, scale, zero), scale, zero)

    x = requantize(g.input(g.integers(-140, 140, 2, 3, 6, 6) / 32.0), 1 / 32, 120)
    scales = g.uniform(0.001, 0.01, 5)
    codes = g.integers(-63, 64, 5, 3, 3, 3, dtype=np.int8)
    w = g.op("DequantizeLinear", codes, scales, np.zeros(5, np.int8), axis=0)
    bias = g.integers(-2000, 2000, 5, dtype=np.int32)
    b = g.op("DequantizeLinear", bias, scales / 32, np.zeros(5, np.int32), axis=0)
    g.check([requantize(g.op("Conv", x, w, b, pads=[1] * 4), 0.05, 100)], tolerance=(0, 0.051))


def test_dequantize_zero_points():
    """Unsigned codes below their zero point; per-axis and blocked scales."""
    g = Graph(opset=21)
    x = g.input(g.integers(0, 256, 3, 7, dtype=np.uint8))
    flat = g.input(g.integers(-128, 128, 22, dtype=np.int8))
    per_row = g.uniform(0.1, 1.0, 3), g.integers(0, 256, 3, dtype=np.uint8)
    per_block = g.uniform(0.1, 1.0, 3), g.integers(-9, 9, 3, dtype=np.int8)
    outputs = [
        g.op("DequantizeLinear", x, 0.5, np.uint8(200)),
        g.op("DequantizeLinear", x, *per_row, axis=0),
        g.op("DequantizeLinear", flat, *per_block, axis=0, block_size=8),
    ]
    g.check(outputs)


# The model file


def test_opset9_attribute_forms():
    """Old operators take attributes, and Softmax flattens from its axis onward."""
    g = Graph(opset=9)
    x = g.input(g.normal(2, 3, 4, 5))
    y = g.op("Clip", x, min=-0.5, max=1.0)
    y = g.op("Pad", y, pads=[0, 0, 1, 0, 0, 0, 0, 2], value=0.25)
    y = g.op("Slice", y, starts=[1], ends=[1000], axes=[3])
    y = g.op("Upsample", y, [1.0, 1.0, 2.0, 2.0], mode="nearest")
    total = g.op("Unsqueeze", g.op("ReduceSum", y, axes=[2], keepdims=0), axes=[0])
    g.check([total, g.op("Softmax", x)])


def test_odd_tensor_names():
    """Names are arbitrary text and stay distinct when punctuation is ignored."""
    g = Graph()
    a = g.input(g.normal(2, 3), name="serving/default:0")
    b = g.input(g.normal(2, 3), name="serving_default_0")
    w = g.const(g.normal(3), name="onnx::Mul_7")
    y = g.op("Mul", g.op("Sub", a, b, name="0"), w, name="/block.0/größe 尺寸")
    g.check([y, g.op("Sigmoid", y, name="main"), g.op("Neg", y, name="a*/b//c")])


def test_initializers_listed_as_inputs():
    """IR version 3 lists weights among the inputs; the caller does not feed them."""
    g = Graph(opset=8)
    y = g.op("Conv", g.input(g.normal(1, 2, 5, 5)), g.weight(3, 2, 3, 3), g.weight(3))
    outputs = [g.op("Gemm", g.op("Reshape", y, [1, -1]), g.weight(27, 4), g.weight(4))]
    model = g.model(outputs)
    model.ir_version = 3
    for w in model.graph.initializer:
        model.graph.input.insert(0, helper.make_tensor_value_info(w.name, w.data_type, w.dims))
    g.check(outputs, model=model)


def test_external_data_with_offsets(tmp_path):
    """Weights share a file beside the model, at offsets that are not aligned."""
    g = Graph()
    y = g.op("Gemm", g.input(g.normal(3, 40)), g.weight(40, 33), g.weight(33))
    outputs = [g.op("MatMul", g.op("Relu", y), g.weight(33, 9))]
    model = g.model(outputs)
    with (tmp_path / "weights").open("wb") as file:
        for w in reversed(model.graph.initializer):
            file.write(b"\xff" * 3)
            offset, length = file.tell(), file.write(w.raw_data)
            for key, value in {"location": "weights", "offset": offset, "length": length}.items():
                w.external_data.add(key=key, value=str(value))
            w.ClearField("raw_data")
            w.data_location = TensorProto.EXTERNAL
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    g.check(outputs, model=tmp_path / "model.onnx")


def test_unsorted_nodes():
    """The standard asks for sorted nodes, yet edited models often are not."""
    g = Graph()
    y = g.op("MatMul", g.input(g.normal(3, 6)), g.weight(6, 6))
    outputs = [g.op("Softmax", g.op("Add", g.op("Relu", y), g.op("Tanh", y)))]
    g.nodes = [g.nodes[k] for k in (4, 2, 0, 3, 1)]
    g.check(outputs)
