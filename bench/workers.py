"""Runs a peer on many cases. Its processes prepare together, and are timed one at a time."""

import json
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from peers import Peer
from results import Case, Result, Row

ENVIRONMENT = {
    "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")]),
    # The loader then names the device that the process opens.
    "VK_LOADER_DEBUG": "driver",
    "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "TORCHINDUCTOR_COMPILE_THREADS": "3",
}


class Worker:
    """A process of peers/__main__.py. Once it has died or been stopped, every answer says so."""

    def __init__(self, peer: Peer, case: Case, cache: Path, scratch: str) -> None:
        self._log = cache / case.export / f"{peer.module}-{case.precision}.log"
        self._end = ""
        task = [case.model, str(case.batch), case.precision, str(cache / case.export), scratch]
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "peers", peer.module, *task],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                env=os.environ | ENVIRONMENT,
                start_new_session=True,  # so that its compilers can be stopped with it
            )

    def order(self, order: str) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{order}\n".encode())

    def answer(self, deadline: float) -> dict[str, Any]:
        assert self._process.stdout
        if not self._end:
            seconds = max(deadline - time.monotonic(), 0)
            if not select.select([self._process.stdout], [], [], seconds)[0]:
                self.stop("it ran out of time")
            elif line := self._process.stdout.readline():
                return dict(json.loads(line))
            else:
                self.stop(f"it crashed with status {self._process.wait()}")
        return {"problem": self._end}

    def vulkan_device(self) -> str:
        opened = re.findall(r'Using "(.*)" with driver', self._log.read_text(errors="replace"))
        return opened[-1] if opened else "a device that the Vulkan loader did not name"

    def stop(self, reason: str = "") -> None:
        if not self._end:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._end = self._end or reason or "it was stopped"


def measure(
    peer: Peer, settings: Sequence[str], rows: Sequence[Row], cache: Path, time_limit: float
) -> Iterator[tuple[Row, Result]]:
    """`time_limit` is in seconds, for each step of each process."""
    with ExitStack() as stack:
        workers = []
        for row in rows:
            scratch = stack.enter_context(tempfile.TemporaryDirectory())
            workers.append(Worker(peer, row.case, cache, scratch))
            stack.callback(workers[-1].stop)
        for setting in settings:
            team = [
                (row, worker)
                for row, worker in zip(rows, workers, strict=True)
                if row.case.precision == "fp16" or not setting.startswith("fp16")
            ]
            for _, worker in team:
                worker.order(f"prepare {setting}")
            deadline = time.monotonic() + time_limit
            failures = [worker.answer(deadline) for _, worker in team]
            for (row, worker), answer in zip(team, failures, strict=True):
                result = Result(
                    peer.settings[setting], setting, **(answer or _time(worker, time_limit))
                )
                yield row, result


def _time(worker: Worker, time_limit: float) -> dict[str, Any]:
    worker.order("time")
    answer = worker.answer(time.monotonic() + time_limit)
    if "ms" in answer and not answer["device"]:
        answer["device"] = worker.vulkan_device()
    return answer
