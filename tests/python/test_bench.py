"""The benchmark times only right answers, and judges its targets by the figures."""

import numpy as np
import onnx
import pytest

from bench import arithmetic, measures, tables, targets, zoo
from bench.files import model_file
from bench.results import Measure, Reading, Results
from tools import classifiers
from tools.accuracy import relative_l2


@pytest.mark.parametrize(
    ("actual", "expected", "error"),
    [
        ([3, 4.5], [3, 4], 0.1),
        ([0, 0], [0, 0], 0),
        ([np.nan, 4], [3, 4], np.inf),
        ([[3, 4]], [3, 4], np.inf),
    ],
)
def test_relative_error(actual, expected, error):
    assert relative_l2(np.array(actual), np.array(expected)) == pytest.approx(error)


def test_counts_the_arithmetic_of_resnet18(tmp_path):
    model = classifiers.resnet18(lambda _, shape: np.zeros(shape, np.float32))
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.shape.dim[0].dim_value = 1
    onnx.save(onnx.shape_inference.infer_shapes(model), tmp_path / "model.onnx")
    # torchvision lists 1.814 billion multiply-adds.
    assert arithmetic.direct_flops(tmp_path / "model.onnx") == pytest.approx(2 * 1.814e9, rel=1e-3)


def suite_results(*foveal_times):
    """The peers take 6 and 4 on every model. Foveal's times repeat through the suite."""
    readings = []
    for index, model in enumerate(zoo.GROUPS["suite"]):
        ours = foveal_times[index % len(foveal_times)]
        for engine, value in (("foveal", ours), ("onnxruntime", 6), ("openvino", 4)):
            problem = "refused" if value is None else None
            readings.append(Reading(Measure.LATENCY, model, engine, 1, value, problem))
    return Results({}, readings)


@pytest.mark.parametrize(
    ("times", "target", "found", "met", "complete"),
    [
        ((2,), "Suite", "2.00x", True, True),
        ((1, 16), "Suite", "1.00x", False, True),
        ((1, None), "Suite", "fails on resnet50", False, True),
        ((1, 5), "Each model", "0.80x (resnet50)", False, False),
        ((1, 5), "Each classifier", "1.20x (resnet50)", True, False),
    ],
)
def test_verdicts(times, target, found, met, complete):
    (verdict,) = (v for v in targets.judge(suite_results(*times)) if v.target.startswith(target))
    assert (verdict.found, verdict.met, verdict.complete) == (found, met, complete)


def test_saved_results_give_the_same_tables(tmp_path):
    results = suite_results(1, None)
    results.save(tmp_path / "results.json")
    sections = tables.sections(Results.load(tmp_path / "results.json"))
    assert sections == tables.sections(results)
    assert "4.00x" in sections["latency"]
    assert "MISSED" in sections["targets"]


@pytest.mark.parametrize(("answer", "problem"), [(2.0, None), (2.001, "relative error of 5.0e-04")])
def test_an_engine_is_timed_only_if_its_answer_is_right(answer, problem, tmp_path, monkeypatch):
    monkeypatch.setenv("FOVEAL_MODEL_DIR", str(tmp_path))
    text = """<ir_version: 8, opset_import: ["": 17]>
        twice (float[1] x) => (float[1] y) { y = Add(x, x) }"""
    onnx.save(onnx.parser.parse_model(text), zoo.model_path("twice"))
    np.savez(zoo.feed_path("twice"), x=np.ones(1, np.float32))
    np.savez(model_file("twice", "answers"), y=np.array([answer]))
    results = Results()
    measures.latency(measures.Heat(results, "twice", 1, ["foveal", "onnxruntime"]), rounds=1)
    assert len(results.readings) == 2
    for reading in results.readings:
        if problem is None:
            assert reading.value > 0
        else:
            assert reading.value is None
            assert problem in reading.problem
