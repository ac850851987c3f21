"""Networks that make pictures and sound."""

# The type checker does not read PyTorch, so to it nn.Module is Any.
# mypy: allow-subclassing-any

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from zoo.classifiers import image_inputs
from zoo.model import Model
from zoo.weights import calibrate, randomize


class UNetBlock(nn.Sequential):
    def __init__(self, channels_in: int, channels_out: int) -> None:
        super().__init__()
        for channels in (channels_in, channels_out):
            self.append(nn.Conv2d(channels, channels_out, 3, padding=1))
            self.append(nn.GroupNorm(8, channels_out))
            self.append(nn.SiLU())


class UNet(nn.Module):
    """The classic five-level U-Net with GroupNorm and SiLU; sides must be multiples of 16."""

    def __init__(self, widths: Sequence[int] = (64, 128, 256, 512, 1024)) -> None:
        super().__init__()
        steps = list(pairwise(widths))
        self.stem = UNetBlock(3, widths[0])
        self.down = nn.ModuleList(UNetBlock(a, b) for a, b in steps)
        self.up = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, stride=2) for a, b in steps[::-1])
        self.merge = nn.ModuleList(UNetBlock(2 * a, a) for a, _ in steps[::-1])
        self.head = nn.Conv2d(widths[0], 3, 1)

    def forward(self, image: Tensor) -> Tensor:
        x = self.stem(image)
        skips = []
        for down in self.down:
            skips.append(x)
            x = down(functional.max_pool2d(x, 2))
        for up, merge in zip(self.up, self.merge, strict=True):
            x = merge(torch.cat([skips.pop(), up(x)], dim=1))
        return self.head(x)


def build_dcgan() -> nn.Module:
    """The DCGAN generator: a 100-element code to a 64x64 picture."""
    net = nn.Sequential()
    for a, b in ((100, 512), (512, 256), (256, 128), (128, 64)):
        stride, padding = (1, 0) if a == 100 else (2, 1)
        net.append(nn.ConvTranspose2d(a, b, 4, stride, padding, bias=False))
        net.append(nn.BatchNorm2d(b))
        net.append(nn.ReLU())
    net.append(nn.ConvTranspose2d(64, 3, 4, 2, 1, bias=False))
    net.append(nn.Tanh())
    return calibrate(randomize(net), torch.randn(16, 100, 1, 1))


class HifiGanBlock(nn.Module):
    def __init__(self, channels: int, kernel: int) -> None:
        super().__init__()
        self.dilated = nn.ModuleList(
            nn.Conv1d(channels, channels, kernel, dilation=d, padding=d * (kernel // 2))
            for d in (1, 3, 5)
        )
        self.plain = nn.ModuleList(
            nn.Conv1d(channels, channels, kernel, padding=kernel // 2) for _ in range(3)
        )

    def forward(self, x: Tensor) -> Tensor:
        for dilated, plain in zip(self.dilated, self.plain, strict=True):
            x = x + plain(functional.leaky_relu(dilated(functional.leaky_relu(x, 0.1)), 0.1))
        return x


class HifiGan(nn.Module):
    """The HiFi-GAN V1 generator with weight norm folded: 256 samples per mel frame."""

    def __init__(self) -> None:
        super().__init__()
        self.pre = nn.Conv1d(80, 512, 7, padding=3)
        self.up = nn.ModuleList()
        self.blocks = nn.ModuleList()
        for channels, rate in ((256, 8), (128, 8), (64, 2), (32, 2)):
            self.up.append(nn.ConvTranspose1d(2 * channels, channels, 2 * rate, rate, rate // 2))
            self.blocks.extend(HifiGanBlock(channels, kernel) for kernel in (3, 7, 11))
        self.post = nn.Conv1d(32, 1, 7, padding=3)

    def forward(self, mel: Tensor) -> Tensor:
        x = self.pre(mel)
        for level, up in enumerate(self.up):
            x = up(functional.leaky_relu(x, 0.1))
            a, b, c = (self.blocks[3 * level + i](x) for i in range(3))
            x = (a + b + c) / 3
        return torch.tanh(self.post(functional.leaky_relu(x)))


GENERATORS = {
    "unet": Model(
        lambda: randomize(UNet()),
        image_inputs,
        sizes={"batch": 1, "height": 256, "width": 256},
        other_sizes={"batch": 2, "height": 96, "width": 160},
        dynamic_axes={"image": {0: "batch", 2: "height", 3: "width"}},
        outputs=["prediction"],
        convolutional=True,
    ),
    "dcgan": Model(
        build_dcgan,
        lambda batch: {"code": torch.randn(batch, 100, 1, 1)},
        sizes={"batch": 1},
        other_sizes={"batch": 5},
        dynamic_axes={"code": {0: "batch"}},
        outputs=["image"],
        convolutional=True,
    ),
    "hifigan": Model(
        lambda: randomize(HifiGan(), {"post.weight": 0.5}),
        lambda batch, frames: {"mel": torch.randn(batch, 80, frames)},
        sizes={"batch": 1, "frames": 128},
        other_sizes={"batch": 2, "frames": 45},
        dynamic_axes={"mel": {0: "batch", 2: "frames"}},
        outputs=["audio"],
        convolutional=True,
    ),
}
