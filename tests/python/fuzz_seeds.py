"""Valid inputs for the fuzzers to start from.

python fuzz_seeds.py FOLDER    # writes a folder of seeds for each fuzzer
"""

import io
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser

from test_microsoft_operators import LAYERS, QUANTIZED, ms_model
from test_onnx_backend import CASES, PLAIN, as_arrays, data_sets, model_of

LARGEST_SEED = 1500
LARGEST_CONSTANT = 128

# What ONNX's tests of single operators lack: functions, loops, and arithmetic on shapes.
STRUCTURED_MODELS = [
    """<ir_version: 10, opset_import: ["": 18, "f": 1]>
    g (float[2, n] x) => (float[2, n] y) { t = f.scaled<s = 2.0>(x) y = f.twice(t) }
    <domain: "f", opset_import: ["": 18]>
    scaled <s: float = 1.0> (a) => (b) { c = Constant<value_float: float = @s>() b = Mul(a, c) }
    <domain: "f", opset_import: ["": 18, "f": 1]>
    twice (a) => (b) { c = f.scaled(a) b = f.scaled(c) }""",
    """<ir_version: 10, opset_import: ["": 18]>
    g (float[2] x) => (float[2] y, float[3, 2] all) <int64 n = {3}, bool yes = {1}> {
      y, all = Loop(n, yes, x)<body = b (int64 i, bool c, float[2] s) => (bool c, float[2] t,
        float[2] s) { t = If(c)<then_branch = p () => (float[2] u) { u = Add(s, x) },
                                else_branch = q () => (float[2] v) { v = Neg(s) }> }> }""",
    """<ir_version: 10, opset_import: ["": 18]>
    g (float[n, 6, m] x) => (float[n, k] y) <int64[1] first = {0}, int64[1] rest = {-1}> {
      s = Shape(x) a = Gather(s, first) b = Concat<axis = 0>(a, rest) r = Reshape(x, b)
      parts = SplitToSequence<axis = 1>(x) z = ConcatFromSequence<axis = 1>(parts)
      f = Flatten(z) y = Sub(r, f) }""",
]


def cache_entries():
    """What is stored. Its first bytes also say how the file is damaged: see fuzz/cache.cpp."""
    return [b"", b"17", bytes(64), bytes([0, 1, 48, 1]) * 4, bytes(range(255, 0, -1))]


def layouts():
    texts = ["*", "NHWC[a=32]", "NC[p=4]HW", "N[p=2]*[a=6][p=4]w", "O[coopmat:16x16][b:c]I"]
    return [text.encode() for text in texts]


def npy_files():
    for dtype in ["<f4", ">f8", "<f2", "|b1", "<i8", ">u2"]:
        table = np.arange(6).reshape(2, 3).astype(dtype)
        for version, array in enumerate([table, table.T, table[0, 0, ...]], 1):
            file = io.BytesIO()
            np.lib.format.write_array(file, array, (version, 0))
            yield file.getvalue()
    for save in [np.savez, np.savez_compressed]:
        file = io.BytesIO()
        save(file, x=np.arange(3), y=np.zeros((2, 9), np.float32))
        yield file.getvalue()


def with_constants(case):
    """Its small inputs after the first become initializers, so that they decide shapes."""
    model = onnx.ModelProto.FromString(model_of(case).SerializeToString())
    given = zip(list(model.graph.input), as_arrays(data_sets(case)[0][0]), strict=False)
    for port, array in list(given)[1:]:
        if isinstance(array, np.ndarray | np.generic) and array.nbytes <= LARGEST_CONSTANT:
            model.graph.input.remove(port)
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), port.name))
    return model


def with_named_sizes(model):
    """Every second extent of its inputs becomes dynamic."""
    for port in model.graph.input:
        for axis in port.type.tensor_type.shape.dim[::2]:
            axis.dim_param = f"n{axis.dim_value}"
    return model


def microsoft_files():
    """Weights are left as inputs, so that most of a file is structure."""
    models = (
        ms_model(operator, [*inputs, *constants], **options)[0]
        for operator, inputs, constants, options in LAYERS + QUANTIZED
    )
    return [model.SerializeToString() for model in models]


def onnx_files():
    """The small models among ONNX's own tests, which have every operator, and some of our own."""
    files = {parser.parse_model(text).SerializeToString() for text in STRUCTURED_MODELS}
    for name in PLAIN:
        files.add(model_of(CASES[name]).SerializeToString())
        model = with_constants(CASES[name])
        files |= {model.SerializeToString(), with_named_sizes(model).SerializeToString()}
    return sorted(file for file in files if len(file) <= LARGEST_SEED) + microsoft_files()


SEEDS = {
    "cache": cache_entries,
    "compiler": onnx_files,
    "layout": layouts,
    "npy": npy_files,
    "onnx": onnx_files,
}


def write(parser, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[parser]()):
        (folder / f"seed_{number}").write_bytes(seed)


if __name__ == "__main__":
    for name in SEEDS:
        write(name, Path(sys.argv[1], name))
