"""Fit the weights of src/kernels/tile_cost.cpp to tables from tile_sweep.

python bench/fit_tiles.py coopmat|fma|depthwise tiles.csv...
"""

import csv
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

Floats = NDArray[np.float64]

EMPTY_DISPATCH_NS = 3000.0
# The fit chooses softly: all tiles within about this ratio of the cheapest have a chance.
SOFTNESSES = (0.06, 0.02)
# How much it matters that predictions are right: relative to the kernel's other tiles, and at all.
RELATIVE_WEIGHT = 0.7
ABSOLUTE_WEIGHT = 0.15


class Table:
    """Trials of tiles. Their terms are in three groups: throughput, latency and serial."""

    def __init__(self, rows: list[dict[str, str]]) -> None:
        sizes = [len(group.split()) for group in rows[0]["terms"].split("|")]
        self.group = np.repeat(range(3), sizes)
        terms = np.array([r["terms"].replace("|", " ").split() for r in rows], dtype=np.float64)
        self.scale = EMPTY_DISPATCH_NS / np.maximum(terms.mean(axis=0), 1e-3)
        self.terms = terms * self.scale
        self.times = np.array([1000 * float(row["us"]) for row in rows])
        _, self.kernel = np.unique([row["name"] for row in rows], return_inverse=True)
        self.trials = np.bincount(self.kernel)[self.kernel]
        self.slowdown = self.times / self.least(self.times)

    def least(self, values: Floats) -> Floats:
        """For each trial, the least value among those of its kernel."""
        least = np.full(self.kernel.max() + 1, np.inf)
        np.minimum.at(least, self.kernel, values)
        return least[self.kernel]

    def total(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.kernel, values)[self.kernel], dtype=np.float64)

    def predict(self, weights: Floats) -> tuple[Floats, Floats]:
        """The times, and their derivatives by each weight."""
        throughput, latency, serial = (self.terms @ (weights * (self.group == g)) for g in range(3))
        overlapped = np.hypot(throughput, latency)
        slopes = np.stack([throughput, latency, overlapped], axis=1) / overlapped[:, None]
        return EMPTY_DISPATCH_NS + overlapped + serial, self.terms * slopes[:, self.group]

    def loss(self, logarithms: Floats, softness: float) -> tuple[float, Floats]:
        """How slow the chosen tiles are and how wrong the predictions, with the gradient."""
        predicted, derivatives = self.predict(np.exp(logarithms))
        chance = (self.least(predicted) / predicted) ** (1 / softness)
        chance /= self.total(chance)
        regret = np.log(self.slowdown)
        error = np.log(predicted / self.times)
        relative = error - self.total(error) / self.trials
        misfit = (RELATIVE_WEIGHT * relative**2 + ABSOLUTE_WEIGHT * error**2) / self.trials
        slope = chance * (self.total(chance * regret) - regret) / softness
        slope += 2 * (RELATIVE_WEIGHT * relative + ABSOLUTE_WEIGHT * error) / self.trials
        gradient = (slope / predicted) @ derivatives * np.exp(logarithms)
        return float((chance * regret + misfit).sum()), gradient

    def mean_slowdown(self, prices: Floats) -> float:
        return float(self.slowdown[prices == self.least(prices)].mean())


def main(kind: str, paths: list[str]) -> None:
    table = Table(
        [
            row | {"name": f"{path} {row['model']} {row['kernel']}"}
            for path in paths
            for row in csv.DictReader(Path(path).read_text().splitlines())
            if row["kind"] == kind
        ]
    )
    logarithms = np.full(len(table.group), -3.0)
    for softness in SOFTNESSES:
        bounds = [(-12, 3)] * len(logarithms)
        logarithms = minimize(table.loss, logarithms, (softness,), jac=True, bounds=bounds).x
    weights = np.exp(logarithms)
    for group, name in enumerate(("throughput", "latency", "serial")):
        print(name, *(f"{w:.3g}" for w in (weights * table.scale)[table.group == group]))
    # The sweep lists each kernel's tiles in the order of the present weights.
    places = np.arange(len(table.times), dtype=np.float64)
    fitted = table.mean_slowdown(table.predict(weights)[0] + places * 1e-9)
    print(
        f"{table.kernel.max() + 1} kernels; the chosen tile takes {fitted:.3f} times the best one's"
        f" time on average, and {table.mean_slowdown(places):.3f} with the present weights"
    )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
