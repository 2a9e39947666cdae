"""`vjp` of every operator, on its cases: against finite differences, and the CPU's float32 kernels
against that."""

import numpy as np
import pytest
from operator_cases import CASES, Arguments, is_float32, operator_named
from test_operators import NAMES

import foveal

STEPS = (1e-6, 1e-8)  # The first may cross a jump.
LARGEST = 1e4  # For a slope or an input beyond it, no step is both short and exact enough.

# Their work has no gradient, and they say so.
WITHOUT_GRADIENT = {"roi_pool", "while_loop"}
# It is differentiated as if it did not round, which test_trainer.py checks.
STRAIGHT_THROUGH = {"fake_quantize"}


def float_results(case, inputs):
    results = case.run(Arguments(tuple(inputs), case.arguments.attributes))
    results = results if isinstance(results, tuple | list) else (results,)
    return [y if isinstance(y, np.ndarray) and y.dtype.kind == "f" else None for y in results]


def gradients(case, point, cotangents):
    """Of the inputs in `point`, by their places."""

    def function(*variables):
        given = dict(enumerate(case.arguments.inputs)) | dict(zip(point, variables, strict=True))
        return operator_named(case.name)(*given.values(), **case.arguments.attributes)

    return foveal.vjp(function, list(point.values()), tuple(cotangents))


def check(case, domain):
    """False if there is nothing to check."""
    generator = np.random.default_rng(0)
    # A little noise moves the point off the ties and kinks that the cases hold on purpose.
    point = {
        i: np.asarray(
            domain(x) + 1e-3 * generator.uniform(0.1, 1, x.shape) * np.where(x >= 1, -1, 1),
            np.float32,
        ).astype(np.float64)
        for i, x in enumerate(case.arguments.inputs)
        if is_float32(x) and x.size > 0
    }

    def results_at(moved):
        return float_results(case, (dict(enumerate(case.arguments.inputs)) | moved).values())

    try:
        centre = results_at(point)
    except foveal.InvalidArgumentError:
        return False  # The noise took an input out of its domain.
    floats = [y for y in centre if y is not None]
    if not point or not floats or not all(y.dtype == np.float64 for y in floats):
        return False
    if not all(np.isfinite(y).all() for y in (*floats, *point.values())):
        return False
    cotangents = [None if y is None else generator.standard_normal(y.shape) for y in centre]

    def total_at(moved):
        pairs = zip(results_at(moved), cotangents, strict=True)
        return sum((y * weight).sum() for y, weight in pairs if weight is not None)

    if total_at(point) != total_at(point):
        return False  # It is random.
    found = gradients(case, point, cotangents)
    if max(np.abs(x).max() for x in (*found, *point.values())) > LARGEST:
        return False
    for (index, x), gradient in zip(point.items(), found, strict=True):
        direction = generator.standard_normal(x.shape)
        slope = pytest.approx(
            (gradient * direction).sum(), abs=1e-4 * (np.linalg.norm(gradient) + 1e-2)
        )
        above, below = (
            np.array([total_at(point | {index: x + sign * step * direction}) for step in STEPS])
            for sign in (1, -1)
        )
        assert slope in list((above - below) / STEPS / 2), f"input {index}"

    def narrow(x):
        return None if x is None else np.asarray(x, np.float32)

    narrowed = gradients(case, {i: narrow(x) for i, x in point.items()}, map(narrow, cotangents))
    for gradient, wide in zip(narrowed, found, strict=True):
        assert np.linalg.norm(gradient - wide) <= 2e-3 * (np.linalg.norm(wide) + 1e-2)
    return True


def check_all(cases):
    return sum(check(case, np.positive) or check(case, np.abs) for case in cases)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in STRAIGHT_THROUGH])
def test_the_gradient_matches_finite_differences(name):
    if name.startswith("tensor_list"):
        pytest.skip("it works on lists")
    cases = [case for case in CASES[name] if case.wrapper(foveal) is foveal]
    if name in WITHOUT_GRADIENT:
        with pytest.raises(foveal.UnsupportedError, match="no gradient for"):
            check_all(cases)
    elif not check_all(cases):
        pytest.skip(f"no case of {name} makes float64 from floats, without chance")
