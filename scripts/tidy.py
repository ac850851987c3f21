"""clang-tidy on many files at once, skipping those that passed before and have not changed."""

import hashlib
import json
import os
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import workspace
from console import ROOT, Environment, StepError, say


class Tidy:
    def __init__(self, env: Environment) -> None:
        self._env = env
        # Clang cannot read GCC's precompiled headers, so this has a configuration of its own.
        self._folder = workspace.configure("lint", "dev", "-DPUMICE_PRECOMPILE_HEADERS=OFF")
        self._tool("ninja", "-C", self._folder, "build.ninja").check_returncode()
        database = json.loads((self._folder / "compile_commands.json").read_text())
        self._commands = {Path(entry["file"]): entry["command"] for entry in database}
        self._version = self._tool("clang-tidy", "--version").stdout

    def findings(self, source: Path) -> str:
        record = self._folder / "passed" / source.relative_to(ROOT).with_suffix(".json")
        if record.exists():
            digest, *headers = json.loads(record.read_text())
            if digest == self._digest(source, headers):
                return ""
        # -H lists each included file on standard error, after a dot for each level.
        result = self._tool("clang-tidy", "-p", self._folder, "--quiet", "--extra-arg=-H", source)
        log = result.stderr.splitlines()
        if result.returncode != 0:
            others = [line for line in log if not line.startswith(".")]
            return result.stdout or "\n".join([f"{source}: clang-tidy failed", *others])
        headers = sorted({line.split(" ", 1)[1] for line in log if line.startswith(".")})
        record.parent.mkdir(parents=True, exist_ok=True)
        draft = record.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps([self._digest(source, headers), *headers]))
        draft.replace(record)
        return ""

    def _digest(self, source: Path, headers: Sequence[str]) -> str:
        settings = [folder / ".clang-tidy" for folder in source.parents]
        files = map(_file_digest, [source, *settings, *map(Path, headers)])
        everything = [self._version, self._commands.get(source, ""), *files]
        return hashlib.sha256("\n".join(everything).encode()).hexdigest()

    def _tool(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, env=self._env, capture_output=True, text=True, check=False)


def tidy(sources: Sequence[Path], env: Environment) -> None:
    failures = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for done, findings in enumerate(pool.map(Tidy(env).findings, sources), 1):
            if findings:
                failures += 1
                say(findings)
            if done % 25 == 0:
                say(f"    {done} of {len(sources)} files")
    if failures:
        raise StepError(f"{failures} files have findings")


@cache
def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else ""
