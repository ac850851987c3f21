"""Seeded random models, which combine operators in ways that nobody would write by hand."""

import math
from dataclasses import dataclass

import numpy as np

from graphs import Graph

SIZES = [1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 33]
# Two sizes that share compiled kernels, and one that does not.
DYNAMIC_SIZES = [(5, 7, 1), (4, 3, 9), (16, 9, 2), (17, 30, 6)]
MAX_ELEMENTS = 20_000


@dataclass(frozen=True)
class Value:
    name: str
    shapes: np.ndarray  # [run, axis]

    @property
    def rank(self):
        return self.shapes.shape[1]

    def is_fixed(self, axis):
        return len(set(self.shapes[:, axis])) == 1


class RandomGraph(Graph):
    """Each step makes a value from an earlier one, or None if it does not apply to it.

    Every operator is continuous and keeps its values near 1, so that rounding stays small.
    """

    def __init__(self, seed, *, dynamic=False):
        super().__init__(opset=18, seed=seed)
        self.run_count = 3 if dynamic else 1
        axes = [self.size() for _ in range(self.rng.randint(2, 5))]
        shapes = np.array(axes).T
        while shapes.prod(axis=1).max() > MAX_ELEMENTS // 4:
            shapes = shapes[:, 1:]
        if dynamic:
            shapes[:, self.rng.randint(shapes.shape[1])] = self.pick(DYNAMIC_SIZES)
        self.values = [Value(self.fed(shapes), shapes)]

    def grow(self, count):
        """Adds so many values, and returns the names of the outputs."""
        steps = [self.unary, self.broadcast, self.diamond, self.diamond, self.transpose]
        steps += [self.merge_axes, self.split_axis, self.slice, self.concat, self.pad, self.gather]
        steps += [self.reduce, self.centre, self.softmax, self.matmul, self.gram, self.conv]
        while len(self.values) <= count:
            source = self.pick(self.values if self.chance(0.2) else self.values[-1:])
            value = self.pick(steps)(source, self.rng.randint(source.rank))
            if value and value.shapes.prod(axis=1).max() <= MAX_ELEMENTS:
                self.values.append(value)
        read = {name for node in self.nodes for name in node.input}
        inner = [v.name for v in self.values[1:-1] if v.name not in read or self.chance(0.15)]
        return [*inner, self.values[-1].name]

    def pick(self, items):
        return items[self.rng.randint(len(items))]

    def chance(self, probability):
        return self.rng.uniform() < probability

    def size(self):
        return [self.pick(SIZES)] * self.run_count

    def fed(self, shapes, scale=1.0):
        return self.input(*(self.normal(*shape, scale=scale) for shape in shapes))

    def operand(self, shapes, scale=1.0):
        """A constant or an input."""
        if (shapes == shapes[0]).all() and self.chance(0.6):
            return self.const(self.normal(*shapes[0], scale=scale))
        return self.fed(shapes, scale)

    def binary(self, *names):
        op_type = self.pick(["Add", "Sub", "Mul", "Max", "Min"])
        first, second = names if self.chance(0.5) else reversed(names)
        return self.op(op_type, first, self.op("Tanh", second) if op_type == "Mul" else second)

    def unary(self, x, _axis):
        op_type = self.pick(["Relu", "Tanh", "Sigmoid", "Neg", "Abs", "Erf", "Cos"])
        return Value(self.op(op_type, x.name), x.shapes)

    def broadcast(self, x, axis):
        shapes = np.where(self.flags(x.rank), x.shapes, 1)[:, axis:]
        return Value(self.binary(x.name, self.operand(shapes)), x.shapes)

    def diamond(self, x, _axis):
        """Joins `x` with an earlier value that broadcasts to it."""

        def fits(y):
            tail = x.shapes[:, -y.rank :]
            return y is not x and y.rank <= x.rank and ((y.shapes == tail) | (y.shapes == 1)).all()

        others = [y for y in self.values if fits(y)]
        return Value(self.binary(x.name, self.pick(others).name), x.shapes) if others else None

    def transpose(self, x, _axis):
        order = self.rng.permutation(x.rank).tolist()
        return Value(self.op("Transpose", x.name, perm=order), x.shapes[:, order])

    def reshape(self, x, begin, end, middle, sizes):
        """Replaces some axes, with the shape computed as exporters do."""
        before, after = self.op("Shape", x.name, end=begin), self.op("Shape", x.name, start=end)
        shapes = np.column_stack([x.shapes[:, :begin], *sizes, x.shapes[:, end:]])
        target = self.op("Concat", before, middle, after, axis=0)
        return Value(self.op("Reshape", x.name, target), shapes)

    def merge_axes(self, x, axis):
        return self.reshape(x, axis, axis + 2, [-1], [x.shapes[:, axis : axis + 2].prod(axis=1)])

    def split_axis(self, x, axis):
        sizes = x.shapes[:, axis]
        factor = math.gcd(*sizes, self.pick([2, 3, 4, 12]))
        parts = [sizes // factor, [factor] * self.run_count]
        return self.reshape(x, axis, axis + 1, [-1, factor], parts) if x.rank < 5 else None

    def slice(self, x, axis):
        start, end, step = self.pick([(1, 9999, 1), (0, 9999, 2), (-1, -9999, -1), (0, -1, 3)])
        sizes = [len(range(size)[start:end:step]) for size in x.shapes[:, axis]]
        if 0 in sizes:
            return None
        name = self.op("Slice", x.name, [start], [end], [axis], [step])
        return Value(name, with_axis(x.shapes, axis, sizes))

    def concat(self, x, axis):
        extra = with_axis(x.shapes, axis, self.size())
        name = self.op("Concat", x.name, self.operand(extra), self.op("Neg", x.name), axis=axis)
        return Value(name, with_axis(x.shapes, axis, 2 * x.shapes[:, axis] + extra[:, axis]))

    def pad(self, x, axis):
        pads = self.integers(0, 4, 2)
        name = self.op("Pad", x.name, pads, 0.5, [axis], mode=self.pick(["constant", "edge"]))
        return Value(name, with_axis(x.shapes, axis, x.shapes[:, axis] + pads.sum()))

    def gather(self, x, axis):
        count = self.pick(SIZES)
        indices = self.input(*(self.integers(-n, n, count) for n in x.shapes[:, axis]))
        return Value(
            self.op("Gather", x.name, indices, axis=axis), with_axis(x.shapes, axis, count)
        )

    def reduce(self, x, axis):
        axes = sorted({axis, self.rng.randint(x.rank)})
        keeps = len(axes) == x.rank or self.chance(0.5)
        op_type = self.pick(["ReduceMean", "ReduceMax", "ReduceMin"])
        shapes = with_axis(x.shapes, axes, 1) if keeps else np.delete(x.shapes, axes, axis=1)
        return Value(self.op(op_type, x.name, axes, keepdims=int(keeps)), shapes)

    def centre(self, x, axis):
        axes = sorted({axis, self.rng.randint(x.rank)})
        return Value(self.op("Sub", x.name, self.op("ReduceMean", x.name, axes)), x.shapes)

    def softmax(self, x, axis):
        return Value(self.op("Mul", self.op("Softmax", x.name, axis=axis), 3.0), x.shapes)

    def matmul(self, x, _axis):
        depth, width = x.shapes[:, -1], self.size()
        batch = x.shapes[:, :-2] if self.chance(0.3) else x.shapes[:, :0]
        weights = self.operand(np.column_stack([batch, depth, width]), depth.max() ** -0.5)
        return Value(self.op("MatMul", x.name, weights), with_axis(x.shapes, -1, width))

    def gram(self, x, _axis):
        if x.rank < 2:
            return None
        other = self.op("Transpose", x.name, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
        product = self.op("MatMul", x.name, self.op("Tanh", other))
        name = self.op("Div", product, float(x.shapes[:, -1].max()))
        return Value(name, with_axis(x.shapes, -1, x.shapes[:, -2]))

    def conv(self, x, _axis):
        if x.rank < 3 or not x.is_fixed(1):
            return None
        channels, spatial = int(x.shapes[0, 1]), x.rank - 2
        groups = math.gcd(channels, self.pick([1, 1, 2, channels]))
        filters = groups * self.pick([1, 3, 8])
        side, stride = self.pick([1, 3]), self.pick([1, 2])
        window = [channels // groups] + [side] * spatial
        weights = self.normal(filters, *window, scale=math.prod(window) ** -0.5)
        geometry = {"pads": [side // 2] * 2 * spatial, "strides": [stride] * spatial}
        name = self.op("Conv", x.name, weights, self.weight(filters), group=groups, **geometry)
        shapes = np.column_stack([x.shapes[:, :2], (x.shapes[:, 2:] + stride - 1) // stride])
        return Value(name, with_axis(shapes, 1, filters))


def with_axis(shapes, axis, sizes):
    result = shapes.copy()
    result[:, axis] = sizes
    return result
