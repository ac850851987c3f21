"""The installed library, as programs in C and C++ meet it."""

import ctypes
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from onnx import helper

from manual import blocks, write_stand_ins
from small_models import port, save_model

ROOT = Path(__file__).parents[2]

ONLY_C = f"""
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES C)
find_package(pumice REQUIRED)
add_executable(user {ROOT}/examples/run_from_c.c)
target_link_libraries(user PRIVATE pumice::pumice)
"""


def output_of(*command, **environment):
    environment = os.environ | {"PUMICE_DEVICE": "cpu"} | environment
    result = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build(source, folder, prefix, *options):
    output_of("cmake", "-GNinja", source, f"-B{folder}", f"-DCMAKE_PREFIX_PATH={prefix}", *options)
    output_of("cmake", "--build", folder)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """The build that the `pumice` on the PATH is from, installed and then moved."""
    folder = tmp_path_factory.mktemp("install")
    output_of(
        "cmake", "--install", Path(shutil.which("pumice")).parents[1], "--prefix", folder / "a"
    )
    return (folder / "a").rename(folder / "b")


@pytest.fixture(scope="module")
def library(prefix):
    if not (found := list(prefix.rglob("libpumice.so"))):
        pytest.skip("PUMICE_BUILD_SHARED is off")
    return found[0]


@pytest.fixture
def model(tmp_path):
    nodes = [helper.make_node("Neg", ["x"], ["y"])]
    return save_model(tmp_path, nodes, [port("x", ["n"])], [port("y", ["n"])])


@pytest.mark.slow
def test_the_examples_build_against_the_shared_library(tmp_path, prefix, library, model):
    build(ROOT / "examples", tmp_path, prefix, "-DPUMICE_LIBRARY=pumice::shared")
    assert "y: float32 1" in output_of(tmp_path / "run_model", model)
    assert output_of(tmp_path / "run_from_c", model, "1", "-2.5").endswith(": -1 2.5\n")


@pytest.mark.parametrize(
    ("language", "compiler"), [("c", ["cc", "-std=c99"]), ("cpp", ["c++", "-std=c++20"])]
)
def test_the_manuals_programs_run(tmp_path, monkeypatch, prefix, library, language, compiler):
    write_stand_ins(tmp_path)
    monkeypatch.chdir(tmp_path)
    (program,) = blocks("cpp.md", language)
    Path(f"main.{language}").write_text(program)
    output_of(
        *compiler,
        f"main.{language}",
        f"-I{prefix}/include",
        library,
        f"-Wl,-rpath,{library.parent}",
    )
    assert output_of("./a.out") == "0\n"


def test_a_project_in_c_needs_only_find_package(tmp_path, prefix, model):
    (tmp_path / "CMakeLists.txt").write_text(ONLY_C)
    build(tmp_path, tmp_path / "build", prefix)
    assert output_of(tmp_path / "build/user", model, "3").endswith(": -3\n")


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="pkg-config is not installed")
def test_pkg_config_gives_the_flags(tmp_path, library, model):
    where = {"PKG_CONFIG_PATH": str(library.parent / "pkgconfig")}
    flags = output_of("pkg-config", "--static", "--cflags", "--libs", "pumice", **where).split()
    flags[flags.index("-lpumice")] = "-l:libpumice.a"
    output_of("cc", "-std=c99", ROOT / "examples/run_from_c.c", "-o", tmp_path / "user", *flags)
    assert output_of(tmp_path / "user", model, "3").endswith(": -3\n")


def test_the_shared_library_exports_the_public_symbols_and_no_others(library):
    def symbols(*arguments):
        return [
            line.split(" ", 2)[1:]
            for line in output_of("nm", "-C", *arguments).splitlines()
            if " " in line
        ]

    headers = "".join(path.read_text() for path in (ROOT / "include/pumice").glob("*.h"))
    public_words = set(re.findall(r"\w+", re.sub(r"//.*", "", headers)))

    def is_public(symbol):
        """Whether every name of pumice's in it, its arguments' types too, is in a public header."""
        names = re.findall(r"\bpumice(?:::|_)[\w:]*", symbol)
        return bool(names) and {w for name in names for w in name.split("::") if w} <= public_words

    exported = {name for _, name in symbols("-D", "--defined-only", library)}
    assert {"pumice_run", "typeinfo for pumice::InputError"} <= exported
    assert [name for name in exported if not is_public(name)] == []
    friends = tuple(f"pumice::{name}::" for name in re.findall(r"friend \w+ (\w+);", headers))
    assert [name for name in exported if name.startswith(friends)] == []
    for path in (ROOT / "include/pumice").glob("*.h"):
        text = path.read_text()
        assert "visibility push(default)" in text or path.name == "pumice.h", path.name


class Tensor(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("dtype", ctypes.c_char_p),
        ("rank", ctypes.c_int32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("data", ctypes.POINTER(ctypes.c_float)),
    )


class C:
    """The C interface, as another language calls it."""

    def __init__(self, library):
        self.api = ctypes.CDLL(str(library))
        self.api.pumice_last_error.restype = ctypes.c_char_p
        self.api.pumice_inputs.restype = ctypes.POINTER(Tensor)
        self.session = ctypes.c_void_p()
        self.outputs = ctypes.POINTER(Tensor)()

    def outcome(self, status):
        return status, self.api.pumice_last_error().decode() if status else ""

    def load(self, path, *options):
        listed = (ctypes.c_char_p * (len(options) + 2))(b"device=cpu", *options)
        return self.outcome(self.api.pumice_load(bytes(path), listed, ctypes.byref(self.session)))

    def run(self, tensor):
        inputs, count = ctypes.byref(tensor), ctypes.c_size_t(1)
        return self.outcome(
            self.api.pumice_run(self.session, inputs, count, ctypes.byref(self.outputs))
        )

    def first_size(self):
        return self.api.pumice_inputs(self.session, ctypes.byref(ctypes.c_size_t()))[0].shape[0]


def test_the_c_interface_takes_options_and_describes_the_model(library, model):
    c = C(library)
    for options, size in [((), -1), ((b"dim=n=3", b"precision=fp16"), 3)]:
        assert c.load(model, *options) == (0, "")
        assert c.first_size() == size
        c.api.pumice_free(c.session)


def test_the_c_interface_turns_errors_into_statuses(library, model):
    c = C(library)
    status, message = c.load(model.with_name("absent.onnx"))
    assert (status, c.session.value) == (1, None)
    assert "absent.onnx" in message
    assert c.load(model, b"precision=int3") == (4, "there is no option 'precision=int3'")
    assert "NAME=SIZE" in c.load(model, b"dim=3")[1]

    c.load(model)
    shape, data = (ctypes.c_int64 * 1)(2), (ctypes.c_float * 2)(1, 2)
    assert "null pointer" in c.run(Tensor(b"x", b"float32", 1, shape))[1]
    assert "no input 'z'" in c.run(Tensor(b"z", b"float32", 1, shape, data))[1]
    assert "float31" in c.run(Tensor(b"x", b"float31", 1, shape, data))[1]
    assert c.run(Tensor(b"x", b"float32", 1, shape, data)) == (0, "")
    assert c.run(Tensor(None, b"float32", 1, shape, data)) == (4, "an input has no name")
    assert c.outputs[0].data[:2] == [-1, -2]
    c.api.pumice_free(c.session)
