"""The races of the operators that work element by element."""

import numpy as np
import torch
from torch.nn import functional

from bench.operators.inputs import (
    ALPHA,
    FLAGS,
    IMAGE,
    INTS,
    POSITIVE,
    ROW,
    SHARES,
    X,
    fixed,
    integers,
    uniform,
)
from bench.operators.race import Race

BYTES = integers(-128, 128, np.int8)
SCALE = fixed(0.03125)
ZERO = fixed(0, np.int8)

# The operators that both peers have under their own name, by their inputs.
NAMESAKES = {
    "abs sign square exp expm1 sin cos tan tanh floor ceil round": [X],
    "sqrt reciprocal log log1p": [POSITIVE],
    "add maximum minimum not_equal less less_equal greater greater_equal": [X, X],
    "fmod": [X, POSITIVE],
    "pow": [POSITIVE, X],
    "logical_and logical_or logical_xor": [FLAGS, FLAGS],
    "logical_not": [FLAGS],
    "bitwise_and bitwise_or bitwise_xor": [INTS, INTS],
    "bitwise_not": [INTS],
    "where": [FLAGS, X, X],
}
ACTIVATIONS = "relu6 leaky_relu elu selu sigmoid softsign softplus gelu"

RACES = {
    **{
        name: Race(inputs, getattr(np, name), getattr(torch, name))
        for names, inputs in NAMESAKES.items()
        for name in names.split()
    },
    **{name: Race([X], None, getattr(functional, name)) for name in ACTIVATIONS.split()},
    "sub": Race([X, X], np.subtract, torch.sub),
    "mul": Race([X, X], np.multiply, torch.mul),
    "div": Race([X, POSITIVE], np.divide, torch.div),
    "floor_div": Race([INTS, integers(1, 99, np.int32)], np.floor_divide, torch.floor_divide),
    "mod": Race([X, POSITIVE], np.mod, torch.remainder),
    "add_n": Race([X, X, X], lambda a, b, c: a + b + c, lambda a, b, c: (a + b).add_(c)),
    "eltwise": Race([X, X], np.multiply, torch.mul, {"mode": "product"}),
    "squared_difference": Race([X, X], lambda a, b: (a - b) ** 2, lambda a, b: (a - b).square_()),
    "abs_diff": Race([X, X], lambda a, b: abs(a - b), lambda a, b: (a - b).abs_()),
    "add_weighted": Race(
        [X, X],
        lambda a, b: 0.3 * a + 0.6 * b,
        lambda a, b: (0.3 * a).add_(b, alpha=0.6),
        {"alpha": 0.3, "beta": 0.6},
    ),
    "scale_add": Race([X, X], lambda a, b: 3 * a + b, lambda a, b: b.add(a, alpha=3), {"scale": 3}),
    "rescale": Race([X], lambda x: 3 * x + 1, lambda x: (3 * x).add_(1), {"scale": 3, "bias": 1}),
    "neg": Race([X], np.negative, torch.neg),
    "rsqrt": Race([POSITIVE], lambda x: 1 / np.sqrt(x), torch.rsqrt),
    "erf": Race([X], None, torch.erf),
    "clip": Race([X], lambda x: x.clip(-1, 1), lambda x: x.clamp(-1, 1), {"low": -1, "high": 1}),
    "cast": Race([X], lambda x: x.astype(np.int32), torch.Tensor.int, {"dtype": "int32"}),
    "is_finite": Race([X], np.isfinite, torch.isfinite),
    "equal": Race([X, X], np.equal, torch.eq),
    "compare": Race([IMAGE, IMAGE], np.less, torch.lt, {"relation": "less"}),
    "activation": Race([X], None, functional.hardtanh, {"kind": "hard_tanh"}),
    "relu": Race([X], lambda x: np.maximum(x, 0), torch.relu),
    "prelu": Race([X, ROW], None, functional.prelu),
    "thresholded_relu": Race([X], None, lambda x: functional.threshold(x, 1, 0)),
    "hard_sigmoid": Race([X], None, functional.hardsigmoid),
    "swish": Race([X], None, functional.silu),
    "hard_swish": Race([X], None, functional.hardswish),
    "bias_add": Race([X, ROW], np.add, torch.add),
    "scale": Race([X, ROW, ROW], lambda x, a, b: x * a + b, lambda x, a, b: b.addcmul(x, a)),
    "threshold": Race(
        [IMAGE],
        lambda x: (x > 25) * np.uint8(255),
        lambda x: (x > 25).byte().mul_(255),
        {"thresh": 25},
    ),
    "premultiply_alpha": Race(
        [IMAGE, ALPHA],
        lambda x, a: ((x.astype(np.uint16) * a + 127) // 255).astype(np.uint8),
        lambda x, a: (x.float() * a).add_(127).div_(255).byte(),
    ),
    "alpha_blend": Race(
        [IMAGE, ALPHA, IMAGE],
        None,
        lambda x, a, frame: frame.float().lerp_(x.float(), a / 255).round_().byte(),
        tolerance=1,
    ),
    "replace_background": Race(
        [IMAGE, uniform(0, 1, lambda side: (side, side, 1)), IMAGE],
        None,
        lambda x, mask, back: back.float().lerp_(x.float(), mask).round_().byte(),
        tolerance=1,
    ),
    "quantize": Race(
        [X, SCALE, ZERO],
        lambda x, s, z: (np.rint(x / s) + z).clip(-128, 127).astype(np.int8),
        lambda x, s, z: (x / s).round_().add_(z).clamp_(-128, 127).char(),
    ),
    "dequantize": Race(
        [BYTES, SCALE, ZERO],
        lambda q, s, z: (q.astype(np.float32) - z) * s,
        lambda q, s, z: q.float().sub_(z).mul_(s),
    ),
    "quantized_cast": Race(
        [BYTES],
        None,
        lambda q: (q * 0.25).round_().clamp_(-128, 127).char(),
        {"dtype": "int8", "input_scale": 0.5, "output_scale": 2},
    ),
    "fake_quantize": Race(
        [X, fixed(-4), fixed(127 / 32)],
        None,
        lambda x, *_: torch.fake_quantize_per_tensor_affine(x, 1 / 32, 128, 0, 255),
        tolerance=1 / 32,
    ),
    "sigmoid_cross_entropy": Race(
        [X, SHARES],
        None,
        lambda x, t: functional.binary_cross_entropy_with_logits(x, t, reduction="none"),
    ),
    "binary_cross_entropy": Race([SHARES, SHARES], None, functional.binary_cross_entropy),
    "smooth_l1_loss": Race(
        [X, X], None, lambda a, b: functional.smooth_l1_loss(a, b, reduction="none")
    ),
    "ssd_negative_loss": Race(
        [X, INTS],
        lambda x, labels: (mask := (labels > 0).astype(np.float32), x * (1 - mask)),
        lambda x, labels: (mask := (labels > 0).float(), x * (1 - mask)),
    ),
    "batch_norm_fold": Race(
        [X, POSITIVE, X, X],
        None,
        lambda mean, variance, scale, bias: (
            a := (variance + 1e-5).rsqrt_().mul_(scale),
            bias.addcmul(a, mean, value=-1),
        ),
    ),
}
