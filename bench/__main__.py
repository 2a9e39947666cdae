"""Races Foveal against other runtimes, prints the tables and judges the project's targets."""

import argparse
import datetime
import os
import platform
import re
import sys
from pathlib import Path

from bench import measures, quantization, shapes, tables, zoo
from bench.engines import MAIN_PEERS, TITLES
from bench.measures import Heat
from bench.results import DEFAULT_PATH, Results
from bench.training.race import race_training

MEASURES = (
    "latency",
    "startup",
    "cached",
    "avx2",
    "idle",
    "shapes",
    "size",
    "calls",
    "images",
    "pixels",
    "generated-c",
    *quantization.MEASURES,
    "training",
    "operators",
)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog="With no groups or models, latency covers all the timed groups, and startup (time "
        "and memory) and cached cover the suite. With either, only latency is measured unless "
        "--measures says otherwise. The exit status is 1 if Foveal fails on a model.",
    )
    add = parser.add_argument
    add("-g", "--groups", nargs="+", choices=zoo.GROUPS, default=[])
    add("-m", "--models", nargs="+", choices=zoo.NAMES, default=[], metavar="NAME")
    add("--operators", nargs="+", default=[], metavar="NAME", help="race only these operators")
    add("-e", "--engines", nargs="+", choices=TITLES, default=list(TITLES))
    add("-t", "--threads", nargs="+", type=positive, default=[1, 2], metavar="N")
    add("--measures", nargs="+", choices=MEASURES)
    add("--rounds", type=positive, default=5, help="turns that each engine takes on each model")
    add("--library", type=Path, default=zoo.ROOT / "build" / "release" / "libfoveal.so")
    add("-o", "--output", type=Path, default=DEFAULT_PATH, help="the JSON file to write")
    return parser.parse_args()


def describe_machine() -> dict[str, str]:
    name = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    cores = len(os.sched_getaffinity(0))
    return {
        "CPU": f"{name[1] if name else platform.machine()}, {cores} cores",
        "Date": datetime.date.today().isoformat(),
    }


def measure(args: argparse.Namespace) -> Results:
    results = Results(describe_machine())
    chosen = list(dict.fromkeys([*zoo.members(args.groups), *args.models]))
    implied = ["latency"] * bool(chosen) + ["operators"] * bool(args.operators)
    wanted = args.measures or implied or MEASURES

    def heat(what: str, model: str, threads: int = max(args.threads)) -> Heat:
        print(f"{what}: {model}, threads={threads}", file=sys.stderr)
        # The other peers' converters do not take quantized ONNX files.
        able = ("foveal", *MAIN_PEERS) if model in zoo.FLOAT_ORIGINALS else TITLES
        return Heat(results, model, threads, [name for name in args.engines if name in able])

    if "latency" in wanted:
        for model in zoo.prepare(chosen or zoo.members([*zoo.TIMED_GROUPS, "int8"])):
            for threads in args.threads:
                measures.latency(heat("latency", model, threads), args.rounds)
    for what, take in (("startup", measures.startup), ("cached", measures.cached_startup)):
        if what in wanted:
            for model in zoo.prepare(chosen or zoo.GROUPS["suite"]):
                take(heat(what, model))
    if "idle" in wanted:
        zoo.prepare([measures.IDLE_MODEL])
        measures.idle_core_share(heat("idle", measures.IDLE_MODEL))
    if "foveal" in args.engines:
        if "avx2" in wanted and platform.machine() == "x86_64":
            models = [model for model in measures.AVX2_MODELS if model in chosen or not chosen]
            measures.avx2_peak_share(results, zoo.prepare(models), args.rounds)
        if "shapes" in wanted:
            shapes.measure(results, max(args.threads))
        quantization.measure(results, wanted, chosen, args.threads, args.rounds)
        if "size" in wanted:
            measures.library_size(results, args.library)
        if "calls" in wanted:
            from bench import calls  # It imports Foveal, which a race of the peers does not need.

            calls.call_costs(results, args.library.parent / "bench" / "call_cost")
            calls.fused_lead(results, args.threads)
        if "images" in wanted:
            from bench.images import race_images

            race_images(results, args.threads)
        if "pixels" in wanted:
            from bench.pixels import race_pixels

            race_pixels(results, args.threads)
        if "generated-c" in wanted:
            from bench import generated_c

            generated_c.measure(results)
        if "training" in wanted:
            race_training(results, args.models, max(args.threads), args.rounds)
        if "operators" in wanted:
            # Last, and only now: this loads PyTorch and its threads into the process.
            from bench.operators.measure import race_operators

            race_operators(results, args.operators, args.threads)
    return results


def main() -> int:
    args = parse_arguments()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's own threads spin in a fresh process.
    results = measure(args)
    results.save(args.output)
    print("\n\n".join(filter(None, tables.sections(results).values())))
    return int(any(r.engine == "foveal" and r.value is None for r in results.readings))


if __name__ == "__main__":
    sys.exit(main())
