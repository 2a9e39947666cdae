import itertools
import math

import numpy as np
from onnx_cases import f32, i64
from operator_cases import IMAGE, INTS, MAPS, X, Y, by_onnx_runtime, call, refuse, sample, table

UNITS = X[:, None, :, None]
BLOCKS = sample(0, 2, 12, 6, 10)


def in_layout(oracle):
    """Adds the attribute for channels last."""

    def whole(x, *others, layout="nchw", **attributes):
        if layout == "nchw":
            return oracle(x, *others, **attributes)
        y = oracle(np.ascontiguousarray(x.transpose(0, 3, 1, 2)), *others, **attributes)
        if isinstance(y, tuple):
            return [one.transpose(0, 2, 3, 1) for one in y]
        return y.transpose(0, 2, 3, 1) if y.ndim == 4 else y

    return whole


table(
    "reshape",
    lambda x, shape: x.reshape(shape),
    call(X, shape=(-1, 7)),
    call(INTS, shape=-1),
    refuse("'shape'", X, shape=(2, -1)),
    refuse("'shape'", X),
)
table(
    "flatten",
    lambda x: x.reshape(len(x), math.prod(x.shape[1:])),
    call(X),
    call(X[0, 0]),
    refuse("rank 0", np.float32(1)),
)
table(
    "squeeze",
    lambda x, axes=None: x.squeeze(axes),
    call(UNITS),
    call(UNITS, axes=-2),
    refuse("'axes'", X, axes=0),
)
table(
    "unsqueeze",
    lambda x, axes: np.expand_dims(x, axes),
    call(X, axes=(-1, 1)),
    call(X, axes=0),
    refuse("'axes'", X, axes=4),
)
table(
    "transpose",
    lambda x, perm=None: x.transpose(perm),
    call(X),
    call(X, perm=(1, 0, 2)),
    call(IMAGE, perm=(2, 0, 1)),
    refuse("'perm'", X, perm=(0, 0, 1)),
)
table(
    "flip",
    lambda x, axes=None: np.flip(x, axes),
    call(X),
    call(IMAGE, axes=(0, -1)),
    call(X.reshape(3, -1), axes=1),
    refuse("'axes'", X, axes=3),
)
table(
    "concat",
    lambda *parts, axis=0: np.concatenate(parts, axis),
    call(X, Y[:2]),
    call(X, Y[..., :2], Y, axis=-1),
    refuse("[3, 4, 7]", X, Y[:, :4]),
)
table(
    "stack",
    lambda *parts, axis=0: np.stack(parts, axis),
    call(X, Y),
    call(X, Y, X, axis=-1),
    refuse("int32", X, INTS),
)
table(
    "unstack",
    lambda x, axis=0: list(np.moveaxis(x, axis, 0)),
    call(X, axis=1),
    call(X, axis=-1),
    refuse("'axis'", X, axis=3),
)


def split(x, axis=0, count=None, sizes=None, size=None):
    return np.split(
        x, count or (np.cumsum(sizes)[:-1] if sizes else range(size, x.shape[axis], size)), axis
    )


table(
    "split",
    split,
    call(MAPS, axis=1, count=2),
    call(X, axis=-1, sizes=(2, 0, 5)),
    call(X, axis=1, size=2),
    refuse("'count'", X, count=2),
    refuse("'sizes'", X, sizes=(1, 1)),
    refuse("'size'", X),
)


def block(x, begin, size, axes=None):
    for axis, first, count in zip(axes or range(len(begin)), begin, size, strict=True):
        x = x.take(range(first, x.shape[axis] if count < 0 else first + count), axis)
    return x


table(
    "slice",
    block,
    call(X, begin=(0, 1, 2), size=(-1, 3, -1)),
    call(X, begin=(3, 1), size=(2, 0), axes=(-1, 1)),
    refuse("'size'", X, begin=2, size=2),
)


def masked(*entries):
    """The attributes that stand for NumPy's index `entries`."""
    runs = [
        e if isinstance(e, slice) else slice(e if isinstance(e, int) else 0, 0) for e in entries
    ]

    def mask(holds):
        return sum(
            holds(entry, run) << i for i, (entry, run) in enumerate(zip(entries, runs, strict=True))
        )

    return {
        "begin": [run.start or 0 for run in runs],
        "end": [run.stop or 0 for run in runs],
        "strides": [run.step or 1 for run in runs],
        "begin_mask": mask(lambda _, run: run.start is None),
        "end_mask": mask(lambda _, run: run.stop is None),
        "ellipsis_mask": mask(lambda entry, _: entry is ...),
        "new_axis_mask": mask(lambda entry, _: entry is None),
        "shrink_axis_mask": mask(lambda entry, _: isinstance(entry, int)),
    }


for index in (
    np.s_[:, 1:4:2],
    np.s_[::-1, None, -2],
    np.s_[..., 5:1:-2, None],
    np.s_[None, 1:, ..., 3],
    np.s_[:, -9::-1],
    np.s_[:9, :-9:-1, 4:2],
):
    table("strided_slice", lambda x, index=index, **_: x[index], call(X, **masked(*index)))
table(
    "strided_slice",
    None,
    refuse("'strides'", X, begin=0, end=1, strides=0),
    refuse("ellipsis_mask", X, begin=(0, 0), end=(1, 1), ellipsis_mask=3),
)


def crop(x, reference, axis=2, offsets=0):
    axes = list(range(axis, x.ndim))
    return block(x, np.broadcast_to(offsets, len(axes)), reference.shape[axis:], axes)


table(
    "crop",
    crop,
    call(MAPS, MAPS[:1, :1, :3, :4], offsets=2),
    call(X, Y[:, :2, :3], axis=1, offsets=(3, 1)),
    refuse("'offsets'", X, Y, offsets=1),
    refuse("'reference'", X, Y[0]),
)


def pad(x, low, high, mode="constant", value=0):
    return np.pad(
        x,
        list(zip(low, high, strict=True)),
        mode,
        **({"constant_values": value} if mode == "constant" else {}),
    )


table(
    "pad",
    pad,
    call(X, low=(1, 0, 2), high=(0, 3, 1), value=1.5),
    *(
        call(x, low=(0, 2, low), high=(0, 3, 1), mode=mode)
        for mode in ("reflect", "symmetric", "edge", "wrap")
        for x, low in ((X, 17), (IMAGE, 2))
    ),
    refuse("'low'", X, low=(1, 2)),
    refuse("'high'", X, high=-1),
)
table(
    "tile",
    lambda x, repeats: np.tile(x, repeats),
    call(X, repeats=(2, 1, 3)),
    call(IMAGE, repeats=(1, 0, 2)),
    refuse("'repeats'", X, repeats=(2, 2)),
)
table(
    "broadcast_to",
    lambda x, shape: np.broadcast_to(x, shape),
    call(UNITS, shape=(2, 3, 2, 5, 4, 7)),
    refuse("'shape'", X, shape=(3, 4, 7)),
    rows={},
)
for name, op in (("depth_to_space", "DepthToSpace"), ("space_to_depth", "SpaceToDepth")):
    table(
        name,
        in_layout(lambda x, block, op=op: by_onnx_runtime(op, x, blocksize=block)),
        call(BLOCKS, block=2),
        call(BLOCKS.transpose(0, 2, 3, 1), block=2, layout="nhwc"),
        refuse("'block'", MAPS, block=5),
        refuse("'x'", X, block=1),
        row_by_row=True,
    )


def offsets_in(block):
    """For each offset within a block, the index that picks it from every block."""
    for offset in itertools.product(*map(range, block)):
        yield (slice(None), *map(slice, offset, itertools.repeat(None), block))


def space_to_batch(x, block, low, high):
    x = np.pad(x, [(0, 0), *zip(low, high, strict=True), *[(0, 0)] * (x.ndim - 1 - len(block))])
    return np.concatenate([x[index] for index in offsets_in(block)])


def batch_to_space(x, block, low, high):
    y = np.zeros(
        (len(x) // math.prod(block), *np.multiply(x.shape[1:3], block), *x.shape[3:]), x.dtype
    )
    for index, part in zip(offsets_in(block), np.split(x, math.prod(block)), strict=True):
        y[index] = part
    return y[:, low[0] : y.shape[1] - high[0], low[1] : y.shape[2] - high[1]]


table(
    "space_to_batch",
    space_to_batch,
    call(MAPS, block=(2, 3), low=(0, 1), high=(2, 1)),
    call(X, block=(5,), low=(0,), high=(0,)),
    refuse("blocks of [2]", X, block=2),
)
table(
    "batch_to_space",
    batch_to_space,
    call(sample(0, 12, 3, 2, 5), block=(2, 3), low=(0, 1), high=(2, 1)),
    refuse("blocks of [2]", X, block=2),
)


def channel_shuffle(x, groups, subgroups=None, axis=1):
    return x.take(
        np.arange(x.shape[axis])
        .reshape(groups, subgroups or x.shape[axis] // groups, -1)
        .swapaxes(0, 1)
        .ravel(),
        axis,
    )


table(
    "channel_shuffle",
    channel_shuffle,
    call(BLOCKS, groups=3),
    call(BLOCKS, groups=2, subgroups=3),
    call(BLOCKS, groups=5, axis=-1),
    refuse("groups", BLOCKS, groups=5),
)


def reorg(x, stride, reverse=False):
    if reverse:
        return by_onnx_runtime("DepthToSpace", x, blocksize=stride)
    n, c, h, w = x.shape
    k, j, i = np.indices((c, h, w))
    offset, plane = np.divmod(k, c // stride**2)
    source = (
        i * stride
        + offset % stride
        + w * stride * (j * stride + offset // stride + h * stride * plane)
    )
    return x.reshape(n, -1)[:, source].reshape(n, c * stride**2, h // stride, w // stride)


table(
    "reorg",
    reorg,
    call(BLOCKS, stride=2),
    call(BLOCKS, stride=2, reverse=True),
    refuse("stride", MAPS),
    row_by_row=True,
)

table("shape", lambda x: i64(*x.shape), call(X), call(np.float32(1)), refuse("'x'"))
table("rank", lambda x: np.int64(x.ndim), call(X), refuse("'x'"))
table("size", lambda x: np.int64(x.size), call(X), refuse("'x'"))
table("zeros_like", np.zeros_like, call(X), call(IMAGE), refuse("'x'"))
table(
    "full",
    lambda given=None, shape=None, value=0, dtype="float32": np.full(
        given if shape is None else shape, value, dtype
    ),
    call(shape=(3, 5), value=1.5),
    call(i64(2, 7), value=9, dtype="uint8"),
    call(shape=(0, 3)),
    refuse("'shape'"),
    refuse("'shape'", shape=(-1, 2)),
)
for expected, arguments in (
    (np.full((2, 3), 7, np.int32), call(shape=(2, 3), value=7, dtype="int32")),
    (f32(1, 5, 2, 8).reshape(2, 2), call(kind="values", shape=(2, 2), values=(1, 5, 2, 8))),
    (np.arange(15, dtype=np.float32).reshape(3, 5), call(kind="range", shape=(3, 5))),
    (i64(0, 1, 2, 0, 1), call(i64(3, 0, 2), kind="length_ranges", dtype="int64")),
    (2 * np.eye(3, 5, dtype=np.float32), call(kind="diagonal", shape=(3, 5), value=2)),
    (f32(1, 0, 0, 0, 0, 0, 0, 1).reshape(2, 2, 2), call(kind="diagonal", shape=(2, 2, 2), value=1)),
):
    table("fill", lambda *_, expected=expected, **__: expected, arguments, rows={})
table(
    "fill",
    None,
    refuse("'values'", kind="values", shape=3, values=(1, 2)),
    refuse("'lengths'", kind="length_ranges"),
    refuse("lengths", i64(-1), kind="length_ranges"),
)
table(
    "arange",
    lambda *bounds: np.arange(*bounds, dtype=np.asarray(bounds[0]).dtype),
    call(np.array(2), np.array(9)),
    call(10, -3, -4),
    call(5, 2),
    call(*map(np.array, f32(0.5, 3, 0.25))),
    refuse("step", 0, 5, 0),
    refuse("'limit'", np.array(0), i64(1, 2)),
)
table(
    "linspace",
    lambda start, stop, num=50: np.linspace(start, stop, num, dtype=np.float32),
    *(call(-1.5, 4.0, num=num) for num in (7, 1, 0)),
    call(0, 1),
    refuse("'num'", 0, 1, num=-1),
)
