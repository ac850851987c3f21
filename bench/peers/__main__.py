"""One peer on one case, in a process of its own. workers.py starts it and gives the orders.

Each line of standard input is `prepare SETTING` or `time`, and gets one line of JSON in answer.
"""

import importlib
import json
import os
import statistics
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from peers.runtime import Arrays, CannotRunError, Prepared, Task
from results import Case

WARM_UP_SECONDS = 0.2  # lets the GPU's clock rise
SAMPLING_SECONDS = 0.3
FEWEST_SAMPLES, MOST_SAMPLES = 5, 200


def load_tensors(folder: Path, kind: str) -> dict[str, NDArray[Any]]:
    data_set = folder / "test_data_set_0"
    count = len(list(data_set.glob(f"{kind}_*.pb")))
    protos = (onnx.load_tensor(data_set / f"{kind}_{index}.pb") for index in range(count))
    return {proto.name: onnx.numpy_helper.to_array(proto).copy() for proto in protos}


def relative_error(got: Arrays, expected: Arrays) -> float | None:
    """The largest of any output's. None if the sizes differ, or there is a NaN."""
    if [array.size for array in got] != [array.size for array in expected]:
        return None
    errors = [
        float(np.linalg.norm(a.ravel().astype(np.float64) - b.ravel()) / np.linalg.norm(b))
        for a, b in zip(got, expected, strict=True)
    ]
    return max(errors) if np.isfinite(errors).all() else None


def sample_ms(run: Callable[[], Any], seconds: float, fewest: int, most: float) -> list[float]:
    samples: list[float] = []
    while len(samples) < fewest or (len(samples) < most and sum(samples) < 1e3 * seconds):
        start = time.perf_counter()
        run()
        samples.append(1e3 * (time.perf_counter() - start))
    return samples


def measure(prepared: Prepared, expected: Arrays) -> dict[str, Any]:
    prepared.run()  # The first may tune or capture.
    sample_ms(prepared.run, WARM_UP_SECONDS, 1, float("inf"))
    samples = sample_ms(prepared.run, SAMPLING_SECONDS, FEWEST_SAMPLES, MOST_SAMPLES)
    return {
        "ms": statistics.median(samples),
        "error": relative_error(prepared.to_arrays(prepared.run()), expected),
        "device": prepared.device,
        "note": prepared.note,
    }


class Server:
    def __init__(self, module: str, task: Task) -> None:
        self._peer = importlib.import_module(f"peers.{module}")
        self._task = task
        self._runtime: Any = None
        self._prepared: list[Prepared] = []  # at most one

    def obey(self, order: str) -> dict[str, Any]:
        if order == "time":
            expected = list(load_tensors(self._task.folder, "output").values())
            return measure(self._prepared.pop(), expected) | {"version": self._peer.VERSION}
        self._runtime = self._runtime or self._peer.Runtime(self._task)
        self._prepared = [self._runtime.prepare(order.removeprefix("prepare "))]
        return {}


def main(module: str, model: str, batch: str, precision: str, folder: str, scratch: str) -> None:
    # Libraries print what they like, so the answers get standard output to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    inputs = load_tensors(Path(folder), "input")
    task = Task(Case(model, int(batch), precision), Path(folder), Path(scratch), inputs)
    server = Server(module, task)
    for order in sys.stdin:
        try:
            answer = server.obey(order.strip())
        except CannotRunError as error:
            answer = {"problem": str(error)}
        except Exception as error:  # Whatever stops a peer is the reason for its blank.
            traceback.print_exc()
            answer = {"problem": " ".join(f"{type(error).__name__}: {error}".split())[:240]}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
