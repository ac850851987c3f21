"""What ONNX's own tests of the operators leave out."""

import math
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from onnx import helper, parser
from onnx.reference import ReferenceEvaluator

import pumice
from single_node import assert_close, make_model, normal, on_onnxruntime, on_pumice

ROOT = Path(__file__).parents[2]
IMAGE = normal(2, 4, 5, 7)


def needs(feature):
    return pytest.mark.skipif(
        feature not in pumice.Session(make_model("Relu", [IMAGE])[0]).device.features,
        reason=f"the device has no {feature}",
    )


def on_reference(model, feeds):
    return ReferenceEvaluator(model).run(None, feeds)


def test_the_docs_are_current():
    script = [sys.executable, ROOT / "scripts/operator_docs.py"]
    generated = subprocess.run(script, capture_output=True, text=True, check=True).stdout
    assert (ROOT / "docs/operators.md").read_text() == generated


FUNCTIONS = {
    "Acos": np.arccos,
    "Acosh": np.arccosh,
    "Asin": np.arcsin,
    "Asinh": np.arcsinh,
    "Atan": np.arctan,
    "Atanh": np.arctanh,
    "Cosh": np.cosh,
    "Elu": lambda x: np.where(x < 0, np.expm1(x), x),
    "Expm1": np.expm1,
    "Log1p": np.log1p,
    "Sinh": np.sinh,
    "Softplus": lambda x: np.logaddexp(x, 0),
}


@pytest.mark.parametrize("operator", FUNCTIONS)
@pytest.mark.parametrize(
    ("dtype", "device", "tolerance"),
    [
        (np.float32, None, 1e-5),
        (np.float64, "cpu", 1e-14),
        (np.float64, None, 1e-14),
    ],
)
def test_relative_accuracy_over_the_whole_range(operator, dtype, device, tolerance):
    near_one = 1 + np.outer([-1, 1], np.logspace(-7, -1, 20)).ravel()
    sizes = [*np.logspace(-30, 38, 200), *np.linspace(0, 4, 201), *near_one, 89.2, np.inf, np.nan]
    x = np.outer([-1, 1], sizes).astype(dtype)
    with np.errstate(all="ignore"):
        expected = FUNCTIONS[operator](x.astype(np.float64)).astype(dtype)
    (y,) = on_pumice(*make_model(operator, [x], opset=29), device=device)
    np.testing.assert_allclose(y, expected, rtol=tolerance, atol=2e-38)


@pytest.mark.parametrize(
    ("operator", "function", "largest"),
    [
        ("Cos", np.cos, 1e6),
        ("Erf", np.vectorize(math.erf), 1e300),
        ("Exp", np.exp, 1e300),
        ("Log", np.log, 1e300),
        ("Sin", np.sin, 1e6),
        ("Tanh", np.tanh, 1e300),
    ],
)
def test_fp64_functions_have_fp64_accuracy(operator, function, largest):
    sizes = [*np.geomspace(1e-300, largest, 400), *np.linspace(0, 8, 201), 709.7, np.inf, np.nan]
    x = np.outer([-1, 1], sizes)
    with np.errstate(all="ignore"):
        expected = function(x)
    (y,) = on_pumice(*make_model(operator, [x]))
    np.testing.assert_allclose(y, expected, rtol=1e-14, atol=3e-308)


def test_quotients_are_correctly_rounded():
    special = floats(0, -0.0, 1, np.inf, -np.inf, np.nan)
    a = np.concatenate([normal(4000) * 100, np.repeat(special, 6)])
    b = np.concatenate([normal(4000, seed=1), np.tile(special, 6)])
    (y,) = on_pumice(*make_model("Div", [a, b]))
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(y, a / b)


def test_log_sum_exp_keeps_what_is_small_and_takes_what_is_not_finite():
    x = np.float32([[0, -30], [1000, 1000], [-np.inf, -np.inf], [np.inf, 0], [np.nan, 0]])
    (y,) = on_pumice(*make_model("ReduceLogSumExp", [x], [[1]], keepdims=0))
    np.testing.assert_allclose(y, [np.exp(-30), 1000 + np.log(2), -np.inf, np.inf, np.nan], 1e-5)


def test_pytorchs_spelling_of_atan2_is_defined_at_the_origin():
    model = parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
    g (float[5] y, float[5] x) => (angle, plain) <float zero = {0}, float pi = {3.1415927}> {
        slope = Div(y, x)
        a = Atan(slope)
        upper = Greater(y, zero)
        left = Less(x, zero)
        more = Add(a, pi)
        less = Sub(a, pi)
        turned = Where(upper, more, less)
        angle = Where(left, turned, a)
        plain = Div(y, x)
        unused = Atan(plain)
    }""")
    y, x = np.float32([0, 1, -1, 2, np.nan]), np.float32([0, -1, -2, 3, 0])
    angle, plain = on_pumice(model, {"y": y, "x": x})
    np.testing.assert_allclose(angle, np.arctan2(y, x), 1e-6)
    assert np.isnan(plain[0])


def test_integer_powers_are_exact():
    base = np.int32([3, -2, 7, 1, -1, -1, 5, 0, 46340, 2])
    exponent = np.int32([19, 31, 0, -5, -3, 1000, -1, 0, 2, 64])
    (y,) = on_pumice(*make_model("Pow", [base, exponent]))
    assert y.tolist() == [3**19, -(2**31), 1, 1, -1, 1, 0, 1, 46340**2, 0]
    (y,) = on_pumice(*make_model("Pow", [np.int32([3, 49, 10]), np.float32([19, 0.5, 0.5])]))
    assert y.tolist() == [3**19, 7, 3]


@pytest.mark.parametrize(
    ("real", "whole", "device"),
    [
        (np.float16, np.uint16, None),
        (ml_dtypes.bfloat16, np.int16, None),
        (np.float32, np.int32, None),
        (np.float64, np.uint64, "cpu"),
    ],
)
def test_bit_cast_both_ways(real, whole, device):
    x = np.frombuffer(np.random.default_rng(0).bytes(4096), real)
    with np.errstate(all="ignore"):
        x = x[np.abs(x) >= ml_dtypes.finfo(real).smallest_normal]
    x = np.concatenate([x, np.array([0.0, -0.0, np.inf, -np.inf], real)])
    for given, wanted in [(x, x.view(whole)), (x.view(whole), x)]:
        to = helper.np_dtype_to_tensor_dtype(wanted.dtype)
        (y,) = on_pumice(*make_model("BitCast", [given], opset=26, to=to), device=device)
        assert (y.dtype, y.tobytes()) == (wanted.dtype, wanted.tobytes())


BLOCKS = {
    "q1_0": (128, 18), "q2_0": (64, 18), "q4_0": (32, 18), "q4_1": (32, 20), "q5_0": (32, 22),
    "q5_1": (32, 24), "q8_0": (32, 34), "q8_1": (32, 36), "q2_k": (256, 84), "q3_k": (256, 110),
    "q4_k": (256, 144), "q5_k": (256, 176), "q6_k": (256, 210), "q8_k": (256, 292),
    "iq4_nl": (32, 18), "iq4_xs": (256, 136), "tq1_0": (256, 54), "tq2_0": (256, 66),
    "mxfp4": (32, 17), "nvfp4": (64, 36),
}  # fmt: skip


@pytest.mark.parametrize("name", BLOCKS)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_block_formats(name):
    elements, size = BLOCKS[name]
    x = np.frombuffer(np.random.default_rng(1).bytes(4 * size), np.uint8)
    case = make_model("DequantizePacked", [x], opset=29, format=f"gguf:{name}", shape=[4, elements])
    assert_close(on_pumice(*case), on_reference(*case))


COORDINATES = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]


@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize(
    "attributes",
    [
        {"nearest_mode": "round_prefer_floor"},
        {"nearest_mode": "round_prefer_ceil"},
        {"nearest_mode": "floor"},
        {"nearest_mode": "ceil"},
        {"mode": "linear"},
        {"mode": "linear", "antialias": 1},
        {"mode": "cubic", "exclude_outside": 1},
        {"mode": "cubic", "antialias": 1, "cubic_coeff_a": -0.5},
    ],
    ids=str,
)
def test_resize_with_dynamic_sizes(coordinates, attributes):
    constants = [None, np.float32([1, 1, 0.5, 4])]
    options = {"coordinate_transformation_mode": coordinates, "dynamic": [2, 3], **attributes}
    model, _ = make_model("Resize", [IMAGE], constants, **options)
    session = pumice.Session(model, device=None if coordinates == "half_pixel" else "cpu")
    for shape in [(5, 7), (6, 5), (8, 8)]:
        feeds = {"x0": normal(2, 4, *shape)}
        assert_close(session.run(None, feeds), on_reference(model, feeds))


def test_resize_of_an_axis_whose_positions_overflow_32_bits():
    x = np.arange(70001, dtype=np.float32)
    attributes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    (y,) = on_pumice(*make_model("Resize", [x], [None, None, [50000]], **attributes))
    np.testing.assert_array_equal(y, np.arange(50000) * 70001 // 50000)


def test_resize_blends_at_positions_that_overflow_32_bits():
    """The first lie before the axis."""
    x = normal(50001)
    (y,) = on_pumice(*make_model("Resize", [x], [None, None, [70000]], mode="linear"))
    positions = (np.arange(70000) + 0.5) * 50001 / 70000 - 0.5
    np.testing.assert_allclose(y, np.interp(positions, np.arange(50001), x), atol=1e-5)


def floats(*values):
    return np.float32(values)


BYTES = np.random.default_rng(0).integers(0, 256, (2, 4, 5, 7), np.uint8)
FILTERS = np.random.default_rng(1).integers(0, 256, (6, 2, 2, 3), np.uint8)
REGIONS = np.float32([[0, 0, 6, 4], [-3, 1, 2.5, 9], [2, 2, 2, 2], [1, 0.5, 5.2, 3]])
SCALE = np.float32(0.0213)
ZERO = np.uint8(120)
FILTER_SCALES = np.linspace(0.001, 0.002, 6, dtype=np.float32)
BIASES = np.arange(6, dtype=np.int32) * 999

# An operator, its inputs, its constants and its attributes.
AGAINST_ONNXRUNTIME = [
    ("AveragePool", [IMAGE], [],
     {"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": 1, "count_include_pad": 1}),
    ("BatchNormalization", [IMAGE], [IMAGE[0], IMAGE[1], IMAGE[0], IMAGE[1] ** 2],
     {"opset": 7, "spatial": 0}),
    ("Det", [normal(3, 6, 6)], [], {}),
    ("Det", [np.float32([[[0, 1], [1, 0]], [[0, 1], [0, 2]]])], [], {}),
    ("Einsum", [normal(2, 3), normal(3, 4), normal(4, 2)], [], {"equation": "ij,jk,ki->"}),
    ("Einsum", [normal(2, 1, 3, 4), normal(1, 5, 4)[None]], [], {"equation": "...qd,...kd"}),
    ("Einsum", [normal(3, 3, 2), normal(4, 5)], [], {"equation": "iiB,Ak->AiB"}),
    ("GridSample", [IMAGE, normal(2, 3, 4, 2) * 2], [],
     {"opset": 16, "mode": "bicubic", "padding_mode": "reflection"}),
    ("GridSample", [IMAGE, normal(2, 3, 4, 2) * 2], [],
     {"padding_mode": "reflection", "align_corners": 1}),
    ("GridSample", [IMAGE, normal(2, 3, 4, 2)], [], {"mode": "nearest", "padding_mode": "border"}),
    ("Hardmax", [IMAGE], [], {"opset": 11}),
    ("MaxRoiPool", [IMAGE, np.c_[floats(0, 1, 1, 0), REGIONS]], [], {"pooled_shape": [2, 3]}),
    ("Pad", [IMAGE], [], {"opset": 7, "pads": [0, 0, 1, -2, 0, 0, -1, 2], "value": 0.5}),
    ("Pad", [IMAGE], [[0, 0, 2, -2, 0, 0, -1, 3]], {"mode": "reflect", "dynamic": [2, 3]}),
    ("QLinearConv", [BYTES], [SCALE, ZERO, FILTERS, FILTER_SCALES, ZERO, SCALE, ZERO, BIASES],
     {"group": 2, "pads": [1, 0, 1, 2]}),
    ("ReduceL2", [np.int32([[3, 4], [5, 12], [1, 1]])], [[1]], {}),
    ("Resize", [IMAGE], [floats(1, 1, 0.6, 1.5)], {"opset": 10}),
    ("Resize", [normal(1, 1, 10, 10)], [None, floats(1, 1, 0.7, 1.1)], {"mode": "linear"}),
    ("Upsample", [IMAGE], [], {"opset": 7, "mode": "linear", "scales": [1.0, 1.0, 2.0, 1.5]}),
]  # fmt: skip

WITH_INT64 = [
    ("ArgMax", [np.int8([[1, 7, 7], [-128, -128, -128]])], [], {"axis": 1, "select_last_index": 1}),
    ("MaxPool", [IMAGE.round()], [],
     {"kernel_shape": [2, 3], "pads": [1, 1, 1, 1], "storage_order": 1, "outputs": 2}),
    ("RoiAlign", [IMAGE, REGIONS, [0, 1, 1, 0]], [], {"output_height": 2, "output_width": 3}),
    ("RoiAlign", [IMAGE, REGIONS, [0, 1, 1, 0]], [],
     {"opset": 10, "mode": "max", "output_height": 2}),
    ("TopK", [IMAGE], [], {"opset": 9, "k": 3, "outputs": 2}),
]  # fmt: skip


@pytest.mark.parametrize(
    ("operator", "inputs", "constants", "attributes"),
    AGAINST_ONNXRUNTIME + [pytest.param(*case, marks=needs("int64")) for case in WITH_INT64],
)
def test_against_onnxruntime(operator, inputs, constants, attributes):
    case = make_model(operator, inputs, constants, **attributes)
    assert_close(on_pumice(*case), on_onnxruntime(*case))


GRID = np.stack(np.meshgrid([1, 0], [0, 2], indexing="ij"), -1)


@pytest.mark.parametrize(
    ("operator", "indices", "is_view"),
    [
        ("Gather", [[3, 2], [1, 0]], True),
        ("Gather", [[0, 1], [2, 2]], False),
        ("Gather", [0, -1], False),
        ("GatherElements", [[0, 1, 2], [1, 2, 3]], True),
        ("GatherND", GRID, True),
        ("GatherND", [[0, 0], [1, 1], [2, 0]], False),
    ],
)
def test_constant_indices_that_are_affine_make_a_view(operator, indices, is_view):
    model, feeds = make_model(operator, [normal(4, 3)], [np.int64(indices)])
    session = pumice.Session(model)
    assert_close(session.run(None, feeds), on_onnxruntime(model, feeds), 0)
    assert (session.explain()["weight_bytes"] == 0) == is_view


def test_a_constant_index_out_of_range_is_an_error():
    with pytest.raises(pumice.InputError, match="out of range"):
        on_pumice(*make_model("Gather", [normal(4)], [[2, 3, 4]]))


def test_quantization_saturates():
    x = floats(np.inf, -np.inf, 1e20, 2.5, 3.5, -300)
    (y,) = on_pumice(*make_model("QuantizeLinear", [x], [np.float32(1), np.int8(1)]))
    assert y.tolist() == [127, -128, 127, 3, 5, -128]


@pytest.mark.parametrize("label", [-1, 4])
def test_a_label_out_of_range_is_an_error(label):
    case = make_model("SoftmaxCrossEntropyLoss", [normal(2, 4), np.int32([0, label])])
    with pytest.raises(pumice.InputError, match="out of range"):
        on_pumice(*case)


INVALID = [
    ("ArgMax", [normal(0, 2)], [], {}, "axis 0 is empty"),
    ("BitCast", [IMAGE], [], {"to": 7}, "differ in width"),
    ("Col2Im", [normal(1, 4, 5)], [[3, 3], [2, 2]], {}, r"must be \[1, 4, 4\]"),
    ("ConvInteger", [BYTES], [ZERO, ZERO, np.uint8([1, 2])], {}, "rank of at least 3"),
    ("ConvTranspose", [IMAGE], [normal(3, 2, 2, 2)], {}, "the input has 4 channels"),
    ("ConvTranspose", [IMAGE], [normal(4, 2, 2, 2)], {"pads": [3, 3, 3, 3]}, "leave nothing"),
    ("DepthToSpace", [IMAGE], [], {"blocksize": 3}, "do not fill blocks"),
    ("Det", [IMAGE], [], {}, "must be square"),
    ("Einsum", [normal(2, 3)], [], {"equation": "ij,jk"}, "does not have 1 operands"),
    ("Einsum", [normal(2, 3)], [], {"equation": "ij->k"}, "no operand has"),
    ("Einsum", [normal(2, 3)], [], {"equation": "i.j"}, "malformed"),
    ("GroupNormalization", [IMAGE], [normal(4), normal(4)], {"num_groups": 3}, "3 groups"),
    ("Pad", [IMAGE], [[1, 1]], {}, r"pads is \[2\]"),
    ("Pad", [normal(2)], [[-2, -1]], {}, "negative dimension"),
    ("Pad", [normal(0)], [[1, 1]], {"mode": "edge"}, "nothing to repeat"),
    ("QuantizeLinear", [IMAGE], [normal(3)], {}, r"the scale is \[3\]"),
    ("Resize", [IMAGE], [], {}, "exactly one of scales and sizes"),
    ("Resize", [IMAGE], [None, None, [1, 1, -2, -2]], {"antialias": 1}, "must not be negative"),
    ("Resize", [IMAGE], [None, floats(1, 1, 0, 1)], {}, "must be positive"),
    ("Resize", [IMAGE], [None, floats(1, 1, np.nan, 1)], {}, "out of range"),
    ("Tile", [normal(2)], [[-1]], {}, "negative dimension"),
]


@pytest.mark.parametrize(("operator", "inputs", "constants", "attributes", "cause"), INVALID)
def test_invalid_calls_name_their_cause(operator, inputs, constants, attributes, cause):
    case = make_model(operator, inputs, constants, **attributes)
    with pytest.raises(pumice.Error, match=cause):
        on_pumice(*case, device="cpu")
