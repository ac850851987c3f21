"""Small model files and tensors, for the tests of the pumice command."""

import io

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from command import pumice_json

CPU = ("--device", "cpu")
WEIGHTS = np.random.default_rng(0).normal(size=(32, 16)).astype(np.float32)


def port(name, shape, dtype="float32"):
    element = TensorProto.BFLOAT16 if dtype == "bfloat16" else onnx_type(dtype)
    return helper.make_tensor_value_info(name, element, shape)


def onnx_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def save_model(folder, nodes, inputs, outputs, weights=()):
    graph = helper.make_graph(nodes, "g", inputs, outputs, weights)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "model.onnx"
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def identity(folder, shape, dtype="float32", name="x"):
    nodes = [helper.make_node("Identity", [name], ["y"])]
    return save_model(folder, nodes, [port(name, shape, dtype)], [port("y", shape, dtype)])


def dense(folder, rows=16):
    nodes = [
        helper.make_node("Relu", ["x"], ["a"], "exact"),
        helper.make_node("MatMul", ["a", "w"], ["b"], "product"),
        helper.make_node("Neg", ["b"], ["y"], "after"),
    ]
    ports = [port("x", [rows, 32])], [port("y", [rows, 16])]
    return save_model(folder, nodes, *ports, [numpy_helper.from_array(WEIGHTS, "w")])


def subtraction(folder):
    nodes = [helper.make_node("Sub", ["a", "b"], ["y"])]
    return save_model(folder, nodes, [port("a", [2]), port("b", [2])], [port("y", [2])])


def save_tensor(path, array, name=""):
    path.parent.mkdir(exist_ok=True)
    onnx.save_tensor(numpy_helper.from_array(array, name), path)
    return path


def add_data_set(model, number, x, y):
    save_tensor(model.parent / f"test_data_set_{number}/input_0.pb", x)
    save_tensor(model.parent / f"test_data_set_{number}/output_0.pb", y)


def npy_bytes(array, version=None):
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, array, version)
    return buffer.getvalue()


def run_on_cpu(model, *arguments):
    report = pumice_json("run", model, *CPU, "-o", model.parent / "out", *arguments)
    return [np.load(output["file"]) for output in report["outputs"]]


def floats(*values):
    return np.array(values, np.float32)
