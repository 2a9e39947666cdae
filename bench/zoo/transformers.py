"""Recipes for the pretrained transformers."""

from pathlib import Path

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from bench.zoo import Tensors, feeds
from bench.zoo.export import export
from tools.photos import CAT, photo_batch


def vit(path: Path) -> Tensors:
    module = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    feed = {"pixel_values": photo_batch([CAT], (224, 224), 127.5, 127.5)}
    return export(module, feed, path, output_names=["logits"])


def detr(path: Path) -> Tensors:
    module = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    feed = {"pixel_values": photo_batch([CAT], (480, 640))}
    return export(module, feed, path, output_names=["logits", "pred_boxes"])


def whisper_encoder(path: Path) -> Tensors:
    module = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    audio = feeds.vowel(1, 10 * feeds.SAMPLE_RATE)[0]
    features = transformers.WhisperFeatureExtractor()(
        audio, sampling_rate=feeds.SAMPLE_RATE, return_tensors="np"
    )
    feed = {"input_features": features["input_features"]}
    return export(module, feed, path, output_names=["last_hidden_state"])


class _FlatCache(nn.Module):
    """A language model whose key-value cache goes in and out as plain tensors."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor, mask: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        cache = transformers.DynamicCache(list(zip(past[::2], past[1::2], strict=True)))
        result = self.model(ids, attention_mask=mask, past_key_values=cache, use_cache=True)
        layers = result.past_key_values.layers
        return result.logits, *(x for layer in layers for x in (layer.keys, layer.values))


def distilgpt2(path: Path) -> Tensors:
    """Takes past.* and returns present.*; the feed is a prompt with an empty cache."""
    model = transformers.GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2")
    config = model.config
    slots = [f"{layer}.{kind}" for layer in range(config.n_layer) for kind in ("key", "value")]

    def feed(batch: int, cached: int) -> Tensors:
        ids = np.tile([464, 3139, 286, 4881, 318], (batch, 1))  # "The capital of France is"
        shape = (batch, config.n_head, cached, config.n_embd // config.n_head)
        return {
            "input_ids": ids,
            "attention_mask": np.ones((batch, cached + ids.shape[1]), np.int64),
            **{f"past.{slot}": np.zeros(shape, np.float32) for slot in slots},
        }

    free = torch.export.Dim.DYNAMIC
    export(
        _FlatCache(model),
        feed(batch=2, cached=3),  # The exporter would take an extent of 0 or 1 as fixed.
        path,
        output_names=["logits", *(f"present.{slot}" for slot in slots)],
        dynamic_shapes=({0: free, 1: free}, {0: free, 1: free}, ({0: free, 2: free},) * len(slots)),
    )
    return feed(batch=1, cached=0)
