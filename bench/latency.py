"""What a table of steady runs does not show: start-up, Python's share, new lengths and decoding.

Each model is a folder that export.py wrote; `lengths` and `decode` need its --dynamic.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from onnx import helper

import pumice
from saving import save

ROUNDS = 5
WARM_UP_SECONDS = 0.5
PROMPT, TOKENS = 128, 256

# A child's peak memory starts at its parent's, so a small process stands between.
WATCH = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
child.stdout.read(1)
seconds = time.perf_counter() - start
_, status, usage = os.wait4(child.pid, 0)
print(seconds, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


def ms_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1e3 * (time.perf_counter() - start)


def warm_up(action: Callable[[], object]) -> None:
    action()
    end = time.perf_counter() + WARM_UP_SECONDS
    while time.perf_counter() < end:
        action()


def write_one_node(folder: Path) -> Path:
    return save(folder / "one.onnx", [helper.make_node("Relu", ["x"], ["y"])], {"x": [16]})


def first_result(model: Path, cache: Path) -> tuple[float, float]:
    """Seconds from the start of a process, and its peak memory in MiB."""
    command = ["pumice", "run", str(model), "--precision", "fp16", "--cache-dir", str(cache)]
    no_driver_cache = {"__GL_SHADER_DISK_CACHE": "0", "MESA_SHADER_CACHE_DISABLE": "true"}
    seconds, peak = subprocess.check_output(
        [sys.executable, "-S", "-c", WATCH, *command], env=os.environ | no_driver_cache
    ).split()
    return float(seconds), float(peak)


def start_up(model: Path, scratch: Path) -> None:
    for path in (write_one_node(scratch), model):
        cold = first_result(path, scratch / path.stem)
        warm = [first_result(path, scratch / path.stem) for _ in range(ROUNDS)]
        seconds, peak = map(statistics.median, zip(*warm, strict=True))
        print(
            f"{path.name}, {path.stat().st_size / 2**20:.0f} MiB: cold {cold[0]:.2f} s and "
            f"{cold[1]:.0f} MiB, warm {seconds:.2f} s and {peak:.0f} MiB"
        )


def overhead(scratch: Path) -> None:
    """The two never have the device open together: each would wait for the other's turn."""
    model = write_one_node(scratch)
    bench = ["pumice", "bench", str(model), "--json"]
    reports = [json.loads(subprocess.check_output(bench)) for _ in range(ROUNDS)]
    run = partial(pumice.Session(model).run, None, {"x": np.ones(16, np.float32)})
    warm_up(run)
    in_cpp = statistics.median(report["median_ms"] for report in reports)
    in_python = statistics.median(ms_of(run) for _ in range(10_000))
    print(f"one node: {1e3 * in_cpp:.1f} us from C++, {1e3 * in_python:.1f} us from Python")


def lengths(model: Path) -> None:
    session = pumice.Session(model, precision="fp16")

    def run_of(length: int) -> Callable[[], object]:
        feeds = {port.name: np.ones((1, length), np.int64) for port in session.get_inputs()}
        return partial(session.run, None, feeds)

    warm_up(run_of(128))
    extra = [ms_of(run) - ms_of(run) for run in map(run_of, range(127, 64, -1))]
    print(f"a new length: {statistics.median(extra):.3f} ms more than a repeat")


def decode(model: Path) -> None:
    session = pumice.Session(model, precision="fp16", state={"present.*": "past.*"})

    def step(tokens: list[int], past: int) -> int:
        end = past + len(tokens)
        feeds = {
            "input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, end), np.int64),
            "position_ids": np.arange(past, end)[None],
        }
        return int(session.run(["logits"], feeds)[0][0, -1].argmax())

    def ms_per_token() -> float:
        session.reset_state()
        token = step(list(range(PROMPT)), 0)
        start = time.perf_counter()
        for past in range(PROMPT, PROMPT + TOKENS):
            token = step([token], past)
        return 1e3 * (time.perf_counter() - start) / TOKENS

    first, *later = (ms_per_token() for _ in range(1 + ROUNDS))
    print(f"{statistics.median(later):.3f} ms for each token; {first:.3f} with the compiling")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["start", "overhead", "lengths", "decode"])
    parser.add_argument("folder", type=Path, nargs="?", metavar="FOLDER")
    args = parser.parse_args()
    if (args.folder is None) != (args.what == "overhead"):
        parser.error("give a folder, unless it is overhead")
    with tempfile.TemporaryDirectory() as scratch:
        if args.what == "overhead":
            overhead(Path(scratch))
        elif args.what == "start":
            start_up(args.folder / "model.onnx", Path(scratch))
        else:
            {"lengths": lengths, "decode": decode}[args.what](args.folder / "model.onnx")


if __name__ == "__main__":
    main()
