"""Seeded weights that keep activations near unit scale.

No bias is zero and no norm is the identity, so a dropped or misplaced term shows in the outputs.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from zoo.model import SEED

BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


def fan_in(layer: nn.Module, weight: Tensor) -> float:
    """How many products are summed into one output element."""
    if isinstance(layer, nn.ConvTranspose1d | nn.ConvTranspose2d | nn.ConvTranspose3d):
        taps = math.prod(layer.kernel_size) / math.prod(layer.stride)
        return float(layer.in_channels / layer.groups * taps)
    return float(weight[0].numel())


def randomize(net: nn.Module, gains: Mapping[str, float] | None = None) -> nn.Module:
    """Redraw all parameters; those whose name ends in a key of `gains` are scaled by its value.

    Gains below one on residual branches keep a deep random network as well conditioned as a
    trained one; without them it amplifies rounding errors or maps all tokens to the same vector.
    """
    torch.manual_seed(SEED)
    for name, param in net.named_parameters():
        path, _, leaf = name.rpartition(".")
        layer = net.get_submodule(path)
        if leaf == "weight" and param.ndim == 1:
            param.uniform_(0.75, 1.25)
        elif "bias" in leaf and param.ndim == 1:
            param.normal_(0.0, 0.05)
        elif "weight" in leaf and not isinstance(layer, nn.Embedding):
            param.normal_(0.0, fan_in(layer, param) ** -0.5)
        else:  # embeddings, class tokens, layer scales
            param.normal_(0.0, 0.5)
        for suffix, gain in (gains or {}).items():
            if name.endswith(suffix):
                param.mul_(gain)
    return net


def calibrate(net: nn.Module, sample: Tensor) -> nn.Module:
    """Set each BatchNorm's running statistics from the activations that `sample` produces.

    Only half of the mean is removed: full centring makes a deep random network chaotic.
    """

    def observe(norm: nn.Module, args: tuple[Tensor, ...]) -> None:
        x = args[0].transpose(0, 1).flatten(1)
        mean = 0.5 * x.mean(1)
        variance = (x - mean[:, None]).square().mean(1)
        norm.get_buffer("running_mean").copy_(mean)
        norm.get_buffer("running_var").copy_(0.5 * (variance + variance.mean()))

    hooks = [
        m.register_forward_pre_hook(observe) for m in net.modules() if isinstance(m, BATCH_NORMS)
    ]
    net.eval()(sample)
    for hook in hooks:
        hook.remove()
    return net
