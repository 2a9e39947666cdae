"""The C for ONNX's node tests gives the right answers, under sanitizers.

Only a sample is tried, unless FOVEAL_ALL_OF_C is set, as by `make check-c`.
"""

import contextlib
import os

from onnx_cases import add_to_batch, assert_same, load, run_onnx_runtime
from test_onnx_suite import CORRECTIONS, NODE_TESTS, REFUSED, as_arrays, model_and_data

import foveal
from tools.generated_c import Batch

STEP = 1 if "FOVEAL_ALL_OF_C" in os.environ else 25


def test_node_tests(tmp_path):
    batch, emitted = Batch(tmp_path), []
    tried = [test for test in NODE_TESTS if test.name not in REFUSED][::STEP]
    for test in tried:
        model, ((inputs, outputs), *_) = model_and_data(test)
        feed = dict(zip((port.name for port in model.graph.input), as_arrays(inputs), strict=False))
        correction = CORRECTIONS.get(test.name, {})
        if correction.get("expect_onnx_runtime"):
            outputs = run_onnx_runtime(model, feed)
        with contextlib.suppress(foveal.UnsupportedError):
            add_to_batch(batch, load(model), feed)
            tolerances = correction.get("rtol", test.rtol), correction.get("atol", test.atol)
            emitted.append((test.name, as_arrays(outputs), tolerances))

    wrong = {}
    for (name, expected, (rtol, atol)), outcome in zip(emitted, batch.run(), strict=True):
        outputs = outcome.outputs
        if "nonmaxsuppression" in name:
            outputs = [outputs[0][: outputs[1]]]
        try:
            assert outcome.status == 0
            assert_same(outputs, expected, rtol, atol)
        except AssertionError as error:
            wrong[name] = str(error)
    print(f"{len(emitted)} of {len(tried)} node tests were emitted")
    assert not wrong
    assert len(emitted) > 0.6 * len(tried)
