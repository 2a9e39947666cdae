"""The measurements. Each checks an engine's outputs before it takes a figure."""

import statistics
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bench import arithmetic, zoo
from bench.engines import TITLES, WITH_CACHE, EngineError
from bench.probe import Probe
from bench.results import Measure, Reading, Results
from bench.worker import Worker

TURN_SECONDS = 0.06
STARTUP_REPEATS = 3  # The median leaves out a first start that finds the file on disk only.
IDLE_RUNS = 15
IDLE_PERIOD_SECONDS = 0.1

AVX2_MODELS = ("resnet18", "resnet50", "vit_b16")
IDLE_MODEL = "shufflenet_v2"  # It takes about a millisecond.


@dataclass
class Heat:
    """The engines on one model at one thread count. An engine that fails drops out."""

    results: Results
    model: str
    threads: int
    engines: Sequence[str]
    precision: str = "f32"
    problems: dict[str, str] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)  # Of those that were checked.

    def running(self) -> list[str]:
        return [engine for engine in self.engines if engine not in self.problems]

    @contextmanager
    def attempt(self, engine: str) -> Iterator[None]:
        try:
            yield
        except EngineError as error:
            self.problems[engine] = str(error)

    def record(self, measure: Measure, samples: Mapping[str, Sequence[float]]) -> None:
        for engine in self.engines:
            problem = self.problems.get(engine)
            value = statistics.median(samples[engine]) if problem is None else None
            self.results.readings.append(
                Reading(measure, self.model, engine, self.threads, value, problem)
            )

    @contextmanager
    def workers(self, environment: Mapping[str, str] | None = None) -> Iterator[dict[str, Worker]]:
        """Loads the model in all the engines at once, and checks them."""
        with ExitStack() as stack:
            workers = {}
            for engine in self.running():
                with self.attempt(engine):
                    worker = Worker(
                        engine, self.model, self.threads, None, environment, self.precision
                    )
                    workers[engine] = stack.enter_context(closing(worker))
            for engine in self.running():
                with self.attempt(engine):
                    self.errors[engine] = workers[engine].check()
                    self.results.setup[TITLES[engine]] = workers[engine].call(Probe.version)
            yield workers


def interleave(
    heat: Heat, rounds: int, environment: Mapping[str, str] | None = None
) -> dict[str, list[float]]:
    """The engines take short turns, so that a noisy moment costs all of them alike."""
    samples: dict[str, list[float]] = {engine: [] for engine in heat.engines}
    with heat.workers(environment) as workers:
        for _ in range(rounds):
            for engine in heat.running():
                with heat.attempt(engine):
                    samples[engine] += workers[engine].call(Probe.latencies, TURN_SECONDS)
    return samples


def latency(heat: Heat, rounds: int) -> None:
    heat.record(Measure.LATENCY, interleave(heat, rounds))


def _start_afresh(
    heat: Heat, cache_dir: Path | None, repeats: int
) -> tuple[dict[str, list[float]], dict[str, list[float]]]:
    times: dict[str, list[float]] = {engine: [] for engine in heat.engines}
    sizes: dict[str, list[float]] = {engine: [] for engine in heat.engines}
    for _ in range(repeats):
        for engine in heat.running():
            with (
                heat.attempt(engine),
                closing(Worker(engine, heat.model, heat.threads, cache_dir)) as worker,
            ):
                seconds, size = worker.call(Probe.startup)
                worker.check()
                times[engine].append(seconds)
                sizes[engine].append(size)
    return times, sizes


def startup(heat: Heat) -> None:
    times, sizes = _start_afresh(heat, None, STARTUP_REPEATS)
    heat.record(Measure.FIRST_RESULT, times)
    heat.record(Measure.MEMORY, sizes)


def cached_startup(heat: Heat) -> None:
    heat.engines = [engine for engine in heat.engines if engine in WITH_CACHE]
    with tempfile.TemporaryDirectory(dir=zoo.folder(), prefix=".cache-") as folder:
        _start_afresh(heat, Path(folder), repeats=1)  # Fills the caches.
        times, _ = _start_afresh(heat, Path(folder), STARTUP_REPEATS)
    heat.record(Measure.FIRST_RESULT_CACHED, times)


def avx2_peak_share(results: Results, models: Sequence[str], rounds: int) -> None:
    for model in models:
        heat = Heat(results, model, 1, ["foveal"])
        before = arithmetic.avx2_peak_flops()
        samples = interleave(heat, rounds, {"FOVEAL_CPU_TARGET": "avx2"})["foveal"]
        # The clock drifts, and the higher peak gives the lower share.
        peak = max(before, arithmetic.avx2_peak_flops())
        results.setup[f"AVX2 peak beside {model}"] = f"{peak / 1e9:.0f} GFLOP/s"
        seconds_at_peak = arithmetic.direct_flops(zoo.model_path(model)) / peak
        heat.record(Measure.AVX2_PEAK_SHARE, {"foveal": [seconds_at_peak / s for s in samples]})


def idle_core_share(heat: Heat) -> None:
    shares = {}
    with heat.workers() as workers:
        for engine in heat.running():
            with heat.attempt(engine):
                share = workers[engine].call(Probe.core_share, IDLE_RUNS, IDLE_PERIOD_SECONDS)
                shares[engine] = [share]
    heat.record(Measure.IDLE_CORE_SHARE, shares)


def library_size(results: Results, library: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        stripped = Path(folder, library.name)
        subprocess.run(["strip", "-o", stripped, library], check=True)
        size = stripped.stat().st_size
    results.readings.append(Reading(Measure.LIBRARY_SIZE, library.name, "foveal", 0, size))
