"""Quantized files as ONNX Runtime's tools write them, and the option `weights`."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import pumice
from quantizers import METHODS, assert_agrees_with_onnxruntime, quantize
from single_node import assert_close, make_model, normal, on_onnxruntime, on_pumice

PRECISIONS = pytest.mark.parametrize("precision", ["model", "fp16"])
BITS = {"int8": 8, "int4": 4}


def parse(text, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> {text}')
    model.graph.initializer.extend(numpy_helper.from_array(v, name) for name, v in weights.items())
    return model


def relative_error(got, expected):
    return np.linalg.norm(got - expected) / np.linalg.norm(expected)


def classifier():
    text = """g (float[1, 16, 6, 6] x) => (float[1, 80] y) {
        a = Conv<pads = [1, 1, 1, 1]>(x, w1, b1)
        b = Relu(a)
        c = Conv<pads = [1, 1, 1, 1]>(b, w2)
        d = Add(c, b)
        e = GlobalAveragePool(d)
        f = Flatten(e)
        h = MatMul(f, w3)
        y = Gemm<transB = 1>(h, w4, b4)
    }"""
    shapes = {"w1": (32, 16, 3, 3), "b1": [32], "w2": (32, 32, 3, 3), "w3": (32, 160)}
    shapes |= {"w4": (80, 160), "b4": [80]}
    weights = {name: normal(*shapes[name], seed=i) / 12 for i, name in enumerate(shapes)}
    return parse(text, **weights), {"x": normal(1, 16, 6, 6)}


@pytest.mark.parametrize("method", METHODS)
def test_files_of_onnxruntimes_quantizers(method, tmp_path):
    model, feeds = classifier()
    assert_agrees_with_onnxruntime(quantize(model, feeds, method, tmp_path), feeds)


def test_integer_products_are_exact_beyond_a_floats_digits():
    x, w = np.full((2, 1001), 255, np.uint8), np.full((1001, 8), 253, np.uint8)
    (y,) = on_pumice(*make_model("MatMulInteger", [x], [w]))
    assert (y == 1001 * 255 * 253).all()


def codes(dtype, *shape, seed=0):
    limits = np.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max + 1, shape).astype(dtype)


def variants(session):
    kernels = session.explain()["kernels"]
    return [kernel["variant"] for kernel in kernels if kernel["name"].startswith("contract")]


def expect_dots(session, count=1):
    """A GPU that has int8 may still lack the instruction."""
    if session.device.kind == "software" and "int8" in session.device.features:
        assert variants(session) == ["dot"] * count


@pytest.mark.parametrize("disable", ["", "int8"])
@pytest.mark.parametrize(("left", "right"), [("uint8", "int8"), ("int8", "uint8")])
def test_integer_products_with_a_zero_point_for_each_row_and_column(left, right, disable):
    text = f"""g ({left}[5, k] a, {right}[k, 7] b, {left}[5] x, {right}[7] y) => (c) {{
        c = MatMulInteger(a, b, x, y)
    }}"""
    session = pumice.Session(parse(text), disable=disable)
    for depth in (37, 64):
        a, b = codes(left, 5, depth), codes(right, depth, 7, seed=1)
        x, y = codes(left, 5, seed=2), codes(right, 7, seed=3)
        (c,) = session.run(None, {"a": a, "b": b, "x": x, "y": y})
        np.testing.assert_array_equal(c, (a.astype(int) - x[:, None]) @ (b.astype(int) - y))
    expect_dots(session)


@pytest.mark.parametrize(("channels", "groups"), [(3, 1), (12, 1), (64, 2)])
def test_integer_convolutions_pad_with_the_zero_point(channels, groups):
    x, w = codes("uint8", 1, channels, 5, 6), codes("int8", 160, channels // groups, 3, 3)
    constants = [w, np.uint8(201), np.int8(-3)]
    case = make_model("ConvInteger", [x], constants, pads=[1, 2, 1, 0], group=groups)
    session = pumice.Session(case[0])
    np.testing.assert_array_equal(session.run(None, case[1]), on_pumice(*case, device="cpu"))
    expect_dots(session)


@pytest.mark.parametrize("axis", [0, 1])
def test_only_a_scale_that_is_the_same_along_k_leaves_the_sum(axis):
    x, w, scale = codes("int8", 3, 80), codes("int8", 80, 80, seed=1), normal(80)
    text = f"""g (int8[3, 80] x) => (y) {{
        a = DequantizeLinear(x, step)
        b = DequantizeLinear<axis = {axis}>(w, scale)
        y = MatMul(a, b)
    }}"""
    session = pumice.Session(parse(text, w=w, scale=scale, step=np.float32(0.5)))
    expected = x * 0.5 @ (w * np.expand_dims(scale, 1 - axis))
    assert relative_error(session.run(None, {"x": x})[0], expected) < 1e-6
    if axis == 1:
        expect_dots(session)


def test_a_product_of_floats_may_outgrow_int32():
    x = np.full((2, 40000), 255, np.uint8)
    text = """g (uint8[2, 40000] x) => (y) {
        a = DequantizeLinear(x, step)
        y = Gemm<transB = 1>(a, a)
    }"""
    (y,) = on_pumice(parse(text, step=np.float32(2)), {"x": x})
    np.testing.assert_allclose(y, 40000 * 510**2, rtol=1e-3)


def quantized_layers(count):
    """Each has scales and a zero point of its own."""
    nodes, constants = "", {"s0": np.float32(0.03), "z0": np.uint8(100)}
    for i in range(count):
        nodes += f"""a{i} = DequantizeLinear(q{i}, s{i}, z{i})
                     b{i} = DequantizeLinear(w{i}, t{i})
                     c{i} = MatMul(a{i}, b{i})
                     q{i + 1} = QuantizeLinear(c{i}, s{i + 1}, z{i + 1})
        """
        constants |= {f"w{i}": codes("int8", 72, 72, seed=i), f"t{i}": np.float32(1 / (601 + i))}
        constants |= {f"s{i + 1}": np.float32(0.031 + i / 900), f"z{i + 1}": np.uint8(110 + i)}
    return parse(f"g (uint8[4, 72] q0) => (q{count}) {{ {nodes} }}", **constants)


def test_layers_with_different_scales_share_their_kernels():
    feeds = {"q0": codes("uint8", 4, 72)}
    few, many = (pumice.Session(quantized_layers(count)) for count in (4, 7))
    few.run(None, feeds)
    (y,) = many.run(None, feeds)
    (expected,) = on_pumice(quantized_layers(7), feeds, device="cpu")
    assert np.abs(y.astype(int) - expected).max() <= 1
    assert many.explain()["pipelines"] == few.explain()["pipelines"]
    expect_dots(many, 7)


@PRECISIONS
def test_float8_weights_are_stored_in_their_kernels_order(precision):
    w, x = normal(250, 203).astype(ml_dtypes.float8_e4m3fn), normal(5, 250)
    text = "g (float[5, 250] x) => (y) { f = DequantizeLinear(w, scale) y = MatMul(x, f) }"
    session = pumice.Session(parse(text, w=w, scale=np.float32(0.5)), precision=precision)
    (y,) = session.run(None, {"x": x})
    assert relative_error(y, x @ w.astype("f") / 2) < (1e-3 if precision == "fp16" else 1e-6)
    assert session.explain()["weight_bytes"] < 1.25 * w.size
    (kernel,) = session.explain()["kernels"]
    assert kernel["inputs"][1]["layout"].startswith("GOI")


@PRECISIONS
@pytest.mark.parametrize("rows", [1, 5])
@pytest.mark.parametrize("dtype", [np.uint8, ml_dtypes.int4, ml_dtypes.uint2])
def test_dequantized_weights_stay_packed(dtype, rows, precision):
    limits = ml_dtypes.iinfo(dtype)
    w = np.random.default_rng(0).integers(limits.min, limits.max + 1, (250, 203)).astype(dtype)
    scale, zero = normal(203), w[0]
    text = f"""g (float[{rows}, 250] x) => (y) {{
        f = DequantizeLinear(w, scale, zero)
        y = MatMul(x, f)
    }}"""
    session = pumice.Session(parse(text, w=w, scale=scale, zero=zero), precision=precision)
    x = normal(rows, 250)
    (y,) = session.run(None, {"x": x})
    expected = x @ ((w.astype("f") - zero.astype("f")) * scale)
    assert relative_error(y, expected) < (1e-3 if precision == "fp16" else 1e-6)
    assert session.explain()["weight_bytes"] < 1.25 * w.size * limits.bits / 8
    assert session.explain()["dispatches"] == 1


@pytest.mark.parametrize("magnitude", [2e-4, 1e4])
def test_weights_within_fp16s_range_keep_their_digits(magnitude):
    x, w = normal(2, 128), W * np.float32(magnitude)
    (y,) = on_pumice(*make_model("MatMul", [x], [w]), weights="int8", precision="fp16")
    assert relative_error(y, x @ in_blocks(w.T, "int8").T) < 1e-3


@PRECISIONS
def test_transposed_convolution_reads_no_code_beyond_its_kernel(precision):
    w = np.random.default_rng(0).integers(-128, 128, (32, 16, 3, 3)).astype(np.int8)
    text = """g (float[1, 32, 3, 3] x) => (y) {
        f = DequantizeLinear(w, scale)
        y = ConvTranspose<strides = [2, 2]>(x, f)
    }"""
    case = parse(text, w=w, scale=np.float32(0.01)), {"x": normal(1, 32, 3, 3)}
    (y,), (expected,) = on_pumice(*case, precision=precision), on_onnxruntime(*case)
    assert relative_error(y, expected) < (1e-3 if precision == "fp16" else 1e-6)


def in_blocks(rows, weights):
    """What docs/quantization.md says that each row becomes."""
    reach = 2 ** (BITS[weights] - 1)
    blocks = rows.astype(np.float64).reshape(-1, 32)
    extremes = np.take_along_axis(blocks, np.abs(blocks).argmax(1)[:, None], 1)
    scales = (extremes / -reach).astype(ml_dtypes.bfloat16).astype(np.float64)
    codes = np.clip(np.round(blocks * (1 / scales)), -reach, reach - 1)
    return (codes * scales).reshape(rows.shape).astype(np.float32)


TABLE = normal(4096, 256) + normal(256, seed=1)
HEADS = {
    "Gemm": ("y = Gemm<transB = 1>(x, table)", {}),
    "Transpose": ("t = Transpose(table) y = MatMul(x, t)", {}),
    "copy": ("y = MatMul(x, t)", {"t": TABLE.T}),
    "none": ("y = Identity(x)", {}),
}


@pytest.mark.parametrize(
    ("head", "weights", "precision"),
    [
        ("Gemm", "int8", "model"),
        ("Transpose", "int4", "fp16"),
        ("copy", "int8", "fp16"),
        ("none", "int4", "model"),
    ],
)
def test_a_tied_table_is_stored_once(head, weights, precision):
    nodes, more = HEADS[head]
    text = f"g (int32[2] ids) => (x, y) {{ x = Gather(table, ids) {nodes} }}"
    session = pumice.Session(parse(text, table=TABLE, **more), weights=weights, precision=precision)
    x, y = session.run(None, {"ids": np.int32([4095, 7])})
    means = TABLE.mean(0, dtype=np.float64).astype(np.float32) * (weights == "int4")
    table = in_blocks(TABLE - means, weights) + means
    assert_close([x], [table[[4095, 7]]])
    expected = x if head == "none" else x @ table.T
    assert relative_error(y, expected) < (1e-3 if precision == "fp16" else 1e-6)
    assert session.explain()["weight_bytes"] < TABLE.size * (BITS[weights] + 0.6) / 8
    with pytest.raises(pumice.InputError, match="out of range"):
        session.run(None, {"ids": np.int32([4096, 7])})


W = normal(128, 96)


def test_weights_behind_a_folded_norm():
    text = """g (float[4, 128] x) => (y) {
        a = MatMul(x, first)
        b = LayerNormalization(a, gain, shift)
        c = MatMul(b, w)
        d = MatMul(b, v)
        y = Mul(c, d)
    }"""
    weights = {"first": normal(128, 128, seed=1), "w": W, "v": normal(128, 96, seed=2)}
    model = parse(text, gain=normal(128), shift=normal(128, seed=1), **weights)
    feeds = {"x": normal(4, 128, seed=3)}
    plain = pumice.Session(model, precision="fp16")
    session = pumice.Session(model, weights="int4", precision="fp16")
    (expected,) = on_pumice(model, feeds, weights="int4", device="cpu")
    assert relative_error(session.run(None, feeds)[0], expected) < 3e-3
    assert relative_error(plain.run(None, feeds)[0], expected) > 3e-2
    assert session.explain()["dispatches"] == plain.explain()["dispatches"]
    assert session.explain()["weight_bytes"] < 0.4 * plain.explain()["weight_bytes"]


def test_weights_that_a_branch_reads():
    text = """g (float[1, 128] x, bool c) => (y) {
        y = If(c) <then_branch = a () => (p) { p = MatMul(x, w) },
                   else_branch = b () => (q) { n = Neg(x) q = MatMul(n, w) }>
    }"""
    x = normal(1, 128)
    (y,) = on_pumice(parse(text, w=W), {"x": x, "c": np.array(False)}, weights="int4")
    assert_close([y], [-x @ in_blocks(W.T, "int4").T], 1e-4)


@pytest.mark.parametrize("scale", [0, 1e-30, 1e30])
def test_any_magnitude_and_a_last_block_that_is_short(scale):
    x, w = normal(2, 100), normal(100, 96) * np.float32(scale)
    (y,) = on_pumice(*make_model("MatMul", [x], [w]), weights="int8", device="cpu")
    np.testing.assert_allclose(y, x @ w, atol=0.3 * scale)


def test_what_is_left_alone():
    x = normal(2, 128)
    model, feeds = make_model("MatMul", [x], [W])
    model.graph.node[0].name = "head"
    assert_close(on_pumice(model, feeds, weights="int4", keep_fp32=["head"]), [x @ W], 1e-4)
    masked = np.where(W > 3, np.float32(np.inf), W)
    case = make_model("MatMul", [x], [masked])
    assert_close(on_pumice(*case, weights="int4", device="cpu"), on_pumice(*case, device="cpu"))


def test_a_quantized_weight_cannot_be_overridden():
    model = parse("g (float[2, 128] x, float[128, 96] w) => (y) { y = MatMul(x, w) }", w=W)
    with pytest.raises(pumice.InputError, match="'w'"):
        on_pumice(model, {"x": normal(2, 128), "w": -W}, weights="int8", device="cpu")


@pytest.mark.parametrize(
    "options", [{"storage": "texture"}, {"disable": "fragments"}, {"fuse": False}], ids=str
)
def test_packed_weights_in_other_kernels(options):
    x = normal(3, 128)
    model, feeds = make_model("MatMul", [x], [W])
    session = pumice.Session(model, weights="int4", precision="fp16", **options)
    assert relative_error(session.run(None, feeds)[0], x @ in_blocks(W.T, "int4").T) < 1e-3
    assert session.explain()["weight_bytes"] < W.size
