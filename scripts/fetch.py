"""Usage: fetch.py FOLDER SPEC...   For CMake: puts conda-forge's packages in FOLDER/conda."""

import importlib.util
import sys
from pathlib import Path

from console import StepError
from packages import CondaPrefix, Venv


def python_with_rattler(folder: Path) -> Path:
    if importlib.util.find_spec("rattler"):
        return Path(sys.executable)
    venv = Venv(folder / "venv")
    venv.install(["conda"])
    return venv.python


def fetch(folder: Path, specs: list[str]) -> None:
    # CMake asks only for what it lacks now, and still uses what an earlier run fetched.
    asked = folder / "specs.txt"
    specs = sorted({*specs, *(asked.read_text().split() if asked.exists() else [])})
    CondaPrefix(folder / "conda").install(specs, python_with_rattler(folder))
    asked.write_text("\n".join(specs))


if __name__ == "__main__":
    try:
        fetch(Path(sys.argv[1]), sys.argv[2:])
    except StepError as error:
        sys.exit(str(error))
