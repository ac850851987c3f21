"""Fusion must never change a result: known traps, and random models."""

import numpy as np
import pytest

from graphs import Graph
from random_graphs import RandomGraph

# A random model's values are near 1, and their rounding errors add up over its depth.
RANDOM_TOLERANCE = (1e-4, 1e-4)


def seeds(quick, total):
    slow = [pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, total)]
    return [*range(quick), *slow]


def test_outputs_alias_inputs_and_constants():
    """Outputs that no kernel computes, and two outputs holding the same value."""
    g = Graph()
    x = g.input(g.normal(2, 6), g.normal(2, 6))
    y = g.op("Relu", x)
    view = g.op("Reshape", y, [2, 6])
    later = g.op("Mul", g.op("Softmax", g.op("Neg", x)), 3.0)
    g.check([x, g.op("Identity", x), g.const(g.normal(3)), y, view, later])


def test_fused_intermediates_are_outputs():
    """Every stage of a fusible chain is wanted, and one has a second reader."""
    g = Graph()
    conv = g.op("Conv", g.input(g.normal(1, 3, 6, 6)), g.weight(5, 3, 3, 3))
    stats = g.uniform(0.5, 2.0, 5), g.weight(5), g.weight(5), g.uniform(0.5, 2.0, 5)
    norm = g.op("BatchNormalization", conv, *stats)
    relu = g.op("Relu", norm)
    pooled = g.op("MaxPool", relu, kernel_shape=[3, 3], pads=[1] * 4)
    g.check([g.op("Add", pooled, conv), relu, norm, conv])


def test_fusion_across_reshape_and_transpose():
    """A fused kernel reads one tensor both directly and through a permuted view."""
    g = Graph()
    x = g.op("Tanh", g.input(g.normal(2, 6, 4, 4)))
    mixed = g.op("Sub", x, g.op("Transpose", x, perm=[0, 1, 3, 2]))
    tokens = g.op("Transpose", g.op("Reshape", mixed, [2, 6, 16]), perm=[0, 2, 1])
    tokens = g.op("Add", tokens, g.normal(6))
    tokens = g.op("LayerNormalization", tokens, g.normal(6), g.normal(6))
    back = g.op("Reshape", g.op("Transpose", tokens, perm=[0, 2, 1]), [2, 6, 4, 4])
    g.check([g.op("Mul", back, x)])


def test_shared_weight_several_layouts():
    """One initializer serves as a lookup table and as both sides of a product."""
    g = Graph()
    table = g.const(g.weight(19, 10))
    hidden = g.op("Gather", table, g.input([3, 18, 0, 7, 7]))
    logits = g.op("Gemm", hidden, table, transB=1)
    tied = g.op("MatMul", hidden, g.op("Transpose", table))
    g.check([tied, g.op("MatMul", logits, table), g.op("MatMul", table, g.weight(10, 3))])


def test_padding_is_added_after_what_is_fused_before_it():
    """The sigmoid of a padded zero would be one half."""
    g = Graph()
    x = g.op("Sigmoid", g.input(g.normal(1, 8, 5, 5)))
    session = g.check([g.op("Conv", x, g.weight(4, 8, 3, 3), pads=[1] * 4)])
    assert session.explain()["dispatches"] == 1


def test_a_branch_that_is_not_taken_may_hold_nan():
    g = Graph()
    x = g.input(g.normal(6, 9))
    safe = g.op("Where", g.op("Greater", x, 0.0), g.op("Log", x), 0.0)
    g.check([g.op("MatMul", safe, g.weight(9, 5))])


def test_a_gather_reads_through_a_concatenation():
    g = Graph()
    joined = g.op("Concat", g.input(g.normal(3, 4)), g.input(g.normal(50, 4)), axis=0)
    g.check([g.op("Gather", joined, g.input([52, 0, 2, 3, -1]))])


def test_more_inputs_than_a_kernel_can_take():
    g = Graph()
    parts = [g.input(g.normal(2, 3)) for _ in range(40)]
    g.check([g.op("Sum", *parts), g.op("Concat", *parts, axis=1)], disable="address")


def layer_norm(g, x):
    return g.op("LayerNormalization", x, g.uniform(0.5, 1.5, 24), g.weight(24))


def rms_norm(g, x):
    power = g.op("ReduceMean", g.op("Mul", x, x), axes=[-1])
    return g.op("Mul", g.op("Div", x, g.op("Sqrt", g.op("Add", power, 1e-6))), g.normal(24))


@pytest.mark.parametrize("norm", [layer_norm, rms_norm])
def test_a_norm_folds_into_the_product_after_it(norm):
    g = Graph()
    x = g.op("MatMul", g.input(*(g.normal(2, rows, 16) for rows in (5, 8))), g.weight(16, 24))
    y = g.op("MatMul", norm(g, g.op("Add", x, 2.0)), g.weight(24, 10))
    session = g.check([y], precision="fp16")
    if "fragments" in session.device.features:
        assert session.explain()["dispatches"] == 2


def test_a_folded_norm_with_outliers_and_several_readers():
    g = Graph()
    outliers = np.zeros(24, np.float32)
    outliers[[3, 17]] = 900.0, -1400.0
    x = g.op("Gemm", g.input(g.normal(9, 16)), g.normal(16, 24), outliers)
    y = layer_norm(g, x)
    first, second = (g.op("MatMul", y, g.weight(24, 24)) for _ in range(2))
    g.check([g.op("Add", first, y), second], precision="fp16")


def test_a_folded_norm_of_a_row_without_variance_gives_its_shift():
    """A padding token that is all zeros becomes such a row when a constant is added to it."""
    g = Graph()
    tokens = g.normal(5, 16)
    tokens[3] = 0
    x = g.op("Add", g.op("MatMul", g.input(tokens), g.weight(16, 24)), 2.0)
    g.check([g.op("MatMul", layer_norm(g, x), g.weight(24, 10))], precision="fp16")


def test_a_long_reduction_in_parts():
    g = Graph()
    x = g.input(*(g.normal(2, 3, length, mean=-9.0) for length in (16385, 30001)))
    rows = g.op("Reshape", x, [2, -1])
    g.check([g.op("ReduceMax", rows, axes=[1]), g.op("ReduceMean", x, axes=[0, 2])])


@pytest.mark.parametrize("seed", seeds(5, 30))
def test_random_model_fused(seed):
    g = RandomGraph(seed)
    g.check(g.grow(10), tolerance=RANDOM_TOLERANCE)


@pytest.mark.parametrize("seed", seeds(1, 5))
def test_random_model_unfused(seed):
    g = RandomGraph(seed)
    g.check(g.grow(10), tolerance=RANDOM_TOLERANCE, fuse=False)


@pytest.mark.parametrize("seed", seeds(1, 10))
def test_random_model_of_dynamic_sizes(seed):
    g = RandomGraph(1000 + seed, dynamic=True)
    g.check(g.grow(7), tolerance=RANDOM_TOLERANCE)


@pytest.mark.parametrize("seed", seeds(1, 20))
def test_random_model_in_fp16(seed):
    g = RandomGraph(2000 + seed)
    g.check(g.grow(10), precision="fp16")


@pytest.mark.parametrize("seed", seeds(60, 300))
def test_random_model_on_the_cpu_device(seed):
    g = RandomGraph(seed, dynamic=seed % 2 == 1)
    g.check(g.grow(10), tolerance=RANDOM_TOLERANCE, device="cpu")


def test_a_wide_concatenation_of_one_tensor_is_not_one_kernel():
    """A driver takes minutes to compile so many guarded loads."""
    g = Graph()
    parts = g.op("Split", g.input(g.normal(256, 4)), outputs=256)
    assert g.check([g.op("Concat", *parts[::-1], axis=0)]).explain()["dispatches"] > 1
