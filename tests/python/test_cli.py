"""The pumice command. What does not depend on a device runs on the cpu device, which is quick."""

import json
import os
import subprocess

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from command import pumice, pumice_json, refusal
from small_models import (
    CPU,
    WEIGHTS,
    add_data_set,
    dense,
    floats,
    identity,
    npy_bytes,
    port,
    run_on_cpu,
    save_model,
    save_tensor,
    subtraction,
)

# Usage


@pytest.mark.parametrize("command", ["", "run", "check", "bench", "compile", "profile", "explain"])
def test_help_has_examples(command):
    assert f"\n  pumice {command}" in pumice(*command.split(), "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "devices"),
        ("frobnicate", "frobnicate"),
        ("run", "MODEL"),
        ("run absent.onnx", "absent.onnx"),
        ("run {} --frobnicate", "--frobnicate"),
        ("run {} --precison fp16", "did you mean '--precision'?"),
        ("run {} --sede=1", "did you mean '--seed'?"),
        ("explian {}", "did you mean 'explain'?"),
        ("run {} --storage attic", "auto or buffer or texture"),
        ("run {} --weights int3", "int3"),
        ("run {} --layout NHWC", "NAME=LAYOUT"),
        ("run {} --state y=", "OUTPUT=INPUT"),
        ("run {} --state-limit -1", "--state-limit"),
        ("run {} --keep-warm soon", "--keep-warm"),
        ("run {} --pictures", "--output"),
        ("run {} --resize 0x4", "WIDTHxHEIGHT"),
        ("run {} --mean 1,,2", "--mean"),
        ("bench {} --pause -1", "--pause"),
        ("run {} --precision int3", "int3"),
        ("run {} --dim 8", "NAME=SIZE"),
        ("run {} --dim batch=many", "batch=many"),
        ("run {} --dim batch=-1", "-1"),
        ("run {} --dim length=3", "length"),
        ("run {} --seed -1", "--seed"),
        ("run {} --keep-fp32 nobody", "nobody"),
        ("run {} --disable wings", "wings"),
        ("run {} -i x=absent.npy", "absent.npy"),
        ("run {} --device cpu --dim batch=4611686018427387904", "too large"),
        ("check {} --tolerance nan", "--tolerance"),
        ("run hf://owner/repo/model.onnx", "hf download"),
        ("compile {}", "batch"),
        ("compile {} --range 1:8", "NAME=MIN:MAX"),
        ("compile {} --range batch=8", "NAME=MIN:MAX"),
        ("compile {} --range batch=1:many", "batch=1:many"),
        ("compile {} --range batch=8:1", "batch"),
        ("compile {} --range batch=1:2 --range batch=3:4", "twice for 'batch'"),
        ("compile {} --range batch=1:2 --range length=1:2", "length"),
        ("compile {} --range batch=1:2 --dim batch=2", "fixed"),
        ("compile {} --range batch=1:2 -i x.npy", "-i"),
        ("compile {} --range batch=1:2 --device cpu", "no kernels"),
        ("explain {} --device cpu", "no kernels"),
        ("profile {} --device cpu", "no kernels"),
    ],
)
def test_bad_usage_names_its_cause(tmp_path, arguments, cause):
    model = identity(tmp_path, ["batch", 4])
    assert cause in refusal(*(word.format(model) for word in arguments.split()))


def test_options_may_come_before_the_model(tmp_path):
    report = pumice_json("run", *CPU, "--dim", "n=3", identity(tmp_path, ["n"]))
    assert report["outputs"][0]["shape"] == [3]


def test_a_missing_driver_is_a_device_failure(tmp_path):
    none = str(tmp_path / "none.json")
    no_driver = {"VK_DRIVER_FILES": none, "OCL_ICD_VENDORS": none, "PUMICE_DEVICE": ""}
    assert "Vulkan" in pumice("run", identity(tmp_path, [4]), status=3, **no_driver).stderr
    listing = pumice("devices", "--json", **no_driver)
    assert [device["id"] for device in json.loads(listing.stdout)] == ["cpu"]
    assert "Vulkan" in listing.stderr


def test_devices_lists_vulkan_then_cpu():
    devices = pumice_json("devices")
    assert (devices[0]["id"], devices[-1]["id"]) == ("vulkan:0", "cpu")
    assert devices[0]["name"] in pumice("devices").stdout


# run


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize(
    "code", ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
)
def test_every_type_survives_npy(tmp_path, code, byte_order):
    x = np.arange(24).reshape(2, 3, 4).astype(byte_order + code)
    np.save(tmp_path / "x.npy", x)
    (y,) = run_on_cpu(identity(tmp_path, x.shape, code), "-i", tmp_path / "x.npy")
    np.testing.assert_array_equal(y, x.astype(code), strict=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(), (5,), (0, 3), (2, 3, 4)])
def test_every_form_of_npy_is_read(tmp_path, shape, order, version):
    x = np.array(np.random.default_rng(0).normal(size=shape), np.float32, order=order)
    (tmp_path / "x.npy").write_bytes(npy_bytes(x, version))
    (y,) = run_on_cpu(identity(tmp_path, shape), "-i", f"x={tmp_path}/x.npy")
    np.testing.assert_array_equal(y, x, strict=True)


GOOD_NPY = npy_bytes(floats(1, 2, 3, 4))
BAD_NPY = {
    "does not begin": b"1.0, 2.0, 3.0, 4.0\n",
    ".npz": b"PK\x03\x04",
    "inside its header": GOOD_NPY[:30],
    "takes 16 bytes, but it holds 13": GOOD_NPY[:-3],
    "version is 9": GOOD_NPY[:6] + b"\x09" + GOOD_NPY[7:],
    "no 'shape'": GOOD_NPY.replace(b"shape", b"shade"),
    "'-4'": GOOD_NPY.replace(b"(4,)", b"(-4)"),
    "but it holds 16": GOOD_NPY.replace(b"(4,), }" + b" " * 20, b"(4, 4611686018427387905), }"),
    "<c8": npy_bytes(np.zeros(4, np.complex64)),
    "|O": npy_bytes(np.array([None])),
    "records": npy_bytes(np.zeros(4, [("a", "f4")])),
    "float64": npy_bytes(np.zeros(4)),
    "wrong shape": npy_bytes(floats(1, 2, 3)),
}


@pytest.mark.parametrize("cause", BAD_NPY)
def test_a_bad_npy_file_is_refused(tmp_path, cause):
    (tmp_path / "x.npy").write_bytes(BAD_NPY[cause])
    assert cause in refusal("run", identity(tmp_path, [4]), *CPU, "-i", tmp_path / "x.npy")


def test_inputs_are_matched_by_name(tmp_path):
    model = subtraction(tmp_path)
    a = save_tensor(tmp_path / "a.pb", floats(5, 7))
    b = save_tensor(tmp_path / "b.pb", floats(1, 2))
    assert run_on_cpu(model, "-i", f"b={b}", "-i", f"a={a}")[0].tolist() == [4, 5]
    assert "'b' is missing" in refusal("run", model, *CPU, "-i", f"a={a}")
    assert "twice" in refusal("run", model, *CPU, "-i", f"a={a}", "-i", f"a={b}")
    assert "no input 'c'" in refusal("run", model, *CPU, "-i", f"c={a}")
    assert "NAME=" in refusal("run", model, *CPU, "-i", a)


def test_a_mistyped_input_gets_a_suggestion(tmp_path):
    x = save_tensor(tmp_path / "x.pb", floats(1))
    model = identity(tmp_path, [1], name="image")
    assert "did you mean 'image'?" in refusal("run", model, *CPU, "-i", f"imgae={x}")


def test_colour_shows_only_on_a_terminal():
    def on_a_terminal(**environment):
        ours, theirs = os.openpty()
        environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment
        subprocess.run(
            ["pumice", "run", "absent.onnx"], stderr=theirs, env=environment, check=False
        )
        os.close(theirs)
        with os.fdopen(ours, "rb", buffering=0) as screen:
            return screen.read(4096)

    assert b"\033[1;31merror:" in on_a_terminal()
    assert b"\033" not in on_a_terminal(NO_COLOR="1")
    assert "\033" not in refusal("run", "absent.onnx")


def test_names_and_paths_may_hold_an_equals_sign(tmp_path):
    x = save_tensor(tmp_path / "c=d.pb", floats(1, 2))
    model = identity(tmp_path, [2], name="a=b")
    assert run_on_cpu(model, "-i", f"a=b={x}")[0].tolist() == [1, 2]
    assert run_on_cpu(model, "-i", x)[0].tolist() == [1, 2]


def test_output_names_become_distinct_files_in_the_folder(tmp_path):
    names = ["a/b", "a:b", "a_b", "A_B", "../up", "..", "-rf", "é\n", "n" * 300, "n" * 301]
    nodes = [
        helper.make_node("Constant", [], [n], value_float=float(i)) for i, n in enumerate(names)
    ]
    model = save_model(tmp_path, nodes, [], [port(name, []) for name in names])
    assert run_on_cpu(model) == list(range(len(names)))
    assert np.load(tmp_path / "out/a_b.npy") == names.index("a_b")
    assert len({file.name.lower() for file in (tmp_path / "out").iterdir()}) == len(names)
    assert {file.name for file in tmp_path.iterdir()} == {"model.onnx", "out"}


def test_an_unusable_output_folder_is_an_error(tmp_path):
    model = identity(tmp_path, [4])
    assert "cannot make the folder" in refusal("run", model, *CPU, "-o", model)
    (tmp_path / "y.npy").mkdir()
    assert "cannot write" in refusal("run", model, *CPU, "-o", tmp_path)


def test_a_type_that_numpy_lacks_is_not_saved_as_another(tmp_path):
    nodes = [helper.make_node("Identity", ["x"], ["y"])]
    x, y = (helper.make_tensor_value_info(n, TensorProto.INT4, [4]) for n in "xy")
    assert "no int4" in refusal("run", save_model(tmp_path, nodes, [x], [y]), *CPU, "-o", tmp_path)


def test_the_summary_reads_every_kind_of_float16(tmp_path):
    x = save_tensor(tmp_path / "x.pb", np.array([-65504, 2**-24, -1.5], np.float16))
    report = pumice_json("run", identity(tmp_path, [3], "float16"), *CPU, "-i", x)
    summary = [report["outputs"][0][key] for key in ("min", "mean", "max")]
    assert summary == [-65504, (-65505.5 + 2**-24) / 3, 2**-24]


def test_made_up_inputs_follow_the_seed(tmp_path):
    model = identity(tmp_path, [8])
    first, again, other = (run_on_cpu(model, "--seed", seed)[0].tolist() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_made_up_floats_are_standard_normal(tmp_path, dtype):
    y = run_on_cpu(identity(tmp_path, [4096], dtype))[0].astype(np.float64)
    assert (y.mean(), y.std()) == pytest.approx((0, 1), abs=0.05)


@pytest.mark.parametrize("dtype", ["bool", "int32", "int64"])
def test_made_up_integers_suit_both_ids_and_masks(tmp_path, dtype):
    (y,) = run_on_cpu(identity(tmp_path, [200, 2], dtype))
    assert set(y.flat) == {0, 1}
    assert y.any(axis=1).all()


def test_open_dimensions_get_a_stated_default(tmp_path):
    model = identity(tmp_path, ["batch", "seq", 3, None])
    result = pumice("run", model, *CPU)
    assert "float32[1, 64, 3, 64]" in result.stdout
    assert "batch=1, seq=64, x[3]=64" in result.stderr
    assert run_on_cpu(model, "--dim", "seq=5")[0].shape == (1, 5, 3, 64)


def test_run_computes_on_the_device(tmp_path):
    x = np.random.default_rng(1).normal(size=(16, 32)).astype(np.float32)
    pumice("run", dense(tmp_path), "-i", save_tensor(tmp_path / "x.pb", x), "-o", tmp_path)
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), -np.maximum(x, 0) @ WEIGHTS, atol=1e-4)


# check


@pytest.mark.parametrize(
    ("gap", "options", "case", "status"),
    [
        (5e-5, "", None, 0),
        (2e-4, "", None, 1),
        (5e-3, "--precision fp16", None, 0),
        (2e-2, "--precision fp16", None, 1),
        (2e-2, "--tolerance 0.1", None, 0),
        (5e-5, "--tolerance 1e-6", None, 1),
        (5e-3, "", {"precision": "fp16"}, 0),
        (5e-3, "--precision model", {"precision": "fp16"}, 1),
        (2e-2, "", {"rtol": 0.03, "atol": 0}, 0),
        (2e-2, "", {"rtol": 0, "atol": 0.03}, 1),
        (2e-2, "", {"rtol": 0, "atol": 0.05}, 0),
        (5e-5, "", {"rtol": 1e-6, "atol": 0}, 1),
        (5e-5, "--precision fp16", {"precision": "fp32", "rtol": 1e-6}, 0),
        (2e-2, "--tolerance 1e-3", {"rtol": 1}, 1),
        (0, "", {"precision": "fp8"}, 2),
        (0, "", {"rtol": "loose"}, 2),
    ],
)
def test_check_applies_the_right_tolerance(tmp_path, gap, options, case, status):
    model = identity(tmp_path, [2])
    add_data_set(model, 0, floats(1, 2), floats(1, 2) * (1 + gap))
    if case:
        (tmp_path / "case.json").write_text(json.dumps(case))
    (outcome,) = pumice_json("check", tmp_path, *CPU, *options.split(), status=status)["models"]
    assert outcome["error"] == (None if status == 2 else pytest.approx(gap, rel=0.03))


@pytest.mark.parametrize(
    ("got", "expected", "cause"),
    [
        (floats(1, np.nan), floats(1, 2), "element 1 is nan"),
        (floats(1, 2), floats(np.inf, 2), "element 0"),
        (floats(1, 2), floats(1, 2, 3), "not float32[3]"),
        (floats(1, 2), np.array([1.0, 2.0]), "not float64[2]"),
        (np.array([0, 2**60]), np.array([0, 2**60 + 1]), "element 1"),
    ],
)
def test_no_tolerance_excuses_some_differences(tmp_path, got, expected, cause):
    model = identity(tmp_path, [2], got.dtype)
    add_data_set(model, 0, got, expected)
    (tmp_path / "case.json").write_text('{"rtol": 1e9, "atol": 1e9}')
    assert cause in pumice("check", model, *CPU, status=1).stdout
    assert cause in pumice("check", model, *CPU, "--tolerance", "1e9", status=1).stdout


def test_check_runs_data_sets_in_the_order_of_their_numbers(tmp_path):
    model = identity(tmp_path, ["n"])
    add_data_set(model, 0, floats(np.nan, np.inf), floats(np.nan, np.inf))
    for number in (2, 10):
        add_data_set(model, number, floats(1), floats(2))
    assert "test_data_set_2" in pumice("check", model, *CPU, status=1).stdout


def test_check_matches_named_tensors_by_name_and_misses_none(tmp_path):
    model = subtraction(tmp_path)
    save_tensor(tmp_path / "test_data_set_0/input_0.pb", floats(1, 2), "b")
    save_tensor(tmp_path / "test_data_set_0/input_1.pb", floats(5, 7), "a")
    assert "0 output_K.pb files" in pumice("check", model, *CPU, status=2).stderr
    save_tensor(tmp_path / "test_data_set_0/output_0.pb", floats(4, 5))
    assert "against 1 data set" in pumice("check", model, *CPU).stdout


def test_check_goes_on_after_a_failure(tmp_path):
    identity(tmp_path / "a", [1]).write_text("damaged")
    add_data_set(identity(tmp_path / "b", [1]), 0, floats(1), floats(2))
    add_data_set(identity(tmp_path / "c", [1]), 0, floats(1), floats(1))
    report = pumice_json("check", tmp_path, *CPU, status=2)
    assert [model["result"] for model in report["models"]] == ["error", "differs", "pass"]
    text = pumice("check", tmp_path / "b", tmp_path / "c", *CPU, status=1).stdout
    assert text.endswith("1 of 2 passed\n")


def test_check_does_not_pass_with_nothing_to_judge(tmp_path):
    assert "model.onnx" in pumice("check", tmp_path, status=2).stderr
    assert "only itself" in pumice("check", identity(tmp_path, [1]), *CPU, status=2).stderr


def test_check_names_the_first_node_that_differs_from_the_cpu_device(tmp_path):
    model = dense(tmp_path)
    assert "against the cpu device" in pumice("check", model).stdout
    ones = save_tensor(tmp_path / "x.pb", np.ones((16, 32), np.float32))
    strict = ("--precision", "fp16", "--tolerance", "1e-9")
    assert "differs is 'product'" in pumice("check", model, "-i", ones, *strict, status=1).stdout


@pytest.mark.parametrize(
    ("option", "shape"),
    [
        ("--seed=5", (1, 16, 32)),
        ("--layout=x=NWC", (1, 32, 16)),
        ("--state=now*=past*", (1, 16, 32)),
    ],
)
def test_the_search_for_the_first_difference_keeps_the_options(tmp_path, option, shape):
    nodes = [
        helper.make_node("RandomUniformLike", ["x"], ["noise"]),
        helper.make_node("Relu", ["x"], ["now_too"]),
        helper.make_node("Add", ["now_too", "past"], ["now"]),
        helper.make_node("MatMul", ["now", "w"], ["y"], "product"),
    ]
    inputs = [port("x", [1, 16, 32]), port("past", [1, 16, 32])]
    outputs = [port("y", [1, 16, 16]), port("noise", [1, 16, 32]), port("now", [1, 16, 32])]
    given = ["-i", f"x={save_tensor(tmp_path / 'x.pb', np.ones(shape, np.float32))}"]
    if "state" not in option:
        past = save_tensor(tmp_path / "past.pb", np.zeros((1, 16, 32), np.float32))
        given += ["-i", f"past={past}"]
    model = save_model(tmp_path, nodes, inputs, outputs, [numpy_helper.from_array(WEIGHTS, "w")])
    strict = ("--precision", "fp16", "--tolerance", "1e-6")
    result = pumice("check", model, *given, option, *strict, status=1)
    assert "differs is 'product'" in result.stdout


# bench, compile and profile


def test_bench_reports_every_time_for_the_first_data_set(tmp_path):
    model = dense(tmp_path, rows="n")
    add_data_set(model, 0, np.ones((3, 32), np.float32), floats())
    result = pumice("bench", model, "--json")
    report = json.loads(result.stdout)
    times = ("load_ms", "first_run_ms", "median_ms", "p99_ms", "resident_ms", "gpu_ms")
    assert all(report[key] > 0 for key in times)
    assert report["p99_ms"] >= report["median_ms"]
    assert "test_data_set_0" in result.stderr


def test_bench_on_the_cpu_device_has_no_device_times(tmp_path):
    report = pumice_json("bench", dense(tmp_path), *CPU)
    assert report["median_ms"] > 0
    assert (report["resident_ms"], report["gpu_ms"]) == (None, None)


def test_bench_says_when_tensor_cores_are_idle(tmp_path):
    model = dense(tmp_path)
    result = pumice("bench", model, "--device", "vulkan:0", PUMICE_DISABLE="")
    has_tensor_cores = "coopmat" in pumice_json("devices")[0]["features"]
    assert ("tensor cores idle" in result.stderr) == has_tensor_cores
    assert "resident" in result.stdout
    assert "idle" not in pumice("bench", model, "--disable", "coopmat").stderr


def test_compile_creates_the_pipelines_of_a_fixed_model(tmp_path):
    model = dense(tmp_path)
    assert pumice_json("compile", model)["pipelines"] == pumice_json("explain", model)["pipelines"]
    assert "pipelines" in pumice("compile", model).stdout


def test_compile_covers_both_ends_of_a_range(tmp_path):
    model = dense(tmp_path, rows="n")
    low, high, both = (
        pumice_json("compile", model, "--range", f"n={sizes}")["pipelines"]
        for sizes in ("1:1", "2:2", "1:2")
    )
    assert both > max(low, high)


def test_compile_goes_as_far_as_a_size_that_depends_on_data(tmp_path):
    nodes = [helper.make_node("NonZero", ["x"], ["at"]), helper.make_node("Neg", ["at"], ["y"])]
    model = save_model(tmp_path, nodes, [port("x", [4])], [port("y", [1, None], "int64")])
    ahead, in_all = (pumice_json(command, model)["pipelines"] for command in ("compile", "explain"))
    assert 0 < ahead < in_all


def test_profile_counts_work_and_writes_a_trace(tmp_path):
    model = dense(tmp_path)
    report = pumice_json("profile", model, "--trace", tmp_path / "trace.json")
    kernels, roof = report["kernels"], report["roofline"]
    (product,) = (kernel for kernel in kernels if "product" in kernel["nodes"])
    assert product["flops"] == 2 * 16 * 32 * 16
    assert product["gb_per_s"] == pytest.approx(product["bytes"] / product["ms"] / 1e6)
    assert product["tflop_per_s"] == pytest.approx(product["flops"] / product["ms"] / 1e9)
    shares = {
        "memory": product["gb_per_s"] / roof["gb_per_s"],
        "compute": product["tflop_per_s"] / roof["fp32_tflop_per_s"],
    }
    assert product["roofline_share"] == pytest.approx(max(shares.values()))
    assert product["bound"] == max(shares, key=shares.get)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["dur"] for event in events] == pytest.approx([1e3 * k["ms"] for k in kernels])
    assert "TFLOP/s" in pumice("profile", model).stdout


@pytest.mark.slow
def test_profile_counts_both_products_of_attention(tmp_path):
    nodes = [
        helper.make_node("MatMul", ["q", "k"], ["scores"]),
        helper.make_node("Softmax", ["scores"], ["weights"]),
        helper.make_node("MatMul", ["weights", "v"], ["y"]),
    ]
    inputs = [port("q", [2, 32, 16]), port("k", [2, 16, 48]), port("v", [2, 48, 24])]
    model = save_model(tmp_path, nodes, inputs, [port("y", [2, 32, 24])])
    kernels = pumice_json("profile", model)["kernels"]
    assert sum(kernel["flops"] for kernel in kernels) == 2 * 2 * 32 * 48 * (16 + 24)


def test_bench_pauses_before_each_run(tmp_path):
    report = pumice_json("bench", identity(tmp_path, [1]), *CPU, "--pause", "300")
    assert report["samples"] == 3  # as many as fit in a second
    assert report["median_ms"] > 0
