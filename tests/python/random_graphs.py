"""Seeded random models, which combine operators in ways that nobody would write by hand."""

import math
from dataclasses import dataclass

import numpy as np

from graphs import Graph

SIZES = [1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 33]
# At and around whole tiles, vectors and workgroups.
WIDE_SIZES = [24, 31, 32, 48, 63, 64, 65, 96, 127, 128, 130, 257]
# Two sizes that share compiled kernels, and one that does not.
DYNAMIC_SIZES = [(5, 7, 1), (4, 3, 9), (16, 9, 2), (17, 30, 6)]
MAX_ELEMENTS = 20_000
# Of a contraction. The reference is slow.
MAX_PRODUCTS = 600_000


@dataclass(frozen=True)
class Value:
    name: str
    shapes: np.ndarray  # [run, axis]

    @property
    def rank(self):
        return self.shapes.shape[1]

    @property
    def size(self):
        """The most elements that it has in any run."""
        return int(self.shapes.prod(axis=1).max())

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
        steps += [self.expand, self.halves, self.choose, self.pool, self.resize, self.join]
        steps += [self.norm, self.norm, self.siblings, self.linear, self.attend, self.excite]
        steps += [self.separable, self.conv_transpose]
        while len(self.values) <= count:
            self.try_step(steps, self.pick(self.values if self.chance(0.2) else self.values[-1:]))
        read = {name for node in self.nodes for name in node.input}
        inner = [v.name for v in self.values[1:-1] if v.name not in read or self.chance(0.15)]
        return [*inner, self.values[-1].name]

    def chain(self, count, *, after_product):
        """Adds so many element-wise operators and views in a row; returns the last one's name."""
        steps = [self.unary, self.broadcast, self.transpose, self.merge_axes, self.split_axis]
        steps += [self.slice, self.concat, self.pad, self.gather, self.expand, self.choose]
        while after_product and len(self.values) == 1:
            self.try_step([self.linear, self.matmul, self.conv], self.values[0])
        while len(self.values) <= count + after_product:
            self.try_step([*steps, self.halves], self.values[-1])
        return self.values[-1].name

    def try_step(self, steps, source):
        before = len(self.nodes), len(self.initializers), dict(self.feeds)
        value = self.pick(steps)(source, self.rng.randint(source.rank))
        if value and value.size <= MAX_ELEMENTS:
            self.values.append(value)
        else:
            del self.nodes[before[0] :], self.initializers[before[1] :]
            self.feeds = before[2]

    def pick(self, items):
        return items[self.rng.randint(len(items))]

    def chance(self, probability):
        return self.rng.uniform() < probability

    def size(self):
        return [self.pick(WIDE_SIZES if self.chance(0.2) else SIZES)] * self.run_count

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
        if x.size * width[0] > MAX_PRODUCTS:
            return None
        batch = x.shapes[:, :-2] if self.chance(0.3) else x.shapes[:, :0]
        weights = self.operand(np.column_stack([batch, depth, width]), depth.max() ** -0.5)
        return Value(self.op("MatMul", x.name, weights), with_axis(x.shapes, -1, width))

    def gram(self, x, _axis):
        if x.rank < 2 or x.size * x.shapes[:, -2].max() > MAX_PRODUCTS:
            return None
        other = self.op("Transpose", x.name, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
        product = self.op("MatMul", x.name, self.op("Tanh", other))
        name = self.op("Div", product, float(x.shapes[:, -1].max()))
        return Value(name, with_axis(x.shapes, -1, x.shapes[:, -2]))

    def conv(self, x, _axis, groups=None, filters=None, side=None):
        if x.rank < 3 or not x.is_fixed(1):
            return None
        channels, spatial = int(x.shapes[0, 1]), x.rank - 2
        groups = groups or math.gcd(channels, self.pick([1, 1, 2, channels]))
        filters = filters or groups * self.pick([1, 3, 8, 32])
        side, stride, gap = side or self.pick([1, 3]), self.pick([1, 1, 2]), self.pick([1, 1, 2])
        window = [channels // groups] + [side] * spatial
        if x.size // channels * filters * math.prod(window) > MAX_PRODUCTS:
            return None
        weights = self.normal(filters, *window, scale=math.prod(window) ** -0.5)
        geometry = {"pads": [side // 2 * gap] * 2 * spatial, "strides": [stride] * spatial}
        geometry |= {"dilations": [gap] * spatial, "group": groups}
        name = self.op("Conv", x.name, weights, self.weight(filters), **geometry)
        shapes = np.column_stack([x.shapes[:, :2], (x.shapes[:, 2:] + stride - 1) // stride])
        return Value(name, with_axis(shapes, 1, filters))

    def separable(self, x, axis):
        """Depthwise, then pointwise."""
        if x.rank < 3:
            return None
        channels = int(x.shapes[0, 1])
        spread = self.conv(x, axis, channels, channels, self.pick([3, 5]))
        return spread and self.conv(self.unary(spread, axis), axis, groups=1, side=1)

    def conv_transpose(self, x, _axis):
        filters, (side, stride, pad) = (
            self.pick(SIZES),
            self.pick([(2, 2, 0), (4, 2, 1), (3, 1, 1)]),
        )
        if x.rank not in (3, 4) or not x.is_fixed(1) or x.size * filters * 16 > MAX_PRODUCTS:
            return None
        channels, spatial = int(x.shapes[0, 1]), x.rank - 2
        scale = (channels * (side // stride) ** spatial) ** -0.5
        weights = self.normal(channels, filters, *[side] * spatial, scale=scale)
        geometry = {"strides": [stride] * spatial, "pads": [pad] * 2 * spatial}
        name = self.op("ConvTranspose", x.name, weights, self.weight(filters), **geometry)
        shapes = np.column_stack([x.shapes[:, :2], x.shapes[:, 2:] * stride])
        return Value(name, with_axis(shapes, 1, filters))

    def expand(self, x, axis):
        size = self.size()
        widened = self.op("Unsqueeze", x.name, [axis])
        name = self.op("Expand", widened, [size[0]] + [1] * (x.rank - axis))
        return Value(name, np.insert(x.shapes, axis, size, axis=1)) if x.rank < 5 else None

    def halves(self, x, axis):
        """Gates one half of an axis by the other, or swaps them as a rotary embedding does."""
        if (x.shapes[:, axis] % 2).any():
            return None
        first, second = self.op("Split", x.name, axis=axis, num_outputs=2, outputs=2)
        if self.chance(0.5):
            turned = self.op("Concat", self.op("Neg", second), first, axis=axis)
            return Value(self.binary(x.name, turned), x.shapes)
        return Value(self.binary(first, second), with_axis(x.shapes, axis, x.shapes[:, axis] // 2))

    def choose(self, x, _axis):
        """By a mask that is fed, so that rounding cannot change it."""
        shapes = np.where(self.flags(x.rank), x.shapes, 1)
        mask = self.input(*(self.flags(*shape) for shape in shapes))
        return Value(self.op("Where", mask, x.name, self.op("Cos", x.name)), x.shapes)

    def pool(self, x, _axis):
        if x.rank < 3:
            return None
        spatial, stride = x.rank - 2, self.pick([1, 2])
        window = {"kernel_shape": [3] * spatial, "pads": [1] * 2 * spatial}
        op_type = self.pick(["MaxPool", "AveragePool"])
        name = self.op(op_type, x.name, strides=[stride] * spatial, **window)
        sizes = (x.shapes[:, 2:] + stride - 1) // stride
        return Value(name, np.column_stack([x.shapes[:, :2], sizes]))

    def resize(self, x, _axis):
        if x.rank != 4:
            return None
        mode = self.pick(["nearest", "linear"])
        name = self.op("Resize", x.name, "", [1.0, 1.0, 2.0, 2.0], mode=mode)
        return Value(name, x.shapes * [1, 1, 2, 2])

    def join(self, x, axis):
        """Concatenates computed values, which may then be stored straight into their places."""

        def fits(y):
            return y.rank == x.rank and not np.delete(y.shapes - x.shapes, axis, axis=1).any()

        others = [y for y in self.values if fits(y)]
        if axis == x.rank - 1:
            others += filter(None, [self.linear(x, axis)])
        if axis == 1:
            others += filter(lambda y: y and fits(y), [self.conv(x, axis)])
        parts = [x, *others[-self.pick([1, 2, 3]) :]]
        name = self.op("Concat", *(part.name for part in parts), axis=axis)
        return Value(name, with_axis(x.shapes, axis, sum(part.shapes[:, axis] for part in parts)))

    def norm(self, x, axis):
        """ONNX's operators, or spelled out. A large epsilon keeps flat rows well conditioned."""
        form, epsilon = self.pick(["layer", "rms", "spelled", "instance"]), 0.1
        axis = 1 if form == "instance" else self.pick([axis, x.rank - 1])
        if form == "instance" and x.rank > 2 and x.is_fixed(1):
            parameters = self.weight(x.shapes[0, 1]) + 1, self.weight(x.shapes[0, 1])
            name = self.op("InstanceNormalization", x.name, *parameters, epsilon=epsilon)
            return Value(name, x.shapes)
        if form == "instance" or not x.is_fixed(axis):
            return None
        scale, bias = self.weight(2, x.shapes[0, axis], *[1] * (x.rank - 1 - axis))
        if form == "layer" and axis == x.rank - 1:
            name = self.op("LayerNormalization", x.name, scale + 1, bias, epsilon=epsilon)
            return Value(name, x.shapes)
        name = x.name
        if form != "rms":
            name = self.op("Sub", name, self.op("ReduceMean", name, [axis]))
        variance = self.op("ReduceMean", self.op("Pow", name, 2.0), [axis])
        name = self.op("Div", name, self.op("Sqrt", self.op("Add", variance, epsilon)))
        return Value(self.op("Add", self.op("Mul", name, scale + 1), bias), x.shapes)

    def linear(self, x, _axis, width=None):
        """A product with weights, and a bias."""
        depth, width = int(x.shapes[0, -1]), width or self.size()[0]
        if not x.is_fixed(-1) or x.size * width > MAX_PRODUCTS:
            return None
        product = self.op("MatMul", x.name, self.normal(depth, width, scale=depth**-0.5))
        return Value(self.op("Add", product, self.weight(width)), with_axis(x.shapes, -1, width))

    def siblings(self, x, axis):
        """Products that read one value, perhaps normed. One may be left as an output of its own."""
        x = (self.chance(0.5) and self.norm(x, x.rank - 1)) or x
        width = self.size()[0]
        gate, up = self.linear(x, axis, width), self.linear(x, axis, width)
        if not gate or gate.size > MAX_ELEMENTS:
            return None
        third = self.chance(0.5) and self.linear(x, axis)
        if third and third.size <= MAX_ELEMENTS:
            self.values.append(third)
        return Value(self.binary(gate.name, up.name), gate.shapes)

    def attend(self, x, axis):
        """Attention of the rows of `x` to themselves or to others, with or without a mask."""
        heads, width = self.pick([1, 2, 3]), self.pick([4, 8, 16, 24, 32, 64])
        if x.rank != 3 or x.size // x.shapes[0, 2] * heads * width > MAX_ELEMENTS:
            return None
        others = with_axis(x.shapes, 1, self.size())
        memory = x if self.chance(0.6) else Value(self.fed(others), others)
        scores = np.column_stack([x.shapes[:, :2], memory.shapes[:, 1]])
        projected = [self.linear(y, axis, heads * width) for y in (x, memory, memory)]
        if None in projected or scores.prod(axis=1).max() * heads * width > MAX_PRODUCTS:
            return None
        split = [self.op("Reshape", y.name, [0, 0, heads, width]) for y in projected]
        q, k, v = (self.op("Transpose", name, perm=[0, 2, 1, 3]) for name in split)
        causal = [np.triu(np.full(shape, -1e4), 1) for shape in scores[:, 1:]]
        form = self.pick(["none", "causal", "bias"])
        bias = self.input(*causal) if form == "causal" else 0.0
        bias = self.operand(scores[:, 1:]) if form == "bias" else bias
        mixed = self.op("Transpose", self.attention(q, k, v, bias, width**-0.5), perm=[0, 2, 1, 3])
        return Value(self.op("Reshape", mixed, [0, 0, -1]), projected[0].shapes)

    def excite(self, x, axis):
        """Squeeze and excitation: a chain of small products between two large values."""
        if x.rank < 3:
            return None
        means = Value(self.op("GlobalAveragePool", x.name), with_axis(x.shapes, slice(2, None), 1))
        narrow = self.conv(means, axis, groups=1, side=1)
        wide = narrow and self.conv(self.unary(narrow, axis), axis, 1, int(x.shapes[0, 1]), 1)
        return wide and Value(self.op("Mul", x.name, self.op("Sigmoid", wide.name)), x.shapes)


def with_axis(shapes, axis, sizes):
    result = shapes.copy()
    result[:, axis] = sizes
    return result
