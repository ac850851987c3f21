"""What is particular to the OpenCL back end. `./dev test` runs other tests on it too."""

import json
import os

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal

import pumice
from command import pumice as command
from command import pumice_json
from graphs import Graph

needs_opencl = pytest.mark.skipif(
    not any(device.id == "opencl:0" for device in pumice.devices()), reason="no OpenCL device"
)


def saved(g, outputs, folder):
    onnx.save(g.model(outputs), folder / "m.onnx")
    return folder / "m.onnx"


def entries(cache):
    """One that is stored again is a new file."""
    return {path.stat().st_ino for path in cache.rglob("*") if path.is_file()}


@pytest.fixture
def negation(tmp_path):
    g = Graph()
    return saved(g, [g.op("Neg", g.input(g.normal(5)))], tmp_path)


def test_without_a_driver_the_rest_works_and_devices_says_why(negation, tmp_path):
    absent = {"OCL_ICD_VENDORS": str(tmp_path / "nothing"), "PUMICE_DEVICE": ""}
    listing = command("devices", "--json", **absent)
    assert {d["id"].partition(":")[0] for d in json.loads(listing.stdout)} == {"vulkan", "cpu"}
    assert "no OpenCL device is listed" in listing.stderr
    assert "apt install" in listing.stderr
    command("check", negation, **absent)
    assert "OpenCL" in command("run", negation, "--device=opencl:0", status=3, **absent).stderr


@needs_opencl
def test_choosing_a_device(negation):
    (listed,) = (device for device in pumice.devices() if device.id == "opencl:0")
    assert pumice.Session(negation, device="opencl:0").device.name == listed.name
    assert pumice.Session(negation, device="OpenCL").device.id.startswith("opencl:")
    with pytest.raises(pumice.InputError, match=r"no device 'opencl:99'.*vulkan:0.*opencl:0"):
        pumice.Session(negation, device="opencl:99")


@needs_opencl
def test_it_does_not_step_in_where_the_validation_layer_is_missing(negation, tmp_path):
    names = {device.id: device.name.lower() for device in pumice.devices()}
    in_both = max(set(names["vulkan:0"]) & set(names["opencl:0"]))
    arguments = ("run", negation, "--validate", f"--device={in_both}")
    result = command(*arguments, status=3, VK_LAYER_PATH=str(tmp_path))
    assert "validation was asked for" in result.stderr


@needs_opencl
def test_a_tensor_of_the_other_back_end_is_refused(negation):
    tensor = pumice.Tensor(np.zeros(5, np.float32), device="vulkan:0")
    with pytest.raises(pumice.InputError, match="vulkan:0"):
        pumice.Session(negation, device="opencl:0").run(None, {"in0": tensor})


@needs_opencl
def test_a_compiled_kernel_is_kept_and_found_again(negation, tmp_path):
    x = np.float32([1, 2, 3, 4, 5])

    def entries_after_a_run():
        session = pumice.Session(negation, device="opencl:0", cache_dir=tmp_path / "cache")
        assert_array_equal(session.run(None, {"in0": x})[0], -x)
        return entries(tmp_path / "cache")

    first = entries_after_a_run()
    assert len(first) == 1
    assert entries_after_a_run() == first


@needs_opencl
def test_a_tuned_product_is_right_and_its_tile_is_remembered(tmp_path):
    g = Graph()
    y = g.op("Relu", g.op("MatMul", g.input(g.normal(24, 16)), g.input(g.normal(16, 20))))
    g.check([y], device="opencl:0", cache_dir=tmp_path)
    untuned = len(entries(tmp_path))
    g.check([y], device="opencl:0", cache_dir=tmp_path, tune=True)
    assert len(entries(tmp_path)) > untuned


@needs_opencl
def test_bench_has_the_time_on_the_device(negation):
    assert pumice_json("bench", negation, "--device=opencl:0")["gpu_ms"] > 0


@needs_opencl
@pytest.mark.slow
def test_profile_times_each_kernel(tmp_path):
    g = Graph()
    model = saved(g, [g.op("Exp", g.op("Neg", g.input(g.normal(5))))], tmp_path)
    kernels = pumice_json("profile", model, "--device=opencl:0", "--no-fuse")["kernels"]
    assert [kernel["ms"] > 0 for kernel in kernels] == [True, True]


@needs_opencl
def test_a_kernel_that_is_cut_into_submits_runs_each_workgroup():
    g = Graph()
    # Twice the work of a software driver's submit.
    rows, columns = g.normal(8200 * os.cpu_count(), 1), g.normal(1, 4096)
    y = g.op("ReduceMax", g.op("Add", g.input(rows), g.input(columns)), axes=[1])
    session = pumice.Session(g.model([y]), device="opencl:0")
    assert_array_equal(session.run(None, g.runs()[0])[0], rows + columns.max())


@needs_opencl
def test_images_that_are_never_alive_together_may_be_one():
    g = Graph()
    x = g.input(g.normal(1, 4, 3, 3))
    y = kept = g.op("Neg", x)
    for _ in range(5):
        y = g.op("Add", g.op("Neg", y), kept)
    g.least_runs = 2
    report = g.check([y], device="opencl:0", storage="texture", fuse=False).explain()
    written = [kernel["outputs"][0]["storage"] for kernel in report["kernels"]]
    assert written == 10 * ["texture2d"] + ["buffer"]
    assert report["activation_bytes"] < 5 * 256


@needs_opencl
def test_images_of_different_shapes_all_count_towards_the_memory_limit():
    """Two are alive at a time, but on OpenCL they cannot share their bytes."""
    g = pumice.Graph()
    y = g.input("x", "float32", [1, 4, 64, 64])
    for _ in range(16):
        y = g.op("Pad", y, [0, 0, 0, 0, 0, 0, 0, 1])
    g.output("y", y)
    image_bytes = 4 * 4 * 64 * 64
    options = {"device": "opencl:0", "storage": "texture", "fuse": False}
    pumice.Session(g, memory_limit=24 * image_bytes, **options)
    with pytest.raises(pumice.OutOfMemoryError, match="memory_limit"):
        pumice.Session(g, memory_limit=12 * image_bytes, **options)
