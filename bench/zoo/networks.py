"""Architectures with traits that torchvision's models lack."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation, Permute


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def _double_conv(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        Conv2dNormActivation(inputs, outputs), Conv2dNormActivation(outputs, outputs)
    )


class UNet(nn.Module):
    """A segmenter whose decoder enlarges by transposed convolution or by bilinear resize."""

    def __init__(self, *, transposed: bool) -> None:
        super().__init__()
        widths = (16, 32, 64, 128, 256)
        self.stem = _double_conv(3, widths[0])
        self.down = nn.ModuleList(_double_conv(a, b) for a, b in pairwise(widths))
        self.enlarge = nn.ModuleList()
        self.up = nn.ModuleList()
        for wide, narrow in pairwise(reversed(widths)):
            if transposed:
                self.enlarge.append(nn.ConvTranspose2d(wide, narrow, 2, stride=2))
            else:
                self.enlarge.append(nn.Upsample(scale_factor=2, mode="bilinear"))
            self.up.append(_double_conv(narrow + (narrow if transposed else wide), narrow))
        self.head = nn.Conv2d(widths[0], 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        skips = []
        for down in self.down:
            skips.append(x)
            x = down(functional.max_pool2d(x, 2))
        for enlarge, up in zip(self.enlarge, self.up, strict=True):
            x = up(torch.cat([skips.pop(), enlarge(x)], dim=1))
        return self.head(x)


def _classifier_1d(width: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(width, 35)]


def waveform_cnn() -> nn.Module:
    """Dense 1-D convolutions over a second of raw audio."""
    layers = [nn.Conv1d(1, 64, 80, stride=4), nn.BatchNorm1d(64), nn.ReLU()]
    for narrow, wide in pairwise((64, 64, 128, 256, 512)):
        layers.append(nn.MaxPool1d(4))
        for inputs in (narrow, wide):
            layers += [nn.Conv1d(inputs, wide, 3, padding=1), nn.BatchNorm1d(wide), nn.ReLU()]
    return nn.Sequential(*layers, *_classifier_1d(512))


def matchboxnet() -> nn.Module:
    """Long depthwise 1-D convolutions over a spectrogram of 64 bands."""

    def separable(
        inputs: int, outputs: int, size: int, stride: int = 1, dilation: int = 1
    ) -> nn.Module:
        padding = size // 2 * dilation
        return nn.Sequential(
            nn.Conv1d(inputs, inputs, size, stride, padding, dilation, groups=inputs, bias=False),
            nn.Conv1d(inputs, outputs, 1, bias=False),
            nn.BatchNorm1d(outputs),
        )

    layers = [separable(64, 128, 11, stride=2), nn.ReLU()]
    for size in (13, 15, 17, 19, 21, 23):
        block = Residual(separable(128, 128, size), nn.ReLU(), separable(128, 128, size))
        layers += [block, nn.ReLU()]
    layers += [separable(128, 256, 29, dilation=2), nn.ReLU()]
    return nn.Sequential(*layers, *_classifier_1d(256))


def mobilefacenet() -> nn.Module:
    """A face embedder for 112 x 112 crops: inverted residuals with PReLU."""

    def linear(inputs: int, outputs: int, size: int, **options: int) -> nn.Module:
        return Conv2dNormActivation(inputs, outputs, size, activation_layer=None, **options)

    def prelu(inputs: int, outputs: int, size: int, **options: int) -> nn.Module:
        return nn.Sequential(linear(inputs, outputs, size, **options), nn.PReLU(outputs))

    def bottleneck(inputs: int, hidden: int, outputs: int, stride: int) -> list[nn.Module]:
        depthwise = prelu(hidden, hidden, 3, stride=stride, groups=hidden)
        return [prelu(inputs, hidden, 1), depthwise, linear(hidden, outputs, 1)]

    layers = [prelu(3, 64, 3, stride=2), prelu(64, 64, 3, groups=64)]
    for inputs, hidden, width, repeats in ((64, 128, 64, 4), (64, 256, 128, 6), (128, 512, 128, 2)):
        layers += bottleneck(inputs, hidden, width, 2)
        layers += [Residual(*bottleneck(width, 2 * width, width, 1)) for _ in range(repeats)]
    layers += [prelu(128, 512, 1), linear(512, 512, 7, groups=512, padding=0), linear(512, 128, 1)]
    return nn.Sequential(*layers, nn.Flatten())


class GruDenoiser(nn.Module):
    """Two GRU layers that predict a gain for each bin of each spectrogram frame."""

    BINS = 161

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(self.BINS, 256)
        self.gru = nn.GRU(256, 256, num_layers=2, batch_first=True)
        self.gains = nn.Sequential(
            nn.Linear(256, 384), nn.ReLU(), nn.Linear(384, self.BINS), nn.Sigmoid()
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.gains(self.gru(self.embed(x))[0])


class CouplingFlow(nn.Module):
    """A normalising flow over 16 numbers: hundreds of nodes, each with almost no work."""

    def __init__(self) -> None:
        super().__init__()
        self.couplings = nn.ModuleList(
            nn.Sequential(
                nn.Linear(8, 32), nn.SiLU(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 16)
            )
            for _ in range(40)
        )

    def forward(self, x: Tensor) -> Tensor:
        for coupling in self.couplings:
            kept, changed = x.chunk(2, dim=1)
            log_scale, shift = coupling(kept).chunk(2, dim=1)
            x = torch.cat([changed * torch.exp(0.5 * torch.tanh(log_scale)) + shift, kept], dim=1)
        return x


class ChannelsLastSsd(nn.Module):
    """A detector laid out as tf2onnx leaves a TensorFlow model.

    Tensors are [batch, height, width, channels] between blocks, so transposes surround the
    convolutions, and a stride of 2 pads only the bottom and the right.
    """

    STAGES = ((24, 2), (40, 2), (80, 3), (160, 3))

    def __init__(self) -> None:
        super().__init__()
        self.stem = self._block(self._conv(3, 16, 3, stride=2))
        self.stages = nn.ModuleList()
        inputs = 16
        for width, repeats in self.STAGES:
            rest = (Residual(self._inverted(width, width, 1)) for _ in range(repeats))
            self.stages.append(nn.Sequential(self._inverted(inputs, width, 2), *rest))
            inputs = width
        self.heads = nn.ModuleList(self._block(nn.Conv2d(w, 3 * 25, 1)) for w, _ in self.STAGES[1:])

    @staticmethod
    def _block(*layers: nn.Module) -> nn.Module:
        return nn.Sequential(Permute([0, 3, 1, 2]), *layers, Permute([0, 2, 3, 1]))

    @staticmethod
    def _conv(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> nn.Module:
        padding = size // 2 if stride == 1 else 0
        conv = Conv2dNormActivation(
            inputs, outputs, size, stride, padding, groups, activation_layer=nn.ReLU6
        )
        return conv if stride == 1 else nn.Sequential(nn.ZeroPad2d((0, 1, 0, 1)), conv)

    def _inverted(self, inputs: int, outputs: int, stride: int) -> nn.Module:
        hidden = 4 * inputs
        return self._block(
            self._conv(inputs, hidden, 1),
            self._conv(hidden, hidden, 3, stride, groups=hidden),
            Conv2dNormActivation(hidden, outputs, 1, activation_layer=None),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.stages[0](self.stem(x))
        anchors = []
        for stage, head in zip(self.stages[1:], self.heads, strict=True):
            x = stage(x)
            anchors.append(head(x).reshape(1, -1, 25))
        return torch.cat(anchors, dim=1)
