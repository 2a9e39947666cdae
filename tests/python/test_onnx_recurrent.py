"""RNN, GRU and LSTM, against ONNX Runtime."""

import numpy as np
import pytest
from onnx_cases import assert_same, case, normal, run, run_onnx_runtime

import foveal

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
BATCH, INPUTS, HIDDEN = 3, 5, 4


def layer(op, steps=6, lengths=None, bare=False, **attributes):
    directions = 2 if attributes.get("direction") == "bidirectional" else 1
    width = GATES[op] * HIDDEN
    inputs = [
        normal(steps, BATCH, INPUTS),
        normal(directions, width, INPUTS) / 2,
        normal(directions, width, HIDDEN) / 2,
    ]
    if not bare:
        state = normal(directions, BATCH, HIDDEN)
        inputs += [normal(directions, 2 * width), lengths and np.int32(lengths), state]
        if op == "LSTM":
            inputs += [state[:, ::-1] / 2, normal(directions, 3 * HIDDEN)]
    return case(op, 14, *inputs, outputs=3 if op == "LSTM" else 2, hidden_size=HIDDEN, **attributes)


@pytest.mark.parametrize("op", GATES)
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    "options",
    [{}, {"bare": True}, {"steps": 1}, {"lengths": [6, 6, 6]}, {"lengths": [2, 6, 0]}],
    ids=str,
)
def test_directions_and_lengths(op, direction, options):
    layer(op, direction=direction, **options).check_against(run_onnx_runtime)


@pytest.mark.parametrize(
    "node",
    [
        layer("GRU", linear_before_reset=1),
        layer("GRU", linear_before_reset=1, bare=True),
        layer("GRU", linear_before_reset=1, direction="bidirectional", lengths=[1, 5, 3]),
        layer("GRU", clip=0.4),
        layer("GRU", activations=["Sigmoid", "Softsign"]),
        layer("LSTM", clip=0.4),
        layer("LSTM", input_forget=1),
        layer(
            "LSTM",
            activations=["HardSigmoid", "LeakyRelu", "ScaledTanh"],
            activation_alpha=[0.3, 0.1, 1.5],
            activation_beta=[0.4, 0.7],
        ),
        layer("RNN", clip=0.4),
        layer("RNN", direction="bidirectional", activations=["Relu", "Tanh"]),
    ],
    ids=str,
)
def test_options(node):
    node.check_against(run_onnx_runtime)


def test_no_steps_keep_the_state():
    node = layer("LSTM", steps=0)
    empty = np.zeros((0, 1, BATCH, HIDDEN), np.float32)
    assert_same(run(*node.build()), [empty, node.inputs[5], node.inputs[6]])


def test_a_misshapen_bias_is_named():
    node = layer("GRU")
    node.inputs[3] = normal(1, 7)
    with pytest.raises(
        foveal.Error, match=r"GRU.*the bias: expected shape \[1, 24\], got \[1, 7\]"
    ):
        run(*node.build())
