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

# The terms of CostTerms: throughput, latency, code.
GROUPS = (slice(0, 7), slice(7, 11), slice(11, 13))
EMPTY_DISPATCH_NS = 3000.0
# The fit chooses softly: all tiles within about this ratio of the cheapest have a chance.
SOFTNESS = 0.02


def predict(terms: Floats, weights: Floats) -> Floats:
    throughput, latency, code = (terms[:, group] @ weights[group] for group in GROUPS)
    return np.asarray(EMPTY_DISPATCH_NS + np.hypot(throughput, latency) + code)


def main(kind: str, paths: list[str]) -> None:
    rows = [row for path in paths for row in csv.DictReader(Path(path).read_text().splitlines())]
    rows = [row for row in rows if row["kind"] == kind]
    terms = np.array([row["terms"].split() for row in rows], dtype=np.float64)
    times = np.array([1000 * float(row["us"]) for row in rows])
    names, kernel = np.unique([f"{r['model']} {r['kernel']}" for r in rows], return_inverse=True)
    members = [np.flatnonzero(kernel == k) for k in range(len(names))]
    best = np.array([times[own].min() for own in members])

    scale = EMPTY_DISPATCH_NS / np.maximum(terms.mean(axis=0), 1)

    def loss(logarithms: Floats) -> float:
        """How slow the chosen tiles are; and a little, how wrong the predicted times."""
        predicted = np.log(predict(terms, np.exp(logarithms) * scale))
        cheapest = np.array([predicted[own].min() for own in members])
        chance = np.exp((cheapest[kernel] - predicted) / SOFTNESS)
        expected = np.bincount(kernel, chance * times) / np.bincount(kernel, chance)
        return float(np.mean(expected / best) + 0.5 * np.mean((predicted - np.log(times)) ** 2))

    weights = np.exp(minimize(loss, np.full(terms.shape[1], -2.5), method="L-BFGS-B").x) * scale
    predicted = predict(terms, weights)
    chosen = np.array([times[own[predicted[own].argmin()]] for own in members])
    present = np.array([times[own[0]] for own in members])
    for group in GROUPS:
        print("{" + ", ".join(f"{round(weight, 5):.3g}" for weight in weights[group]) + "}")
    print(
        f"{len(names)} kernels; the chosen tile takes {np.mean(chosen / best):.3f} times the best"
        f" one's time on average, and {np.mean(present / best):.3f} with the present weights"
    )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
