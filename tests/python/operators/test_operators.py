"""Every operator of the table, on its cases."""

import csv
import importlib
import inspect
import os
import re
from pathlib import Path

import numpy as np
import pytest
from onnx_cases import assert_same
from operator_cases import CASES, REFUSALS, call, each_result, operator_named

import foveal

for path in sorted(Path(__file__).parent.glob("cases_*.py")):
    importlib.import_module(path.stem)

NAMES = [name.rstrip("_") for name in foveal.ops.__all__]
# `vjp` gives these, and test_operator_gradients.py checks them.
OTHER_FAMILIES = {"gradient"}


def numbered(tables):
    return [
        pytest.param(name, entry, id=f"{name}-{index}")
        for name, entries in tables.items()
        for index, entry in enumerate(entries)
    ]


def test_every_operator_has_cases_and_refusals():
    assert set(NAMES) - set(CASES) == set()
    assert set(NAMES) - set(REFUSALS) == set()


def test_every_attribute_is_in_a_case():
    unused = []
    for name in NAMES:
        used = {"out", "accumulate", "name", "device"}
        used.update(*(case.arguments.attributes for case in CASES[name]))
        parameters = inspect.signature(operator_named(name)).parameters.values()
        keywords = {each.name for each in parameters if each.kind == each.KEYWORD_ONLY}
        unused += [f"{name}.{keyword}" for keyword in sorted(keywords - used)]
    assert unused == []


def test_the_table_has_the_whole_catalogue(test_data):
    with (test_data / "operators.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert {row["name"] for row in rows if row["family"] not in OTHER_FAMILIES} <= set(NAMES)


def assert_agrees(case, actual, expected, slack=0):
    if case.grey_levels and np.asarray(expected).dtype == np.uint8:
        assert actual.shape == expected.shape
        is_near = np.abs(actual.astype(int) - expected) <= case.grey_levels
        expected = np.where(is_near, actual, expected)
    assert_same(actual, expected, rtol=1e-4 + slack, atol=case.atol + slack)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, on NaN and on empty means.
@pytest.mark.parametrize(("name", "case"), numbered(CASES))
def test_agrees_with_its_oracle(name, case):
    for variant, arguments, expected in case.variants():
        try:
            assert_agrees(case, case.run(arguments), expected, 2e-3 if variant == "float16" else 0)
        except (AssertionError, foveal.Error) as error:
            error.add_note(f"{name}, {variant} variant")
            raise


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", NAMES)
def test_takes_tensors_on_a_device(name, build_folder, monkeypatch):
    """The first case on the example's NPU, or every case on FOVEAL_TEST_DEVICE."""
    monkeypatch.setenv("FOVEAL_BACKEND_PATH", str(build_folder / "examples"))
    device = os.environ.get("FOVEAL_TEST_DEVICE", "toy")

    def there_and_back(*inputs, **attributes):
        moved = call(*inputs, **attributes).mapped(lambda _, x: foveal.to_device(x, device))
        results = moved.to(operator_named(name))
        return each_result(
            results, lambda y: y.numpy() if isinstance(y, foveal.DeviceTensor) else y
        )

    for case in CASES[name][: 1 if device == "toy" else None]:
        actual = case.arguments.to(case.wrapper(there_and_back))
        assert_agrees(case, actual, case.arguments.to(case.oracle))


@pytest.mark.parametrize(("name", "refusal"), numbered(REFUSALS))
def test_refuses_by_name(name, refusal):
    with pytest.raises(foveal.Error, match=re.escape(refusal.word)) as caught:
        refusal.arguments.to(operator_named(name))
    assert name in str(caught.value)


@pytest.mark.parametrize("name", NAMES)
def test_refuses_unknown_and_mistyped_attributes(name):
    given = CASES[name][0].arguments
    parameters = inspect.signature(operator_named(name)).parameters.values()
    keywords = {each.name for each in parameters if each.kind == each.KEYWORD_ONLY}
    for keyword in sorted(
        keywords - {"out", "accumulate", "name", "device"} | {"no_such_attribute"}
    ):
        wrong = call(*given.inputs, **given.attributes | {keyword: "nonsense"})
        with pytest.raises(foveal.Error, match=f"'{keyword}'"):
            wrong.to(operator_named(name))


@pytest.mark.parametrize("name", NAMES)
def test_survives_inputs_of_any_rank_and_extreme_attributes(name):
    """Each call gives a result or an error; none crashes or hangs."""
    given = CASES[name][0].arguments
    trials = [
        given.mapped(lambda i, x, index=index, change=change: change(x) if i == index else x)
        for index in range(len(given.inputs))
        for change in (
            lambda x: x.flat[0:1].reshape(()),
            lambda x: x.reshape(-1),
            lambda x: x[None],
            lambda x: x[..., :0] if x.ndim else x,
            lambda x: x.real.astype(np.int8 if x.dtype.kind == "f" else np.float32),
        )
    ]
    for each in inspect.signature(operator_named(name)).parameters.values():
        value = given.attributes.get(each.name, each.default)
        if each.kind == each.KEYWORD_ONLY and isinstance(value, int | tuple | list):
            trials += [
                call(*given.inputs, **given.attributes | {each.name: extreme})
                for extreme in (-(2**63), -1, 0, 2**63 - 1)
            ]
    for arguments in trials:
        try:
            arguments.to(operator_named(name))
        except foveal.Error as error:
            assert name in str(error) or any(map(callable, given.attributes.values()))
