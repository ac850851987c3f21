"""The way in from PyTorch, which is imported only when it is used."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pumice._torch import TorchSession


def from_torch(
    module: Any, example_inputs: Any, *, dynamic_shapes: Any = None, **options: Any
) -> "TorchSession":
    """A Session of a torch.nn.Module, with its weights as they are now.

    It can also be called as the module is, with and for PyTorch's tensors.

    Args:
        module: Put it in eval mode first.
        example_inputs: Its positional arguments, or its one tensor.
        dynamic_shapes: As for torch.onnx.export, such as ({0: "batch"},). Other sizes are fixed.
        options: As for a Session.
    """
    from pumice._torch import TorchSession

    is_many = isinstance(example_inputs, tuple | list)
    example = tuple(example_inputs) if is_many else (example_inputs,)
    return TorchSession(module, example, dynamic_shapes, **options)
