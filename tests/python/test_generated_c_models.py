"""The C for whole networks, trained and random, on this machine and on emulated microcontrollers.

FOVEAL_ALL_OF_C, as set by `make check-c`, adds the large models and many more random ones.
"""

import os
import random
import subprocess

import numpy as np
import pytest
from onnx_cases import assert_same, integers, load
from random_graphs import Graph
from random_layers import CHANNELS, IMAGE_LAYERS, MOVING_LAYERS, SEQUENCE_LAYERS, window
from test_trained_models import FEEDS, SIGMOID_ERROR

import foveal
from tools.accuracy import TOLERANCE, relative_l2
from tools.generated_c import CORTEX_M4, CORTEX_M7, SANITIZED, Batch, tiny

IS_FULL = "FOVEAL_ALL_OF_C" in os.environ
SMALL = ("micro_kws_int8_qdq", "mlperf_kws", "mlperf_ic_int8", "mnist", "silero")
RANDOM_GRAPHS = 150 if IS_FULL else 12


def feeds_for(path, model):
    if path.stem in FEEDS:
        return FEEDS[path.stem][: 2 if IS_FULL else 1]
    return [tiny.random_feed(model)]


def test_trained_models(test_data, tmp_path):
    batch, expected = Batch(tmp_path), []
    for path in sorted((test_data / "models").iterdir()):
        if path.suffix in (".onnx", ".tflite") and (IS_FULL or path.stem.startswith(SMALL)):
            model = foveal.load(path)
            for feed in feeds_for(path, model):
                batch.add(model, feed)
                expected.append((path.stem, model.run(feed).values()))
    assert expected
    for (name, outputs), outcome in zip(expected, batch.run(), strict=True):
        assert outcome.status == 0
        for actual, wanted in zip(outcome.outputs, outputs, strict=True):
            if wanted.dtype.kind == "f":
                is_near = np.abs(actual - wanted).max() <= SIGMOID_ERROR
                assert is_near or relative_l2(actual, wanted) <= TOLERANCE, name
            else:
                np.testing.assert_array_equal(actual, wanted, name)


def test_mlperf_tiny_on_a_cortex_m4(test_data, tmp_path):
    """`tiny.run` compares the outputs with Foveal's, bit for bit."""
    for name, outcome in tiny.run(test_data / "models", tmp_path, CORTEX_M4).items():
        assert outcome.stack_bytes < tiny.MOST_STACK_BYTES
        assert outcome.report["arena_bytes"] <= tiny.MICROTVM_ARENAS[name] // 2
        assert not outcome.report["uses_floats"]
    symbols = subprocess.check_output(
        ["arm-none-eabi-nm", "-u", *tmp_path.glob("model?.o")], text=True
    )
    needed = {line.split()[1] for line in symbols.splitlines() if " U " in line}
    assert needed <= {"memcpy", "memset"}


def random_floats(seed):
    g = Graph(random.Random(seed), most_elements=12_000)
    shape, layers = g.pick(
        ([1, g.pick(*CHANNELS[:10]), g.between(8, 24), g.between(3, 20)], IMAGE_LAYERS),
        ([1, g.pick(*CHANNELS[:10]), g.between(8, 24), g.between(3, 20)], IMAGE_LAYERS),
        ([g.between(1, 2), g.pick(*CHANNELS), g.between(1, 30)], IMAGE_LAYERS),
        ([g.between(1, 2), g.between(1, 20), g.pick(*CHANNELS)], SEQUENCE_LAYERS),
        ([g.between(1, 6) for _ in range(4)], [*IMAGE_LAYERS, *MOVING_LAYERS * 4]),
    )
    x = g.input(g.normal(*shape))
    g.results.append(x)
    for _ in range(g.between(3, 12)):
        x = g.grow(g.pick(*g.results) if g.sometimes(8) else x, layers)
    return g, [name for name in dict.fromkeys(g.results) if name == x or g.sometimes(12)]


def test_random_float_graphs(tmp_path):
    batch, expected = Batch(tmp_path), []
    for seed in range(RANDOM_GRAPHS):
        g, outputs = random_floats(seed)
        batch.add(load(g.model(outputs)), g.feed)
        expected.append([g.values[name] for name in outputs])
    for outcome, outputs in zip(batch.run(), expected, strict=True):
        assert_same(outcome.outputs, outputs, rtol=3e-4, atol=3e-4)


def quantized_layer(g, x, dtype):
    """All tensors have the scale 1, and a random zero point."""
    _, channels, *extents = g.shape(x)
    groups = g.pick(1, 1, 1, channels, channels, 2 if channels % 2 == 0 else 1)
    filters = groups * g.pick(1, 1, 1, 2) if groups > 1 else g.pick(*CHANNELS[:14])
    attributes = window(g, extents)
    weights = integers(
        g.pick(np.int8, np.int8, dtype), filters, channels // groups, *attributes["kernel_shape"]
    )
    middle = 0 if weights.dtype == np.int8 else 128
    offset = weights.dtype.type(middle + g.pick(0, 0, 0, 5))
    scales = np.float32(g.pick(0.012, 0.012, 0.012, 1) / np.sqrt(weights[0].size)) * (
        1 + g.normal(filters) / 8
    )
    zeros = [dtype(np.iinfo(dtype).min + g.between(100, 150)) for _ in range(2)]
    bias = (g.normal(filters) * 999).astype(np.int32)
    inputs = x, 1.0, zeros[0], weights, scales, offset, 1.0, zeros[1], bias
    y = g.add("QLinearConv", *inputs, group=groups, **attributes)
    return g.add("MaxPool", y, **window(g, g.shape(y)[2:], is_pool=True)) if g.sometimes(6) else y


def random_bytes(seed):
    g = Graph(random.Random(seed), most_elements=0)
    dtype = g.pick(np.int8, np.uint8)
    extents = g.pick(
        [g.between(8, 30), g.between(1, 12)], [g.between(1, 9)] * 2, [g.between(1, 40)]
    )
    x = g.input(integers(dtype, g.pick(1, 1, 1, 2), g.pick(*CHANNELS[:10]), *extents))
    for _ in range(g.between(2, 6)):
        x = quantized_layer(g, x, dtype)
    # With only a handful of weights, a model would not count as quantized.
    last = integers(np.int8, 70, g.shape(x)[1], *[1] * len(extents))
    x = g.add("QLinearConv", x, 1.0, dtype(9), last, 0.003, np.int8(0), 1.0, dtype(99))
    return load(g.model([x])), g.feed


@pytest.mark.parametrize(
    "machine", [SANITIZED, CORTEX_M4, *[CORTEX_M7] * IS_FULL], ids=lambda m: m.compiler[-1]
)
def test_random_quantized_graphs_give_the_same_bits(machine, tmp_path):
    batch, expected = Batch(tmp_path), []
    for seed in range(RANDOM_GRAPHS // 2):
        model, feed = random_bytes(seed)
        assert not batch.add(model, feed)["uses_floats"]
        expected.append(list(model.run(feed).values()))
    for outcome, outputs in zip(batch.run(machine), expected, strict=True):
        assert_same(outcome.outputs, outputs)
