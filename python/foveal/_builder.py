"""Models that are built in code."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from foveal import _native
from foveal._calls import TableOperator, as_operator
from foveal._native import Model, Symbol
from foveal._pickling import keeps_options
from foveal._types import Path


class Builder:
    """A graph under construction. Calling `foveal.ops` on its symbols adds nodes.

    Each step is checked as it comes, and one that is refused leaves the graph as it was.
    """

    def __init__(self) -> None:
        self._graph = _native.Builder()

    def input(
        self,
        name: str,
        dtype: Any,
        shape: Sequence[int | str | None],
        *,
        example: Sequence[int] = (),
    ) -> Symbol:
        """An extent that is known only at run time is a name, or `None`.

        `example` is a shape that it may have, for a graph that takes only special extents.
        """
        return self._graph.input(name, dtype, shape, example)

    def constant(
        self,
        tensor: Any,
        name: str | None = None,
        *,
        scale: Any = None,
        zero_point: Any = None,
        axis: int = 0,
    ) -> Symbol:
        """A copy of `tensor`; with a scale, `(tensor - zero_point) * scale`.

        Each parameter has one number, or one for each index of `axis`.
        """
        return self._graph.constant(tensor, name, scale, zero_point, axis)

    def add(self, operator: str | Callable[..., Any], /, *inputs: Any, **attributes: Any) -> Any:
        """Adds an operator, even if none of its inputs is a symbol."""
        chosen = TableOperator(operator) if isinstance(operator, str) else as_operator(operator)
        return chosen._add_to(self._graph, *inputs, **attributes)

    def output(
        self,
        name: str,
        symbol: Symbol,
        dtype: Any = None,
        shape: Sequence[int | str | None] | None = None,
    ) -> None:
        """`dtype` and `shape` together declare what is not certain of the symbol."""
        self._graph.output(name, symbol, dtype, shape)

    def finish(self) -> None:
        """Edits are refused from here on. The methods below are for a finished graph."""
        self._graph.finish()

    @keeps_options
    def compile(
        self,
        *,
        threads: int | None = None,
        precision: str = "f32",
        device: str = "cpu",
        mode: str = "latency",
        priority: int = 0,
    ) -> Model:
        """The options are those of `load`."""
        return self._graph.compile(threads or 0, precision, device, mode, priority)

    def supported_nodes(self, device: str = "cpu") -> dict[str, bool]:
        """Whether the device can run each node, by name."""
        return self._graph.supported_nodes(device)

    def save(self, path: Path) -> None:
        """Writes an ONNX file, which `load` reads."""
        self._graph.save(os.fsdecode(path))
