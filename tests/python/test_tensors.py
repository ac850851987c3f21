"""Tensors, runs on them, and the layouts of a model's edges."""

import threading

import numpy as np
import pytest
from onnx import parser

import pumice
from graphs import Graph, assert_close, onnx_runtime

IMAGE = np.arange(2 * 3 * 5 * 6, dtype=np.float32).reshape(2, 3, 5, 6)
NHWC = (0, 2, 3, 1)
TEXTURES = [
    (layout, storage)
    for layout in ("NC[p=4]HW", "NCH[p=4]W", "NCHW[p=4]")
    for storage in ("texture2d", "texture3d")
]
on_both_devices = pytest.mark.parametrize("device", [None, "cpu"])


def model(text):
    return parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]> model {text}')


DOUBLE = model("(float[n, 3, h, 6] x) => (float[n, 3, h, 6] y) { y = Add(x, x) }")
INCREMENT = model("(float[4] x) => (float[4] y) <float one = {1}> { y = Add(x, one) }")
ENDLESS = model("""(float[4] x, bool go) => (float[4] y) {
    y = Loop("", go, x) <body = trip (int64 i, bool c, float[4] a) => (bool d, float[4] b) {
        d = Identity(c)
        b = Neg(a)
    }>
}""")


@pytest.fixture(scope="module")
def double():
    return pumice.Session(DOUBLE)


@pytest.mark.parametrize(
    ("layout", "storage", "padded", "extents"),
    [
        (None, "buffer", (2, 3, 5, 6), None),
        ("NCHW[a=32]", "buffer", (2, 3, 5, 32), None),
        ("NC[p=4]HW", "buffer", (2, 4, 5, 6), None),
        ("NC[p=4]HW", "texture3d", (2, 4, 5, 6), (6, 5, 2)),
        ("NC[p=4]HW", "texture2d", (2, 4, 5, 6), (6, 10, 1)),
        ("NCH[p=4]W", "texture3d", (2, 3, 8, 6), (6, 2, 6)),
        ("NCHW[p=4]", "texture3d", (2, 3, 5, 8), (2, 5, 6)),
        (None, "texture3d", (2, 4, 5, 6), (6, 5, 2)),
    ],
)
@on_both_devices
def test_a_tensor_describes_and_keeps_its_elements(layout, storage, padded, extents, device):
    x = pumice.Tensor(IMAGE, layout=layout, storage=storage, device=device)
    assert (x.dtype, x.shape, x.strides) == (np.float32, IMAGE.shape, (90, 30, 6, 1))
    assert (x.storage, x.padded_shape, x.extents) == (storage, padded, extents)
    assert x.padded_strides == np.empty(padded, np.uint8).strides
    assert x.nbytes == 4 * np.prod(padded)
    np.testing.assert_array_equal(x.numpy(), IMAGE)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "float16", "int32", "int64"])
def test_a_texture_holds_any_type_of_up_to_32_bits(dtype):
    data = (IMAGE % 100).astype(dtype)
    x = pumice.Tensor(data, storage="texture2d")
    assert x.storage == ("buffer" if dtype == "int64" else "texture2d")
    np.testing.assert_array_equal(x.numpy(), data, strict=True)


def test_a_tensor_too_large_for_an_image_gets_a_buffer():
    row = np.arange(1 << 19, dtype=np.int32)
    x = pumice.Tensor(row, storage="texture2d")
    assert (x.storage, x.extents) == ("buffer", None)
    np.testing.assert_array_equal(x.numpy(), row)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"layout": "NHW"}, pumice.LayoutError, "3 axes"),
        ({"layout": "NC[p=0]HW"}, pumice.LayoutError, r"NC\[p=0\]HW"),
        ({"layout": "NCHW", "storage": "texture3d"}, pumice.LayoutError, "pack of four"),
        ({"storage": "texture"}, pumice.InputError, "texture2d"),
        ({"scale": 0.5}, pumice.InputError, "only int8 and uint8"),
        ({"device": "no such"}, pumice.InputError, "no device"),
    ],
)
def test_a_tensor_refuses_what_does_not_go_together(options, error, words):
    with pytest.raises(error, match=words):
        pumice.Tensor(IMAGE, **options)


def test_resize_stays_within_capacity_and_reallocate_does_not(double):
    buffer = pumice.Tensor(IMAGE)
    image = pumice.Tensor(IMAGE, layout="NC[p=4]HW", storage="texture3d")
    buffer.resize((1, 3, 10, 6))
    with pytest.raises(pumice.InputError, match="texels"):
        image.resize((1, 3, 10, 6))
    with pytest.raises(pumice.InputError, match="bytes"):
        buffer.resize((3, 3, 5, 6))
    with pytest.raises(pumice.InputError, match="negative"):
        buffer.resize((-1, 3, 5, 6))
    for x in (buffer, image):
        x.resize((1, 3, 3, 6))
        x.assign(IMAGE[:1, :, :3])
        np.testing.assert_array_equal(double.run(None, {"x": x})[0].numpy(), 2 * IMAGE[:1, :, :3])
        x.reallocate((4, 3, 9, 6))
        np.testing.assert_array_equal(x.numpy(), np.zeros((4, 3, 9, 6)))


@pytest.mark.parametrize(("layout", "storage"), [("NCHW[a=8]", "buffer"), *TEXTURES])
def test_kernels_use_any_layout_where_it_is(double, layout, storage):
    x = pumice.Tensor(IMAGE, layout=layout, storage=storage)
    y = pumice.Tensor(np.zeros_like(IMAGE), layout=layout, storage=storage)
    for run in range(3):
        x.assign(IMAGE + run)
        assert double.run(None, {"x": x}, into={"y": y}) == [y]
        np.testing.assert_array_equal(y.numpy(), 2 * (IMAGE + run))
    assert double.explain()["dispatches"] == 1


def test_outputs_that_are_kept_are_not_overwritten(double):
    outputs = [double.run(None, {"x": pumice.Tensor(IMAGE + i)})[0] for i in range(4)]
    for i, y in enumerate(outputs):
        assert (y.layout, y.storage) == ("NCHW", "buffer")
        np.testing.assert_array_equal(y.numpy(), 2 * (IMAGE + i))


@on_both_devices
def test_camera_order_needs_no_transpose(device):
    g = Graph()
    y = g.op("Conv", g.input(g.normal(1, 3, 5, 6), name="x"), g.weight(4, 3, 3, 3), name="y")
    (x,) = g.feeds["x"]
    (want,) = onnx_runtime(g.model([y])).run(None, {"x": x})
    session = pumice.Session(g.model([y]), layouts={"x": "NHWC", "y": "NHWC"}, device=device)
    assert session.get_inputs()[0].shape == [1, 5, 6, 3]
    for given in (
        x.transpose(NHWC),
        pumice.Tensor(x.transpose(NHWC), device=device),
        pumice.Tensor(x, layout="NCHW", device=device),
    ):
        assert_close(
            np.asarray(session.run(None, {"x": given})[0]), want.transpose(NHWC), (1e-4,) * 2
        )
        assert device == "cpu" or session.explain()["dispatches"] == 1
    with pytest.raises(
        pumice.InputError, match=r"float32\[1, 3, 5, 6\], but must be .*\[1, 5, 6, 3\]"
    ):
        session.run(None, {"x": x})


@pytest.mark.parametrize(
    ("layouts", "error", "words"),
    [
        ({"z": "NHWC"}, pumice.InputError, "'z'"),
        ({"x": "NWC"}, pumice.LayoutError, "'x'.*3 axes"),
        ({"y": "NHWT"}, pumice.LayoutError, "'y'.*axis T"),
    ],
)
def test_layouts_must_fit_the_model(layouts, error, words):
    with pytest.raises(error, match=words):
        pumice.Session(DOUBLE, layouts=layouts)


@on_both_devices
def test_quantized_tensors_stand_for_floats(device):
    codes = (IMAGE % 251).astype(np.uint8)
    x = pumice.Tensor(codes, storage="texture2d", scale=0.5, zero_point=10, device=device)
    y = pumice.Tensor(np.zeros(IMAGE.shape, np.int8), scale=1.25, zero_point=-3, device=device)
    assert (x.scale, x.zero_point) == (0.5, 10)
    pumice.Session(DOUBLE, device=device).run(None, {"x": x}, into={"y": y})
    want = np.clip(np.rint((codes - 10.0) / 1.25) - 3, -128, 127)
    np.testing.assert_array_equal(y.numpy(), want)


def test_a_float16_tensor_takes_a_float32_output_only_with_fp16(double):
    x, y = (pumice.Tensor(IMAGE.astype(np.float16)) for _ in range(2))
    with pytest.raises(pumice.InputError, match="precision fp16"):
        double.run(None, {"x": x}, into={"y": y})
    pumice.Session(DOUBLE, precision="fp16").run(None, {"x": x}, into={"y": y})
    np.testing.assert_array_equal(y.numpy(), 2 * IMAGE)


def test_into_is_resized_along_dynamic_axes_only(double):
    y = pumice.Tensor(IMAGE)
    double.run(None, {"x": IMAGE[:1]}, into={"y": y})
    np.testing.assert_array_equal(y.numpy(), 2 * IMAGE[:1])
    x = pumice.Tensor(IMAGE)
    for target, words in [
        (pumice.Tensor(IMAGE[:1]), "needs 720 bytes"),
        (pumice.Tensor(np.zeros((2, 4, 5, 6), np.float32)), "has the shape"),
        (pumice.Tensor(IMAGE.ravel()), "has the shape"),
        (pumice.Tensor(IMAGE.astype(np.int32)), "its tensor is int32"),
        (pumice.Tensor(IMAGE, device="cpu"), "is on cpu"),
        (x.view(IMAGE.shape), "shares its memory"),
        (IMAGE, "pumice.Tensor"),
    ]:
        with pytest.raises(pumice.InputError, match=words):
            double.run(None, {"x": x}, into={"y": target})


def test_a_tensor_serves_sessions_with_and_without_validation(monkeypatch):
    monkeypatch.delenv("PUMICE_VALIDATE", raising=False)
    x, y = (pumice.Tensor(np.arange(4, dtype=np.float32), storage="texture2d") for _ in range(2))
    pumice.Session(INCREMENT, validate=True).run(None, {"x": x}, into={"y": y})
    np.testing.assert_array_equal(y.numpy(), [1, 2, 3, 4])


def test_sessions_and_views_see_runs_in_the_order_they_were_started():
    first, second = pumice.Session(INCREMENT), pumice.Session(INCREMENT)
    a, b = (pumice.Tensor(np.zeros((2, 2), np.float32)) for _ in range(2))
    for _ in range(20):
        first.run_async(None, {"x": a.view([4])}, into={"y": b.view([4])})
        second.run_async(None, {"x": b.view([4])}, into={"y": a.view([4])})
    np.testing.assert_array_equal(a.numpy(), np.full((2, 2), 40))


def test_threads_that_cross_two_tensors_do_not_deadlock():
    a, b = (pumice.Tensor(np.zeros(4, np.float32)) for _ in range(2))

    def work(source, target):
        session = pumice.Session(INCREMENT)
        for _ in range(20):
            session.run(None, {"x": source}, into={"y": target})

    threads = [threading.Thread(target=work, args=pair) for pair in [(a, b), (b, a)]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    np.testing.assert_array_equal(abs(a.numpy() - b.numpy()), np.ones(4))


def test_run_async_copies_its_arrays_and_reports_errors_when_waited_for():
    session = pumice.Session(INCREMENT)
    x = np.zeros(4, np.float32)
    good = session.run_async(None, {"x": x})
    x += 5
    bad = session.run_async(None, {"x": pumice.Tensor(x[:3])})
    with pytest.raises(pumice.InputError, match="wrong shape"):
        bad.wait()
    assert good.done()
    assert not good.cancel()
    np.testing.assert_array_equal(good.wait()[0], np.ones(4))


def test_a_cancelled_run_writes_nothing():
    session = pumice.Session(ENDLESS)
    x, y = np.ones(4, np.float32), pumice.Tensor(np.zeros(4, np.float32))
    endless = session.run_async(None, {"x": x, "go": True})
    queued = session.run_async(None, {"x": x, "go": False}, into={"y": y})
    assert not queued.done()
    assert queued.cancel()
    assert endless.cancel()
    for pending in (endless, queued):
        with pytest.raises(pumice.Error, match="cancelled"):
            pending.wait()
    np.testing.assert_array_equal(y.numpy(), np.zeros(4))
    np.testing.assert_array_equal(session.run(None, {"x": x, "go": False})[0], x)


def test_a_tensor_may_decide_a_shape():
    session = pumice.Session(
        model("(float[6] x, int64[2] s) => (float[a, b] y) {y = Reshape(x, s)}")
    )
    x = np.arange(6, dtype=np.float32)
    for shape in [(2, 3), (6, 1)]:
        (y,) = session.run(None, {"x": x, "s": pumice.Tensor(np.array(shape))})
        np.testing.assert_array_equal(y.numpy(), x.reshape(shape))
