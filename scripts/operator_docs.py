"""Prints docs/operators.md, by asking the built package for each operator that ONNX defines."""

import textwrap

import onnx
from onnx import helper
from onnxruntime.capi._pybind_state import get_all_operator_schema

import pumice

MICROSOFT = "com.microsoft"

INTRODUCTION = """\
# Operators

<!-- Generated: ./dev exec python scripts/operator_docs.py > docs/operators.md -->

pumice reads ONNX's default domain from opset 6 to {newest}, on bool, 8- to 64-bit integers,
float16, bfloat16, float32 and float64. Narrower types, such as int4 and float8, can be cast, moved,
quantized and dequantized: see [Quantization](quantization.md).
It refuses strings, complex numbers, and a model with operators that are
not supported, and names each of them. A model of an older opset loads if none of its operators had
changed by opset 6.
"""

DEPARTURES = """\
## Departures from ONNX's texts

| operator | the text says | pumice | as does |
|---|---|---|---|
| Clip | A missing bound is the greatest finite number. | lets an infinity through \
| ONNX's reference |
| Loop | Without a `cond` input, the body's condition is ignored. \
| stops when it is false | ONNX Runtime |
| LSTM | `clip` applies to the input of every activation. \
| does not clip the cell state | ONNX Runtime |
| NonMaxSuppression | A score equal to `score_threshold` is kept. | drops it | both |
| Pooling | A window larger than the padded input can give an empty result. \
| refuses it | ONNX's reference |
| Resize | With `scales`, the `roi` shrinks the output. | sizes it by the scales alone | both |
"""

CONFORMANCE = """\
## Conformance

`./dev test` runs the backend tests of onnx 1.24 with their own tolerances, and the two suites made
with PyTorch from onnx 1.21, the source of their data. `tests/python/expected_failures.py` lists
each test on tensors of numbers that fails, with the reason.

Of the 2,141 node tests on tensors of numbers that draw no random numbers, an H200 passes 2,126,
with buffers and with textures. It fails ImageDecoder's 9, 3 others on that list, and 3 of Attention
in float16, whose expected values were rounded at each step.

Between those releases ONNX corrected the expected values of 16 node tests without a new opset.
pumice follows 1.24, so it fails these tests of 1.21, as ONNX Runtime 1.32 does:

| tests | 1.21 expects | 1.24 and pumice |
|---|---|---|
| 9 of Attention | the mask before the softcap | the softcap before the mask |
| 4 of QLinearMatMul | int8 results that wrap | saturation, as both texts say |
| 2 of Resize | `align_corners` by the fractional output length | by the whole length |
| 1 of MaxUnpool | indices into the inferred shape | into `output_shape` |
"""

ADDING = """\
## Adding an operator

An element-wise operator takes one source file and one test. Register it at the end of its family's
file. This one belongs in `src/ops/families/activations.cpp`:

```cpp
operators["LogSigmoid"] = float_function([](const Expr& x) { return -softplus(-x); });
```

Test it in `tests/python/test_operators.py`, and run `./dev test -k log_sigmoid`:

```python
def test_log_sigmoid():
    x = normal(3, 5)
    assert_close(on_pumice(*make_model("LogSigmoid", [x])), [-np.logaddexp(-x, 0)])
```

It now loads from files, fuses, and runs on every device. The graph builder takes it as
`op("LogSigmoid", ...)`, in C++ and in Python, and its result keeps the names of the axes.
`src/ops/elementwise.h` has the other forms:

| for | write |
|---|---|
| attributes | `float_function(selu, "alpha:f gamma:f")` |
| several inputs, or integers | `elementwise_operator(lower_mod, "A:T B:T", "fmod:i")` |
| any number of inputs | `variadic_function(ir::max)` |

The strings name the inputs and the attributes. `f` is a float, `i` an integer and `s` a string, and
inputs marked `T` share one type. `src/ops/signatures.h` has the other letters.

Any other operator is one function in a file of `src/ops/families/`. It checks its call and builds
the result from `map`, `reduce` and `contract`, which gives it a shape rule, every type and fusion.
A row in `src/ops/signatures.cpp` offers it to the graph builder. Its result has the axis names of
its first input, unless `src/ops/axis_names.cpp` says otherwise.

Write an operator that ONNX defines for the newest opset, and rewrite older forms in
`src/onnx/upgrade.cpp`. The lists on this page are generated, and the tests compare them with the
registry, so for an operator of ONNX or `com.microsoft` run
`./dev exec python scripts/operator_docs.py > docs/operators.md`.

## The onnx.backend interface

```python
import numpy as np
import onnx
import pumice.backend

model, x = onnx.load("resnet50.onnx"), np.zeros((1, 3, 224, 224), np.float32)
(y,) = pumice.backend.prepare(model, precision="fp16").run([x])
(y,) = pumice.backend.run_node(onnx.helper.make_node("Relu", ["x"], ["y"]), [x])
```

`run_model`, `is_compatible` and `supports_device` are there too. Options are those of `Session`.
ONNX's default device, `"CPU"`, leaves the choice to pumice."""

NOTES = {
    "Atan": "Where it is part of PyTorch's spelling of atan2, the origin's angle is 0, not NaN.",
    "Attention": "The softmax is in at least float32, whatever `softmax_precision` says.",
    "AveragePool": "What `ceil_mode` overhangs never counts as padding, as in ONNX Runtime.",
    "BatchNormalization": "Training mode from opset 14 on.",
    "Bernoulli, Dropout, Multinomial, Random*": "Threefry-2x32, keyed by the session's and the "
    "node's `seed`; each run draws anew.",
    "BitCast": "A NaN loses its payload, and a device that flushes subnormals reads them as zeros.",
    "ConvTranspose": "One contraction over all output phases; no zeros are inserted, and a crop "
    "costs no dispatch.",
    "CumSum, ScatterElements, ScatterND": "Floats are summed in a fixed tree, not one by one. Of "
    "several replacements the last wins.",
    "DFT, STFT": "Lengths up to 2^24, each compiled on its own. They stay in float32 under `fp16`.",
    "DequantizePacked": "Not the formats `gguf:iq1_*`, `gguf:iq2_*` and `gguf:iq3_*`.",
    "Det": "Up to 256 rows.",
    "Div": "Correctly rounded in float32, but for `1 / x`, which has the device's accuracy.",
    "Einsum": "Up to 256 operands, contracted from left to right.",
    "Log": "Of a ReduceSum of an Exp, it is computed as ReduceLogSumExp, which does not overflow.",
    "Sin, Cos, Tan": "In float64, the accuracy falls beyond an angle of a million.",
    "GRU, LSTM, RNN, LinearAttention": "Up to 8192 steps. A dynamic length runs as many steps as "
    "the longest in its bucket.",
    "GridSample": "Up to 4 spatial axes.",
    "MaxRoiPool": "A corner beyond ±2^30 is moved there.",
    "Resize": "Positions are exact fractions; a scale is the simple fraction that its float rounds "
    "(0.7 is 7/10).",
    "RoiAlign": "Without a `sampling_ratio`, the number of samples is read back from the regions.",
    "TfIdfVectorizer": "Integer tokens only, and n-grams of up to 256.",
    "TopK": "Always sorted; ties go to the lower index, and NaN is the greatest.",
    "com.microsoft: Attention, MultiHeadAttention, QAttention": "No `do_rotary`, shared buffer, "
    "beam indirection, or mask of rank 4 or of 3 * batch + 2 elements.",
    "com.microsoft: GatherBlockQuantized": "An index out of range is an `InputError`, not zeros. "
    "Every block has a scale of its own.",
    "com.microsoft: GroupQueryAttention": "No head sink, smooth softmax, Q and K norms, "
    "`query_seqlens`, or quantized or sliding cache. In a batch of one whose cache grows, "
    "`seqlens_k` must be the total length less 1.",
    "com.microsoft: MatMulNBits": "2, 4 or 8 bits. The input is never quantized, whatever "
    "`accuracy_level` allows.",
}


def is_registered(operator: str, domain: str = "") -> bool:
    output = helper.make_empty_tensor_value_info("y")
    node = helper.make_node(operator, [], ["y"], domain=domain)
    graph = helper.make_graph([node], "probe", [], [output])
    try:
        pumice.Session(helper.make_model(graph), device="cpu")
    except pumice.Error as error:
        # Any other complaint is about the probe's missing inputs, so the operator is known.
        return "operators that are not supported" not in str(error)
    return True


def listing(title: str, operators: list[str]) -> str:
    return f"## {title} ({len(operators)})\n\n{textwrap.fill(', '.join(operators), 100)}\n"


def main() -> None:
    operators = sorted({schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain})
    supported = [operator for operator in operators if is_registered(operator)]
    print(INTRODUCTION.format(newest=onnx.defs.onnx_opset_version()))
    print(listing("Supported", supported))
    print(listing("Not supported", [name for name in operators if name not in supported]))
    theirs = {schema.name for schema in get_all_operator_schema() if schema.domain == MICROSOFT}
    print(listing(MICROSOFT, sorted(name for name in theirs if is_registered(name, MICROSOFT))))
    print("ONNX Runtime's SimplifiedLayerNormalization, of the default domain, is supported too.\n")
    print("## Limits and choices\n\n| operator | note |\n|---|---|")
    for operator, note in NOTES.items():
        print(f"| {operator} | {note} |")
    print(f"\n{DEPARTURES}\n{CONFORMANCE}\n{ADDING}")


if __name__ == "__main__":
    main()
