"""What is raced: for each job, PyTorch's module and Foveal's function for the same work."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision import models

import foveal
from bench.zoo import Tensors, feeds
from bench.zoo.export import export, imitate_training

Precision = Literal["f32", "fast"]


@dataclass(frozen=True)
class Job:
    module: nn.Module
    feed: Tensors
    # Makes Foveal's call for a device, where its result lies.
    prepare: Callable[[str, Precision], Callable[[], Any]]
    # Whether each call uploads the feed. Otherwise it lies on the device already.
    uploads: bool = False


class EncoderLayer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.expand = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width, eps=1e-12) for _ in range(2))

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        query, key, value = (
            project(x).reshape(*x.shape[:2], self.heads, -1).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        attended = functional.scaled_dot_product_attention(query, key, value, bias)
        x = self.norms[0](x + self.mix(attended.transpose(1, 2).reshape(x.shape)))
        return self.norms[1](x + self.expand(x))


class MiniLm(nn.Module):
    """BERT at the size of all-MiniLM-L6-v2. It never waits for the host, so a graph can hold it."""

    def __init__(self, width: int = 384) -> None:
        super().__init__()
        self.words, self.places, self.kinds = (nn.Embedding(n, width) for n in (30_522, 512, 2))
        self.norm = nn.LayerNorm(width, eps=1e-12)
        self.layers = nn.ModuleList(EncoderLayer(width, heads=12) for _ in range(6))

    def forward(self, ids: Tensor, mask: Tensor, kinds: Tensor) -> Tensor:
        x = self.norm(self.words(ids) + self.kinds(kinds) + self.places.weight[: ids.shape[1]])
        bias = (1 - mask[:, None, None].to(x.dtype)) * -1e4
        for layer in self.layers:
            x = layer(x, bias)
        return x


class Letterbox(nn.Module):
    """From NV12 in BT.601's limited range to a square of RGB from 0 to 1."""

    SIDE, FILL = 640, 114

    def forward(self, frames: Tensor) -> Tensor:
        count, height, width = len(frames), frames.shape[1] * 2 // 3, frames.shape[2]
        # Each block of 2 x 2 pixels shares its chroma, by broadcasting.
        blocks = frames[:, :height].reshape(count, height // 2, 2, width // 2, 2)
        pairs = frames[:, height:].reshape(count, height // 2, 1, width // 2, 1, 2)
        y = (blocks - 16.0) * (1 / 219)
        u, v = ((pairs - 128.0) * (1 / 224)).unbind(-1)
        red, blue = 1.402 * v, 1.772 * u
        green = (0.299 * red + 0.114 * blue) * (-1 / 0.587)
        rgb = (y[:, None] + torch.stack([red, green, blue], dim=1)).clamp_(0, 1)
        rows = round(height * self.SIDE / width)
        small = functional.interpolate(
            rgb.reshape(count, 3, height, width), (rows, self.SIDE), mode="bilinear"
        )
        top = (self.SIDE - rows) // 2
        return functional.pad(small, (0, 0, top, self.SIDE - rows - top), value=self.FILL / 255)


def network(module: nn.Module, feed: Tensors) -> Job:
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        export(module, feed, path, torchscript=True, output_names=["output"], opset_version=17)
        source = path.read_bytes()

    def prepare(device: str, precision: Precision) -> Callable[[], Any]:
        model = foveal.load(source, device=device, precision=precision)
        inputs = {name: foveal.to_device(array, device) for name, array in feed.items()}
        return lambda: model.run(inputs, output_device=device)["output"]

    return Job(module, feed, prepare)


def classifier(create: Callable[[], nn.Module], batch: int) -> Job:
    images = feeds.noise(max(batch, 2), 3, 224, 224)
    module = create()
    for name, scale in module.named_parameters():
        # As training does, this damps the branches. Otherwise a deep network with random weights
        # magnifies any rounding, and no two runtimes agree.
        if name.endswith(("bn3.weight", "conv.3.weight")):
            nn.init.constant_(scale, 0.2)
    imitate_training(module, images[:2])
    return network(module, {"input": images[:batch]})


def minilm(batch: int) -> Job:
    feed = feeds.bert_tokens(batch, 128)
    feed["attention_mask"][1::2, 96:] = 0
    module = MiniLm()
    for parameter in module.parameters():
        if parameter.ndim == 1:  # An exporter would merge those that are equal.
            parameter.data += 0.05 * torch.randn_like(parameter)
    return network(module, feed)


def nv12(batch: int) -> Job:
    frames = np.random.default_rng(0).integers(16, 236, (batch, 1080 * 3 // 2, 1920), np.uint8)
    if torch.cuda.is_available():
        frames = torch.from_numpy(frames).pin_memory().numpy()

    def prepare(device: str, _: Precision) -> Callable[[], Any]:
        preprocess = foveal.Preprocess(
            format="nv12",
            size=Letterbox.SIDE,
            fit="letterbox",
            fill=Letterbox.FILL,
            std=255,
            device=device,
        )
        return partial(preprocess, list(frames), output_device=device)

    return Job(Letterbox(), {"frames": frames}, prepare, uploads=True)


JOBS: dict[str, Callable[[int], Job]] = {
    "resnet50": partial(classifier, models.resnet50),
    "mobilenet_v2": partial(classifier, models.mobilenet_v2),
    "minilm": minilm,
    "nv12": nv12,
}
