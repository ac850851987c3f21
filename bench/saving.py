"""Writes the small models that benchmarks make for themselves."""

from collections.abc import Sequence
from pathlib import Path

import onnx
from onnx import TensorProto, helper


def save(
    path: Path,
    nodes: Sequence[onnx.NodeProto],
    inputs: dict[str, list[int]],
    weights: Sequence[TensorProto] = (),
    dtype: int = TensorProto.FLOAT,
) -> Path:
    """The last node gives the only output."""
    ports = [helper.make_tensor_value_info(name, dtype, shape) for name, shape in inputs.items()]
    result = helper.make_empty_tensor_value_info(nodes[-1].output[0])
    graph = helper.make_graph(nodes, path.stem, ports, [result], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    path.write_bytes(model.SerializeToString())
    return path
