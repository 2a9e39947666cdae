"""Writes the files that follow from the operator table: Python stubs, C++ functions and the page.

Run it after changing the table, with the package that was built from it on the path.
"""

import itertools
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from foveal import _native
from foveal._calls import Description, describe, python_name, signature_of
from tools.files import atomic

ROOT = Path(__file__).parents[1]
NOTICE = "Written by `python -m tools.operator_files` from the table in src/library."
WIDTH = 100

# By kind of attribute.
PYTHON_TYPES = {
    "integer": "int",
    "flag": "bool",
    "number": "float",
    "choice": "str",
    "dtype": "DTypeLike",
    "integers": "_Integers",
    "numbers": "_Numbers",
    "graph": "Callable[..., Any]",
}
CPP_TYPES = {
    "integer": "std::optional<int64_t>",
    "flag": "std::optional<bool>",
    "number": "std::optional<double>",
    "choice": "const char*",
    "dtype": "std::optional<foveal_dtype>",
    "integers": "Values<int64_t>",
    "numbers": "Values<double>",
    "graph": "std::optional<Operator>",
}
CPP_RESERVED = {"assert", "default", "if", "signed", "switch"}


def wrapped(text: str, indent: str, further: str | None = None) -> list[str]:
    return textwrap.wrap(
        text,
        WIDTH,
        initial_indent=indent,
        subsequent_indent=indent if further is None else further,
        break_on_hyphens=False,
    )


def listed(head: str, items: Sequence[str], tail: str) -> Iterator[str]:
    """`head`, the items between commas, and `tail`, in lines that break only between items."""
    indent = " " * (len(head) - len(head.lstrip()) + 4)
    text = ", ".join(item.replace(" ", "\0") for item in items) + tail.replace(" ", "\0")
    lines = textwrap.wrap(text, WIDTH, initial_indent=head, subsequent_indent=indent)
    if len(head) + len(text.split(" ")[0]) > WIDTH:
        lines = [head.rstrip(), *wrapped(text, indent)]
    return (line.replace("\0", " ") for line in lines)


def python_stub(operator: Description) -> Iterator[str]:
    kinds = {attribute["name"]: attribute["kind"] for attribute in operator["attributes"]}
    annotations = {name: PYTHON_TYPES[kind] for name, kind in kinds.items()}
    annotations |= {"accumulate": "_Factors", "name": "str", "device": "str"}
    positional, keywords = [], []
    star = "*"
    for name, parameter in signature_of(operator).parameters.items():
        annotation = annotations.get(name, "Any")
        if parameter.default is None and annotation != "Any":
            annotation += " | None"
        text = f"{name}: {annotation}" + ("" if parameter.default is parameter.empty else " = ...")
        if parameter.kind == parameter.VAR_POSITIONAL:
            star += text
        elif parameter.kind == parameter.KEYWORD_ONLY:
            keywords.append(text)
        else:
            positional.append(text)
    parameters = [*positional, *["/"] * bool(positional), star, *keywords]
    yield from listed(f"def {python_name(operator['name'])}(", parameters, ") -> Any:")
    yield from wrapped('"""' + operator["doc"].replace('"', r"\"") + '"""', "    ")


def python_stubs(operators: Sequence[Description]) -> Iterator[str]:
    yield f"# {NOTICE}"
    yield textwrap.dedent("""\
        # fmt: off

        from collections.abc import Callable, Sequence
        from typing import Any, TypeAlias

        from numpy.typing import DTypeLike

        _Integers: TypeAlias = int | Sequence[int]
        _Numbers: TypeAlias = float | Sequence[float]
        _Factors: TypeAlias = tuple[float, float]
        """)
    names = sorted(f'"{python_name(operator["name"])}"' for operator in operators)
    yield from listed("__all__ = [", names, "]")
    for operator in operators:
        yield ""
        yield from python_stub(operator)


def cpp_name(name: str) -> str:
    return f"{name}_" if name in CPP_RESERVED else name


def cpp_function(operator: Description) -> Iterator[str]:
    options = operator["name"].title().replace("_", "") + "Options"
    gives_one = [output["arity"] for output in operator["outputs"]] == ["one"]
    yield f"struct {options} {{"
    for attribute in operator["attributes"]:
        yield f"  {CPP_TYPES[attribute['kind']]} {cpp_name(attribute['name'])} = {{}};"
    yield f"  {'Operand' if gives_one else 'std::vector<Operand>'} out = {{}};"
    yield "  Accumulation accumulate = {1, 0};"
    yield "  const char* device = {};"
    yield "};"

    forms = {"one": "Input {}", "optional": "Input {} = {{}}", "many": "List<Operand> {} = {{}}"}
    inputs = [(cpp_name(tensor["name"]), tensor["arity"]) for tensor in operator["inputs"]]
    parameters = [forms[arity].format(name) for name, arity in inputs]
    operands = "{" + ", ".join(name for name, arity in inputs if arity != "many") + "}"
    if inputs and inputs[-1][1] == "many":
        operands = f"detail::joined({operands}, {inputs[-1][0]})"
    names = [attribute["name"] for attribute in operator["attributes"]]
    attributes = [f'{{"{name}", given.{cpp_name(name)}}}' for name in names] or [""]
    attributes[0] = "{" + attributes[0]
    attributes[-1] += "}"

    result, call = ("Value", "call_one") if gives_one else ("std::vector<Value>", "call")
    yield from wrapped(operator["doc"], "/// ")
    head = f"inline {result} {cpp_name(operator['name'])}("
    yield from listed(head, [*parameters, f"const {options}& given = {{}}"], ") {")
    yield f'  static const Operator op("{operator["name"]}");'
    common = "detail::options_of(given.out, given.accumulate, given.device)"
    arguments = [operands, *attributes, common]
    yield from listed(f"  return op.{call}(", arguments, ");")
    yield "}"


def cpp_header(operators: Sequence[Description]) -> Iterator[str]:
    yield "// A named function for each operator. docs/operators.md has the attributes' defaults."
    yield f"// {NOTICE}"
    yield textwrap.dedent("""\
        // clang-format off
        #pragma once

        #include "foveal/calls.hpp"

        namespace foveal {
        inline namespace v1 {
        namespace ops {

        using Input = const Operand&;""")
    for operator in operators:
        yield ""
        yield from cpp_function(operator)
    yield "\n}  // namespace ops\n}  // namespace v1\n}  // namespace foveal"


def tensors_text(tensors: Iterable[dict[str, Any]]) -> str:
    marks = {"one": "", "optional": "?", "many": "..."}
    return ", ".join(
        tensor["name"] + "[]" * tensor["is_list"] + marks[tensor["arity"]] + tensor["flag"]
        for tensor in tensors
    )


def attribute_text(attribute: dict[str, Any]) -> str:
    name, default = attribute["name"], attribute["default"]
    if attribute["kind"] == "choice":
        return f"`{name}`: {', '.join(attribute['choices'])}"
    if default is None:
        return f"**`{name}`**" if attribute["is_required"] else f"`{name}`"
    values = default if isinstance(default, tuple) else (default,)
    shown = ", ".join(f"{value:g}" if isinstance(value, float) else str(value) for value in values)
    return f"`{name}={shown if len(values) == 1 else f'({shown})'}`"


def reference_page(operators: Sequence[Description]) -> Iterator[str]:
    yield f"<!-- {NOTICE} -->"
    yield textwrap.dedent("""
        # Operators

        [Calling operators](calls.md) shows their use. A name that a language reserves takes a
        trailing underscore there.

        | Mark | Meaning |
        | --- | --- |
        | `bias?` | An input that may be left out |
        | `mask?flag` | An output that the attribute `flag` asks for |
        | `parts...` | Any number of tensors |
        | `list[]` | A list of tensors |
        | `axis=0` | An attribute and its default. Of choices, the first is the default |
        | **`shape`** | An attribute that must be given |""")
    for family, members in itertools.groupby(operators, lambda operator: operator["family"]):
        yield f"\n## {family}\n\n| Operator | Attributes | Meaning |\n| --- | --- | --- |"
        for operator in members:
            inputs, outputs = tensors_text(operator["inputs"]), tensors_text(operator["outputs"])
            attributes = "; ".join(map(attribute_text, operator["attributes"]))
            meaning = operator["doc"].translate({ord(mark): f"\\{mark}" for mark in "*|<"})
            yield f"| `{operator['name']}({inputs}) -> {outputs}` | {attributes} | {meaning} |"


def contents() -> dict[str, str]:
    """The text of each file, by its path in the checkout."""
    operators = [describe(name) for name in _native.operator_names()]
    writers = {
        "docs/operators.md": reference_page,
        "include/foveal/ops.hpp": cpp_header,
        "python/foveal/ops.pyi": python_stubs,
    }
    return {path: "\n".join(write(operators)) + "\n" for path, write in writers.items()}


def main() -> None:
    for path, text in contents().items():
        with atomic(ROOT / path) as scratch:
            scratch.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
