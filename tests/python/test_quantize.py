"""The quantizer. ONNX Runtime runs what it writes, and the float model is the measure."""

import json
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_cases import assert_same, f32, i64, normal, parse, run, run_onnx_runtime
from PIL import Image

import foveal
from tools.accuracy import relative_l2
from tools.photos import CAT, FACE, TEXT, photo_batch
from tools.reference import onnxruntime, open_session

NETWORK = """g(float[n, 3, 12, 12] x) => (float[n, 10] y) {
    [stem] a = Conv<pads = [1, 1, 1, 1]>(x, w1)
    b = BatchNormalization(a, gamma, beta, mean, variance)
    c = Relu(b)
    d = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(c)
    [depthwise] e = Conv<group = 16, pads = [1, 1, 1, 1]>(d, w2, beta)
    f = Clip(e, zero, six)
    [mix] g = Conv(f, w3)
    h = Add(g, d)
    i = Concat<axis = 1>(h, f)
    j = GlobalAveragePool(i)
    k = Flatten(j)
    [head] y = Gemm<transB = 1>(k, w4, bias)
}"""
WEIGHTS = {
    "w1": normal(16, 3, 3, 3) / 5,
    "w2": normal(16, 1, 3, 3) / 3,
    "w3": normal(16, 16, 1, 1) / 4,
    "w4": normal(10, 32) / 5,
    "bias": normal(10),
    "gamma": 1 + normal(16) / 5,
    "beta": normal(17)[1:] / 5,
    "mean": normal(18)[2:] / 5,
    "variance": 1 + normal(16) ** 2,
    "zero": np.float32(0),
    "six": np.float32(6),
}
FEEDS = [{"x": x} for x in normal(8, 2, 3, 12, 12)]
UNSEEN = {"x": normal(4, 3, 12, 12)}
PRODUCT = "g(float[n, k] x) => (float[n, m] y) { [layer] y = MatMul(x, w) }"


@pytest.fixture
def quantize(tmp_path):
    """Gives the quantized model, which is valid ONNX, and the report."""

    def call(model, feeds=None, **options):
        onnx.save(model, tmp_path / "float.onnx")
        report = foveal.quantize(tmp_path / "float.onnx", tmp_path / "small.onnx", feeds, **options)
        onnx.checker.check_model(tmp_path / "small.onnx", full_check=True)
        return onnx.load(tmp_path / "small.onnx"), report

    return call


def operators(model):
    return [node.op_type for node in model.graph.node]


def error_of(small, model, feed):
    return relative_l2(run_onnx_runtime(small, feed)[0], run_onnx_runtime(model, feed)[0])


@pytest.mark.parametrize("activations", ["uint8", "int8"])
@pytest.mark.parametrize("ranges", ["least-error", "min-max", "percentile"])
def test_stays_close_to_the_float_model(quantize, ranges, activations):
    model = parse(NETWORK, **WEIGHTS)
    small, _ = quantize(model, FEEDS, ranges=ranges, activations=activations)
    assert 0 < error_of(small, model, UNSEEN) < 0.02
    assert relative_l2(run(small, UNSEEN)[0], run_onnx_runtime(small, UNSEEN)[0]) < 0.005
    # Only a zero point that is the type's least can stand in for these.
    assert ({"Relu", "Clip"} <= set(operators(small))) == (activations == "int8")


def test_onnx_runtime_keeps_it_in_8_bits_from_end_to_end(quantize, tmp_path):
    quantize(parse(NETWORK, **WEIGHTS), FEEDS)
    options = open_session(tmp_path / "small.onnx").get_session_options()
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(tmp_path / "small.onnx", options)
    fused = operators(onnx.load(tmp_path / "fused.onnx"))
    assert (fused.count("QuantizeLinear"), fused.count("DequantizeLinear")) == (1, 0)
    assert {"QLinearConv", "QLinearAdd", "QLinearConcat", "QGemm"} <= set(fused)


def test_the_report(quantize, tmp_path):
    model = parse(NETWORK, **WEIGHTS)
    helper.set_model_props(model, {"labels": "a,b"})
    small, report = quantize(model, FEEDS)
    assert small.metadata_props == model.metadata_props
    assert (small.graph.input, small.graph.output) == (model.graph.input, model.graph.output)
    assert report["bytes"] == (tmp_path / "small.onnx").stat().st_size
    assert report["source_bytes"] == (tmp_path / "float.onnx").stat().st_size
    everything = {"x": np.concatenate([feed["x"] for feed in FEEDS])}
    assert report["errors"] == {"y": pytest.approx(error_of(small, model, everything), rel=0.1)}
    assert {layer["name"] for layer in report["layers"]} == {"stem", "depthwise", "mix", "head"}


def test_a_budget_leaves_the_most_sensitive_layer_in_float(quantize):
    # One huge channel, which the middle layer ignores, ruins the grid of that layer's input.
    first, second = normal(16, 16) / 4, normal(17, 16)[1:] / 4
    first[:, 0], second[0] = 100, 0
    text = """g(float[n, 16] x) => (float[n, 16] y) {
        [first] a = MatMul(x, u) [middle] b = MatMul(a, v) [last] y = MatMul(b, w) }"""
    model = parse(text, u=first, v=second, w=normal(16, 16))
    feeds = [{"x": x} for x in normal(4, 64, 16)]
    assert quantize(model, feeds)[1]["errors"]["y"] > 0.3
    small, report = quantize(model, feeds, max_error=0.05)
    assert [layer["quantized"] for layer in report["layers"]] == [False, True, True]
    assert report["layers"][0]["name"] == "middle"
    assert error_of(small, model, feeds[0]) < 0.05
    by_name, _ = quantize(model, feeds, keep_float=["middle"])
    assert by_name == small


@pytest.mark.parametrize(
    "layer",
    ["y = Gemm(x, w, b)", "p = MatMul(x, w) y = Add(b, p)", "t = Transpose(v) y = Gemm(x, t, b)"],
)
def test_bias_correction_removes_the_mean_error(quantize, layer):
    w = normal(64, 32)
    model = parse(f"g(float[n, 64] x) => (float[n, 32] y) {{ {layer} }}", w=w, v=w.T, b=normal(32))
    feed = {"x": 5 + normal(4000, 64)}

    def mean_error(**options):
        small, _ = quantize(model, [feed], **options)
        errors = run_onnx_runtime(small, feed)[0] - run_onnx_runtime(model, feed)[0]
        return np.abs(errors.mean(axis=0)).mean()

    assert mean_error() < mean_error(bias_correction=False) / 20


def test_ranges_ignore_a_rare_outlier_unless_they_are_min_max(quantize):
    x = np.random.default_rng(0).random((100_000, 16), np.float32)
    x[0, 0] = 5

    def top(**options):
        small, _ = quantize(parse(PRODUCT, w=normal(16, 4)), [{"x": x}], ranking=False, **options)
        (scale,) = (t for t in small.graph.initializer if t.name == "x_scale")
        return 255 * numpy_helper.to_array(scale)

    assert top(ranges="min-max") == pytest.approx(5)
    assert top(ranges="percentile") == pytest.approx(1, rel=0.02)
    # (5 - top)^2 + 1.6e6 * (top / 255)^2 / 12 is least here.
    assert top() == pytest.approx(1.64, rel=0.05)


def test_a_channel_of_tiny_weights_keeps_its_bias(quantize):
    w = normal(16, 4) * f32(1, 1e-12, 0, 1)
    model = parse(
        "g(float[n, 16] x) => (float[n, 4] y) { y = Gemm(x, w, b) }", w=w, b=f32(1, 2, 3, 4)
    )
    small, _ = quantize(model, [{"x": normal(9, 16)}])
    assert_same(run(small, {"x": normal(1, 16)})[0][:, 1:3], f32([2, 3]))


@pytest.mark.parametrize(
    ("opset", "nodes"),
    [
        (7, 'y = Upsample<mode = "linear", scales = [1.0, 1.0, 2.0, 2.0]>(a)'),
        (9, "b = Slice<starts = [1], ends = [3], axes = [2]>(a) y = Clip<max = 0.5>(b)"),
        (9, "y = Pad<pads = [0, 0, 1, 0, 0, 0, 0, 2], value = 1.0>(a)"),
        (9, "b = Floor(a) c = Cast<to = 10>(b) d = Clip<max = 0.5>(c) y = Cast<to = 1>(d)"),
        (
            9,
            """b = Cast<to = 11>(a) c = Pad<pads = [0, 0, 1, 0, 0, 0, 0, 2], value = 1.0>(b)
            y = Cast<to = 1>(c)""",
        ),
        (10, "y = Resize(a, scales)"),
        (11, "y = Softmax<axis = 2>(a)"),
        (11, "b = Unsqueeze<axes = [0]>(a) y = Squeeze<axes = [1]>(b)"),
        (11, "y = ReduceSum<axes = [1]>(a)"),
        (11, "b, y = Split<axis = 1, split = [1, 3]>(a)"),
        (13, "b, c = Split<axis = 1>(a) y = ReduceMax<axes = [3]>(c)"),
        (
            12,
            """yes = Constant<value = bool {1}>()
            y = If(yes) <then_branch = t() => (float[n, c, h, w] r) { r = LogSoftmax(a) },
                         else_branch = e() => (float[n, c, h, w] s) { s = Identity(a) }>""",
        ),
    ],
)
@pytest.mark.parametrize("mode", ["int8-weights", "int4-weights"])
def test_raising_the_opset_keeps_the_meaning(quantize, opset, nodes, mode):
    # Rounding leaves these weights as they are.
    w = np.ones((4, 256, 1, 1), np.float32) * f32(1, 2, -1, 4).reshape(4, 1, 1, 1) / 16
    text = f"g(float[1, 256, 4, 4] x) => (float[p, q, u, v] y) {{ a = Conv(x, w) {nodes} }}"
    model, feed = parse(text, opset, w=w, scales=f32(1, 1, 2, 3)), {"x": normal(1, 256, 4, 4)}
    small, _ = quantize(model, mode=mode)
    for runner in (run, run_onnx_runtime):
        assert_same(runner(small, feed), run_onnx_runtime(model, feed), atol=1e-4)


def test_functions_are_inlined(quantize):
    text = """g(float[n, 16] x) => (float[n, 16] y) { a = local.F(x, w) y = local.F(a, w) }
        <domain: "local", opset_import: ["": 18]> F(p, q) => (r) { t = MatMul(p, q) r = Tanh(t) }"""
    model, feed = parse(text, w=normal(16, 16) / 4), {"x": normal(50, 16)}
    small, report = quantize(model, [feed])
    assert len(report["layers"]) == 2
    assert error_of(small, model, feed) < 0.03


def test_a_generator_may_reuse_its_array(quantize):
    def feeds():
        x = np.empty_like(FEEDS[0]["x"])
        for feed in FEEDS:
            x[...] = feed["x"]
            yield {"x": x}

    model = parse(NETWORK, **WEIGHTS)
    assert quantize(model, feeds()) == quantize(model, FEEDS)


ONE = [{"x": normal(2, 16)}]


@pytest.mark.parametrize(
    ("feeds", "options", "message"),
    [
        (None, {}, "calibration data is empty"),
        (iter([]), {}, "calibration data is empty"),
        ([{"x": normal(0, 16)}], {}, "feed 0: every input is empty"),
        ([*ONE, {"x": np.full((1, 16), np.nan, np.float32)}], {}, "feed 1: input 'x' holds a NaN"),
        ([{"x": np.full((1, 16), -np.inf, np.float32)}], {}, "NaN or an infinity"),
        ([{"z": normal(2, 16)}], {}, "'z'"),
        ([{}], {}, "'x'"),
        ([{"x": normal(16)}], {}, "feed 0: input 'x'"),
        (ONE[0], {}, "expected dicts"),
        (ONE, {"mode": "int3"}, "expected one of 'int8'"),
        (ONE, {"max_error": -1}, "positive error budget"),
        (ONE, {"max_error": 0}, "positive"),
        (ONE, {"percentile": 101}, "percentile"),
        (ONE, {"block_size": 24}, "power of two"),
        (ONE, {"keep_float": ["other"]}, "no layer named 'other'"),
        (ONE, {"keep_float": ["layer"]}, "no Conv, Gemm or MatMul"),
        (None, {"mode": "int8-weights", "max_error": 0.1}, "needs calibration data"),
        (None, {"mode": "pruned"}, "enough zeros"),
    ],
)
def test_refuses(quantize, tmp_path, feeds, options, message):
    with pytest.raises(foveal.InvalidArgumentError, match=message):
        quantize(parse(PRODUCT, w=normal(16, 64)), feeds, **options)
    assert not (tmp_path / "small.onnx").exists()


def test_refuses_an_opset_that_cannot_be_raised(quantize):
    text = "g(float[n, 16] x) => (y, i) { a = MatMul(x, w) [best] y, i = TopK<k = 1>(a) }"
    with pytest.raises(foveal.UnsupportedError, match=r"'best' \(TopK\) changes .* opset 10"):
        quantize(parse(text, 9, w=normal(16, 4)), ONE)


def test_refuses_a_tflite_model(test_data, tmp_path):
    source = test_data / "models" / "mlperf_ic_float.tflite"
    with pytest.raises(foveal.UnsupportedError, match="a TFLite model cannot be quantized"):
        foveal.quantize(source, tmp_path / "small.onnx", mode="int8-weights")


def test_progress_is_reported_and_can_stop_the_work(quantize):
    steps = []

    def progress(*step):
        steps.append(step)
        if step[0] != "calibrating":
            raise KeyError

    with pytest.raises(KeyError):
        quantize(parse(NETWORK, **WEIGHTS), FEEDS, progress=progress)
    assert steps[:-1] == [("calibrating", done, 8) for done in range(1, 9)]


@pytest.mark.parametrize(("mode", "share", "error"), [("int8", 0.3, 0.01), ("int4", 0.18, 0.09)])
def test_a_tied_table_is_compressed_once(quantize, mode, share, error):
    text = """g(int64[n] ids) => (float[n, 500] y) {
        rows = Gather(table, ids) head = Transpose(table) y = MatMul(rows, head) }"""
    model, feed = parse(text, table=normal(500, 128)), {"ids": i64(3, 499, -2)}
    small, report = quantize(model, mode=f"{mode}-weights")
    assert report["bytes"] < share * report["source_bytes"]
    assert error_of(small, model, feed) < error * 2**0.5
    assert_same(run(small, feed), run_onnx_runtime(small, feed), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "feed"),
    [
        ("yunet_n_dynamic", {"input": photo_batch([FACE], (96, 128), 0, 1, bgr=True)}),
        ("fastestdet_coco", {"input.1": photo_batch([CAT], (352, 352), 0, 255, bgr=True)}),
        ("blazeface_short", {"input": photo_batch([FACE], (128, 128), 127.5, 127.5)}),
        ("ppocr_v2_rec_en", {"x": photo_batch([TEXT], (32, 64), 127.5, 127.5)}),
    ],
)
def test_trained_models(quantize, test_data, name, feed):
    model = onnx.load(test_data / "models" / f"{name}.onnx")
    small, _ = quantize(model, [feed], ranking=False)
    assert error_of(small, model, feed) < 0.15


def test_the_command(build_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(parse(NETWORK, **WEIGHTS), "net.onnx")
    for folder in ("arrays", "photos", "empty"):
        (tmp_path / folder).mkdir()
    for index, feed in enumerate(FEEDS):
        np.save(f"arrays/{index}.npy", feed["x"])
        Image.new("RGB", (20, 16), (30 * index, 99, 9)).save(f"photos/{index}.png")

    def command(line):
        words = [build_folder / "foveal", "quantize", "net.onnx", "-o", "out.onnx", *line.split()]
        return subprocess.run(words, capture_output=True, text=True, check=False)

    assert json.loads(command("arrays --json").stdout) == foveal.quantize(
        "net.onnx", "b.onnx", FEEDS
    )
    text = command("--calibration photos --mean 128 --std 64 --keep-float stem").stdout
    assert "left in float" in text
    assert "3 of 4" in text
    assert [command(line).returncode for line in ("", "empty", "arrays --mode x")] == [2, 1, 2]
