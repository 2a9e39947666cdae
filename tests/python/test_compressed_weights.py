"""Weights that stay compressed in memory, against the same weights as plain floats."""

import os
import subprocess
import sys

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_cases import assert_same, i64, load, microsoft, normal, parse, run, run_onnx_runtime

import foveal

CODES = {
    "int8": (np.int8, -128, 128),
    "uint8": (np.uint8, 0, 256),
    "int4": (ml_dtypes.int4, -8, 8),
    "uint4": (ml_dtypes.uint4, 0, 16),
}
# The nodes, the shape of the weights, their summed axis, and the shape of a row of the input.
LAYERS = {
    "matmul": ("p = MatMul(x, w) q = Add(p, b) y = Relu(q)", (96, 70), 0, (96,)),
    "odd": ("p = MatMul(x, w) y = Tanh(p)", (77, 37), 0, (77,)),
    "gemm": ("y = Gemm<transB = 1>(x, w, b)", (70, 100), 1, (100,)),
    "scaled": ("p = MatMul(x, w) y = Mul(p, b)", (64, 32), 0, (64,)),
    "residual": ("p = MatMul(x, w) y = Add(p, x)", (40, 40), 0, (40,)),
    "conv": ("y = Conv<pads = [1, 1, 1, 1]>(x, w, b)", (70, 48, 3, 3), 1, (48, 5, 4)),
}


def kernels(model, feed):
    return {step["kernel"] for step in load(model).profile(feed, runs=1)["steps"]}


def check_rows(model, plain, row_shape):
    for threads in (1, 3):
        compressed = load(model, threads=threads)
        for rows in (1, 2, 3, 4, 5, 130):
            feed = {"x": normal(rows, *row_shape)}
            assert_same(compressed.run(feed)["y"], run_onnx_runtime(plain, feed)[0], atol=1e-4)


def dequantized(codes, shape, axis, block, has_zeros):
    """The node that gives `w`, its constants, and `w` itself."""
    dtype, low, high = CODES[codes]
    rng = np.random.default_rng(0)
    integers = rng.integers(low, high, shape)
    if block:
        few = (*shape[:axis], -(-shape[axis] // block), *shape[axis + 1 :])
    else:
        few = tuple(extent if i == 1 - axis else 1 for i, extent in enumerate(shape))
    scales = (rng.standard_normal(few) / (high - low) / 4).astype(np.float32)
    zeros = rng.integers(low, high, few) * has_zeros
    each = np.arange(shape[axis]) // (block or shape[axis])
    w = (integers - zeros.take(each, axis)).astype(np.float32) * scales.take(each, axis)
    stored = few if block else -1
    constants = {"scales": scales.reshape(stored), "zeros": zeros.astype(dtype).reshape(stored)}
    node = f"""w = DequantizeLinear<axis = {axis if block else 1 - axis}, block_size = {block}>(
        codes, scales {", zeros" * has_zeros})"""
    return node, {"codes": integers.astype(dtype), **constants}, w


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize(
    ("codes", "block", "has_zeros"),
    [
        ("int8", 0, False),
        ("uint8", 0, True),
        ("int8", 16, True),
        ("int4", 32, False),
        ("int4", 16, True),
        ("uint4", 32, True),
        ("uint4", 0, False),
    ],
)
def test_dequantized_weights(layer, codes, block, has_zeros):
    nodes, shape, axis, row_shape = LAYERS[layer]
    node, constants, w = dequantized(codes, shape, axis, block, has_zeros)
    b = normal(shape[1 - axis])
    model = parse(f"g(x) => (y) {{ {node} {nodes} }}", 21, b=b, **constants)
    plain = parse(
        f"g(float[{', '.join('?' * (1 + len(row_shape)))}] x) => (y) {{ {nodes} }}", w=w, b=b
    )
    check_rows(model, plain, row_shape)
    assert f"product by int{codes[-1]}" in kernels(model, {"x": normal(1, *row_shape)})


@pytest.mark.parametrize(("axis", "block"), [(0, 4), (0, 12), (1, 16)])
def test_blocks_that_the_kernel_does_not_take(axis, block):
    node, constants, w = dequantized("int4", (48, 64), axis, block, True)
    model, x = parse(f"g(x) => (y) {{ {node} y = MatMul(x, w) }}", 21, **constants), normal(2, 48)
    assert_same(run(model, {"x": x})[0], x @ w)


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("has_zeros", [False, True])
def test_matmul_n_bits(bits, has_zeros):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 256, (50, 3, 4 * bits), np.uint8)
    zeros = [rng.integers(0, 256, (50, -(-3 * bits // 8)), np.uint8)] * has_zeros
    inputs = normal(2, 90), codes, normal(50, 3) / 2**bits, *zeros
    model, feed = microsoft("MatMulNBits", *inputs, K=90, N=50, bits=bits, block_size=32).build(1)
    assert_same(run(model, feed), run_onnx_runtime(model, feed), atol=1e-4)
    assert kernels(model, feed) == {f"product by int{bits}"}


@pytest.mark.parametrize(("codes", "block"), [("int8", 0), ("int4", 32), ("uint4", 48)])
def test_a_lookup_expands_only_its_rows(codes, block):
    node, constants, w = dequantized(codes, (3000, 128), 1, block, True)
    model = load(parse(f"g(x) => (y) {{ {node} y = Gather(w, x) }}", 21, **constants))
    for x in (i64(5), i64([0, -1], [2999, 7]), np.array(9)):
        assert_same(model.run({"x": x})["y"], w[x], rtol=0, atol=0)
    nodes = f"{node} r = Gather(w, i) y = Add(r, x)"
    fixed = parse(f"g(x) => (y) {{ {nodes} }}", 21, i=i64(8), **constants)
    assert_same(run(fixed, {"x": w[:1]})[0], w[8] + w[:1], rtol=0, atol=0)
    assert model.inspect(feeds={"x": i64(5)})["packed_weight_bytes"] < 0.3 * w.nbytes
    with pytest.raises(foveal.Error, match="3000"):
        model.run({"x": i64(3000)})


def pruned_weights(shape):
    """Tiles of every kind: all zeros, no zeros, some zeros, and some negative zeros."""
    w = normal(*shape) / 8 * (np.random.default_rng(0).random(shape) < 0.2)
    w[: shape[0] // 2] += 0
    w[:32, :32] = normal(*w[:32, :32].shape) / 8 if len(shape) == 2 and min(shape) > 64 else 0
    w[32:64, 32:64] = 0
    return w


@pytest.fixture
def prune(tmp_path):
    def call(model):
        onnx.save(model, tmp_path / "plain.onnx")
        report = foveal.quantize(tmp_path / "plain.onnx", tmp_path / "pruned.onnx", mode="pruned")
        assert report["bytes"] < 0.6 * report["source_bytes"]
        return onnx.load(tmp_path / "pruned.onnx")

    return call


@pytest.mark.parametrize("layer", LAYERS)
def test_pruned_weights(prune, layer):
    nodes, shape, axis, row_shape = LAYERS[layer]
    text = f"g(float[{', '.join('?' * (1 + len(row_shape)))}] x) => (y) {{ {nodes} }}"
    plain = parse(text, w=pruned_weights(shape), b=normal(shape[1 - axis]))
    check_rows(prune(plain), plain, row_shape)
    assert "product by pruned" in kernels(prune(plain), {"x": normal(1, *row_shape)})


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_pruned_weights_come_back_bit_for_bit(prune, device):
    w = pruned_weights((100, 70))
    w[70, :4] = np.nan, -np.inf, 1e-42, -0.0
    model = prune(parse("g(x) => (y) { y = MatMul(x, w) }", w=w))
    (kinds,) = (numpy_helper.to_array(t) for t in model.graph.initializer if t.name == "w_kinds")
    assert set(kinds) == {0, 1, 2, 3}
    restored = load(model, device).run({"x": normal(1, 100)}, outputs=["w"])["w"]
    assert restored.tobytes() == w.tobytes()


@pytest.mark.parametrize("name", ["w_kinds", "w_masks"])
def test_damaged_pruned_weights_are_refused(prune, name):
    model = prune(parse("g(x) => (y) { y = MatMul(x, w) }", w=pruned_weights((100, 70))))
    (tensor,) = (t for t in model.graph.initializer if t.name == name)
    tensor.raw_data = b"\xff" * len(tensor.raw_data)
    with pytest.raises(foveal.Error, match="pruned weights are damaged"):
        run(model, {"x": normal(1, 100)})


def test_the_cache_holds_the_values_of_pruned_weights_but_no_offsets(prune, tmp_path):
    model = prune(parse("g(x) => (y) { y = MatMul(x, w) }", w=pruned_weights((100, 70))))
    load(model, cache_dir=tmp_path / "cache").run({"x": normal(1, 100)})
    (cache,) = (tmp_path / "cache").iterdir()
    (values,) = (t.raw_data for t in model.graph.initializer if t.name == "w_values")
    assert cache.read_bytes()[:-8].rstrip(b"\0") == values.rstrip(b"\0")


@pytest.mark.skipif("FOVEAL_CPU_TARGET" in os.environ, reason="a target is already forced")
@pytest.mark.parametrize("target", ["avx2", "baseline"])
def test_lower_targets(target):
    if target == "avx2" and foveal.cpu_target != "avx512":
        pytest.skip("the CPU has nothing above it")
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "dequantized or pruned"]
    subprocess.run(command, env=os.environ | {"FOVEAL_CPU_TARGET": target}, check=True)
