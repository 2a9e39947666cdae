"""Einsum, signal, vision, text, lookup and random operators, beyond ONNX's own suite."""

import itertools

import numpy as np
import pytest
from onnx import numpy_helper
from onnx_cases import (
    NodeCase,
    case,
    f32,
    i64,
    load,
    normal,
    run,
    run_onnx_reference,
    run_onnx_runtime,
)

import foveal


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("ij,jk,kl,l->i", [(2, 3), (3, 4), (4, 5), (5,)]),
        ("...ij, ...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i...j,j->...i", [(2, 3, 4, 5), (5,)]),
        ("iji,jkk->ki", [(3, 2, 3), (2, 4, 4)]),
        ("iii", [(3, 3, 3)]),
        ("bA,c", [(2, 3), (4,)]),
        ("ij,ij->j", [(1, 3), (4, 3)]),
        (",ij->", [(), (2, 3)]),
        ("ij,jk->ik", [(2, 0), (0, 3)]),
    ],
)
def test_einsum(equation, shapes):
    operands = [np.asarray(normal(*shape)) for shape in shapes]
    case("Einsum", 12, *operands, equation=equation).check([np.einsum(equation, *operands)])


@pytest.mark.parametrize(
    "matrices",
    [
        normal(2, 3, 6, 6),
        normal(1, 1),
        f32([0, 1], [1, 0]),
        np.ones((3, 3), np.float32),
        normal(2, 0, 0),
    ],
)
def test_determinant(matrices):
    case("Det", 11, matrices).check([np.linalg.det(matrices)])


@pytest.mark.parametrize("length", [1, 4, 7, 12, 13])
def test_fourier_transforms_cut_and_fill(length):
    def pairs(z):
        return np.stack([z.real, z.imag], -1).astype(np.float32)

    def check(x, expected, **attributes):
        case("DFT", 20, x, np.int64(length), np.int64(1), **attributes).check([expected])

    x = normal(2, 7, 3, 2)
    z = x[..., 0] + 1j * x[..., 1]
    check(x, pairs(np.fft.fft(z, length, 1)))
    check(x, pairs(np.fft.ifft(z, length, 1)), inverse=1)
    check(x[..., :1], pairs(np.fft.rfft(z.real, length, 1)), onesided=1)
    check(x, np.float32(np.fft.irfft(z, length, 1))[..., None], inverse=1, onesided=1)


IMAGE = normal(2, 4, 7, 6)
REGIONS = f32([0, 0, 11, 13], [3.3, 1.2, 4.1, 9.9], [-6, -5, 4, 30], [5, 5, 5, 5], [40, 40, 50, 50])
BOXES, SCORES = np.abs(normal(2, 60, 4)), normal(2, 3, 60)
WORDS = np.array([["a", "b", "a", "c", "a", "b"], ["c", "z", "c", "a", "b", "b"]], object)
NGRAMS = {
    "pool_strings": ["a", "c", "a", "b", "a", "a", "c", "c", "a", "b", "a"],
    "ngram_counts": [0, 2, 8],
    "ngram_indexes": [0, 1, 2, 3, 4, 5],
    "weights": [0.5, 1.5, 2.0, 3.0, 4.0, 5.0],
    "max_gram_length": 3,
}


def grid_samples():
    for mode, outside, corners in itertools.product(
        ["linear", "nearest", "cubic"], ["zeros", "border", "reflection"], [0, 1]
    ):
        yield case(
            "GridSample",
            20,
            IMAGE,
            normal(2, 5, 3, 2) * 1.5,
            mode=mode,
            padding_mode=outside,
            align_corners=corners,
        )


def roi_aligns():
    for opset, (mode, ratio) in itertools.product(
        [10, 16], [("avg", 0), ("avg", 2), ("max", 0), ("max", 3)]
    ):
        yield case(
            "RoiAlign",
            opset,
            IMAGE,
            REGIONS,
            i64(1, 0, 1, 0, 0),
            mode=mode,
            sampling_ratio=ratio,
            output_height=3,
            output_width=2,
            spatial_scale=0.5,
        )


def machine_learning(op, version, *inputs, **attributes):
    return NodeCase(op, version, list(inputs), attributes, domain="ai.onnx.ml")


def forest(aggregate, **changes):
    """Two trees over two features and two targets; the second has two levels."""
    attributes = {
        "tree_roots": [0, 1],
        "nodes_featureids": [0, 1, 0],
        "nodes_modes": numpy_helper.from_array(np.uint8([0, 3, 1])),
        "nodes_splits": numpy_helper.from_array(f32(0, 0.2, -0.5)),
        "nodes_truenodeids": [0, 2, 3],
        "nodes_trueleafs": [1, 0, 1],
        "nodes_falsenodeids": [1, 2, 4],
        "nodes_falseleafs": [1, 1, 1],
        "nodes_missing_value_tracks_true": [1, 0, 0],
        "leaf_targetids": [0, 1, 0, 1, 0],
        "leaf_weights": numpy_helper.from_array(f32(1, -2, 3, 4, -5)),
    }
    x = np.concatenate([normal(20, 2), f32([np.nan, 1])])
    return machine_learning(
        "TreeEnsemble", 5, x, n_targets=2, aggregate_function=aggregate, **attributes | changes
    )


AGAINST_ONNX_RUNTIME = [
    *grid_samples(),
    case("GridSample", 20, normal(1, 2, 3, 1, 4), normal(1, 2, 2, 3, 3), padding_mode="reflection"),
    *roi_aligns(),
    case(
        "MaxRoiPool",
        1,
        IMAGE,
        np.insert(REGIONS, 0, [1, 0, 1, 0, 0], 1),
        pooled_shape=[3, 2],
        spatial_scale=0.5,
    ),
    case(
        "Col2Im",
        18,
        normal(2, 18, 12),
        i64(6, 5),
        i64(3, 2),
        strides=[2, 1],
        dilations=[1, 2],
        pads=[1, 0, 1, 1],
    ),
    case("NonMaxSuppression", 11, BOXES, SCORES, i64(1 << 62), f32(0.2), f32(0)),
    case("NonMaxSuppression", 11, BOXES, SCORES, i64(4), f32(0.1), center_point_box=1),
    case("NonMaxSuppression", 11, BOXES, SCORES, i64(4), f32(0.1), f32(99)),
    case("NonMaxSuppression", 11, BOXES, SCORES),
    case("STFT", 17, normal(2, 40, 1), np.int64(5), normal(16)),
    case("STFT", 17, normal(1, 40, 2), np.int64(7), None, np.int64(8), onesided=0),
    case("MelWeightMatrix", 17, *i64(20, 256, 16000), *f32(30, 7600)),
    case("StringSplit", 20, np.array(["a--b---c", "--", "x"], object), delimiter="--", outputs=2),
    case("TfIdfVectorizer", 9, WORDS, mode="TFIDF", min_gram_length=1, max_skip_count=1, **NGRAMS),
    case("TfIdfVectorizer", 9, WORDS[0], mode="IDF", min_gram_length=2, max_skip_count=0, **NGRAMS),
    machine_learning("ArrayFeatureExtractor", 1, normal(5), i64(3, 0)),
    machine_learning(
        "LabelEncoder",
        4,
        f32(2, np.nan, 5),
        keys_floats=[np.nan, 2.0],
        values_strings=["none", "two"],
    ),
    *[forest(aggregate) for aggregate in range(4)],
]

AGAINST_ONNX = [
    case(
        "DeformConv",
        19,
        IMAGE,
        normal(6, 2, 3, 2),
        normal(2, 24, 4, 4),
        normal(6),
        normal(2, 12, 4, 4),
        group=2,
        offset_group=2,
        strides=[2, 1],
        dilations=[1, 2],
        pads=[1, 0, 1, 0],
    ),
    case("GroupedMatMul", 29, normal(1, 4), normal(5, 4, 3), i64([4, 1]), normal(5, 3)),
    case("StringSplit", 20, np.array([" a \t b  c ", "", "x "], object), maxsplit=1, outputs=2),
]


@pytest.mark.parametrize("node", AGAINST_ONNX_RUNTIME, ids=str)
def test_agrees_with_onnx_runtime(node):
    node.check_against(run_onnx_runtime)


@pytest.mark.parametrize("node", AGAINST_ONNX, ids=str)
def test_agrees_with_the_reference_of_onnx(node):
    node.check_against(run_onnx_reference)


def test_tree_scores_are_transformed():
    [scores] = run_onnx_runtime(*forest(1).build())
    forest(1, post_transform=1).check([np.exp(scores) / np.exp(scores).sum(1, keepdims=True)])
    forest(1, post_transform=2).check([1 / (1 + np.exp(-scores))])


def test_case_changes_beyond_ascii():
    words = np.array(["École", "ПРИВЕТ", "Ωμέγα"], object)
    node = case("StringNormalizer", 10, words, stopwords=["привет"], case_change_action="UPPER")
    node.check([np.array(["ÉCOLE", "ΩΜΈΓΑ"], object)])


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (case("Einsum", 12, normal(2, 3), normal(4), equation="ij,j"), "'j' has extents 3 and 4"),
        (case("Einsum", 12, normal(2, 3), equation="ij->k"), "'k' of the result"),
        (case("Einsum", 12, normal(2, 3), equation="i"), "term 'i' does not fit"),
        (case("RoiAlign", 16, IMAGE, REGIONS[:1], i64(2)), "image 2 of 2"),
        (case("RoiAlign", 16, IMAGE, REGIONS[:1] * 1e30, i64(0)), "past the limit"),
        (case("RegexFullMatch", 20, WORDS, pattern="(a"), "not valid"),
        (forest(1, nodes_truenodeids=[0, 1, 3]), "cycle"),
        (forest(1, nodes_featureids=[0, 2, 0]), "feature 2 of 2"),
    ],
    ids=str,
)
def test_bad_arguments_are_named(node, message):
    with pytest.raises(foveal.Error, match=message):
        run(*node.build())


COUNT = 20000
PROBABILITIES = f32(0.1, 0, 0.5, 0.15, 0.25)


@pytest.mark.parametrize(
    ("node", "mean", "variance"),
    [
        (case("RandomUniform", 22, shape=[COUNT], low=2.0, high=5.0, seed=1.0), 3.5, 0.75),
        (case("RandomUniformLike", 22, normal(COUNT), dtype=10, seed=1.0), 0.5, 1 / 12),
        (case("RandomNormal", 22, shape=[COUNT], mean=-3.0, scale=2.0, seed=1.0), -3, 4),
        (case("RandomNormalLike", 22, normal(COUNT), mean=2.0, seed=1.0), 2, 1),
        (case("Bernoulli", 22, np.full(COUNT, 0.3, np.float32), seed=1.0), 0.3, 0.21),
        (case("Dropout", 22, np.ones(COUNT, np.float32), np.float32(0.2), True, seed=1), 1, 0.25),
    ],
    ids=str,
)
def test_random_numbers_have_their_moments_and_follow_their_seed(node, mean, variance):
    model, feed = node.build()
    loaded = load(model)
    first, second = (loaded.run(feed)["y0"].astype(np.float64) for _ in range(2))
    np.testing.assert_allclose([first.mean(), first.var()], [mean, variance], rtol=0.05)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.05
    np.testing.assert_array_equal(run(model, feed)[0], first)


def test_multinomial_follows_each_row():
    rows = np.stack([PROBABILITIES, PROBABILITIES[::-1]])
    with np.errstate(divide="ignore"):
        [drawn] = run(
            *case("Multinomial", 22, np.log(rows) + 200, sample_size=COUNT, seed=1.0).build()
        )
    shares = np.stack([np.bincount(row, minlength=5) / COUNT for row in drawn])
    np.testing.assert_allclose(shares, rows, rtol=0.1)
