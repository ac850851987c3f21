"""Usage: ./dev COMMAND

  demo                  rank some sentences with a pretrained model, on the best device
  test [--all] [ARG...] the tests, on a software driver; --all adds the slow tier;
                        with ARGs, only pytest, which gets them
  lint [--fix]          formatters, linters and the type checker
  bench [ARG...]        the benchmark table
  exec [--zoo] CMD...   run CMD with pumice and python on the PATH; --zoo adds PyTorch and the like

Each gets what it needs into .dev/, and builds what is stale into build/.
"""

import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import workspace
from console import ROOT, StepError, say
from lint import lint
from tests import run_tests


def execute(
    command: Sequence[str],
    *groups: str,
    targets: Sequence[str] = ("pumice_cli", "pumice_python"),
    preset: str = "dev",
    with_opencl: bool = False,
) -> NoReturn:
    """Becomes `command`, so that its status, streams and signals are its own."""
    workspace.set_up(*groups)
    if with_opencl:
        workspace.set_up_opencl()
    workspace.build(*targets, preset=preset)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that is inherited.
    try:
        os.execvpe(command[0], list(command), workspace.environment())
    except OSError as error:
        say(f"dev: cannot run {command[0]}: {error.strerror}")
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


def main(arguments: list[str]) -> int:
    match arguments:
        case ["demo", *rest]:
            demo = str(ROOT / "examples/rank_sentences.py")
            execute(["python", demo, *rest], targets=["pumice_python"])
        case ["test", *rest]:
            run_tests(everything="--all" in rest, selection=[a for a in rest if a != "--all"])
        case ["lint"] | ["lint", "--fix"]:
            lint(fix="--fix" in arguments)
        case ["bench", *rest]:
            compare = ["python", str(ROOT / "bench/compare.py")]
            optimised = f"--pumice={workspace.BUILDS / 'release/bin/pumice'}"
            execute(
                [*compare, optimised, *rest],
                "zoo",
                "bench",
                targets=["pumice_cli"],
                preset="release",
            )
        case ["exec", "--zoo", *command] if command:
            execute(command, "zoo", with_opencl=True)
        case ["exec", program, *rest] if not program.startswith("-"):
            execute([program, *rest], with_opencl=True)
        case ["-h" | "--help" | "help"]:
            print(__doc__, end="")
        case _:
            say(__doc__.rstrip())
            return 2
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except StepError as error:
        sys.exit(f"dev: {error}")
    except KeyboardInterrupt:
        say("\ndev: interrupted; run it again to go on")
        sys.exit(130)
