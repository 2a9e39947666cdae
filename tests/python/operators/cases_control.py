import numpy as np
from onnx_cases import f32, i64
from operator_cases import INTS, MAPS, X, Y, by_onnx_runtime, call, refuse, table

import foveal
from foveal import ops

YES, NO = np.array(True), np.array(False)
SECOND = {"rows": {1: 0}}


def fused(function):
    """Runs `function(operator, *inputs, **attributes)` as one graph."""
    return lambda operator: (
        lambda *inputs, **attributes: foveal.fuse(
            lambda *symbols: function(operator, *symbols, **attributes)
        )(*inputs)
    )


def failing(x):
    """Fails if it runs."""
    return ops.depend(x, ops.assert_(ops.greater(ops.reduce_sum(ops.abs(x)), 1e9)))


table(
    "if",
    lambda condition, x, y, **_: [x + y, y] if condition else [x * y, -x],
    *(
        call(
            flag,
            X,
            Y,
            then_branch=lambda x, y: (ops.add(x, y), y),
            else_branch=lambda x, y: (ops.mul(x, y), ops.neg(x)),
        )
        for flag in (YES, NO)
    ),
    refuse("'condition'", X, X, then_branch=ops.neg, else_branch=ops.abs),
    refuse("'else_branch'", YES, X, then_branch=ops.neg, else_branch=lambda x: (x, x)),
    rows={1: 0, 2: 0},
)
table(
    "if", lambda _, x, **__: [-x], call(YES, X, then_branch=ops.neg, else_branch=failing), **SECOND
)
table(
    "while_loop",
    lambda count, x, **_: [np.minimum(count, 0), x * 2 ** max(int(count), 0)],
    *(
        call(
            np.array(count),
            X,
            condition=lambda n, x: ops.greater(n, 0),
            body=lambda n, x: (ops.sub(n, 1), ops.add(x, x)),
        )
        for count in (5, 0, -2)
    ),
    refuse("'condition'", X, condition=ops.neg, body=ops.neg),
    refuse("'body'", NO, condition=lambda x: x, body=lambda x: (x, x)),
    **SECOND,
)
table(
    "while_loop",
    lambda x, **_: [np.tile(x, 4)],
    call(
        f32(1, 2, 3), condition=lambda x: ops.less(ops.size(x), 10), body=lambda x: ops.concat(x, x)
    ),
    rows={},
)
table(
    "switch",
    lambda condition, *values: [*values, None, None] if condition else [None, None, *values],
    call(YES, X, INTS),
    call(NO, X, INTS),
    refuse("'condition'", X, X),
    **SECOND,
)
table(
    "merge",
    lambda *values: values[2:] if values[0] is None else values[:2],
    call(X, INTS, None, None),
    call(None, None, X, INTS),
    refuse("'values'", X, X, X),
    rows={},
)


def switched(merge, condition, x):
    if_true, if_false = ops.switch(condition, x)
    return merge(ops.neg(if_true), ops.square(if_false))[0]


table(
    "merge",
    lambda condition, x: -x if condition else x * x,
    call(YES, X),
    call(NO, X),
    wrapper=fused(switched),
    **SECOND,
)
table("partial", lambda x, y, body: [x - y], call(X, Y, body=ops.sub), refuse("'body'", X))
table("depend", lambda x, _: x, call(X, INTS), refuse("'earlier'", X))
table(
    "control_depend",
    lambda *values, sources=1: values[sources:],
    call(X, INTS, Y),
    call(X, INTS, Y, sources=2),
    refuse("'sources'", X),
)
table(
    "partial", None, refuse("assertion", X, body=failing), refuse("assertion", X[:0], body=failing)
)
table(
    "assert",
    lambda *_, **__: YES,
    call(YES, X, summarize=2),
    refuse("failed [1 2] [0.5]", NO, i64(1, 2, 3), f32(0.5), summarize=2),
    refuse("'condition'", X > 0),
    **SECOND,
)
for flag in (YES, NO):
    table(
        "where",
        lambda condition, x, y: (x if condition else y)[None],
        call(flag, X, Y[:2]),
        rows={},
        wrapper=fused(
            lambda where, condition, x, y: ops.tensor_list_stack(
                where(
                    condition,
                    ops.tensor_list_from_tensor(ops.unsqueeze(x, axes=0)),
                    ops.tensor_list_from_tensor(ops.unsqueeze(y, axes=0)),
                )
            )
        ),
    )


def reverse_sequence(x, lengths, sequence_axis=1, batch_axis=0):
    moved = np.moveaxis(x, (sequence_axis, batch_axis), (0, 1)).copy()
    return np.moveaxis(
        by_onnx_runtime("ReverseSequence", moved, lengths), (0, 1), (sequence_axis, batch_axis)
    )


table(
    "reverse_sequence",
    reverse_sequence,
    call(X, i64(5, 1, 3)),
    call(MAPS, i64(9, 4), sequence_axis=3),
    refuse("lengths", X, i64(6, 1, 1)),
    rows={0: 0, 1: 0},
    row_by_row=True,
)
table(
    "reverse_sequence",
    reverse_sequence,
    call(X, i64(1, 2, 3, 2, 3), sequence_axis=0, batch_axis=1),
    refuse("'batch_axis'", X, i64(1), batch_axis=1),
    rows={},
)


def splice(x, indices=None, context=()):
    if indices is None:
        frames = [
            t for t in range(x.shape[1]) if t + min(context) >= 0 and t + max(context) < x.shape[1]
        ]
        indices = i64(*frames)[:, None] + context
    return x[:, indices].reshape(len(x), len(indices), indices.shape[1] * x.shape[2])


table(
    "splice",
    splice,
    call(X, context=(-1, 0, 2)),
    call(X, context=(1, 2)),
    call(X, context=(-3, 3)),
    call(X, i64([0, 4], [2, 2], [3, 1])),
    refuse("'context'", X),
    refuse("'indices'", X, i64([5])),
    rows={0: 0},
)

UNSET = np.zeros((0, 7), np.float32)
table(
    "tensor_list_from_tensor",
    lambda x, **_: list(x),
    call(X),
    call(X, element_shape=(-1, 7)),
    refuse("'element_shape'", X, element_shape=(5, 6)),
)
table(
    "tensor_list_reserve",
    lambda length, element_shape, dtype="float32": (
        [np.zeros(np.maximum(element_shape, 0), dtype)] * length
    ),
    call(length=3, element_shape=(2, 5), dtype="int32"),
    call(length=2, element_shape=(-1, 7)),
    refuse("'length'", length=-1),
)
table(
    "tensor_list_get_item",
    lambda entries, index, **_: entries[index] if entries[index].size else np.zeros_like(X[0]),
    call(list(X), 2),
    call([X[0], UNSET], 1),
    call([UNSET], 0, element_shape=(5, 7)),
    refuse("'index'", list(X), 3),
    refuse("'index'", list(X), -1),
)
table(
    "tensor_list_set_item",
    lambda entries, index, item: [*entries[:index], item, *entries[index + 1 :]],
    call(list(X), 1, Y[0]),
    call([], 0, Y[0]),
    refuse("'index'", [], 1, Y[0]),
    refuse("'item'", list(X), 0, INTS),
    half=False,
)
table(
    "tensor_list_stack",
    lambda entries, **_: np.stack(
        [entry if entry.size else np.zeros_like(X[0]) for entry in entries]
    ),
    call(list(X), length=3),
    call([UNSET, X[0]], element_shape=(-1, 7)),
    refuse("'length'", list(X), length=2),
    refuse("'element_shape'", list(X), element_shape=(5, 6)),
)
table("tensor_list_stack", lambda *_, **__: INTS[:0], call([], element_shape=(5, 7), dtype="int32"))
