"""Each TFLite operator gives what LiteRT's reference kernel does.

Integers agree to the bit, unless a case allows them steps.
"""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from tflite_models import (
    Tensor,
    assert_agrees,
    assert_runs_as_litert,
    fed,
    invoke,
    one_node,
    options,
    result,
    run_foveal,
)

F32, I8, U8, I16, I32, I64 = np.float32, np.int8, np.uint8, np.int16, np.int32, np.int64
SAME, VALID = 0, 1
NONE, RELU, RELU_1, RELU_6, TANH = range(5)

rng = np.random.default_rng(0)
CASES = []
counts = Counter()


def case(name, inputs, table=None, outputs=None, tolerance=0, version=1):
    """Unless `outputs` says otherwise, there is one, which is encoded as the first fed input."""
    if outputs is None:
        like = next(given for given in inputs if getattr(given, "is_input", False))
        outputs = result(like.array.dtype, like.scale, like.zero)
    outputs = outputs if isinstance(outputs, list) else [outputs]
    label = f"{name}-{outputs[0].array.dtype}"
    counts[label] += 1
    node = (name, inputs, outputs, table, version)
    CASES.append(pytest.param(node, tolerance, id=f"{label}-{counts[label]}"))


def normal(*shape):
    return rng.standard_normal(shape).astype(F32)


def integers(dtype, *shape):
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def spanning(dtype, span, shift=0):
    """An output whose levels cover `span`, with zero `shift` steps from their middle."""
    if dtype == F32:
        return result()
    zero = {I8: shift, U8: 128 + shift, I16: 0}[dtype]
    return result(dtype, span / 2 ** np.iinfo(dtype).bits, zero)


def x(dtype, *shape, span=7.3, shift=-9):
    array = normal(*shape) if dtype == F32 else integers(dtype, *shape)
    return replace(spanning(dtype, span, shift), array=array, is_input=True)


def constant(tensor):
    return replace(tensor, is_input=False)


def parameters(of, shape, axis=0, per_channel=True):
    """The weights and the bias of a layer on the input `of`."""
    dtype, channels = of.array.dtype, shape[axis]
    if dtype == F32:
        return normal(*shape) / 3, normal(channels)
    if dtype == U8:
        weights = Tensor(integers(U8, *shape), 0.0031, 117)
    else:
        scale = rng.uniform(0.001, 0.005, channels if per_channel else 1)
        weights = Tensor(integers(I8, *shape).clip(-127), scale, axis=axis)
    bias = rng.integers(-9000, 9000, channels).astype(I64 if dtype == I16 else I32)
    return weights, Tensor(bias, F32(of.scale) * F32(weights.scale))


def window(kind, padding, strides=(1, 1), activation=NONE, **fields):
    return options(
        kind,
        padding=padding,
        strideH=strides[0],
        strideW=strides[1],
        fusedActivationFunction=activation,
        **fields,
    )


def add_layers(dtype):
    image, out = x(dtype, 2, 9, 10, 6), spanning(dtype, 23.1, 5)
    dilated = {"dilationHFactor": 2, "dilationWFactor": 3}
    for settings, more in [
        ((SAME, (1, 1), RELU), {}),
        ((SAME, (2, 3), RELU_6), {}),
        ((VALID, (2, 1), RELU_1), {}),
        ((SAME,), dilated),
    ]:
        table = window("Conv2D", *settings, **more)
        case("CONV_2D", [image, *parameters(image, (7, 3, 2, 6))], table, out)
        for multiplier in 1, 2:
            table = window("DepthwiseConv2D", *settings, depthMultiplier=multiplier, **more)
            weights = parameters(image, (1, 3, 3, 6 * multiplier), 3)
            case("DEPTHWISE_CONV_2D", [image, *weights], table, out)
    case("CONV_2D", [image, *parameters(image, (4, 1, 1, 3))], window("Conv2D", VALID), out)

    for size, settings in [
        ([18, 20], (SAME, (2, 2))),
        ([17, 19], (SAME, (2, 2), RELU)),
        ([19, 32], (VALID, (2, 3))),
    ]:
        weights, bias = parameters(image, (5, 3, 4, 6))
        table = window("TransposeConv", *settings)
        case("TRANSPOSE_CONV", [[2, *size, 5], weights, image, bias], table, out, version=3)

    for per_channel, keeps in (False, False), (True, True):
        weights = parameters(image, (11, 6 if keeps else 60), 0, per_channel)
        table = options("FullyConnected", keepNumDims=keeps, fusedActivationFunction=RELU * keeps)
        case("FULLY_CONNECTED", [image, *weights], table, out, version=5)
    table = options("FullyConnected", quantizedBiasType=4 if dtype == I16 else 0)
    case("FULLY_CONNECTED", [image, parameters(image, (5, 540))[0], None], table, out)

    if dtype != U8:
        table = options("BatchMatMul", adjX=True, adjY=True)
        case("BATCH_MATMUL", [image, x(dtype, 9, 7, 10, span=1.1, shift=3)], table, out)
        table = options("BatchMatMul")
        case("BATCH_MATMUL", [image, constant(x(dtype, 6, 5, span=1.1, shift=0))], table, out)


def add_images(dtype):
    image = x(dtype, 2, 9, 10, 6)
    for settings in (SAME, (2, 1), RELU), (SAME, (3, 3)), (VALID, (2, 2), RELU_1):
        table = window("Pool2D", *settings, filterHeight=3, filterWidth=2)
        for name in "AVERAGE_POOL_2D", "MAX_POOL_2D", *["L2_POOL_2D"] * (dtype == F32):
            case(name, [image], table)
    for size in [23, 20], [4, 7]:
        for flags in {}, {"alignCorners": True}, {"halfPixelCenters": True}:
            table = options("ResizeBilinear", **flags)
            case("RESIZE_BILINEAR", [image, size], table, tolerance=int(dtype == U8))
            table = options("ResizeNearestNeighbor", **flags)
            case("RESIZE_NEAREST_NEIGHBOR", [image, size], table)


def add_arithmetic(dtype):
    a, out = x(dtype, 4, 30, 16), spanning(dtype, 12.9, 11)
    for b, activation in (x(dtype, 4, 30, 16, span=3.1, shift=40), NONE), (x(dtype, 16), RELU):
        for name in "ADD", "SUB", "MUL":
            general = {} if name == "MUL" else {"potScaleInt16": False}
            table = options(name.title(), fusedActivationFunction=activation, **general)
            case(name, [a, b], table, out)
        if dtype in (F32, I8):
            case("SQUARED_DIFFERENCE", [a, b], None, out)
    for name in "MAXIMUM", "MINIMUM":
        case(name, [a, x(dtype, 30, 1)])
    if dtype != I16:
        for name in "EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL":
            case(name, [x(dtype, 40, 1, span=32), x(dtype, 50, span=64)], None, result(bool))
        case("PRELU", [a, constant(x(dtype, 16, span=1.7))], None, out)
        for name, kind in ("ARG_MAX", "ArgMax"), ("ARG_MIN", "ArgMin"):
            case(name, [a, I32(1)], options(kind, outputType=2), result(I32))
    for axes, keeps in ([1], False), ([0, -1, 2], True):
        table = options("Reducer", keepDims=keeps)
        case("MEAN", [a, axes], table, spanning(dtype, 1.9, 4))
        case("SUM", [a, axes], table, spanning(dtype, 70.1, 4))
        case("REDUCE_MAX", [a, axes], table)
        case("REDUCE_MIN", [a, axes], table)
    case("MEAN", [x(dtype, 2, 7, 7, 40), [1, 2]], options("Reducer", keepDims=True))


def add_functions(dtype):
    a, out = x(dtype, 40, 50, span=14.7), spanning(dtype, 9.1, -30)
    for name in "RELU", "RELU6", "RELU_N1_TO_1":
        if dtype != I16 or name != "RELU_N1_TO_1":
            case(name, [a], None, out)
    case("LEAKY_RELU", [a], options("LeakyRelu", alpha=0.17), out)
    if dtype != U8:
        case("ABS", [a], None, out)
    # LiteRT approximates these; the tables here are exact.
    steps = {F32: 0, I8: 1, U8: 1, I16: 24}[dtype]
    shares = spanning(dtype, 2 if dtype == I16 else 1, -128)
    case("LOGISTIC", [a], None, shares, steps)
    case("TANH", [a], None, spanning(dtype, 2), steps)
    if dtype != I16:
        case("HARD_SWISH", [a], None, out, steps)
    if dtype in (F32, I8):
        case("ELU", [a], None, out)
        case("EXP", [a], None, out)
        for approximate in False, True:
            case("GELU", [a], options("Gelu", approximate=approximate), out)
    for shape, span, beta in ((300, 10), 40.3, 1), ((9, 300), 3.7, 0.6), ((500, 2), 900, 1):
        table = options("Softmax", beta=beta)
        case("SOFTMAX", [x(dtype, *shape, span=span)], table, shares, steps * (dtype == I16))
    if dtype != I16:
        case("LOG_SOFTMAX", [a], None, spanning(dtype, 16, 127), steps)
        case("L2_NORMALIZATION", [a], options("L2Norm"), spanning(dtype, 2), steps)
    if dtype != F32:
        case("QUANTIZE", [x(F32, 900)], None, out)
        case("QUANTIZE", [fed(np.arange(-40, 40, dtype=F32) / 2)], None, result(dtype, 1.0))
        case("DEQUANTIZE", [a], None, result())
        for to in I8, I16 if dtype == I16 else U8:
            case("QUANTIZE", [a], None, spanning(to, 9.1, 3))
            case("QUANTIZE", [a], None, spanning(to, 14.7, -9))


def add_movement(dtype):
    a = x(dtype, 2, 4, 6, 8)
    like = spanning(dtype, 7.3, -9)
    amounts = [[0, 0], [1, 2], [3, 0], [0, 1]]
    case("RESHAPE", [a, [8, -1]])
    case("RESHAPE", [a], options("Reshape", newShape=[-1, 3]))
    case("TRANSPOSE", [a, [0, 3, 1, 2]])
    case("CONCATENATION", [a, x(dtype, 2, 4, 1, 8)], options("Concatenation", axis=-2))
    case("PAD", [a, amounts])
    case("PADV2", [a, amounts, constant(x(dtype, 1))])
    case("SLICE", [a, [1, 0, 2, 3], [1, -1, 3, -1]])
    case("SPLIT", [I32(-1), a], options("Split", numSplits=2), [like] * 2)
    case("SPLIT_V", [a, [1, -1, 2], I32(2)], options("SplitV", numSplits=3), [like] * 3)
    case("PACK", [a, x(dtype, 2, 4, 6, 8)], options("Pack", valuesCount=2, axis=-1))
    case("UNPACK", [a], options("Unpack", num=4, axis=1), [like] * 4)
    case("GATHER", [a, [[3, 0], [1, 1]]], options("Gather", axis=2))
    if dtype != I16:
        case("SPACE_TO_BATCH_ND", [a, [3, 2], [[1, 1], [2, 0]]])
        case("BATCH_TO_SPACE_ND", [a, [1, 2], [[1, 0], [2, 1]]])
        case("SPACE_TO_DEPTH", [a], options("SpaceToDepth", blockSize=2))
        case("DEPTH_TO_SPACE", [a], options("DepthToSpace", blockSize=2))
    for mode in 0, 1:
        case("MIRROR_PAD", [a, amounts], options("MirrorPad", mode=mode))


for each in F32, I8, U8, I16:
    for add in add_layers, add_images, add_arithmetic, add_functions, add_movement:
        add(each)

case("SOFTMAX", [x(I8, 50, 20)], options("Softmax", beta=1), result(I16, 2**-16, -(2**15)))
case("QUANTIZE", [x(F32, 9, 3)], None, Tensor(np.zeros((9, 3), I8), [0.1, 0.02, 0.3], [1, 2, 3], 1))
case("DEQUANTIZE", [Tensor(integers(I8, 9, 3), [0.1, 0.02, 0.3], [1, 2, 3], 1)], None, result())
case("DIV", [x(U8, 90), fed(rng.integers(9, 255, 90, U8), 0.02)], None, tolerance=1)
# Sums of pairs of these products do not fit 16 bits.
BRIGHT, HEAVY = fed(np.full((4, 64), 127, I8), 1, -128), Tensor(np.full((16, 64), 127, I8), 1)
case("FULLY_CONNECTED", [BRIGHT, HEAVY, None], None, result(I8, 2**15))
# Many sums are ties, which the two kinds of layer round differently.
LEVELS, ONE = fed(np.arange(-128, 128, dtype=I8).reshape(1, 1, -1, 1), 1), np.ones((1, 1), I8)
for divisor in 2, 4:
    case("FULLY_CONNECTED", [LEVELS, Tensor(ONE, 1), None], None, result(I8, divisor))
    ONE_BY_ONE = [LEVELS, Tensor(ONE[None, None], 1), Tensor(I32([0]), 1)]
    case("CONV_2D", ONE_BY_ONE, window("Conv2D", VALID), result(I8, divisor))

# Floats, and integers that are not quantized.

A, ROW = x(F32, 3, 4, 5), x(F32, 5)
POSITIVE = fed(np.abs(normal(3, 4, 5)) + F32(0.1))
INTS, DIVISORS = fed(rng.integers(-50, 50, (3, 4), I32)), fed(I32([3, -7, 2, -1]))
FLAGS, MORE_FLAGS = fed(normal(3, 4, 5) > 0), fed(normal(5) > 0)

for name in "CEIL", "COS", "FLOOR", "NEG", "ROUND", "SIGN", "SIN", "SQUARE", "RELU_0_TO_1":
    case(name, [A])
for name in "LOG", "RSQRT", "SQRT":
    case(name, [POSITIVE])
for name in "DIV", "FLOOR_DIV", "FLOOR_MOD":
    case(name, [A, ROW])
for name in "ADD", "SUB", "MUL", "DIV", "FLOOR_DIV", "FLOOR_MOD", "BITWISE_XOR", "MAXIMUM":
    case(name, [INTS, DIVISORS])
for name in "LOGICAL_AND", "LOGICAL_OR":
    case(name, [FLAGS, MORE_FLAGS])
for name in "REDUCE_ALL", "REDUCE_ANY":
    case(name, [FLAGS, [0]], options("Reducer"))
for dtype in I32, I64, bool:
    case("CAST", [fed(normal(9) * 5)], None, result(dtype))
case("LOGICAL_NOT", [FLAGS])
case("POW", [POSITIVE, ROW])
case("RIGHT_SHIFT", [INTS, [0, 1, 5, 31]])
case("ATAN2", [fed(grid) for grid in np.meshgrid(*[F32([-2, -0.0, 0, 0.5, 3])] * 2)])
case("ADD_N", [A, POSITIVE, x(F32, 3, 4, 5)])
case("SELECT", [fed([True, False, True]), A, POSITIVE], None, result())
case("SELECT_V2", [MORE_FLAGS, A, F32(2)], None, result())
case("FAKE_QUANT", [A], options("FakeQuant", min=-1.1, max=2, numBits=5))
case("DEQUANTIZE", [normal(7).astype(np.float16)], None, result())
case("CONCATENATION", [x(U8, 50), x(U8, 50, span=3)], options("Concatenation"), tolerance=1)

VOLUME, STRIDES = x(F32, 1, 4, 5, 6, 3), {"strideD": 2, "dilationWFactor": 2}
case("CONV_3D", [VOLUME, normal(2, 3, 2, 3, 4), normal(4)], window("Conv3D", SAME, **STRIDES))
case(
    "CONV_3D_TRANSPOSE",
    [[1, 8, 10, 6, 4], normal(2, 3, 2, 4, 3), VOLUME, normal(4)],
    window("Conv3D", SAME, (2, 1), RELU, **STRIDES),
)

case("MEAN", [INTS, [1]], options("Reducer"))
case("REDUCE_PROD", [A, [0, 2]], options("Reducer"))
case("SUM", [A, np.zeros(0, I32)], options("Reducer"))
case("CUMSUM", [A, I32(1)], options("Cumsum", exclusive=True, reverse=True))
case("TOPK_V2", [A, I32(3)], None, [result(), result(I32)])
case("SEGMENT_SUM", [A, fed(I32([0, 0, 1]))])
for name in "MAX", "MIN", "PROD", "SUM":
    case(f"UNSORTED_SEGMENT_{name}", [ROW, fed(I32([2, 0, -1, 2, 0])), I32(4)])

case("SQUEEZE", [x(F32, 1, 3, 1)], options("Squeeze"))
case("SQUEEZE", [x(F32, 1, 3, 1)], options("Squeeze", squeezeDims=[-1]))
case("RESHAPE", [x(F32, 1), np.zeros(0, I32)])
case("RESHAPE", [A, fed(I32([6, 10]))])
case("EXPAND_DIMS", [A, I32(-1)])
case("TILE", [A, [2, 1, 3]])
case("REVERSE_V2", [A, [1]])
case("BROADCAST_TO", [ROW, [2, 3, 5]], version=2)
case("DILATE", [A, [1, 2, 3], F32(7)])
for masks in (
    {},
    {"beginMask": 1, "endMask": 4, "shrinkAxisMask": 2},
    {"ellipsisMask": 1, "newAxisMask": 2},
    {"offset": True},
):
    case("STRIDED_SLICE", [A, [1, 1, 4], [2, 3, -3], [1, 1, -2]], options("StridedSlice", **masks))
case("BITCAST", [A], None, result(I32))
case("BITCAST", [INTS], None, result(I8))
case("BITCAST", [fed(integers(I16, 3, 2))], None, result(I32))

case("GATHER", [A, fed(rng.integers(0, 5, (3, 2, 6)))], options("Gather", axis=2, batchDims=1))
case("GATHER_ND", [A, [[0, 1], [2, 3]]])
case("EMBEDDING_LOOKUP", [fed(I32([2, 0, 2])), normal(3, 4)], None, result())
for scale in 0.1, [0.1, 0.2, 0.3]:
    case("EMBEDDING_LOOKUP", [fed(I32([2, 0])), Tensor(integers(I8, 3, 4), scale)], None, result())
case("SCATTER_ND", [[[1], [5], [1]], A, [6, 4, 5]])
case("SPARSE_TO_DENSE", [[[0, 1], [2, 2]], [3, 4], x(F32, 2), F32(9)], options("SparseToDense"))
case("DYNAMIC_UPDATE_SLICE", [A, x(F32, 1, 2, 5), fed(I32([1, 3, 0]))])
case("ONE_HOT", [fed(I32([2, -1, 0])), I32(4), F32(5), F32(1)], options("OneHot"), result())
case("REVERSE_SEQUENCE", [A, [1, 3, 0, 2, 3]], options("ReverseSequence", seqDim=0, batchDim=2))
case("MATRIX_DIAG", [A])
case("MATRIX_SET_DIAG", [A, x(F32, 3, 4)])
case("MATRIX_SET_DIAG", [x(F32, 5, 2), x(F32, 2)])
case("BUCKETIZE", [A], options("Bucketize", boundaries=[-1, 0, 0.5]), result(I32))
case("WHERE", [FLAGS], None, result(I64))
case("UNIQUE", [fed(I32([4, 1, 4, 9, 1]))], options("Unique"), [result(I32), result(I32)])

case("SHAPE", [A], options("Shape", outType=2), result(I32))
case("RANK", [A], None, result(I32))
case("FILL", [[2, 3], fed(F32(4))])
case("ZEROS_LIKE", [A])
case("RANGE", [fed(I32(9)), I32(-2), I32(-3)])
case("BROADCAST_ARGS", [fed(I32([3, 1])), [2, 1, 4]])

COMPLEX = fed(normal(3, 8).view(np.complex64))
case("RFFT2D", [x(F32, 2, 3, 9), [4, 8]], None, result(np.complex64))
for name in "REAL", "IMAG", "COMPLEX_ABS":
    case(name, [COMPLEX], None, result())

# Recurrent layers, over 4 steps of 2 sequences, with 5 inputs and 6 cells.


def state(size):
    return Tensor(np.zeros((2, size), F32), is_variable=True)


def lstm_weights(input_gate=True, peepholes=False, outputs=6):
    def gates(*shape, count=4):
        return [normal(*shape) / 2 if gate or input_gate else None for gate in range(count)]

    projection = [normal(outputs, 6), normal(outputs)] if outputs != 6 else [None] * 2
    spies = gates(6, count=3) if peepholes else [None] * 3
    return [*gates(6, 5), *gates(6, outputs), *spies, *gates(6), *projection]


for time_major in False, True:
    STEPS = x(F32, 4, 2, 5) if time_major else x(F32, 2, 4, 5)
    SHARED = {"timeMajor": time_major, "fusedActivationFunction": TANH}
    CLIPPED = options("UnidirectionalSequenceLSTM", cellClip=0.7, projClip=1.2, **SHARED)
    GAINS = [normal(6) for _ in range(4)]
    for inputs in (
        [*lstm_weights(), state(6), state(6)],
        [*lstm_weights(input_gate=False, peepholes=True), state(6), state(6)],
        [*lstm_weights(peepholes=True, outputs=3), state(3), state(6), *GAINS],
    ):
        case("UNIDIRECTIONAL_SEQUENCE_LSTM", [STEPS, *inputs], CLIPPED)
    RNN = [[normal(6, 5), normal(6, 6) / 2, normal(6), state(6)] for _ in range(2)]
    case("UNIDIRECTIONAL_SEQUENCE_RNN", [STEPS, *RNN[0]], options("SequenceRNN", **SHARED))
    BOTH, OUTPUTS = {**SHARED, "mergeOutputs": time_major}, [result()] * (2 - time_major)
    case(
        "BIDIRECTIONAL_SEQUENCE_RNN",
        [STEPS, *RNN[0], *RNN[1], *[None] * 3],
        options("BidirectionalSequenceRNN", **BOTH),
        OUTPUTS,
    )
    case(
        "BIDIRECTIONAL_SEQUENCE_LSTM",
        [STEPS, *lstm_weights(), *lstm_weights(), *[state(6)] * 4, *[None] * 9],
        options("BidirectionalSequenceLSTM", **BOTH),
        OUTPUTS,
    )

# Boxes and sound.

CORNERS = rng.random((40, 2), F32)
BOXES = fed(np.hstack([CORNERS, CORNERS + F32(0.4)]))
SUPPRESSION = [BOXES, fed(rng.random(40, F32)), I32(30), F32(0.3), F32(0.2)]
case("NON_MAX_SUPPRESSION_V4", SUPPRESSION, None, [result(I32)] * 2)
case("NON_MAX_SUPPRESSION_V5", [*SUPPRESSION, F32(0)], None, [result(I32), result(), result(I32)])

DETECTION = {"max_detections": 8, "max_classes_per_detection": 1, "num_classes": 3}
DETECTION |= {"nms_score_threshold": 0.2, "nms_iou_threshold": 0.5}
DETECTION |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
ANCHORS = np.hstack([CORNERS, np.full((40, 2), 0.3, F32)])
SCORES = fed(rng.permutation(160).astype(U8).reshape(1, 40, 4), 1 / 160)
for regular in False, True:
    for inputs in (
        [x(F32, 1, 40, 6), fed(rng.random((1, 40, 3), F32)), ANCHORS],
        [x(U8, 1, 40, 4), SCORES, Tensor((ANCHORS * 255).astype(U8), 1 / 255)],
    ):
        table = {**DETECTION, "use_regular_nms": regular}
        case("TFLite_Detection_PostProcess", inputs, table, [result()] * 4)

for squared in False, True:
    table = {"window_size": 48, "stride": 20, "magnitude_squared": squared}
    case("AudioSpectrogram", [x(F32, 200, 2)], table)
CEPSTRUM = {"lower_frequency_limit": 20, "upper_frequency_limit": 4000}
CEPSTRUM |= {"filterbank_channel_count": 40, "dct_coefficient_count": 13}
case("Mfcc", [fed(rng.random((1, 3, 257), F32)), [16000]], CEPSTRUM)


@pytest.mark.parametrize(("node", "tolerance"), CASES)
def test_agrees_with_litert(node, tolerance):
    assert_runs_as_litert(one_node(*node), tolerance)


@pytest.mark.parametrize(
    ("name", "shape", "axis", "table"),
    [
        ("CONV_2D", (4, 3, 3, 8), 0, window("Conv2D", SAME)),
        ("DEPTHWISE_CONV_2D", (1, 3, 3, 8), 3, window("DepthwiseConv2D", SAME, depthMultiplier=1)),
        ("FULLY_CONNECTED", (4, 40), 0, options("FullyConnected")),
    ],
)
def test_dynamic_range_weights_count_as_the_floats_that_they_stand_for(name, shape, axis, table):
    image, bias = x(F32, 1, 5, 5, 8), normal(shape[axis])
    weights = parameters(x(I8), shape, axis)[0]
    floats = (np.moveaxis(weights.array, axis, -1) * weights.scale).astype(F32)
    quantized = one_node(name, [image, weights, bias], [result()], table)
    twin = one_node(name, [image, np.moveaxis(floats, -1, axis), bias], [result()], table)
    outputs = [run_foveal(maker.content(), maker.feeds)[0] for maker in (quantized, twin)]
    np.testing.assert_allclose(*outputs, atol=1e-5)
    assert_runs_as_litert(quantized, 0.1)  # LiteRT rounds the input to 8 bits too.


@pytest.mark.parametrize(
    ("name", "inputs", "mean", "deviation"),
    [
        ("RANDOM_UNIFORM", [[1, 9000]], 0.5, 12**-0.5),
        ("RANDOM_STANDARD_NORMAL", [[1, 9000]], 0, 1),
        ("MULTINOMIAL", [np.log(F32([[0.2, 0.8]])), I32(9000)], 0.8, 0.4),
    ],
)
def test_random_numbers_have_their_distribution(name, inputs, mean, deviation):
    output = result(I32 if name == "MULTINOMIAL" else F32)
    [y] = run_foveal(one_node(name, inputs, [output], options("Random", seed=1)).content(), [])
    assert (y.dtype, y.shape) == (output.array.dtype, (1, 9000))
    np.testing.assert_allclose([y.mean(), y.std()], [mean, deviation], atol=0.04)


def test_local_response_normalization_reaches_as_far_on_both_sides():
    """So do TensorFlow and LiteRT's default kernel; its reference kernel stops one short."""
    table = options("LocalResponseNormalization", radius=2, bias=1.5, alpha=0.3, beta=0.75)
    maker = one_node("LOCAL_RESPONSE_NORMALIZATION", [x(F32, 1, 2, 3, 9)], [result()], table)
    expected = invoke(Interpreter(model_content=maker.content()), maker.feeds)
    assert_agrees(*run_foveal(maker.content(), maker.feeds), *expected)


def test_a_quantized_lstm_stays_near_the_integer_kernel():
    steps, out = x(I8, 2, 4, 5, span=4), spanning(I8, 2, 1)
    weights = [Tensor(integers(I8, 6, size), 0.004) for size in [5] * 4 + [6] * 4]
    biases = [Tensor(rng.integers(-9000, 9000, 6, I32), 0.004 * steps.scale) for _ in range(4)]
    states = [
        replace(kind, array=np.zeros((2, 6), kind.array.dtype), is_variable=True)
        for kind in (out, spanning(I16, 32))
    ]
    inputs = [steps, *weights, *[None] * 3, *biases, None, None, *states, *[None] * 4]
    table = options("UnidirectionalSequenceLSTM", fusedActivationFunction=TANH)
    maker = one_node("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [out], table)
    maker.graph.operators[0].intermediates = [maker.declare(t) for t in [result()] * 4 + [out]]
    assert_runs_as_litert(maker, 2)
