"""How the cost of loading a model grows with its nodes and with its weights.

    ./dev exec python bench/load_scaling.py [CASE...] [--shrink N] [any option of pumice]

Each case is loaded by `pumice compile` at a size of next to nothing, at its own size, and at ten
times that. Each figure is the median of three loads, each with an empty cache. The second ratio is
of what the last two sizes cost beyond the first, so that the start of the process and of the driver
cannot hide anything.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from saving import save

ROUNDS = 3
WIDTH = 32
MATRIX_SIDE = 2752  # 30 MB in float32
MEGABYTE = 1e6


class Model:
    """A graph under construction, from one matrix to one result."""

    def __init__(self, folder: Path, width: int = WIDTH) -> None:
        self.folder = folder
        self.width = width
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.rng = np.random.default_rng(0)

    def op(self, operator: str, *inputs: str) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name]))
        return name

    def weight(self, rank: int) -> str:
        values = self.rng.random([self.width] * rank, np.float32) / self.width
        self.weights.append(numpy_helper.from_array(values, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def external_weight(self, values: np.ndarray) -> str:
        name = f"w{len(self.weights)}"
        weight = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=values.shape)
        weight.data_location = TensorProto.EXTERNAL
        with (self.folder / "weights.bin").open("ab") as file:
            weight.external_data.add(key="location", value="weights.bin")
            weight.external_data.add(key="offset", value=str(file.tell()))
            file.write(values.data)
        self.weights.append(weight)
        return name

    def save(self) -> Path:
        return save(self.folder / "model.onnx", self.nodes, {"x": [8, self.width]}, self.weights)


def layers(folder: Path, nodes: int) -> Path:
    """Residual blocks, each with a norm and a product."""
    m, x = Model(folder), "x"
    while len(m.nodes) < nodes:
        normed = m.op("LayerNormalization", x, m.weight(1))
        summed = m.op("Add", m.op("MatMul", normed, m.weight(2)), m.weight(1))
        x = m.op("Add", x, m.op("Relu", summed))
    return m.save()


def chain(folder: Path, nodes: int) -> Path:
    """Element-wise operators, which all could fuse."""
    m, x = Model(folder), "x"
    while len(m.nodes) < nodes:
        x = m.op("Tanh", m.op("Add", x, m.weight(1)))
    return m.save()


def branches(folder: Path, nodes: int) -> Path:
    """Products that all read the input and so can run at once, as in an ensemble."""
    m, total = Model(folder), "x"
    while len(m.nodes) < nodes:
        branch = m.op("Relu", m.op("MatMul", "x", m.weight(2)))
        total = m.op("Add", total, m.op("MatMul", branch, m.weight(2)))
    return m.save()


def weights(folder: Path, megabytes: int) -> Path:
    """Large matrices in external data, no two alike."""
    m, x = Model(folder, MATRIX_SIDE), "x"
    matrix = m.rng.random((MATRIX_SIDE, MATRIX_SIDE), np.float32) / MATRIX_SIDE
    for _ in range(max(round(megabytes * MEGABYTE / matrix.nbytes), 1)):
        matrix *= 0.999
        x = m.op("Relu", m.op("MatMul", x, m.external_weight(matrix)))
    return m.save()


class Case(NamedTuple):
    write: Callable[[Path, int], Path]
    least: int  # the smallest size that has the kernels of the others
    size: int
    unit: str


CASES = {
    "layers": Case(layers, 20, 5000, "nodes"),
    "chain": Case(chain, 20, 5000, "nodes"),
    "branches": Case(branches, 20, 5000, "nodes"),
    "weights": Case(weights, 30, 300, "MB"),
}


def load(model: Path, options: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        # Python's own child would start with Python's peak memory.
        report = Path(folder, "usage")
        timed = ["time", "--format=%U %S %M", f"--output={report}"]
        command = [*timed, "pumice", "compile", str(model), "--cache-dir", folder, *options]
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        wall = time.perf_counter() - start
        user, system, kibibytes = map(float, report.read_text().split())
    return {"wall s": wall, "CPU s": user + system, "peak MB": kibibytes * 1024 / MEGABYTE}


def cost_of(case: Case, size: int, options: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        model = case.write(Path(folder), size)
        os.sync()  # or the system would write the model to disk while it is timed
        loads = [load(model, options) for _ in range(ROUNDS)]
    return {measure: statistics.median(each[measure] for each in loads) for measure in loads[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes by this")
    arguments, options = parser.parse_known_args()
    for name in arguments.cases or CASES:
        case = CASES[name]
        size = case.size // arguments.shrink
        sizes = [case.least, size, 10 * size]
        costs = [cost_of(case, each, options) for each in sizes]
        print(f"{name}, at {', '.join(map(str, sizes))} {case.unit}")
        for measure in costs[0]:
            least, small, large = (cost[measure] for cost in costs)
            net = (large - least) / (small - least) * (size - case.least) / (10 * size - case.least)
            print(
                f"  {measure:8}{least:9.2f}{small:9.2f}{large:9.2f}"
                f"   ratio {large / small:4.1f}, beyond the first {10 * net:4.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
