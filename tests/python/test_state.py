"""Outputs that feed inputs, and stay on the device."""

import numpy as np
import pytest
from onnx import parser

import pumice
from graphs import TOLERANCES, assert_close, onnx_runtime

HEADER = '<ir_version: 9, opset_import: ["": 18]> model '
# One layer of attention with a KV cache, and a mask over the past and the new tokens together.
DECODER = parser.parse_model(
    HEADER
    + """(float[batch, seq, 16] x, float[batch, total] mask, float[16, 16] w,
    float[batch, 2, past, 8] past_key, float[batch, 2, past, 8] past_value)
=> (float[batch, 2, seq, 8] y, float[batch, 2, total, 8] present_key,
    float[batch, 2, total, 8] present_value)
<int64[4] heads = {0, 0, 2, 8}, int64[2] middle = {1, 2}> {
    split = Reshape(x, heads)
    q = Transpose<perm = [0, 2, 1, 3]>(split)
    k = Tanh(q)
    projected = MatMul(x, w)
    split_v = Reshape(projected, heads)
    v = Transpose<perm = [0, 2, 1, 3]>(split_v)
    present_key = Concat<axis = 2>(past_key, k)
    values = Concat<axis = 2>(past_value, v)
    present_value = Identity(values)
    keys = Transpose<perm = [0, 1, 3, 2]>(present_key)
    scores = MatMul(q, keys)
    bias = Unsqueeze(mask, middle)
    biased = Add(scores, bias)
    weights = Softmax(biased)
    y = MatMul(weights, values)
}"""
)
CACHE = {"present_*": "past_*"}
LIST = parser.parse_model(
    HEADER
    + """(int32[n] x, int32[past] before) => (int32 sum, int32[total] after) {
    after = Concat<axis = 0>(before, x)
    sum = ReduceSum<keepdims = 0>(after)
}"""
)
RECURRENT = parser.parse_model(
    HEADER
    + """(float[batch, 3] x, float[batch, 3] h) => (float[batch, 3] y, float[batch, 3] next) {
    twice = Add(h, h)
    next = Add(twice, x)
    y = Neg(next)
}"""
)
on_both_devices = pytest.mark.parametrize("device", [None, "cpu"])


class Conversation:
    """Runs a Session with state beside ONNX Runtime, which is handed its past each time."""

    def __init__(self, session, precision="model", seed=0):
        self.session = session
        self.tolerance = TOLERANCES[precision]
        self.rng = np.random.default_rng(seed)
        self.judge = onnx_runtime(DECODER)
        self.key = self.value = np.zeros((1, 2, 0, 8), np.float32)

    def step(self, tokens):
        shapes = {"x": (1, tokens, 16), "mask": (1, self.key.shape[2] + tokens), "w": (16, 16)}
        feeds = {name: self.rng.standard_normal(s, np.float32) / 2 for name, s in shapes.items()}
        past = {"past_key": self.key, "past_value": self.value}
        want, self.key, self.value = self.judge.run(None, feeds | past)
        (got,) = self.session.run(None, feeds)
        assert_close(got, want, self.tolerance)

    def truncate(self, length):
        self.session.truncate_state(length)
        self.key, self.value = self.key[:, :, :length], self.value[:, :, :length]


def append(session, *numbers):
    return session.run(None, {"x": np.array(numbers, np.int32)})[0]


@pytest.mark.parametrize(
    ("device", "precision"), [(None, "model"), (None, "fp16"), ("cpu", "model")]
)
def test_one_session_does_prefill_and_decode(device, precision):
    session = pumice.Session(DECODER, state=CACHE, device=device, precision=precision)
    assert [port.name for port in session.get_inputs()] == ["x", "mask", "w"]
    assert [port.name for port in session.get_outputs()] == ["y"]
    talk = Conversation(session, precision)
    for tokens in [3, 1, 1, 3, 1]:
        talk.step(tokens)
    talk.truncate(4)
    talk.step(1)


def test_decoding_neither_reads_the_past_to_copy_it_nor_compiles():
    session = pumice.Session(DECODER, state=CACHE)
    session.warm_up(batch=(1, 1), seq=(1, 1), past=(0, 40))
    pipelines = session.explain()["pipelines"]
    talk = Conversation(session)
    for _ in range(20):
        talk.step(1)
    explanation = session.explain()
    assert explanation["pipelines"] == pipelines
    read = {tensor["name"] for kernel in explanation["kernels"] for tensor in kernel["inputs"]}
    assert "present_key" in read
    assert not read & {"past_key", "past_value"}


def test_clones_share_weights_and_not_state():
    session = pumice.Session(LIST, state={"after": "before"})
    assert append(session, 1, 2, 3) == 6
    pipelines = session.explain()["pipelines"]
    other = session.clone()
    assert append(other, 10, 20, 30) == 60
    assert other.explain()["pipelines"] == pipelines
    assert [append(session, 4), append(other, 40)] == [10, 100]
    del session
    assert append(other, 50) == 150


@on_both_devices
def test_state_survives_outgrowing_its_memory(device):
    session = pumice.Session(LIST, state={"after": "before"}, device=device)
    for start in range(0, 1200, 400):
        assert append(session, *range(start, start + 400)) == sum(range(start + 400))
    np.testing.assert_array_equal(session.run(["after"], {"x": [7]})[0], [*range(1200), 7])


@on_both_devices
def test_state_can_be_reset_truncated_and_replaced(device):
    session = pumice.Session(LIST, state={"after": "before"}, device=device)
    append(session, 1, 2, 3)
    with pytest.raises(pumice.InputError, match="from 3 to 4"):
        session.truncate_state(4)
    session.truncate_state(2)
    assert append(session, 10) == 13
    session.reset_state()
    assert append(session, 5) == 5
    assert session.run(None, {"x": [1], "before": np.array([7, 8], np.int32)})[0] == 16
    assert append(session, 1) == 17


def test_the_limit_is_an_error_that_leaves_the_state_as_it_was():
    session = pumice.Session(LIST, state={"after": "before"}, state_limit=4)
    append(session, 1, 2, 3)
    with pytest.raises(pumice.InputError, match="grow to 5, beyond the state_limit of 4"):
        append(session, 4, 5)
    assert append(session, 4) == 10


@on_both_devices
def test_a_run_that_feeds_the_state_and_fails_leaves_it_as_it_was(device):
    session = pumice.Session(LIST, state={"after": "before"}, state_limit=5, device=device)
    append(session, 1, 2, 3)
    with pytest.raises(pumice.InputError, match="state_limit"):
        session.run(None, {"x": [1], "before": np.full(5, 9, np.int32)})
    assert append(session, 4) == 10
    for fed in (7, 8, 9):
        assert session.run(None, {"x": [1], "before": np.full(2, fed, np.int32)})[0] == 2 * fed + 1
    assert append(session, 1) == 20


def test_state_that_is_not_appended_to_is_still_right():
    session = pumice.Session(
        parser.parse_model(
            HEADER
            + "(int32[n] x, int32[past] a) => (int32[total] b) { b = Concat<axis = 0>(x, a) }"
        ),
        state={"b": "a"},
    )
    for number in range(4):
        (b,) = session.run(["b"], {"x": [number]})
    np.testing.assert_array_equal(b, [3, 2, 1, 0])


def test_several_kernels_may_store_the_new_rows():
    model = parser.parse_model(
        HEADER
        + """(float[5, 8] x, float[5, 4] z, float[8, 8] v, float[4, 4] w, float[past, 12] a)
    => (float[total, 12] b) {
        left = MatMul(x, v)
        right = MatMul(z, w)
        row = Concat<axis = 1>(left, right)
        b = Concat<axis = 0>(a, row)
    }"""
    )
    session = pumice.Session(model, state={"b": "a"})
    for number in range(1, 4):
        feeds = {"x": [[number] * 8] * 5, "z": [[-number] * 4] * 5}
        feeds |= {"v": np.ones((8, 8), np.float32), "w": np.ones((4, 4), np.float32)}
        (b,) = session.run(["b"], feeds)
    np.testing.assert_array_equal(b, np.outer(np.repeat([1, 2, 3], 5), [8] * 8 + [-4] * 4))
    assert session.explain()["dispatches"] == 2


@on_both_devices
def test_state_that_does_not_grow_starts_as_zeros(device):
    session = pumice.Session(RECURRENT, state={"next": "h"}, device=device)
    for batch in (2, 1):
        x = np.ones((batch, 3), np.float32)
        for want in (-1, -3, -7):
            np.testing.assert_array_equal(session.run(None, {"x": x})[0], want * x)
        session.reset_state()
    with pytest.raises(pumice.InputError, match="no axis that grows"):
        session.truncate_state(0)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"state": {"later*": "past*"}}, "no output matches"),
        ({"state": {"present_*": "old_*"}}, "no input 'old_key'"),
        ({"state": {"present_*": "past_key"}}, "same number of"),
        ({"state": {"present_key": "past_key", "present_value": "past_key"}}, "twice"),
        ({"state": {"y": "x"}}, "cannot feed"),
        ({"state": CACHE, "state_limit": -1}, "state_limit"),
    ],
)
def test_state_must_fit_the_model(options, words):
    with pytest.raises(pumice.InputError, match=words):
        pumice.Session(DECODER, **options)
