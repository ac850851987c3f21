"""How near single large kernels come to the device's arithmetic and bandwidth."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from saving import save

SIDE = 4096
CHAIN_SIDE = 8192
WIDE = 14336
# So many that even in int4 they are four times an H100's cache.
MATRICES = 6


def pumice(command: str, model: Path, *options: str) -> Any:
    return json.loads(subprocess.check_output(["pumice", command, model, "--json", *options]))


def seconds(model: Path, *options: str) -> float:
    return float(pumice("bench", model, *options)["resident_ms"]) / 1e3


def product(folder: Path) -> None:
    nodes = [helper.make_node("MatMul", ["a", "b"], ["c"])]
    for name, dtype in {"fp16": TensorProto.FLOAT16, "fp32": TensorProto.FLOAT}.items():
        model = save(folder / "product.onnx", nodes, dict.fromkeys("ab", [SIDE] * 2), dtype=dtype)
        print(f"{SIDE}^3 in {name}: {2 * SIDE**3 / seconds(model) / 1e12:.1f} TFLOP/s")


def chain(folder: Path) -> None:
    steps = [("Mul", "x", "x"), ("Add", "t0", "x"), ("Tanh", "t1"), ("Mul", "t2", "x")]
    nodes = [helper.make_node(op, inputs, [f"t{i}"]) for i, (op, *inputs) in enumerate(steps)]
    model = save(folder / "chain.onnx", nodes, {"x": [CHAIN_SIDE] * 2})
    print(f"element-wise chain: {8 * CHAIN_SIDE**2 / seconds(model) / 1e12:.2f} TB/s")
    print(f"the roofline of `pumice profile`: {pumice('profile', model)['roofline']}")


def matrix_vector(folder: Path) -> None:
    """Each product waits for the one before, as in a decoder, so they widen and narrow in turn."""
    matrix = np.random.default_rng(0).standard_normal(SIDE * WIDE, np.float32) / np.sqrt(WIDE)
    halves = matrix.astype(np.float16)
    nodes, weights = [], []
    for i in range(MATRICES):
        shape = (WIDE, SIDE) if i % 2 else (SIDE, WIDE)
        weights.append(numpy_helper.from_array(np.roll(halves, i).reshape(shape), f"w{i}"))
        nodes.append(helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"x{i + 1}"]))
    model = save(folder / "vector.onnx", nodes, {"x0": [1, SIDE]}, weights, TensorProto.FLOAT16)
    for kind, bits in {"model": 16, "int8": 8.5, "int4": 4.5}.items():
        times = pumice("bench", model, "--weights", kind)
        each, launched = (1e3 * times[key] / MATRICES for key in ("gpu_ms", "resident_ms"))
        print(
            f"{SIDE} x {WIDE} with weights={kind}: {each:.1f} us on the device, "
            f"{SIDE * WIDE * bits / 8 / each / 1e6:.2f} TB/s; {launched:.1f} us with the launch"
        )


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for measure in (product, chain, matrix_vector):
            measure(Path(folder))


if __name__ == "__main__":
    main()
