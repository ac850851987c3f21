"""A Sketch is one kernel, or says why it cannot be."""

import numpy as np
import pytest

import pumice
from test_builder import by_onnx, close, normal, raises


def run_as_one_kernel(sketch, feeds, **options):
    session = pumice.Session(sketch, **options)
    results = session.run(None, feeds)
    report = session.explain()
    assert (report["dispatches"], report["live_bytes"]) == (1, 0)
    return results


def test_a_convolution_with_a_prologue_an_epilogue_and_two_outputs():
    image, weights, skip = normal(1, 3, 6, 6), normal(4, 3, 3, 3), normal(1, 6, 6, 4)
    s = pumice.Sketch()
    x = s.op("Tanh", s.input("x", "float32", [1, 6, 6, 3], layout="NHWC"))
    w = s.constant(weights, layout="OIHW")
    assert s.is_supported("Conv", x, w, pads=[1] * 4)
    assert s.validate("Conv", x, w, pads=[1] * 4)
    y = s.op("Conv", x, w * 2, pads=[1] * 4)
    # This stands apart from the convolution until the sum joins them.
    side = s.op("Relu", s.input("skip", "float32", [1, 6, 6, 4]))
    s.output("y", y)
    s.output("sum", s.op("Transpose", y + side, perm=[0, 3, 1, 2]))
    got = run_as_one_kernel(s, {"x": image.transpose(0, 2, 3, 1), "skip": skip})
    want = by_onnx("Conv", np.tanh(image), weights * 2, pads=[1] * 4)
    close(got[0], want.transpose(0, 2, 3, 1))
    close(got[1], want + np.maximum(skip, 0).transpose(0, 3, 1, 2))


def test_it_fuses_what_the_cost_model_would_not():
    x, weights = normal(256, 128), normal(128, 2048) / 16

    def layer(graph):
        graph.output("y", graph.op("Tanh", graph.input("x", "float32", x.shape)) @ weights)
        return graph

    assert pumice.Session(layer(pumice.Graph())).explain()["dispatches"] == 2
    close(run_as_one_kernel(layer(pumice.Sketch()), {"x": x})[0], np.tanh(x) @ weights)


def test_a_norm_of_any_number_of_rows():
    s = pumice.Sketch()
    x = s.input("x", "float32", ["rows", 12])
    centred = x - s.op("ReduceMean", x, [1])
    s.output("y", centred / s.op("ReduceL2", centred, [1]))
    for rows in (1, 5):
        a = normal(rows, 12)
        want = a - a.mean(1, keepdims=True)
        close(run_as_one_kernel(s, {"x": a})[0], want / np.linalg.norm(want, axis=1, keepdims=True))


def second_product(s, x):
    return "MatMul", x @ normal(64, 64), normal(64, 8)


def unrelated_product(s, x):
    x @ normal(64, 64)
    return "MatMul", x, normal(64, 8)


def crossed_reductions(s, x):
    return "ReduceSum", s.op("Softmax", x, axis=1), [0]


def size_from_data(s, x):
    return "NonZero", x


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (second_product, "at most one contraction"),
        (unrelated_product, "at most one contraction"),
        (crossed_reductions, "are two: "),
        (size_from_data, "data decides"),
    ],
)
def test_what_is_supported_may_not_be_able_to_join(call, reason):
    s = pumice.Sketch()
    arguments = call(s, s.input("x", "float32", [256, 64]))
    before = str(s)
    assert s.is_supported(*arguments)
    status = s.validate(*arguments)
    assert not status
    assert reason in status.reason
    with pytest.raises(pumice.UnsupportedError) as refusal:
        s.op(*arguments)
    assert str(refusal.value) == status.reason
    assert str(s) == before


def test_validating_changes_nothing():
    s = pumice.Sketch()
    x = s.input("x", "float32", [4, 8])
    assert all(s.validate("MatMul", x, normal(8, 8)) for _ in range(2))
    assert str(s) == "input x: float32[4, 8] *"


def test_a_mistake_is_a_status_too():
    s = pumice.Sketch()
    x = s.input("x", "float32", [4, 8])
    assert "no operator" in s.is_supported("Unheard", x).reason
    assert "do not broadcast" in s.validate("Add", x, normal(3)).reason
    assert "has 1 axes" in s.validate("Relu", x, layout="C").reason
    assert "another sketch" in pumice.Sketch().validate("Relu", x).reason


def test_support_is_the_devices(monkeypatch):
    monkeypatch.setenv("PUMICE_DISABLE", "address,limits")  # too few bindings to reach 16 GB

    def supports(shape, device=None):
        s = pumice.Sketch(device)
        return s.is_supported("Relu", s.input("x", "float64", shape))

    assert not supports([2_000_000_000])
    assert supports([2_000_000_000], "cpu")


def test_outputs_must_share_the_kernel():
    s = pumice.Sketch()
    s.output("y", s.input("x", "float32", [64, 64]) @ normal(64, 64))
    other = s.op("Softmax", s.input("z", "float32", [3, 700]))
    with raises(pumice.UnsupportedError, "MatMul", "are two"):
        s.output("other", other)


def test_an_intermediate_never_gets_memory():
    s = pumice.Sketch()
    x = s.input("x", "float32", [2])
    y = -x
    s.output("y", y)
    with raises(pumice.ModelError, "another sketch"):
        pumice.Sketch().op("Relu", y)
    with raises(pumice.InputError, "has no memory"):
        pumice.Session(s).run(None, {"x": y})


def test_a_session_takes_the_sketchs_device_and_must_fuse():
    s = pumice.Sketch("cpu")
    s.output("y", s.op("Relu", s.input("x", "float32", [2]) + 1))
    assert pumice.Session(s).device.id == "cpu"
    with raises(pumice.InputError, "fuse"):
        pumice.Session(s, fuse=False)


def test_a_smaller_device_refuses_what_it_cannot_keep():
    s = pumice.Sketch()
    s.output("y", s.op("Sum", *(s.input(f"x{i}", "float32", [8]) for i in range(12))))
    assert pumice.Session(s).explain()["dispatches"] == 1
    with raises(pumice.UnsupportedError, "must be one kernel"):
        pumice.Session(s, disable="limits,address")
