"""What the benchmark measures, and what it found."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

# The largest relative L2 error that counts as the right result.
TOLERANCES = {"fp16": 1e-2, "fp32": 1e-4}


@dataclass(frozen=True)
class Case:
    model: str
    batch: int = 1
    precision: str = "fp16"

    @property
    def export(self) -> str:
        """The name of its folder. Both precisions read one fp32 file."""
        return self.model if self.batch == 1 else f"{self.model}-batch{self.batch}"

    def __str__(self) -> str:
        batch = f", batch {self.batch}" if self.batch != 1 else ""
        return self.model + batch + (", fp32" if self.precision == "fp32" else "")


@dataclass
class Result:
    """One runtime on one case, with one choice of settings. It has a time, or a problem."""

    column: str
    setting: str = ""
    ms: float | None = None
    error: float | None = None
    device: str = ""
    version: str = ""
    note: str = ""
    problem: str = ""


@dataclass
class Row:
    case: Case
    dispatches: int | None = None
    results: list[Result] = field(default_factory=list)

    def is_right(self, result: Result) -> bool:
        return result.error is not None and result.error <= TOLERANCES[self.case.precision]

    def best(self, column: str) -> Result | None:
        """The fastest that is right, or else the fastest, or else the first that failed."""
        results = [result for result in self.results if result.column == column]
        timed = [result for result in results if result.ms is not None]
        fastest = min(timed, key=lambda r: (not self.is_right(r), r.ms), default=None)
        return fastest or next(iter(results), None)

    def speedup(self, column: str) -> float | None:
        """How many times as fast pumice is, if both gave the right result."""
        ours, theirs = self.best(OUR_COLUMN[column]), self.best(column)
        if not (ours and ours.ms and theirs and theirs.ms):
            return None
        return theirs.ms / ours.ms if self.is_right(ours) and self.is_right(theirs) else None


RESIDENT, HOST_TO_HOST = "resident", "host to host"

# Each peer's column, and the one of pumice's that measures the same thing.
OUR_COLUMN = {
    "graph": RESIDENT,
    "compile": RESIDENT,
    "frozen": RESIDENT,
    "webgpu": HOST_TO_HOST,
    "ncnn": HOST_TO_HOST,
}

TITLES = {
    RESIDENT: "pumice",
    HOST_TO_HOST: "pumice",
    "graph": "PyTorch graph",
    "compile": "PyTorch compile",
    "frozen": "PyTorch frozen",
    "webgpu": "ONNX Runtime WebGPU",
    "ncnn": "ncnn",
}


def peers_of(rows: list[Row], ours: str) -> list[str]:
    """The columns that have a result and are compared with pumice's column `ours`."""
    present = {result.column for row in rows for result in row.results}
    return [column for column in OUR_COLUMN if column in present and OUR_COLUMN[column] == ours]


def save(rows: list[Row], path: Path) -> None:
    draft = path.with_suffix(".partial")
    draft.write_text(json.dumps({"rows": [asdict(row) for row in rows]}, indent=1) + "\n")
    draft.replace(path)


def load(path: Path) -> list[Row]:
    return [
        Row(Case(**row["case"]), row["dispatches"], [Result(**each) for each in row["results"]])
        for row in json.loads(path.read_text())["rows"]
    ]
