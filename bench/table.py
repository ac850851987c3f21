"""The benchmark's results as Markdown."""

import statistics

from results import HOST_TO_HOST, RESIDENT, TITLES, Case, Row, peers_of

CAPTIONS = {
    RESIDENT: "With tensors on the device, from launch to completion:",
    HOST_TO_HOST: "With host arrays in and out:",
}

LEGEND = """\
Times are medians in ms, at batch 1 in fp16 unless stated. In brackets is the relative L2 error
against PyTorch in fp32. After that is how many times as fast pumice is. The geometric means are
over the rows at batch 1 in fp16 where both are right."""


def cell(row: Row, column: str) -> str:
    result = row.best(column)
    if result is None or result.ms is None:
        return ""
    error = "no match" if result.error is None else f"{result.error:.0e}"
    if not row.is_right(result):
        return f"{result.ms:.3f} ({error}, wrong)"
    speedup = None if column in CAPTIONS else row.speedup(column)
    return f"{result.ms:.3f} ({error})" + (f" {speedup:.2f}x" if speedup else "")


def mean_cell(rows: list[Row], column: str) -> str:
    plain = [row for row in rows if row.case == Case(row.case.model)]
    speedups = [speedup for row in plain if (speedup := row.speedup(column))]
    return f"{statistics.geometric_mean(speedups):.2f}x over {len(speedups)}" if speedups else ""


def table(rows: list[Row], ours: str) -> list[str]:
    peers = peers_of(rows, ours)
    cells = [["model", "dispatches", *(TITLES[column] for column in (ours, *peers))]]
    cells += [
        [str(row.case), str(row.dispatches or ""), *(cell(row, c) for c in (ours, *peers))]
        for row in rows
    ]
    if peers:
        cells.append(["geometric mean", "", "", *(mean_cell(rows, peer) for peer in peers)])
    first, *rest = (max(map(len, column)) for column in zip(*cells, strict=True))
    cells.insert(1, ["-" * first, *(":".rjust(width, "-") for width in rest)])
    return [
        "| " + " | ".join([name.ljust(first), *map(str.rjust, numbers, rest)]) + " |"
        for name, *numbers in cells
    ]


def notes(rows: list[Row]) -> list[str]:
    """Where each runtime ran, and the reason for each blank."""
    places, remarks = [], []
    for row in rows:
        for column, title in TITLES.items():
            if (result := row.best(column)) is None:
                continue
            if result.device:
                places.append(f"- {title} {result.version} ran on {result.device}.")
            if remark := result.problem or result.note:
                remarks.append(f"- {title}, {row.case}: {remark}")
    return list(dict.fromkeys(places + remarks))


def markdown(rows: list[Row]) -> str:
    lines = []
    for ours, caption in CAPTIONS.items():
        lines += [caption, "", *table(rows, ours), ""]
    return "\n".join([*lines, LEGEND, "", *notes(rows)])
