"""Small models whose symbolic sizes would grow without measure, if nothing bounded them."""

import numpy as np
import pytest

import pumice
from graphs import Graph


def test_shape_arithmetic_that_names_each_result_twice():
    g = Graph()
    x = g.input(g.normal(5), g.normal(7))
    size = g.op("Shape", x)
    for _ in range(60):
        halves = g.op("Div", g.op("Mul", size, [3]), [2]), g.op("Div", g.op("Add", size, [1]), [2])
        size = g.op("Max", g.op("Sub", *halves), [6])
    g.check([g.op("ConstantOfShape", size), size])


def test_a_product_of_many_sums_of_sizes_is_refused():
    g = Graph()
    shapes = [g.op("Shape", g.input(g.normal(3), g.normal(4 + i))) for i in range(80)]
    halves = [g.op("Sum", *half) for half in (shapes[:40], shapes[40:])]
    y = g.op("Flatten", g.op("ConstantOfShape", g.op("Concat", *halves, axis=0)), axis=0)
    with pytest.raises(pumice.Error, match="limit of 1024 terms"):
        pumice.Session(g.model([y])).run(None, {n: np.zeros(3, np.float32) for n in g.feeds})
