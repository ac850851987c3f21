"""./dev test"""

from collections.abc import Sequence

import drivers
import workspace
from console import Environment, run, say, step

# Each hides features, so that the kernels take the paths that simpler devices need.
REDUCED_DEVICES = ["address", "fragments", "coopmat,fp16,subgroups,int8,int64"]


def run_tests(everything: bool, selection: Sequence[str]) -> None:
    workspace.set_up("test", *(["zoo", "clients"] if everything else []))
    workspace.build()
    # Lavapipe even where there is a GPU, so that a result means the same on every machine.
    env = {"VK_DRIVER_FILES": str(workspace.lavapipe())} | workspace.environment()
    env["PUMICE_VALIDATE"] = "1"
    env["ORT_DISABLE_TELEMETRY"] = "1"
    env["PUMICE_CACHE_DIR"] = str(workspace.BUILDS / "cache")
    env["ONNX_BACKEND_DATA"] = str(workspace.old_onnx_data())
    tier = ["--all"] if everything else []
    if selection:
        _pytest(env, *tier, *selection)
        return
    _ctest(env, "dev")
    _pytest(env, *tier)
    _on_swiftshader(env, everything)
    if everything:
        _compile_for_amd(env)
        for features in REDUCED_DEVICES:
            say(f"==> With PUMICE_DISABLE={features}")
            _ctest(env | {"PUMICE_DISABLE": features}, "dev")
            _pytest(env | {"PUMICE_DISABLE": features}, *tier)
        workspace.build(preset="sanitizers")
        _ctest(env, "sanitizers")
    say("==> All tests passed")


def _on_swiftshader(env: Environment, everything: bool) -> None:
    if manifest := drivers.swiftshader():
        say("==> On SwiftShader")
        conformance = ["tests/python/test_onnx_backend.py", "tests/python/test_textures.py"]
        _pytest(
            {**env, "VK_DRIVER_FILES": str(manifest)},
            "tests/python/test_field_cases.py",
            "tests/python/test_int64.py",
            *(conformance if everything else ["-k", "not texture"]),
        )


def _compile_for_amd(env: Environment) -> None:
    if manifest := drivers.radv():
        workspace.build("compile_kernels")
        tool = next((workspace.BUILDS / "dev").rglob("compile_kernels"))
        with step("Compiling the zoo's kernels for AMD"):
            run("python", "bench/amd_compiler.py", tool, manifest, env=env)


def _ctest(env: Environment, preset: str) -> None:
    with step(f"C++ tests, in build/{preset}"):
        run("ctest", f"--preset={preset}", env=env)


def _pytest(env: Environment, *arguments: str) -> None:
    with step("Python tests"):
        run("python", "-m", "pytest", "-q", "-n2", "--dist=worksteal", *arguments, env=env)
