"""On random graphs, the optimised plan equals the plain evaluator and ONNX Runtime.

FOVEAL_RANDOM_GRAPHS sets how many graphs of each kind are tried.
"""

import os
import subprocess
import sys

import numpy as np
import onnx.printer
import pytest
from hypothesis import HealthCheck, given, note, settings
from hypothesis import strategies as st
from onnx_cases import assert_same, load
from random_graphs import Graph
from random_layers import CHANNELS, IMAGE_LAYERS, MOVING_LAYERS, SEQUENCE_LAYERS

import foveal

EXAMPLES = int(os.environ.get("FOVEAL_RANDOM_GRAPHS", "150"))


def on_random_graphs(share=1):
    seeded = settings(
        max_examples=max(int(EXAMPLES * share), 1),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    # Evenly spread choices reach far more kernels than those that Hypothesis favours. A failure
    # still shrinks to the fewest layers and threads.
    arguments = given(st.randoms(use_true_random=True), st.integers(1, 10), st.integers(1, 3))
    return lambda test: seeded(arguments(test))


def check(g, shape, layers, depth, threads, devices=("reference", "cpu")):
    x = g.input(g.normal(*shape))
    g.results.append(x)
    for _ in range(depth):
        x = g.grow(g.pick(*g.results) if g.sometimes(8) else x, layers)
    # Intermediate values that are outputs too must survive fusion.
    outputs = [name for name in dict.fromkeys(g.results) if name == x or g.sometimes(7)]
    model = g.model(outputs)
    note(onnx.printer.to_text(onnx.GraphProto(node=model.graph.node)))
    note(str({name: value.shape for name, value in g.values.items()}))

    expected = [[g.values[name] for name in outputs]]
    for device in devices:
        loaded = load(model, device, threads=threads)
        if device == "cpu":
            # This leaves NaN in the workspace, where any read of stale memory will find it.
            loaded.run(
                {
                    k: np.full_like(v, np.nan) if v.dtype.kind == "f" else v
                    for k, v in g.feed.items()
                }
            )
        results = list(loaded.run(g.feed).values())
        note(f"on {device}, with outputs {outputs}")
        for other in expected:
            assert_same(results, other, rtol=3e-4, atol=3e-4)
        expected.append(results)


@on_random_graphs(2)
def test_convolutional_networks(random, depth, threads):
    g = Graph(random, most_elements=60_000)
    rank = g.pick(2, 2, 2, 2, 1, 3)
    extents = [g.between(1, {1: 70, 2: 20, 3: 6}[rank]) for _ in range(rank)]
    check(g, [g.pick(1, 1, 2, 3), g.pick(*CHANNELS), *extents], IMAGE_LAYERS, depth, threads)


@on_random_graphs()
def test_transformers(random, depth, threads):
    g = Graph(random, most_elements=40_000)
    shape = [g.pick(1, 1, 2, 3), g.pick(1, g.between(1, 70)), g.pick(*CHANNELS)]
    check(g, shape, SEQUENCE_LAYERS, depth, threads)


@on_random_graphs(2)
def test_all_layers_among_views(random, depth, threads):
    g = Graph(random, most_elements=20_000)
    shape = [g.pick(g.between(1, 6), g.between(1, 18)) for _ in range(g.pick(4, 4, 3, 3, 2))]
    check(g, shape, [*IMAGE_LAYERS, *SEQUENCE_LAYERS, *MOVING_LAYERS * 4], depth, threads)


@on_random_graphs(0.3)
def test_images_that_run_in_bands(random, depth, threads):
    """These are too large for the plain evaluator to be quick."""
    g = Graph(random, most_elements=1_500_000)
    shape = [g.pick(1, 1, 2), g.pick(3, 8, 16, 20, 32, 64), g.between(30, 140), g.between(30, 140)]
    check(g, shape, IMAGE_LAYERS, depth, threads, devices=["cpu"])


@pytest.mark.parametrize("target", ["avx2", "baseline"])
def test_on_lower_targets(target):
    """A process keeps its target, so each has its own."""
    if target == "avx2" and "neon" in foveal.cpu_target:
        pytest.skip("only x86 has it")
    limits = {"FOVEAL_CPU_TARGET": target, "FOVEAL_RANDOM_GRAPHS": str(EXAMPLES // 2)}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "not lower_targets"]
    subprocess.run(command, env=os.environ | limits, check=True)
