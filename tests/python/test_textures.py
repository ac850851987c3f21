"""With storage="texture", values between kernels and weights are images, and results the same."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx.backend.test.runner import Runner

import pumice
import pumice.backend
from expected_failures import EVERYWHERE
from graphs import TOLERANCES, Graph, assert_close, onnx_runtime
from random_suite import Case
from test_contractions import BARE, exact
from test_onnx_backend import CASES, PLAIN, as_arrays, data_sets, model_of

slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def _in_textures(monkeypatch):
    monkeypatch.setattr(Graph, "options", {"storage": "texture"})
    monkeypatch.setattr(Graph, "least_runs", 3)


def expect_buffers_only_at(session, shape):
    """Only conversions read another buffer than the input of this shape. A device's matrices may
    leave no thread with a whole texel of results, and nothing else here needs a conversion."""
    explained = session.explain()
    readers = [
        kernel
        for kernel in explained["kernels"]
        if any(x["storage"] == "buffer" and x["shape"] != shape for x in kernel["inputs"])
    ]
    products = [kernel for kernel in explained["kernels"] if kernel["variant"] == "coopmat"]
    assert len(readers) == explained["relayouts"] <= len(products)
    assert len(explained["kernels"]) > 3


@pytest.mark.parametrize(
    ("precision", "disable"),
    [("model", BARE), *(pytest.param("fp16", d, marks=slow) for d in ("", "fragments"))],
)
def test_only_the_ends_of_a_convolutional_network_are_buffers(precision, disable):
    """Seven channels leave a lane of padding, and the batch is dynamic."""
    g = Graph()
    x = g.input(exact(g, 4, 3, 6, 5), exact(g, 3, 3, 6, 5))
    x = g.op("Relu", g.op("Conv", x, g.weight(7, 3, 3, 3), g.weight(7), pads=[1] * 4))
    x = g.op("Conv", g.op("Conv", x, g.weight(8, 7, 1, 1)), g.weight(8, 1, 3, 3), group=8)
    x = g.op("Flatten", g.op("GlobalMaxPool", x))
    session = g.check([g.op("Gemm", x, g.weight(8, 5))], precision=precision, disable=disable)
    expect_buffers_only_at(session, [4, 3, 6, 5])


@pytest.mark.parametrize("precision", ["model", pytest.param("fp16", marks=slow)])
def test_only_the_ends_of_a_transformer_layer_are_buffers(precision):
    g = Graph()
    ids = g.input(g.integers(0, 20, 1, 7), g.integers(0, 20, 1, 5))
    x = g.op("LayerNormalization", g.op("Gather", g.weight(20, 16), ids), g.normal(16))

    def heads():
        split = g.op("Reshape", g.op("MatMul", x, g.weight(16, 16)), [1, -1, 2, 8])
        return g.op("Transpose", split, perm=[0, 2, 1, 3])

    mixed = g.attention(heads(), heads(), heads(), 0.0, 0.25)
    merged = g.op("Reshape", g.op("Transpose", mixed, perm=[0, 2, 1, 3]), [1, -1, 16])
    session = g.check([g.op("MatMul", merged, g.weight(16, 3))], precision=precision)
    expect_buffers_only_at(session, [1, 7])


@pytest.mark.parametrize(
    "kind",
    ["BOOL", "INT8", "UINT8", "INT16", "UINT16", "INT32", "UINT32", "FLOAT16", "BFLOAT16", "INT64"],
)
def test_each_type_of_up_to_32_bits_passes_through_a_texture(kind):
    g = Graph()
    x = g.input(
        g.integers(-(2**31), 2**31, 3, 5, dtype=np.int32)
        >> g.integers(16, 31, 3, 5, dtype=np.int32)
    )
    narrow = g.op("Cast", g.op("Neg", x), to=TensorProto.DataType.Value(kind))
    session = g.check([g.op("Cast", narrow, to=TensorProto.FLOAT)], fuse=False, tolerance=(0, 0))
    (between,) = session.explain()["kernels"][-1]["inputs"]
    assert between["storage"] == ("buffer" if kind == "INT64" else "texture2d")


@pytest.mark.parametrize(
    ("layout", "storage"),
    [
        ("NCH[p=4]W", "texture3d"),
        *(
            pytest.param(layout, storage, marks=slow)
            for layout in ("NC[p=4]HW", "NCHW[p=4]", "NCH[p=2]W[p=2]", "N[a=3]C[p=8]HW")
            for storage in ("texture2d", "texture3d")
        ),
    ],
)
def test_each_kind_of_kernel_reads_and_writes_a_callers_texture(layout, storage):
    """No extent fills its last texel, and the height varies."""
    g = Graph()
    x = g.input(g.normal(2, 3, 7, 5), g.normal(2, 3, 6, 5))
    outputs = [
        g.op("Softmax", x, axis=2),
        g.op("MaxPool", x, kernel_shape=[3, 3]),
        g.op("Conv", x, g.weight(5, 3, 3, 3), pads=[1] * 4),
    ]
    session, judge = pumice.Session(g.model(outputs)), onnx_runtime(g.model(outputs))
    for feeds in g.runs():
        expected = dict(zip(outputs, judge.run(None, feeds), strict=True))
        arrays = feeds | {name: np.full_like(want, np.nan) for name, want in expected.items()}
        on = {name: pumice.Tensor(a, layout=layout, storage=storage) for name, a in arrays.items()}
        session.run(None, {x: on[x]}, into={name: on[name] for name in outputs})
        for name, want in expected.items():
            assert_close(on[name].numpy(), want, TOLERANCES["model"], name)


def test_a_tensor_too_long_for_an_image_is_a_buffer():
    g = Graph()
    x = g.input(g.normal(300_000))
    session = g.check([g.op("Relu", g.op("Neg", x))], fuse=False)
    assert session.explain()["kernels"][0]["outputs"][0]["storage"] == "buffer"


@slow
@pytest.mark.parametrize("seed", range(300, 320))
def test_random_models_agree_with_the_reference(seed):
    assert list(Case.of(seed).differences(storage="texture")) == []


def conformance_cases():
    """A sample, and the rest in the slow tier."""
    failing = {name for names in EVERYWHERE.values() for name in names}
    for number, name in enumerate(name for name in PLAIN if name not in failing):
        yield pytest.param(CASES[name], id=name, marks=[slow] if number % 100 else [])


@pytest.mark.parametrize("case", list(conformance_cases()))
def test_conformance(case):
    try:
        prepared = pumice.backend.prepare(model_of(case), storage="texture")
        for inputs, expected in data_sets(case) * 3:
            outputs = prepared.run(as_arrays(inputs))
            Runner.assert_similar_outputs(as_arrays(expected), outputs, case.rtol, case.atol)
    except pumice.UnsupportedError as error:
        if "has no float64 arithmetic" not in str(error):
            raise
        pytest.skip(str(error))


def test_fp16_images_are_rounded_without_bias():
    """A device that truncates its stores loses 0.03 % in each layer, and that adds up."""
    g = Graph()
    x = g.input(g.uniform(1, 2, 1, 8, 16, 16))
    centre = np.pad(np.full((8, 1, 1, 1), 1.0625), [(0, 0), (0, 0), (1, 1), (1, 1)])
    for _ in range(6):
        x = g.op("Conv", x, centre, group=8, pads=[1] * 4)
    session = pumice.Session(g.model([x]), precision="fp16", storage="texture")
    (got,) = session.run(None, g.runs()[0])
    assert session.explain()["kernels"][1]["outputs"][0]["storage"] != "buffer"
    assert abs(np.mean(got / g.feeds["in0"][0]) / 1.0625**6 - 1) < 1e-4
