"""Random layers of the kinds that the passes and the tuned kernels rewrite.

Each takes a graph and one of its values, and gives a new value, or None if it does not apply. All
are continuous in their input, so that rounding cannot change a result by much.
"""

import math

import numpy as np
from onnx_cases import i64

# On both sides of each width of vector and panel.
CHANNELS = [1, 2, 3, 4, 5, 8, 12, 15, 16, 17, 24, 32, 33, 48, 64, 70]


def activation(g, x):
    slopes = [g.shape(x)[1], *[1] * (len(g.shape(x)) - 2)] if len(g.shape(x)) > 1 else [1]
    return g.pick(
        lambda: g.add("Relu", x),
        lambda: g.add("Relu", x),
        lambda: g.add("Clip", x, *g.pick((0.0, 6.0), (-0.5, 0.7), ("", 1.0))),
        lambda: g.add(g.pick("Sigmoid", "Tanh", "HardSwish", "HardSigmoid", "LeakyRelu"), x),
        lambda: g.add(g.pick("Abs", "Neg", "Erf", "Elu", "Softplus", "Mish", "Sin", "Cos"), x),
        lambda: g.add("PRelu", x, g.weights(1, *slopes)),
        lambda: g.either_way("Mul", x, g.add(g.pick("Sigmoid", "HardSigmoid"), x)),
        lambda: g.add("Div", g.add("Mul", x, g.add("Clip", g.add("Add", x, 3.0), 0.0, 6.0)), 6.0),
        lambda: gelu(g, x),
        lambda: g.add("Pow", g.add("Tanh", x), g.pick(2.0, 3.0, 1.0)),
        lambda: g.add(g.pick("Sqrt", "Log", "Reciprocal"), g.add("Add", g.add("Abs", x), 0.5)),
        lambda: g.add("Exp", g.add("Min", x, 1.0)),
    )()


def gelu(g, x):
    """With a constant changed now and then, to what must not be taken for a GELU."""
    gate = g.add("Add", g.add("Erf", g.add("Div", x, g.pick(2**0.5, 2**0.5, 1.5))), 1.0)
    if g.sometimes():
        return g.either_way("Mul", g.add("Mul", x, 0.5), gate)
    return g.add("Mul", g.either_way("Mul", x, gate), g.pick(0.5, 0.5, 0.4))


def window(g, extents, is_pool=False):
    """Attributes that fit the extents. Half are the square windows of common networks."""
    rank = len(extents)
    if g.sometimes(2):
        size = g.pick(3, 3, 3, 2, 5) if is_pool else g.pick(1, 3, 1, 3, 3, 5, 7, 2)
        kernel, strides, dilations = [size] * rank, [g.pick(1, 1, 1, 2)] * rank, [1] * rank
        pads = [g.pick(size // 2, size // 2, 0)] * (2 * rank)
    else:
        kernel = [g.between(1, 4) for _ in extents]
        strides = [g.pick(1, 1, 2, 3) for _ in extents]
        dilations = [1 if is_pool else g.pick(1, 1, 2) for _ in extents]
        pads = [g.between(0, size - 1 if is_pool else size) for size in kernel * 2]
    for axis, extent in enumerate(extents):
        if (kernel[axis] - 1) * dilations[axis] >= extent + pads[axis] + pads[rank + axis]:
            kernel[axis], pads[axis], pads[rank + axis] = 1, 0, 0
    return {"kernel_shape": kernel, "strides": strides, "dilations": dilations, "pads": pads}


def divisors(number):
    return [divisor for divisor in range(1, number + 1) if number % divisor == 0]


def convolution(g, x):
    if not 3 <= len(g.shape(x)) <= 5 or g.shape(x)[1] > 160:
        return None
    batch, channels, *extents = g.shape(x)
    groups = g.pick(1, 1, 1, channels, g.pick(*divisors(channels)))
    depth = channels // groups
    filters = g.pick(channels, *CHANNELS) if groups == 1 else groups * g.pick(depth, depth, 1, 2, 3)
    attributes = window(g, extents)
    kernel, strides = attributes["kernel_shape"], attributes["strides"]
    fan_in = depth * math.prod(kernel)
    if not g.fits(batch, filters, *extents) or not g.fits(batch, filters, *extents, fan_in / 600):
        return None
    bias = g.weights(1, filters) if g.sometimes(2) else ""
    if g.sometimes(7) and g.fits(batch, filters, *extents, *strides):
        attributes["pads"] = [g.between(0, (size - 1) // 2) for size in kernel * 2]
        attributes["output_padding"] = [g.between(0, stride - 1) for stride in strides]
        weights = g.weights(fan_in, channels, filters // groups, *kernel)
        y = g.add("ConvTranspose", x, weights, bias, group=groups, **attributes)
    else:
        weights = g.weights(fan_in, filters, depth, *kernel)
        y = g.add("Conv", x, weights, bias, group=groups, **attributes)
    return with_epilogue(g, y)


def block(g, x):
    """Convolutions that keep the image's size, as in ResNet, ResNeXt and MobileNet."""
    if len(g.shape(x)) != 4:
        return None
    batch, channels, *extents = g.shape(x)
    width = g.pick(16, 24, 32, 40, 64, 96)
    if not g.fits(batch, max(width, channels), *extents, width / 48):
        return None
    groups = g.pick(1, width, width // g.pick(2, 4, 8))
    dense = [(3, width, 1), (3, channels, 1)]
    bottleneck = [
        (1, width, 1),
        (3 if groups == 1 else g.pick(3, 5), width, groups),
        (1, channels, 1),
    ]
    y = x
    for size, filters, group in g.pick(dense, bottleneck, bottleneck):
        y = y if y == x else g.pick(lambda g, y: g.add("Relu", y), activation)(g, y)
        depth = g.shape(y)[1] // group
        weights = g.weights(depth * size * size, filters, depth, size, size)
        y = g.add("Conv", y, weights, g.weights(4, filters), group=group, pads=[size // 2] * 4)
    return activation(g, g.either_way("Add", x, y))


def with_epilogue(g, x):
    for layer in (batch_norm, residual, activation):
        if g.sometimes(2):
            if g.sometimes(6):
                g.results.append(x)
            x = layer(g, x) or x
    return x


def batch_norm(g, x):
    if len(g.shape(x)) < 2:
        return None
    scale, bias, mean, deviation = g.normal(4, g.shape(x)[1])
    return g.add("BatchNormalization", x, scale, bias, mean, deviation**2 + 0.5)


def residual(g, x):
    return g.either_way("Add", x, g.earlier(x, lambda shape: shape == g.shape(x)))


def squeeze_and_excite(g, x):
    if len(g.shape(x)) < 3 or g.shape(x)[1] > 160:
        return None
    channels, ones = g.shape(x)[1], [1] * (len(g.shape(x)) - 2)
    weights = g.weights(channels, channels, channels, *ones)
    gate = g.add("Conv", g.add(g.pick("GlobalAveragePool", "GlobalMaxPool"), x), weights)
    return g.either_way("Mul", x, g.add("Sigmoid", gate))


def pool(g, x):
    if not 3 <= len(g.shape(x)) <= 5:
        return None
    attributes = window(g, g.shape(x)[2:], is_pool=True) | {"ceil_mode": g.pick(0, 0, 1)}
    if g.sometimes(2):
        return g.add("MaxPool", x, **attributes)
    return g.add("AveragePool", x, count_include_pad=g.pick(0, 1), **attributes)


def pad(g, x):
    shape = g.shape(x)
    mode = g.pick("constant", "constant", "edge", "reflect")
    first = g.pick(2, 2, 0) if len(shape) > 2 else 0
    most = [0 if axis < first else min(extent - 1, 2) for axis, extent in enumerate(shape)]
    pads = i64(*(g.between(0, bound) for bound in most * 2))
    return g.add("Pad", x, pads, g.pick(0.0, 0.0, 1.5), mode=mode)


def channel_axis(g, x):
    return min(1, len(g.shape(x)) - 1) if g.sometimes(2) else g.axis(x)


def concat(g, x):
    axis, shape = channel_axis(g, x), g.shape(x)

    def joins(other):
        return len(other) == len(shape) and np.array_equal(*np.delete([other, shape], axis, 1))

    if not g.fits(2, *shape):
        return None
    branch = (convolution(g, x) if g.sometimes(2) else None) or activation(g, x)
    parts = [x, branch if joins(g.shape(branch)) else x, g.earlier(x, joins)]
    g.random.shuffle(parts)
    return g.add("Concat", *parts[: g.between(2, 3)], axis=axis)


def split(g, x):
    axis = channel_axis(g, x)
    extent = g.shape(x)[axis]
    if extent < 2:
        return None
    first = g.pick(extent // 2, g.between(1, extent - 1))
    parts = g.add_with_outputs("Split", [x, i64(first, extent - first)], 2, axis=axis)
    g.random.shuffle(parts)
    g.results.append(parts[0])
    return (
        g.add("Concat", activation(g, parts[0]), parts[1], axis=axis) if g.sometimes() else parts[1]
    )


def strided_slice(g, x):
    axis = g.axis(x)
    extent = g.shape(x)[axis]
    low, high = g.between(0, (extent - 1) // 3), extent - g.between(0, extent // 3)
    step = g.pick(1, 2, -1, -2, 3)
    begin, end = (low, high) if step > 0 else (high - 1, low - 1 - extent)
    return g.add("Slice", x, i64(begin), i64(end), i64(axis), i64(step))


def shuffle(g, x):
    if not 2 <= len(g.shape(x)) <= 5:
        return None
    batch, channels, *rest = g.shape(x)
    groups = 2 if channels % 2 == 0 and g.sometimes(2) else g.pick(*divisors(channels))
    grouped = g.add("Reshape", x, i64(batch, groups, -1, *rest))
    swapped = g.add("Transpose", grouped, perm=[0, 2, 1, *range(3, 3 + len(rest))])
    return g.add("Reshape", swapped, i64(*g.shape(x)))


def rearrange_blocks(g, x):
    shape = g.shape(x)
    if len(shape) == 4 and shape[1] % 4 == 0 and g.sometimes(2):
        return g.add("DepthToSpace", x, blocksize=2, mode=g.pick("DCR", "CRD"))
    if len(shape) == 4 and shape[2] % 2 == shape[3] % 2 == 0:
        return g.add("SpaceToDepth", x, blocksize=2)
    return None


def transpose(g, x):
    order = list(range(len(g.shape(x))))
    g.random.shuffle(order)
    return g.add("Transpose", x, perm=order)


def reshape(g, x):
    shape, axis = g.shape(x), g.axis(x)
    if axis + 1 < len(shape) and g.sometimes(2):
        shape[axis : axis + 2] = [-1]
    elif len(shape) < 5:
        shape[axis : axis + 1] = [g.pick(*divisors(shape[axis])), -1]
    return g.add("Reshape", x, i64(*shape))


def gather(g, x):
    axis, shape = g.axis(x), g.shape(x)
    count = g.pick(
        [shape[axis]], [3], [2, 2] if len(shape) < 5 else [1], [] if len(shape) > 1 else [1]
    )
    indices = np.random.default_rng(len(g.values)).integers(-shape[axis], shape[axis], count)
    return g.add("Gather", x, g.input(indices) if g.sometimes() else indices, axis=axis)


def resize(g, x):
    shape = g.shape(x)
    if len(shape) != 4 or min(shape[2:]) < 2:
        return None
    sizes = [g.pick(2 * extent, 2 * extent, g.between(2, 2 * extent)) for extent in shape[2:]]
    if not g.fits(*shape[:2], *sizes):
        return None
    mode = g.pick("nearest", "linear", "cubic")
    if mode == "nearest":
        # At other ratios, which pixel is nearest can hang on the last bit of a float.
        sizes = [extent * g.pick(2, 1) for extent in shape[2:]]
    alignment = g.pick("asymmetric", "half_pixel", *["align_corners"] * (mode != "nearest"))
    options = {"mode": mode, "coordinate_transformation_mode": alignment}
    return g.add("Resize", x, "", "", i64(*shape[:2], *sizes), **options)


def broadcast_operand(g, shape):
    shape = [g.pick(1, extent) for extent in shape[g.between(0, len(shape)) :]]
    value = np.asarray(g.normal(*shape))
    return g.input(value) if g.sometimes() else g.constant(value)


def arithmetic(g, x):
    shape = g.shape(x)

    def broadcasts(other):
        return len(other) <= len(shape) and all(
            a in (1, b) for a, b in zip(other[::-1], shape[::-1], strict=False)
        )

    for _ in range(g.between(1, 3)):
        other = g.earlier(x, broadcasts) if g.sometimes() else broadcast_operand(g, shape)
        op = g.pick("Add", "Mul", "Sub", "Div", "Max", "Min", "Where")
        if op == "Div":
            x = g.add("Div", x, g.add("Add", g.add("Abs", other), 0.7))
        elif op == "Where":
            x = g.add("Where", g.add("Less", broadcast_operand(g, shape), 0.0), x, other)
        else:
            x = g.either_way(op, x, other)
    return x


def reduction(g, x):
    axes = sorted({g.axis(x), g.axis(x)})
    keep = len(axes) == len(g.shape(x)) or g.sometimes(2)
    op = g.pick("ReduceMean", "ReduceMax", "ReduceMin", "ReduceSum", "ReduceL2")
    y = g.add(op, g.add("Abs", x) if op == "ReduceSum" else x, i64(*axes), keepdims=keep)
    if op in ("ReduceSum", "ReduceL2") or not keep or g.sometimes(2):
        return y
    return g.add(*g.pick(("Sub", x, y), ("Expand", y, i64(*g.shape(x)))))


def softmax(g, x):
    return g.add(g.pick("Softmax", "Softmax", "LogSoftmax"), x, axis=g.pick(-1, g.axis(x)))


def product(g, x):
    *leading, depth = g.shape(x)
    columns = g.pick(*CHANNELS)
    if not leading or not g.fits(*leading, columns) or not g.fits(*leading[:-1], depth, columns):
        return None
    if len(leading) == 1 and g.sometimes(2):
        weights = g.weights(depth, columns, depth)
        y = g.add("Gemm", x, weights, g.weights(1, columns), transB=1, alpha=g.pick(1.0, 0.5))
    elif g.sometimes(4) and g.fits(*leading[:-1], columns, max(depth, leading[-1])):
        y = g.add("MatMul", g.weights(leading[-1], columns, leading[-1]), x)
    else:
        batch = [g.pick(1, extent) for extent in leading[:-1]] if g.sometimes() else []
        y = g.add("MatMul", x, g.weights(depth, *batch, depth, columns))
        y = g.either_way("Add", y, g.weights(1, columns)) if g.sometimes(2) else y
    return with_epilogue(g, y)


def normalization(g, x):
    shape = g.shape(x)
    epsilon = 0.05  # Rows that are nearly constant would magnify rounding errors.
    if len(shape) > 2 and g.sometimes(4):
        return g.add("InstanceNormalization", x, *g.normal(2, shape[1]), epsilon=epsilon)
    if g.sometimes():
        axis = g.pick(-1, g.axis(x))
        return g.add(
            "LayerNormalization", x, *g.normal(2, *shape[axis:]), axis=axis, epsilon=epsilon
        )
    axes = i64(g.pick(-1, -1, g.axis(x)))
    centred = x if g.sometimes() else g.add("Sub", x, g.add("ReduceMean", x, axes))
    squares = g.add(*g.pick(("Pow", centred, 2.0), ("Mul", centred, centred)))
    root = g.add("Sqrt", g.add("Add", g.add("ReduceMean", squares, axes), epsilon))
    y = (
        g.either_way("Mul", centred, g.add("Reciprocal", root))
        if g.sometimes()
        else g.add("Div", centred, root)
    )
    return g.add("Add", g.add("Mul", y, g.weights(1, shape[-1])), g.weights(1, shape[-1]))


def attention(g, x):
    if len(g.shape(x)) != 3:
        return None
    batch, tokens, depth = g.shape(x)
    heads, size = g.between(1, 3), g.pick(1, 4, 8, 13, 16, 32)
    source = g.earlier(x, lambda shape: len(shape) == 3 and shape[::2] == [batch, depth])
    keys = g.shape(source)[1]
    if not g.fits(batch, heads, max(tokens, size), max(keys, size)) or depth > 160:
        return None

    def project(y, order):
        y = g.add("MatMul", y, g.weights(4 * depth, depth, heads * size))
        y = g.add("Add", y, g.weights(4, heads * size)) if g.sometimes(2) else y
        return g.add("Transpose", g.add("Reshape", y, i64(0, 0, heads, size)), perm=order)

    query, key = project(x, [0, 2, 1, 3]), project(source, [0, 2, 3, 1])
    if g.sometimes():
        scores = g.add("MatMul", g.add("Mul", query, size**-0.25), g.add("Mul", key, size**-0.25))
    else:
        scores = g.add("Div", g.add("MatMul", query, key), size**0.5)
    if g.sometimes(2):
        scores = g.either_way("Add", scores, broadcast_operand(g, g.shape(scores)))
    elif g.sometimes(2):
        causal = np.triu(np.full((tokens, keys), g.pick(-np.inf, -1e4), np.float32), 1)
        scores = g.add("Add", scores, causal)
    weights = g.add("Softmax", scores, axis=-1)
    if g.sometimes(5):
        g.results.append(weights)
    mixed = g.add(
        "Transpose", g.add("MatMul", weights, project(source, [0, 2, 1, 3])), perm=[0, 2, 1, 3]
    )
    return g.add("Reshape", mixed, i64(0, 0, -1))


IMAGE_LAYERS = [
    *[convolution, convolution, block] * 4, activation, batch_norm, residual, squeeze_and_excite,
    pool, pool, pad, concat, concat, split, shuffle, rearrange_blocks, resize, arithmetic,
]  # fmt: skip
SEQUENCE_LAYERS = [*[product, attention, normalization] * 2, gelu, residual, softmax, arithmetic]
MOVING_LAYERS = [
    transpose,
    transpose,
    reshape,
    reshape,
    strided_slice,
    gather,
    concat,
    split,
    pad,
    reduction,
]
