"""Models that are quick or all but endless, as their inputs decide."""

import os

import numpy as np
from onnx import parser


def parse(text):
    return parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]> model {text}')


LOOP = parse("""(float[4] x, bool go) => (float[4] y) {
    y = Loop("", go, x) <body = trip (int64 i, bool c, float[4] a) => (bool d, float[4] b) {
        d = Identity(c)
        b = Neg(a)
    }>
}""")
ENDLESS_LOOP = {"x": np.ones(4, np.float32), "go": True}
EMPTY_LOOP = {"x": np.ones(4, np.float32), "go": False}

# The least of |x[i] - x[j] - x[k]| for each i: one kernel, whose work is the cube of its size.
CUBE = parse("""(float[n] x, float[1] count) => (float[n] y, float[1] counted)
    <int64[2] i = {1, 2}, int64[1] j = {1}, float one = {1}> {
    xi = Unsqueeze(x, i)
    xj = Unsqueeze(x, j)
    a = Sub(xi, xj)
    b = Sub(a, x)
    c = Abs(b)
    y = ReduceMin<keepdims = 0>(c, i)
    counted = Add(count, one)
}""")
COUNTING = {"counted": "count"}
LONG_CUBE = {"x": np.ones(1024, np.float32)}
SHORT_CUBE = {"x": np.ones(2, np.float32)}
SUBMITS_OF_LONG_CUBE = 64 / (os.cpu_count() or 1)


def many_kernels(count):
    """No two of them are alike."""
    nodes = "".join(f"p{i} = Pad(x{i}, pads)\nx{i + 1} = Softmax(p{i})\n" for i in range(count))
    return parse(f"(float[n] x0) => (float[m] x{count}) <int64[2] pads = {{0, 1}}> {{{nodes}}}")
