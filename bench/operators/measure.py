"""Runs the races, small and large."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from threadpoolctl import threadpool_limits

import foveal
from bench.operators import arrays, layers, pointwise, updates
from bench.operators.race import Race, median_time
from bench.results import Measure, Reading, Results

RACES = pointwise.RACES | arrays.RACES | layers.RACES | updates.RACES
# These work on shapes, text, lists, functions or the order of steps.
NOT_NUMERIC = """
    shape rank size text_normalize skip_gram text_features text_predict lsh_projection
    if_ while_loop switch merge partial depend control_depend assert_ tensor_list_from_tensor
    tensor_list_reserve tensor_list_get_item tensor_list_set_item tensor_list_stack vjp
"""
# The side of the inputs, and the seconds of a turn.
SIZES = {Measure.SMALL_OPERATOR: (8, 0.001), Measure.LARGE_OPERATOR: (1024, 0.006)}
ROUNDS = 3


def problem_of(race: Race, calls: dict[str, Callable[[], Any]]) -> str | None:
    try:
        ours, *others = (call() for call in calls.values())
    except foveal.Error as error:
        return str(error)
    return next(filter(None, (race.disagreement(ours, theirs) for theirs in others)), None)


def turns(name: str, measure: Measure, counts: Sequence[int]) -> Iterator[Reading]:
    side, seconds = SIZES[measure]
    calls = RACES[name].engines(name, side)
    problem = problem_of(RACES[name], calls)
    best: dict[str, float] = {}
    for threads in sorted(counts):
        foveal.set_threads(threads)
        torch.set_num_threads(threads)
        with threadpool_limits(threads, "blas"):
            for engine, call in calls.items():
                if engine == "foveal" and problem:
                    yield Reading(measure, name, engine, threads, problem=problem)
                    continue
                time = median_time(call, seconds)
                # PyTorch stalls for milliseconds if one of its threads has no core, so a peer is
                # credited with its time on fewer threads where that is better.
                best[engine] = time if engine == "foveal" else min(time, best.get(engine, time))
                yield Reading(measure, name, engine, threads, best[engine])


def race_operators(results: Results, chosen: Sequence[str], counts: Sequence[int]) -> None:
    numeric = [name for name in foveal.ops.__all__ if name not in NOT_NUMERIC.split()]
    names = chosen or numeric
    if missing := set(names) - RACES.keys():
        raise SystemExit(f"there is no race for: {', '.join(sorted(missing))}")
    results.untimed_operators = len(set(numeric) - set(names))
    print(f"operators: {len(names)}", file=sys.stderr)
    # A round goes through all operators, so that a disturbance spoils only one turn of each.
    rounds: list[list[Reading]] = []
    with torch.inference_mode():
        for _ in range(ROUNDS):
            rounds.append([])
            for name in names:
                for measure, threads in (
                    (Measure.SMALL_OPERATOR, [min(counts)]),
                    (Measure.LARGE_OPERATOR, counts),
                ):
                    rounds[-1] += turns(name, measure, threads)
    # A failure, which has no value, outranks any time.
    results.readings += (
        min(same, key=lambda r: r.value or 0) for same in zip(*rounds, strict=True)
    )
