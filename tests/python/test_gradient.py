"""Models with Gradient nodes, against finite differences and gradients worked out by hand."""

import numpy as np
import pytest
from onnx import helper
from onnx_cases import DEVICES, assert_same, f32, i64, load, model_of, parse, run

import foveal

OPSET = 23
TRAINING = "ai.onnx.preview.training"
GRADIENT = f"{TRAINING}.Gradient"


def model_from(nodes, feed, outputs, **constants):
    """`nodes` are in ONNX's text syntax."""
    graph = parse(f"case () => () {{ {nodes} }}", OPSET, **constants).graph
    model = model_of(graph.node, feed, outputs, OPSET, graph.initializer)
    model.opset_import.append(helper.make_opsetid(TRAINING, 1))
    return model


CONV_NET = """
    c1 = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (x, w1, b1)
    variance = Exp (b1)
    n1 = BatchNormalization (c1, scale, b1, scale, variance)
    r1 = Relu (n1)
    c2 = Conv <pads = [1, 1, 1, 1], group = 4> (r1, w2)
    sum = Add (c2, r1)
    up = ConvTranspose <strides = [2, 2], group = 2> (sum, w3)
    pooled = MaxPool <kernel_shape = [3, 3], strides = [2, 2]> (up)
    mean = GlobalAveragePool (pooled)
    flat = Flatten (mean)
    logits = Gemm <transB = 1> (flat, w4)
    y = SoftmaxCrossEntropyLoss (logits, labels)
"""
ATTENTION_BLOCK = """
    x = Gather (table, tokens)
    normal = LayerNormalization (x, scale, bias)
    packed = MatMul (normal, w1)
    heads = Reshape (packed, by_head)
    q, k, v = Split <axis = 3, num_outputs = 3> (heads)
    queries = Transpose <perm = [0, 2, 1, 3]> (q)
    keys = Transpose <perm = [0, 2, 3, 1]> (k)
    values = Transpose <perm = [0, 2, 1, 3]> (v)
    scores = MatMul (queries, keys)
    masked = Add (scores, mask)
    shares = Softmax (masked)
    mixed = MatMul (shares, values)
    by_token = Transpose <perm = [0, 2, 1, 3]> (mixed)
    shape = Shape (x)
    joined = Reshape (by_token, shape)
    sum = Add (joined, x)
    hidden = MatMul (sum, w2)
    y = Gelu (hidden)
"""
NETWORKS = {
    "conv net": (
        CONV_NET,
        {
            "x": (2, 2, 6, 5),
            "w1": (4, 2, 3, 3),
            "b1": (4,),
            "scale": (4,),
            "w2": (4, 1, 3, 3),
            "w3": (4, 2, 2, 2),
            "w4": (3, 4),
        },
        {"labels": i64(2, 0)},
    ),
    "attention block": (
        ATTENTION_BLOCK,
        {"table": (5, 4), "scale": (4,), "bias": (4,), "w1": (4, 12), "w2": (4, 3), "mask": (3, 3)},
        # The shape is fed, so the run stops for it while the gradient is traced.
        {"tokens": i64(4, 0, 4, 1, 2, 0).reshape(2, 3), "by_head": i64(2, 3, 2, 6)},
    ),
}


def finite_differences(model, feed, name, step=1e-6):
    gradient = np.zeros_like(feed[name])
    for index in np.ndindex(gradient.shape):
        offset = np.zeros_like(gradient)
        offset[index] = step
        above, below = (model.run(feed | {name: feed[name] + d})["y"] for d in (offset, -offset))
        gradient[index] = (above - below).sum() / (2 * step)
    return gradient


@pytest.mark.parametrize("network", NETWORKS)
def test_networks_match_finite_differences(network):
    nodes, shapes, fixed = NETWORKS[network]
    random = np.random.default_rng(0)
    point = {name: random.normal(0, 0.5, shape) for name, shape in shapes.items()}
    forward = load(model_from(nodes, point | fixed, ["y"]), "reference")
    expected = [finite_differences(forward, point | fixed, name) for name in point]
    assert all(gradient.any() for gradient in expected)

    outputs = [f"d_{name}" for name in point]
    node = helper.make_node(
        "Gradient", [*point, *fixed], outputs, domain=TRAINING, xs=[*point], zs=[*fixed], y="y"
    )
    for dtype, tolerance in ((np.float64, 1e-7), (np.float32, 1e-4)):
        feed = {name: value.astype(dtype) for name, value in point.items()} | fixed
        model = model_from(nodes, feed, outputs)
        model.graph.node.append(node)
        for device in DEVICES:
            actual = run(model, feed, device)
            assert_same(actual, [one.astype(dtype) for one in expected], tolerance, tolerance)


A, B, TWO = f32(1, 2), f32(3, 5), f32(2, 2)
PRODUCT = "h = Mul (a, a)  y = Mul (h, b)"
BY_HAND = {
    "at another point, which leaves the graph's own values alone": (
        f'{PRODUCT}  d, e = {GRADIENT} <xs = ["a", "b"], y = "y"> (b, a)  f = Add (h, y)',
        {"d": 2 * B * A, "e": B * B, "f": A * A + A * A * B},
    ),
    "with one tensor for two variables": (
        f'{PRODUCT}  d, e = {GRADIENT} <xs = ["a", "b"], y = "y"> (a, a)',
        {"d": 2 * A * A, "e": A * A},
    ),
    "by an intermediate": (
        f'{PRODUCT}  d = {GRADIENT} <xs = ["h"], zs = ["b"], y = "y"> (h, two)',
        {"d": TWO},
    ),
    "with an intermediate held fixed": (
        f"""z = Identity (a)  y = Mul (a, z)
            d = {GRADIENT} <xs = ["a"], zs = ["z"], y = "y"> (a, z)""",
        {"d": A},
    ),
    "by one of two equal initializers": (
        f'y = Pow (two, also_two)  d = {GRADIENT} <xs = ["two"], y = "y"> (two)',
        {"d": 2 * TWO},
    ),
    "by one output of a node": (
        f"""p, q = Split <num_outputs = 2> (a)  y = Mul (p, q)
            d, e = {GRADIENT} <xs = ["a", "p"], y = "y"> (b, p)""",
        {"d": f32(0, 1), "e": f32(5)},
    ),
    "with an output left out": (
        f'{PRODUCT}  "", e = {GRADIENT} <xs = ["a", "b"], y = "y"> (a, b)',
        {"e": A * A},
    ),
    "of what does not depend on it": (
        f'{PRODUCT}  d = {GRADIENT} <xs = ["b"], y = "h"> (b)',
        {"d": 0 * B},
    ),
    "to the second order, with the nodes in reverse": (
        f"""e = {GRADIENT} <xs = ["a"], zs = ["b"], y = "d"> (a, b)
            d = {GRADIENT} <xs = ["a"], zs = ["b"], y = "y"> (a, b)  {PRODUCT}""",
        {"d": 2 * A * B, "e": 2 * B},
    ),
    "through the branch that the point takes": (
        f"""total = ReduceSum (a)  five = Constant <value_float = 5.0> ()
            is_small = Less (total, five)
            y = If (is_small) <then_branch = small () => (p) {{ p = Neg (a) }},
                               else_branch = large () => (q) {{ q = Mul (a, a) }}>
            d = {GRADIENT} <xs = ["a"], y = "y"> (a)
            e = {GRADIENT} <xs = ["a"], y = "y"> (b)""",
        {"d": f32(-1, -1), "e": 2 * B},
    ),
    "through a loop": (
        f"""trips = Constant <value_int = 2> ()
            y = Loop (trips, "", a) <body = body (i, c, p) => (c, q) {{ q = Mul (p, b) }}>
            d, e = {GRADIENT} <xs = ["a", "b"], y = "y"> (a, b)""",
        {"d": B * B, "e": 2 * A * B},
    ),
    "within a loop": (
        f"""trips = Constant <value_int = 2> ()
            d = Loop (trips, "", a) <body = body (trip, going, x) => (going, next) {{
                y = Mul (x, x)  next = {GRADIENT} <xs = ["x"], y = "y"> (x) }}>""",
        {"d": 4 * A},
    ),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", BY_HAND)
def test_gradient(name, device):
    nodes, expected = BY_HAND[name]
    feed = {"a": A, "b": B}
    model = load(model_from(nodes, feed, [*expected], two=TWO, also_two=TWO), device)
    for _ in ("planned", "cached"):
        assert_same([*model.run(feed).values()], [*expected.values()])


@pytest.mark.parametrize("device", DEVICES)
def test_a_query_that_is_masked_whole_adds_nothing(device):
    nodes = f'y = Attention (q, q, v, mask)  d = {GRADIENT} <xs = ["v"], y = "y"> (v)'
    ones = np.ones((1, 1, 2, 1), np.float32)
    feed = {"q": ones, "v": ones, "mask": np.array([[True, True], [False, False]])}
    assert_same(run(model_from(nodes, feed, ["d"]), feed, device), [ones / 2])


def test_dropout_keeps_its_mask():
    nodes = f'y = Dropout (a, "", yes)  d = {GRADIENT} <xs = ["a"], y = "y"> (a)'
    feed = {"a": np.ones(100, np.float32)}
    y, gradient = run(model_from(nodes, feed, ["y", "d"], yes=np.array(True)), feed)
    assert_same(gradient, y)
    assert set(y) == {0, 2}


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (f'd = {GRADIENT} <xs = ["a"]> (a)', "one in 'y'"),
        (f'd = {GRADIENT} <xs = ["c"], y = "a"> (a)', "'c' is not an input"),
        (f'd = {GRADIENT} <xs = ["a", "b"], y = "a"> (a)', "expected 2 inputs"),
        (f'd = {GRADIENT} <xs = ["a"], zs = ["a"], y = "a"> (a, a)', "'a' is named twice"),
        (f'd = {GRADIENT} <xs = ["a"], y = "d"> (a)', "cycle"),
        (f's = Shape (a)  d = {GRADIENT} <xs = ["s"], y = "a"> (s)', "floats as variables"),
        (f's = Shape (a)  d = {GRADIENT} <xs = ["a"], y = "s"> (a)', "floats to differentiate"),
        (
            f"""d = Scan (b) <num_scan_inputs = 1, body = body (x) => (e) {{
                    e = {GRADIENT} <xs = ["a"], y = "x"> (a) }}>""",
            "tensors of the node's own graph",
        ),
        (
            f"""size = Shape (b)
                y = Resize <coordinate_transformation_mode = "tf_crop_and_resize"> (b, a, "", size)
                d = {GRADIENT} <xs = ["a"], y = "y"> (a)""",
            r"no gradient for a setting in node 'y' \(Resize\)",
        ),
        (
            f"""trips = Constant <value_int = 3000000> ()
                h = Loop (trips, "", a) <body = one (i, c, p) => (c, q) {{ q = Sin (p) }}>
                y = Loop (trips, "", h) <body = other (j, k, r) => (k, s) {{ s = Cos (r) }}>
                d = {GRADIENT} <xs = ["a"], y = "y"> (a)""",
            r"no gradient for loop in node 'h' \(Loop\); loop in node 'y' \(Loop\)",
        ),
    ],
)
def test_errors_name_the_node_and_the_cause(nodes, message):
    feed = {"a": A, "b": B}
    with pytest.raises(foveal.Error, match=message) as caught:
        run(model_from(nodes, feed, ["d"]), feed)
    assert "(Gradient)" in str(caught.value)
