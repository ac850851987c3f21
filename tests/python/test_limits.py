"""Each limit of a device, lowered. By default all are the least of Vulkan, such as four buffers."""

import re

import numpy as np
import onnx
import pytest

import pumice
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


# One limit at a time, on a device that keeps its features.

WINDOWS = [
    "address,buffer_bytes=8192",
    "address,allocation_bytes=8192",
    "allocation_bytes=8192",
    "address,buffer_bytes=4352,allocation_bytes=9000",
    f"{BARE},buffer_bytes=8192",
]


def kernel_texts(g, outputs, folder, disable):
    onnx.save(g.model(outputs), folder / "model.onnx")
    pumice_json("explain", folder / "model.onnx", "--disable", disable, "--kernels", folder / "k")
    return "".join(path.read_text() for path in (folder / "k").iterdir())


@pytest.mark.parametrize("disable", WINDOWS)
def test_a_large_table_is_gathered_from_and_multiplied_by(disable):
    g = Graph()
    table = g.const(g.weight(301, 16))
    rows = g.op("Gather", table, g.input(g.integers(-301, 301, 9)))
    g.check([g.op("Gemm", rows, table, transB=1)], disable=disable)


@pytest.mark.parametrize("disable", WINDOWS)
def test_large_inputs_intermediates_and_outputs_at_any_size_of_a_bucket(disable):
    """In the second run the tensors end before their last windows start."""
    g = Graph()
    x = g.input(g.normal(256, 23), g.normal(129, 23))
    y = g.op("Softmax", g.op("Softmax", x, axis=0), axis=1)
    g.check([y, g.op("Cast", g.op("Mul", x, 9.0), to=onnx.TensorProto.INT16)], disable=disable)


def test_large_state_grows_across_allocations():
    g = pumice.Graph()
    past, new = g.input("past", "float32", ["n", 300]), g.input("new", "float32", ["m", 300])
    present = g.op("Concat", past, new, axis=0)
    g.output("present", present)
    g.output("sum", g.op("ReduceSum", present, [0]))
    session = pumice.Session(g, state={"present": "past"}, disable="allocation_bytes=131072")
    rows = Graph().integers(-9, 9, 5, 64, 300, dtype=np.float32)
    for step, block in enumerate(rows):
        (total,) = session.run(["sum"], {"new": block})
        np.testing.assert_array_equal(total[0], rows[: step + 1].sum((0, 1)))


def test_a_large_tensor_goes_in_and_comes_back(monkeypatch):
    monkeypatch.setenv("PUMICE_DISABLE", "allocation_bytes=4096")
    x = Graph().normal(33, 100)
    g = pumice.Graph()
    g.output("y", g.op("Transpose", g.input("x", "float32", x.shape)))
    (y,) = pumice.Session(g).run(None, {"x": pumice.Tensor(x)})
    np.testing.assert_array_equal(y.numpy(), x.T)


@pytest.mark.parametrize(
    ("disable", "sign"),
    [
        ("grid_width=2", r"// 2 x \d+ workgroups"),
        ("address,buffers=4", "input pool"),
        ("push_constant_bytes=16,buffers=4", "input pool"),
        ("address,buffer_bytes=4096", "output out4_1"),
        ("allocation_bytes=8192", "input in0_1"),
    ],
)
def test_a_lowered_limit_changes_the_kernel_and_not_the_result(disable, sign, tmp_path):
    g = Graph()
    outputs = [g.op("Concat", *(g.input(g.normal(2100)) for _ in range(4)), axis=0)]
    g.check(outputs, disable=disable)
    assert re.search(sign, kernel_texts(g, outputs, tmp_path, disable))


@pytest.mark.parametrize(
    ("disable", "has_textures"),
    [
        ("", True),
        ("image_2d=0", True),
        ("image_2d=4,image_3d=4", False),
        ("sampled_images=0,storage_images=0", False),
        ("allocation_bytes=1024", False),
    ],
)
def test_what_no_image_can_hold_is_a_buffer(disable, has_textures):
    g = Graph()
    y = g.op("Softmax", g.op("Softmax", g.input(g.normal(12, 20)), axis=0), axis=1)
    kernels = g.check([y], disable=disable, storage="texture").explain()["kernels"]
    storages = {tensor["storage"] for kernel in kernels for tensor in kernel["outputs"]}
    assert (storages != {"buffer"}) == has_textures


@pytest.mark.parametrize("disable", ["threads=128", "threads=384,subgroups", "shared_bytes=16384"])
def test_long_rows_in_small_workgroups(disable):
    g = Graph()
    x = g.input(g.normal(1, 4000))
    g.check([g.op("Softmax", x), g.op("ArgMax", x, axis=1)], disable=disable)


@pytest.mark.parametrize(
    ("disable", "words"),
    [("thread=1", "limits are threads"), ("threads=64", "from 128 up"), ("buffers=", "number")],
)
def test_a_bad_limit_is_named(disable, words):
    g = Graph()
    with pytest.raises(pumice.InputError, match=words):
        g.check([g.op("Relu", g.input(g.normal(2)))], disable=disable)


@pytest.mark.slow
@pytest.mark.parametrize("disable", ["", "address"])
def test_a_table_beyond_the_least_range_that_vulkan_allows(disable):
    """GPT-2's embedding: 154 MB against 128 MiB."""
    g = Graph()
    table = g.const(g.weight(50257, 768))
    rows = g.op("Gather", table, g.input(np.int64([50256])))
    g.check([rows, g.op("Gemm", rows, table, transB=1)], disable=disable)
