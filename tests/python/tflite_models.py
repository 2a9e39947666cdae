"""Small TFLite models, and LiteRT's reference kernels to compare with."""

from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flatbuffers import flexbuffers

import foveal


@dataclass
class Tensor:
    """A constant, an input with the array to feed it, or an output whose array gives its type."""

    array: np.ndarray
    scale: object = None
    zero: object = 0
    axis: int = 0
    is_input: bool = False
    is_variable: bool = False


def fed(array, scale=None, zero=0):
    return Tensor(np.asarray(array), scale, zero, is_input=True)


def result(dtype=np.float32, scale=None, zero=0):
    return Tensor(np.zeros((), dtype), scale, zero)


def options(kind, **fields):
    table = getattr(schema, f"{kind}OptionsT")()
    for name, value in fields.items():
        assert hasattr(table, name), name
        setattr(table, name, value)
    return table


class ModelMaker:
    """Nodes go to the latest subgraph."""

    def __init__(self):
        self.model = schema.ModelT(version=3, operatorCodes=[], subgraphs=[])
        self.model.buffers = [schema.BufferT()]
        self.feeds = []
        self.begin_subgraph()

    def begin_subgraph(self):
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.graph)

    def declare(self, tensor):
        index = len(self.graph.tensors)
        dtype = getattr(schema.TensorType, tensor.array.dtype.name.upper())
        table = schema.TensorT(shape=list(tensor.array.shape), type=dtype, name=f"t{index}")
        table.isVariable = tensor.is_variable
        if tensor.scale is not None:
            scales = np.atleast_1d(tensor.scale).astype(np.float32)
            zeros = np.broadcast_to(tensor.zero, scales.shape).astype(np.int64)
            table.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=zeros, quantizedDimension=tensor.axis
            )
        self.graph.tensors.append(table)
        return index

    def operand(self, given):
        """A tensor's index. An `int` is one already, and a list is an int32 constant."""
        if given is None or type(given) is int:
            return -1 if given is None else given
        if not isinstance(given, Tensor):
            given = Tensor(np.asarray(given, np.int32 if isinstance(given, list) else None))
        index = self.declare(given)
        if given.is_input:
            self.graph.inputs.append(index)
            if self.graph is self.model.subgraphs[0]:
                self.feeds.append(given.array)
        elif not given.is_variable:
            self.graph.tensors[index].buffer = len(self.model.buffers)
            data = np.frombuffer(given.array.tobytes(), np.uint8)
            self.model.buffers.append(schema.BufferT(data=data))
        return index

    def node(self, name, inputs, outputs, table=None, version=1):
        """Gives the outputs' indices. A custom operator's options are a `dict`."""
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        custom = name if code == schema.BuiltinOperator.CUSTOM else None
        node = schema.OperatorT(opcodeIndex=len(self.model.operatorCodes))
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), custom, version, code))
        node.inputs = [self.operand(given) for given in inputs]
        node.outputs = [self.declare(output) for output in outputs]
        kind = type(table).__name__.removesuffix("T")
        if isinstance(table, dict):
            node.customOptions = list(flexbuffers.Dumps(table))
        elif hasattr(schema.BuiltinOptions2, kind):
            node.builtinOptions2Type = getattr(schema.BuiltinOptions2, kind)
            node.builtinOptions2 = table
        elif table is not None:
            node.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            node.builtinOptions = table
        self.graph.operators.append(node)
        self.graph.outputs = node.outputs
        return node.outputs

    def content(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())


def one_node(*arguments):
    maker = ModelMaker()
    maker.node(*arguments)
    return maker


def reference_interpreter(content, **settings):
    kernels = OpResolverType.BUILTIN_REF
    return Interpreter(model_content=content, experimental_op_resolver_type=kernels, **settings)


def invoke(interpreter, feeds):
    ports = interpreter.get_input_details()
    for port, array in zip(ports, feeds, strict=True):
        interpreter.resize_tensor_input(port["index"], array.shape)
    interpreter.allocate_tensors()
    for port, array in zip(ports, feeds, strict=True):
        interpreter.set_tensor(port["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]


def run_foveal(content, feeds, device="cpu"):
    model = foveal.load(content, device=device)
    named = {port.name: array for port, array in zip(model.inputs, feeds, strict=True)}
    return list(model.run(named).values())


def assert_agrees(actual, expected, tolerance=0):
    """`tolerance` is in steps for integers. For floats it is absolute, beyond rounding."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if actual.dtype.kind in "fc":
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=max(tolerance, 2e-5))
    else:
        np.testing.assert_allclose(actual.astype(int), expected.astype(int), rtol=0, atol=tolerance)


def assert_runs_as_litert(maker, tolerance=0):
    content = maker.content()
    expected = invoke(reference_interpreter(content), maker.feeds)
    for device in "cpu", "reference":
        for pair in zip(run_foveal(content, maker.feeds, device), expected, strict=True):
            assert_agrees(*pair, tolerance)
