"""int8 beside Foveal's own float32, and `precision="fast"` beside OpenVINO in bfloat16."""

import platform
import statistics
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing

from bench import zoo
from bench.engines import EngineError
from bench.measures import TURN_SECONDS, Heat, interleave
from bench.probe import Probe
from bench.results import Measure, Reading, Results
from bench.worker import Worker


def _lead(model: str, threads: int, rounds: int, environment: dict[str, str]) -> float:
    with ExitStack() as stack:
        samples: dict[Worker, list[float]] = {
            stack.enter_context(closing(Worker("foveal", name, threads, None, environment))): []
            for name in (zoo.FLOAT_ORIGINALS[model], model)
        }
        for worker in samples:
            worker.check()
        for _ in range(rounds):
            for worker, times in samples.items():
                times.extend(worker.call(Probe.latencies, TURN_SECONDS))
    in_float, in_int8 = map(statistics.median, samples.values())
    return in_float / in_int8


def int8_leads(results: Results, model: str, thread_counts: Sequence[int], rounds: int) -> None:
    settings: dict[Measure, dict[str, str]] = {Measure.INT8_LEAD: {}}
    if platform.machine() == "x86_64":
        settings[Measure.INT8_LEAD_AVX2] = {"FOVEAL_CPU_TARGET": "avx2"}
    for threads in thread_counts:
        print(f"int8: {model}, threads={threads}", file=sys.stderr)
        for measure, environment in settings.items():
            try:
                value, problem = _lead(model, threads, rounds, environment), None
            except EngineError as error:
                value, problem = None, str(error)
            results.readings.append(Reading(measure, model, "foveal", threads, value, problem))


def fast_precision(results: Results, model: str, threads: int, rounds: int) -> None:
    print(f"fast: {model}, threads={threads}", file=sys.stderr)
    heat = Heat(results, model, threads, ["foveal", "openvino"], precision="fast")
    heat.record(Measure.FAST_LATENCY, interleave(heat, rounds))
    heat.record(Measure.FAST_ERROR, {engine: [error] for engine, error in heat.errors.items()})
