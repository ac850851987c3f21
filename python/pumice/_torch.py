"""PyTorch modules, by way of PyTorch's own ONNX exporter. This file imports torch."""

# The type checker does not read PyTorch, so to it nn.Module is Any.
# mypy: allow-subclassing-any

import tempfile
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.export.graph_signature import OutputKind
from torch.utils import _pytree as pytree

from pumice._arrays import numpy_dtype
from pumice._errors import InputError, UnsupportedError
from pumice._session import Session

# Each holds its own copy of the weights.
_MOST_SESSIONS = 8


class _Results:
    """An ONNX model gives only a list of tensors. This remembers the rest of a module's results."""

    def flatten(self, module: torch.nn.Module, args: Any, results: Any) -> tuple[Any, ...]:
        leaves, self._tree = pytree.tree_flatten(results)
        computed = (torch.Tensor, torch.SymInt)
        self._fixed = {i: leaf for i, leaf in enumerate(leaves) if not isinstance(leaf, computed)}
        return tuple(leaf for leaf in leaves if isinstance(leaf, computed))

    def restore(self, outputs: Iterator[torch.Tensor]) -> Any:
        places = range(self._tree.num_leaves)
        leaves = [self._fixed[i] if i in self._fixed else next(outputs) for i in places]
        return pytree.tree_unflatten(leaves, self._tree)


class TorchSession(Session):
    """A Session that can also be called as its module was, with and for PyTorch's tensors."""

    def __init__(
        self, module: torch.nn.Module, example: tuple[Any, ...], dynamic_shapes: Any, **options: Any
    ) -> None:
        self._results = _Results()
        with module.register_forward_hook(self._results.flatten):
            program = _export(module, example, dynamic_shapes)
        # The Session maps the files, and a mapping outlives its file's name.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            program.save(Path(folder, "model.onnx"), external_data=True)
            super().__init__(Path(folder, "model.onnx"), **options)
        self._signature = _signature(example)
        self._input_names = [port.name for port in self.get_inputs()]

    def __call__(self, *args: Any) -> Any:
        """The results are on the device of the first tensor, and have no gradients."""
        if _signature(args) != self._signature:
            raise InputError("the arguments differ from the example's in more than their tensors")
        tensors = [leaf for leaf in pytree.tree_leaves(args) if torch.is_tensor(leaf)]
        feeds = dict(zip(self._input_names, map(_to_numpy, tensors), strict=True))
        place = tensors[0].device if tensors else "cpu"
        return self._results.restore(_to_torch(array).to(place) for array in self.run(None, feeds))


def _export(module: torch.nn.Module, example: tuple[Any, ...], dynamic_shapes: Any) -> Any:
    try:
        with torch.no_grad():
            program = torch.onnx.export(
                module, example, dynamic_shapes=dynamic_shapes, dynamo=True, verbose=False
            )
    except ImportError as error:
        raise UnsupportedError(f"PyTorch's exporter needs onnxscript: {error}") from error
    for spec in program.exported_program.graph_signature.output_specs:
        if spec.kind != OutputKind.USER_OUTPUT:
            raise UnsupportedError(
                f"the module changes '{spec.target}' in place, which pumice cannot do; "
                "if it is training, call .eval() first"
            )
    return program


def _signature(args: tuple[Any, ...]) -> object:
    """What an export takes as fixed: the nesting, and all that is not a tensor."""
    leaves, tree = pytree.tree_flatten(args)
    return tree, [torch.Tensor if torch.is_tensor(leaf) else leaf for leaf in leaves]


def _to_numpy(tensor: torch.Tensor) -> NDArray[Any]:
    if tensor.dtype == torch.bfloat16:
        return _to_numpy(tensor.view(torch.int16)).view(numpy_dtype("bfloat16"))
    return np.asarray(tensor.numpy(force=True))


def _to_torch(array: NDArray[Any]) -> torch.Tensor:
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _is_input(arg: Any) -> bool:
    """Dynamo passes a module's parameters and buffers as arguments too, and marks them."""
    is_weight = isinstance(arg, torch.nn.Parameter) or hasattr(arg, "_dynamo_static_input_type")
    return bool(torch.is_tensor(arg)) and not is_weight


def _key(arg: Any) -> Hashable:
    """Equal for two arguments if one Session serves both."""
    if _is_input(arg):
        return arg.dtype, arg.shape
    if torch.is_tensor(arg):
        return id(arg), arg.data_ptr(), 0 if arg.is_inference() else arg._version
    return type(arg).__name__, arg


class _Specialised(torch.nn.Module):
    """A traced graph with all its arguments but the inputs filled in."""

    def __init__(self, graph: Callable[..., Any], args: Sequence[Any]) -> None:
        super().__init__()
        self._graph = graph
        self._is_input = [_is_input(arg) for arg in args]
        for index, arg in enumerate(args):
            if not torch.is_tensor(arg):
                setattr(self, f"fixed{index}", arg)
            elif not _is_input(arg):
                self.register_buffer(f"fixed{index}", arg.detach())

    def forward(self, *inputs: torch.Tensor) -> Any:
        rest = iter(inputs)
        places = enumerate(self._is_input)
        return self._graph(
            *(next(rest) if is_input else getattr(self, f"fixed{i}") for i, is_input in places)
        )


def backend(
    graph: torch.fx.GraphModule,
    example_inputs: Sequence[Any],
    options: Mapping[str, Any] | None = None,
) -> Callable[..., Any]:
    """For torch.compile(module, backend="pumice", options={"precision": "fp16"})."""
    # Each keeps its weights alive, so that their ids are not used again.
    sessions: OrderedDict[Hashable, tuple[TorchSession, list[Any]]] = OrderedDict()

    def run(*args: Any) -> Any:
        key, inputs = tuple(map(_key, args)), tuple(filter(_is_input, args))
        if key not in sessions:
            module = _Specialised(graph, args).eval()
            weights = [arg for arg in args if not _is_input(arg)]
            sessions[key] = TorchSession(module, inputs, None, **(options or {})), weights
            if len(sessions) > _MOST_SESSIONS:
                sessions.popitem(last=False)
        sessions.move_to_end(key)
        return sessions[key][0](*inputs)

    return run
