"""./dev lint"""

from collections.abc import Callable
from pathlib import Path

import layers
import workspace
from console import ROOT, StepError, run, say, step
from tidy import tidy

CPP_FOLDERS = ["include", "src", "tools", "python", "tests", "bench", "examples", "fuzz"]


def lint(fix: bool) -> None:
    """Runs every checker, whatever the others found. `fix` lets the formatters and ruff edit."""
    workspace.set_up("lint")
    env = workspace.environment()
    formatting = ["-i"] if fix else ["--dry-run", "--Werror"]
    checkers: dict[str, Callable[[], None]] = {
        "clang-format": lambda: run("clang-format", *formatting, *_files("h", "c", "cpp"), env=env),
        "ruff check": lambda: run("ruff", "check", *(["--fix"] if fix else []), env=env),
        "ruff format": lambda: run("ruff", "format", *([] if fix else ["--diff"]), env=env),
        "mypy": lambda: run("mypy", env=env),
        "layers": _check_layers,
        "clang-tidy": lambda: tidy(_files("cpp"), env),
    }
    failed = []
    for name, check in checkers.items():
        try:
            with step(name):
                check()
        except StepError:
            failed.append(name)
    if failed:
        raise StepError(f"there are findings from {', '.join(failed)}")
    say("==> No findings")


def _check_layers() -> None:
    if found := layers.findings(ROOT):
        say("\n".join(found))
        raise StepError("the layers are broken")


def _files(*suffixes: str) -> list[Path]:
    patterns = [f"{folder}/**/*.{suffix}" for folder in CPP_FOLDERS for suffix in suffixes]
    return sorted(path for pattern in patterns for path in ROOT.glob(pattern))
