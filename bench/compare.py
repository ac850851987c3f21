"""Check and time pumice on models of the zoo, beside PyTorch on the same GPU.

Models are exported once, in parallel. Everything after that runs alone, each step in a process of
its own. Prints a Markdown table, and exits with status 1 if a model is wrong or a step fails.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from baseline import MODES
from table import Row, markdown
from zoo import MODELS

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build"
DEFAULT_MODELS = ("resnet50", "bert_base", "minilm")


class StepError(Exception):
    """A step failed; the other steps and models can go on."""


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def output_of(command: Sequence[str | Path], fine: Sequence[int] = (0,), **env: str) -> str:
    result = subprocess.run(
        command, capture_output=True, text=True, errors="replace", env=os.environ | env, check=False
    )
    if result.returncode not in fine:
        tell(result.stderr)
        raise StepError(f"exit status {result.returncode}; its messages are on standard error")
    return result.stdout


def attempt(row: Row, what: str, step: Callable[[], object]) -> None:
    tell(f"{row.model}: {what}")
    try:
        step()
    except StepError as error:
        row.problems.append(f"{what} failed: {error}")


def default_cache() -> Path:
    """A folder that changes whenever the exports would."""
    digest = hashlib.sha256(torch.__version__.encode())
    for source in (HERE / "export.py", *sorted(HERE.glob("zoo/*.py"))):
        digest.update(source.read_bytes())
    return BUILD / "zoo" / digest.hexdigest()[:12]


def export_missing(rows: Sequence[Row], cache: Path) -> None:
    missing = [row for row in rows if not (cache / row.model / "model.onnx").exists()]
    cores = os.cpu_count() or 1
    workers = max(1, min(len(missing), cores))

    def export(row: Row) -> None:
        command = [sys.executable, str(HERE / "export.py"), row.model, str(cache / row.model)]
        attempt(row, "export", lambda: output_of(command, OMP_NUM_THREADS=str(cores // workers)))

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(export, missing))


def measure(row: Row, args: argparse.Namespace, mode: str | None) -> None:
    def pumice(command: str, fine: Sequence[int] = (0,), **env: str) -> Any:
        options = ["--precision", "fp16", "--json"]
        line = [args.pumice, command, args.cache / row.model, *options]
        return json.loads(output_of(line, fine, **env))

    def check() -> None:
        (outcome,) = pumice("check", fine=(0, 1))["models"]
        row.error = outcome["error"]
        if outcome["result"] != "pass":
            raise StepError(outcome["problem"])

    def bench() -> None:
        row.dispatches = pumice("explain")["dispatches"]
        row.pumice = pumice("bench", PUMICE_VALIDATE="0")

    def baseline() -> None:
        command = [sys.executable, str(HERE / "baseline.py"), row.model, f"--mode={mode}"]
        row.pytorch = json.loads(output_of(command).splitlines()[-1])

    attempt(row, "pumice check", check)
    attempt(row, "pumice bench", bench)
    if mode:
        attempt(row, "PyTorch", baseline)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Models: {', '.join(MODELS)}.")
    parser.add_argument("names", nargs="*", help=f"default: {' '.join(DEFAULT_MODELS)}")
    parser.add_argument("--all", action="store_true", help="every model of the zoo")
    parser.add_argument("--mode", choices=MODES, default="graph", help="how PyTorch runs")
    parser.add_argument("--pumice", default="pumice", metavar="PATH", help="default: on the PATH")
    parser.add_argument(
        "--cache", type=Path, default=default_cache(), metavar="FOLDER", help="for the exports"
    )
    parser.add_argument(
        "--json", type=Path, default=BUILD / "bench.json", metavar="FILE", help="for all figures"
    )
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in MODELS]:
        parser.error(f"no model is named {', '.join(unknown)}; choose from {', '.join(MODELS)}")
    if not shutil.which(args.pumice):
        parser.error(f"cannot find the program {args.pumice}; give its path with --pumice")
    return args


def main() -> int:
    args = parse_arguments()
    names = MODELS if args.all else dict.fromkeys(args.names or DEFAULT_MODELS)
    rows = [Row(name) for name in names]
    mode = args.mode if torch.cuda.is_available() else None
    args.json.parent.mkdir(parents=True, exist_ok=True)

    export_missing(rows, args.cache)
    for row in rows:
        if not row.problems:
            measure(row, args, mode)
        # After every model, so that an interrupted run leaves what it measured.
        report = {"torch": torch.__version__, "mode": mode, "rows": [asdict(r) for r in rows]}
        args.json.write_text(json.dumps(report, indent=2) + "\n")

    print(markdown(rows, torch.__version__, mode))
    tell(f"wrote {args.json}")
    return 1 if any(row.problems for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
