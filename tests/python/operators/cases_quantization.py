import numpy as np
from onnx_cases import f32
from operator_cases import IMAGE, INTS, X, by_onnx_runtime, call, refuse, saturated, table

BYTES = INTS.astype(np.int8)
SCALE, SCALES = np.array(0.02, np.float32), f32(0.01, 0.02, 0.03, 0.005, 0.1)
ZERO_POINTS = np.int8([0, -9, 20, 127, -128])

table(
    "quantize",
    lambda x, scale, zero_point=None, axis=1, dtype="uint8": by_onnx_runtime(
        "QuantizeLinear",
        x,
        scale,
        np.zeros(scale.shape, dtype) if zero_point is None else zero_point,
        axis=axis,
    ),
    call(X, SCALE),
    call(X, SCALE, dtype="int8"),
    call(X, SCALES, ZERO_POINTS),
    call(X.mT, SCALES, ZERO_POINTS, axis=2),
    refuse("axis 1", X, SCALES[:2]),
    refuse("'dtype'", X, SCALE, dtype="float32"),
    row_by_row=True,
    half=False,
)
table(
    "dequantize",
    lambda x, scale, zero_point=None, axis=1: by_onnx_runtime(
        "DequantizeLinear", x, scale, zero_point, axis=axis
    ),
    call(IMAGE, SCALE),
    call(BYTES, SCALES, ZERO_POINTS),
    call(BYTES.mT, SCALES, axis=-1),
    refuse("'x'", X, SCALE),
    row_by_row=True,
)
table(
    "dequantize",
    lambda x, scale, dtype: (x * scale).astype(dtype),
    call(BYTES, SCALE, dtype="float16"),
)


def quantized_cast(
    x, dtype, input_scale=1, input_zero_point=0, output_scale=None, output_zero_point=0
):
    real = (x.astype(np.float32) - input_zero_point) * input_scale
    return (
        saturated(np.rint(real / output_scale) + output_zero_point, dtype) if output_scale else real
    )


table(
    "quantized_cast",
    quantized_cast,
    call(X, dtype="int8", output_scale=0.01, output_zero_point=3),
    call(IMAGE, dtype="float32", input_scale=0.5, input_zero_point=128),
    call(
        BYTES,
        dtype="uint8",
        input_scale=0.3,
        input_zero_point=-5,
        output_scale=0.21,
        output_zero_point=100,
    ),
    refuse("'input_scale'", BYTES, dtype="float32"),
    refuse("'output_scale'", X, dtype="int8"),
    refuse("'output_zero_point'", X, dtype="int8", output_scale=1, output_zero_point=200),
)


def fake_quantize(x, low, high, num_bits=8, narrow_range=False, axis=-1):
    first, last = int(narrow_range), 2**num_bits - 1
    step = (high - low) / (last - first)
    zero = np.floor(np.clip(first - low / step, first, last) + 0.5)
    levels = np.clip(np.floor(x.swapaxes(axis, -1) / step + 0.5) + zero, first, last)
    return ((levels - zero) * step).swapaxes(axis, -1)


table(
    "fake_quantize",
    fake_quantize,
    call(X, f32(-1.1), f32(1.7)),
    call(X, f32(0.5), f32(2.1), num_bits=3, narrow_range=True),
    call(X, -SCALES * 11, SCALES * 30, num_bits=4, axis=1),
    refuse("'num_bits'", X, SCALE, SCALE, num_bits=17),
)
table("fake_quantize", lambda x, *_: np.zeros_like(x), call(X, f32(0), f32(0)))
