"""ONNX's own backend suite: each test passes, or is listed with a reason."""

import os
import tomllib
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx_cases import DEVICES, assert_same, run_onnx_runtime

import foveal

REFUSALS = tomllib.loads(Path(__file__).with_name("onnx_suite_refusals.toml").read_text())
REFUSED = {name for refusal in REFUSALS["refusals"] for name in refusal["tests"]}
CORRECTIONS = {name: entry for entry in REFUSALS["corrections"] for name in entry["tests"]}

# The PyTorch groups are no longer in the onnx package, so `make test` unpacks an earlier one.
EARLIER_ONNX = os.environ.get("FOVEAL_EARLIER_ONNX")

with warnings.catch_warnings(action="ignore"):  # Generating the cases overflows on purpose.
    NODE_TESTS = load_model_tests(kind="node")
SIMPLE_TESTS = load_model_tests(kind="simple")


def pytorch_tests():
    if EARLIER_ONNX is None:
        return [pytest.param(None, marks=pytest.mark.skip(reason="FOVEAL_EARLIER_ONNX is not set"))]
    folder = str(Path(EARLIER_ONNX, "onnx/backend/test/data"))
    groups = ("pytorch-converted", "pytorch-operator")
    return [test for group in groups for test in load_model_tests(folder, group)]


def read_values(folder, prefix, ports):
    values = []
    for index in range(len(list(folder.glob(f"{prefix}_*.pb")))):
        content = (folder / f"{prefix}_{index}.pb").read_bytes()
        if ports[index].type.HasField("sequence_type"):
            values.append(numpy_helper.to_list(onnx.SequenceProto.FromString(content)))
        else:
            values.append(onnx.TensorProto.FromString(content))
    return values


def model_and_data(test):
    if test.model is not None:
        return test.model, test.data_sets
    model = onnx.load(Path(test.model_dir, "model.onnx"))
    graph = model.graph
    return model, [
        (read_values(folder, "input", graph.input), read_values(folder, "output", graph.output))
        for folder in Path(test.model_dir).glob("test_data_set_*")
    ]


def as_arrays(values):
    return [numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else v for v in values]


def check(test, device):
    model, data_sets = model_and_data(test)
    assert data_sets
    prepared = foveal.backend.prepare(model, device)
    correction = CORRECTIONS.get(test.name, {})
    rtol, atol = correction.get("rtol", test.rtol), correction.get("atol", test.atol)
    for inputs, outputs in data_sets:
        results = prepared.run(as_arrays(inputs))
        if correction.get("expect_onnx_runtime"):
            names = [port.name for port in model.graph.input]
            outputs = run_onnx_runtime(model, dict(zip(names, inputs, strict=True)))
        for actual, expected in zip(results, as_arrays(outputs), strict=True):
            # The suite's own runner allows bfloat16 two units in the last place.
            is_bfloat16 = isinstance(expected, np.ndarray) and expected.dtype.name == "bfloat16"
            assert_same(actual, expected, 2**-6 if is_bfloat16 else rtol, atol)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "test", [*NODE_TESTS, *SIMPLE_TESTS, *pytorch_tests()], ids=lambda test: test and test.name
)
def test_backend(test, device):
    if test.name in REFUSED:
        with pytest.raises(foveal.UnsupportedError):
            check(test, device)
    else:
        check(test, device)


def test_the_lists_name_real_tests():
    assert {test.name for test in [*NODE_TESTS, *SIMPLE_TESTS]} >= {*REFUSED, *CORRECTIONS}


def test_at_least_97_percent_of_node_tests_pass_as_they_are():
    listed = sum(test.name in REFUSED or test.name in CORRECTIONS for test in NODE_TESTS)
    assert listed <= 0.03 * len(NODE_TESTS)
