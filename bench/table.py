"""The benchmark's results, and their Markdown table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Row:
    """One model. What was not measured stays None."""

    model: str
    error: float | None = None
    dispatches: int | None = None
    pumice: dict[str, Any] | None = None  # what `pumice bench --json` printed
    pytorch: dict[str, Any] | None = None  # what baseline.py printed
    problems: list[str] = field(default_factory=list)


def cells(row: Row) -> list[str]:
    def cell(value: float | None, form: str) -> str:
        return "" if value is None else format(value, form)

    ours, theirs = row.pumice or {}, row.pytorch or {}
    resident_ms, pytorch_ms = ours.get("resident_ms"), theirs.get("median_ms")
    return [
        row.model + (" (failed)" if row.problems else ""),
        cell(row.dispatches, "d"),
        cell(row.error, ".1e"),
        cell(resident_ms, ".3f"),
        cell(ours.get("median_ms"), ".3f"),
        cell(pytorch_ms, ".3f"),
        cell(resident_ms / pytorch_ms if resident_ms and pytorch_ms else None, ".2f"),
    ]


def markdown_table(rows: Sequence[Row]) -> list[str]:
    head = ["model", "dispatches", "error", "resident ms", "host to host ms", "PyTorch ms", "ratio"]
    table = [head, *map(cells, rows)]
    first, *rest = (max(map(len, column)) for column in zip(*table, strict=True))
    table.insert(1, ["-" * first, *(":".rjust(width, "-") for width in rest)])
    return [
        "| " + " | ".join([name.ljust(first), *map(str.rjust, numbers, rest)]) + " |"
        for name, *numbers in table
    ]


def markdown(rows: Sequence[Row], torch_version: str, mode: str | None) -> str:
    """`mode` is None if PyTorch was not timed."""
    ours = {f"{r.pumice['device']}, driver {r.pumice['driver']}" for r in rows if r.pumice}
    theirs = {str(r.pytorch["device"]) for r in rows if r.pytorch}
    lines = [
        *markdown_table(rows),
        "",
        "Batch 1, fp16, medians. The error is the relative L2 error against PyTorch in fp32.",
        *(f"pumice ran on {device}." for device in ours),
        *(f"PyTorch {torch_version} ran in `{mode}` mode on {device}." for device in theirs),
        "The ratio is resident ms over PyTorch ms: below 1, pumice is faster."
        if mode
        else "PyTorch finds no CUDA device, so its column and the ratio are blank.",
        *(f"{row.model}: {problem}" for row in rows for problem in row.problems),
    ]
    return "\n".join(lines)
