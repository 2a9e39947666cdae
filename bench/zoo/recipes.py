"""How each model of the zoo is made. A recipe writes the ONNX file and returns its input feed."""

import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import timm
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from torch import nn
from torchvision import models

from bench.zoo import TEST_DATA_FILES, Tensors, feeds, networks, quantized, transformers
from bench.zoo.export import export, imitate_training
from tools.photos import CAT, FACE, TEXT, VARIED, photo_batch

Recipe = Callable[[Path], Tensors]


def pretrained(name: str, batch: int = 1) -> Recipe:
    def build(path: Path) -> Tensors:
        feed = {"input": photo_batch(VARIED[:batch], (224, 224))}
        return export(timm.create_model(name, pretrained=True), feed, path)

    return build


def untrained(
    create: Callable[[], nn.Module],
    samples: NDArray[np.float32],
    batch: int = 1,
    *,
    torchscript: bool = False,
) -> Recipe:
    def build(path: Path) -> Tensors:
        module = create()
        imitate_training(module, samples)
        return export(module, {"input": samples[:batch]}, path, torchscript=torchscript)

    return build


def minilm(batch: int) -> Recipe:
    def build(path: Path) -> Tensors:
        shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
        return feeds.bert_tokens(batch, 128)

    return build


def from_test_data(feed: Tensors) -> Recipe:
    def build(path: Path) -> Tensors:
        source = Path(os.environ["FOVEAL_TEST_DATA"], "models", TEST_DATA_FILES[path.stem])
        shutil.copyfile(source, path)
        return feed

    return build


PHOTOS = photo_batch(VARIED, (224, 224))
LARGER_PHOTOS = photo_batch(VARIED, (256, 256))

# Both of PyTorch's exporters are in wide use, and they spell the same layer differently.
traced = partial(untrained, torchscript=True)

RECIPES: dict[str, Recipe] = {
    "resnet18": pretrained("resnet18.a1_in1k"),
    "resnet50": pretrained("resnet50.a1_in1k"),
    "vit_b16": transformers.vit,
    "mobilenet_v2": untrained(models.mobilenet_v2, PHOTOS),
    "efficientnet_b0": untrained(models.efficientnet_b0, PHOTOS),
    "squeezenet": untrained(models.squeezenet1_1, PHOTOS),
    "minilm": minilm(batch=1),
    "yunet": from_test_data({"input": photo_batch([FACE], (480, 640), 0, 1, bgr=True)}),
    "ppocr_det": from_test_data({"x": photo_batch([TEXT], (480, 640), bgr=True)}),
    "fastestdet": from_test_data({"input.1": photo_batch([CAT], (352, 352), 0, 255, bgr=True)}),
    "blazeface": from_test_data({"input": photo_batch([FACE], (128, 128), 127.5, 127.5)}),
    "ppocr_rec": from_test_data({"x": photo_batch([TEXT], (32, 320), 127.5, 127.5)}),
    "silero_vad": from_test_data(
        {
            "input": feeds.vowel(1, 64 + 512),
            "state": np.zeros((2, 1, 128), np.float32),
            "sr": np.array(feeds.SAMPLE_RATE),
        }
    ),
    "resnext50": traced(models.resnext50_32x4d, PHOTOS),
    "regnet_y_400mf": traced(models.regnet_y_400mf, PHOTOS),
    "convnext_tiny": untrained(models.convnext_tiny, PHOTOS),
    "mnasnet": traced(models.mnasnet1_0, PHOTOS),
    "mobilenet_v3": untrained(models.mobilenet_v3_large, PHOTOS),
    "shufflenet_v2": traced(models.shufflenet_v2_x1_0, PHOTOS),
    "densenet121": traced(models.densenet121, PHOTOS),
    "googlenet": traced(partial(models.googlenet, aux_logits=False, init_weights=True), PHOTOS),
    "lraspp": traced(
        partial(models.segmentation.lraspp_mobilenet_v3_large, weights_backbone=None), LARGER_PHOTOS
    ),
    "unet_transposed": untrained(partial(networks.UNet, transposed=True), LARGER_PHOTOS),
    "unet_bilinear": untrained(partial(networks.UNet, transposed=False), LARGER_PHOTOS),
    "waveform_cnn": untrained(networks.waveform_cnn, feeds.vowel(8, feeds.SAMPLE_RATE)[:, None]),
    "matchboxnet": traced(networks.matchboxnet, feeds.noise(8, 64, 256)),
    "mobilefacenet": traced(networks.mobilefacenet, photo_batch(VARIED, (112, 112))),
    "gru_denoiser": traced(networks.GruDenoiser, feeds.noise(1, 100, networks.GruDenoiser.BINS)),
    "channels_last_ssd": traced(
        networks.ChannelsLastSsd, np.ascontiguousarray(LARGER_PHOTOS.transpose(0, 2, 3, 1))
    ),
    "coupling_flow": untrained(networks.CouplingFlow, feeds.noise(1, 16)),
    "resnet18_batch8": pretrained("resnet18.a1_in1k", batch=8),
    "mobilenet_v2_batch8": untrained(models.mobilenet_v2, PHOTOS, batch=8),
    "minilm_batch8": minilm(batch=8),
    "detr": transformers.detr,
    "distilgpt2": transformers.distilgpt2,
    "whisper_encoder": transformers.whisper_encoder,
    **quantized.RECIPES,
}
