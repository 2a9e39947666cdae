import numpy as np
from cases_reduce import search
from onnx_cases import f32, i64
from operator_cases import FLAGS, IMAGE, INTS, X, by_onnx_runtime, call, refuse, sample, table

PLACES = i64([0, 1], [1, 4], [2, 0], [2, 3])
TABLE = sample(0, 11, 5)
IDS = i64([10, 0, 3], [7, 7, 9])
INDICES_ONLY = {"rows": {1: 0}}

table(
    "gather",
    lambda x, indices, given=None, axis=0: x.take(indices, axis if given is None else given),
    call(X, i64([2, 0], [-1, 1])),
    call(IMAGE, i64(12, 0, 3).astype(np.int32), axis=1),
    call(X, i64(6, 1), np.array(-1)),
    refuse("index 3", X, i64(0, 3)),
    refuse("'indices'", X, f32(0)),
    refuse("'axis'", X, i64(0), axis=3),
    **INDICES_ONLY,
)
table(
    "gather_nd",
    lambda x, indices: by_onnx_runtime("GatherND", x, indices),
    call(X, PLACES),
    call(INTS, i64([[2, 4, 6]], [[0, -1, 1]])),
    refuse("index 4", X, PLACES[:, ::-1]),
    row_by_row=True,
    **INDICES_ONLY,
)


def scatter_nd(indices, updates, given=None, shape=None):
    y = np.zeros(shape or given, updates.dtype)
    np.add.at(y, tuple(indices.T), updates)
    return y


table(
    "scatter_nd",
    scatter_nd,
    call(PLACES[[0, 2, 0]], X[:, 0], shape=(3, 5, 7)),
    call(PLACES, INTS[0, 0, :4], i64(3, 5)),
    refuse("updates", PLACES, X, shape=(3, 5)),
    rows={0: 0, 1: 0},
)


def sparse_to_dense(indices, values, shape, default_value=0, validate=True):
    y = np.full(shape, default_value, values.dtype)
    y[tuple(indices.T) if indices.ndim == 2 else indices] = values
    return y


table(
    "sparse_to_dense",
    sparse_to_dense,
    call(PLACES, X[0, 0, :4], shape=(3, 5), default_value=-1),
    call(i64(1, 4), np.array(7), shape=6),
    refuse("out of order", PLACES[::-1], f32(1)[0], shape=(3, 5)),
    refuse("coordinates", PLACES, f32(1)[0], shape=(3, 4)),
    refuse("'values'", PLACES, f32(1, 2), shape=(3, 5)),
    rows={},
)
table(
    "sparse_to_dense",
    sparse_to_dense,
    call(PLACES[::-1], np.array(7), shape=(3, 5), validate=False),
)
table(
    "one_hot",
    lambda indices, depth, axis=-1, on_value=1, off_value=0, dtype="float32": np.moveaxis(
        np.where(indices[..., None] == np.arange(depth), on_value, off_value), -1, axis
    ).astype(dtype),
    call(IDS - 1, depth=9),
    call(IDS, depth=11, axis=1, on_value=5, off_value=-2, dtype="int8"),
    refuse("'depth'", IDS, depth=-1),
)
table(
    "nonzero",
    np.argwhere,
    call(FLAGS),
    call(np.maximum(X, 0)),
    call(INTS * 0),
    call(np.array(3)),
    refuse("'x'"),
)
table(
    "top_k",
    lambda x, given=None, k=1, axis=-1, largest=True, sorted=True: search(-1 if largest else 1)(
        x, axis, k if given is None else int(given), keep_dims=True, with_values=True
    )[::-1],
    call(X, k=3),
    call(INTS // 32, np.array(4), axis=1, largest=False, sorted=True),
    refuse("'k'", X, k=8),
)


def unique(x):
    values = list(dict.fromkeys(x.tolist()))
    return np.array(values, x.dtype), i64(*map(values.index, x.tolist()))


table("unique", unique, call(INTS.ravel() // 16), call(np.rint(X.ravel())), refuse("'x'", X))
table(
    "invert_permutation",
    lambda p: np.argsort(p).astype(p.dtype),
    call(i64(3, 4, 0, 2, 1)),
    call(np.int32([1, 0])),
    call(i64()),
    refuse("repeats", i64(0, 0)),
    refuse("out of range", i64(0, 2)),
    rows={},
)


def embedding(ids, *shards, strategy="mod", max_norm=None):
    whole = np.concatenate(shards)
    if strategy == "mod":
        for i, shard in enumerate(shards):
            whole[i :: len(shards)] = shard
    rows = whole[ids]
    return (
        rows * np.minimum(max_norm / np.linalg.norm(rows, axis=-1, keepdims=True), 1)
        if max_norm
        else rows
    )


table(
    "embedding",
    embedding,
    call(IDS, TABLE),
    call(IDS, TABLE, max_norm=2),
    *(call(IDS, *np.array_split(TABLE, 3), strategy=s) for s in ("mod", "div")),
    refuse("ids", IDS + 1, TABLE),
    refuse("ids", IDS - 1, TABLE),
    refuse("shard 0", IDS, TABLE[:2], TABLE[2:]),
    rows={0: 0},
)
