"""Small ONNX models, and the other implementations that they are compared with."""

import contextlib
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnx.reference
from onnx import helper, numpy_helper

import foveal
from tools.generated_c import Batch
from tools.reference import onnxruntime

DEVICES = ("reference", "cpu")
IR_VERSION = 10


def f32(*values):
    return np.array(values, np.float32)


def i64(*values):
    return np.array(values, np.int64)


def normal(*shape, dtype=np.float32):
    """The same numbers for the same shape."""
    return np.random.default_rng([0, *shape]).standard_normal(shape).astype(dtype)


def integers(dtype, *shape):
    """Over the whole range of `dtype`; the same for the same shape."""
    bounds = np.iinfo(dtype)
    return np.random.default_rng([0, *shape]).integers(bounds.min, bounds.max, shape, dtype, True)


def parse(text, opset=18, **constants):
    """A model in ONNX's text syntax. Its own functions go in the domain `local`."""
    header = f'<ir_version: {IR_VERSION}, opset_import: ["": {opset}, "local": 1]>'
    model = onnx.parser.parse_model(header + text)
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in constants.items())
    return model


def model_of(nodes, feed, outputs, opset=18, initializers=()):
    """A model whose inputs have the types and shapes of `feed`."""
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feed.items()
    ]
    ports = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(nodes, "case", inputs, ports, initializers)
    opsets = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)


def add_to_batch(batch, model, feed):
    """What shapes depend on has to be built in: integers at first, then all but the first input."""
    integers = [name for name, x in feed.items() if getattr(x, "dtype", None) in (np.int64, bool)]
    for built_in in ([], integers):
        with contextlib.suppress(foveal.UnsupportedError):
            return batch.add(model, feed, built_in)
    return batch.add(model, feed, list(feed)[1:])


@dataclass
class GeneratedC:
    """Stands in for a model: each run emits C, compiles it and runs it under sanitizers."""

    model: foveal.Model

    def run(self, feed):
        with tempfile.TemporaryDirectory() as folder:
            batch = Batch(Path(folder))
            add_to_batch(batch, self.model, feed)
            (outcome,) = batch.run()
        assert outcome.status == 0
        return dict(zip((port.name for port in self.model.outputs), outcome.outputs, strict=True))


def load(model, device="cpu", **options):
    if device == "c":
        return GeneratedC(load(model))
    return foveal.load(model.SerializeToString(), device=device, **options)


def run(model, feed, device="cpu"):
    return list(load(model, device).run(feed).values())


def run_onnx_runtime(model, feed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # Errors only.
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)


def run_onnx_reference(model, feed):
    return onnx.reference.ReferenceEvaluator(model).run(None, feed)


def assert_same(actual, expected, rtol=1e-4, atol=1e-5):
    """For arrays, empty optionals, and lists of either. Only floats may differ at all."""
    if expected is None:
        assert actual is None
    elif isinstance(expected, list | tuple):
        assert isinstance(actual, list | tuple)
        for one, other in zip(actual, expected, strict=True):
            assert_same(one, other, rtol, atol)
    else:
        expected = np.asarray(expected)
        assert actual.shape == expected.shape
        if expected.dtype.kind in "OU":
            assert actual.tolist() == expected.tolist()
            return
        assert actual.dtype == expected.dtype
        if "float" in expected.dtype.name:
            wide = actual.astype(np.float64), expected.astype(np.float64)
            np.testing.assert_allclose(*wide, rtol=rtol, atol=atol)
        else:
            np.testing.assert_array_equal(actual, expected)


@dataclass
class NodeCase:
    """One node on some arrays, of which None is an input that is left out."""

    op: str
    opset: int
    inputs: list
    attributes: dict = field(default_factory=dict)
    outputs: int = 1
    domain: str = ""

    def __str__(self):
        return f"{self.op}-{self.opset}"

    def build(self, fed=None):
        """The model and its feed. Inputs after the first `fed` are initializers."""
        names = ["" if x is None else f"x{i}" for i, x in enumerate(self.inputs)]
        arrays = [(n, np.asarray(x)) for n, x in zip(names, self.inputs, strict=True) if n]
        feed = dict(arrays[:fed])
        constants = [numpy_helper.from_array(x, name) for name, x in arrays[len(feed) :]]
        outputs = [f"y{i}" for i in range(self.outputs)]
        node = helper.make_node(self.op, names, outputs, domain=self.domain, **self.attributes)
        model = model_of([node], feed, outputs, self.opset, constants)
        model.opset_import[0].domain = self.domain
        return model, feed

    def check(self, expected):
        """On every device, with the inputs fed, and with them known while lowering."""
        for device in DEVICES:
            for fed in (None, 1, 0):
                assert_same(run(*self.build(fed), device), expected)

    def check_against(self, oracle):
        self.check(oracle(*self.build()))


def case(op, opset, *inputs, outputs=1, **attributes):
    return NodeCase(op, opset, list(inputs), attributes, outputs)


def microsoft(op, *inputs, outputs=1, **attributes):
    return NodeCase(op, 1, list(inputs), attributes, outputs, "com.microsoft")
