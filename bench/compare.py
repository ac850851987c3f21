"""Check and time pumice on models of the zoo, beside each installed peer on the same GPU.

Models are exported once. Exports and compilers run in parallel, and whatever is timed runs alone.
Prints Markdown tables, and exits with status 1 if pumice is wrong or fails on a model.
"""

import argparse
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

import results
import workers
from peers import PEERS
from results import HOST_TO_HOST, OUR_COLUMN, RESIDENT, TITLES, TOLERANCES, Case, Result, Row
from table import markdown
from zoo import MODELS

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent / "build"
CORES = os.cpu_count() or 1
START = time.monotonic()

DEFAULT_MODELS = ("resnet50", "bert_base", "minilm")
ALL_CASES = [
    *map(Case, MODELS),
    *(Case(name, batch=32) for name in ("resnet50", "vit_b16", "bert_base")),
    *(Case(name, precision="fp32") for name in ("resnet50", "bert_base")),
]


class StepError(Exception):
    """A step failed; the other steps and models can go on."""


def tell(message: str) -> None:
    print(f"{time.monotonic() - START:4.0f} s  {message}", file=sys.stderr, flush=True)


def output_of(command: Sequence[str | Path], fine: Sequence[int] = (0,), **env: str) -> str:
    result = subprocess.run(
        command, capture_output=True, text=True, errors="replace", env=os.environ | env, check=False
    )
    if result.returncode not in fine:
        last_line = result.stderr.strip().rpartition("\n")[2]
        raise StepError(f"exit status {result.returncode}: {last_line}")
    return result.stdout


def default_cache() -> Path:
    """A folder that changes whenever the exports would."""
    digest = hashlib.sha256(version("torch").encode())
    for source in (HERE / "export.py", *sorted(HERE.glob("zoo/*.py"))):
        digest.update(source.read_bytes())
    return BUILD / "zoo" / digest.hexdigest()[:12]


def is_exported(case: Case, cache: Path) -> bool:
    return (cache / case.export / "model.onnx").exists()


def export_missing(cases: Sequence[Case], cache: Path, jobs: int) -> None:
    missing = {case.export: case for case in cases if not is_exported(case, cache)}
    threads = str(max(CORES // max(len(missing), 1), 1))

    def export(case: Case) -> None:
        tell(f"exporting {case.export}")
        arguments = [case.model, str(cache / case.export), f"--batch={case.batch}"]
        try:
            output_of([sys.executable, HERE / "export.py", *arguments], OMP_NUM_THREADS=threads)
        except StepError as error:
            tell(f"cannot export {case.export}: {error}")

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(export, missing.values()))


def measure_pumice(row: Row, args: argparse.Namespace) -> list[Result]:
    def pumice(command: str, fine: Sequence[int] = (0,), **env: str) -> Any:
        precision = "fp16" if row.case.precision == "fp16" else "model"
        line = [args.pumice, command, args.cache / row.case.export, "--precision", precision]
        return json.loads(output_of([*line, "--json"], fine, **env))

    columns = {RESIDENT: "resident_ms", HOST_TO_HOST: "median_ms"}
    try:
        (outcome,) = pumice("check", fine=(0, 1))["models"]
        times = pumice("bench", PUMICE_VALIDATE="0")
    except StepError as error:
        return [Result(column, problem=str(error)) for column in columns]
    row.dispatches = times["dispatches"]
    about = {
        "error": outcome["error"],
        "device": times["device"],
        "version": f"with driver {times['driver']}",
    }
    return [Result(column, ms=times[key], **about) for column, key in columns.items()]


def measure_all(rows: list[Row], args: argparse.Namespace) -> Iterator[tuple[Row, Result]]:
    for row in rows:
        yield from ((row, result) for result in measure_pumice(row, args))
    rows = [row for row in rows if is_exported(row.case, args.cache)]
    for peer in PEERS:
        settings = [setting for setting, column in peer.settings.items() if column in args.peers]
        if settings and (missing := peer.missing()):
            tell(f"leaving out {peer.module}: {', '.join(missing)} is not installed")
        elif settings:
            for first in range(0, len(rows), args.jobs):
                team = rows[first : first + args.jobs]
                yield from workers.measure(peer, settings, team, args.cache, args.time_limit)


def describe(row: Row, result: Result) -> str:
    outcome = result.problem or f"{result.ms:.3f} ms, error {result.error or float('nan'):.1e}"
    return f"{row.case}: {TITLES[result.column]} ({result.setting or result.column}): {outcome}"


def report(rows: list[Row], folder: Path) -> None:
    import chart  # slow to import

    text = markdown(rows)
    print(text, flush=True)
    (folder / "table.md").write_text(text + "\n")
    (folder / "chart.svg").unlink(missing_ok=True)
    has_chart = chart.draw(rows, folder / "chart.svg")
    tell(f"wrote results.json, table.md{' and chart.svg' if has_chart else ''} in {folder}")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Models: {', '.join(MODELS)}.")
    add = parser.add_argument
    add("names", nargs="*", help=f"default: {' '.join(DEFAULT_MODELS)}")
    add("--all", action="store_true", help="every model, and a few at batch 32 and in fp32")
    add("--batch", type=positive, default=1, help="of the named models")
    add("--precision", choices=TOLERANCES, default="fp16", help="of the named models")
    add("--peers", nargs="*", choices=OUR_COLUMN, default=OUR_COLUMN, help="default: all")
    add("--jobs", type=positive, default=CORES, help="models that are prepared at once")
    add("--time-limit", type=positive, default=600, metavar="SECONDS", help="for a peer's step")
    add("--pumice", default="pumice", metavar="PATH", help="default: on the PATH")
    add("--cache", type=Path, default=default_cache(), metavar="FOLDER", help="for the exports")
    add("--output", type=Path, default=BUILD / "bench", metavar="FOLDER", help="for the results")
    add("--show", action="store_true", help="measure nothing; report what --output holds")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in MODELS]:
        parser.error(f"no model is named {', '.join(unknown)}; choose from {', '.join(MODELS)}")
    if args.show and not (args.output / "results.json").exists():
        parser.error(f"{args.output} holds no results.json")
    if not args.show and not shutil.which(args.pumice):
        parser.error(f"cannot find the program {args.pumice}; give its path with --pumice")
    return args


def main() -> int:
    args = parse_arguments()
    if args.show:
        report(results.load(args.output / "results.json"), args.output)
        return 0
    names = dict.fromkeys(args.names or DEFAULT_MODELS)
    cases = ALL_CASES if args.all else [Case(name, args.batch, args.precision) for name in names]
    rows = [Row(case) for case in cases]
    args.output.mkdir(parents=True, exist_ok=True)
    export_missing(cases, args.cache, args.jobs)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for row, result in measure_all(rows, args):
            tell(describe(row, result))
            row.results.append(result)
            results.save(rows, args.output / "results.json")
    except KeyboardInterrupt:
        tell("interrupted; this is what was measured")
    report(rows, args.output)
    return 0 if all((ours := row.best(RESIDENT)) and row.is_right(ours) for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
