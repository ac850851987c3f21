"""Kernels that do the work of several: their results, and how few dispatches they take."""

import numpy as np
import pytest

import pumice
from graphs import Graph

slow = pytest.mark.slow


def assert_dispatches(session, count, needs=None):
    if needs is None or needs in session.device.features:
        assert session.explain()["dispatches"] == count


def dense(g, x, inputs, outputs):
    return g.op("Add", g.op("MatMul", x, g.weight(inputs, outputs)), g.normal(outputs))


def conv(g, x, inputs, outputs, size=1, group=1, **attributes):
    weights = g.normal(outputs, inputs // group, size, size, scale=(group / inputs) ** 0.5 / size)
    pads = [size // 2] * 4
    return g.op("Conv", x, weights, g.normal(outputs), pads=pads, group=group, **attributes)


def test_a_long_chain_of_maps_and_views_is_one_dispatch():
    g = Graph()
    x = g.input(g.normal(3, 4, 5))
    for _ in range(20):
        x = g.op("Transpose", g.op("Sin", g.op("Add", x, g.normal(5))), perm=[1, 0, 2])
        x = g.op("Reshape", g.op("Mul", x, 0.9), [3, 4, 5])
    assert_dispatches(g.check([x]), 1)


def test_a_diamond_with_several_outputs_is_one_dispatch():
    g = Graph()
    x = g.op("Tanh", g.input(g.normal(3, 7), g.normal(4, 7)))
    left, right = g.op("Exp", x), g.op("Neg", x)
    assert_dispatches(g.check([left, g.op("Mul", left, right), right]), 1)


def test_a_norm_spelled_out_is_one_dispatch():
    g = Graph()
    x = g.input(g.normal(5, 37, mean=3.0))
    centred = g.op("Sub", x, g.op("ReduceMean", x, axes=[-1]))
    spread = g.op("ReduceMax", g.op("Abs", centred), axes=[-1])
    assert_dispatches(g.check([g.op("Div", centred, spread)]), 1)


def test_reductions_of_the_same_rows_share_a_kernel():
    g = Graph()
    x = g.input(g.normal(3, 50))
    assert_dispatches(g.check([g.op(kind, x, axes=[1]) for kind in ("ReduceMax", "ReduceMean")]), 1)


def test_products_of_one_input_merge():
    g = Graph()
    x = g.input(*(g.normal(rows, 24) for rows in (17, 30)))
    q, k, v = (dense(g, x, 24, 20) for _ in range(3))
    session = g.check([g.op("Transpose", q), g.op("Relu", k), v], precision="fp16")
    assert_dispatches(session, 1, "fragments")


def test_a_gate_merges_with_what_it_gates():
    g = Graph()
    x = g.input(g.normal(5, 16))
    y = g.op("Mul", g.op("Sigmoid", dense(g, x, 16, 40)), dense(g, x, 16, 40))
    assert_dispatches(g.check([y], precision="fp16"), 1, "fragments")


def test_a_product_that_reads_its_sibling_elsewhere_stays_apart():
    g = Graph()
    x = g.input(g.normal(16, 16))
    y = g.op("Add", g.op("Transpose", dense(g, x, 16, 16)), dense(g, x, 16, 16))
    g.check([y], precision="fp16")


def test_a_residual_recomputes_the_norm_that_was_folded():
    g = Graph()
    x = dense(g, g.input(*(g.normal(2, rows, 16) for rows in (5, 8))), 16, 24)
    y = g.op("LayerNormalization", x, g.uniform(0.5, 1.5, 24), g.weight(24))
    out = g.op("Add", dense(g, g.op("Relu", dense(g, y, 24, 32)), 32, 24), y)
    assert_dispatches(g.check([out], precision="fp16"), 3, "fragments")


def test_a_norm_stays_where_the_product_sees_only_some_of_its_rows():
    g = Graph()
    x = dense(g, g.input(g.normal(6, 16)), 16, 24)
    y = g.op("LayerNormalization", x, g.uniform(0.5, 1.5, 24), g.weight(24))
    first = dense(g, dense(g, g.op("Slice", y, [0], [1], [0]), 24, 16), 16, 24)
    g.check([g.op("Add", y, first)], precision="fp16")


def group_norm(g, x, shape, groups):
    rows = g.op("Reshape", x, [0, groups, -1])
    ones = np.ones(groups, np.float32)
    return g.op("Reshape", g.op("InstanceNormalization", rows, ones, 0 * ones), shape)


@pytest.mark.parametrize(
    "shapes",
    [
        [(1, 8, 47, 45)],
        pytest.param([(2, 8, 48, 48)], marks=slow),
        pytest.param([(1, 8, 40, 36), (1, 8, 64, 50)], marks=slow),
    ],
    ids=str,
)
def test_a_group_norm_takes_its_sums_from_the_convolution(shapes):
    g = Graph()
    x = conv(g, g.input(*(g.normal(*shape) for shape in shapes)), 8, 16)
    y = g.op("Relu", group_norm(g, x, g.op("Shape", x), 2))
    assert_dispatches(g.check([y], precision="fp16"), 2, "fragments")


def test_a_long_norm_in_fp32_keeps_its_digits():
    g = Graph()
    x = g.input(g.normal(1, 2, 100, 170, mean=300.0))
    g.check([group_norm(g, x, [1, 2, 100, 170], 2)], tolerance=(0, 2e-3))


@pytest.mark.parametrize("precision", ["model", pytest.param("fp16", marks=slow)])
@pytest.mark.parametrize("batch", [1, pytest.param(3, marks=slow)])
def test_squeeze_and_excite_is_one_kernel(precision, batch):
    g = Graph()
    x = g.op("Relu", conv(g, g.input(g.normal(batch, 44, 14, 14)), 44, 44, 3, group=44))
    squeezed = g.op("Relu", conv(g, g.op("GlobalAveragePool", x), 44, 10))
    gate = g.op("Sigmoid", conv(g, squeezed, 10, 44))
    session = g.check([conv(g, g.op("Mul", x, gate), 44, 8)], precision=precision)
    if batch == 1:
        assert_dispatches(session, 3)


@pytest.mark.parametrize(
    ("channels", "size", "attributes"),
    [
        (7, 3, {"strides": [2, 1]}),
        (40, 5, {"dilations": [1, 2]}),
        pytest.param(96, 7, {}, marks=slow),
    ],
)
def test_depthwise_convolutions_have_a_kernel_of_their_own(channels, size, attributes):
    g = Graph()
    x = g.input(g.normal(2, channels, 9, 14), g.normal(2, channels, 12, 11))
    session = g.check([conv(g, x, channels, channels, size, group=channels, **attributes)])
    assert [kernel["variant"] for kernel in session.explain()["kernels"]] == ["depthwise"]


def test_a_classifier_adds_up_the_sums_of_its_pooling():
    g = Graph()
    x = g.op("Relu", conv(g, g.input(g.normal(1, 8, 7, 7)), 8, 512))
    y = dense(g, g.op("Flatten", g.op("GlobalAveragePool", x)), 512, 600)
    assert_dispatches(g.check([y], precision="fp16"), 2, "fragments")


def test_producers_store_into_their_part_of_a_concatenation():
    g = Graph()
    x = g.input(g.normal(2, 4, 5, 6), g.normal(2, 4, 7, 5))
    first = conv(g, x, 4, 3)
    inner = g.op("Concat", first, conv(g, x, 4, 5, 3), axis=1)
    pooled = g.op("MaxPool", first, kernel_shape=[3, 3], pads=[1] * 4)
    session = g.check([conv(g, inner, 8, 2, 3), g.op("Concat", pooled, conv(g, x, 4, 2), axis=1)])
    assert_dispatches(session, 5)


def test_a_piece_that_is_computed_from_another():
    g = Graph()
    first = dense(g, g.input(g.normal(5, 8)), 8, 7)
    g.check([g.op("Concat", first, dense(g, first, 7, 3), first, axis=1)], precision="fp16")


PARTS = {
    "offset": lambda g, y: [g.op("Relu", g.op("Slice", y, [1, 2], [99, 7], [0, 1]))],
    "backwards": lambda g, y: [g.op("Slice", y, [-2], [-99], [1], [-3])],
    "row": lambda g, y: [g.op("Gather", y, np.array(-2), axis=0)],
    "split": lambda g, y: [*g.op("Split", y, [3, 3, 6], axis=1, outputs=3), y],
}


@pytest.mark.parametrize(
    "options",
    [{}, pytest.param({"precision": "fp16", "storage": "texture"}, marks=slow)],
    ids=str,
)
@pytest.mark.parametrize("part", PARTS)
def test_a_product_stores_the_part_of_it_that_is_read(part, options):
    g = Graph()
    y = dense(g, g.input(g.normal(5, 8), g.normal(7, 8)), 8, 12)
    assert_dispatches(g.check(PARTS[part](g, y), **options), 1)


def gate(g, y):
    value, gate = g.op("Split", y, axis=-1, outputs=2)
    return g.op("Mul", value, g.op("Sigmoid", gate))


# No thread of the product holds what a point of these needs.
VIEWS = {
    "pad": lambda g, y: g.op("Sin", g.op("Pad", g.op("Relu", y), [1, 2, 0, 3], np.float32(7))),
    "reflect": lambda g, y: g.op("Pad", y, [2, 0, 1, 4], mode="reflect"),
    "expand": lambda g, y: g.op("Add", g.op("Unsqueeze", y, [1]), g.input(g.normal(3, 12))),
    "tile": lambda g, y: g.op("Tile", y, [2, 3]),
    "concat": lambda g, y: g.op("Concat", g.input(g.normal(2, 12)), y, axis=0),
    "rows": lambda g, y: g.op("Gather", g.op("Tanh", y), g.input(np.array([4, -1, 0, 4]))),
    "columns": lambda g, y: g.op("Gather", y, np.array([[11, 0], [3, 3]]), axis=1),
    "gate": gate,
    "mirror": lambda g, y: g.op("Sub", y, g.op("Slice", y, [-1], [-99], [0], [-1])),
    "mixed": lambda g, y: g.op("Pad", g.op("Abs", g.op("Reshape", y, [-1, 4])), [1, 1, 1, 1]),
}


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ((5, 7), {}),
        pytest.param((6,), {"precision": "fp16"}, marks=slow),
        pytest.param((5, 7), {"precision": "fp16", "storage": "texture"}, marks=slow),
    ],
    ids=str,
)
@pytest.mark.parametrize("view", VIEWS)
def test_a_product_and_any_view_of_it_are_one_dispatch(view, rows, options):
    g = Graph()
    y = dense(g, g.input(*(g.normal(count, 8) for count in rows)), 8, 12)
    assert_dispatches(g.check([VIEWS[view](g, y)], **options), 1)


def test_a_convolution_is_resized_and_padded_in_its_own_kernel():
    g = Graph()
    y = g.op("Relu", conv(g, g.input(g.normal(1, 3, 4, 5)), 3, 8, 3))
    y = g.op("Resize", y, "", [1.0, 1.0, 2.0, 2.0])
    assert_dispatches(g.check([g.op("Pad", y, [0, 0, 1, 1] * 2)], precision="fp16"), 1)


def test_rotary_pairs_are_two_products_of_one_kernel():
    g = Graph()
    y = g.op("Reshape", dense(g, g.input(g.normal(3, 24)), 24, 32), [3, 2, 16])
    low, high = g.op("Split", y, axis=-1, outputs=2)
    turned = g.op("Concat", g.op("Neg", high), low, axis=-1)
    sin, cos = (g.input(g.normal(3, 1, 16)) for _ in range(2))
    y = g.op("Add", g.op("Mul", y, cos), g.op("Mul", turned, sin))
    session = g.check([y], precision="fp16")
    assert_dispatches(session, 1)
    if "fragments" in session.device.features:
        assert "3x64x24" in session.explain()["kernels"][0]["schedule"]


@pytest.mark.parametrize(
    ("stride", "sizes"), [(1, [(5, 6)]), pytest.param(2, [(9, 7), (12, 5)], marks=slow)]
)
def test_a_small_depthwise_convolution_is_part_of_the_pointwise_one(stride, sizes):
    g = Graph()
    x = g.input(*(g.normal(1, 8, *size) for size in sizes))
    y = g.op("Relu", conv(g, x, 8, 8, 3, group=8, strides=[stride] * 2))
    assert_dispatches(g.check([conv(g, y, 8, 12)], precision="fp16"), 1, "fragments")


def test_a_large_product_is_not_computed_again_for_each_repeat():
    g = Graph()
    y = g.op("Tile", dense(g, g.input(g.normal(256, 512)), 512, 256), [8, 1])
    assert_dispatches(pumice.Session(g.model([y])), 2)


def test_a_gather_from_a_product_still_checks_its_indices():
    g = Graph()
    y = g.op("Gather", dense(g, g.input(g.normal(5, 8)), 8, 12), g.input(np.array([1, 5])))
    with pytest.raises(pumice.InputError, match="out of range"):
        pumice.Session(g.model([y])).run(None, g.runs()[0])


def test_a_convolution_shuffles_its_own_pixels():
    g = Graph()
    y = conv(g, g.input(g.normal(1, 3, 4, 5)), 3, 8)
    assert_dispatches(g.check([g.op("DepthToSpace", y, blocksize=2)]), 1)


def test_a_product_that_is_cropped_one_way_and_padded_another():
    g = Graph()
    y = g.op("Pad", dense(g, g.input(g.normal(6, 8)), 8, 10), [0, 0, 0, 3], np.float32(7))
    g.check([g.op("Slice", y, [0], [4], [0])])


def test_attention_with_the_operands_of_both_products_swapped():
    g = Graph()
    q, k, v = (g.input(g.normal(2, 3, length, 8)) for length in (5, 9, 9))
    weights = g.op("Softmax", g.op("Einsum", k, q, equation="bhkd,bhqd->bhqk"), axis=-1)
    assert_dispatches(g.check([g.op("Einsum", v, weights, equation="bhkd,bhqk->bhdq")]), 1)


def test_attention_to_padded_scores_reads_no_key_that_is_not_there():
    g = Graph()
    q, k = (g.input(g.normal(length, 2048, scale=0.2)) for length in (2, 3))
    scores = g.op("Pad", g.op("MatMul", q, g.op("Transpose", k)), [0, 1000, 0, 20], np.float32(-3))
    y = g.op("MatMul", g.op("Softmax", scores, axis=-1), g.input(g.normal(1023, 2)))
    assert_dispatches(g.check([y]), 1)


def test_a_product_of_a_mean_that_is_repeated_over_rows():
    g = Graph()
    mean = g.op("ReduceMean", g.input(g.normal(4, 24)), axes=[0])
    g.check([dense(g, g.op("Expand", mean, [6, 24]), 24, 10)])
