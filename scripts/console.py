"""Running commands and reporting progress. Standard output is left to the results."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

Environment = Mapping[str, str]


class StepError(Exception):
    """A step failed, for a reason that the message or the output above it gives."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def step(title: str) -> Iterator[None]:
    say(f"==> {title}")
    start = time.monotonic()
    yield
    say(f"    done in {time.monotonic() - start:.0f} s")


def run(*command: str | Path, env: Environment | None = None) -> None:
    """Runs a command in the repository's root, with its output as it is."""
    _check(command[0], subprocess.run(command, cwd=ROOT, env=env, check=False).returncode)


def run_quietly(
    *command: str | Path, env: Environment | None = None, progress: str = "", hide: str = ""
) -> None:
    """Runs a command with its output on standard error, and no input.

    Lines that match `progress` are shown now and then, those that match `hide` never.
    """
    interval = 2 if sys.stderr.isatty() else 15
    shown = time.monotonic()
    with subprocess.Popen(
        command,
        cwd=ROOT,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            if hide and re.match(hide, line):
                continue
            if progress and re.match(progress, line):
                if time.monotonic() - shown < interval:
                    continue
                shown = time.monotonic()
            say(f"    {line.rstrip()}")
    _check(command[0], process.returncode)


def _check(program: str | Path, status: int) -> None:
    if status != 0:
        raise StepError(f"{Path(program).name} failed with status {status}")
