"""The table and the targets of training."""

from collections.abc import Iterator

from bench.results import Measure, Results
from bench.training import TASKS

LEAST_LEAD = 1.3
MOST_MEMORY = 0.6
MOST_LOSS_GAP = 0.01


def _pairs(results: Results, measure: Measure) -> dict[str, tuple[float, float]]:
    """Foveal's figure and PyTorch's, by model."""
    rows = results.values(measure).items()
    return {model: (row["foveal"] or 0.0, row["pytorch"] or 0.0) for model, row in rows}


def rows(results: Results) -> list[list[str]]:
    memory = _pairs(results, Measure.TRAINING_MEMORY)
    gaps = _pairs(results, Measure.TRAINING_LOSS_GAP)
    header = ["Model", "Step, ms", "PyTorch's", "Lead", "Memory, MB", "PyTorch's", "Share"]
    return [[*header, "Loss gap", "PyTorch's own"]] + [
        [
            model,
            *(f"{seconds * 1e3:.0f}" for seconds in (ours, theirs)),
            f"{theirs / ours:.2f}x",
            *(f"{size / 1e6:.0f}" for size in memory[model]),
            f"{memory[model][0] / memory[model][1]:.2f}",
            *(f"{gap:.3%}" for gap in gaps[model]),
        ]
        for model, (ours, theirs) in _pairs(results, Measure.TRAINING_STEP).items()
    ]


def verdicts(results: Results) -> Iterator[tuple[str, str, str, bool, bool]]:
    """The fields of each `Verdict`, for the worst of the models."""
    times = _pairs(results, Measure.TRAINING_STEP)
    if not times:
        return
    complete = times.keys() == TASKS.keys()
    lead = min(theirs / ours for ours, theirs in times.values())
    share = max(a / b for a, b in _pairs(results, Measure.TRAINING_MEMORY).values())
    gap = max(ours for ours, _ in _pairs(results, Measure.TRAINING_LOSS_GAP).values())
    for target, goal, found, met in (
        (
            "Training step against PyTorch",
            f"≥ {LEAST_LEAD:.2f}x",
            f"{lead:.2f}x",
            lead >= LEAST_LEAD,
        ),
        (
            "Training memory over PyTorch's",
            f"≤ {MOST_MEMORY}",
            f"{share:.2f}",
            share <= MOST_MEMORY,
        ),
        ("Ten losses from PyTorch's", f"≤ {MOST_LOSS_GAP:.0%}", f"{gap:.2%}", gap <= MOST_LOSS_GAP),
    ):
        yield target, goal, found, met, complete
