"""The tools, libraries and drivers in .dev/, and the builds in build/."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from console import ROOT, StepError, run_quietly, say, step
from packages import CondaPrefix, Unpacked, Venv
from symbols import weaken_unique_symbols

HOME = ROOT / ".dev"
BUILDS = ROOT / "build"
VENV = Venv(HOME / "venv")
CONDA = CondaPrefix(HOME / "conda")
# Apart, since it needs an older SPIRV-Tools than the tests do.
POCL = CondaPrefix(HOME / "pocl")

NATIVE_PACKAGES = [
    "libvulkan-headers>=1.4",
    "spirv-headers>=1.4",
    "vulkan-memory-allocator>=3.1",
    "opencl-headers",
    "fmt>=10",
    "nlohmann_json>=3.11",
    "cli11>=2.6",
    "libpng",
    "libjpeg-turbo=3.0",  # Later builds have no static library.
    "zlib",
    "gtest",
    "spirv-tools",
    "libvulkan-loader>=1.4",
    # What the tests find depends on these two. Lavapipe has cooperative matrices since 26.
    "vulkan-validation-layers=1.4.341",
    "mesa-lavapipe=26.2",
]

POCL_PACKAGES = ["pocl-cpu=7.1", "ocl-icd"]

# Only these come before the system's libraries, so that the system's drivers keep their own. The
# C++ runtime is among them because a process has one, and lavapipe and the layer need a recent one.
EXPOSED_LIBRARIES = [
    "libvulkan.so.1",
    "libVkLayer_khronos_validation.so",
    "libstdc++.so.6",
    "libgcc_s.so.1",
]


def set_up(*groups: str) -> None:
    """Installs what any build needs, and these dependency groups."""
    if not any(map(shutil.which, [*os.environ.get("CXX", "").split(), "c++", "g++", "clang++"])):
        raise StepError("a C++20 compiler is needed. On Debian or Ubuntu: apt install g++")
    with _locked():
        VENV.install(["conda", "build", "run", *groups])
        python = VENV.interpreter
        # Debian and others ship Python without its headers; conda-forge's of that version serve.
        headers = [] if python.has_headers else [f"python={python.version}"]
        CONDA.install(NATIVE_PACKAGES + headers, VENV.python)
        _expose_libraries(CONDA, EXPOSED_LIBRARIES)
        _add_to_python_path(BUILDS / "dev/python")


def set_up_opencl() -> None:
    """Installs PoCL, and an OpenCL loader that finds both it and the system's drivers."""
    with _locked():
        POCL.install(POCL_PACKAGES, VENV.python)
        if not POCL.has("adapted", recipe := "\n".join(POCL_PACKAGES)):
            with POCL.adding(["adapted"], recipe):
                system = pocl().with_name("system")
                system.unlink(missing_ok=True)
                system.symlink_to("/etc/OpenCL/vendors")
                for library in _users_of_llvm(POCL):
                    weaken_unique_symbols(library)
        _expose_libraries(POCL, ["libOpenCL.so.1"])


def configure(name: str, preset: str, *options: str) -> Path:
    """The build folder `name`, configured unless it already is, and in the same way."""
    folder, python = BUILDS / name, VENV.interpreter
    command = ["cmake", "--fresh", f"--preset={preset}", "-GNinja", f"-B{folder}", *options]
    command += [f"-DCMAKE_PREFIX_PATH={CONDA.path}", f"-DPython_EXECUTABLE={VENV.python}"]
    if shutil.which("ccache"):
        command.append("-DCMAKE_CXX_COMPILER_LAUNCHER=ccache")
    if not python.has_headers:
        command.append(f"-DPython_INCLUDE_DIR={CONDA.path}/include/python{python.version}")
    stamp = folder / "configured.txt"
    recipe = "\n".join([*command, python.version, (ROOT / "CMakePresets.json").read_text()])
    with _locked():
        if not stamp.exists() or stamp.read_text() != recipe:
            stamp.unlink(missing_ok=True)
            with step(f"Configuring build/{name}"):
                run_quietly(*command, env=_build_environment(), hide=r"-- |Preset |  [A-Z_]+.*=|$")
            stamp.write_text(recipe)
    return folder


def build(*targets: str, preset: str = "dev") -> None:
    """Brings the targets up to date, or all of them. Silent if that is quick."""
    folder = configure(preset, preset)
    is_first = not (folder / "libpumice.a").exists()
    with _locked(), step("Building, which takes a few minutes once") if is_first else nullcontext():
        run_quietly(
            "ninja",
            f"-C{folder}",
            *targets,
            env=_build_environment(),
            progress=r"\[\d+/\d+\] ",
            hide=r"ninja: (Entering|no work)|-- ",
        )


def environment() -> dict[str, str]:
    """The caller's, with pumice, its Python, lavapipe and the validation layer added."""
    env = dict(os.environ, VIRTUAL_ENV=str(VENV.path))
    _prepend(env, "PATH", BUILDS / "dev/bin", VENV.path / "bin")
    _prepend(env, "LD_LIBRARY_PATH", HOME / "lib")
    # The loader adds these to what the system has, and ignores them if the caller has set
    # VK_DRIVER_FILES or VK_LAYER_PATH.
    _prepend(env, "VK_ADD_DRIVER_FILES", lavapipe())
    _prepend(env, "VK_ADD_LAYER_PATH", CONDA.path / "share/vulkan/explicit_layer.d")
    # Else PoCL compiles each kernel twice: once to run it, and once for the cache.
    env.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
    return env


def old_onnx_data() -> Path:
    """The conformance tests that were converted from PyTorch, which later releases leave out."""
    package = Unpacked(HOME / "onnx-data")
    with _locked():
        package.install("onnx==1.21.*", VENV.python)
    return package.path / "onnx/backend/test/data"


def lavapipe() -> Path:
    return next(CONDA.path.glob("share/vulkan/icd.d/lvp_icd*.json"))


def pocl() -> Path:
    return POCL.path / "etc/OpenCL/vendors/pocl.icd"


@contextmanager
def _locked() -> Iterator[None]:
    HOME.mkdir(exist_ok=True)
    with (HOME / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("==> Waiting for another ./dev")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _build_environment() -> dict[str, str]:
    # These let ccache serve precompiled headers, and share its work between checkouts.
    env = {
        "CCACHE_BASEDIR": str(ROOT),
        "CCACHE_NOHASHDIR": "1",
        "CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_mtime,include_file_ctime",
        **os.environ,
        "NINJA_STATUS": "[%f/%t] ",
    }
    _prepend(env, "PATH", VENV.path / "bin")
    return env


def _users_of_llvm(prefix: CondaPrefix) -> list[Path]:
    patterns = [f"lib/**/lib{name}*.so*" for name in ["LLVM", "clang", "pocl"]]
    return [path for each in patterns for path in prefix.path.glob(each) if not path.is_symlink()]


def _expose_libraries(prefix: CondaPrefix, names: list[str]) -> None:
    (HOME / "lib").mkdir(exist_ok=True)
    for name in names:
        link = HOME / "lib" / name
        if not link.is_symlink():
            link.symlink_to(f"../{prefix.path.name}/lib/{name}")


def _add_to_python_path(folder: Path) -> None:
    """Unlike PYTHONPATH, this does not leak into other environments."""
    entry = VENV.interpreter.site_packages / "pumice.pth"
    if not entry.exists() or entry.read_text() != f"{folder}\n":
        entry.write_text(f"{folder}\n")


def _prepend(env: dict[str, str], name: str, *paths: Path) -> None:
    env[name] = os.pathsep.join(filter(None, [*map(str, paths), env.get(name)]))
