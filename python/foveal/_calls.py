"""Operators as Python objects: those of the library's table, and functions of them."""

import functools
import inspect
import json
import keyword
from collections.abc import Callable
from typing import Any

from foveal import _native
from foveal._errors import InvalidArgumentError
from foveal._types import Constant, Port

Description = dict[str, Any]

_KEYWORD_SETS_KEPT = 64


class Operator(_native.Operator):
    """Takes tensors by position and attributes by keyword.

    `out` names the arrays that receive the results, and `accumulate=(alpha, beta)` makes that
    `out = alpha * result + beta * out`. `device` says where it runs: by default where its
    tensors lie. On symbols, a call adds a node to their graph.
    """

    __name__: str

    def __repr__(self) -> str:
        return f"<foveal operator {self.__name__}>"


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def describe(name: str) -> Description:
    """The table's entry, with each default as Python would write it."""
    description: Description = json.loads(_native.describe_operator(name))
    forms: dict[str, Any] = {"flag": bool, "number": float, "integers": tuple, "numbers": tuple}
    for attribute in description["attributes"]:
        if attribute["default"] is not None and attribute["kind"] in forms:
            attribute["default"] = forms[attribute["kind"]](attribute["default"])
    return description


def signature_of(description: Description) -> inspect.Signature:
    parameter = inspect.Parameter
    parameters = []
    for tensor in description["inputs"]:
        kind = parameter.VAR_POSITIONAL if tensor["arity"] == "many" else parameter.POSITIONAL_ONLY
        default = None if tensor["arity"] == "optional" else parameter.empty
        parameters.append(parameter(python_name(tensor["name"]), kind, default=default))
    for attribute in description["attributes"]:
        default = parameter.empty if attribute["is_required"] else attribute["default"]
        parameters.append(parameter(attribute["name"], parameter.KEYWORD_ONLY, default=default))
    extras = ("out", "accumulate", "name", "device")
    parameters += [parameter(name, parameter.KEYWORD_ONLY, default=None) for name in extras]
    # An input may share its name with an attribute that says the same, which Python forbids.
    taken = {each.name for each in parameters if each.kind == parameter.KEYWORD_ONLY}
    return inspect.Signature(
        [
            each.replace(name=f"{each.name}_tensor")
            if each.kind != parameter.KEYWORD_ONLY and each.name in taken
            else each
            for each in parameters
        ]
    )


class TableOperator(Operator):
    def __init__(self, name: str) -> None:
        self._description = describe(name)
        inputs, outputs = self._description["inputs"], self._description["outputs"]
        super().__init__(
            name,
            is_function=False,
            list_inputs=[tensor["is_list"] for tensor in inputs],
            many_from=len(inputs) - 1 if inputs and inputs[-1]["arity"] == "many" else -1,
            gives_many=outputs[-1]["arity"] == "many",
        )
        self.__name__ = python_name(name)
        self.__doc__ = self._description["doc"]

    @property
    def __signature__(self) -> inspect.Signature:
        return signature_of(self._description)


class Fused(Operator):
    def __init__(self, function: Callable[..., Any], name: str) -> None:
        super().__init__(name, is_function=True)
        functools.update_wrapper(self, function, updated=())
        self.__name__ = name
        self._function = function

        @functools.lru_cache(_KEYWORD_SETS_KEPT, typed=True)
        def with_keywords(**keywords: Any) -> Fused:
            return Fused(functools.partial(function, **keywords), name)

        self._with_keywords = with_keywords

    def _trace(self, *symbols: _native.Symbol | None) -> tuple[Any, ...]:
        results = self._function(*symbols)
        if results is None:
            raise InvalidArgumentError(f"{self.__name__}: the function gave no results")
        return tuple(results) if isinstance(results, tuple | list) else (results,)


def fuse(function: Callable[..., Any]) -> Operator:
    """Makes one operator of a function of operators, which then runs as one plan.

    It is traced once for each set of types and shapes: it gets symbols for what is passed by
    position. What is passed by keyword comes as it is, and each new value traces it again.
    """
    return Fused(function, getattr(function, "__name__", "function"))


def constant(tensor: Any) -> Any:
    """Marks an input of `plan` whose numbers become part of it, so that they are packed once."""
    return Constant(tensor)


def as_operator(operator: Callable[..., Any]) -> Operator:
    return operator if isinstance(operator, Operator) else fuse(operator)


def plan(operator: Callable[..., Any], /, *inputs: Any, **attributes: Any) -> _native.Plan:
    """Compiles a call for the types, shapes and strides of its arguments.

    A `TensorType` may stand for an array. With `in_place=True`, outputs may overlap inputs.
    """
    return as_operator(operator)._plan(*inputs, **attributes)


def infer(
    operator: Callable[..., Any], /, *inputs: Any, **attributes: Any
) -> Port | tuple[Port, ...]:
    """The type and shape of each result of a call, without running it.

    A `TensorType` may stand for an array. An extent that depends on data is `None`.
    """
    return as_operator(operator)._infer(*inputs, **attributes)
