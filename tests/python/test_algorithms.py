"""Operators that are algorithms: sorting, scans, scatters, recurrences, transforms and draws.

ONNX's own tests hold a few elements each. These have the sizes at which the blocked and factored
forms take over, dynamic sizes, ties, duplicates and bad indices.
"""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import pumice


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def floats(rng, *shape):
    return rng.standard_normal(shape).astype(np.float32)


class Fed:
    """An operand that is an input of the model, with its `dynamic` axes left open."""

    def __init__(self, array, *dynamic):
        self.array = array
        self.dims = [f"n{size}" if i in dynamic else size for i, size in enumerate(array.shape)]


class Node:
    """A model of one node. Operands are constants unless they are Fed; None leaves one out."""

    def __init__(self, op, *operands, outputs=1, opset=23, **attributes):
        names = ["" if operand is None else f"x{i}" for i, operand in enumerate(operands)]
        given = {name: operand for name, operand in zip(names, operands, strict=True) if name}
        fed = {name: x for name, x in given.items() if isinstance(x, Fed)}
        results = [f"y{i}" for i in range(outputs)]
        graph = helper.make_graph(
            [helper.make_node(op, names, results, **attributes)],
            op,
            [
                helper.make_tensor_value_info(
                    name, helper.np_dtype_to_tensor_dtype(x.array.dtype), x.dims
                )
                for name, x in fed.items()
            ],
            [onnx.ValueInfoProto(name=name) for name in results],
            [numpy_helper.from_array(np.asarray(x), n) for n, x in given.items() if n not in fed],
        )
        self.model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10
        )
        self.feeds = {name: x.array for name, x in fed.items()}

    def session(self, **options):
        return pumice.Session(self.model, **options)

    def run(self, **options):
        return self.session(**options).run(None, self.feeds)

    def by_runtime(self, feeds=None):
        session = onnxruntime.InferenceSession(self.model.SerializeToString())
        return session.run(None, feeds or self.feeds)

    def by_reference(self, feeds=None):
        return ReferenceEvaluator(self.model).run(None, feeds or self.feeds)


def assert_same(results, expected, tolerance=0.0):
    for result, wanted in zip(results, expected, strict=True):
        assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape)
        if tolerance:
            np.testing.assert_allclose(result, wanted, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(result, wanted)


@pytest.mark.parametrize(
    ("shape", "axis", "flags"),
    [((70001,), 0, {}), ((3, 1000, 5), 1, {"exclusive": 1, "reverse": 1})],
)
def test_cumsum_carries_across_blocks(rng, shape, axis, flags):
    node = Node("CumSum", Fed(rng.integers(-9, 9, shape, np.int32)), axis, **flags)
    assert_same(node.run(), node.by_runtime())


def test_cumsum_serves_a_bucket_of_lengths(rng):
    session = Node("CumSum", Fed(np.zeros(2000, np.int32), 0), 0).session()
    for length in (2000, 1025, 1536, 1537, 2048, 0):
        x = rng.integers(-9, 9, length, np.int32)
        assert_same(session.run(None, {"x0": x}), [np.cumsum(x, dtype=np.int32)])


def test_cumprod_carries_across_blocks(rng):
    x = rng.choice(np.float32([-1, 1]), 3000)
    assert_same(Node("CumProd", Fed(x), 0, opset=26).run(), [np.cumprod(x)])


def test_log_cum_sum_exp_spans_more_than_exp_can(rng):
    x = np.sort(floats(rng, 2, 50) * 200)
    node = Node("LogCumSumExp", Fed(x, 1), axis=1, opset=29)
    assert_same(node.run(), [np.logaddexp.accumulate(x, axis=1)], 1e-5)


@pytest.mark.parametrize(
    ("shape", "axis", "k", "largest"),
    [((2500,), 0, 2500, 0), ((2, 3000), 1, 5, 1), ((700, 6), 0, 400, 1)],
)
def test_top_k_breaks_ties_by_position(rng, shape, axis, k, largest):
    x = rng.integers(0, 50, shape).astype(np.float32)
    node = Node("TopK", Fed(x), [k], outputs=2, axis=axis, largest=largest)
    assert_same(node.run(), node.by_runtime())


def test_top_k_serves_a_bucket_of_lengths(rng):
    session = Node("TopK", Fed(floats(rng, 2000), 0), [9], outputs=2).session()
    for length in (2000, 1025, 2048):
        x = np.arange(length, dtype=np.float32)
        order = np.arange(length)[::-1][:9]
        assert_same(session.run(None, {"x0": x}), [x[order], order])


def test_top_k_takes_nan_as_the_greatest():
    x = np.float32([1, np.nan, np.inf, -np.inf, np.nan, 0])
    assert Node("TopK", Fed(x), [6], outputs=2).run()[1].tolist() == [1, 4, 2, 0, 5, 3]


def test_top_k_refuses_more_than_there_is(rng):
    with pytest.raises(pumice.ModelError, match="k is 5, but the axis has 4"):
        Node("TopK", Fed(floats(rng, 4)), [5], outputs=2).run()


@pytest.mark.parametrize("reduction", ["none", "add", "max", "mean"])
@pytest.mark.parametrize("count", [20, 1500])
def test_scatter_nd_with_duplicates(rng, reduction, count):
    data = rng.integers(-9, 9, (30, 40, 2), np.int32)
    indices = rng.integers(-30, 30, (count, 2))
    indices[::2] = (7, 3)  # one run of duplicates that spans several blocks
    updates = rng.integers(-99, 99, (count, 2), np.int32)
    node = Node(
        "ScatterND", Fed(data), Fed(indices, 0), Fed(updates, 0), reduction=reduction, opset=29
    )
    assert_same(node.run(), node.by_reference())


@pytest.mark.parametrize("reduction", ["none", "min"])
def test_scatter_elements_into_a_corner(rng, reduction):
    indices = rng.integers(-900, 900, (800, 2), np.int32)
    operands = (floats(rng, 900, 3), indices, floats(rng, 800, 2))
    node = Node("ScatterElements", *map(Fed, operands), reduction=reduction)
    assert_same(node.run(), node.by_runtime())


def test_max_unpool_of_many_elements(rng):
    x = floats(rng, 1, 2, 20, 20)
    indices = rng.permutation(4 * x.size)[: x.size].reshape(x.shape)
    node = Node("MaxUnpool", Fed(x), Fed(indices), kernel_shape=[2, 2], strides=[2, 2])
    assert_same(node.run(), node.by_runtime())


@pytest.mark.parametrize(
    ("op", "operands", "attributes"),
    [
        ("ScatterND", [(3, 4), [[0, 4]], (1,)], {}),
        ("ScatterND", [(3, 4), [[-4, 0]], (1,)], {"reduction": "add"}),
        ("ScatterElements", [(1200,), [0] * 1199 + [1 << 40], (1200,)], {}),
        ("ScatterElements", [(0,), [0], (1,)], {}),
        ("MaxUnpool", [(1, 1, 2), [[[0, -1]]]], {"kernel_shape": [2]}),
        ("TensorScatter", [(1, 4, 2), (1, 2, 2), [3]], {}),
        ("TensorScatter", [(1, 4, 2), (1, 2, 2), [-1]], {}),
        ("RotaryEmbedding", [(1, 1, 2, 4), (5, 2), (5, 2), [[0, 5]]], {}),
    ],
)
def test_an_index_out_of_range_is_an_input_error(rng, op, operands, attributes):
    arrays = [floats(rng, *x) if isinstance(x, tuple) else np.int64(x) for x in operands]
    with pytest.raises(pumice.InputError, match="out of range"):
        Node(op, *map(Fed, arrays), opset=24, **attributes).run()


def test_attention_with_a_growing_past(rng):
    def feeds(new, past):
        mask = rng.random((2, 1, new, past + new)) < 0.8
        mask[..., 0] = True
        arrays = [floats(rng, 2, heads, new, 8) for heads in (4, 2, 2)]
        arrays += [mask, floats(rng, 2, 2, past, 8), floats(rng, 2, 2, past, 8)]
        return {f"x{i}": array for i, array in enumerate(arrays)}

    operands = [Fed(x, 2, 3) if x.dtype == bool else Fed(x, 2) for x in feeds(5, 11).values()]
    node = Node("Attention", *operands, outputs=3, is_causal=1, softcap=5.0)
    session = node.session()
    for given in (feeds(5, 11), feeds(7, 9)):
        assert_same(session.run(None, given), node.by_reference(given), 1e-5)


def test_attention_in_fp16_fuses_and_clears_blind_rows(rng):
    mask = rng.random((24, 40)) < 0.7
    mask[3] = False
    q, k, v = floats(rng, 1, 4, 24, 16), floats(rng, 1, 2, 40, 16), floats(rng, 1, 2, 40, 16)
    node = Node("Attention", Fed(q), Fed(k), Fed(v), Fed(mask))
    session = node.session(precision="fp16")
    assert_same(session.run(None, node.feeds), node.by_reference(), 1e-2)
    if "fragments" in session.device.features:
        assert session.explain()["dispatches"] == 2  # the other finds the blind rows


GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def recurrent(rng, op, x, lengths=None, **attributes):
    """A layer of 6 units with every optional input."""
    ways = 2 if attributes.get("direction") == "bidirectional" else 1
    rows = GATES[op] * 6
    _, batch, features = x.array.shape
    weights = [
        floats(rng, ways, *shape) / 2 for shape in ((rows, features), (rows, 6), (2 * rows,))
    ]
    states = [Fed(floats(rng, ways, batch, 6)) for _ in range(2 if op == "LSTM" else 1)]
    peepholes = [floats(rng, ways, 18)] if op == "LSTM" else []
    operands = (x, *weights, lengths, *states, *peepholes)
    return Node(op, *operands, outputs=1 + len(states), hidden_size=6, **attributes)


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("RNN", {"direction": "reverse", "activations": ["LeakyRelu"], "activation_alpha": [0.3]}),
        ("GRU", {"direction": "bidirectional", "clip": 0.8}),
        ("GRU", {"linear_before_reset": 1, "activations": ["Sigmoid", "Softsign"]}),
        ("LSTM", {"direction": "bidirectional", "clip": 0.8}),
        (
            "LSTM",
            {
                "input_forget": 1,
                "activations": ["HardSigmoid", "ScaledTanh", "Elu"],
                "activation_alpha": [0.3, 1.5, 0.7],
                "activation_beta": [0.4, 0.6],
            },
        ),
    ],
)
@pytest.mark.parametrize("device", ["cpu", pytest.param(None, marks=pytest.mark.slow)])
def test_recurrent_layers_with_their_own_lengths(rng, op, attributes, device):
    lengths = Fed(np.int32([5, 2, 0, 1]))
    node = recurrent(rng, op, Fed(floats(rng, 5, 4, 3), 0), lengths, **attributes)
    assert_same(node.run(device=device), node.by_runtime(), 1e-5)


@pytest.mark.parametrize("op", GATES)
def test_recurrent_steps_share_their_kernels(rng, op):
    node = recurrent(rng, op, Fed(floats(rng, 40, 1, 3), 0), direction="bidirectional")
    session = node.session()
    if session.device.id == "cpu":
        pytest.skip("the reference has no kernels")
    for length in (40, 33, 64):
        feeds = node.feeds | {"x0": floats(rng, length, 1, 3)}
        assert_same(session.run(None, feeds), node.by_runtime(feeds), 1e-4)
        assert session.explain()["pipelines"] <= 20


@pytest.mark.parametrize("length", [-1, 4])
def test_a_sequence_length_out_of_range_is_an_input_error(rng, length):
    node = recurrent(rng, "RNN", Fed(floats(rng, 3, 1, 2)), Fed(np.int32([length])))
    with pytest.raises(pumice.InputError, match="out of range"):
        node.run()


def test_too_many_steps_are_refused(rng):
    with pytest.raises(pumice.UnsupportedError, match="limit of 8192"):
        recurrent(rng, "RNN", Fed(floats(rng, 8193, 1, 1))).run()


def test_linear_attention_with_a_dynamic_length(rng):
    operands = [Fed(floats(rng, 2, 5, width) / 2, 1) for width in (16, 8, 6)]
    gates = [Fed(-abs(floats(rng, 2, 5, 8)), 1), Fed(abs(floats(rng, 2, 5, 2)), 1)]
    heads = {"q_num_heads": 4, "kv_num_heads": 2}
    node = Node("LinearAttention", *operands, None, *gates, outputs=3, opset=29, **heads)
    assert_same(node.run(), node.by_reference(), 1e-5)


def as_parts(z):
    return np.stack([z.real, z.imag], axis=-1).astype(np.float32)


@pytest.mark.parametrize(
    "length", [100, 600, 521, 4099], ids=["direct", "factored", "prime", "long"]
)
def test_dft_pads_and_transforms_a_middle_axis(rng, length):
    x = floats(rng, 2, 90, 3, 2)
    expected = np.fft.fft(x[..., 0] + 1j * x[..., 1], length, axis=1)
    assert_same(Node("DFT", Fed(x), length, 1).run(), [as_parts(expected)], 1e-4)


@pytest.mark.parametrize("length", [9, 1024])
def test_real_dft_and_its_inverse(rng, length):
    x = floats(rng, 2, length, 1)
    (half,) = Node("DFT", Fed(x), onesided=1).run()
    assert_same([half], [as_parts(np.fft.rfft(x[..., 0]))], 1e-4)
    assert_same(Node("DFT", Fed(half), length, onesided=1, inverse=1).run(), [x], 1e-5)


def test_stft_of_a_dynamic_signal(rng):
    window = np.hanning(400).astype(np.float32)
    node = Node("STFT", Fed(floats(rng, 2, 3000, 1), 1), 160, window)
    session = node.session()
    for samples in (3000, 2160):
        x = floats(rng, 2, samples, 1)
        frames = np.lib.stride_tricks.sliding_window_view(x[..., 0], 400, axis=1)[:, ::160]
        assert_same(session.run(None, {"x0": x}), [as_parts(np.fft.rfft(frames * window))], 1e-4)


@pytest.mark.parametrize("samples", [2, 40])
def test_stft_reads_a_signal_of_rank_two_as_real(rng, samples):
    x, window = floats(rng, 3, samples), floats(rng, samples // 2)
    frames = np.lib.stride_tricks.sliding_window_view(x, len(window), axis=1)[:, ::5]
    assert_same(
        Node("STFT", Fed(x), 5, window).run(), [as_parts(np.fft.rfft(frames * window))], 1e-4
    )


def test_mel_weights_for_speech():
    node = Node("MelWeightMatrix", 80, 400, 16000, np.float32(20), np.float32(8000))
    assert_same(node.run(), node.by_runtime(), 1e-6)


def test_the_generator_is_threefry():
    # The first word of Random123's known answer for a key and a counter of zeros.
    (first,) = Node("RandomUniform", shape=[1]).run(seed=0)[0]
    assert first * 2**24 == 0x6B200159 >> 8


def test_draws_follow_the_seeds_and_differ_between_runs():
    node = Node("RandomUniform", shape=[64])
    session = node.session(seed=1)
    (first,), (second,) = session.run(None, {}), session.run(None, {})
    assert_same(node.run(seed=1), [first])
    assert_same(node.run(seed=1, device="cpu"), [first])
    own_seed = Node("RandomUniform", shape=[64], seed=3.0).run(seed=1)[0]
    for other in (second, node.run(seed=2)[0], own_seed):
        assert not np.isin(other, first).any()


def test_uniform_draws_fill_their_range():
    like = Fed(np.zeros((100, 200), np.float32), 0)
    (x,) = Node("RandomUniformLike", like, low=-1.0, high=3.0).run()
    counts, _ = np.histogram(x, bins=10, range=(-1, 3))
    assert counts.sum() == x.size
    np.testing.assert_allclose(counts, 2000, rtol=0.1)


def test_half_draws_stay_below_one():
    (x,) = Node("RandomUniform", shape=[50000], dtype=onnx.TensorProto.FLOAT16).run()
    assert x.max() == 1 - 2**-11


def test_normal_draws_have_their_moments():
    (x,) = Node("RandomNormal", shape=[40000], mean=2.0, scale=3.0).run()
    z = (x - 2) / 3
    np.testing.assert_allclose([z.mean(), z.var(), (z**4).mean() / 3], [0, 1, 1], atol=0.05)


def test_bernoulli_follows_its_chances():
    chances = np.float32([0, 0.2, 0.9, 1])
    (x,) = Node("Bernoulli", Fed(np.tile(chances, (5000, 1)))).run()
    np.testing.assert_allclose(x.mean(axis=0), chances, rtol=0.1)
    assert x[:, 3].all()


def test_multinomial_follows_its_chances():
    chances = np.float32([[0, 0.1, 0, 0.9, 0], [0.5, 0.2, 0.1, 0.1, 0.1]])
    with np.errstate(divide="ignore"):
        (x,) = Node("Multinomial", Fed(np.log(chances) + 200), sample_size=20000).run()
    shares = [np.bincount(row, minlength=5) / 20000 for row in x]
    np.testing.assert_allclose(shares, chances, rtol=0.1)


def test_dropout_scales_what_it_keeps(rng):
    x = floats(rng, 10000)
    y, mask = Node("Dropout", Fed(x), np.float32(0.75), True, outputs=2, seed=4).run()
    assert_same([y], [np.where(mask, 4 * x, 0)])
    assert mask.mean() == pytest.approx(0.25, abs=0.02)
