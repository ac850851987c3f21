"""The manual's examples, and small stand-ins for the files that they name."""

import re
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from PIL import Image

from small_models import port

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", PAGES[page].read_text(), re.MULTILINE | re.DOTALL)
    return [code for tag, code in found if tag == language]


def run_python(page):
    """A page's blocks continue each other."""
    namespace = {}
    for code in blocks(page, "python"):
        exec(compile(code, page, "exec"), namespace)


def save(path, nodes, inputs, outputs, **weights):
    tensors = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph([helper.make_node(*n) for n in nodes], "g", inputs, outputs, tensors)
    path.parent.mkdir(exist_ok=True)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def write_stand_ins(folder):
    rng = np.random.default_rng(0)
    for name, x in [("resnet50", "input"), ("model", "image"), ("models/one", "image")]:
        nodes = [
            ("GlobalMaxPool", [x], ["pooled"]),
            ("Flatten", ["pooled"], ["flat"]),
            ("MatMul", ["flat", "w"], ["logits"]),
        ]
        ports = [port(x, ["batch", 3, 224, 224])], [port("logits", ["batch", 10])]
        save(folder / f"{name}.onnx", nodes, *ports, w=rng.random((3, 10), np.float32))
    for name, axes in [("bert", ["batch", "seq"]), ("minilm", ["batch_size", "sequence_length"])]:
        ports = [port("input_ids", axes, "int64")], [port("vectors", [*axes, 4])]
        nodes = [("Gather", ["table", "input_ids"], ["vectors"])]
        save(folder / f"{name}.onnx", nodes, *ports, table=rng.random((8, 4), np.float32))
    np.save(folder / "cat.npy", rng.random((1, 3, 224, 224), np.float32))
    Image.new("RGB", (40, 30), "orange").save(folder / "cat.jpg")
