"""Soaks a model, forks, grows graphs and images tenfold, and goes past the limits."""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnx.parser
from PIL import Image

import foveal
from bench.probe import status_bytes
from tools import stress_models
from tools.soak import Soak

RUNS = 100_000
FORKS = 1_000
MOST_LEAKED_BYTES = 4 << 20
# For ten times the work. Caches and sorting account for the rest.
MOST_GROWTH = 15
MEMORY_CAP = 1 << 30

# A line of the report, and whether it meets its target.
Findings = Iterator[tuple[str, bool]]
Job = Callable[[], object]


def soak(folder: Path) -> Findings:
    subject = Soak(folder)
    wrong, resident = 0, []
    for tenth in range(10):
        wrong += subject.wrong_answers(RUNS // 10, seed=tenth)
        resident.append(status_bytes("VmRSS"))
    yield f"{RUNS} runs: {wrong} wrong answers", wrong == 0
    sizes = ", ".join(f"{size / 1e6:.1f}" for size in resident)
    yield f"MB after each tenth: {sizes}", resident[-1] - resident[1] < MOST_LEAKED_BYTES
    failed = subject.failed_forks(FORKS)
    yield f"{FORKS} forks: {failed} hung or failed", failed == 0


def first_run(path: Path, side: int = 8) -> None:
    model = foveal.load(path, threads=1)
    open_extents = {"batch": 1, "height": side, "width": side}
    shape = [open_extents.get(str(extent), extent) for extent in model.inputs[0].shape or ()]
    model.run({"x": np.ones(np.array(shape, int), np.float32)})


def prepare_photo(path: Path) -> None:
    foveal.set_threads(1)
    foveal.Preprocess(size=(224, 224), interpolation="antialias")(foveal.read_image(path))


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int
    error: str


def _cost(job: Job, warm_up: Job, cap: int, turns: int) -> Cost:
    warm_up()
    if cap:
        resource.setrlimit(resource.RLIMIT_AS, (status_bytes("VmSize") + cap,) * 2)
    resident, costs = status_bytes("VmRSS"), []
    for _ in range(turns):
        start, error = time.thread_time(), ""
        try:
            job()
        except foveal.Error as failure:
            error = str(failure)
        costs.append(Cost(time.thread_time() - start, status_bytes("VmHWM") - resident, error))
    return costs[0]._replace(seconds=min(costs).seconds)


def cost(job: Job, warm_up: Job = int, cap: int = 0, turns: int = 1) -> Cost:
    """In a fresh process: the first turn's memory, and the CPU time of the quickest turn, since on
    a virtual machine the price of a new page varies tenfold."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_cost, job, warm_up, cap, turns).result()


def saved(folder: Path, model: onnx.ModelProto) -> Path:
    with tempfile.NamedTemporaryFile(dir=folder, suffix=".onnx", delete=False) as file:
        file.write(model.SerializeToString())
    return Path(file.name)


def growth(folder: Path) -> Findings:
    def graph(build: Callable[[int], Any], size: int) -> Callable[[float], Job]:
        return lambda scale: partial(first_run, saved(folder, build(max(1, int(size * scale)))))

    def cnn(scale: float) -> Job:
        path = saved(folder, stress_models.residual_blocks(4))
        return partial(first_run, path, int(640 * scale**0.5))

    def photo(suffix: str, scale: float) -> Job:
        path = folder / f"{scale}{suffix}"
        side = int(3000 * scale**0.5)
        Image.radial_gradient("L").convert("RGB").resize((side, side)).save(path)
        return partial(prepare_photo, path)

    cases: dict[str, Callable[[float], Job]] = {
        "a chain of 5,000 nodes": graph(stress_models.chain, 5000),
        "1,000 branches": graph(stress_models.fan, 1000),
        "500 residual blocks": graph(stress_models.residual_blocks, 500),
        "a CNN on 640 x 640": cnn,
        "a JPEG of 9 megapixels": partial(photo, ".jpg"),
        "a PNG of 9 megapixels": partial(photo, ".png"),
    }
    for title, job_at in cases.items():
        usual, tenfold = (cost(job_at(scale), job_at(0.01), turns=5) for scale in (1, 10))
        slower, larger = tenfold.seconds / usual.seconds, tenfold.peak_bytes / usual.peak_bytes
        error = usual.error or tenfold.error
        line = f"ten times {title}: {slower:.1f}x the time, {larger:.1f}x the memory {error}"
        yield line, max(slower, larger) <= MOST_GROWTH and not error


def refusals(folder: Path) -> Findings:
    def expanded(shape: list[int]) -> Path:
        text = f"""<ir_version: 10, opset_import: ["": 18]> g (float[1] x) => (y) {{
            shape = Constant <value_ints = {shape}> ()  y = Expand(x, shape) }}"""
        return saved(folder, onnx.parser.parse_model(text))

    Image.new("1", (20_000, 20_000)).save(folder / "vast.png")
    models = {
        "tensor_bytes": expanded([2**20, 2**20]),
        "rank": expanded([1] * 13),
        "nodes": saved(folder, stress_models.chain(foveal.limit("nodes") + 1)),
        "nesting": saved(folder, stress_models.nested_branches(1000)),
    }
    jobs: dict[str, Job] = {name: partial(first_run, path) for name, path in models.items()}
    jobs["pixels"] = partial(prepare_photo, folder / "vast.png")
    for name, job in jobs.items():
        seconds, peak, error = cost(job, cap=MEMORY_CAP)
        line = f"past {name}: {seconds * 1e3:.0f} ms, {peak / 1e6:.0f} MB: {error[-70:]}"
        yield line, seconds < 1 and ("limit" in error or "at most" in error)


def main() -> int:
    parts = {"soak": soak, "growth": growth, "refusals": refusals}
    misses = 0
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            for line, is_met in parts[name](Path(folder)):
                print(f"{'ok' if is_met else 'MISSED':<8}{line}", flush=True)
                misses += not is_met
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
