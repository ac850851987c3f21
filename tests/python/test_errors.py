"""Each mistake raises its own kind of error, with a message that names the cause."""

import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal

import pumice


def model(onnx_type="float", body="y = Identity(x)"):
    return onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["" : 21, "acme" : 1]>
        g ({onnx_type}[batch, 2] x) => ({onnx_type}[batch, 2] y) {{ {body} }}""")


@pytest.mark.parametrize(
    "kind", ["Model", "Unsupported", "Layout", "Input", "Device", "OutOfMemory"]
)
def test_every_error_is_a_pumice_error(kind):
    assert issubclass(getattr(pumice, f"{kind}Error"), pumice.Error)


@pytest.mark.parametrize(
    ("source", "error", "cause"),
    [
        ("nowhere.onnx", pumice.ModelError, "nowhere.onnx.*No such file"),
        ("not\udcffutf8.onnx", pumice.ModelError, "utf8.onnx"),
        (b"not a model", pumice.ModelError, "ONNX"),
        (b"", pumice.ModelError, "empty"),
        (model(body="y = acme.Frobnicate(x)"), pumice.UnsupportedError, "Frobnicate"),
        ("a\0b", pumice.InputError, "null character"),
        (7, pumice.InputError, "not int"),
    ],
    ids=["missing", "odd name", "junk", "empty", "operator", "null", "number"],
)
def test_a_bad_model(source, error, cause):
    with pytest.raises(error, match=cause):
        pumice.Session(source, device="cpu")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"device": "abacus"}, "no device 'abacus'"),
        ({"device": 0}, "device must be a name"),
        ({"precision": "fp8"}, "one of model, fp16, not 'fp8'"),
        ({"keep_fp32": ["nobody"]}, "'nobody'"),
        ({"keep_fp32": 3}, "keep_fp32 must be"),
        ({"dims": {"seq": 3}}, "no input has a dimension 'seq'"),
        ({"dims": {"batch": -1}}, "cannot be -1"),
        ({"dims": {"batch": 1.5}}, "whole number"),
        ({"dims": {"batch": 2**70}}, "whole number"),
        ({"dims": [8]}, "dims must map"),
        ({"seed": -1}, "seed must be"),
        ({"disable": "warp_drive"}, "warp_drive"),
    ],
    ids=str,
)
def test_a_bad_option(options, cause):
    with pytest.raises(pumice.InputError, match=cause):
        pumice.Session(model(), **options)


@pytest.mark.parametrize(
    ("names", "feeds", "cause"),
    [
        (None, {}, "input 'x' is missing"),
        (None, {"w": [[1, 2]]}, "no input 'w'; its inputs are 'x'"),
        (None, {"w": "text"}, "'w' is str"),
        (None, {0: [[1, 2]]}, "name must be a string"),
        (None, {"x": [1, 2]}, "wrong shape"),
        (None, {"x": [[1, 2], [3]]}, "'x' is not an array"),
        (None, {"x": None}, "'x' is object"),
        (None, [[1, 2]], "must be a dict"),
        (["w"], {"x": [[1, 2]]}, "no output 'w'; its outputs are 'y'"),
    ],
)
def test_a_bad_run_leaves_the_session_usable(names, feeds, cause):
    session = pumice.Session(model(), device="cpu")
    with pytest.raises(pumice.InputError, match=cause):
        session.run(names, feeds)
    assert_array_equal(session.run(None, {"x": [[1, 2]]})[0], [[1, 2]])


@pytest.mark.parametrize(
    ("onnx_type", "x", "cause"),
    [
        ("float", np.zeros((1, 2), np.float64), "is float64.*takes float32"),
        ("float", np.zeros((1, 2), np.int32), "is int32.*takes float32"),
        ("double", np.zeros((1, 2), np.int64), "is int64.*takes float64"),
        ("bfloat16", np.zeros((1, 2), np.float16), "is float16.*takes bfloat16"),
        ("int32", np.zeros((1, 2), np.int64), "is int64.*takes int32"),
        ("uint8", np.zeros((1, 2), np.int8), "is int8.*takes uint8"),
        ("uint8", [[1, 256]], "takes uint8"),
        ("int64", [[1, 2.5]], "takes int64"),
        ("bool", [[1, 2]], "takes bool"),
        ("float16", [[1, 1e6]], "takes float16"),
        ("float", [["1", "2"]], "takes float32"),
    ],
)
def test_a_conversion_that_could_lose_something_is_refused(onnx_type, x, cause):
    with pytest.raises(pumice.InputError, match=cause):
        pumice.Session(model(onnx_type), device="cpu").run(None, {"x": x})


@pytest.mark.parametrize("sizes", [3, (1, 2, 3), (1, "2")], ids=str)
def test_a_bad_range_to_warm_up(sizes):
    with pytest.raises(pumice.InputError, match="batch"):
        pumice.Session(model(), device="cpu").warm_up(batch=sizes)


def test_without_a_driver_the_import_works_and_a_session_says_what_to_install(tmp_path):
    onnx.save(model(), tmp_path / "m.onnx")
    script = "import pumice; print(*pumice.devices()); pumice.Session('m.onnx')"
    environment = os.environ | {
        "VK_DRIVER_FILES": str(tmp_path / "no_driver.json"),
        "OCL_ICD_VENDORS": str(tmp_path / "no_driver"),
        "PUMICE_DEVICE": "",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    result = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.stdout == "CPU reference (cpu)\n"
    assert "pumice.DeviceError" in result.stderr
    assert "Install your GPU's driver" in result.stderr
