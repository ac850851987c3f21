"""Valid inputs for the fuzzers to start from.

python fuzz_seeds.py FOLDER    # writes FOLDER/layout, FOLDER/npy and FOLDER/onnx
"""

import io
import sys
from pathlib import Path

import numpy as np

from test_onnx_backend import CASES, PLAIN, model_of

LARGEST_SEED = 1500


def layouts():
    texts = ["*", "NHWC[a=32]", "NC[p=4]HW", "N[p=2]*[a=6][p=4]w", "O[coopmat:16x16][b:c]I"]
    return [text.encode() for text in texts]


def npy_files():
    for dtype in ["<f4", ">f8", "<f2", "|b1", "<i8", ">u2"]:
        table = np.arange(6).reshape(2, 3).astype(dtype)
        for version, array in enumerate([table, table.T, table[0, 0, ...]], 1):
            file = io.BytesIO()
            np.lib.format.write_array(file, array, (version, 0))
            yield file.getvalue()


def onnx_files():
    """The small models among ONNX's own tests, which have every operator."""
    files = (model_of(CASES[name]).SerializeToString() for name in PLAIN)
    return [file for file in files if len(file) <= LARGEST_SEED]


SEEDS = {"layout": layouts, "npy": npy_files, "onnx": onnx_files}


def write(parser, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[parser]()):
        (folder / f"seed_{number}").write_bytes(seed)


if __name__ == "__main__":
    for name in SEEDS:
        write(name, Path(sys.argv[1], name))
