"""Attention runs as one kernel: on cooperative matrices in fp16, and else in a plain form."""

import numpy as np
import pytest

from graphs import FLOAT_MIN, Graph


@pytest.fixture(params=["fp16", "model"])
def check(request):
    def check_dispatches(g, y, count=1):
        assert g.check([y], precision=request.param).explain()["dispatches"] == count

    return check_dispatches


def heads(g, queries, keys, width, value_width=None):
    shapes = [(queries, width), (keys, width), (keys, value_width or width)]
    return [g.input(g.normal(1, 2, *shape)) for shape in shapes]


@pytest.mark.parametrize(
    "sizes",
    [
        pytest.param((1, 37, 8, 8), marks=pytest.mark.slow),
        (19, 21, 12, 5),
        pytest.param((9, 2, 16, 16), marks=pytest.mark.slow),
        pytest.param((33, 130, 64, 64), marks=pytest.mark.slow),
        pytest.param((5, 17, 80, 80), marks=pytest.mark.slow),
        pytest.param((3, 9, 520, 300), marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_ragged_lengths_and_widths(check, sizes):
    g = Graph()
    check(g, g.attention(*heads(g, *sizes), 0.0, sizes[2] ** -0.5))


def test_dynamic_lengths_with_a_causal_mask(check):
    g = Graph()
    lengths = [(32, 64), (17, 33), (25, 49)]
    q = g.input(*(g.normal(1, 2, queries, 8) for queries, _ in lengths))
    k, v = (g.input(*(g.normal(1, 2, keys, 8) for _, keys in lengths)) for _ in range(2))
    mask = g.input(*(np.triu(np.full((m, n), -np.inf), n - m + 1) for m, n in lengths))
    check(g, g.attention(q, k, v, mask, 0.35))


def awkward_mask():
    """Rows that are masked wholly, all but their end, and all but their start."""
    mask = np.zeros((7, 70), np.float32)
    mask[0], mask[1, :65], mask[2, 1:] = -np.inf, -np.inf, -np.inf
    mask[3], mask[4, :65], mask[5, 1:] = FLOAT_MIN, FLOAT_MIN, FLOAT_MIN
    return mask


def test_a_masked_row_is_nan_or_uniform_as_plain_softmax_makes_it(check):
    g = Graph()
    check(g, g.attention(*heads(g, 7, 70, 8), g.input(awkward_mask()), 0.35))


def test_few_queries_divide_many_keys_among_workgroups(check):
    g = Graph()
    lengths = (1100, 2000)
    q = g.input(g.normal(1, 1, 7, 8))
    k, v = (g.input(*(g.normal(1, 1, keys, 8) for keys in lengths)) for _ in range(2))
    masks = [np.repeat(awkward_mask(), 30, axis=1)[:, -keys:] for keys in lengths]
    check(g, g.attention(q, k, v, g.input(*masks), 0.35), 2)


def test_a_masked_row_is_zero_where_the_model_replaces_nan(check):
    g = Graph()
    q, k, v = heads(g, 7, 70, 8)
    scores = g.op("MatMul", q, g.op("Transpose", k, perm=[0, 1, 3, 2]))
    weights = g.op("Softmax", g.op("Add", g.op("Mul", scores, 0.35), g.input(awkward_mask())))
    weights = g.op("Where", g.op("IsNaN", weights), 0.0, weights)
    check(g, g.op("MatMul", weights, v))


@pytest.mark.slow
def test_scores_beyond_the_range_of_fp16(check):
    g = Graph()
    q, k = (g.input(g.integers(100, 200, 1, 2, 20, 8, dtype=np.float32)) for _ in range(2))
    check(g, g.attention(q, k, g.input(g.normal(1, 2, 20, 8)), 0.0, 2.0**-12))


def test_grouped_queries_with_heads_split_and_merged_by_views(check):
    g = Graph()

    def split(count):
        x = g.op("Reshape", g.input(g.normal(2, 11, count * 8)), [2, 11, count, 8])
        return g.op("Transpose", x, perm=[0, 2, 1, 3])

    def repeat(x):
        return g.op("Reshape", g.op("Expand", g.op("Unsqueeze", x, [2]), [3, 1, 1]), [2, 6, 11, 8])

    y = g.attention(split(6), repeat(split(2)), repeat(split(2)), g.normal(6, 11, 11), 0.35)
    check(g, g.op("Reshape", g.op("Transpose", y, perm=[0, 2, 1, 3]), [2, 11, 48]))


@pytest.mark.slow
def test_constant_keys_and_values():
    g = Graph()
    k, v = g.const(g.normal(1, 2, 13, 8)), g.const(g.normal(1, 2, 13, 8))
    g.check([g.attention(g.input(g.normal(3, 2, 5, 8)), k, v, 0.0, 0.35)], precision="fp16")


@pytest.mark.slow
def test_values_with_more_heads_than_the_scores():
    g = Graph()
    q, k = g.input(g.normal(1, 1, 5, 8)), g.input(g.normal(1, 1, 13, 8))
    y = g.attention(q, k, g.input(g.normal(1, 3, 13, 4)), 0.0, 0.35)
    g.check([y], precision="fp16")


@pytest.mark.slow
def test_a_mask_with_more_heads_than_the_scores():
    g = Graph()
    q, k, v = (g.input(g.normal(1, 1, 9, 8)) for _ in range(3))
    g.check([g.attention(q, k, v, g.input(g.normal(1, 3, 9, 9)), 0.35)], precision="fp16")


@pytest.mark.parametrize(("axis", "order"), [(-2, [0, 1, 2, 3]), (-1, [0, 1, 3, 2])])
def test_a_softmax_across_the_queries_is_not_attention(axis, order):
    g = Graph()
    q, k, v = heads(g, 8, 8, 8)
    weights = g.op("Softmax", g.op("MatMul", q, k), axis=axis)
    g.check([g.op("MatMul", g.op("Transpose", weights, perm=order), v)], precision="fp16")


def test_scores_that_are_read_twice():
    g = Graph()
    q, k, v = heads(g, 8, 8, 8)
    scores = g.op("Mul", g.op("MatMul", q, k), 0.25)
    symmetric = g.op("Add", scores, g.op("Transpose", scores, perm=[0, 1, 3, 2]))
    g.check([g.op("MatMul", g.op("Softmax", symmetric), v)], precision="fp16")


@pytest.mark.slow
def test_a_learned_sink_beside_the_scores():
    g = Graph()
    q, k, _ = heads(g, 8, 8, 8)
    scores = g.op("Mul", g.op("MatMul", q, k), 0.25)
    weights = g.op("Softmax", g.op("Concat", scores, g.normal(1, 2, 8, 1), axis=-1))
    kept = g.op("Slice", weights, [0], [8], [-1])
    g.check([g.op("MatMul", kept, g.input(g.normal(1, 2, 8, 8)))], precision="fp16")
