"""Whole models on the OpenCL device, which in CI is PoCL. `make check-opencl` runs more."""

import os

import pytest
import test_onnx_suite as suite
from training_models import batch_for, recurrent, transformer

import foveal
from tools.accuracy import TOLERANCE, worst_error
from tools.photos import CAT, FACE, photo_batch

DEVICE = "opencl"

pytestmark = pytest.mark.skipif(DEVICE in foveal.absent_backends(), reason="there is no OpenCL")


def assert_agrees_on_the_device_alone(source, feed):
    model = foveal.load(source, device=DEVICE)
    assert worst_error(model.run(feed), foveal.load(source).run(feed)) <= TOLERANCE
    shapes = {name: array.shape for name, array in feed.items()}
    steps = model.inspect(shapes)["placement"]["steps"]
    assert steps
    assert [step for step in steps if step["device"] == "cpu"] == []


@pytest.mark.parametrize(
    ("name", "feed"),
    [
        ("yunet_n_dynamic", {"input": photo_batch([FACE], (96, 128), 0, 1)}),
        ("fastestdet_coco", {"input.1": photo_batch([CAT], (352, 352), 0, 255)}),
    ],
    ids=["yunet", "fastestdet"],
)
def test_a_detector_agrees_with_the_cpu(test_data, name, feed):
    assert_agrees_on_the_device_alone(test_data / "models" / f"{name}.onnx", feed)


@pytest.mark.parametrize("make", [transformer, recurrent])
def test_a_sequence_model_agrees_with_the_cpu(make):
    assert_agrees_on_the_device_alone(make().SerializeToString(), batch_for(make())[0])


def node_tests():
    if "FOVEAL_ALL_OF_OPENCL" in os.environ:
        return suite.NODE_TESTS
    exacting = "test_logsoftmax_small_log_probability_float32_axis_1"
    return [*suite.NODE_TESTS[::400], *(test for test in suite.NODE_TESTS if test.name == exacting)]


@pytest.mark.parametrize("test", node_tests(), ids=lambda test: test.name)
def test_node(test):
    suite.test_backend(test, DEVICE)
