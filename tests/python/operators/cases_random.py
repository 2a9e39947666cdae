"""A random result is judged by a summary of it, which is compared with the distribution's."""

import numpy as np
from cases_elementwise import erf
from cases_normalization import softmax
from onnx_cases import i64
from operator_cases import INTS, X, call, refuse, sample, table

SHAPE = (63, 5, 127)
KEYS = {"keys": (1, -(2**63))}
LEVELS = np.linspace(-3, 3, 25) + 0.01
# The empirical distribution of 40,005 samples is this near to the true one, but for once in 10^7.
SUMMARY = {"atol": 0.015, "rows": {}}


def summarised(summary):
    """Also checks that keys, and only the same keys, repeat a result."""

    def wrap(operator):
        def run(*inputs, **attributes):
            def draw(**more):
                y = operator(*inputs, **attributes | more)
                return np.asarray(y[0] if isinstance(y, tuple) else y)

            y = operator(*inputs, **attributes)
            assert np.array_equal(draw(), draw()) == ("keys" in attributes)
            assert not np.array_equal(draw(keys=(1, 2)), draw(keys=(2, 1)))
            return summary(y, *inputs)

        return run

    return wrap


def distribution(y, *_):
    neighbours = np.corrcoef(y.ravel()[1:], y.ravel()[:-1])[0, 1]
    return (
        i64(*y.shape),
        np.zeros(0, y.dtype),
        (y.reshape(-1, 1) <= LEVELS).mean(0),
        np.array(neighbours / 2),
    )


def expected(kind):
    def oracle(
        given=None,
        shape=None,
        dtype="float32",
        keys=None,
        kind=kind,
        low=0,
        high=1,
        mean=0,
        deviation=1,
    ):
        shape = i64(*shape or given)
        if kind == "xavier":
            high = np.sqrt(3 * shape[0] / shape.prod())
            low = -high
        if kind == "msra":
            deviation = np.sqrt(2 * shape[1] / shape.prod())
        shares = (LEVELS - low) / (high - low)
        if kind == "integers":
            shares = (np.floor(LEVELS) - low + 1) / (high - low + 1)
        if kind in ("gaussian", "msra"):
            shares = (1 + erf((LEVELS - mean) / deviation / np.sqrt(2))) / 2
        return shape, np.zeros(0, dtype), shares.clip(0, 1), 0.0

    return oracle


SAMPLES = {"wrapper": summarised(distribution), **SUMMARY}
table(
    "random_normal",
    expected("gaussian"),
    call(shape=SHAPE, **KEYS),
    call(i64(*SHAPE), mean=1, deviation=0.5, dtype="float64"),
    refuse("'deviation'", shape=1, deviation=-1),
    **SAMPLES,
)
table(
    "random_uniform",
    expected("uniform"),
    call(shape=SHAPE, **KEYS),
    call(shape=SHAPE, low=-2, high=1, dtype="float16"),
    refuse("'high'", shape=1, low=2),
    refuse("'keys'", shape=1, keys=1),
    **SAMPLES,
)
table(
    "random_fill",
    expected("uniform"),
    call(shape=SHAPE, **KEYS),
    call(shape=SHAPE, kind="integers", low=-2, high=2, dtype="int32", **KEYS),
    call(shape=SHAPE, kind="gaussian", mean=-1, deviation=2, **KEYS),
    call(shape=(20001, 2), kind="xavier", **KEYS),
    call(shape=(2, 20001), kind="msra", **KEYS),
    refuse("'high'", shape=1, kind="integers", high=300, dtype="uint8"),
    refuse("cannot draw 3", shape=3, kind="distinct_integers"),
    refuse("'shape'", shape=3, kind="msra"),
    **SAMPLES,
)
table(
    "random_fill",
    lambda **_: np.arange(-5, 94),
    call(shape=99, kind="distinct_integers", low=-5, high=93, dtype="int64"),
    wrapper=summarised(np.sort),
)
for name in ("random_normal", "random_uniform", "random_fill"):
    table(name, lambda shape: np.zeros(shape, np.float32), call(shape=(0, 3)))

DECK = np.arange(40_005 * 2).reshape(-1, 2)
table(
    "random_shuffle",
    lambda x, keys=None: (x, 0.0),
    call(DECK, **KEYS),
    call(DECK),
    refuse("rank 0", np.float32(1)),
    wrapper=summarised(
        lambda y, x: (y[np.argsort(y[:, 0])], np.array(np.corrcoef(x[:, 0], y[:, 0])[0, 1] / 2))
    ),
    **SUMMARY,
)
table("random_shuffle", lambda x: x, call(X[:1]))
table(
    "multinomial",
    lambda logits, **_: softmax(logits),
    call(X[0], num_samples=40_005, **KEYS),
    refuse("'num_samples'", X[0], num_samples=-1),
    wrapper=summarised(
        lambda y, logits: (y[..., None] == np.arange(7)).mean(1).astype(logits.dtype)
    ),
    **SUMMARY,
)
table(
    "multinomial", lambda logits: logits.argmax(1, keepdims=True), call(X[0] * 10_000), half=False
)
table(
    "dropout",
    lambda x, p=0.5: (x, np.ones(x.shape, bool)),
    call(X),
    call(X, p=0.9),
    refuse("'p'", X, p=1.5),
    refuse("'x'", INTS),
)
table(
    "dropout",
    lambda x, p, **_: (np.zeros_like(x), 1 - p),
    call(sample(0, *SHAPE), p=0.75, training=True, **KEYS),
    wrapper=summarised(lambda y, x: (y[0] - 4 * x * y[1], np.array(y[1].mean()))),
    **SUMMARY,
)
