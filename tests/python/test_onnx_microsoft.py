"""The fused operators that ONNX Runtime's optimisers write, against ONNX Runtime."""

import numpy as np
import pytest
from onnx_cases import case, f32, i64, integers, microsoft, normal, run, run_onnx_runtime

import foveal

X = normal(2, 3, 8)
GAMMA, BETA, BIAS = normal(3, 8)
IDS = np.int32([[4, 0, 2], [1, 1, 3]])
MASK = np.int32([[1, 1, 0], [1, 0, 0]])
TABLES = [normal(5, 8), normal(4, 8), normal(2, 8), GAMMA, BETA]
IMAGE, FILTERS = normal(2, 4, 5, 6), normal(6, 2, 3, 3)

FUSED = [
    microsoft("Gelu", X),
    microsoft("BiasGelu", X, BIAS),
    microsoft("FastGelu", X),
    microsoft("FastGelu", X, BIAS),
    microsoft("QuickGelu", X),
    microsoft("QuickGelu", X, alpha=1.0),
    microsoft("SkipLayerNormalization", X, X[::-1], GAMMA, BETA, BIAS, epsilon=0.1),
    microsoft("SkipLayerNormalization", X, normal(3, 8), GAMMA),
    microsoft("SkipSimplifiedLayerNormalization", X, X[::-1], GAMMA, BIAS),
    case("SimplifiedLayerNormalization", 17, X, GAMMA, epsilon=0.1),
    microsoft("EmbedLayerNormalization", IDS, IDS % 2, *TABLES, MASK, outputs=3),
    microsoft(
        "EmbedLayerNormalization",
        IDS,
        None,
        *TABLES[:2],
        None,
        GAMMA,
        BETA,
        None,
        IDS % 4,
        outputs=2,
    ),
    microsoft("FusedConv", IMAGE, FILTERS, normal(6), group=2, activation="Relu"),
    microsoft(
        "FusedConv",
        IMAGE,
        FILTERS,
        None,
        normal(2, 6, 3, 4),
        group=2,
        activation="Clip",
        activation_params=[-1.0, 2.0],
    ),
    microsoft(
        "FusedConv",
        IMAGE,
        FILTERS,
        group=2,
        pads=[1] * 4,
        activation="HardSigmoid",
        activation_params=[0.1, 0.3],
    ),
    microsoft(
        "FusedGemm",
        normal(8, 3),
        normal(8, 4),
        normal(4),
        transA=1,
        alpha=0.5,
        beta=2.0,
        activation="LeakyRelu",
        activation_alpha=0.3,
    ),
    microsoft("FusedMatMul", X, normal(2, 5, 8), transB=1, alpha=0.25),
    microsoft(
        "FusedMatMul", normal(8, 2, 3), normal(8, 2, 5), transA=1, transBatchA=1, transBatchB=1
    ),
]

# Two sequences of three tokens; two heads of four features, after a past of two tokens.
PROJECTION = [X, normal(8, 24) / 3, normal(24)]
PAST = normal(2, 2, 2, 2, 4)
KEYS, VALUES = normal(2, 2, 5, 8)
COSINES, SINES = normal(2, 12, 8)


def attention(*inputs, **attributes):
    return microsoft("Attention", *PROJECTION, *inputs, num_heads=2, **attributes)


def multi_head(*inputs, **attributes):
    return microsoft("MultiHeadAttention", *inputs, num_heads=2, **attributes)


def grouped(tokens, counts, cached=0, extra=(), packed=False, **attributes):
    """Four heads of 16 features share two heads of keys and values."""
    batch = len(counts)
    joined = normal(batch, tokens, 128)
    inputs = [joined, None, None] if packed else np.split(joined, [64, 96], axis=2)
    past = list(normal(2, batch, 2, cached, 16)) if cached else [None, None]
    lengths = [np.int32(counts) - 1, np.int32(max(counts))]
    return microsoft(
        "GroupQueryAttention",
        *inputs,
        *past,
        *lengths,
        *extra,
        outputs=3,
        num_heads=4,
        kv_num_heads=2,
        **attributes,
    )


ATTENTION = [
    attention(),
    attention(MASK, scale=0.3),
    attention(np.int32([2, 3])),
    attention(np.int32([2, 3, 0, 1])),
    attention(
        integers(np.uint8, 2, 3, 3).astype(np.int32) % 2 | np.eye(3, dtype=np.int32),
        mask_filter_value=-2.0,
    ),
    attention(None, None, normal(1, 2, 3, 3)),
    attention(MASK, unidirectional=1),
    attention(None, PAST, unidirectional=1, outputs=2),
    attention(qkv_hidden_sizes=[6, 6, 12]),
    microsoft(
        "QAttention",
        integers(np.uint8, 2, 3, 8),
        integers(np.uint8, 8, 24),
        normal(24),
        f32(0.01),
        f32(0.005),
        MASK,
        np.uint8([128]),
        np.uint8([120]),
        num_heads=2,
    ),
    multi_head(X, KEYS, VALUES),
    multi_head(X, KEYS, VALUES, normal(24), np.int32([4, 2]), normal(2, 1, 3, 5), scale=0.2),
    multi_head(X, normal(2, 2, 5, 4), normal(2, 2, 5, 4)[::-1]),
    multi_head(X, X[::-1], X / 2, None, None, None, *PAST, unidirectional=1, outputs=3),
    grouped(5, [5, 5]),
    grouped(5, [5], packed=True, softcap=1.5, scale=0.4),
    grouped(5, [5], local_window_size=2),
    grouped(1, [7, 7], cached=6),
    grouped(1, [4, 2], cached=8),
    grouped(3, [7], cached=4, extra=[COSINES, SINES], do_rotary=1),
    grouped(
        1,
        [4, 6],
        cached=5,
        extra=[COSINES, SINES, i64([9], [2])],
        do_rotary=1,
        rotary_interleaved=1,
    ),
    grouped(3, [3], extra=[None, None, None, normal(1, 4, 3, 3)]),
    microsoft("RotaryEmbedding", normal(2, 3, 32), i64(4), COSINES, SINES),
    microsoft(
        "RotaryEmbedding", normal(2, 2, 3, 16), IDS.astype(np.int64), COSINES, SINES, interleaved=1
    ),
    microsoft(
        "RotaryEmbedding",
        normal(2, 3, 40),
        i64(0),
        COSINES,
        SINES,
        num_heads=2,
        rotary_embedding_dim=16,
    ),
]


@pytest.mark.parametrize("node", [*FUSED, *ATTENTION], ids=str)
def test_agrees_with_onnx_runtime(node):
    node.check_against(run_onnx_runtime)


def test_skip_layer_normalization_gives_its_sum():
    model, feed = microsoft(
        "SkipLayerNormalization", X, X[::-1], GAMMA, BETA, BIAS, outputs=4
    ).build()
    model.graph.node[0].output[1:3] = ["", ""]
    del model.graph.output[1:3]
    np.testing.assert_allclose(run(model, feed), run_onnx_runtime(model, feed), atol=1e-5)


def test_packed_heads_equal_separate_ones():
    """ONNX Runtime takes the packed forms only on a GPU."""
    expected = run_onnx_runtime(*multi_head(X, KEYS, VALUES).build())
    multi_head(X, np.stack([KEYS.reshape(2, 5, 2, 4), VALUES.reshape(2, 5, 2, 4)], 3)).check(
        expected
    )


@pytest.mark.parametrize(
    ("node", "name"),
    [
        (attention(do_rotary=1), "do_rotary"),
        (attention(np.ones((2, 1, 3, 3), np.int32)), "mask of shape"),
        (grouped(3, [3], smooth_softmax=1), "smooth_softmax"),
        (grouped(3, [3], extra=[None] * 4 + [normal(4)]), "head_sink"),
        (grouped(3, [3], k_quant_type="PER_TENSOR"), "k_quant_type"),
        (microsoft("FusedConv", IMAGE, FILTERS, group=2, activation="Mystery"), "Mystery"),
    ],
    ids=str,
)
def test_other_options_are_refused_by_name(node, name):
    with pytest.raises(foveal.UnsupportedError, match=name):
        run(*node.build())
