"""Writes one small model with each kind of layer in the zoo, for compilers that only compile.

python zoo_sample.py FILE
"""

import sys

import onnx

from graphs import Graph

WIDTH, HEADS, TOKENS = 128, 2, 64


def convolutions(g, x):
    x = g.op("Conv", x, g.weight(WIDTH, 3, 7, 7), g.weight(WIDTH), strides=[2, 2], pads=[3] * 4)
    x = g.op("MaxPool", g.op("Relu", x), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    y = g.op("HardSwish", g.op("Conv", x, g.weight(WIDTH, 1, 5, 5), group=WIDTH, pads=[2] * 4))
    gate = g.op("Conv", g.op("GlobalAveragePool", y), g.weight(WIDTH, WIDTH, 1, 1))
    y = g.op("Mul", y, g.op("Sigmoid", gate))
    y = g.op("Add", x, g.op("Conv", y, g.weight(WIDTH, WIDTH, 3, 3), pads=[1] * 4))
    y = g.op("InstanceNormalization", y, g.weight(WIDTH), g.weight(WIDTH))
    return g.op("ConvTranspose", y, g.weight(WIDTH, 32, 4, 4), strides=[2, 2], pads=[1] * 4)


def transformer(g, tokens):
    x = g.op("Gather", g.weight(1000, WIDTH), tokens)
    normed = g.op("LayerNormalization", x, g.weight(WIDTH), g.weight(WIDTH))

    def heads():
        projected = g.op("MatMul", normed, g.weight(WIDTH, WIDTH))
        split = g.op("Reshape", projected, [1, TOKENS, HEADS, -1])
        return g.op("Transpose", split, perm=[0, 2, 1, 3])

    mixed = g.attention(heads(), heads(), heads(), g.input(g.normal(1, 1, 1, TOKENS)), 0.125)
    mixed = g.op("Reshape", g.op("Transpose", mixed, perm=[0, 2, 1, 3]), [1, TOKENS, WIDTH])
    hidden = g.op("Erf", g.op("MatMul", g.op("Add", x, mixed), g.weight(WIDTH, 512)))
    return g.op("MatMul", g.op("Gather", hidden, 0, axis=1), g.weight(512, 1000))


if __name__ == "__main__":
    graph = Graph()
    outputs = [
        convolutions(graph, graph.input(graph.normal(1, 3, 112, 112))),
        transformer(graph, graph.input(graph.integers(0, 1000, 1, TOKENS))),
    ]
    onnx.save(graph.model(outputs), sys.argv[1])
