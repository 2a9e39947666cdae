"""Runs the races, small and large."""

import sys
from collections.abc import Iterator, Sequence

import torch
from threadpoolctl import threadpool_limits

import foveal
from bench.operators import arrays, layers, pointwise
from bench.operators.race import Race, best_times
from bench.results import Measure, Reading, Results

RACES = pointwise.RACES | arrays.RACES | layers.RACES
# These work on shapes, text, lists or the order of steps.
NOT_NUMERIC = """
    shape rank size text_normalize skip_gram text_features text_predict lsh_projection
    if_ while_loop switch merge partial depend control_depend assert_ tensor_list_from_tensor
    tensor_list_reserve tensor_list_get_item tensor_list_set_item tensor_list_stack
"""
# The side of the inputs, and the seconds of a turn.
SIZES = {Measure.SMALL_OPERATOR: (8, 0.001), Measure.LARGE_OPERATOR: (1024, 0.006)}
ROUNDS = 3


def readings(name: str, race: Race, measure: Measure, counts: Sequence[int]) -> Iterator[Reading]:
    side, seconds = SIZES[measure]
    calls = race.engines(name, side)
    problem = None
    try:
        ours, *others = (call() for call in calls.values())
        for theirs in others:
            problem = problem or race.disagreement(ours, theirs)
    except foveal.Error as error:
        problem = str(error)
    if problem:
        del calls["foveal"]
    for threads in counts:
        foveal.set_threads(threads)
        torch.set_num_threads(threads)
        with threadpool_limits(threads, "blas"):
            for engine, value in best_times(calls, seconds, ROUNDS).items():
                yield Reading(measure, name, engine, threads, value)
        if problem:
            yield Reading(measure, name, "foveal", threads, problem=problem)


def race_operators(results: Results, chosen: Sequence[str], counts: Sequence[int]) -> None:
    numeric = [name for name in foveal.ops.__all__ if name not in NOT_NUMERIC.split()]
    names = chosen or numeric
    if missing := set(names) - RACES.keys():
        raise SystemExit(f"there is no race for: {', '.join(sorted(missing))}")
    results.untimed_operators = len(set(numeric) - set(names))
    print(f"operators: {len(names)}", file=sys.stderr)
    with torch.inference_mode():
        for name in names:
            results.readings += readings(name, RACES[name], Measure.SMALL_OPERATOR, [max(counts)])
            results.readings += readings(name, RACES[name], Measure.LARGE_OPERATOR, counts)
