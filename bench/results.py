"""What a benchmark run found, and its JSON form."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum, auto
from pathlib import Path
from typing import Self

from bench.zoo import ROOT
from tools.files import atomic

DEFAULT_PATH = ROOT / "build" / "bench.json"


class Measure(StrEnum):
    LATENCY = auto()  # Seconds.
    FIRST_RESULT = auto()  # Seconds.
    FIRST_RESULT_CACHED = auto()  # Seconds.
    MEMORY = auto()  # Bytes.
    AVX2_PEAK_SHARE = auto()
    IDLE_CORE_SHARE = auto()
    NEW_SHAPE_TIME = auto()  # Seconds more than the next run.
    SHAPES_MEMORY = auto()  # Bytes more than the largest shape alone.
    LIBRARY_SIZE = auto()  # Bytes.
    CALL_COST = auto()  # Seconds.
    FUSED_LEAD = auto()  # NumPy's time over Foveal's.
    TRAINING_STEP = auto()  # Seconds.
    TRAINING_MEMORY = auto()  # Bytes.
    TRAINING_LOSS_GAP = auto()  # The most, relative to plain PyTorch's losses.
    SMALL_OPERATOR = auto()  # Seconds; the model is an operator.
    LARGE_OPERATOR = auto()  # Likewise.
    IMAGE_OPERATOR = auto()  # Seconds; the model is an operator at a size.
    IMAGE_CHAIN = auto()  # Likewise.
    PREPROCESSING = auto()  # Seconds; the model is a job.
    PIXELS_TO_ANSWERS = auto()  # Likewise.
    C_ARENA = auto()  # Bytes, for generated C.
    C_ARENA_SHARE = auto()  # Of microTVM's.
    C_STACK = auto()  # Bytes, on a Cortex-M4.
    C_INSTRUCTIONS = auto()  # For each multiply-add, on a Cortex-M4.
    C_LATENCY = auto()  # Seconds.
    INT8_LEAD = auto()  # Foveal's time in float32 over its time in int8.
    INT8_LEAD_AVX2 = auto()
    FAST_LATENCY = auto()  # Seconds.
    FAST_ERROR = auto()  # Relative L2, of the worst output.
    QUANTIZED_ERROR = auto()  # Relative L2; the engine is the quantizer.
    CHANGED_CLASSES = auto()  # A share of the inputs.
    TOKEN_TIME = auto()  # Seconds.
    DECODING_MEMORY = auto()  # Bytes.
    PERPLEXITY = auto()


@dataclass(frozen=True)
class Reading:
    measure: Measure
    model: str
    engine: str
    threads: int
    value: float | None = None
    problem: str | None = None  # Why there is no value.


@dataclass
class Results:
    setup: dict[str, str] = field(default_factory=dict)
    readings: list[Reading] = field(default_factory=list)
    untimed_operators: int = 0  # When only some were chosen.

    def select(self, measure: Measure, threads: int | None = None) -> list[Reading]:
        return [r for r in self.readings if r.measure == measure and threads in (None, r.threads)]

    def thread_counts(self, measure: Measure) -> list[int]:
        return sorted({reading.threads for reading in self.select(measure)})

    def values(
        self, measure: Measure, threads: int | None = None
    ) -> dict[str, dict[str, float | None]]:
        """The values by model and then by engine, with None for an engine that failed."""
        table: dict[str, dict[str, float | None]] = {}
        for reading in self.select(measure, threads):
            table.setdefault(reading.model, {})[reading.engine] = reading.value
        return table

    def updated(self, later: "Results") -> "Results":
        """With the readings of another run, which replace those of the same races."""
        readings = {
            (r.measure, r.model, r.engine, r.threads): r for r in self.readings + later.readings
        }
        untimed = max(self.untimed_operators, later.untimed_operators)
        return Results(self.setup | later.setup, list(readings.values()), untimed)

    def save(self, path: Path) -> None:
        with atomic(path) as scratch:
            scratch.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> Self:
        data = json.loads(path.read_text())
        return cls(**data | {"readings": [Reading(**reading) for reading in data["readings"]]})
