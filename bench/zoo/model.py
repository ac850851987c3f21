"""What the benchmark needs to know about an architecture."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

SEED = 0

Inputs = dict[str, Tensor]
Axes = dict[str, dict[int, str]]


@dataclass(frozen=True)
class Model:
    """One architecture: how to build it, feed it and name its outputs."""

    build: Callable[[], nn.Module]
    make_inputs: Callable[..., Inputs]  # takes the sizes as keyword arguments
    sizes: Mapping[str, int]  # the example shape
    other_sizes: Mapping[str, int]  # a second shape, for dynamic exports
    dynamic_axes: Axes  # input name -> axis -> symbol
    outputs: Sequence[str]
    convolutional: bool = False

    def module(self) -> nn.Module:
        """The network in eval mode, with the same weights on every call."""
        torch.manual_seed(SEED)
        with torch.no_grad():
            return self.build().eval().requires_grad_(False)

    def inputs(self, **sizes: int) -> Inputs:
        """Example inputs in the order of `forward`; keywords override the example sizes."""
        torch.manual_seed(SEED + 1)
        return self.make_inputs(**{**self.sizes, **sizes})


def as_tuple(outputs: Tensor | Sequence[Tensor]) -> tuple[Tensor, ...]:
    return (outputs,) if isinstance(outputs, Tensor) else tuple(outputs)
