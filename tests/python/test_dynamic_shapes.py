"""Sizes that change from run to run in one Session."""

import numpy as np
import pytest

import pumice
from graphs import TOLERANCES, Graph, assert_close, onnx_runtime


def test_empty_cache_first_step():
    """A key cache is empty on the first step, grows, and is empty again later."""
    g = Graph()
    past = g.input(*(g.normal(1, 2, n, 8) for n in (0, 1, 5, 0)))
    new = g.input(*(g.normal(1, 2, 1, 8) for _ in range(4)))
    keys = g.op("Concat", past, new, axis=2)
    g.check([keys, g.attention(new, keys, keys, 0.0, 0.35)])


def test_empty_selection():
    """A data-dependent selection that keeps some rows, none, then all of them."""
    g = Graph()
    scores = g.input([0.9, 0.1, 0.7, 0.2, 0.8], [0.1] * 5, [0.9] * 5)
    boxes = g.input(g.normal(5, 4))
    kept = g.op("Squeeze", g.op("NonZero", g.op("Greater", scores, 0.5)), [0])
    rows = g.op("Mul", g.op("Gather", boxes, kept), 2.0)
    g.check([kept, rows, g.op("ReduceSum", rows, [0])])


def test_extent_outgrown_on_later_run():
    """A length that fits a texture on the first run and not on the second."""
    g = Graph()
    x = g.input(*(g.normal(1, 2, n) for n in (40, 33001, 2049)))
    y = g.op("Relu", g.op("Conv", x, g.weight(4, 2, 5), pads=[2, 2]))
    g.check([g.op("Conv", y, g.weight(1, 4, 3), pads=[1, 1])])


def test_rerun_keeps_constants():
    """Updating a constant in place would leak one run into the next."""
    g = Graph()
    where = g.input([[0], [2]], [[1], [4]], [[0], [2]])
    first = g.normal(2, 3)
    updates = g.input(first, g.normal(2, 3), first)
    table = g.op("ScatterND", g.normal(5, 3), where, updates)
    g.check([g.op("Add", g.normal(5, 3), table)])


def test_rerun_with_new_shapes():
    """Shapes grow, shrink, swap sides at an equal size, and then come back."""
    g = Graph()
    sizes = [(1, 8, 12), (3, 17, 9), (1, 12, 8), (2, 1, 1), (1, 8, 12)]
    x = g.input(*(g.normal(n, 3, h, w) for n, h, w in sizes))
    y = g.op("Relu", g.op("Conv", x, g.weight(6, 3, 3, 3), pads=[1] * 4))
    tokens = g.op("Reshape", y, [0, 6, -1])
    back = g.op("Reshape", g.op("Softmax", tokens, axis=-1), g.op("Shape", y))
    picked = g.op("Gather", y, [4, 0], axis=1)
    g.check([back, picked, g.op("GlobalAveragePool", y)])


def encoder(lengths):
    """A table, a layer and attention, with one run for each length."""
    g = Graph()
    ids = g.input(*(g.integers(0, 600, 1, 1, length) for length in lengths))
    x = g.op("MatMul", g.op("Gather", g.weight(600, 32), ids), g.weight(32, 24))
    return g, g.attention(x, x, x, 0.0, 0.25)


@pytest.mark.parametrize("precision", ["model", pytest.param("fp16", marks=pytest.mark.slow)])
def test_every_size_in_a_bucket_runs_on_the_same_pipelines(precision):
    g, y = encoder([13, 9, 16, 10, 17])
    model = g.model([y])
    session, judge = pumice.Session(model, precision=precision), onnx_runtime(model)
    pipelines = []
    for feeds in g.runs():
        assert_close(session.run(None, feeds)[0], judge.run(None, feeds)[0], TOLERANCES[precision])
        pipelines.append(session.explain()["pipelines"])
    assert pipelines[:4] == [pipelines[0]] * 4
    assert pipelines[4] > pipelines[0]


@pytest.mark.parametrize("precision", [pytest.param("model", marks=pytest.mark.slow), "fp16"])
def test_weights_are_stored_once_for_all_sizes(precision):
    g, y = encoder([13, 1, 17])
    session = pumice.Session(g.model([y]), precision=precision)
    stored = set()
    for feeds in g.runs():
        session.run(None, feeds)
        stored.add(session.explain()["weight_bytes"])
    assert len(stored) == 1
    assert 600 * 32 * 2 < stored.pop() < 1.1 * (600 + 24) * 32 * 4


def test_what_a_larger_run_left_behind_does_not_reach_a_smaller_one():
    g = Graph()
    x = g.input(np.full((8, 8), np.nan), g.normal(5, 5), np.full((8, 8), np.nan), g.normal(7, 7))
    y = g.op("MatMul", x, x)
    g.check([g.op("ReduceSum", g.op("MatMul", g.op("Softmax", y, axis=0), y), [0])])


def test_sizes_zero_and_one():
    g = Graph()
    x = g.input(*(g.normal(rows, 6) for rows in (3, 0, 1, 0, 3)))
    y = g.op("Gemm", x, g.weight(6, 5), g.weight(5))
    g.check([g.op("Softmax", y), g.op("ReduceSum", y, [0]), g.op("Gemm", x, y, transA=1)])


def test_an_axis_broadcasts_in_some_runs_only():
    g = Graph()
    a = g.input(*(g.normal(rows, 3) for rows in (5, 1, 6, 7)))
    b = g.input(*(g.normal(rows, 3) for rows in (5, 6, 1, 7)))
    g.check([g.op("Sub", a, b)])


def test_a_slice_is_clamped_in_some_runs_of_a_bucket_only():
    g = Graph()
    x = g.input(*(g.normal(length) for length in (9, 16, 12, 13, 10)))
    g.check(
        [g.op("Slice", x, [0], [12]), g.op("Slice", x, [11], [14]), g.op("Slice", x, [-11], [-1])]
    )


def test_windows_over_sizes_that_do_and_do_not_divide():
    g = Graph()
    x = g.input(*(g.normal(1, 2, length) for length in range(9, 17)))
    same = g.op("Conv", x, g.weight(3, 2, 4), strides=[3], auto_pad="SAME_UPPER")
    pooled = g.op("AveragePool", x, kernel_shape=[3], strides=[2], ceil_mode=1)
    g.check([same, pooled])


def test_a_shape_that_is_an_input():
    g = Graph()
    shape = g.input([4, 6], [6, -1], [4, 6], [-1, 1])
    g.check([g.op("Softmax", g.op("Reshape", g.input(g.normal(24)), shape))])


def test_sizes_that_do_not_fit_each_other_are_an_input_error():
    g = Graph()
    y = g.op("Add", g.input(g.normal(5), g.normal(6)), g.input(g.normal(5), g.normal(6)))
    session = g.check([y])
    with pytest.raises(pumice.InputError, match=r"\[5\] and \[6\]"):
        session.run(None, {"in0": g.normal(5), "in1": g.normal(6)})
    np.testing.assert_array_equal(session.run(None, {"in0": [1, 2], "in1": [3, 4]})[0], [4, 6])


@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize("index", [5, 7, -6, 2**32 + 1, -(2**63)])
def test_an_index_out_of_range_is_an_input_error_and_the_session_goes_on(device, index):
    """7 is within the capacity of the table's bucket, and 2**32 + 1 wraps into the table."""
    g = Graph()
    table, ids = g.input(g.normal(8, 4), g.normal(5, 4)), g.input([7, 0, -8], [4, -5, 1])
    y = g.op("MatMul", g.op("Gather", table, ids, name="lookup"), g.weight(4, 3))
    session = g.check([y], device=device)
    good = g.runs()[1]
    (before,) = session.run(None, good)
    with pytest.raises(pumice.InputError, match="out of range") as error:
        session.run(None, good | {ids: np.array([0, index, 1])})
    assert "lookup" in str(error.value)
    np.testing.assert_array_equal(session.run(None, good)[0], before)
