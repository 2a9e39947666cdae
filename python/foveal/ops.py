"""The operators: tensors by position, attributes by keyword. docs/operators.md lists them."""

from foveal import _calls, _native

_table_names = {_calls.python_name(name): name for name in _native.operator_names()}

__all__ = list(_table_names)


def __getattr__(name: str) -> _calls.Operator:
    # Each is made when it is first used, which keeps the import quick.
    if name not in _table_names:
        raise AttributeError(f"there is no operator {name!r}")
    operator = globals()[name] = _calls.TableOperator(_table_names[name])
    return operator


def __dir__() -> list[str]:
    return __all__
