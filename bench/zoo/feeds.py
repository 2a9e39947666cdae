"""Inputs for the models that take no photo."""

import numpy as np
from numpy.typing import NDArray

from bench.zoo import Tensors

SAMPLE_RATE = 16_000


def noise(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal(shape, dtype=np.float32)


def vowel(batch: int, samples: int) -> NDArray[np.float32]:
    """The harmonics of a voice, at another pitch in each row, over faint noise."""
    pitches = 140 + 15 * np.arange(batch)
    phase = 2 * np.pi * np.outer(pitches, np.arange(samples)) / SAMPLE_RATE
    voice = np.sum([np.sin(k * phase) / k for k in range(1, 20)], axis=0)
    return np.asarray(0.2 * voice + 0.01 * noise(batch, samples), dtype=np.float32)


def bert_tokens(batch: int, length: int) -> Tensors:
    """Random words between BERT's start and end tokens."""
    ids = np.random.default_rng(0).integers(2_000, 30_000, (batch, length))
    ids[:, 0], ids[:, -1] = 101, 102
    return {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }


def next_token(feed: Tensors, outputs: Tensors) -> Tensors:
    """Greedy decoding: the likeliest token goes in, with the cache that has just come out."""
    return {
        "input_ids": outputs["logits"][:, -1:].argmax(axis=-1),
        "attention_mask": np.pad(feed["attention_mask"], ((0, 0), (0, 1)), constant_values=1),
        **{name: outputs[name.replace("past", "present")] for name in feed if "past" in name},
    }
