"""The benchmark's results as a chart: how many times as fast pumice is as each peer."""

from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from results import HOST_TO_HOST, RESIDENT, TITLES, Row, peers_of

PANELS = {RESIDENT: "Tensors on the device", HOST_TO_HOST: "Host arrays in and out, on Vulkan"}

# These stay apart for the colour-blind, and in grey.
MARKS = {
    "graph": ("#56b4e9", "o"),
    "compile": ("#009e73", "s"),
    "frozen": ("#d55e00", "D"),
    "webgpu": ("#0072b2", "^"),
    "ncnn": ("#e69f00", "v"),
}


def draw_panel(axes: Any, rows: list[Row], ours: str) -> None:
    for peer in peers_of(rows, ours):
        colour, marker = MARKS[peer]
        speedups = [row.speedup(peer) or float("nan") for row in rows]
        axes.plot(speedups, range(len(rows)), marker, color=colour, label=TITLES[peer])
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_title(PANELS[ours], fontsize="medium")
    axes.grid(color="#e4e4e4")
    axes.spines[["top", "right"]].set_visible(False)


def draw(rows: list[Row], path: Path) -> bool:
    """The suffix of `path` chooses the format. False if there is nothing to compare."""
    panels = [o for o in PANELS if any(row.speedup(p) for row in rows for p in peers_of(rows, o))]
    if not panels:
        return False
    figure = Figure(figsize=(9, 1.8 + 0.26 * len(rows)), layout="constrained")
    (all_axes,) = figure.subplots(1, len(panels), sharey=True, squeeze=False)
    for axes, ours in zip(all_axes, panels, strict=True):
        draw_panel(axes, rows, ours)
    all_axes[0].set_yticks(range(len(rows)), [str(row.case) for row in rows])
    all_axes[0].set_ylim(len(rows) - 0.5, -0.5)
    device = next(result.device for row in rows for result in row.results if result.device)
    figure.suptitle(f"How many times as fast pumice is, on {device}")
    figure.legend(loc="outside lower center", ncols=len(MARKS), frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
    return True
