"""Runs silero-vad, magika and rapidocr on both runtimes, and compares their results and times."""

import argparse
import multiprocessing
import os
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from bench.__main__ import describe_machine
from bench.report import MARKED
from bench.switch import worker
from bench.switch.jobs import JOBS, Answer
from bench.tables import markdown
from bench.zoo import ROOT
from tools.files import atomic

SCORE_TOLERANCE = 1e-3
PAUSE_SECONDS = 0.05  # For the other runtime's threads to stop spinning.
KINDS = ("new", "repeated")
PAGE = ROOT / "docs" / "onnxruntime.md"


@dataclass
class Tally:
    # By kind of input, then by round: ONNX Runtime's seconds and Foveal's.
    seconds: dict[str, list[list[float]]] = field(default_factory=lambda: {k: [] for k in KINDS})
    results: int = 0
    differing: int = 0
    score_gap: float = 0.0

    def compare(self, theirs: Answer, ours: Answer) -> None:
        self.results += len(theirs[0])
        if theirs[0] != ours[0]:
            print(f"ONNX Runtime gave {theirs[0]}\nFoveal gave {ours[0]}", file=sys.stderr)
            self.differing += 1
        else:
            gaps = np.abs(np.subtract(theirs[1], ours[1]))
            self.score_gap = float(np.max(gaps, initial=self.score_gap))

    def agrees(self) -> bool:
        return self.results > 0 and self.differing == 0 and self.score_gap <= SCORE_TOLERANCE

    def lead(self, kind: str) -> float:
        return float(np.median([theirs / ours for theirs, ours in self.seconds[kind]]))


def race(
    runtimes: Sequence[ProcessPoolExecutor], name: str, threads: int, args: argparse.Namespace
) -> Tally:
    """In each round, both take inputs that they have never seen, and then the same ones again."""
    job, tally = JOBS[name], Tally()
    for runtime in runtimes:
        runtime.submit(worker.start, name, threads, job.make_input(0)).result()
    for turn in range(args.rounds):
        first = 1 + turn * job.inputs_in_a_round
        inputs = [job.make_input(first + i) for i in range(job.inputs_in_a_round)]
        for kind in KINDS:
            outcomes = {}
            for side in (turn % 2, 1 - turn % 2):
                time.sleep(PAUSE_SECONDS)
                outcomes[side] = runtimes[side].submit(worker.run, inputs, args.cpu_time).result()
            tally.seconds[kind].append([outcomes[side][1] / len(inputs) for side in (0, 1)])
            for pair in zip(outcomes[0][0], outcomes[1][0], strict=True):
                tally.compare(*pair)
    return tally


def row(name: str, threads: int, tally: Tally) -> list[str]:
    cells = [name, str(threads)]
    for kind in KINDS:
        theirs, ours = 1000 * np.mean(tally.seconds[kind], axis=0)
        cells += [f"{theirs:.1f}", f"{ours:.1f}", f"{tally.lead(kind):.2f}x"]
    return [*cells, "same" if tally.agrees() else "DIFFERENT", f"{tally.score_gap:.0e}"]


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m bench.switch",
        description=__doc__,
        epilog="The exit status is 1 if a result differs, or if Foveal is the slower.",
    )
    parser.add_argument("jobs", nargs="*", default=[""], help="how their names start")
    parser.add_argument("-t", "--threads", nargs="+", type=int, default=[1, 2], metavar="N")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    parser.add_argument("--write", action="store_true", help=f"put the table in docs/{PAGE.name}")
    args = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's own threads spin in a fresh process.

    times = [title for kind in KINDS for title in (f"ORT, {kind}", "Foveal", "Lead")]
    rows = [["Package", "Threads", *times, "Results", "Scores within"]]
    passed = True
    fresh = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, fresh, worker.set_up, (False,)) as theirs,
        ProcessPoolExecutor(1, fresh, worker.set_up, (True,)) as ours,
    ):
        for name in (name for name in JOBS if name.startswith(tuple(args.jobs))):
            for threads in args.threads if JOBS[name].takes_threads else [1]:
                print(f"{name}, threads={threads}", file=sys.stderr)
                tally = race((theirs, ours), name, threads, args)
                rows.append(row(name, threads, tally))
                passed &= tally.agrees() and min(map(tally.lead, KINDS)) >= 1
    print(table := markdown(rows, numeric=True))
    if args.write:
        machine = describe_machine()["CPU"]
        text = MARKED.sub(rf"\1\nOn {machine}:\n\n{table}\n\n\3", PAGE.read_text(encoding="utf-8"))
        with atomic(PAGE) as file:
            file.write_text(text, encoding="utf-8")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
