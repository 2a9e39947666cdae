"""The four int8 models of MLPerf Tiny, as generated C."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import foveal
from tools.generated_c import Batch, Machine, Outcome

# The bytes that microTVM published for each.
MICROTVM_ARENAS = {
    "mlperf_kws_int8": 17_232,
    "mlperf_ic_int8": 66_112,
    "mlperf_vww_int8": 64_800,
    "mlperf_ad_int8": 1_160,
}
MOST_STACK_BYTES = 2048


def random_feed(model: foveal.Model) -> dict[str, NDArray[Any]]:
    """For a model with one input, of which only the first extent may be open."""
    (port,) = model.inputs
    shape = [extent if isinstance(extent, int) else 1 for extent in port.shape or ()]
    numbers = np.random.default_rng(0).integers(-128, 128, shape)
    return {port.name: (numbers if port.scale else numbers / 128).astype(port.dtype)}


def run(models: Path, folder: Path, machine: Machine) -> dict[str, Outcome]:
    """Raises unless each gives the very bits that Foveal does."""
    batch, expected = Batch(folder), []
    for name in MICROTVM_ARENAS:
        model = foveal.load(models / f"{name}.tflite")
        feed = random_feed(model)
        batch.add(model, feed)
        expected.append(list(model.run(feed).values()))
    outcomes = dict(zip(MICROTVM_ARENAS, batch.run(machine), strict=True))
    for (name, outcome), outputs in zip(outcomes.items(), expected, strict=True):
        np.testing.assert_array_equal(outcome.outputs, outputs, name)
    return outcomes
