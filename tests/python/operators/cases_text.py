import itertools
from collections import Counter

import farmhash
import numpy as np
from onnx_cases import f32
from operator_cases import INTS, X, call, refuse, sample, table


def strings(*values):
    return np.array(values, object)


def i32(*values):
    return np.array(values, np.int32)


NORMALIZED = {
    '  "Hello" (World).* ': "hello world",
    "I'm sure we 'll go; they're n't": "i am sure we will go; they are not",
    "You've said it isn't, and it does'nt": "you have said it is not, and it does not",
    "it 's what???really!!? ": "it's what ? really ! ?",
    "-- a & b, ": "a & b",
    "É" * 200: "É" * 150,
    "a" + "É" * 200: "a" + "É" * 149,
}
TEXT = {"rows": {}}
table(
    "text_normalize",
    lambda x: strings(*(f"<S> {NORMALIZED[text]} <E>" for text in x)),
    call(strings(*NORMALIZED)),
    call(strings()),
    refuse("'sentences'", X),
    **TEXT,
)
table("text_normalize", lambda _: strings("<S> <E>"), call(strings(" . ")), **TEXT)


def skip_gram(sentence, ngram_size, max_skip_size=0, include_shorter=False):
    words = sentence.item().split()
    sizes = range(1 if include_shorter else ngram_size, ngram_size + 1)
    choices = (c for size in sizes for c in itertools.combinations(range(len(words)), size))
    near = [c for c in choices if all(np.diff(c) <= max_skip_size + 1)]
    return strings(
        *(" ".join(words[i] for i in c) for c in sorted(near, key=lambda c: (*c, np.inf)))
    )


SENTENCE = strings("the quick  brown fox jumps")
table(
    "skip_gram",
    skip_gram,
    call(SENTENCE, ngram_size=2),
    call(SENTENCE, ngram_size=3, max_skip_size=1, include_shorter=True),
    call(SENTENCE, ngram_size=6),
    call(strings(""), ngram_size=1),
    refuse("sentence", strings("a", "b"), ngram_size=1),
    refuse("limit", strings("a " * 99), ngram_size=20, max_skip_size=9),
    **TEXT,
)


def text_features(grams):
    grams = [None if gram in ("<S>", "<E>", "<S> <E>") else gram for gram in grams] or [None]
    return i32(*(farmhash.fingerprint64(g) % 1_000_000 if g else 0 for g in grams)), f32(
        *(g.count(" ") + 1 if g else 0 for g in grams)
    )


table(
    "text_features",
    text_features,
    call(strings("hi", "<S> hi there", "<S>", "<S> <E>", "long " * 30)),
    call(strings()),
    refuse("'grams'", X),
    **TEXT,
)


def text_predict(ids, keys, labels, weights, output_num, weight_threshold=0):
    totals = Counter()
    for row in np.nonzero(ids[:, None] == keys)[1]:
        totals.update(dict(zip(labels[row], weights[row] / len(ids), strict=True)))
    best = [item for item in totals.most_common() if item[1] >= weight_threshold]
    found, sums = zip(*[*best, *[(-1, 0)] * output_num][:output_num], strict=True)
    return i32(*found), f32(*sums)


KEYS = i32(-3, 2, 5, 11)
MODEL = KEYS, i32([1, 2], [2, 3], [4, 1], [5, 6]), np.abs(sample(0, 4, 2))
table(
    "text_predict",
    text_predict,
    call(i32(5, 7, -3, 2, 5), *MODEL, output_num=6),
    call(i32(5, 11, 2), *MODEL, output_num=3, weight_threshold=0.3),
    refuse("keys", KEYS, KEYS[::-1], *MODEL[1:], output_num=1),
    rows={0: 0},
    half=False,
)


def lsh_projection(salts, features, weights=None, mode="dense"):
    rows = [row.encode() if isinstance(row, str) else row.tobytes() for row in features]
    hashes = [[farmhash.fingerprint64(salt.tobytes() + row) for row in rows] for salt in salts.flat]
    sums = np.array(hashes, np.uint64).view(np.int64) @ (
        np.ones(len(rows)) if weights is None else weights
    )
    if mode == "dense":
        return np.int32(sums > 0)
    count, bits = salts.shape
    return np.int32(
        (sums > 0).reshape(count, bits) @ 2 ** np.arange(bits)[::-1] + np.arange(count) * 2**bits
    )


table(
    "lsh_projection",
    lsh_projection,
    call(X[0], INTS),
    refuse("weights", X[0], INTS, f32(1)),
    rows={1: 0},
    half=False,
)
table(
    "lsh_projection",
    lsh_projection,
    call(X[0], strings("a", "bc", ""), f32(1, -2, 0.5), mode="sparse"),
    refuse("'salts'", X.reshape(1, -1), INTS, mode="sparse"),
    rows={},
    half=False,
)


def hashtable_lookup(queries, keys, values):
    rows = dict(zip(keys, values, strict=True))
    miss = "" if values.dtype == object else np.zeros_like(values[0])
    return np.array([rows.get(query, miss) for query in queries], values.dtype), np.uint8(
        np.isin(queries, keys)
    )


table(
    "hashtable_lookup",
    hashtable_lookup,
    call(i32(5, 0, -3, 99, 11), KEYS, X[0, :4]),
    call(i32(2, 3, -9), KEYS, strings("a", "b", "c", "d")),
    refuse("'values'", KEYS, KEYS, X),
    rows={0: 0},
    row_by_row=True,
)
