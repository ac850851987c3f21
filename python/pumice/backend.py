"""The `onnx.backend` interface.

import pumice.backend
(y,) = pumice.backend.prepare(model).run([x])
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx.backend import base

from pumice._errors import InputError, UnsupportedError
from pumice._session import Session

__all__ = ["is_compatible", "prepare", "run_model", "run_node", "supports_device"]


class _PreparedModel(base.BackendRep):
    def __init__(self, session: Session) -> None:
        self._session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes one array, a list in the order of the model's inputs, or a dict by name."""
        if kwargs:
            raise InputError(f"run takes no options, but got {', '.join(kwargs)}")
        feeds = _by_name([port.name for port in self._session.get_inputs()], inputs)
        names = [port.name for port in self._session.get_outputs()]
        return base.namedtupledict("Outputs", names)(*self._session.run(None, feeds))


def supports_device(device: str) -> bool:
    """ONNX's "CPU" says where the arrays are. Which device computes is up to pumice."""
    return device == "CPU"


def is_compatible(model: onnx.ModelProto, device: str = "CPU", **options: Any) -> bool:
    """Whether pumice has the model's opset, types and operators."""
    try:
        prepare(model, device, **options)
    except UnsupportedError:
        return False
    return True


def prepare(model: onnx.ModelProto, device: str = "CPU", **options: Any) -> base.BackendRep:
    """`options` are those of Session. So is `device`, except that "CPU" leaves the choice open."""
    return _PreparedModel(Session(model, device=None if device == "CPU" else device, **options))


def run_model(
    model: onnx.ModelProto, inputs: Any, device: str = "CPU", **options: Any
) -> tuple[Any, ...]:
    """Prepares the model and runs it once."""
    return prepare(model, device, **options).run(inputs)


def run_node(
    node: onnx.NodeProto,
    inputs: Any,
    device: str = "CPU",
    outputs_info: object = None,
    opset_version: int | None = None,
    **options: Any,
) -> tuple[Any, ...]:
    """Runs one operator, of the newest opset by default. `outputs_info` is not needed."""
    given = _by_name([name for name in node.input if name], inputs)
    arrays = {name: np.asarray(value) for name, value in given.items()}
    ports = [
        onnx.helper.make_tensor_value_info(
            name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )
        for name, array in arrays.items()
    ]
    outputs = [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name]
    opset = onnx.helper.make_opsetid("", opset_version or onnx.defs.onnx_opset_version())
    graph = onnx.helper.make_graph([node], node.op_type, ports, outputs)
    model = onnx.helper.make_model(graph, opset_imports=[opset])
    return run_model(model, arrays, device, **options)


def _by_name(names: Sequence[str], inputs: Any) -> Mapping[str, ArrayLike]:
    if isinstance(inputs, Mapping):
        return inputs
    values = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(values) != len(names):
        raise InputError(f"expected {len(names)} inputs ({', '.join(names)}), got {len(values)}")
    return dict(zip(names, values, strict=True))
