"""The operators of the domain com.microsoft, against ONNX Runtime, which defines them."""

import ml_dtypes
import numpy as np
import pytest
from onnx import helper

import pumice
from single_node import assert_close, make_model, normal, on_onnxruntime, on_pumice

DEVICES = pytest.mark.parametrize("device", ["cpu", None])


def ms_model(operator, inputs, constants=(), skipped=(), **attributes):
    """`skipped` are the outputs that are left out."""
    model, feeds = make_model(operator, inputs, constants, **attributes)
    (node,) = model.graph.node
    node.domain = "com.microsoft"
    model.opset_import.append(helper.make_opsetid(node.domain, 1))
    for i in sorted(skipped, reverse=True):
        node.output[i] = ""
        del model.graph.output[i]
    return model, feeds


def codes(*shape, dtype=np.uint8, seed=0):
    limits = ml_dtypes.iinfo(dtype)
    return np.random.default_rng(seed).integers(limits.min, limits.max + 1, shape).astype(dtype)


def scales(*shape):
    return np.abs(normal(*shape, seed=9)) / 50 + np.float32(0.01)


def ints(*values):
    return np.array(values, np.int32)


def cases(table):
    ids = [f"{case[0]}-{i}" for i, case in enumerate(table)]
    return pytest.mark.parametrize(("operator", "inputs", "constants", "options"), table, ids=ids)


X, Y = normal(2, 3, 32), normal(2, 3, 32, seed=1)
GAMMA, BETA, BIAS = (normal(32, seed=seed) for seed in (2, 3, 4))
IDS, MASK = ints([1, 4, 2], [0, 3, 3]), ints([1, 1, 0], [1, 1, 1])
TABLES = [normal(5, 32), normal(4, 32, seed=1), normal(2, 32, seed=2)]
QKV = [normal(32, 96) / 6, normal(96)]
PAST = [normal(2, 2, 4, 16, seed=5), normal(2, 2, 4, 16, seed=6)]
ANGLES = [np.cos(normal(9, 8)), np.sin(normal(9, 8))]
BYTES, OTHER_BYTES = codes(2, 4, 5, 6), codes(2, 4, 5, 6, seed=1)
IN = [np.float32(0.03), np.uint8(120)]
OUT = [np.float32(0.041), np.uint8(99)]
WEIGHT_BYTES = codes(32, 96, dtype=np.int8) // 2  # ONNX Runtime's 16-bit sums would saturate.

# fmt: off
LAYERS = [
    ("BiasGelu", [X], [BIAS], {}),
    ("FastGelu", [X], [BIAS], {}),
    ("Gelu", [X], [], {}),
    ("QuickGelu", [X], [], {}),
    ("FusedMatMul", [X, Y], [], {"transB": 1, "alpha": 0.5}),
    ("FusedMatMul", [normal(4, 2, 3), normal(4, 2, 5)], [],
     {"transA": 1, "transBatchA": 1, "transBatchB": 1}),
    ("SkipLayerNormalization", [X, Y], [GAMMA, BETA, BIAS], {"outputs": 4, "skipped": [1, 2]}),
    ("SkipLayerNormalization", [X, Y[0]], [GAMMA], {"epsilon": 0.1}),
    ("SkipSimplifiedLayerNormalization", [X, Y], [GAMMA, BIAS],
     {"outputs": 4, "skipped": [1, 2], "epsilon": 0.1}),
    ("EmbedLayerNormalization", [IDS, MASK], [*TABLES, GAMMA, BETA, MASK], {"outputs": 3}),
    ("EmbedLayerNormalization", [IDS, None], [*TABLES[:2], None, GAMMA, BETA, None, IDS[1:]],
     {"outputs": 2}),
    ("QEmbedLayerNormalization", [IDS, MASK],
     [codes(5, 32), codes(4, 32), codes(2, 32), codes(32), codes(32, seed=1), MASK,
      *[IN[0]] * 5, *[IN[1]] * 5], {"outputs": 2}),
    ("RotaryEmbedding", [X, np.int64([2])], ANGLES, {}),
    ("RotaryEmbedding", [PAST[0], np.int64([[3, 1, 8, 0]] * 2)], ANGLES, {"interleaved": 1}),
    ("RotaryEmbedding", [X, IDS.astype(np.int64)], ANGLES,
     {"num_heads": 1, "rotary_embedding_dim": 16}),
    ("Attention", [X], [*QKV, MASK], {"num_heads": 2}),
    ("Attention", [X], [*QKV, ints(2, 3)], {"num_heads": 2, "qkv_hidden_sizes": [24, 24, 48]}),
    ("Attention", [X], [*QKV, ints(3, 2, 1, 0), None, normal(1, 2, 3, 3)], {"num_heads": 2}),
    ("Attention", [X], [*QKV, None, np.stack(PAST)],
     {"num_heads": 2, "unidirectional": 1, "outputs": 2}),
    ("QAttention", [codes(2, 3, 32)],
     [WEIGHT_BYTES, QKV[1], IN[0], scales(96) / 9, MASK, IN[1], np.zeros(96, np.int8)],
     {"num_heads": 2}),
    ("MultiHeadAttention", [X, Y, X + Y], [QKV[1], MASK], {"num_heads": 2, "scale": 0.1}),
    ("MultiHeadAttention", [X, *PAST], [], {"num_heads": 2}),
    ("MultiHeadAttention", [X, Y, X + Y], [None, None, normal(2, 1, 3, 7), *PAST],
     {"num_heads": 2, "unidirectional": 1, "outputs": 3}),
    ("DynamicQuantizeMatMul", [X], [WEIGHT_BYTES, scales(96), None, QKV[1]], {}),
    ("MatMulIntegerToFloat", [codes(2, 3, 32)], [codes(32, 96), IN[0], OUT[0], IN[1], OUT[1]], {}),
    ("QGemm", [codes(3, 32)], [*IN, WEIGHT_BYTES.T, scales(96), np.zeros(96, np.int8),
                               np.arange(96, dtype=np.int32)], {"transB": 1, "alpha": 0.5}),
    ("MatMulNBits", [X], [codes(5, 2, 8), scales(5, 2)], {"K": 32, "N": 5, "block_size": 16}),
    ("MatMulNBits", [normal(3, 70)], [codes(99, 3, 16), scales(297), codes(198), None, normal(99)],
     {"K": 70, "N": 99, "block_size": 32}),
    ("MatMulNBits", [X], [codes(5, 2, 8), scales(5, 2), normal(5, 2)],
     {"K": 32, "N": 5, "block_size": 16}),
    ("MatMulNBits", [X], [codes(5, 2, 8), scales(5, 2), None, ints(*[0, 1] * 16)],
     {"K": 32, "N": 5, "block_size": 16}),
    ("MatMulNBits", [normal(1, 64)], [codes(80, 2, 32), scales(80, 2), codes(80, 2)],
     {"K": 64, "N": 80, "block_size": 32, "bits": 8}),
    ("MatMulNBits", [normal(2, 64)], [codes(80, 2, 8), scales(80, 2), codes(80, 1)],
     {"K": 64, "N": 80, "block_size": 32, "bits": 2}),
    ("GatherBlockQuantized", [], [codes(5, 24), IDS, scales(5, 3), codes(5, 2)],
     {"block_size": 16}),
    ("GatherBlockQuantized", [], [codes(5, 24), IDS, scales(5, 3)], {"block_size": 16}),
    ("GatherBlockQuantized", [],
     [codes(20, 5, dtype=ml_dtypes.int4), IDS, scales(2, 5), codes(2, 5, dtype=ml_dtypes.int4)],
     {"block_size": 16, "quantize_axis": 0, "gather_axis": 1}),
]

QUANTIZED = [
    ("QLinearAdd", [BYTES, *IN, OTHER_BYTES[0]], [*OUT, *OUT], {}),
    ("QLinearMul", [BYTES, *IN, OTHER_BYTES], [*OUT, *OUT], {}),
    ("QLinearSigmoid", [BYTES], [*IN, np.float32(1 / 256), np.uint8(0)], {}),
    ("QLinearLeakyRelu", [BYTES], [*IN, *OUT], {"alpha": 0.3}),
    ("QLinearSoftmax", [BYTES], [*IN, np.float32(1 / 256), np.uint8(0)], {"opset": 13, "axis": 1}),
    ("QLinearAveragePool", [BYTES], [*IN, *OUT], {"kernel_shape": [2, 3], "pads": [1, 0, 0, 1]}),
    ("QLinearGlobalAveragePool", [BYTES], [*IN, *OUT], {"channels_last": 1}),
    ("QLinearConcat", [], [*OUT, BYTES, *IN, OTHER_BYTES, *OUT], {"axis": 2}),
    ("QLinearWhere", [BYTES > 99, BYTES], [*IN, OTHER_BYTES, *OUT, *OUT], {}),
    ("QLinearConv", [BYTES], [*IN, codes(3, 6, 2, 2), np.float32(0.002), np.uint8(128), *OUT],
     {"channels_last": 1}),
    ("QGemm", [codes(32, 3)], [*IN, codes(32, 5), np.float32(0.002), np.uint8(128), None, *OUT],
     {"transA": 1}),
    ("QuantizeLinear", [X], IN, {}),
]
# fmt: on


@DEVICES
@cases(LAYERS)
def test_layers(operator, inputs, constants, options, device):
    case = ms_model(operator, inputs, constants, **options)
    assert_close(on_pumice(*case, device=device), on_onnxruntime(*case), 1e-4)


@DEVICES
@cases(QUANTIZED)
def test_quantized_results(operator, inputs, constants, options, device):
    attributes = dict(options)
    opset = attributes.pop("opset", None)
    model, feeds = ms_model(operator, inputs, constants, **attributes)
    if opset:
        model.graph.node[0].attribute.append(helper.make_attribute("opset", opset))
    (got,), (expected,) = on_pumice(model, feeds, device=device), on_onnxruntime(model, feeds)
    assert np.abs(got.astype(int) - expected).max() <= 1
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    assert np.mean(got != expected) < 0.05


@DEVICES
def test_sums_that_all_lie_on_a_tie_round_as_onnxruntimes_do(device):
    half, step = np.float32(1 / 255), np.float32(2 / 255)
    constants = [step, np.uint8(128), np.uint8(255), half, np.uint8(0), step, np.uint8(0)]
    case = ms_model("QLinearAdd", [np.arange(256).astype(np.uint8)], constants)
    assert_close(on_pumice(*case, device=device), on_onnxruntime(*case), 0)


def gelu(x):
    return on_onnxruntime(*make_model("Gelu", [x]))[0]


def test_what_onnxruntime_runs_only_on_gpus():
    def run(*case, **options):
        return on_pumice(*ms_model(*case, **options), device="cpu")

    biased = X + BIAS
    assert_close(run("BiasAdd", [X, BIAS, Y]), [biased + Y])
    assert_close(run("BiasSplitGelu", [X, BIAS]), [biased[..., :16] * gelu(biased[..., 16:])])
    assert_close(run("GemmFastGelu", [X, *QKV]), run("FastGelu", [X @ QKV[0], QKV[1]]))
    apart = run("MultiHeadAttention", [X, Y, biased], num_heads=2)
    packed = np.stack([x.reshape(2, 3, 2, 16) for x in (X, Y, biased)], 3)
    assert_close(run("MultiHeadAttention", [packed], num_heads=2), apart)
    assert_close(run("MultiHeadAttention", [X, packed[:, :, :, 1:]], num_heads=2), apart)
    (mean,) = run("QLinearReduceMean", [np.uint8([[1, 3], [10, 30]])], IN + IN, axes=[1])
    assert mean.tolist() == [[2], [20]]


def test_simplified_layer_normalization():
    case = make_model("SimplifiedLayerNormalization", [X], [GAMMA], epsilon=0.1)
    assert_close(on_pumice(*case), on_onnxruntime(*case))


def grouped(length, room, lasts, is_packed=False, extras=(), **attributes):
    batch = len(lasts)
    q, k, v = (normal(batch, length, heads * 16, seed=i) for i, heads in enumerate([4, 2, 2]))
    past = [normal(batch, 2, room, 16, seed=seed) for seed in (3, 4)]
    for cache in past:  # What is beyond a row's tokens is not defined, so it is made zero.
        for row, last in zip(cache, lasts, strict=True):
            row[:, max(last + 1 - length, 0) :] = 0
    new = [np.concatenate([q, k, v], -1), None, None] if is_packed else [q, k, v]
    inputs = [*new, *past, ints(*lasts), np.int32(max(lasts) + 1)]
    rotary = ANGLES if attributes.get("do_rotary") else [None, None]
    heads = {"num_heads": 4, "kv_num_heads": 2}
    constants = [*rotary, *extras]
    return ms_model("GroupQueryAttention", inputs, constants, outputs=3, **heads, **attributes)


GROUPED = {
    "prompt": grouped(4, 0, [3, 3], do_rotary=1),
    "growing": grouped(1, 5, [5], is_packed=True, do_rotary=1, rotary_interleaved=1),
    "second prompt": grouped(3, 4, [6], softcap=2.0, local_window_size=3),
    "ragged": grouped(1, 5, [5, 2], do_rotary=1),
    "with room": grouped(1, 8, [4, 2], scale=0.1),
    "positions": grouped(1, 5, [5, 5], extras=[np.int64([[7], [2]])], do_rotary=1),
    "bias": grouped(2, 3, [4], extras=[None, normal(1, 4, 2, 5)]),
}


@DEVICES
@pytest.mark.parametrize("name", GROUPED)
def test_group_query_attention(name, device):
    assert_close(on_pumice(*GROUPED[name], device=device), on_onnxruntime(*GROUPED[name]), 1e-4)


def test_a_length_beyond_the_cache_is_an_error_that_leaves_the_session_usable():
    model, feeds = GROUPED["ragged"]
    session = pumice.Session(model)
    with pytest.raises(pumice.InputError, match="out of range"):
        session.run(None, feeds | {"x5": ints(9, 2)})
    assert_close(session.run(None, feeds), on_onnxruntime(model, feeds), 1e-4)


NBITS = {"K": 32, "N": 5, "block_size": 16}
# fmt: off
INVALID = [
    ("MatMulNBits", [codes(5, 2, 8), scales(5, 3)], NBITS, r"the scale is \[5, 3\]"),
    ("MatMulNBits", [codes(5, 2, 8), scales(5, 2), codes(5, 2)], NBITS, "the zero point is"),
    ("MatMulNBits", [codes(5, 1, 16), scales(5, 2)], NBITS, r"B is \[5, 1, 16\]"),
    ("MatMulNBits", [codes(5, 2, 8), scales(5, 2)], NBITS | {"block_size": 24}, "power of two"),
    ("MatMulNBits", [codes(5, 2, 8), scales(5, 2)], NBITS | {"bits": 3}, "bits is 3"),
    ("Attention", QKV, {"num_heads": 2, "do_rotary": 1}, "'do_rotary' is not supported"),
    ("Attention", QKV, {"num_heads": 5}, "into 5 heads"),
    ("Attention", [*QKV, ints(1, 2, 3)], {"num_heads": 2}, r"the mask is \[3\]"),
    ("BiasGelu", [normal(31)], {}, "do not broadcast"),
]
# fmt: on


@pytest.mark.parametrize(("operator", "constants", "attributes", "cause"), INVALID)
def test_invalid_calls_name_their_cause(operator, constants, attributes, cause):
    with pytest.raises(pumice.Error, match=cause):
        on_pumice(*ms_model(operator, [X], constants, **attributes), device="cpu")
