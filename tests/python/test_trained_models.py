"""Models that others trained and exported give the right answers."""

import numpy as np
import onnx
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from onnx import numpy_helper
from onnx_cases import normal, run_onnx_runtime

import foveal
from tools.accuracy import TOLERANCE, relative_l2
from tools.photos import CAT, FACE, TEXT, photo_batch


def speech(samples, rate):
    return {"input": normal(2, samples) / 4, "state": normal(2, 2, 128), "sr": np.array(rate)}


def keywords():
    return [{"serving_default_input:0": normal(1, 1960) * 4 + 8}]


# Models with open dimensions run at two shapes.
FEEDS = {
    "blazeface_short": [{"input": photo_batch([FACE], (128, 128), 127.5, 127.5)}],
    "fastestdet_coco": [{"input.1": photo_batch([CAT], (352, 352), 0, 255)}],
    "micro_kws_fp32": keywords(),
    "micro_kws_int8_qdq": keywords(),
    "micro_kws_int8_qoperator": keywords(),
    "ppocr_v2_rec_en": [
        {"x": photo_batch([TEXT], (32, 320), 127.5, 127.5)},
        {"x": photo_batch([TEXT, CAT], (32, 64), 127.5, 127.5)},
    ],
    "ppocr_v3_det_en": [
        {"x": photo_batch([TEXT], (192, 384))},
        {"x": photo_batch([TEXT, CAT], (160, 128))},
    ],
    "silero_vad": [speech(576, 16000), speech(288, 8000)],
    "yunet_n_dynamic": [
        {"input": photo_batch([FACE], (320, 320), 0, 1)},
        {"input": photo_batch([FACE, CAT], (256, 160), 0, 1)},
    ],
}
OPSET_1 = "mnist_cntk_opset1"
# ONNX Runtime's sigmoid is this far off even near 0, which shows in a map that detects nothing.
SIGMOID_ERROR = 2e-7


@pytest.fixture
def models(test_data):
    return test_data / "models"


def test_every_model_is_covered(models):
    assert {path.stem for path in models.glob("*.onnx")} == {*FEEDS, OPSET_1}


@pytest.mark.parametrize("name", FEEDS)
def test_agrees_with_onnx_runtime(models, name):
    model = foveal.load(models / f"{name}.onnx")
    for feed in FEEDS[name]:
        outputs = run_onnx_runtime(onnx.load(models / f"{name}.onnx"), feed)
        for actual, expected in zip(model.run(feed).values(), outputs, strict=True):
            assert actual.shape == expected.shape
            is_within_sigmoid_error = np.abs(actual - expected).max() <= SIGMOID_ERROR
            assert relative_l2(actual, expected) <= TOLERANCE or is_within_sigmoid_error


def test_the_opset_1_model_agrees_with_numpy(models):
    path = models / f"{OPSET_1}.onnx"
    nodes = onnx.load(path).graph.node
    divisor, w1, b1, w2, b2, w3, b3 = (
        numpy_helper.to_array(node.attribute[0].t) for node in nodes if node.op_type == "Constant"
    )

    def block(x, weights, bias, pool):
        patches = sliding_window_view(np.pad(x, ((0, 0), (2, 2), (2, 2))), (5, 5), axis=(1, 2))
        y = np.maximum(np.einsum("chwij,kcij->khw", patches, weights) + bias[:, None, None], 0)
        return sliding_window_view(y, (pool, pool), axis=(1, 2))[:, ::pool, ::pool].max((3, 4))

    image = normal(1, 1, 28, 28) * 50 + 128
    features = block(block(image[0] / divisor, w1, b1, 2), w2, b2, 3)
    expected = features.reshape(1, 256) @ w3.reshape(256, 10) + b3
    (actual,) = foveal.load(path).run({"Input73": image}).values()
    assert relative_l2(actual, expected) <= TOLERANCE
