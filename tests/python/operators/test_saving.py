"""Operators that are saved as ONNX's own keep their meaning, here and in ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx_cases import assert_same, normal, run_onnx_runtime
from operator_cases import operator_named
from test_operators import CASES  # Importing this module fills the table.

import foveal
from tools import resnet

LAYERS = ("conv", "linear", "matmul", "batch_norm", "max_pool", "avg_pool", "reduce_mean")
POINTWISE = ("add", "sub", "mul", "div", "relu", "sigmoid", "tanh", "hard_swish", "softmax")
MOVEMENT = ("concat", "reshape", "flatten", "transpose")


def is_standard(model):
    return not any(node.domain for node in model.graph.node)


@pytest.mark.parametrize("name", [*LAYERS, *POINTWISE, *MOVEMENT])
def test_a_saved_case_gives_what_the_call_does(tmp_path, name):
    standard_cases = 0
    for case in CASES[name]:
        builder, feed = foveal.Builder(), {}

        def symbol_for(index, array, builder=builder, feed=feed):
            feed[f"x{index}"] = array
            return builder.input(f"x{index}", array.dtype, array.shape)

        symbols = case.arguments.mapped(symbol_for)
        builder.output(
            "y", builder.add(operator_named(name), *symbols.inputs, **symbols.attributes)
        )
        builder.finish()
        builder.save(tmp_path / "case.onnx")
        expected = case.arguments.to(operator_named(name))
        assert_same(foveal.load(tmp_path / "case.onnx").run(feed)["y"], expected)
        saved = onnx.load(tmp_path / "case.onnx")
        standard_cases += is_standard(saved)
        # ONNX leaves open what a maximum makes of NaN.
        if is_standard(saved) and not np.isnan(expected).any():
            onnx.checker.check_model(saved, full_check=True)
            assert_same(run_onnx_runtime(saved, feed), [expected])
    assert standard_cases > 0


def test_a_built_resnet_can_be_quantized(tmp_path):
    builder = resnet.build_resnet18(
        lambda _, shape: np.abs(normal(*shape)) / np.prod(shape[1:]).astype("f")
    )
    builder.save(tmp_path / "net.onnx")
    assert is_standard(onnx.load(tmp_path / "net.onnx"))
    report = foveal.quantize(tmp_path / "net.onnx", tmp_path / "small.onnx", mode="int8-weights")
    assert len(report["layers"]) == 21
