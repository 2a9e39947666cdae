"""The quantized operators of the default domain and of com.microsoft."""

import numpy as np
import pytest
from onnx_cases import (
    DEVICES,
    assert_same,
    case,
    f32,
    integers,
    microsoft,
    normal,
    run,
    run_onnx_reference,
    run_onnx_runtime,
)

import foveal

U8, I8 = np.uint8, np.int8


def quantized(dtype, *shape, scale=0.05):
    """A tensor, its scale and its zero point."""
    return [integers(dtype, *shape), *parameters(dtype, scale)]


def parameters(dtype, scale):
    return [np.float32(scale), dtype(121 if dtype is U8 else -7)]


def small_weights(*shape):
    """Without VNNI, ONNX Runtime's sums of uint8 by int8 saturate unless these have 7 bits."""
    return integers(I8, *shape) // 2


def scales(*shape):
    return np.abs(normal(*shape)) / 50 + 0.01


def n_bits(bits, depth, zero_points=None, bias=None):
    blocks = -(-depth // 16)
    weights = [integers(U8, 5, blocks, 2 * bits), scales(5, blocks), zero_points, None, bias]
    return microsoft(
        "MatMulNBits", normal(2, 3, depth), *weights, K=depth, N=5, bits=bits, block_size=16
    )


EXACT = [
    case("QuantizeLinear", 13, normal(2, 3, 4), scales(4), integers(I8, 4), axis=-1),
    case("QuantizeLinear", 13, f32(0.5, 1.5, 2.5, -0.5, 300, -300), np.float32(1), I8(1)),
    case(
        "QuantizeLinear", 21, normal(2, 7, 3), scales(2, 3, 3), integers(U8, 2, 3, 3), block_size=3
    ),
    case(
        "DequantizeLinear", 21, integers(I8, 2, 7), scales(2, 2), integers(I8, 2, 2), block_size=4
    ),
    case("DequantizeLinear", 13, np.int32([[-70000, 3], [5, 1 << 20]]), scales(2), axis=0),
    case("DynamicQuantizeLinear", 11, normal(3, 7), outputs=3),
    case("MatMulInteger", 10, integers(U8, 2, 3, 9), integers(U8, 9, 4), U8(3), integers(U8, 4)),
    case("MatMulInteger", 10, integers(U8, 9), small_weights(9, 4)),
    case(
        "ConvInteger",
        10,
        integers(U8, 2, 4, 7, 6),
        integers(U8, 6, 2, 3, 2),
        U8(100),
        U8(9),
        group=2,
        pads=[1, 0, 2, 1],
        strides=[2, 1],
    ),
    microsoft("QuantizeLinear", normal(2, 3), np.float32(1e-4), np.int16(5)),
    microsoft("DequantizeLinear", integers(np.uint16, 2, 3), np.float32(1e-4), np.uint16(5)),
    microsoft(
        "QGemm",
        *quantized(U8, 9, 3),
        small_weights(4, 9),
        scales(4),
        np.zeros(4, I8),
        np.int32([1, -900, 5, 70]),
        alpha=0.5,
        transA=1,
        transB=1,
    ),
    microsoft(
        "DynamicQuantizeMatMul", normal(2, 3, 9), small_weights(9, 4), scales(4), None, normal(4)
    ),
    microsoft("DynamicQuantizeMatMul", normal(3, 9), *quantized(U8, 9, 4)),
    microsoft(
        "MatMulIntegerToFloat",
        integers(U8, 2, 3, 9),
        integers(U8, 9, 4),
        f32(0.02),
        scales(4),
        U8([9]),
        integers(U8, 4),
        normal(4),
    ),
    n_bits(4, 32),
    n_bits(4, 40, integers(U8, 5, 2), normal(5)),
    n_bits(4, 48, normal(5, 3) + 8),
    n_bits(8, 32, integers(U8, 5, 2)),
    n_bits(2, 32),
]


def requantized(dtype):
    x, other, y = (
        quantized(dtype, 2, 3, 5, 4),
        quantized(dtype, 3, 1, 4, scale=0.03),
        parameters(dtype, 0.07),
    )
    fine = [np.float32(1 / 256), dtype(np.iinfo(dtype).min)]
    filters = [small_weights(6, 1, 3, 3), scales(6), np.zeros(6, I8)]
    matrix = [small_weights(4, 6), scales(6), np.zeros(6, I8)]
    window = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1]}
    return [
        case(
            "QLinearConv",
            10,
            *x,
            *filters,
            *y,
            np.arange(6, dtype=np.int32) * 99,
            group=3,
            pads=[1] * 4,
        ),
        case("QLinearMatMul", 10, *x, *matrix, *y),
        microsoft("QGemm", *quantized(dtype, 3, 4), *matrix, None, *y),
        microsoft("QLinearAdd", *x, *other, *y),
        microsoft("QLinearMul", *x, *other, *y),
        microsoft("QLinearSigmoid", *x, *fine),
        microsoft("QLinearLeakyRelu", *x, *y, alpha=0.2),
        microsoft("QLinearSoftmax", *x, *fine, axis=1, opset=13),
        microsoft("QLinearSoftmax", *x, *fine, axis=2, opset=11),
        microsoft("QLinearAveragePool", *x, *y, **window),
        microsoft("QLinearAveragePool", *x, *y, **window, channels_last=1, count_include_pad=1),
        microsoft("QLinearGlobalAveragePool", *x, *y),
        microsoft("QLinearGlobalAveragePool", *x, *y, channels_last=1),
        microsoft("QLinearConcat", *y, *x, *quantized(dtype, 2, 1, 5, 4, scale=0.07), axis=1),
        microsoft("QLinearWhere", normal(5, 1) > 0, *x, *other, *y),
    ]


@pytest.mark.parametrize("node", EXACT, ids=str)
def test_agrees_with_onnx_runtime(node):
    node.check_against(run_onnx_runtime)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("node", [*requantized(U8), *requantized(I8)], ids=str)
def test_requantized_results_differ_only_in_rounding(node, device):
    [expected] = run_onnx_runtime(*node.build())
    [actual] = run(*node.build(fed=1), device)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    error = np.abs(actual.astype(int) - expected)
    assert error.max() <= 1
    assert error.mean() < 0.1


@pytest.mark.parametrize("device", DEVICES)
def test_sums_are_exact_past_the_precision_of_float32(device):
    a, b = np.full((1, 4099), 255, U8), np.full((4099, 1), -127, I8)
    assert_same(
        run(*case("MatMulInteger", 10, a, b).build(), device), [np.int32([[255 * -127 * 4099]])]
    )


GGUF_BYTES_FOR_256 = {
    "q4_0": 144, "q4_1": 160, "q5_0": 176, "q5_1": 192, "q8_0": 272, "q8_1": 288, "q2_k": 84,
    "q3_k": 110, "q4_k": 144, "q5_k": 176, "q6_k": 210, "iq4_nl": 144, "iq4_xs": 136, "tq2_0": 66,
    "mxfp4": 136,
}  # fmt: skip


@pytest.mark.parametrize(("name", "size"), GGUF_BYTES_FOR_256.items())
def test_gguf_blocks(name, size):
    node = case(
        "DequantizePacked", 29, integers(U8, 3 * size), format=f"gguf:{name}", shape=[3, 256]
    )
    with np.errstate(all="ignore"):  # Random bytes make some scales infinite.
        node.check_against(run_onnx_reference)


def test_gguf_codebooks_are_refused_by_name():
    node = case("DequantizePacked", 29, integers(U8, 66), format="gguf:iq2_xxs", shape=[256])
    with pytest.raises(foveal.UnsupportedError, match="iq2_xxs"):
        run(*node.build())


@pytest.mark.parametrize("word", [2, 12], ids=["uint8", "uint32"])
@pytest.mark.parametrize(
    ("radix", "group_size"), [(2, 1), (3, 1), (16, 1), (256, 1), (3, 39), (200, 8)]
)
def test_unpack_undoes_pack(radix, group_size, word):
    codes = (integers(np.uint16, 2, 45, 3) % radix).astype(U8)
    packing = {"radix": radix, "group_size": group_size, "axis": 1}
    pack = case("Pack", 29, codes, output_type=word, **packing)
    [words] = run_onnx_reference(*pack.build())
    pack.check([words])
    case("Unpack", 29, words, np.int64(45), **packing).check([codes])
