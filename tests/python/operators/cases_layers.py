import numpy as np
from cases_elementwise import LEAKY, QUANTIZED, fused
from cases_movement import in_layout
from numpy.lib.stride_tricks import sliding_window_view
from onnx_cases import i64
from operator_cases import INTS, MAPS, X, Y, by_onnx_runtime, call, pair, refuse, sample, table

FILTERS, BIAS = sample(0, 6, 4, 3, 2), sample(1, 6)
BYTE_MAPS = sample(0, *MAPS.shape, dtype=np.int8)
LAST = MAPS.transpose(0, 2, 3, 1)
BATCH = {"rows": {0: 0}, "row_by_row": True}


def sides(pads):
    return np.resize(pads, 4).tolist()


def geometry(stride=1, pads=0, padding="explicit", dilation=None):
    """As ONNX's attributes."""
    padded = {"explicit": {"pads": sides(pads)}, "same": {"auto_pad": "SAME_UPPER"}, "valid": {}}
    return {
        "strides": pair(stride),
        **padded[padding],
        **({"dilations": pair(dilation)} if dilation else {}),
    }


def with_real_weights(oracle):
    def whole(x, weights, bias=None, weight_scale=None, weight_zero_point=0, **attributes):
        if weight_scale is not None:
            scale = np.float32(weight_scale).reshape(-1, *[1] * (weights.ndim - 1))
            weights = (weights.astype(np.float32) - weight_zero_point) * scale
        if bias is not None and bias.dtype == np.int32:
            bias = np.float32(bias * np.multiply(weight_scale, attributes["input_scale"]))
        return oracle(x, weights, bias, **attributes)

    return whole


def padded(x, pads):
    top, left, bottom, right = sides(pads)
    return np.pad(x, [(0, 0), (0, 0), (top, bottom), (left, right)])


def conv(x, weights, bias=None, groups=1, input_pads=0, mode="correlation", **window):
    weights = weights if mode == "correlation" else weights[..., ::-1, ::-1].copy()
    return by_onnx_runtime(
        "Conv", padded(x, input_pads), weights, bias, group=groups, **geometry(**window)
    )


def adder_conv(
    x,
    weights,
    bias=None,
    groups=1,
    input_pads=0,
    mode="correlation",
    stride=1,
    dilation=1,
    pads=0,
    padding="explicit",
):
    (down, across), (apart, aside) = pair(stride), pair(dilation)
    weights = weights if mode == "correlation" else weights[..., ::-1, ::-1]
    span = (weights.shape[2] - 1) * apart + 1, (weights.shape[3] - 1) * aside + 1
    windows = sliding_window_view(padded(padded(x, input_pads), pads), span, (2, 3))[
        :, :, ::down, ::across, ::apart, ::aside
    ]
    parts = np.split(windows, groups, 1)
    y = np.stack(
        [
            -np.abs(parts[k * groups // len(weights)] - w[:, None, None]).sum((1, 4, 5))
            for k, w in enumerate(weights)
        ],
        1,
    )
    return y if bias is None else y + bias[:, None, None]


WINDOWS = (
    call(MAPS, FILTERS, BIAS),
    call(MAPS, FILTERS, stride=(2, 3), pads=(1, 0, 2, 1), **LEAKY),
    call(MAPS, FILTERS[:, :2], BIAS, groups=2, dilation=2, pads=(1, 2)),
    call(MAPS, FILTERS[:4, :1], groups=4, padding="valid", mode="convolution"),
    call(LAST, FILTERS, BIAS, layout="nhwc", input_pads=(0, 1, 2, 0), pads=1),
    refuse("'stride'", MAPS, FILTERS, stride=0),
    refuse("'pads'", MAPS, FILTERS, padding="same", pads=1),
    refuse("'weights'", MAPS, X),
    refuse("channels", MAPS, FILTERS[:, :3]),
    refuse("smaller", MAPS[:, :, :2], FILTERS),
)
WEIGHTS_AS_BYTES = {"weight_scale": np.linspace(0.001, 0.003, 6).tolist(), "weight_zero_point": 1}
BYTE_BIAS = INTS[0, 0, :6] * 50
table(
    "conv",
    with_real_weights(fused(in_layout(conv))),
    *WINDOWS,
    call(MAPS, FILTERS, stride=2, padding="same", input_pads=1),
    call(
        BYTE_MAPS,
        sample(0, *FILTERS.shape, dtype=np.int8),
        BYTE_BIAS,
        **QUANTIZED,
        **WEIGHTS_AS_BYTES,
    ),
    refuse("'x'", BYTE_MAPS, FILTERS),
    **BATCH,
)
table("adder_conv", fused(in_layout(adder_conv)), *WINDOWS, **BATCH)


def conv_transpose(x, weights, bias=None, groups=1, output_padding=0, output_shape=None, **window):
    return by_onnx_runtime(
        "ConvTranspose",
        x,
        weights,
        bias,
        group=groups,
        output_padding=pair(output_padding),
        **geometry(**window),
    )


SPREADERS = FILTERS.swapaxes(0, 1)
table(
    "conv_transpose",
    fused(in_layout(conv_transpose)),
    call(MAPS, SPREADERS, BIAS),
    call(MAPS, SPREADERS, stride=(2, 3), pads=(1, 0, 2, 1), output_padding=1, **LEAKY),
    call(LAST, SPREADERS[:, :3], BIAS, groups=2, dilation=2, layout="nhwc"),
    call(MAPS, SPREADERS, stride=2, padding="same"),
    call(MAPS, SPREADERS, stride=2, pads=1, output_padding=(1, 0), output_shape=(14, 16)),
    refuse("channels", MAPS, FILTERS),
    **BATCH,
)


def linear(x, weights, bias=None, axis=-1):
    y = x.reshape(*x.shape[:axis], weights.shape[1]) @ weights.T
    return y if bias is None else y + bias


table(
    "linear",
    with_real_weights(fused(linear)),
    call(X, sample(0, 6, 7), BIAS),
    call(X[0], sample(0, 6, 7), BIAS, activation="relu"),
    call(X, sample(0, 6, 35), axis=1, **LEAKY),
    call(X, sample(0, 6, 7, dtype=np.int8), BIAS, **WEIGHTS_AS_BYTES),
    call(BYTE_MAPS, sample(0, 6, 9, dtype=np.int8), BYTE_BIAS, **QUANTIZED, **WEIGHTS_AS_BYTES),
    refuse("'weights'", X, sample(0, 6, 5)),
    rows={0: 0},
)
table(
    "matmul",
    lambda a, b, bias=0, transpose_a=False, transpose_b=False: (
        (a.mT if transpose_a else a) @ (b.mT if transpose_b else b) + bias
    ),
    call(X, Y.mT),
    call(X, Y[0], transpose_a=True),
    call(X[:, None], Y, X[0, :, 0], transpose_b=True),
    call(X, Y[0, 0]),
    call(INTS, INTS[0].T),
    refuse("[3, 5, 7]", X, Y),
    refuse("'b'", X, INTS),
    refuse("'bias'", X[0], Y[0].T, X[..., :5]),
)


def lined_up(x, parameter, axis):
    return parameter.reshape(parameter.shape + (1,) * (x.ndim - axis - parameter.ndim))


table(
    "bias_add",
    lambda x, bias, axis=1: x + lined_up(x, bias, axis),
    call(MAPS, BIAS[:4]),
    call(X, Y[0], axis=1),
    call(INTS, INTS[0, 0], axis=2),
    refuse("'bias'", MAPS, BIAS),
)
table(
    "scale",
    fused(
        lambda x, scale, bias=None, axis=1: (
            x * lined_up(x, scale, axis) + (0 if bias is None else lined_up(x, bias, axis))
        )
    ),
    call(MAPS, BIAS[:4]),
    call(MAPS, MAPS[0, 0], MAPS[1, 1], axis=2, **LEAKY),
    refuse("'scale'", MAPS, BIAS),
)


def pool(
    op,
    x,
    size=None,
    stride=None,
    ceil_mode=False,
    global_pool=False,
    pads=0,
    padding="explicit",
    **more,
):
    size = x.shape[2:] if global_pool else pair(size)
    return by_onnx_runtime(
        op,
        x,
        kernel_shape=size,
        ceil_mode=int(ceil_mode),
        **geometry(stride or size, pads, padding),
        **more,
    )


def avg_pool(x, count_padding=False, **window):
    return pool("AveragePool", x, opset=19, count_include_pad=int(count_padding), **window)


def max_pool_with_argmax(x, **window):
    y, indices = pool("MaxPool", x, outputs=2, **window)
    return y, indices % (x.shape[2] * x.shape[3])


POOLS = (
    call(MAPS, size=2),
    call(MAPS, size=(3, 2), stride=(2, 1), pads=(1, 0, 1, 1)),
    call(MAPS, size=2, ceil_mode=True),
    call(LAST, size=3, stride=2, padding="same", layout="nhwc"),
    call(MAPS, global_pool=True),
    refuse("'size'", MAPS),
    refuse("'size'", MAPS, size=(1, 2, 3)),
    refuse("'x'", X, size=2),
)


def l2_pool(x, mean=False, **window):
    return np.sqrt(avg_pool(x * x, **window)) if mean else pool("LpPool", x, **window)


for name, oracle in {
    "max_pool": lambda x, **window: pool("MaxPool", x, **window),
    "avg_pool": avg_pool,
    "l2_pool": l2_pool,
}.items():
    table(
        name,
        fused(in_layout(oracle)),
        *POOLS,
        call(MAPS, size=3, **LEAKY),
        call(BYTE_MAPS, size=3, **QUANTIZED),
        **BATCH,
    )
table("l2_pool", l2_pool, call(MAPS, size=3, pads=1, mean=True), **BATCH)
table("avg_pool", avg_pool, call(MAPS, size=3, pads=1, count_padding=True), **BATCH)
table(
    "max_pool",
    lambda x, size, propagate_nan=True: (np.maximum if propagate_nan else np.fmax)(
        x[..., 0:8:2], x[..., 1::2]
    ),
    call(BYTE_MAPS, size=(1, 2)),
    *(
        call(np.where(np.arange(9) == 3, np.nan, MAPS), size=(1, 2), propagate_nan=flag)
        for flag in (True, False)
    ),
)
table(
    "max_pool_with_argmax",
    in_layout(max_pool_with_argmax),
    *POOLS,
    call(np.rint(MAPS), size=3, stride=1),
    **BATCH,
)


def max_unpool(x, indices, size=None, scale=2, pad_out=0):
    size = size or np.multiply(x.shape[2:], scale) - pad_out
    y = np.zeros((*x.shape[:2], np.prod(size)), x.dtype)
    np.put_along_axis(y, indices.reshape(*x.shape[:2], -1), x.reshape(*x.shape[:2], -1), 2)
    return y.reshape(*x.shape[:2], *size)


POOLED = max_pool_with_argmax(MAPS, size=2, ceil_mode=True)
table(
    "max_unpool",
    max_unpool,
    call(*POOLED, size=(7, 9)),
    call(*POOLED, pad_out=1),
    call(*POOLED, scale=(2, 3)),
    refuse("'indices'", *POOLED, size=3),
    refuse("'pad_out'", *POOLED, scale=3, pad_out=1),
    row_by_row=True,
)


def spatial_pyramid_pool(x, levels, mode="max"):
    parts = []
    for bins in 2 ** np.arange(levels):
        size = -(-i64(*x.shape[2:]) // bins)
        window = {"size": size, "pads": (size * bins - x.shape[2:] + 1) // 2}
        y = pool("MaxPool", x, **window) if mode == "max" else avg_pool(x, True, **window)
        parts.append(y[..., :bins, :bins].reshape(len(x), -1))
    return np.concatenate(parts, 1)


table(
    "spatial_pyramid_pool",
    in_layout(spatial_pyramid_pool),
    call(MAPS, levels=3),
    call(LAST, levels=2, mode="average", layout="nhwc"),
    refuse("bins", MAPS, levels=5),
    **BATCH,
)
