"""Checks a GPU, compares models on it, and races PyTorch there. Nothing is downloaded."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

# PyTorch comes first, so that both use the cuBLAS and cuDNN that it was built for.
import torch

import foveal
from bench import zoo
from bench.gpu import pytorch
from bench.gpu.jobs import JOBS, Job, Precision
from bench.timing import median_times
from tools.accuracy import TOLERANCE, relative_l2, worst_error

TOLERANCES = {"f32": TOLERANCE, "fast": 3e-2}
# The least time of eager PyTorch over Foveal's, in float32.
TARGETS = {1: 2.0, 32: 1.0}
TURN_SECONDS = 0.2
# A binding is recorded as a graph on its second run.
CHECKED_RUNS = 3
TRAINED_MODELS = ("yunet", "fastestdet")
HEADINGS = (
    "Job",
    "Batch",
    "Precision",
    "Error",
    "Foveal, ms",
    "Eager / Foveal",
    "Graphs / Foveal",
    "Target",
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    parser.add_argument("--device", default="cuda", help="on any other, PyTorch uses the CPU")
    parser.add_argument("-m", "--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--batches", nargs="+", type=int, default=list(TARGETS))
    parser.add_argument("--precisions", nargs="+", choices=TOLERANCES, default=list(TOLERANCES))
    parser.add_argument("--race-only", action="store_true", help="leave out the checks before it")
    return parser.parse_args()


def passes_check(device: str, libraries: str) -> bool:
    print(f"FOVEAL_CUDA_LIBRARIES={libraries} foveal devices --check {device}", flush=True)
    built = Path(foveal.__file__).parents[2] / "foveal"
    command = [built] if built.is_file() else [sys.executable, "-m", "foveal"]
    settings = os.environ | {"FOVEAL_CUDA_LIBRARIES": libraries}
    words = [*map(str, command), "devices", "--check", device]
    return subprocess.run(words, env=settings, check=False).returncode == 0


def agrees_with_the_cpu(name: str, device: str) -> bool:
    path, feed = zoo.model_path(name), zoo.load_feed(name)
    model, expected = foveal.load(path, device=device), foveal.load(path).run(feed)
    error = max(worst_error(model.run(feed), expected) for _ in range(CHECKED_RUNS))
    print(f"{name} differs from the CPU by {error:.1e}: {'ok' if error <= TOLERANCE else 'WRONG'}")
    return error <= TOLERANCE


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def race(name: str, job: Job, batch: int, precision: Precision, device: str) -> bool:
    """Prints a row, and says whether every result was right."""
    peer = torch.device(device if device.startswith("cuda") else "cpu")
    theirs = pytorch.calls(job, peer, precision)
    exact = theirs if precision == "f32" else pytorch.calls(job, peer, "f32")
    expected = exact["eager"]().cpu().numpy()
    try:
        ours = job.prepare(device, precision)
        results = [foveal.to_device(ours(), "cpu") for _ in range(CHECKED_RUNS)]
    except foveal.Error as failure:
        print_row(name, batch, precision, f"FAILED: {failure}")
        return False
    error = max(relative_l2(result, expected) for result in results)
    their_error = max(relative_l2(call().cpu().numpy(), expected) for call in theirs.values())
    if max(error, their_error) > TOLERANCES[precision]:
        print_row(name, batch, precision, f"WRONG: {error:.1e}, and {their_error:.1e} for PyTorch")
        return False

    own, *others = median_times([ours, *theirs.values()], 0, TURN_SECONDS)
    leads = {way: seconds / own for way, seconds in zip(theirs, others, strict=True)}
    verdict = ""
    if precision == "f32" and batch in TARGETS:
        verdict = f"{TARGETS[batch]:g}: {'met' if leads['eager'] >= TARGETS[batch] else 'MISSED'}"
    ratios = (f"{leads[way]:.2f}" if way in leads else "" for way in ("eager", "graph"))
    print_row(name, batch, precision, f"{error:.1e}", f"{1e3 * own:.3f}", *ratios, verdict)
    return True


def main() -> int:
    args = parse_arguments()
    wanted = args.device if ":" in args.device else f"{args.device}:0"
    found = [device for device in foveal.devices() if device.name == wanted]
    if not found:
        reason = foveal.absent_backends().get(wanted.split(":")[0], "`foveal devices` lists them")
        sys.exit(f"There is no device {wanted}: {reason}")
    is_cuda = wanted.startswith("cuda")
    if is_cuda and not torch.cuda.is_available():
        sys.exit(f"PyTorch {torch.__version__} cannot use the GPU")

    passes = []
    if not args.race_only:
        # The check's cases are too small for the libraries, unless they must take them.
        passes += [passes_check(wanted, use) for use in (("never", "always") if is_cuda else ("",))]
        passes += [agrees_with_the_cpu(name, wanted) for name in zoo.prepare(TRAINED_MODELS)]

    pytorch.configure()
    print(f"\n{found[0].description}; PyTorch {torch.__version__}", end="")
    print("\n" if is_cuda else ", on the CPU\n")
    print_row(*HEADINGS)
    print_row(*["---"] * len(HEADINGS))
    for name in args.jobs:
        for batch in args.batches:
            torch.manual_seed(0)
            job = JOBS[name](batch)
            passes += [race(name, job, batch, precision, wanted) for precision in args.precisions]
    return int(not all(passes))


if __name__ == "__main__":
    sys.exit(main())
