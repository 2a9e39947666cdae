"""The targets for int8, 16-bit arithmetic and compressed weights."""

from collections.abc import Iterator

from bench import zoo
from bench.engines import MAIN_PEERS
from bench.quantization import accuracy, decoding
from bench.results import Measure, Results
from bench.targets import SUITE, Comparison, Verdict, threads_text

HEADINGS = {
    Measure.INT8_LEAD: ("Time in float32 over time in int8", 1.0),
    Measure.INT8_LEAD_AVX2: ("The same with AVX2 forced", 1.0),
    Measure.FAST_LATENCY: ("Latency in 16 bits, in ms", 1e3),
    Measure.FAST_ERROR: ("Relative L2 error in 16 bits, in percent", 100.0),
    Measure.QUANTIZED_ERROR: ("Relative L2 error of the scores, in percent, by quantizer", 100.0),
    Measure.CHANGED_CLASSES: ("Percent of views whose top class changes, by quantizer", 100.0),
    Measure.TOKEN_TIME: ("Time for each token, in ms", 1e3),
    Measure.DECODING_MEMORY: ("Peak memory added by decoding, in MB", 1e-6),
    Measure.PERPLEXITY: ("Perplexity on the sample text", 1.0),
}

INT8 = zoo.GROUPS["int8"]

COMPARISONS = (
    Comparison("int8 against ONNX Runtime and OpenVINO", Measure.LATENCY, INT8, MAIN_PEERS, 1.2),
    Comparison(
        "Each int8 model against both", Measure.LATENCY, INT8, MAIN_PEERS, 0.95, every_model=True
    ),
    Comparison("16 bits against OpenVINO's", Measure.FAST_LATENCY, SUITE, ["openvino"], 1.3),
    Comparison(
        "Each error in 16 bits over OpenVINO's",
        Measure.FAST_ERROR,
        SUITE,
        ["openvino"],
        1 / 1.5,
        every_model=True,
        as_fraction=True,
    ),
    Comparison(
        "Each error of the quantizer over ONNX Runtime's",
        Measure.QUANTIZED_ERROR,
        list(accuracy.MODELS),
        ["onnxruntime"],
        1.0,
        every_model=True,
        as_fraction=True,
    ),
)


def _by_threads(results: Results, measure: Measure) -> Iterator[tuple[str, dict[str, float]]]:
    """Foveal's figures by model, with 0 where it failed."""
    for threads in results.thread_counts(measure):
        readings = results.select(measure, threads)
        yield threads_text(threads), {reading.model: reading.value or 0.0 for reading in readings}


def judge(results: Results) -> Iterator[Verdict]:
    for comparison in COMPARISONS:
        for count in results.thread_counts(comparison.measure):
            yield from comparison.judge(results, count)
    for measure, forced in ((Measure.INT8_LEAD, ""), (Measure.INT8_LEAD_AVX2, " with AVX2")):
        for threads, leads in _by_threads(results, measure):
            least, model = min((lead, model) for model, lead in leads.items())
            target = f"Each int8 model against its float32{forced}, {threads}"
            found = f"{least:.2f}x ({model})"
            yield Verdict(target, "≥ 1.00x", found, least >= 1, set(INT8) <= set(leads))
    for threads, seconds in _by_threads(results, Measure.TOKEN_TIME):
        lead = seconds[decoding.MODEL] / seconds[decoding.INT4]
        target = f"Decoding with int4 weights against float32, {threads}"
        yield Verdict(target, "≥ 2.50x", f"{lead:.2f}x", lead >= 2.5)
    for _, sizes in _by_threads(results, Measure.DECODING_MEMORY):
        share = sizes[decoding.INT4] / sizes[decoding.MODEL]
        yield Verdict(
            "Memory with int4 weights, of float32's", "< 40%", f"{share:.0%}", share < 0.4
        )
