"""Compares Foveal with ONNX Runtime on models that are too large for the test suite."""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import foveal
from bench import zoo
from bench.zoo import Tensors, feeds
from tools.accuracy import TOLERANCE, worst_error
from tools.reference import open_session, run_session

Runner = Callable[[Tensors], Tensors]
# Runs Foveal and the reference from a model's feed, and yields each case's title and error.
Scenario = Callable[[Runner, Runner, Tensors], Iterator[tuple[str, float]]]

DECODE_STEPS = 8


def single_run(ours: Runner, theirs: Runner, feed: Tensors) -> Iterator[tuple[str, float]]:
    yield "its feed", worst_error(ours(feed), theirs(feed))


def padded_batches(ours: Runner, theirs: Runner, _: Tensors) -> Iterator[tuple[str, float]]:
    for batch, length in ((1, 128), (1, 2), (3, 37), (2, 512), (1, 128)):
        feed = feeds.bert_tokens(batch, length)
        for row in range(1, batch):
            feed["attention_mask"][row, length // (row + 1) :] = 0
        yield f"{batch} x {length} tokens", worst_error(ours(feed), theirs(feed))


def decoding(ours: Runner, theirs: Runner, prompt: Tensors) -> Iterator[tuple[str, float]]:
    """Each runtime goes on from its own cache, so errors add up as they would in use."""
    pair = {name: np.concatenate([array, array[:, ::-1]]) for name, array in prompt.items()}
    for start in (prompt, pair):
        our_feed = their_feed = start
        for step in range(DECODE_STEPS):
            actual, expected = ours(our_feed), theirs(their_feed)
            yield f"batch {len(start['input_ids'])}, step {step}", worst_error(actual, expected)
            our_feed, their_feed = (
                feeds.next_token(our_feed, actual),
                feeds.next_token(their_feed, expected),
            )


SCENARIOS: dict[str, Scenario] = {"minilm": padded_batches, "distilgpt2": decoding}


def check(name: str, device: str) -> bool:
    path = zoo.model_path(name)
    reference = partial(run_session, open_session(path))
    scenario = SCENARIOS.get(name, single_run)
    agrees = True
    try:
        model, feed = foveal.load(path, device=device), zoo.load_feed(name)
        if device not in ("cpu", "reference"):
            report = model.inspect({port: array.shape for port, array in feed.items()})
            places = [step["device"] for step in report["placement"]["steps"]]
            print(f"{name:<21}{places.count('cpu')} of {len(places)} steps fall back to the CPU")
        for case, error in scenario(model.run, reference, feed):
            verdict = "ok" if error <= TOLERANCE else "WRONG"
            print(f"{name:<21}{case:<18}{error:>8.1e}  {verdict}", flush=True)
            agrees &= error <= TOLERANCE
    except foveal.Error as failure:
        print(f"{name:<21}FAILED: {failure}", flush=True)
        return False
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.check", description=__doc__)
    parser.add_argument("-g", "--groups", nargs="+", choices=zoo.GROUPS, default=[])
    parser.add_argument("-m", "--models", nargs="+", choices=zoo.NAMES, default=[], metavar="NAME")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    names = zoo.prepare([*zoo.members(args.groups), *args.models] or zoo.GROUPS["large"])
    failed = [name for name in names if not check(name, args.device)]
    print(f"{len(names) - len(failed)} of {len(names)} models agree to {TOLERANCE:g} (relative L2)")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
