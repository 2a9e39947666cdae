"""A model's pickle: its files, and the options that it was loaded with.

Stored pickles name `restore_model` here, so it may never move, and must read every earlier format.
"""

import functools
import os
import pickle
from collections.abc import Callable
from typing import Any, ParamSpec

import foveal
from foveal._errors import UnsupportedError
from foveal._native import Model

FORMAT = 1

Arguments = ParamSpec("Arguments")


class Files(list[tuple[list[str], Any]]):
    """A source for `load`: the model's buffer and then its external data's, each with its names."""


def keeps_options(make: Callable[Arguments, Model]) -> Callable[Arguments, Model]:
    """Notes only the options that are given, so the rest follow the machine that unpickles."""

    @functools.wraps(make)
    def wrapper(*args: Arguments.args, **options: Arguments.kwargs) -> Model:
        model = make(*args, **options)
        model._options = {
            name: os.fsdecode(value) if isinstance(value, os.PathLike) else value
            for name, value in options.items()
            if name not in ("source", "data_dir")
        }
        return model

    return wrapper


def reduce_model(model: Model, protocol: int) -> tuple[Any, ...]:
    wrap = pickle.PickleBuffer if protocol >= 5 else bytes
    files = [(names, wrap(buffer)) for names, buffer in model._files()]
    return restore_model, (FORMAT, {"files": files, "options": model._options})


def restore_model(version: int, state: dict[str, Any]) -> Model:
    check_format(version)
    source: Any = Files(state["files"])
    return foveal.load(source, **state["options"])


def check_format(version: int) -> None:
    if version > FORMAT:
        raise UnsupportedError(
            f"the pickle has format {version}, but Foveal {foveal.__version__} reads up to {FORMAT}"
        )
