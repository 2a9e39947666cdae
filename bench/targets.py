"""The project's performance targets, judged from a set of results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean

from bench import operators, zoo
from bench.engines import ALL_PEERS, MAIN_PEERS
from bench.measures import AVX2_MODELS
from bench.results import Measure, Results
from bench.training import report as training


@dataclass(frozen=True)
class Verdict:
    target: str
    goal: str
    found: str
    met: bool
    complete: bool = True  # Whether the run held every model and peer that the target names.


def advantages(
    results: Results, measure: Measure, peers: Sequence[str], threads: int | None = None
) -> dict[str, float | None]:
    """The best peer's figure over Foveal's, by model. None where Foveal failed."""
    ratios: dict[str, float | None] = {}
    for model, values in results.values(measure, threads).items():
        theirs = [value for peer in peers if (value := values.get(peer))]
        if theirs and "foveal" in values:
            ours = values["foveal"]
            ratios[model] = min(theirs) / ours if ours else None
    return ratios


@dataclass(frozen=True)
class Comparison:
    """A target for Foveal's advantage over the best of `peers` on `models`."""

    target: str
    measure: Measure
    models: Sequence[str]
    peers: Sequence[str]
    goal: float
    every_model: bool = False  # Otherwise the geometric mean is judged.
    as_fraction: bool = False  # Shows Foveal's figure over the peer's, where less is better.

    def judge(self, results: Results, threads: int) -> Iterator[Verdict]:
        found = advantages(results, self.measure, self.peers, threads)
        ratios = {model: found[model] or 0.0 for model in self.models if model in found}
        if not ratios:
            return
        worst = min(ratios, key=lambda model: ratios[model])
        if ratios[worst] == 0:
            figure, text = 0.0, f"fails on {worst}"
        elif self.every_model:
            figure, text = ratios[worst], f"{self._show(ratios[worst])} ({worst})"
        else:
            figure = geometric_mean(ratios.values())
            text = self._show(figure)
        tried = results.values(self.measure, threads)
        yield Verdict(
            f"{self.target}, {threads_text(threads)}",
            f"{'≤' if self.as_fraction else '≥'} {self._show(self.goal)}",
            text,
            met=figure >= self.goal,
            complete=all(set(self.peers) <= set(tried.get(model, ())) for model in self.models),
        )

    def _show(self, advantage: float) -> str:
        return f"{1 / advantage:.2f}" if self.as_fraction else f"{advantage:.2f}x"


def threads_text(threads: int) -> str:
    return "1 thread" if threads == 1 else f"{threads} threads"


C_PEERS = ("tflite-micro", "emx-onnx-cgen")
SUITE, FURTHER = zoo.GROUPS["suite"], zoo.GROUPS["further"]

COMPARISONS = (
    Comparison(
        "Each classifier against ONNX Runtime",
        Measure.LATENCY,
        zoo.GROUPS["classifiers"],
        ["onnxruntime"],
        1.0,
        every_model=True,
    ),
    Comparison("Suite against ONNX Runtime and OpenVINO", Measure.LATENCY, SUITE, MAIN_PEERS, 1.5),
    Comparison(
        "Further models against ONNX Runtime and OpenVINO",
        Measure.LATENCY,
        FURTHER,
        MAIN_PEERS,
        1.5,
    ),
    Comparison(
        "Each model against every peer",
        Measure.LATENCY,
        zoo.members(zoo.TIMED_GROUPS),
        ALL_PEERS,
        1.0,
        every_model=True,
    ),
    Comparison("First result against every peer", Measure.FIRST_RESULT, SUITE, ALL_PEERS, 2.0),
    Comparison(
        "First result from a cache against OpenVINO",
        Measure.FIRST_RESULT_CACHED,
        SUITE,
        ["openvino"],
        3.0,
    ),
    Comparison(
        "Memory over the leaner of ONNX Runtime and OpenVINO",
        Measure.MEMORY,
        SUITE,
        MAIN_PEERS,
        4 / 3,
        as_fraction=True,
    ),
    Comparison(
        "Memory over the leanest peer's", Measure.MEMORY, SUITE, ALL_PEERS, 4 / 3, as_fraction=True
    ),
)


def _own_figures(results: Results, measure: Measure) -> dict[str, float | None]:
    return {r.model: r.value for r in results.select(measure) if r.engine == "foveal"}


def _operator_verdicts(results: Results, threads: int) -> Iterator[Verdict]:
    measure = Measure.LARGE_OPERATOR
    names = list(results.values(measure, threads))
    for target, goal, each in (("Large operators", 1.5, False), ("Each large operator", 0.7, True)):
        comparison = Comparison(
            f"{target} against NumPy and PyTorch", measure, names, operators.PEERS, goal, each
        )
        for verdict in comparison.judge(results, threads):
            yield replace(verdict, complete=results.untimed_operators == 0)


def _image_verdicts(results: Results) -> Iterator[Verdict]:
    for target, measure, goal, each in (
        ("Image operators", Measure.IMAGE_OPERATOR, 1.5, False),
        ("Each image operator", Measure.IMAGE_OPERATOR, 0.9, True),
        ("Each chain of image operators", Measure.IMAGE_CHAIN, 3.0, True),
        ("Each letterbox", Measure.PREPROCESSING, 3.0, True),
        ("From pixels to answers, each job", Measure.PIXELS_TO_ANSWERS, 2.0, True),
    ):
        names = list(results.values(measure))
        comparison = Comparison(f"{target} against OpenCV", measure, names, ["opencv"], goal, each)
        for threads in results.thread_counts(measure):
            yield from comparison.judge(results, threads)


def judge(results: Results) -> Iterator[Verdict]:
    for comparison in COMPARISONS:
        for threads in results.thread_counts(comparison.measure):
            yield from comparison.judge(results, threads)
    for threads in results.thread_counts(Measure.LARGE_OPERATOR):
        yield from _operator_verdicts(results, threads)
    if shares := _own_figures(results, Measure.AVX2_PEAK_SHARE):
        least = min(share or 0.0 for share in shares.values())
        complete = set(AVX2_MODELS) <= set(shares)
        target = "Share of the AVX2 peak, ResNets and ViT"
        yield Verdict(target, "≥ 75%", f"{least:.0%}", least >= 0.75, complete)
    for share in _own_figures(results, Measure.IDLE_CORE_SHARE).values():
        target = "Share of a core at ten runs a second"
        found = "fails" if share is None else f"{share:.1%}"
        yield Verdict(target, "< 3%", found, share is not None and share < 0.03)
    for extra in _own_figures(results, Measure.NEW_SHAPE_TIME).values():
        assert extra is not None
        target = "First run at a new length, over the next"
        yield Verdict(target, "≤ 2 ms", f"{extra * 1e3:.1f} ms", extra <= 2e-3)
    for extra in _own_figures(results, Measure.SHAPES_MEMORY).values():
        assert extra is not None
        target = "Memory after 10,000 shapes, over the largest alone"
        yield Verdict(target, "≤ 16 MB", f"{extra / 1e6:.1f} MB", extra <= 16e6)
    for size in _own_figures(results, Measure.LIBRARY_SIZE).values():
        assert size is not None
        yield Verdict("Stripped library", "≤ 8 MB", f"{size / 1e6:.1f} MB", size <= 8e6)
    yield from _judge_calls(results)
    yield from (Verdict(*fields) for fields in training.verdicts(results))
    yield from _image_verdicts(results)
    yield from _judge_generated_c(results)


def _judge_generated_c(results: Results) -> Iterator[Verdict]:
    for measure, target, most, models in (
        (Measure.C_ARENA_SHARE, "largest arena over microTVM's", 0.75, ""),
        (Measure.C_STACK, "most bytes of stack on a Cortex-M4", 2047, ""),
        (Measure.C_INSTRUCTIONS, "instructions for a multiply-add, image classifier", 2, "_ic_"),
    ):
        if figures := [r.value or 0 for r in results.select(measure) if models in r.model]:
            worst = max(figures)
            yield Verdict(f"Generated C: {target}", f"≤ {most}", f"{worst:.3g}", worst <= most)
    raced = list(results.values(Measure.C_LATENCY))
    target = "Generated C against tflite-micro or emx-onnx-cgen, each model"
    comparison = Comparison(target, Measure.C_LATENCY, raced, list(C_PEERS), 2, every_model=True)
    for verdict in comparison.judge(results, 1):
        yield replace(verdict, complete=True)  # Each model has a peer for its format.


def _judge_calls(results: Results) -> Iterator[Verdict]:
    most_microseconds = {"C++": 1, "Python": 3}
    for language, seconds in _own_figures(results, Measure.CALL_COST).items():
        assert seconds is not None
        most, found = most_microseconds[language], seconds * 1e6
        target = f"Cached call on tiny tensors from {language}"
        yield Verdict(target, f"≤ {most} µs", f"{found:.2f} µs", found <= most)
    for reading in results.select(Measure.FUSED_LEAD):
        assert reading.value is not None
        target = f"Five fused pointwise operators against NumPy, {threads_text(reading.threads)}"
        yield Verdict(target, "≥ 4.00x", f"{reading.value:.2f}x", reading.value >= 4)
