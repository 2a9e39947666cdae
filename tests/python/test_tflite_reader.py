"""Whole TFLite files: others' models, subgraphs, ways to store weights, and faulty files."""

import contextlib
import json
import subprocess

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from PIL import Image
from tflite_models import (
    ModelMaker,
    Tensor,
    assert_agrees,
    assert_runs_as_litert,
    fed,
    invoke,
    one_node,
    options,
    reference_interpreter,
    result,
    run_foveal,
)

import foveal

TRAINED = [f"mlperf_{name}" for name in ("ad_int8", "ic_float", "ic_int8", "kws_int8", "vww_int8")]
TRAINED += ["mobilenet_v1_025_128_imagenet"]
X = np.float32([[1, -2, 3], [0.5, 4, -1]])


@pytest.mark.parametrize("name", TRAINED)
def test_every_tensor_of_a_trained_model_agrees_with_litert(name, test_data):
    path = test_data / "models" / f"{name}.tflite"
    model = foveal.load(path)
    interpreter = reference_interpreter(path.read_bytes(), experimental_preserve_all_tensors=True)
    indices = {tensor["name"]: tensor["index"] for tensor in interpreter.get_tensor_details()}
    [port], rng = model.inputs, np.random.default_rng(0)
    for batch in 1, 3:
        shape = [extent or batch for extent in port.shape]
        x = rng.uniform(-1, 1, shape) * (128 if port.scale else 1)
        feed = {port.name: x.astype(port.dtype)}
        [expected] = invoke(interpreter, feed.values())
        assert_agrees(*model.run(feed).values(), expected)
        for tensor, actual in model.run(feed, outputs=model.tensor_names).items():
            assert_agrees(actual, interpreter.get_tensor(indices[tensor]), 1e-3)


def quantizing_model():
    maker = one_node("QUANTIZE", [fed(X)], [result(np.int8, 0.25, -3)])
    maker.graph.tensors[0].shapeSignature = [-1, 3]
    return maker


def test_ports_show_their_quantization_and_open_extents():
    model = foveal.load(quantizing_model().content())
    [x], [y] = model.inputs, model.outputs
    assert (x.name, x.shape, x.scale, x.zero_point) == ("t0", (None, 3), None, None)
    assert (y.dtype, y.scale, y.zero_point) == (np.int8, 0.25, -3)
    assert model.run({"t0": X[:1]})["t1"].tolist() == [[1, -11, 9]]


def test_the_command_tells_the_format_by_content(build_folder, tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(quantizing_model().content())
    report = subprocess.check_output([build_folder / "foveal", "inspect", path, "--json"])
    [port] = json.loads(report)["outputs"]
    assert (port["scale"], port["zero_point"]) == (0.25, -3)


@pytest.mark.parametrize(
    ("flags", "levels"),
    [([], [-128, -28, 127]), (["--mean", "100", "--std", "100"], [-125, 3, 127])],
)
def test_the_command_quantizes_images_and_ranks_quantized_scores(
    flags, levels, build_folder, tmp_path
):
    image = fed(np.zeros((1, 1, 1, 3), np.int8), 1 / 128, 3)
    shares = one_node("RESHAPE", [image, [1, 3]], [result(np.int8, 1 / 256, -128)])
    (tmp_path / "model.tflite").write_bytes(shares.content())
    Image.new("RGB", (1, 1), (0, 100, 255)).save(tmp_path / "pixel.png")
    command = [build_folder / "foveal", "run", "model.tflite", "pixel.png", "--json", *flags]
    report = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert report["outputs"][0]["values"] == levels
    assert [top["probability"] * 256 - 128 for top in report["top"]] == levels[::-1]


@pytest.mark.parametrize("name", [None, "same"])
def test_missing_and_repeated_names_become_distinct(name):
    maker = one_node("SUB", [fed(X), fed(X * 3)], [result()])
    for tensor in maker.graph.tensors:
        tensor.name = name
    assert_runs_as_litert(maker)


@pytest.mark.parametrize("condition", [False, True])
def test_if(condition):
    maker = ModelMaker()
    branches = options("If", thenSubgraphIndex=1, elseSubgraphIndex=2)
    maker.node("IF", [fed([condition]), fed(X)], [result()], branches)
    for name in "NEG", "SQUARE":
        maker.begin_subgraph()
        maker.node(name, [fed(X)], [result()])
    assert_runs_as_litert(maker)


@pytest.mark.parametrize("first", [0, 4, 9])
@pytest.mark.parametrize("grows", [False, True])
def test_while(first, grows):
    maker, count = ModelMaker(), fed(np.int32(first))
    parts = options("While", condSubgraphIndex=1, bodySubgraphIndex=2)
    maker.node("WHILE", [count, fed(X)], [result(np.int32), result()], parts)
    maker.begin_subgraph()
    maker.node("LESS", [count, np.int32(5)], [result(bool)])
    maker.operand(fed(X))
    maker.begin_subgraph()
    [counted] = maker.node("ADD", [count, np.int32(1)], [result(np.int32)])
    table = options("Concatenation") if grows else None
    [y] = maker.node("CONCATENATION" if grows else "MUL", [fed(X), X], [result()], table)
    maker.graph.outputs = [counted, y]
    assert_runs_as_litert(maker)


def test_a_composite_runs_its_decomposition():
    table = options("StableHLOComposite", name="odml.negate", decompositionSubgraphIndex=1)
    maker = one_node("STABLEHLO_COMPOSITE", [fed(X)], [result()], table)
    maker.begin_subgraph()
    maker.node("NEG", [fed(X)], [result()])
    assert_agrees(*run_foveal(maker.content(), [X]), -X)


@pytest.mark.parametrize(
    ("dtype", "levels"),
    [("INT4", [-1, -8, 3]), ("UINT4", [15, 8, 3]), ("INT2", [-1, -1, 0, -2, -1])],
)
def test_weights_of_under_eight_bits(dtype, levels):
    maker = one_node("DEQUANTIZE", [Tensor(np.uint8([0x8F, 0x03]), 0.5)], [result()])
    weights = maker.graph.tensors[0]
    weights.type, weights.shape = getattr(schema.TensorType, dtype), [len(levels)]
    assert_agrees(*run_foveal(maker.content(), []), np.float32(levels) / 2)


def sparse_model():
    """[4, 6] in blocks of [2, 3], of which three are stored."""
    maker = one_node("DENSIFY", [np.arange(1, 19, dtype=np.float32)], [result()])
    segments, indices = schema.Int32VectorT([0, 1, 3]), schema.Uint8VectorT([1, 0, 1])
    compressed = schema.DimensionMetadataT(1, 0, 1, segments, 3, indices)
    rows, *block = (schema.DimensionMetadataT(denseSize=size) for size in (2, 2, 3))
    tensor = maker.graph.tensors[0]
    tensor.shape = [4, 6]
    tensor.sparsity = schema.SparsityParametersT([0, 1, 2, 3], [0, 1], [rows, compressed, *block])
    return maker


def test_sparse_weights():
    assert_runs_as_litert(sparse_model())


def test_weights_after_the_tables():
    maker = one_node("ADD", [fed(X), X], [result()])
    maker.model.buffers[1] = schema.BufferT(offset=1001, size=X.nbytes)
    content = maker.content().ljust(1001, b"\0") + X.tobytes()
    assert_agrees(*run_foveal(content, [X]), 2 * X)
    with pytest.raises(foveal.InvalidModelError, match=r"tensor 't1'.*cut off"):
        foveal.load(content[:-1])


def test_all_that_is_unsupported_is_listed_at_once():
    maker = ModelMaker()
    y = [maker.operand(fed(X))]
    for name in "SVDF", "FlexErf", "NEG", "SVDF":
        y = maker.node(name, y, [result()])
    maker.model.operatorCodes[2].builtinCode = 9999
    maker.graph.tensors[0].type = schema.TensorType.STRING
    listed = "custom operator 'FlexErf'; operator SVDF; tensors of strings; .* code 9999"
    with pytest.raises(foveal.UnsupportedError, match=listed):
        foveal.load(maker.content())


@pytest.mark.parametrize(
    ("part", "field", "value", "message"),
    [
        ("model", "subgraphs", [], "no subgraph 0 among 0"),
        ("node", "opcodeIndex", 7, "no operator code 7 among 1"),
        ("node", "inputs", [0, 9], "no tensor 9 among 3"),
        ("node", "inputs", [0, 2], "'t2' is read before it has a value"),
        ("node", "outputs", [0], "'t0' is given a value twice"),
        ("weights", "buffer", 5, "'t1': there is no buffer 5"),
        ("weights", "shape", [2, 4], r"expected 8 bytes for int8\[2, 4\], got 6"),
        ("quantization", "scale", [-1], "'t1': expected a positive scale"),
        ("quantization", "zeroPoint", [300], "zero point 300 lies outside int8"),
    ],
)
def test_a_faulty_model_is_refused_with_the_cause(part, field, value, message):
    maker = one_node("FULLY_CONNECTED", [fed(X), Tensor(np.int8(X), 0.5)], [result()])
    weights, [node] = maker.graph.tensors[1], maker.graph.operators
    parts = {"model": maker.model, "node": node, "weights": weights}
    setattr(parts.get(part, weights.quantization), field, value)
    with pytest.raises(foveal.InvalidModelError, match=message):
        foveal.load(maker.content())


def test_a_subgraph_that_calls_itself_is_refused():
    maker = one_node("WHILE", [fed(X)], [result()], options("While"))
    with pytest.raises(foveal.InvalidModelError, match="calls itself"):
        foveal.load(maker.content())


def test_a_foreign_flatbuffer_is_refused():
    with pytest.raises(foveal.InvalidModelError, match="nor a TFLite one"):
        foveal.load(quantizing_model().content().replace(b"TFL3", b"ET12"))


def layer_model():
    x, weights = fed(np.ones((1, 4, 4, 2), np.int8), 0.5, 3), np.ones((2, 3, 3, 2), np.int8)
    table = options("Conv2D", strideH=1, strideW=2, fusedActivationFunction=1)
    return one_node("CONV_2D", [x, Tensor(weights, [1, 2]), [1, 2]], [result(np.int8, 4)], table)


def custom_model():
    return one_node("AudioSpectrogram", [fed(X)], [result()], {"window_size": 2, "stride": 1})


def test_a_cut_off_file_says_so(tmp_path):
    content, path = layer_model().content(), tmp_path / "cut.tflite"
    for size in range(8, len(content) - 4, 7):
        path.write_bytes(content[:size])
        with pytest.raises(foveal.InvalidModelError, match=r"cut\.tflite.*cut off"):
            foveal.load(path)


@pytest.mark.parametrize("make", [layer_model, sparse_model, custom_model])
def test_damage_to_any_byte_gives_a_result_or_an_error(make):
    maker, ran = make(), 0
    content = maker.content()
    for place in range(len(content)):
        for flipped in 0x01, 0x84:
            damaged = bytearray(content)
            damaged[place] ^= flipped
            with contextlib.suppress(foveal.Error):
                model = foveal.load(damaged, threads=1)
                model.run(dict(zip((p.name for p in model.inputs), maker.feeds, strict=False)))
                ran += 1
    assert 0 < ran < len(content)
