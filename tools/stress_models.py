"""Models of any size, for the tests and measurements of limits and growth."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def model_of(graph: onnx.GraphProto) -> onnx.ModelProto:
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)


def _graph(
    nodes: list[onnx.NodeProto],
    shape: list[int | str],
    weights: list[onnx.TensorProto] | None = None,
) -> onnx.ModelProto:
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
    y = helper.make_empty_tensor_value_info(nodes[-1].output[0])
    return model_of(helper.make_graph(nodes, "stress", [x], [y], weights))


def chain(count: int) -> onnx.ModelProto:
    """So many pointwise nodes, one after another."""
    names = ["x", *(f"t{i}" for i in range(count))]
    nodes = [helper.make_node(("Sin", "Abs")[i % 2], [names[i]], [f"t{i}"]) for i in range(count)]
    return _graph(nodes, [4])


def fan(count: int) -> onnx.ModelProto:
    """So many branches, whose results all live until one node joins them."""
    nodes = []
    for i in range(count):
        nodes.append(helper.make_node("LeakyRelu", ["x"], [f"a{i}"], alpha=i / count))
        nodes.append(helper.make_node("Softmax", [f"a{i}"], [f"b{i}"]))
    return _graph([*nodes, helper.make_node("Sum", [f"b{i}" for i in range(count)], ["y"])], [64])


def residual_blocks(count: int, channels: int = 16) -> onnx.ModelProto:
    """A CNN for images of any size and number."""
    generator = np.random.default_rng(0)
    nodes, weights, last = [], [], "x"
    for i in range(count):
        drawn = generator.normal(0, 0.1 / channels / count, (channels, channels, 3, 3))
        weights.append(numpy_helper.from_array(drawn.astype(np.float32), f"w{i}"))
        nodes.append(helper.make_node("Conv", [last, f"w{i}"], [f"c{i}"], pads=[1] * 4))
        nodes.append(helper.make_node("Relu", [f"c{i}"], [f"r{i}"]))
        nodes.append(helper.make_node("Add", [f"r{i}", last], [last := f"s{i}"]))
    return _graph(nodes, ["batch", channels, "height", "width"], weights)


def nested_branches(depth: int) -> onnx.ModelProto:
    """Gives 1 for a true `c`, from within so many If nodes. It is built from the outside in,
    since protobuf will not copy what is nested so deeply."""
    model = model_of(onnx.GraphProto(name="stress"))
    graph = model.graph
    graph.input.append(helper.make_tensor_value_info("c", TensorProto.BOOL, []))

    def give(into: onnx.GraphProto, name: str, number: float) -> None:
        into.node.append(helper.make_node("Constant", [], [name], value_float=number))
        into.output.add(name=name)

    for level in range(depth):
        graph.output.add(name=f"y{level}")
        node = graph.node.add(op_type="If", input=["c"], output=[f"y{level}"])
        kind = onnx.AttributeProto.GRAPH
        give(node.attribute.add(name="else_branch", type=kind).g, f"no{level}", 0.0)
        graph = node.attribute.add(name="then_branch", type=kind).g
    give(graph, "yes", 1.0)
    return model
