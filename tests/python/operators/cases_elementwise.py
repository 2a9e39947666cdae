import math
from functools import reduce

import cv2
import numpy as np
from onnx_cases import f32
from operator_cases import (
    FLAGS,
    IMAGE,
    INTS,
    OTHER_FLAGS,
    OTHER_IMAGE,
    OTHER_INTS,
    ROW,
    X,
    Y,
    by_onnx_runtime,
    call,
    refuse,
    sample,
    saturated,
    table,
)

POSITIVE = np.abs(X) + np.float32(0.1)
DIVISORS = np.where(OTHER_INTS == 0, 3, OTHER_INTS)
SPECIAL = f32(np.nan, -np.inf, np.inf, -0.0, 0, 1e-8, -3)
TIES = f32(-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 0.49999997, 1.2, -1.7, 1001)
BYTES = {"row_by_row": True}
MIXED = (call(X, Y), call(X, ROW), call(X.astype(np.float64), Y))
CLASH = (refuse("'b'", X, X[:, :4]), refuse("'b'", X, INTS))


def erf(x):
    return np.vectorize(math.erf, otypes=[x.dtype])(x)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu(x, approximate=False):
    inner = math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)
    return 0.5 * x * (1 + (np.tanh(inner) if approximate else erf(x / math.sqrt(2))))


def elu(x, alpha=1):
    return np.where(x > 0, x, alpha * np.expm1(x))


# The oracle of each kind, and a case for its parameters.
ACTIVATIONS = {
    "relu": (
        lambda x, propagate_nan=True: (np.maximum if propagate_nan else np.fmax)(x, 0),
        {"propagate_nan": False},
    ),
    "relu6": (lambda x: np.clip(x, 0, 6), {}),
    "leaky_relu": (lambda x, slope=0.01: np.where(x > 0, x, slope * x), {"slope": 0.3}),
    "elu": (elu, {"alpha": 0.7}),
    "selu": (lambda x: 1.05070098736 * elu(x, 1.67326324235), {}),
    "thresholded_relu": (lambda x, threshold=1: np.where(x > threshold, x, 0), {"threshold": 0.5}),
    "sigmoid": (sigmoid, {}),
    "hard_sigmoid": (
        lambda x, alpha=1 / 6, beta=0.5: np.clip(alpha * x + beta, 0, 1),
        {"alpha": 0.2, "beta": 0.4},
    ),
    "tanh": (np.tanh, {}),
    "softsign": (lambda x: x / (1 + np.abs(x)), {}),
    "softplus": (lambda x: np.logaddexp(x, 0), {}),
    "swish": (lambda x, scale=1: x * sigmoid(scale * x), {"scale": 1.7}),
    "hard_swish": (lambda x: x * np.clip(x + 3, 0, 6) / 6, {}),
    "gelu": (gelu, {"approximate": True}),
}
KINDS = ACTIVATIONS | {
    "identity": (lambda x: x, {}),
    "relu1": (lambda x: np.clip(x, -1, 1), {}),
    "clipped_relu": (lambda x, ceiling=6: np.clip(x, 0, ceiling), {"ceiling": 2}),
    "hard_tanh": (lambda x, low=-1, high=1: np.clip(x, low, high), {"low": -0.5, "high": 2}),
    "abs": (np.abs, {}),
    "sign": (np.sign, {}),
}
LEAKY = {"activation": "leaky_relu", "activation_parameters": [0.25]}
QUANTIZED = {
    "input_scale": 0.05,
    "input_zero_point": 3,
    "output_scale": 0.11,
    "output_zero_point": -4,
}


def fused(oracle):
    """Adds the attributes for an activation, and for 8-bit inputs and outputs."""

    def whole(
        x,
        *others,
        activation="identity",
        activation_parameters=(),
        input_scale=None,
        input_zero_point=0,
        output_scale=None,
        output_zero_point=0,
        **attributes,
    ):
        real = x if input_scale is None else (x.astype(np.float32) - input_zero_point) * input_scale
        y = KINDS[activation][0](oracle(real, *others, **attributes), *activation_parameters)
        return (
            y
            if output_scale is None
            else saturated(np.rint(y / output_scale) + output_zero_point, x.dtype)
        )

    return whole


for name, (oracle, parameters) in ACTIVATIONS.items():
    table(name, oracle, call(X * 4), call(X * 4, **parameters), refuse("'x'", FLAGS))
table("relu", ACTIVATIONS["relu"][0], call(SPECIAL), call(SPECIAL, propagate_nan=False), call(INTS))
table("softplus", ACTIVATIONS["softplus"][0], call(f32(-200, 200, 0)))
table(
    "activation",
    lambda x, kind="identity", parameters=(), propagate_nan=True: KINDS[kind][0](
        x if propagate_nan else np.where(np.isnan(x), 0, x), *parameters
    ),
    *(call(X * 4, kind=kind) for kind in KINDS),
    *(
        call(X * 4, kind=kind, parameters=[float(v) for v in given.values()])
        for kind, (_, given) in KINDS.items()
        if given
    ),
    call(SPECIAL, kind="relu6", propagate_nan=False),
    refuse("'parameters'", X, kind="tanh", parameters=[1]),
    refuse("'kind'", INTS, kind="tanh"),
)
table(
    "prelu",
    lambda x, slope, axis=1: np.where(x > 0, x, x * slope.reshape(-1, *[1] * (x.ndim - 1 - axis))),
    call(X, ROW[:, 0]),
    call(X, f32(0.2)),
    call(X, Y[0, 0], axis=2),
    refuse("axis 1", X, Y[0, 0]),
)


def truncated(a, b):
    return np.trunc(a / b).astype(a.dtype) if np.result_type(a, b).kind in "iu" else a / b


for name, factor, oracle, of_images in (
    (
        "add",
        "alpha",
        lambda a, b, alpha=1: a + alpha * b,
        lambda a, b, alpha=1: cv2.addWeighted(a, 1, b, alpha, 0),
    ),
    (
        "sub",
        "alpha",
        lambda a, b, alpha=1: a - alpha * b,
        lambda a, b, alpha=1: cv2.addWeighted(a, 1, b, -alpha, 0),
    ),
    ("mul", "scale", lambda a, b, scale=1: scale * a * b, cv2.multiply),
    ("div", "scale", lambda a, b, scale=1: truncated(scale * a, b), cv2.divide),
):
    table(
        name,
        fused(oracle),
        *MIXED,
        *CLASH,
        call(X, Y, **{factor: 0.5}, **LEAKY),
        call(INTS, DIVISORS),
        call(INTS, DIVISORS, **{factor: 3}, activation="relu"),
        call(IMAGE, OTHER_IMAGE.astype(np.float32) + 1),
    )
    table(name, oracle, call(X.astype(np.float16), Y), call(X, 2), half=False)
    table(
        name, lambda a, b, saturate, f=oracle: f(a, b), call(IMAGE, OTHER_IMAGE | 1, saturate=False)
    )
    table(
        name,
        of_images,
        call(IMAGE, OTHER_IMAGE // 16),
        call(IMAGE, OTHER_IMAGE),
        call(IMAGE, OTHER_IMAGE, **{factor: 1 / 64}),
        **BYTES,
    )

for name, oracle in (("floor_div", np.floor_divide), ("mod", np.mod), ("fmod", np.fmod)):
    table(name, oracle, *MIXED, *CLASH, call(INTS, DIVISORS), call(IMAGE, OTHER_IMAGE | 1))
table(
    "pow",
    lambda x, p=None, exponent=None, scale=1, shift=0: (
        (shift + scale * x) ** (exponent if p is None else p)
    ),
    call(POSITIVE, Y),
    call(POSITIVE, ROW),
    call(X, exponent=2),
    call(X, exponent=-3),
    call(INTS, exponent=3),
    call(POSITIVE, exponent=0.7, scale=2, shift=1),
    refuse("'exponent'", X),
    refuse("'exponent'", X, Y, exponent=2),
)

for name, function in (("maximum", np.maximum), ("minimum", np.minimum), ("add_n", np.add)):
    table(
        name,
        lambda *inputs, f=function: reduce(f, inputs),
        *MIXED,
        call(X),
        call(X, Y, ROW),
        call(INTS, OTHER_INTS),
        call(SPECIAL, SPECIAL[::-1]),
        refuse("'inputs'"),
        refuse("'inputs'", X, X[:, :4]),
    )
table("add_n", cv2.add, call(IMAGE, OTHER_IMAGE), **BYTES)
MODES = {"sum": np.add, "product": np.multiply, "maximum": np.maximum}
table(
    "eltwise",
    fused(lambda *inputs, mode="sum": reduce(MODES[mode], inputs)),
    *(call(X, Y, ROW, mode=mode, **LEAKY) for mode in MODES),
    refuse("'input_scale'", INTS, INTS, INTS, input_scale=[1, 2]),
)
table(
    "eltwise",
    lambda a, b, **_: saturated(np.rint(((a - 1.0) * 0.5 + (b + 2.0) * 0.25) / 0.7) + 5, np.int8),
    call(
        INTS.astype(np.int8),
        OTHER_INTS.astype(np.int8),
        input_scale=[0.5, 0.25],
        input_zero_point=[1, -2],
        output_scale=0.7,
        output_zero_point=5,
    ),
)
table("squared_difference", lambda a, b: (a - b) ** 2, *MIXED, *CLASH, call(INTS, OTHER_INTS))
table(
    "squared_difference",
    lambda a, b: saturated((a - b.astype(int)) ** 2),
    call(IMAGE // 8, OTHER_IMAGE // 8),
)
table(
    "abs_diff",
    cv2.absdiff,
    call(IMAGE, OTHER_IMAGE),
    call(X, Y),
    call(INTS.astype(np.int8), OTHER_INTS.astype(np.int8)),
    *CLASH,
    **BYTES,
)
table(
    "add_weighted",
    lambda a, b, alpha=1, beta=1, gamma=0: cv2.addWeighted(a, alpha, b, beta, gamma),
    call(IMAGE, OTHER_IMAGE, alpha=0.3, beta=0.9, gamma=-7),
    call(X, Y, alpha=2, gamma=1),
    *CLASH,
    grey_levels=1,
    **BYTES,
)
table(
    "scale_add",
    lambda a, b, scale: cv2.addWeighted(a, scale, b, 1, 0),
    call(IMAGE, OTHER_IMAGE, scale=0.25),
    call(X, Y, scale=-2),
    *CLASH,
    **BYTES,
)
table(
    "rescale",
    lambda x, scale, bias: cv2.addWeighted(x, scale, x, 0, bias),
    call(IMAGE, scale=1.5, bias=-20),
    call(X, scale=3, bias=1),
    refuse("'x'", FLAGS),
    **BYTES,
)

for name, oracle in {
    "abs": np.abs,
    "neg": np.negative,
    "sign": np.sign,
    "square": np.square,
    "floor": np.floor,
    "ceil": np.ceil,
    "is_finite": np.isfinite,
}.items():
    table(name, oracle, call(X * 3), call(SPECIAL), call(INTS), refuse("'x'", FLAGS))
for name, oracle in {
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "reciprocal": np.reciprocal,
    "expm1": np.expm1,
    "log1p": np.log1p,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "erf": erf,
    "exp": np.exp,
    "log": np.log,
}.items():
    table(
        name, oracle, call(X), call(POSITIVE.astype(np.float64)), call(SPECIAL), refuse("'x'", INTS)
    )
for name, oracle in (("expm1", np.expm1), ("log1p", np.log1p)):
    table(name, oracle, call(X * np.float32(1e-7)), atol=0)
table(
    "exp",
    lambda x, base, scale, shift: base ** (shift + scale * x),
    call(X, base=2, scale=0.5, shift=1),
    refuse("'base'", X, base=0),
)
table(
    "log",
    lambda x, base, scale, shift: np.log(shift + scale * x) / math.log(base),
    call(POSITIVE, base=10, scale=3, shift=1),
    refuse("'base'", X, base=1),
)
table("round", np.round, call(TIES), call(X * 9), call(INTS), refuse("'x'", FLAGS))
table(
    "round",
    lambda x, ties: np.trunc(x + np.copysign(0.5, x, dtype=float)).astype(x.dtype),
    call(TIES, ties="away"),
    call(INTS, ties="away"),
)
table(
    "clip",
    lambda x, low=None, high=None: np.clip(x, low, high),
    call(X, low=-0.5, high=1),
    call(SPECIAL, low=0),
    call(INTS, high=7),
    call(IMAGE, low=-5, high=300),
    refuse("'high'", X, low=1, high=0),
)
TYPES = [
    "bool",
    *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)),
    "float16",
    "float32",
    "float64",
]
table(
    "cast",
    lambda x, dtype: x.astype(dtype),
    *(call(POSITIVE * 20, dtype=dtype) for dtype in TYPES),
    *(call(INTS.astype(dtype), dtype="int16") for dtype in TYPES),
    refuse("'dtype'", X),
    refuse("'dtype'", X, np.int64(99)),
    half=False,
)
table(
    "cast", lambda x, number: by_onnx_runtime("Cast", x, to=int(number)), call(X * 9, np.array(6))
)

for name in ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"):
    oracle = getattr(np, name)
    table(name, oracle, *MIXED, *CLASH, call(INTS // 64, OTHER_INTS // 64), call(SPECIAL, SPECIAL))
    table(
        "compare",
        lambda a, b, relation: getattr(np, relation)(a, b),
        call(X, ROW, relation=name),
        *CLASH,
    )
table(
    "compare",
    lambda a, b, **_: cv2.compare(a, b, cv2.CMP_GE).astype(a.dtype),
    call(IMAGE, OTHER_IMAGE, relation="greater_equal", mask=True),
    call(X, Y, relation="greater_equal", mask=True),
    **BYTES,
)
for word in ("and", "or", "xor"):
    table(
        f"logical_{word}",
        getattr(np, f"logical_{word}"),
        call(FLAGS, OTHER_FLAGS),
        refuse("'b'", FLAGS, INTS),
    )
    table(
        f"bitwise_{word}",
        getattr(np, f"bitwise_{word}"),
        call(INTS, OTHER_INTS[0]),
        call(IMAGE, OTHER_IMAGE),
        call(FLAGS, OTHER_FLAGS),
        refuse("'a'", X, Y),
    )
table("logical_not", np.logical_not, call(FLAGS), refuse("'x'", X))
table("bitwise_not", np.invert, call(INTS), call(IMAGE), call(FLAGS), refuse("'x'", X))
table(
    "where",
    np.where,
    call(FLAGS, X, ROW),
    call(FLAGS, INTS, OTHER_INTS),
    call(np.array(True), X, Y),
    refuse("'condition'", X, X, Y),
    refuse("'b'", FLAGS, X, INTS),
)

# Long enough for whole vectors, and without any slack.
WIDE = np.ldexp(sample(0, 9, 99), sample(1, 9, 99, dtype=np.int8) // 10)
EDGES = np.repeat(f32(np.nan, np.inf, -3e9, 2**31, -0.9, 255.9, -129, 300), 5)
table(
    "fmod",
    np.fmod,
    call(WIDE, WIDE[::-1]),
    call(WIDE * 3, WIDE),
    call(EDGES[:, None], EDGES),
    atol=0,
    half=False,
)
table(
    "cast",
    lambda x, dtype: (
        np.nan_to_num(x.astype(float)).clip(-(2**31), 2**31 - 1).astype(np.int32).astype(dtype)
    ),
    *(call(EDGES, dtype=dtype) for dtype in ("int32", "int8", "uint8")),
    *(call(INTS.astype(dtype), dtype="float32") for dtype in ("int32", "int8", "uint8", "bool")),
    half=False,
)
