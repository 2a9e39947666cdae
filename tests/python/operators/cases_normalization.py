import numpy as np
from cases_elementwise import LEAKY, fused, sigmoid
from cases_layers import lined_up
from onnx_cases import f32, i64
from operator_cases import INTS, MAPS, X, Y, by_onnx_runtime, call, refuse, sample, table

MEAN, SCALE, BIAS = (sample(seed, 4) for seed in range(3))
VARIANCE = np.exp(sample(3, 4))


def normalized(x, mean, variance, scale, bias, epsilon, axis):
    y = (x - mean) / np.sqrt(variance + epsilon)
    y = y if scale is None else y * lined_up(x, scale, axis)
    return y if bias is None else y + lined_up(x, bias, axis)


def moments(x, axes):
    return x.mean(tuple(axes), keepdims=True), x.var(tuple(axes), keepdims=True)


def batch_norm(x, mean, variance, scale=None, bias=None, epsilon=1e-5, mode="spatial", axis=1):
    return normalized(
        x, lined_up(x, mean, axis), lined_up(x, variance, axis), scale, bias, epsilon, axis
    )


def batch_norm_training(
    x, mean, variance, *rest, epsilon=1e-5, mode="spatial", axis=1, momentum=0.9, training=True
):
    others = [i for i in range(x.ndim) if not axis <= i < axis + mean.ndim]
    used = [m.reshape(mean.shape) for m in moments(x, others)] if training else [mean, variance]
    running = [
        momentum * old + (1 - momentum) * new
        for old, new in zip((mean, variance), used, strict=True)
    ]
    return (
        batch_norm(x, *used, *rest, epsilon=epsilon, axis=axis),
        *running,
        used[0],
        1 / np.sqrt(used[1] + epsilon),
    )


BATCH_NORMS = (
    call(MAPS, MEAN, VARIANCE, SCALE, BIAS),
    call(MAPS, MEAN, VARIANCE, None, BIAS, epsilon=0.1),
    call(X, Y[0], np.exp(Y[1]), Y[2], mode="per_activation"),
    call(MAPS.swapaxes(1, 3), MEAN, VARIANCE, axis=3),
    refuse("'variance'", MAPS, MEAN, VARIANCE[:3]),
    refuse("'epsilon'", MAPS, MEAN, VARIANCE, epsilon=-1),
)
table("batch_norm", fused(batch_norm), *BATCH_NORMS, call(MAPS, MEAN, VARIANCE, **LEAKY))
table(
    "batch_norm_training",
    batch_norm_training,
    *BATCH_NORMS,
    call(MAPS, MEAN, VARIANCE, momentum=0.5),
    call(MAPS, MEAN, VARIANCE, training=False),
    atol=1e-4,
)


def batch_norm_fold(mean, variance, scale=1, bias=0, epsilon=1e-5):
    a = scale / np.sqrt(variance + epsilon)
    return a, bias - a * mean


table(
    "batch_norm_fold",
    batch_norm_fold,
    call(MEAN, VARIANCE, SCALE, BIAS),
    call(MEAN, VARIANCE, epsilon=0.5),
    refuse("'scale'", MEAN, VARIANCE, X),
)
table(
    "instance_norm",
    lambda x, scale=None, bias=None, epsilon=1e-5, axis=1: normalized(
        x, *moments(x, set(range(1, x.ndim)) - {axis}), scale, bias, epsilon, axis
    ),
    call(MAPS, SCALE, BIAS),
    call(X, epsilon=0.1),
    call(MAPS.swapaxes(1, 3), SCALE, axis=3),
    refuse("'scale'", X, SCALE),
)


def layer_norm(
    x,
    gamma=None,
    beta=None,
    begin_norm_axis=-1,
    begin_params_axis=None,
    epsilon=1e-5,
    with_statistics=False,
):
    first = begin_norm_axis % x.ndim
    statistics = moments(x, range(first, x.ndim))
    y = normalized(x, *statistics, gamma, beta, epsilon, begin_params_axis or first)
    return (y, *statistics) if with_statistics else y


table(
    "layer_norm",
    layer_norm,
    call(X),
    call(X, Y[0], Y[1], begin_norm_axis=1, epsilon=0.1),
    call(X, Y[0, 0], begin_norm_axis=1, begin_params_axis=2, with_statistics=True),
    refuse("'gamma'", X, SCALE),
)


def mean_variance_norm(x, across_channels=False, normalize_variance=True, epsilon=1e-9):
    mean, variance = moments(x, range(2 - across_channels, x.ndim))
    return (x - mean) / (np.sqrt(variance) + epsilon if normalize_variance else 1)


table(
    "mean_variance_norm",
    mean_variance_norm,
    call(MAPS),
    call(MAPS, across_channels=True, epsilon=0.5),
    call(MAPS, normalize_variance=False),
    refuse("'x'", MEAN),
)


def local_response_norm(x, depth_radius=5, bias=1.0, alpha=1.0, beta=0.5, axis=1):
    size = 2 * depth_radius + 1
    return by_onnx_runtime(
        "LRN", x.swapaxes(1, axis).copy(), size=size, bias=bias, alpha=alpha * size, beta=beta
    ).swapaxes(1, axis)


table(
    "local_response_norm",
    local_response_norm,
    call(MAPS),
    call(MAPS, depth_radius=2, bias=2.0, alpha=0.1, beta=0.75, axis=3),
    refuse("'depth_radius'", MAPS, depth_radius=-1),
    row_by_row=True,
)
table(
    "l2_normalize",
    fused(
        lambda x, axes=None, epsilon=1e-12: (
            x / np.sqrt(np.maximum((x * x).sum(axes, keepdims=True), epsilon))
        )
    ),
    call(X),
    call(X, axes=1, epsilon=4, **LEAKY),
    call(X * 0, axes=(1, 2)),
    refuse("'axes'", X, axes=5),
)


def log_softmax(x, axis=-1, per_sample=False):
    axes = tuple(range(1, x.ndim)) if per_sample else axis
    shifted = x - x.max(axes, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axes, keepdims=True))


def softmax(x, **options):
    return np.exp(log_softmax(x, **options))


for name, oracle in (("softmax", softmax), ("log_softmax", log_softmax)):
    table(
        name,
        oracle,
        call(X),
        call(X * 100, axis=1),
        call(MAPS, per_sample=True),
        refuse("'axis'", X, axis=3),
        refuse("'x'", INTS),
    )


def grouped_softmax(x, num_classes, num_pad=0, axis=-1):
    x = x.swapaxes(axis, -1)
    y = np.zeros_like(x)
    for first in range(0, x.shape[-1], num_classes + num_pad):
        y[..., first : first + num_classes] = softmax(x[..., first : first + num_classes])
    return y.swapaxes(axis, -1)


table(
    "grouped_softmax",
    grouped_softmax,
    call(MAPS, num_classes=2, num_pad=1),
    call(MAPS, num_classes=2, axis=1),
    refuse("groups of 2", X, num_classes=2),
)


def recurrent(
    op, outputs, x, weights, recurrent_weights, bias, lengths, *states, direction="forward"
):
    hidden = recurrent_weights.shape[2]
    return by_onnx_runtime(
        op,
        x,
        weights,
        recurrent_weights,
        bias,
        lengths,
        *states,
        outputs=outputs,
        hidden_size=hidden,
        direction=direction,
    )


def lstm(
    x,
    weights,
    recurrent_weights,
    bias=None,
    h=None,
    c=None,
    *deeper,
    direction="forward",
    dropout=0,
    training=False,
    keys=None,
):
    parameters = [weights, recurrent_weights, bias, *deeper]
    count = len(parameters) // 3
    last = []
    for i in range(count):
        states = [None if state is None else np.split(state, count)[i] for state in (h, c)]
        y, *states = recurrent(
            "LSTM", 3, x, *parameters[3 * i : 3 * i + 3], None, *states, direction=direction
        )
        x = np.concatenate(list(y.swapaxes(0, 1)), -1) * np.float32(not (training and dropout == 1))
        last.append(states)
    return y, *map(np.concatenate, zip(*last, strict=True))


def lstm_with_zoneout(x, weights, recurrent_weights, bias, h, c, zoneout_h, zoneout_c):
    outputs = []
    for step in x:
        i, o, f, g = np.split(
            step @ weights.mT + h @ recurrent_weights.mT + sum(np.split(bias[0], 2)), 4, -1
        )
        fresh = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        h = zoneout_h * h + (1 - zoneout_h) * sigmoid(o) * np.tanh(fresh)
        c = zoneout_c * c + (1 - zoneout_c) * fresh
        outputs.append(h)
    return np.array(outputs, np.float32).reshape(len(x), *h.shape), h, c


def layer(gates, directions, inputs=7):
    return (
        sample(0, directions, gates * 3, inputs),
        sample(1, directions, gates * 3, 3),
        sample(2, directions, gates * 6),
    )


def state(seed, count):
    return sample(seed, count, 5, 3)


table(
    "lstm",
    lstm,
    call(X, *layer(4, 1)),
    call(X, *layer(4, 1)[:2], direction="reverse"),
    call(
        X,
        *layer(4, 2),
        state(0, 4),
        state(1, 4),
        *layer(4, 2, 6),
        direction="bidirectional",
        dropout=0.5,
    ),
    call(X, *layer(4, 1), None, None, *layer(4, 1, 3), dropout=1, training=True, keys=(1, 2)),
    refuse("input weights", X, *layer(4, 1, 6)),
    refuse("'deeper'", X, *layer(4, 1), None, None, X),
    rows={},
    atol=2e-3,
)
table(
    "lstm",
    lstm_with_zoneout,
    call(X, *layer(4, 1), state(0, 1), state(1, 1), zoneout_h=0.2, zoneout_c=0.6),
    rows={0: 0},
)
table(
    "gru",
    lambda x, w, r, bias=None, h=None, lengths=None, **options: recurrent(
        "GRU", 2, x, w, r, bias, lengths, h, **options
    ),
    call(X, *layer(3, 1)),
    call(X, *layer(3, 2), state(0, 2), np.int32([3, 1, 2, 3, 1]), direction="bidirectional"),
    refuse("recurrent weights", X, *layer(4, 1)),
    rows={},
    atol=1e-4,
)
table(
    "gru",
    lambda *_: (f32().reshape(0, 1, 5, 3), state(0, 1)),
    call(X[:0], *layer(3, 1), state(0, 1)),
    rows={},
)

TARGETS = softmax(Y)
LABELS = np.abs(INTS[..., 0]) % 7
REDUCTIONS = {"mean": np.mean, "sum": np.sum, "none": np.asarray}


def softmax_cross_entropy(
    logits, targets, reduction="mean", label_smoothing=0, scale=1, with_gradient=False
):
    targets = targets * (1 - label_smoothing) + label_smoothing / logits.shape[-1]
    losses = -scale * (targets * log_softmax(logits)).sum(-1)
    gradient = scale * (softmax(logits) - targets) / (losses.size if reduction == "mean" else 1)
    return (
        (REDUCTIONS[reduction](losses), gradient)
        if with_gradient
        else REDUCTIONS[reduction](losses)
    )


def sparse_softmax_cross_entropy(logits, labels, gradient=False, **options):
    return softmax_cross_entropy(
        logits, np.eye(logits.shape[-1], dtype=np.float32)[labels], with_gradient=True, **options
    )[gradient]


SMOOTHED = {"reduction": "none", "label_smoothing": 0.1, "scale": 2}
table(
    "softmax_cross_entropy",
    softmax_cross_entropy,
    call(X, TARGETS),
    call(X, TARGETS, **SMOOTHED, with_gradient=True),
    call(X, TARGETS, with_gradient=True),
    refuse("targets", X, TARGETS[0]),
)
table(
    "sparse_softmax_cross_entropy",
    sparse_softmax_cross_entropy,
    call(X, LABELS),
    call(X, LABELS, **SMOOTHED),
    call(X, LABELS, gradient=True),
    call(X, LABELS, reduction="sum", gradient=True),
    refuse("'labels'", X, LABELS + 1),
    refuse("'labels'", X, LABELS[0]),
    rows={0: 0, 1: 0},
)
table(
    "sparse_softmax_cross_entropy",
    lambda *_: np.log(np.float32(2)),
    call(f32(1, -np.inf, 1), np.array(0)),
    rows={},
)
table(
    "sigmoid_cross_entropy",
    lambda x, t: np.logaddexp(x, 0) - x * t,
    call(X * 30, TARGETS),
    call(X, TARGETS[0]),
    refuse("'targets'", X, INTS),
)
table(
    "binary_cross_entropy",
    lambda p, t, weights=1, reduction="mean": REDUCTIONS[reduction](
        -weights * (t * np.log(p + 1e-12) + (1 - t) * np.log(1 - p + 1e-12))
    ),
    call(sigmoid(X), TARGETS),
    call(sigmoid(X), TARGETS, Y[0], reduction="sum"),
    call(f32(0, 1, 1), f32(1, 0, 1), reduction="none"),
    refuse("'p'", INTS, X),
)
table(
    "smooth_l1_loss",
    lambda a, b, beta=1: np.where(
        np.abs(a - b) < beta, 0.5 * (a - b) ** 2 / beta, np.abs(a - b) - 0.5 * beta
    ),
    call(X, Y),
    call(X, Y[0], beta=0.3),
    call(X, Y, beta=0),
    refuse("'beta'", X, Y, beta=-1),
)
table("l2_loss", lambda x: np.sum(x * x) / 2, call(X), refuse("'x'", INTS))


def ssd_negative_loss(loss, labels, background=0, minuend=1):
    mask = (labels > background).astype(loss.dtype)
    return mask, loss * (minuend - mask)


table(
    "ssd_negative_loss",
    ssd_negative_loss,
    call(X, INTS // 64),
    call(X, Y, background=0.5, minuend=2),
    refuse("'labels'", X, i64(0)),
)
