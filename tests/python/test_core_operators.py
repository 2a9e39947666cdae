"""The core operators at opsets, types and attributes that ONNX's own suite leaves out."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto
from onnx_cases import (
    DEVICES,
    case,
    f32,
    i64,
    normal,
    run,
    run_onnx_reference,
    run_onnx_runtime,
)

import foveal

X = normal(2, 3, 4)
IMAGE = normal(2, 4, 5, 6)
INTS = (X * 9).astype(np.int32)
TIES = f32([1, 3, 3, 0], [2, 2, 0, 0])
EMPTY = np.zeros((0, 3), np.float32)
SPECIALS = f32(np.nan, np.inf, -np.inf, -0.0, 1e30, -100, 100)
WORDS = np.array([["b", "a", ""], ["b", "a", ""], ["a", "c", "c"]], object)
CHANNELS = normal(4), normal(1, 4)[0], normal(2, 4)[0], abs(normal(3, 4)[0])

LIKE_ONNX_RUNTIME = [
    case("Affine", 7, X, alpha=2.0, beta=-1.0),
    case("Crop", 7, IMAGE, border=[1, 2, 3, 0]),
    case("Crop", 7, IMAGE, border=[1, 2, 0, 0], scale=[2, 3]),
    case("DynamicSlice", 9, X, i64(1), i64(-1), i64(2)),
    case("ImageScaler", 7, IMAGE, scale=0.5, bias=[1.0, 2.0, 3.0, 4.0]),
    case("ParametricSoftplus", 7, X, alpha=2.0, beta=0.5),
    case("Scale", 7, X, scale=3.0),
    case("ScaledTanh", 7, X, alpha=2.0, beta=0.5),
    case("ArgMax", 12, TIES, axis=-1, select_last_index=1, keepdims=0),
    case("ArgMin", 11, TIES, axis=1),
    case("BatchNormalization", 7, IMAGE, *CHANNELS),
    case("BatchNormalization", 7, X, *[abs(normal(3, 4)) + k for k in range(4)], spatial=0),
    case("BatchNormalization", 15, normal(3, 4), *CHANNELS),
    case("Cast", 13, np.array(["1e3", "-INF", "+7", "NaN"], object), to=TensorProto.FLOAT),
    case("Cast", 13, np.array([str(2**63 - 1), "-5"], object), to=TensorProto.INT64),
    case("Cast", 13, i64(-(2**63), 0, 12), to=TensorProto.STRING),
    case("Cast", 13, f32(0.5, -3, np.nan, -np.inf), to=TensorProto.STRING),
    case("Cast", 13, SPECIALS, to=TensorProto.BOOL),
    case("Clip", 7, X, min=-0.5),
    case("Clip", 13, INTS, None, np.int32(3)),
    case("Compress", 11, WORDS, np.array([False, True]), axis=1),
    case("Compress", 11, X, np.zeros(3, bool), axis=-2),
    case("Concat", 13, EMPTY, normal(2, 3), EMPTY, axis=0),
    case("CumSum", 14, INTS, np.int32(-2), exclusive=1, reverse=1),
    case("DepthToSpace", 11, normal(2, 12, 2, 3), blocksize=2, mode="CRD"),
    case("Div", 14, INTS, np.int32(-4)),
    case("Dropout", 10, X, ratio=0.9),
    case("Equal", 19, WORDS, WORDS[:, :1]),
    case("Expand", 13, normal(3, 1), i64(2, 1, 0)),
    case("Flatten", 13, X, axis=3),
    case("Gather", 13, WORDS, i64([-1, 0]), axis=1),
    case("Gather", 13, X, np.zeros((0, 2), np.int32), axis=1),
    case("GatherElements", 13, X, i64([[-1, 0], [2, 1]]), axis=1),
    case("GatherND", 13, X, i64([[-1], [0]], [[2], [1]]), batch_dims=1),
    case("Gemm", 9, normal(3, 2), normal(4, 3), normal(2, 1), transA=1, transB=1, beta=0.5),
    case("Gemm", 13, EMPTY.T, EMPTY, normal(3)),
    case("GlobalLpPool", 2, IMAGE, p=3),
    case("Hardmax", 11, X, axis=1),
    case("InstanceNormalization", 6, normal(2, 4, 7), *CHANNELS[:2]),
    case("LRN", 13, IMAGE, size=3, alpha=0.5, beta=0.6, bias=2.0),
    case("LayerNormalization", 17, X, normal(3, 4), axis=1, outputs=3),
    case("LogSoftmax", 11, X * 100, axis=0),
    case("LpNormalization", 1, np.vstack([TIES, 0 * TIES]), p=1),
    case("MatMul", 13, normal(4), normal(2, 4, 3)),
    case("MatMul", 13, INTS, INTS[0, 0]),
    case("MatMul", 13, normal(2, 1, 3, 4), normal(5, 4, 2)),
    case("Max", 8, X, normal(4), normal(3, 1)),
    case("MaxPool", 12, np.zeros((1, 2, 3), np.uint8), kernel_shape=[2], pads=[1, 1], outputs=2),
    case("MaxPool", 12, IMAGE, kernel_shape=[2, 3], storage_order=1, outputs=2),
    case("Mod", 13, INTS, np.int32(-4)),
    case("NonZero", 13, INTS > 3),
    case("NonZero", 13, EMPTY),
    case("OneHot", 11, i64([-1, 5], [0, 2]), i64(3), f32(-1, 2), axis=0),
    case("PRelu", 9, X, normal(3, 1)),
    case("Pad", 2, X, pads=[0, 1, 2, 0, 2, 1], mode="reflect"),
    case("Pad", 2, X, pads=[0, 1, -2, 0, -1, 1], value=1.5),
    case("Pad", 13, X, i64(0, -1, 2, 0, 2, -1), mode="edge"),
    case("Pad", 13, EMPTY, i64(1, 0, 1, 0)),
    case("Pow", 15, INTS, np.int64(3)),
    case("Pow", 15, abs(INTS), np.float32(0.5)),
    case("Pow", 15, normal(3), f32([2])),
    case("Range", 11, np.int64(2**62), np.int64(2**62 - 7), np.int64(-3)),
    case("Range", 11, np.float32(1), np.float32(2), np.float32(0.3)),
    case("Range", 11, np.int32(5), np.int32(1), np.int32(1)),
    case("ReduceL2", 11, X, axes=[-1, 0], keepdims=0),
    case("ReduceLogSumExp", 13, X * 200, axes=[1]),
    case("ReduceMean", 13, INTS, axes=[2]),
    case("ReduceProd", 18, EMPTY, i64(0)),
    case("ReduceSum", 13, np.array(3, np.float32)),
    case("ReverseSequence", 10, X, i64(3, 0), time_axis=1, batch_axis=0),
    case("Scatter", 9, TIES, i64([1], [-1]), f32([7], [8]), axis=1),
    case("ScatterND", 18, INTS, i64([1, -1], [1, 2]), INTS[0, :2], reduction="mul"),
    case("ScatterND", 13, WORDS, i64([1]), WORDS[2:]),
    case("Shape", 15, X, start=-9, end=-1),
    case("Shrink", 9, INTS, lambd=2.0, bias=1.0),
    case("Slice", 9, X, starts=[1, -3], ends=[99, -1], axes=[0, 2]),
    case("Slice", 13, X, i64(-1), i64(-(2**63)), i64(-1), i64(-2)),
    case("Slice", 13, X, i64(2), i64(1), i64(1)),
    case("Softmax", 7, X),
    case("Softplus", 1, SPECIALS),
    case("Split", 11, normal(14), split=[1] * 14, outputs=14),
    case("Split", 18, normal(2, 7), axis=-1, num_outputs=3, outputs=3),
    case("SplitToSequence", 11, X, np.int64(3), axis=-1),
    case("Squeeze", 11, normal(1, 3, 1)),
    case("Tile", 13, WORDS, i64(2, 1)),
    case("Tile", 13, X, i64(2, 0, 3)),
    case("TopK", 9, TIES, k=3, outputs=2),
    case("TopK", 11, INTS, i64(2), axis=1, largest=0, outputs=2),
    case("Trilu", 14, X, np.int64(-1), upper=0),
    case("Unique", 11, WORDS, sorted=0, outputs=4),
    case("Unique", 11, WORDS, axis=0, outputs=4),
    case("Unique", 11, (INTS // 9).astype(np.int8), axis=-1, sorted=0, outputs=4),
    case("Unsqueeze", 11, X, axes=[-1, 0]),
    case("Upsample", 7, IMAGE, scales=[1.0, 1.0, 2.0, 1.5], mode="linear"),
    case("Upsample", 9, IMAGE, f32(1, 1, 3, 1.7)),
    case("Resize", 10, IMAGE, f32(1, 1, 0.6, 0.7)),
    case("Resize", 13, normal(10), None, f32(0.7)),
    case("Where", 16, X[0, :, :3] > 0, WORDS, WORDS[:1, :1]),
]

LIKE_ONNX_REFERENCE = [
    case("BitwiseNot", 18, np.array([0, 2**64 - 1, 5], np.uint64)),
    case("CenterCropPad", 18, X, i64(7, 2), axes=[-1, 1]),
    case("EyeLike", 22, TIES, k=-1, dtype=TensorProto.BOOL),
    case("GroupNormalization", 21, IMAGE, *CHANNELS[:2], num_groups=2),
    case("IsInf", 20, SPECIALS.astype(ml_dtypes.bfloat16), detect_positive=0),
    case("LogCumSumExp", 29, normal(2, 37) * 200, axis=1),
    case("Pad", 19, X, i64(7, 9), None, i64(-1), mode="wrap"),
    case("Cast", 21, f32(-8.5, -1, 2.7, 7.9), to=TensorProto.INT4),
    case("ReduceMax", 20, INTS > 3, i64(1)),
    case("ReduceSumSquare", 18, X, noop_with_empty_axes=1),
    case("ScatterElements", 29, INTS[0], i64([0, 0, 2]), INTS[1, :1, :3], axis=1, reduction="mean"),
    case("TensorScatter", 24, X, X[:, :2] + 1, i64(2, 4), mode="circular"),
]


def grouped_norm(x, scale, bias):
    groups = x.reshape(2, 2, -1)
    normal = (groups - groups.mean(2, keepdims=True)) / np.sqrt(groups.var(2, keepdims=True) + 1e-5)
    return (normal * scale[:, None] + bias[:, None]).reshape(x.shape)


# No other implementation here runs these as their opsets define them.
LIKE_NUMPY = [
    (case("Add", 6, X, normal(3), broadcast=1, axis=1), X + normal(3)[:, None]),
    (case("Greater", 1, X, normal(2), broadcast=1, axis=0), normal(2)[:, None, None] < X),
    (case("Sub", 1, X, normal(3, 4), broadcast=1), X - normal(3, 4)),
    (case("Cast", 1, X, to="DOUBLE"), X.astype(np.float64)),
    (
        case("Cast", 19, f32(np.inf, 1e9), to=TensorProto.FLOAT8E4M3FNUZ),
        np.array([np.nan, 240], ml_dtypes.float8_e4m3fnuz),
    ),
    (
        case("ConstantFill", 7, i64(2), input_as_shape=1, extra_shape=[3], value=4.0),
        np.full((2, 3), 4, np.float32),
    ),
    (case("Concat", 1, X, X), np.concatenate([X, X], 1)),
    (case("GlobalLpPool", 1, X, p=1.5), (abs(X) ** 1.5).sum(2, keepdims=True) ** (1 / 1.5)),
    (
        case("GroupNormalization", 18, IMAGE, f32(2, 3), f32(4, 5), num_groups=2),
        grouped_norm(IMAGE, f32(2, 3), f32(4, 5)),
    ),
    (
        case("LRN", 13, f32([[1], [2], [3]]), size=2, alpha=2.0, beta=1.0),
        f32([[1 / 6], [1 / 7], [0.3]]),
    ),
    (
        case("LRN", 13, X, size=2**40, alpha=2.0**40, beta=1.0),
        X / (1 + np.square(X).sum(1, keepdims=True)),
    ),
    (case("OneHot", 9, i64(-1, 1), i64(2), f32(0, 1)), f32([0, 0], [0, 1])),
    (case("PRelu", 6, X, normal(3)), np.where(X < 0, X * normal(3)[:, None], X)),
    (case("Pad", 1, TIES, paddings=[0, 1, 1, 0]), np.pad(TIES, ((0, 1), (1, 0)))),
    (
        case("Pad", 19, TIES, i64(7, 9), None, i64(1), mode="reflect"),
        np.pad(TIES, ((0, 0), (7, 9)), "reflect"),
    ),
    (case("Reshape", 1, X, shape=[0, -1]), X.reshape(2, 12)),
    (case("Tile", 1, X, np.float32(2), np.float32(1)), np.tile(X, (1, 2, 1))),
    (
        case("Upsample", 1, IMAGE, height_scale=2.0, width_scale=3.0),
        IMAGE.repeat(2, 2).repeat(3, 3),
    ),
]

REFUSED = [
    (case("Add", 14, X, normal(5)), "do not broadcast"),
    (case("Add", 14, X, INTS), "one type"),
    (case("BatchNormalization", 15, X, *CHANNELS), "each of 3 channels"),
    (case("Cast", 13, WORDS, to=TensorProto.FLOAT), "cannot read 'b' as a number"),
    (case("Cast", 13, X, to=99), "unknown element type 99"),
    (case("Cast", 21, f32(1, 8), to=TensorProto.INT4), "8 is outside the range of int4"),
    (case("Compress", 11, X, np.ones(4, bool), axis=1), "index 3 is out of range"),
    (case("Conv", 11, IMAGE, normal(2, 3, 1, 1)), "expected 3 input channels"),
    (case("Conv", 11, IMAGE, normal(2, 4, 7, 1)), "smaller than the kernel"),
    (case("Conv", 11, IMAGE, normal(2, 4, 1, 1), strides=[0, 1]), "positive"),
    (case("Conv", 11, IMAGE, normal(2, 4, 1, 1), normal(3)), "bias"),
    (case("ConstantOfShape", 9, i64(2**40, 2**40)), "past the limit|too large"),
    (case("Gather", 13, X, i64(0, 2)), "index 2 is out of range"),
    (case("GatherElements", 13, TIES, i64([4], [0]), axis=1), "index 4 is out of range"),
    (case("GatherND", 13, X, i64([0, 3])), "index 3 is out of range"),
    (case("LeakyRelu", 16, X, alpha="steep"), "attribute 'alpha': expected a float"),
    (case("MaxPool", 12, IMAGE), "'kernel_shape' is missing"),
    (case("Pad", 13, X, i64(0, -2, 0, 0, -2, 0)), "crops more"),
    (case("Pad", 13, X, i64(0, 0, 0, 0, 0, 0), mode="mirror"), "unknown value 'mirror'"),
    (case("Range", 11, np.int64(0), np.int64(5), np.int64(0)), "step other than 0"),
    (case("ReduceSum", 13, X, i64(3)), "axis 3 is out of range"),
    (case("Relu", 14), "input 0 is missing"),
    (case("Reshape", 14, X, i64(5, -1)), "cannot reshape"),
    (case("Reshape", 14, X, i64(-1, -1)), "at most one -1"),
    (case("Resize", 13, X, None, f32(1, 1, np.nan)), "positive scales"),
    (case("ReverseSequence", 10, X, i64(1, 3, 1)), "out of range"),
    (case("ScatterND", 13, TIES, i64([0, -5]), f32(1)), "index -5 is out of range"),
    (case("Split", 13, X, i64(1, 2), outputs=2), "add up to 2"),
    (case("Squeeze", 13, X, i64(0)), "cannot squeeze"),
    (case("TensorScatter", 24, X, X[:, :2], i64(0, 2)), "index 3 is out of range"),
    (case("TopK", 11, X, i64(5), outputs=2), "cannot take 5"),
    (case("Transpose", 13, X, perm=[0, 0, 1]), "not a permutation"),
]


@pytest.mark.parametrize("node", LIKE_ONNX_RUNTIME, ids=str)
def test_like_onnx_runtime(node):
    node.check_against(run_onnx_runtime)


@pytest.mark.parametrize("node", LIKE_ONNX_REFERENCE, ids=str)
def test_like_onnx_reference(node):
    node.check_against(run_onnx_reference)


@pytest.mark.parametrize(("node", "expected"), LIKE_NUMPY, ids=[str(n) for n, _ in LIKE_NUMPY])
def test_like_numpy(node, expected):
    node.check([expected])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("node", "message"), REFUSED, ids=[str(n) for n, _ in REFUSED])
def test_bad_arguments_are_named(node, message, device):
    with pytest.raises(foveal.Error, match=rf"node 'y0' \({node.op}\).*({message})"):
        run(*node.build(), device)
