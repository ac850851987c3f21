"""The Python Session: what it accepts, what it returns and what it reports."""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pumice

X = np.arange(6, dtype=np.float32).reshape(2, 3) - 2


def parse(text):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> {text}')


def two_outputs():
    return parse("""g (float[batch, 3] x) => (float[batch, 3] y, float[batch, 3] z) {
        y = Relu(x)
        z = Neg(x)
    }""")


def identity(onnx_type, device="cpu"):
    model = parse(f"g ({onnx_type}[n] x) => ({onnx_type}[n] y) {{ y = Identity(x) }}")
    return pumice.Session(model, device=device)


@pytest.fixture(scope="module")
def session():
    return pumice.Session(two_outputs())


def test_a_model_may_be_a_path_bytes_or_a_proto(tmp_path):
    proto, path = two_outputs(), tmp_path / "modèle.onnx"
    onnx.save(proto, path)
    data = path.read_bytes()
    for model in (proto, path, str(path), data, bytearray(data), memoryview(data)):
        y, _ = pumice.Session(model, device="cpu").run(None, {"x": X})
        assert_array_equal(y, np.maximum(X, 0))


@pytest.mark.parametrize(
    ("names", "expected"),
    [(None, "yz"), ([], "yz"), (["z"], "z"), (("z", "y"), "zy")],
)
def test_outputs_come_in_the_order_asked_for(session, names, expected):
    values = {"y": np.maximum(X, 0), "z": -X}
    assert_array_equal(session.run(names, {"x": X}), [values[name] for name in expected])


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "x",
    [
        pytest.param(np.asfortranarray(X), id="column-major"),
        pytest.param(X[::-1, ::-1], id="reversed"),
        pytest.param(np.broadcast_to(X[0], (2, 3)), id="broadcast"),
        pytest.param(X.astype(">f4"), id="byte-swapped"),
        pytest.param(unaligned(X), id="unaligned and read-only"),
        pytest.param(X.astype(np.float16), id="float16"),
        pytest.param(X.astype(ml_dtypes.bfloat16), id="bfloat16"),
        pytest.param(X.astype(np.int16), id="int16"),
        pytest.param(memoryview(X), id="buffer"),
        pytest.param([[0.1, 2, 3], [4, 5, 6]], id="list"),
        pytest.param(X[:0], id="empty"),
    ],
)
def test_any_array_like_is_an_input(session, x):
    (z,) = session.run(["z"], {"x": x})
    assert_array_equal(z, -np.asarray(x).astype(np.float32), strict=True)


def test_an_object_that_only_offers_dlpack_is_an_input(session):
    class Exported:
        __dlpack__ = X.__dlpack__
        __dlpack_device__ = X.__dlpack_device__

    assert_array_equal(session.run(["z"], {"x": Exported()})[0], -X)


@pytest.mark.parametrize(
    ("onnx_type", "dtype"),
    [
        ("bool", np.bool_),
        ("int8", np.int8),
        ("uint16", np.uint16),
        ("int64", np.int64),
        ("float16", np.float16),
        ("bfloat16", ml_dtypes.bfloat16),
        ("double", np.float64),
    ],
)
def test_outputs_have_the_models_type(onnx_type, dtype):
    (y,) = identity(onnx_type).run(None, {"x": [1, 0, 1]})
    assert_array_equal(y, np.array([1, 0, 1], dtype), strict=True)


def test_a_scalar_keeps_its_rank():
    model = parse("g (float x) => (float y) { y = Neg(x) }")
    (y,) = pumice.Session(model, device="cpu").run(None, {"x": 2})
    assert_array_equal(y, np.array(-2, np.float32), strict=True)


@pytest.mark.parametrize("device", ["cpu", None])
def test_outputs_share_memory_with_nothing(device):
    model = parse("""g (float[2] x) => (float[2] y, float[2] z, float[2] c) {
        y = Identity(x)
        z = Identity(x)
        c = Constant<value = float[2] {3, 4}>()
    }""")
    session, x = pumice.Session(model, device=device), np.ones(2, np.float32)
    y, z, c = session.run(None, {"x": x})
    y += 1
    c += 1
    again = session.run(["c"], {"x": x})[0]
    del session
    gc.collect()
    assert_array_equal([x, y, z, c, again], [[1, 1], [2, 2], [1, 1], [4, 5], [3, 4]])


def test_ports_are_described_as_in_onnx_runtime(session):
    (x,) = session.get_inputs()
    assert (x.name, x.shape, x.type, x.dtype) == ("x", ["batch", 3], "tensor(float)", "float32")
    assert [port.name for port in session.get_outputs()] == ["y", "z"]


def test_dims_fixes_a_named_dimension():
    session = pumice.Session(two_outputs(), device="cpu", dims={"batch": np.int64(2)})
    assert session.get_inputs()[0].shape == [2, 3]


def test_fuse_decides_whether_operators_share_a_kernel():
    model = parse("g (float[4] x) => (float[4] y) { t = Neg(x) y = Relu(t) }")
    assert pumice.Session(model).explain()["dispatches"] == 1
    assert pumice.Session(model, fuse=False).explain()["dispatches"] == 2


def test_fp16_keeps_the_types_at_the_edges():
    model = parse("g (float[2, 3] a, float[3, 2] b) => (float[2, 2] y) { y = MatMul(a, b) }")
    (y,) = pumice.Session(model, precision="fp16").run(None, {"a": X / 7, "b": X.T})
    assert_allclose(y, (X / 7) @ X.T, rtol=1e-2, strict=True)


@pytest.mark.parametrize("disable", ["int8,int64", ["int8", "int64"]])
def test_disable_hides_features(session, disable):
    features = pumice.Session(two_outputs(), disable=disable).device.features
    assert set(features) == set(session.device.features) - {"int8", "int64"}


def test_warm_up_leaves_nothing_to_compile():
    session = pumice.Session(two_outputs())
    session.warm_up(batch=(1, 4))
    pipelines = set()
    for batch in range(1, 5):
        session.run(None, {"x": np.zeros((batch, 3), np.float32)})
        pipelines.add(session.explain()["pipelines"])
    assert len(pipelines) == 1


def test_any_listed_device_can_be_chosen():
    *_, reference = listed = pumice.devices()
    assert (reference.id, reference.kind) == ("cpu", "reference")
    for device in listed:
        assert pumice.Session(two_outputs(), device=device).device.name == device.name


def test_threads_may_share_a_session(session):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda i: session.run(["z"], {"x": X + i})[0], range(16)))
    assert_array_equal(results, [-(X + i) for i in range(16)])


def test_a_software_driver_is_mentioned_once_unless_it_was_asked_for(tmp_path):
    if any(device.kind not in ("software", "reference") for device in pumice.devices()):
        pytest.skip("there is a GPU, so the default is not a software driver")
    onnx.save(two_outputs(), tmp_path / "m.onnx")
    script = """if True:
        import sys, pumice
        pumice.Session("m.onnx", device="vulkan:0")
        print("default", file=sys.stderr, flush=True)
        pumice.Session("m.onnx"), pumice.Session("m.onnx")"""
    environment = os.environ | {"PUMICE_DEVICE": "", "PYTHONPATH": os.pathsep.join(sys.path)}
    result = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    asked, default = result.stderr.split("default\n")
    assert (asked.count("software driver"), default.count("software driver")) == (0, 1)
