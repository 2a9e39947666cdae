"""Writes small valid files for the fuzzers: mostly the models that the Python tests run."""

import contextlib
import hashlib
import io
import itertools
import random
import sys
from pathlib import Path

import flatbuffers
import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from onnx import helper, numpy_helper
from onnx_cases import normal, parse
from operator_cases import operator_named
from random_graphs import Graph
from random_layers import IMAGE_LAYERS, MOVING_LAYERS, SEQUENCE_LAYERS
from test_operators import CASES

import foveal

TESTS = Path(__file__).parents[1] / "python"
HARVESTED = ["onnx_suite", "onnx_reader", "onnx_microsoft", "onnx_quantized", "onnx_recurrent"]
HARVESTED += ["onnx_specialised", "core_operators", "window_operators", "control_flow", "int8"]
HARVESTED += ["compressed_weights", "tflite_operators", "tflite_reader"]
MOST_BYTES = 16000
NO_DAMAGE = bytes(64)
TRAINED = {"Conv", "ConvTranspose", "Gemm", "MatMul", "BatchNormalization", "LayerNormalization"}
PACKED = {"QLinearConv", "QLinearMatMul", "MatMulInteger", "ConvInteger", "MatMulNBits", "LSTM"}

folder = Path(sys.argv[1])
dice = random.Random(0)


def save(target, content):
    if len(content) <= MOST_BYTES:
        (folder / target).mkdir(parents=True, exist_ok=True)
        (folder / target / hashlib.sha1(content).hexdigest()).write_bytes(content)


def put_in_loop(model):
    """Mutation alone seldom builds a subgraph."""
    graph = model.graph
    body = parse("body (trip, going) => (still) { still = Identity(going) }").graph
    body.node.extend(graph.node)
    body.output.extend(graph.output)
    for port in graph.output:
        port.name += "s"
    graph.ClearField("node")
    graph.node.append(
        helper.make_node("Loop", ["trips"], [y.name for y in graph.output], body=body)
    )
    graph.initializer.append(numpy_helper.from_array(np.array(3), "trips"))
    model.opset_import.append(helper.make_opsetid("", 1))


def save_onnx(model, feed):
    """Once with the feed built in, so that its shapes, axes and indices can be mutated."""
    arrays = {name: x for name, x in feed.items() if isinstance(x, np.ndarray | np.generic)}
    for name, x in list(arrays.items())[1:] or arrays.items():
        if x.nbytes < MOST_BYTES // 4 and x.dtype.kind != "U":
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(x), name))
    built_in = {tensor.name for tensor in model.graph.initializer}
    fed = [port for port in model.graph.input if port.name not in built_in]
    model.graph.ClearField("input")
    model.graph.input.extend(fed)
    for port in model.graph.output:
        port.ClearField("type")
    model.graph.ClearField("value_info")
    model.graph.name = model.producer_name = ""
    operators = {node.op_type for node in model.graph.node}
    if dice.random() < 0.1:
        put_in_loop(model)
    content = model.SerializeToString()
    save("onnx", content)
    if operators & (TRAINED | PACKED):
        save("cache", content + NO_DAMAGE)
    if any(tensor.data_type == tensor.FLOAT and tensor.dims for tensor in model.graph.initializer):
        save("checkpoint", content + NO_DAMAGE)


def save_tflite(content):
    """With every field written, and once with weights as inputs, whose shapes may then change."""
    model = schema.ModelT.InitFromPackedBuf(content)
    for _ in range(2):
        builder = flatbuffers.Builder()
        builder.ForceDefaults(True)
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        save("tflite", bytes(builder.Output()))
        graph = model.subgraphs[0]
        for index, tensor in enumerate(graph.tensors):
            if tensor.buffer and tensor.type != schema.TensorType.INT32 and not tensor.sparsity:
                model.buffers[tensor.buffer].data, tensor.buffer = None, 0
                graph.inputs = [*graph.inputs, index]


class Harvested:
    """Stands in for a model. Its first run saves it and ends the test."""

    def __init__(self, model, content):
        self.model, self.content = model, content

    def __getattr__(self, name):
        return getattr(self.model, name)

    def run(self, feed, **_):
        if self.content[4:8] == b"TFL3":
            save_tflite(self.content)
        else:
            save_onnx(onnx.load_from_string(self.content), feed)
        pytest.skip()


def harvest_tests():
    load = foveal.load

    def harvesting(source, **options):
        if not isinstance(source, bytes) or len(source) > 2 * MOST_BYTES:
            pytest.skip()
        return Harvested(load(source, **options), source)

    foveal.load = harvesting
    files = [str(TESTS / f"test_{name}.py") for name in HARVESTED]
    wanted = "not reference and not command and not lower_targets and not bad_models"
    with contextlib.redirect_stdout(io.StringIO()) as report:
        status = pytest.main(["--assert=plain", "--tb=line", "-k", wanted, *files])
    # Some tests fail for want of a real run.
    assert status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED), report.getvalue()


def harvest_library():
    """A file may name any of Foveal's own operators."""
    path = folder / "case.onnx"
    for case in itertools.chain(*(cases[:3] for cases in CASES.values())):
        builder, feed, inputs = foveal.Builder(), {}, list(case.arguments.inputs)
        with contextlib.suppress(foveal.Error, TypeError):
            for i, x in enumerate(inputs):
                if isinstance(x, np.ndarray):
                    feed[f"x{i}"], inputs[i] = x, builder.input(f"x{i}", x.dtype, x.shape)
            results = builder.add(operator_named(case.name), *inputs, **case.arguments.attributes)
            for i, y in enumerate(results if isinstance(results, tuple | list) else [results]):
                builder.output(f"y{i}", y)
            builder.finish()
            builder.save(path)
            save_onnx(onnx.load(path), feed)


def save_networks():
    """Layers in a row, for the passes and for fusion."""
    for _ in range(400):
        graph = Graph(dice, most_elements=4000)
        x = graph.input(graph.normal(*(graph.between(1, most) for most in (2, 18, 9, 9))))
        for _ in range(graph.between(2, 5)):
            x = graph.grow(x, [*IMAGE_LAYERS, *SEQUENCE_LAYERS, *MOVING_LAYERS])
        save_onnx(graph.model([x]), {})


def save_preprocessing():
    model = parse("g (float[1,3,h,w] x) => (y) { y = Conv(x, k) }", k=normal(2, 3, 3, 3))
    entry = model.metadata_props.add(key="foveal.preprocess")
    for pixels, (fit, interpolation, border) in itertools.product(
        ["rgb", "grey", "bgra", "nv12", "i420", "yuyv"],
        [
            ("stretch", "nearest", "constant"),
            ("crop", "bicubic", "edge"),
            ("letterbox", "area", "mirror"),
            ("stretch", "bilinear", "constant"),
        ],
    ):
        settings = {"size": (9, 7), "pad": (1, 0, 0, 1), "mean": 1, "std": 2, "rotate": 90}
        settings |= {"crop": (1, 1, 4, 5)} if fit == "stretch" else {"resize_to": (12, 11)}
        entry.value = foveal.Preprocess(
            format=pixels, to="rgb", fit=fit, interpolation=interpolation, border=border, **settings
        ).json
        save("onnx", model.SerializeToString())
    entry.value = '{"do_resize": 1, "size": {"shortest_edge": 8}, "crop_size": 7, "resample": 2}'
    save("onnx", model.SerializeToString())


def save_arrays():
    dtypes = ["?", "i1", ">u2", "<i8", "<f2", "<f4", ">f8", ">c8", "S3", "<U2", ">U2"]
    for dtype, shape, order in itertools.product(dtypes, [(), (0, 2), (2, 3, 2)], "CF"):
        for version in (1, 0), (2, 0):
            file = io.BytesIO()
            np.lib.format.write_array(file, np.ones(shape, dtype, order), version)
            save("npy", file.getvalue())


save_arrays()
harvest_tests()
harvest_library()
save_networks()
save_preprocessing()
