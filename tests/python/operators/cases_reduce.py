import cv2
import numpy as np
from onnx_cases import i64
from operator_cases import FLAGS, IMAGE, INTS, X, call, refuse, table


def reduction(function):
    def oracle(x, axes=None, keep_dims=False, to_end=False, scale=None):
        axes = None if axes is None else tuple(np.atleast_1d(axes))
        y = function(x, axis=tuple(range(axes[0], x.ndim)) if to_end else axes, keepdims=keep_dims)
        return y if scale is None else y * scale

    return oracle


def sum_square(x, **options):
    y = np.sum(x.astype(np.int64 if x.dtype.kind in "iu" else x.dtype) ** 2, **options)
    return y.astype(np.float32) if x.dtype == np.uint8 else y


def extreme(function, start):
    """Over no elements it is the far end of the type's range."""
    return lambda x, **options: function(
        x, **options, **({} if x.size else {"initial": start(x.dtype)})
    )


OVER_AXES = ({}, {"axes": 1}, {"axes": (0, -1), "keep_dims": True}, {"axes": 1, "to_end": True})
for name, function in {
    "sum": np.sum,
    "mean": np.mean,
    "max": extreme(np.max, lambda dtype: -np.inf if dtype.kind == "f" else np.iinfo(dtype).min),
    "min": extreme(np.min, lambda dtype: np.inf if dtype.kind == "f" else np.iinfo(dtype).max),
    "prod": np.prod,
    "l1": lambda x, **options: np.sum(np.abs(x), **options),
    "sum_square": sum_square,
}.items():
    table(
        f"reduce_{name}",
        reduction(function),
        *(call(X, **options) for options in OVER_AXES),
        call(X, axes=2, scale=0.5),
        call(INTS, axes=1),
        call(IMAGE, axes=(0, 1)),
        refuse("'axes'", X, axes=3),
        refuse("'axes'", X, axes=(1, -2)),
        refuse("'axes'", X, axes=(0, 1), to_end=True),
    )
table(
    "reduce_all",
    reduction(np.all),
    *(call(FLAGS | (X > -1.5), **options) for options in OVER_AXES),
    refuse("'x'", X),
)


def search(sign):
    def oracle(x, axis=None, top_k=1, keep_dims=False, values_only=False, with_values=False):
        if axis is None:
            x, axis = x.reshape(len(x), np.prod(x.shape[1:])), 1
        indices = np.argsort(sign * x, axis, kind="stable").take(range(top_k), axis)
        found = [indices, np.take_along_axis(x, indices, axis)]
        if top_k == 1 and not keep_dims:
            found = [y.squeeze(axis) for y in found]
        return found if with_values else found[values_only]

    return oracle


for name, sign in (("argmax", -1), ("argmin", 1)):
    table(
        name,
        search(sign),
        call(X, axis=1),
        call(INTS // 64, axis=-1, keep_dims=True),
        call(X, axis=2, top_k=3, values_only=True),
        call(INTS // 8, top_k=4, with_values=True),
        refuse("'top_k'", X, axis=1, top_k=6),
        refuse("'values_only'", X, values_only=True, with_values=True),
    )


def min_max_loc(image):
    least, most, least_at, most_at = cv2.minMaxLoc(np.ascontiguousarray(image))
    return (
        image.dtype.type(least),
        image.dtype.type(most),
        i64(*least_at[::-1]),
        i64(*most_at[::-1]),
    )


table(
    "min_max_loc",
    min_max_loc,
    call(IMAGE[..., 0] // 32),
    call(IMAGE[..., :1]),
    call(X[0]),
    refuse("'image'", IMAGE),
    refuse("'image'", X[0, :0]),
    rows={},
)


def running(function):
    def oracle(x, axis_input=None, axis=0, exclusive=False, reverse=False):
        axis = axis if axis_input is None else int(axis_input)
        x = np.moveaxis(x, axis, 0)[:: -1 if reverse else 1]
        if exclusive:
            x = np.concatenate([np.full_like(x[:1], function.identity), x[:-1]])
        return np.moveaxis(function.accumulate(x, dtype=x.dtype)[:: -1 if reverse else 1], 0, axis)

    return oracle


for name, function in (("cumsum", np.add), ("cumprod", np.multiply)):
    table(
        name,
        running(function),
        call(X),
        call(X, axis=1, exclusive=True),
        call(INTS, axis=-1, reverse=True),
        call(X, np.array(2), exclusive=True, reverse=True),
        call(X.reshape(3, 1, 1, 5, 1, 1, 7, 1), axis=3),
        refuse("'axis'", X, axis=3),
        refuse("'axis'", X, i64(0, 1)),
    )


def segment_sum(x, ids, num_segments):
    y = np.zeros((num_segments, *x.shape[ids.ndim :]), x.dtype)
    np.add.at(y, ids[ids >= 0], x[ids >= 0])
    return y


table(
    "segment_sum",
    segment_sum,
    call(X, i64(3, -2, 3), num_segments=5),
    call(INTS, INTS[..., 0] % 5 - 1, num_segments=4),
    refuse("ids", X, i64(0, 1, 2), num_segments=2),
    refuse("ids", X, i64(0, 1), num_segments=2),
    rows={0: 0, 1: 0},
)
