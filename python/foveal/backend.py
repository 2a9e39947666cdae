"""ONNX's backend interface, through which its own test suite runs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

import foveal

_RANDOM_OPERATORS = {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
}


class BackendRep(base.BackendRep):
    """A loaded model."""

    def __init__(self, model: foveal.Model, nodes: Sequence[onnx.NodeProto]) -> None:
        self.model = model
        self._nodes = nodes
        self._input_names = [port.name for port in model.inputs]
        self._output_names = [port.name for port in model.outputs]
        self._outputs = base.namedtupledict("Outputs", self._output_names)

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a dict by name, a list in the model's order, or the one input alone."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(values) > len(self._input_names):
                raise foveal.InvalidArgumentError(
                    f"expected {len(self._input_names)} inputs, got {len(values)}"
                )
            inputs = dict(zip(self._input_names, values, strict=False))
        if any(_is_random(node, inputs) for node in self._nodes):
            raise foveal.UnsupportedError(
                "ONNX's tests expect the random numbers of NumPy, and Foveal draws its own; "
                "run this model through foveal.load"
            )
        results = self.model.run(inputs)
        return self._outputs(*(results[name] for name in self._output_names))


class Backend(base.Backend):
    """`device` is ONNX's "CPU", or the name of one of `foveal.devices()`."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        try:
            foveal.to_device(np.empty(0), _device_name(device))
        except foveal.Error:
            return False
        return True

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """Of `kwargs`, which may also hold a test's tolerances, it reads those of `foveal.load`."""
        names = kwargs.keys() & {"threads", "precision", "cache_dir", "data_dir"}
        options = {name: kwargs[name] for name in names}
        loaded = foveal.load(model.SerializeToString(), device=_device_name(device), **options)
        return BackendRep(loaded, model.graph.node)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node on a list of inputs, at `opset_version` or else the newest."""
        feeds = dict(zip(filter(None, node.input), inputs, strict=True))
        graph = helper.make_graph(
            [node],
            node.op_type,
            [helper.make_value_info(name, _type_of(value)) for name, value in feeds.items()],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        newest = 1 if node.domain not in ("", "ai.onnx") else onnx.defs.onnx_opset_version()
        opset = helper.make_opsetid(node.domain, kwargs.get("opset_version", newest))
        model = helper.make_model(graph, opset_imports=[opset])
        return cls.prepare(model, device, **kwargs).run(feeds)


def _is_random(node: onnx.NodeProto, feeds: Mapping[str, Any]) -> bool:
    if node.op_type == "Dropout" and len(node.input) == 3:
        _, ratio, training_mode = node.input
        return bool(feeds.get(training_mode, False) and feeds.get(ratio, 0.5))
    return node.op_type in _RANDOM_OPERATORS


def _device_name(device: str) -> str:
    return device.lower().removesuffix(":0")


def _type_of(value: Any) -> onnx.TypeProto:
    if isinstance(value, list):
        return helper.make_sequence_type_proto(_type_of(value[0] if value else np.float32(0)))
    element_type = helper.np_dtype_to_tensor_dtype(np.asarray(value).dtype)
    return helper.make_tensor_type_proto(element_type, None)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
