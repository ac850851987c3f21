"""The graph builder: its values, their names, and its messages."""

import re

import numpy as np
import pytest

import pumice
from graphs import Graph as OnnxGraph
from graphs import onnx_runtime

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def run(g, *values, device="cpu", **feeds):
    for i, value in enumerate(values):
        g.output(f"out{i}", value)
    g.verify()
    results = pumice.Session(g, device=device).run(None, feeds)
    return results[0] if len(results) == 1 else results


def by_onnx(op_type, x, *constants, **attributes):
    g = OnnxGraph(opset=21)
    model = g.model([g.op(op_type, g.input(x), *constants, **attributes)])
    return onnx_runtime(model).run(None, {"in0": x})[0]


def close(got, want):
    assert got.shape == np.shape(want)
    np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5)


def raises(kind, *parts):
    return pytest.raises(kind, match="(?s)" + ".*".join(map(re.escape, parts)))


def test_a_layout_is_its_string():
    layout = pumice.Layout("NC[p=4][a=8]H*[mine:1x2]")
    assert str(layout) == "NC[a=8][p=4]H*[mine:1x2]"
    assert layout == pumice.Layout(layout) == str(layout) != pumice.Layout()
    assert layout.names == "NCH*"
    assert layout.axes[1] == pumice.Layout.Axis("C", 8, 4, ())
    assert layout.axes[3].extensions == ("mine:1x2",)
    with raises(pumice.LayoutError, "character 4", "\n  NHWH\n     ^"):
        pumice.Layout("NHWH")
    for wrong in ["Né", "N\ud800", "N\0", 4]:
        with pytest.raises(pumice.LayoutError):
            pumice.Layout(wrong)


def test_a_convolution_of_nhwc_is_one_kernel_at_any_batch():
    g = pumice.Graph()
    weights = normal(4, 3, 3, 3)
    x = g.input("x", "float32", ["batch", 6, 5, 3], layout="NHWC")
    y = g.op("Relu", g.op("Conv", x, g.constant(weights, layout="OIHW"), pads=[1] * 4) * 0.5)
    assert (y.dtype, y.shape, y.layout) == ("float32", ["batch", 6, 5, 4], "NHWC")
    g.output("y", y)
    session = pumice.Session(g)
    assert session.get_outputs()[0].shape == ["batch", 6, 5, 4]
    for batch in [1, 3]:
        image = normal(batch, 3, 6, 5)
        want = np.maximum(by_onnx("Conv", image, weights, pads=[1] * 4) * 0.5, 0)
        close(session.run(None, {"x": image.transpose(0, 2, 3, 1)})[0], want.transpose(0, 2, 3, 1))
    (kernel,) = session.explain()["kernels"]
    assert kernel["outputs"][0]["layout"] == "NHWC"


def arranged(array, names, layout):
    return array.transpose([names.index(letter) for letter in layout])


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "CWNH"])
@pytest.mark.parametrize("filters", ["OIHW", "HWIO", "IOWH"])
@pytest.mark.parametrize(("op_type", "order"), [("Conv", "OIHW"), ("ConvTranspose", "IOHW")])
def test_convolutions_find_their_axes_by_name(op_type, order, filters, layout):
    image, weights, bias = normal(2, 4, 6, 7), normal(4, 4, 2, 3), normal(4)
    geometry = {"strides": [2, 1], "pads": [0, 1, 1, 0]}
    g = pumice.Graph()
    given = arranged(image, "NCHW", layout)
    x = g.input("x", np.float32, given.shape, layout)
    y = g.op(op_type, x, g.constant(arranged(weights, order, filters), filters), bias, **geometry)
    assert y.layout == layout
    want = by_onnx(op_type, image, weights, bias, **geometry)
    close(run(g, y, x=given), arranged(want, "NCHW", layout))


@pytest.mark.parametrize("layout", ["NHWC", "***C", "NHW*", "BYXC"])
@pytest.mark.parametrize(
    ("op_type", "parameters", "attributes"),
    [
        ("MaxPool", 0, {"kernel_shape": [2, 3]}),
        ("AveragePool", 0, {"kernel_shape": [3, 1], "strides": [2, 1]}),
        ("GlobalAveragePool", 0, {}),
        ("BatchNormalization", 4, {}),
        ("InstanceNormalization", 2, {}),
        ("GroupNormalization", 2, {"num_groups": 2}),
        ("LRN", 0, {"size": 3, "alpha": 0.5}),
    ],
)
def test_pools_and_norms_find_their_channels(op_type, parameters, attributes, layout):
    image = normal(2, 4, 5, 6)
    constants = [abs(normal(4)) for _ in range(parameters)]
    g = pumice.Graph()
    y = g.op(op_type, g.input("x", "float32", [2, 5, 6, 4], layout), *constants, **attributes)
    assert y.layout == layout
    want = by_onnx(op_type, image, *constants, **attributes)
    close(run(g, y, x=image.transpose(0, 2, 3, 1)), want.transpose(0, 2, 3, 1))


@pytest.mark.parametrize(
    ("names", "op_type", "operands", "attributes"),
    [
        ("NCHW", "Transpose", [], {"perm": [0, 3, 1, 2]}),
        ("CWHN", "Transpose", [], {}),
        ("N*C", "Reshape", [[0, -1, 4]], {}),
        ("NTC", "Reshape", [[0, -1, 4]], {"layout": "NTC"}),
        ("NHW**", "Reshape", [[1, 2, 3, 2, 2]], {}),
        ("N*", "Flatten", [], {}),
        ("NC", "ReduceMean", [[1, 2]], {"keepdims": 0}),
        ("NHWC", "ReduceMean", [], {"axes": [1, 2]}),
        ("NHW", "ArgMax", [], {"axis": -1, "keepdims": 0}),
        ("HWC", "Squeeze", [[0]], {}),
        ("HWC", "Squeeze", [], {}),
        ("N*HWC*", "Unsqueeze", [[-1, 1]], {}),
        ("*NHWC", "Expand", [[2, 1, 1, 1, 1]], {}),
        ("NWC", "Gather", [1], {"axis": 1}),
        ("NHWC", "Gather", [[1, 0]], {"axis": 1}),
        ("NHW*", "MatMul", [normal(4, 5)], {}),
        ("CH", "Einsum", [], {"equation": "abcd->db"}),
        ("NHWC", "Softmax", [], {}),
        ("*", "Shape", [], {}),
    ],
)
def test_names_travel_with_their_axes(names, op_type, operands, attributes):
    g = pumice.Graph()
    x = g.input("x", "float32", [1, 2, 3, 4], "NHWC")
    assert g.op(op_type, x, *operands, **attributes).layout == names


def test_two_letters_on_one_axis_are_an_error():
    g = pumice.Graph()
    a, b = (g.input(name, "float32", [2, 2, 2, 2], name) for name in ["NHWC", "NCHW"])
    for combine in [
        lambda: a + b,
        lambda: g.op("Where", a > 0, a, b),
        lambda: g.op("Concat", a, b, axis=0),
        lambda: g.map(lambda p, q: p * q, a, b),
        lambda: a @ b,
    ]:
        with raises(pumice.LayoutError, "NHWC: float32[2, 2, 2, 2] NHWC", "NCHW", "line up"):
            combine()
    with raises(pumice.LayoutError, "W meets C"):
        b + g.constant([1.0, 2.0], "C")
    assert (
        g.constant(normal(2, 2), "*C") + g.op("Transpose", b, perm=[0, 2, 3, 1])
    ).layout == "NHWC"
    assert (g.constant(normal(2, 2), "N*") * g.constant(normal(2, 2), "*C")).layout == "NC"


def test_an_output_may_add_names_but_not_change_them():
    g = pumice.Graph()
    x = g.input("x", "float32", [2, 3], "N*")
    g.output("y", x, layout="*C[a=4]")
    assert "output y: float32[2, 3] NC[a=4]" in str(g)
    with raises(pumice.LayoutError, "CN", "x: float32[2, 3] N*"):
        g.output("z", x, layout="CN")


def test_pythons_operators():
    g = pumice.Graph()
    x, n = g.input("x", "float32", [2, 2]), g.input("n", "int32", [2])
    a, k = normal(2, 2), np.int32([5, -3])
    formulas = [
        lambda x, _: (1 - x) * 2 / (3 + abs(x)) - -x,
        lambda x, _: np.sqrt(2) * x + 1 / (x**2 + 1) + 2**x,
        lambda x, _: (a @ x) @ x + a * x,
        lambda x, _: ((x > 0) & ~(x >= 1)) | ((x <= -1) ^ (x < 0)),
        lambda _, n: (n == 5) & (n != 4),
        lambda _, n: (~n & 6) | 1,
    ]
    for got, formula in zip(run(g, *(f(x, n) for f in formulas), x=a, n=k), formulas, strict=True):
        close(got, formula(a, k))


def test_numbers_take_the_type_of_their_place():
    g = pumice.Graph()
    x, n = g.input("x", "float16", [1, 1, 2, 2]), g.input("n", "uint8", [2])
    assert g.op("Clip", x, max=6).dtype == "float16"
    assert g.op("Where", n > 1, 1, 0.5).dtype == "float32"
    assert g.op("Resize", x, None, [1, 1, 2, 2]).shape == [1, 1, 4, 4]
    assert g.op("Cast", x, to="int32").dtype == g.op("Cast", x, to=np.int32).dtype == "int32"
    assert g.op("LeakyRelu", x, alpha=1).dtype == "float16"
    for wrong in [lambda: n * 0.5, lambda: n + 256, lambda: n + -1, lambda: x * 1e6]:
        with raises(pumice.ModelError, "cannot hold"):
            wrong()


def test_several_results():
    g = pumice.Graph()
    x = g.input("x", "float32", [2, 6], "NC")
    assert [part.shape for part in g.op("Split", x, [1, 5], axis=1)] == [[2, 1], [2, 5]]
    assert len(g.op("Split", x, axis=1, num_outputs=3)) == 3
    assert [value.dtype for value in g.op("TopK", x, [2])] == ["float32", "int64"]
    assert g.op("LayerNormalization", x, normal(6), outputs=2)[1].shape == [2, 1]


def test_named_sizes_are_followed():
    g = pumice.Graph()
    x = g.input("x", "float32", ["batch", "seq", 8])
    past = g.input("past", "float32", ["batch", "seen", 8])
    assert g.op("Reshape", x, [0, -1, 2, 4]).shape == ["batch", "seq", 2, 4]
    assert g.op("Reshape", x + 1, g.op("Shape", x)).shape == ["batch", "seq", 8]
    assert g.op("Slice", x, [0], [10], [1]).shape == ["batch", None, 8]
    both = g.op("Concat", past, x, axis=1)
    assert sorted(both.shape[1].split(" + ")) == ["seen", "seq"]
    # These hold at some sizes only, which is for a run to check.
    assert (x @ normal(37, 8, 2)).shape[1:] == ["seq", 2]
    assert (g.input("mask", "float32", ["total"]) @ both).shape == ["batch", 8]
    with raises(pumice.ModelError, "Add(x: float32[batch, seq, 8] *, float32[5])", "broadcast"):
        x + normal(5)
    with raises(pumice.ModelError, "float64[]): type mismatch"):
        x + np.array(1.0)


def test_sizes_that_data_decides():
    g = pumice.Graph()
    x, shape = g.input("x", "float32", [2, 3]), g.input("shape", "int64", [2])
    rows = g.op("Compress", x, g.op("ReduceSum", x, [1], keepdims=0) > 0, axis=0) @ normal(3, 0)
    found, reshaped = g.op("NonZero", x > 0), g.op("Reshape", x, shape)
    assert (found.dtype, found.shape, reshaped.shape) == ("int64", [None, None], [None, None])
    a = np.float32([[1, 2, -1], [-4, 0, 1]])
    got = run(g, rows, found, reshaped + normal(1, 2) * 0, x=a, shape=np.int64([3, 2]))
    assert got[0].shape == (1, 0)
    close(got[1], np.nonzero(a > 0))
    close(got[2], a.reshape(3, 2))


def test_branches_and_bodies_are_functions():
    g = pumice.Graph()
    x, trips = g.input("x", "float32", [3, 2], "TC"), g.input("trips", "int64", [])
    chosen = g.op("If", trips > 2, then_branch=lambda: x * 2, else_branch=lambda: -x)
    last, each = g.op("Loop", trips, None, x, body=lambda _i, go, y: (go, y + x, y))
    total, sums = g.op(
        "Scan", normal(2) * 0, x, num_scan_inputs=1, body=lambda s, row: (s + row, s + row)
    )
    rows = g.op("SequenceMap", g.op("SplitToSequence", x), body=lambda row: row * row)
    squares = g.op("ConcatFromSequence", rows, axis=0)
    assert (chosen.layout, each.shape, sums.shape) == ("TC", [None, 3, 2], [3, 2])
    a = normal(3, 2)
    want = [2 * a, 4 * a, [a, 2 * a, 3 * a], a.sum(0), a.cumsum(0), a * a]
    got = run(g, chosen, last, each, total, sums, squares, x=a, trips=3)
    for result, expected in zip(got, want, strict=True):
        close(result, expected)
    with raises(pumice.ModelError, "differ in type"):
        g.op("If", trips > 2, then_branch=lambda: x, else_branch=lambda: x > 0)


def test_map_and_reduce_are_one_primitive_each():
    g = pumice.Graph()
    x, y = g.input("x", "float32", ["rows", 5], "NC"), g.input("y", "float32", [5])
    mapped = g.map(lambda a, b: g.op("Where", a > b, g.op("Sigmoid", a), a * b + 1), x, y)
    distance = g.reduce("sum", lambda a, b: g.map(abs, a - b), x, y, axes=-1)
    top = g.reduce("max", lambda a: -a, x, keepdims=True)
    assert (mapped.layout, distance.layout, distance.shape) == ("NC", "N", ["rows"])
    for name, value in {"mapped": mapped, "distance": distance, "top": top}.items():
        g.output(name, value)
    a, b = normal(3, 5), normal(5)
    session = pumice.Session(g, fuse=False)
    got = session.run(None, {"x": a, "y": b})
    close(got[0], np.where(a > b, 1 / (1 + np.exp(-a)), a * b + 1))
    close(got[1], abs(a - b).sum(1))
    close(got[2], (-a).max(keepdims=True))
    assert session.explain()["dispatches"] == 3


def escaped(g, x):
    kept = []
    g.map(lambda a: kept.append(a) or a, x)
    return kept[0] + 1


MISTAKES = [
    (lambda g, x: g.op("relu", x), pumice.UnsupportedError, "did you mean 'Relu'"),
    (
        lambda g, x: g.op("Softmax", x, axes=1),
        pumice.ModelError,
        "no attribute 'axes'; it has [axis]",
    ),
    (lambda g, x: g.op("Softmax", x, axis=[1]), pumice.ModelError, "'axis': expected an integer"),
    (lambda g, x: g.op("Softmax", x, axis=0.5), pumice.ModelError, "cannot hold the number 0.5"),
    (
        lambda g, x: g.op("Softmax", x, axis=2),
        pumice.ModelError,
        "Softmax(x: float32[2, 3] NC): axis",
    ),
    (lambda g, x: g.op("Relu", x, x), pumice.ModelError, "at most 1 inputs"),
    (lambda g, x: g.op("Relu", x, outputs=2), pumice.UnsupportedError, "output 1"),
    (lambda g, x: g.op("Relu", "x"), pumice.ModelError, "input 0 must be a value"),
    (lambda g, x: g.op("Relu", object()), pumice.InputError, "no tensor can hold"),
    (lambda g, x: g.op("Concat", x, x), pumice.ModelError, "'axis' is missing"),
    (lambda g, x: g.op("Clip", x, 0, min=0), pumice.ModelError, "given twice"),
    (lambda g, x: g.op("Reshape", x, [4]), pumice.ModelError, "cannot reshape [2, 3] to [4]"),
    (lambda g, x: g.op("Reshape", x, [6], layout="NC"), pumice.LayoutError, "has 2 axes"),
    (lambda g, x: x @ x, pumice.ModelError, "MatMul(x: float32[2, 3] NC, x: float32[2, 3] NC)"),
    (lambda g, x: x + np.zeros(3), pumice.ModelError, "float64"),
    (lambda g, x: x + pumice.Graph().constant(1.0), pumice.ModelError, "another graph"),
    (lambda g, x: g.input("x", "float32", []), pumice.ModelError, "already an input"),
    (lambda g, x: g.input("y", "float32", [-1]), pumice.InputError, "a size of -1"),
    (lambda g, x: g.input("y", "real", [1]), pumice.InputError, "real"),
    (lambda g, x: g.input("y", "float32", [1], "NC"), pumice.LayoutError, "has 2 axes"),
    (lambda g, x: g.output("x", x), pumice.ModelError, "already an input"),
    (lambda g, x: g.output("y", normal(2)), pumice.InputError, "expected a value"),
    (lambda g, x: g.verify(), pumice.ModelError, "no output"),
    (lambda g, x: pumice.Session(g), pumice.ModelError, "the graph has no output"),
    (lambda g, x: g.op("Concat", [x, x], axis=0), pumice.InputError, "one by one"),
    (lambda g, x: g.map(lambda a: a if a > 0 else -a, x), pumice.ModelError, "choose with Where"),
    (lambda g, x: g.map(lambda a: a + x, x), pumice.ModelError, "uses x"),
    (lambda g, x: g.map(lambda a: a * [1, 2], x), pumice.ModelError, "one element"),
    (lambda g, x: g.map(lambda a: (a, a), x), pumice.ModelError, "one value, not 2"),
    (lambda g, x: g.map(lambda a: a.missing, x), AttributeError, "missing"),
    (lambda g, x: g.reduce("mean", abs, x), pumice.ModelError, "one of sum"),
    (lambda g, x: g.reduce("sum", abs, x, axes=2), pumice.ModelError, "out of range"),
]


@pytest.mark.parametrize(("mistake", "kind", "text"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_a_mistake_is_reported_at_its_call_and_adds_nothing(mistake, kind, text):
    g = pumice.Graph()
    x = g.input("x", "float32", [2, 3], "NC")
    with raises(kind, text):
        mistake(g, x)
    assert str(g) == "input x: float32[2, 3] NC"
    close(run(g, -x, x=np.ones((2, 3), np.float32)), -np.ones((2, 3)))


def test_an_element_cannot_leave_its_function():
    g = pumice.Graph()
    with raises(pumice.ModelError, "only within the function"):
        escaped(g, g.input("x", "float32", [2]))


def test_a_convolution_needs_to_know_its_channels():
    g = pumice.Graph()
    with raises(pumice.LayoutError, "Conv(x: float32[1, 4, 4] BTE", "have no C"):
        g.op("Conv", g.input("x", "float32", [1, 4, 4], "BTE"), normal(4, 4, 1))


def test_verify_finds_sizes_that_cannot_all_hold():
    g = pumice.Graph()
    x = g.input("x", "float32", ["n"])
    g.output("y", x @ normal(11) + x @ normal(13))
    with raises(pumice.ModelError, "at no sizes", "MatMul"):
        g.verify()


def test_a_constant_is_copied():
    g, array = pumice.Graph(), np.float32([1, 2])
    total = g.constant(array) + array
    array[:] = 0
    close(run(g, total), [2, 4])
