"""Image classifiers."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from zoo.model import Inputs, Model
from zoo.weights import calibrate, randomize


def pictures(batch: int, height: int = 224, width: int = 224) -> Tensor:
    """Noise with structure at several scales, so that pooled features differ between images."""
    octaves = [
        functional.interpolate(torch.randn(batch, 3, n, n), size=(height, width), mode="bilinear")
        for n in (2, 8, 32)
    ]
    return functional.instance_norm(
        torch.stack(octaves).sum(0) + 0.6 * torch.randn(batch, 3, height, width)
    )


def image_inputs(batch: int, height: int = 224, width: int = 224) -> Inputs:
    return {"image": pictures(batch, height, width)}


def damp_inverted_residuals(net: nn.Module) -> None:
    """Tame MobileNet-style blocks, whose gates otherwise let some inputs grow without bound."""
    for name, layer in net.named_modules():
        if getattr(layer, "use_res_connect", False):
            last_norm = [m for m in layer.modules() if isinstance(m, nn.BatchNorm2d)][-1]
            last_norm.weight.mul_(0.3)
        elif name.endswith("fc2") and isinstance(layer, nn.Conv2d):
            layer.weight.mul_(0.5)
        elif isinstance(layer, nn.BatchNorm2d) and ".block." in name:
            layer.bias.add_(0.5)


def classifier(name: str, gains: Mapping[str, float] | None = None) -> Model:
    """A torchvision ImageNet classifier."""

    def build() -> nn.Module:
        import torchvision

        net = randomize(torchvision.models.get_model(name, weights=None), gains)
        damp_inverted_residuals(net)
        has_batch_norm = any(isinstance(m, nn.BatchNorm2d) for m in net.modules())
        return calibrate(net, pictures(8)) if has_batch_norm else net

    return Model(
        build,
        image_inputs,
        sizes={"batch": 1},
        other_sizes={"batch": 3},
        dynamic_axes={"image": {0: "batch"}},
        outputs=["logits"],
        convolutional=not name.startswith("vit"),
    )


CLASSIFIERS = {
    "resnet50": classifier("resnet50", {"bn3.weight": 0.3}),
    "mobilenet_v3_large": classifier("mobilenet_v3_large"),
    "efficientnet_b0": classifier("efficientnet_b0"),
    "convnext_tiny": classifier("convnext_tiny"),
    "vit_b16": classifier("vit_b_16", {"out_proj.weight": 0.5, "in_proj_weight": 1.4}),
}
