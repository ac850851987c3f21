"""memory_limit: what does not fit is refused, and what is only cached makes room."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pumice
from command import pumice_json, refusal
from small_models import dense

KIB = 1024


def layers(count, width=64):
    g = pumice.Graph()
    x = g.input("x", "float32", [16, width])
    for i in range(count):
        x = g.op("MatMul", x, g.constant(np.roll(np.eye(width, dtype=np.float32), i, 1) * -1))
    g.output("y", x)
    return g


def negation():
    g = pumice.Graph()
    g.output("y", -g.input("x", "float32", ["n"]))
    return g


def ones(size):
    return {"x": np.ones(size // 4, np.float32)}


def test_weights_need_little_more_than_their_own_size():
    g, weight_bytes = layers(32), 32 * 16 * KIB
    with pytest.raises(pumice.OutOfMemoryError, match=f"memory_limit is {weight_bytes - 1}"):
        pumice.Session(g, memory_limit=weight_bytes - 1)
    session = pumice.Session(g, memory_limit=weight_bytes * 5 // 4)
    assert session.explain()["weight_bytes"] == weight_bytes
    x = np.ones((16, 64), np.float32)
    assert_allclose(session.run(None, {"x": x})[0], x)


def test_sizes_that_fit_alone_take_turns_and_one_that_does_not_is_refused():
    session = pumice.Session(negation(), memory_limit=220 * KIB)
    for size in (64 * KIB, 32 * KIB, 64 * KIB):
        assert_array_equal(session.run(None, ones(size))[0], -1)
    with pytest.raises(pumice.OutOfMemoryError, match="memory_limit"):
        session.run(None, ones(128 * KIB))
    assert_array_equal(session.clone().run(None, ones(32 * KIB))[0], -1)


def test_results_on_the_device_count_until_they_are_dropped():
    session = pumice.Session(negation(), memory_limit=200 * KIB)
    feed = {"x": pumice.Tensor(ones(64 * KIB)["x"])}
    kept = [session.run(None, feed) for _ in range(3)]
    with pytest.raises(pumice.OutOfMemoryError):
        session.run(None, feed)
    kept.pop()
    assert_array_equal(session.run(None, feed)[0].numpy(), -1)


def test_state_that_cannot_grow_stays_as_it_was():
    g = pumice.Graph()
    past, x = g.input("past", "float32", ["length", 64]), g.input("x", "float32", ["n", 64])
    present = g.op("Concat", past, x, axis=0)
    g.output("present", present)
    g.output("sum", g.op("ReduceSum", present))
    session = pumice.Session(g, state={"present": "past"}, memory_limit=1024 * KIB)
    rows = np.ones((1024, 64), np.float32)
    session.run(None, {"x": rows})
    with pytest.raises(pumice.OutOfMemoryError, match="memory_limit"):
        session.run(None, {"x": np.tile(rows, (4, 1))})
    assert session.run(None, {"x": rows[:1]})[0] == 1025 * 64


def test_a_negative_limit_is_refused():
    with pytest.raises(pumice.InputError, match="memory_limit cannot be -1"):
        pumice.Session(negation(), memory_limit=-1)


def test_the_command_exits_with_status_2(tmp_path):
    model = dense(tmp_path)
    assert "memory_limit is 100" in refusal("run", model, "--memory-limit", 100)
    assert pumice_json("run", model, "--memory-limit", 10**6)["outputs"]


def test_constants_that_an_input_decides_make_room_too():
    g = pumice.Graph()
    table = g.constant(np.random.default_rng(0).random((1, 64, 16, 16), np.float32))
    grown = g.op("Resize", table, None, g.input("scales", "float32", [4]), mode="linear")
    g.output("y", g.op("ReduceMax", grown * g.input("x", "float32", [1]), keepdims=0))
    session = pumice.Session(g, memory_limit=1024 * KIB)
    for width in range(32, 44):
        session.run(None, {"scales": np.float32([1, 1, 2, width / 16]), "x": np.float32([1])})
        assert 256 * KIB <= session.explain()["weight_bytes"] <= 1024 * KIB
