"""A device with no optional feature and the least limits of Vulkan, such as four buffers."""

import onnx
import pytest

from command import pumice_json
from graphs import Graph
from test_contractions import BARE


@pytest.fixture(autouse=True)
def _on_the_least_device(monkeypatch):
    monkeypatch.setattr(Graph, "options", {"disable": f"{BARE},limits"})


def most_tensors(session):
    return max(len(k["inputs"]) + len(k["outputs"]) for k in session.explain()["kernels"])


def test_a_gather_with_sizes_and_a_status():
    g = Graph()
    table = g.input(g.normal(7, 3), g.normal(5, 3))
    session = g.check([g.op("Gather", table, g.input(g.integers(-5, 5, 8), g.integers(-5, 5, 6)))])
    assert most_tensors(session) == 3


def test_many_inputs_of_mixed_types_and_sizes():
    g = Graph()
    parts = [g.input(g.normal(4, n), g.normal(3, n)) for n in (5, 1, 2, 9, 3, 1)]
    joined = g.op("Concat", *parts, axis=1)
    chosen = g.op("Where", g.input(g.flags(21)), joined, g.input(g.normal(21)))
    assert most_tensors(g.check([chosen])) > 3


def test_a_profile_has_one_time_for_each_kernel(tmp_path):
    g = Graph()
    joined = g.op("Concat", *(g.input(g.normal(2, 3)) for _ in range(6)), axis=1)
    onnx.save(g.model([g.op("Softmax", joined)]), tmp_path / "model.onnx")
    arguments = [tmp_path / "model.onnx", "--disable", "limits"]
    kernels = pumice_json("profile", *arguments)["kernels"]
    assert len(kernels) == pumice_json("explain", *arguments)["dispatches"]
