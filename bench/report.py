"""Writes results files into the performance pages: their tables, and a chart.

A page marks the place of each table with a pair of lines such as `<!-- bench:latency -->` and
`<!-- /bench -->`, and whatever stands between them is replaced.
"""

import argparse
import functools
import re
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from bench import tables, targets, zoo
from bench.engines import MAIN_PEERS
from bench.results import DEFAULT_PATH, Measure, Results
from tools.files import atomic

MARKED = re.compile(r"(<!-- bench:(\w+) -->\n).*?(<!-- /bench -->)", re.DOTALL)


def fill_page(text: str, results: Results) -> str:
    sections = tables.sections(results)
    if unknown := {match[2] for match in MARKED.finditer(text)} - sections.keys():
        raise SystemExit(f"no table is called {min(unknown)}; there are: {', '.join(sections)}")
    return MARKED.sub(lambda match: f"{match[1]}\n{sections[match[2]]}\n\n{match[3]}", text)


def draw_chart(results: Results, path: Path) -> None:
    """A bar for each model and thread count: Foveal's speed over the faster main peer's."""
    timed = results.values(Measure.LATENCY)
    models = [model for model in zoo.members([*zoo.TIMED_GROUPS, "int8"]) if model in timed]
    counts = results.thread_counts(Measure.LATENCY)
    figure = Figure(figsize=(8, 1.2 + 0.16 * len(models) * len(counts)), layout="constrained")
    axes = figure.subplots()
    height = 0.8 / len(counts)
    for index, threads in enumerate(counts):
        leads = targets.advantages(results, Measure.LATENCY, MAIN_PEERS, threads)
        bars = axes.barh(
            np.arange(len(models)) + (index + 0.5) * height - 0.4,
            [leads.get(model) or 0.0 for model in models],
            height,
            label=targets.threads_text(threads),
        )
        axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=7)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(range(len(models)), models)
    axes.set_ylim(len(models) - 0.4, -0.6)
    axes.set_xlabel("Foveal's speed over the faster of ONNX Runtime and OpenVINO")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(counts), frameon=False)
    # With a fixed salt and no date, the same results give the same file.
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "foveal"}), atomic(path) as file:
        figure.savefig(file, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.report", description=__doc__)
    parser.add_argument("results", nargs="*", type=Path, default=[DEFAULT_PATH])
    parser.add_argument("--docs", type=Path, default=zoo.ROOT / "docs")
    args = parser.parse_args()
    results = functools.reduce(Results.updated, map(Results.load, args.results))
    for page in args.docs.glob("*performance.md"):
        text = fill_page(page.read_text(encoding="utf-8"), results)
        with atomic(page) as file:
            file.write_text(text, encoding="utf-8")
    if results.select(Measure.LATENCY):
        draw_chart(results, args.docs / "performance.svg")


if __name__ == "__main__":
    main()
