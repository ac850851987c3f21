"""Fit the weights of src/kernels/tile_cost.cpp to tables from tile_sweep.

python bench/fit_tiles.py tiles.csv...
"""

import csv
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Floats = NDArray[np.float64]

# The terms of CostTerms: throughput, latency, code.
GROUPS = (slice(0, 7), slice(7, 10), slice(10, 12))
EMPTY_DISPATCH_NS = 3000.0
# Only the order of one kernel's tiles matters, so most of what they share is not an error.
SHARED_ERROR_FORGIVEN = 0.7


def predict(terms: Floats, weights: Floats) -> Floats:
    throughput, latency, code = (terms[:, group] @ weights[group] for group in GROUPS)
    return np.asarray(EMPTY_DISPATCH_NS + np.hypot(throughput, latency) + code)


def main(paths: list[str]) -> None:
    rows = [row for path in paths for row in csv.DictReader(Path(path).read_text().splitlines())]
    rows = [row for row in rows if row["terms"]]
    terms = np.array([row["terms"].split() for row in rows], dtype=np.float64)
    times = np.array([1000 * float(row["us"]) for row in rows])
    names, kernel = np.unique([f"{r['model']} {r['kernel']}" for r in rows], return_inverse=True)
    members = [np.flatnonzero(kernel == k) for k in range(len(names))]
    best = np.array([times[own].min() for own in members])
    importance = (best[kernel] / times) ** 2
    scale = EMPTY_DISPATCH_NS / np.maximum(terms.mean(axis=0), 1)

    def residuals(scaled: Floats) -> Floats:
        error = np.log(predict(terms, scaled * scale) / times)
        shared = np.bincount(kernel, error * importance) / np.bincount(kernel, importance)
        return np.asarray((error - SHARED_ERROR_FORGIVEN * shared[kernel]) * importance)

    start = np.full(terms.shape[1], 0.1)
    fit = least_squares(residuals, start, bounds=(0, np.inf), loss="soft_l1", f_scale=0.05)
    weights = fit.x * scale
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
    main(sys.argv[1:])
