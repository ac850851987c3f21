"""The linter that keeps src/ to its layers."""

import runpy
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
findings = runpy.run_path(ROOT / "scripts/layers.py")["findings"]


@pytest.mark.parametrize(
    ("file", "line", "finding"),
    [
        ("onnx/a.cpp", '#include "base/error.h"', None),
        ("api/a.cpp", '#include "runtime/engine.h"', None),
        ("device/opencl/a.h", "#include <CL/cl.h>", None),
        ("ir/a.h", '#include "passes/passes.h"', "ir/ may not include passes/passes.h"),
        ("kir/a.h", '#include "ir/graph.h"', "kir/ may not include ir/graph.h"),
        ("base/a.h", '#include "../ir/graph.h"', "base/ may not include ../ir/graph.h"),
        ("runtime/a.h", '#include "device/vulkan/api.h"', "only device/vulkan/"),
        ("device/vulkan/a.h", "#include <CL/cl.h>", "only device/opencl/"),
        ("passes/layouts/a.cpp", "// OpenCL wants this.", "passes/ may not name a back end"),
        ("extras/a.cpp", "", "its folder is not in docs/architecture.md"),
    ],
)
def test_a_line(tmp_path, file, line, finding):
    (tmp_path / "docs").mkdir()
    shutil.copy(ROOT / "docs/architecture.md", tmp_path / "docs")
    source = tmp_path / "src" / file
    source.parent.mkdir(parents=True)
    source.write_text(line)
    found = findings(tmp_path)
    assert len(found) == (finding is not None)
    assert all(text.startswith(f"src/{file}:1: {finding}") for text in found)
