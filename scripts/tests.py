"""./dev test"""

import subprocess
from collections.abc import Sequence
from pathlib import Path

import drivers
import workspace
from console import ROOT, Environment, StepError, run, say, step

# Each hides features, so that the kernels take the paths that simpler devices need.
REDUCED_DEVICES = ["address", "fragments", "coopmat,fp16,subgroups,int8,int64"]

# PoCL takes a third of a second to compile a kernel, so the default tier has a few of each kind.
OPENCL_SAMPLE = [
    "test_field_cases.py::test_channel_tail_reductions",
    "test_field_cases.py::test_bool_logic_and_movement[buffer]",
    "test_field_cases.py::test_int64_beyond_32_bits[buffer]",
    "test_field_cases.py::test_qdq_conv_per_axis[texture]",
    "test_attention.py::test_constant_keys_and_values",
    "test_dynamic_shapes.py::test_rerun_with_new_shapes",
    "test_precision.py::test_fp16_layernorm_outliers",
    "test_sketch.py::test_a_convolution_with_a_prologue_an_epilogue_and_two_outputs",
    "test_state.py::test_several_kernels_may_store_the_new_rows",
    "test_tensors.py::test_a_texture_holds_any_type_of_up_to_32_bits",
    "test_tensors.py::test_kernels_use_any_layout_where_it_is",
]
OPENCL_SUITES = [
    "test_onnx_backend.py::test_on_a_device",
    "test_field_cases.py",
    "test_dynamic_shapes.py",
    "test_precision.py",
    "test_quantization.py",
    "test_sketch.py",
    "test_state.py",
    "test_tensors.py",
]


def run_tests(everything: bool, selection: Sequence[str]) -> None:
    workspace.set_up("test", *(["zoo", "clients"] if everything else []))
    workspace.set_up_opencl()
    workspace.build()
    # Software drivers even where there is a GPU, so that a result means the same on every machine.
    env = {"VK_DRIVER_FILES": str(workspace.lavapipe()), "OCL_ICD_VENDORS": str(workspace.pocl())}
    env |= workspace.environment()
    env["PUMICE_VALIDATE"] = "1"
    env["ORT_DISABLE_TELEMETRY"] = "1"
    env["PUMICE_CACHE_DIR"] = str(workspace.BUILDS / "cache")
    env["POCL_CACHE_DIR"] = str(workspace.BUILDS / "pocl-cache")
    env["ONNX_BACKEND_DATA"] = str(workspace.old_onnx_data())
    tier = ["--all"] if everything else []
    if selection:
        _pytest(env, *tier, *selection)
        return
    with_opencl, env = env, env | {"OCL_ICD_VENDORS": str(workspace.BUILDS / "no-drivers")}
    zoo = _exported_zoo(env) if everything else None
    _ctest(env | ({"PUMICE_SLOW_TESTS": "1", "PUMICE_ZOO": str(zoo)} if zoo else {}), "dev")
    _pytest(env, *tier)
    _on_swiftshader(env, everything)
    _on_opencl(with_opencl, everything)
    _compile_for_amd(env, zoo)
    if everything:
        say("==> With GPU-assisted validation")
        _pytest(env | {"VK_LAYER_GPUAV_ENABLE": "1"}, "tests/python/test_field_cases.py")
        for features in REDUCED_DEVICES:
            say(f"==> With PUMICE_DISABLE={features}")
            _ctest(env | {"PUMICE_DISABLE": features}, "dev")
            _pytest(env | {"PUMICE_DISABLE": features}, *tier)
        for preset in ("sanitizers", "threads"):
            workspace.build(preset=preset)
            _ctest(env, preset)
    say("==> All tests passed")


def _exported_zoo(env: Environment) -> Path:
    with step("Exporting the zoo"):
        command = ["python", "bench/exported_zoo.py"]
        result = subprocess.run(command, cwd=ROOT, env=env, stdout=subprocess.PIPE, check=False)
    if result.returncode != 0:
        raise StepError("the zoo could not be exported")
    return Path(result.stdout.decode().strip())


def _on_swiftshader(env: Environment, everything: bool) -> None:
    if manifest := drivers.swiftshader():
        say("==> On SwiftShader")
        conformance = ["tests/python/test_onnx_backend.py", "tests/python/test_textures.py"]
        _pytest(
            {**env, "VK_DRIVER_FILES": str(manifest)},
            "tests/python/test_field_cases.py",
            "tests/python/test_float_rules.py",
            "tests/python/test_int64.py",
            *(conformance if everything else ["-k", "not texture"]),
        )


def _on_opencl(env: Environment, everything: bool) -> None:
    say("==> On OpenCL")
    names = OPENCL_SUITES if everything else OPENCL_SAMPLE
    _pytest(
        {**env, "PUMICE_DEVICE": "opencl"},
        *(["--all"] if everything else []),
        *(f"tests/python/{name}" for name in ["test_opencl.py", *names]),
    )


def _compile_for_amd(env: Environment, zoo: Path | None) -> None:
    """The zoo's kernels, or without it those of one model that has each of its kinds of layer."""
    if manifest := drivers.radv():
        workspace.build("compile_kernels")
        tool = next((workspace.BUILDS / "dev").rglob("compile_kernels"))
        with step("Compiling kernels for AMD"):
            if zoo:
                models = sorted(zoo.glob("*/model.onnx"))
            else:
                models = [workspace.BUILDS / "zoo_sample.onnx"]
                run("python", "tests/python/zoo_sample.py", *models, env=env)
            run("python", "bench/amd_compiler.py", tool, manifest, *models, env=env)


def _ctest(env: Environment, preset: str) -> None:
    with step(f"C++ tests, in build/{preset}"):
        run("ctest", f"--preset={preset}", env=env)


def _pytest(env: Environment, *arguments: str) -> None:
    with step("Python tests"):
        run("python", "-m", "pytest", "-q", "-n2", "--dist=worksteal", *arguments, env=env)
