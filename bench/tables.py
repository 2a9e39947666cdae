"""Results as Markdown tables, padded so that they read well in a terminal too."""

import textwrap
from collections.abc import Iterator, Sequence
from statistics import geometric_mean

from bench import operators, targets, zoo
from bench.engines import ALL_PEERS, MAIN_PEERS, TITLES
from bench.quantization import targets as quantization_targets
from bench.results import Measure, Results
from bench.training import report as training

# The heading of each measure's table, and the factor from its stored unit to the one shown.
HEADINGS = {
    Measure.LATENCY: ("Latency in ms", 1e3),
    Measure.FIRST_RESULT: ("File to first result in ms", 1e3),
    Measure.FIRST_RESULT_CACHED: ("File to first result with a warm cache, in ms", 1e3),
    Measure.MEMORY: ("Peak memory added, in MB", 1e-6),
    Measure.AVX2_PEAK_SHARE: ("Percent of the AVX2 peak", 100),
    Measure.IDLE_CORE_SHARE: ("Percent of a core at ten runs a second", 100),
    **quantization_targets.HEADINGS,
}


def markdown(rows: Sequence[Sequence[str]], *, numeric: bool = False) -> str:
    """The first row is the header. If `numeric`, columns after the first align to the right."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    right = [numeric and index > 0 for index in range(len(widths))]
    rule = ["-" * (w - 1) + (":" if r else "-") for w, r in zip(widths, right, strict=True)]

    def line(row: Sequence[str]) -> str:
        columns = zip(row, widths, right, strict=True)
        return f"| {' | '.join(c.rjust(w) if r else c.ljust(w) for c, w, r in columns)} |"

    return "\n".join(map(line, [rows[0], rule, *rows[1:]]))


def _figure(value: float | None, scale: float) -> str:
    if value is None:
        return "-"
    return f"{value * scale:.0f}" if value * scale >= 99.95 else f"{value * scale:#.3g}"


def _ratio(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}x"


def _mean(ratios: dict[str, float | None], models: Sequence[str]) -> float | None:
    chosen = [ratios[model] for model in models if model in ratios]
    return geometric_mean(filter(None, chosen)) if chosen and all(chosen) else None


def measure_table(results: Results, measure: Measure, threads: int) -> str:
    heading, scale = HEADINGS[measure]
    values = results.values(measure, threads)
    engines = [engine for engine in TITLES if any(engine in row for row in values.values())]
    rivals: dict[str, Sequence[str]] = {"Lead over the best peer": ALL_PEERS}
    if set(MAIN_PEERS) < set(engines) - {"foveal"}:
        rivals = {"Lead over ORT, OpenVINO": MAIN_PEERS, "Lead over all": ALL_PEERS}
    leads = {
        title: ratios
        for title, peers in rivals.items()
        if (ratios := targets.advantages(results, measure, peers, threads))
    }
    rows = [["Model", *(TITLES[engine] for engine in engines), *leads]]
    for model, row in values.items():
        figures = [_figure(row.get(engine), scale) for engine in engines]
        rows.append([model, *figures, *(_ratio(lead.get(model)) for lead in leads.values())])
    for group, models in zoo.GROUPS.items():
        if leads and len(values.keys() & set(models)) > len(models) // 2:
            means = [_ratio(_mean(lead, models)) for lead in leads.values()]
            rows.append([f"*{group}, geometric mean*", *[""] * len(engines), *means])
    return f"{heading}, {targets.threads_text(threads)}:\n\n{markdown(rows, numeric=True)}"


def operator_table(results: Results) -> str:
    """Foveal's time and its lead over the faster peer, the worst large input first."""
    columns = [
        (
            f"{size}, {targets.threads_text(threads)}",
            results.values(measure, threads),
            targets.advantages(results, measure, operators.PEERS, threads),
        )
        for size, measure in (("Small", Measure.SMALL_OPERATOR), ("Large", Measure.LARGE_OPERATOR))
        for threads in results.thread_counts(measure)
    ]
    if not columns:
        return ""
    names = sorted(columns[-1][2], key=lambda name: min(c[2][name] or 0 for c in columns[1:]))
    rows = [["Operator", *(text for title, *_ in columns for text in (title, "Lead"))]]
    for name in names:
        cells = (
            (_figure(times[name]["foveal"], 1e6), _ratio(leads[name]))
            for _, times, leads in columns
        )
        rows.append([name, *(text for pair in cells for text in pair)])
    means = (_ratio(_mean(leads, names)) for *_, leads in columns)
    rows.append(["*geometric mean*", *(text for mean in means for text in ("", mean))])
    heading = "Microseconds for a call, and the lead over the faster of NumPy and PyTorch"
    return f"{heading}:\n\n{markdown(rows, numeric=True)}"


def image_table(results: Results, measure: Measure, threads: int) -> str:
    """Foveal's time and its lead over OpenCV, with a pair of columns for each size of frame."""
    leads = targets.advantages(results, measure, ["opencv"], threads)
    header, rows = ["Operator"], dict[str, list[str]]()
    for race, times in results.values(measure, threads).items():
        name, size = race.removesuffix(")").split(" (")
        header += [] if size in header else [size, "Lead"]
        rows.setdefault(name, [name]).extend(
            [_figure(times["foveal"], 1e6), _ratio(leads.get(race))]
        )
    heading = f"Microseconds for a call, and the lead over OpenCV, {targets.threads_text(threads)}"
    return f"{heading}:\n\n{markdown([header, *rows.values()], numeric=True)}"


def pixels_table(results: Results) -> str:
    rows = [["Milliseconds", "Threads", "Foveal", "OpenCV, ONNX Runtime", "Lead"]]
    for measure in (Measure.PREPROCESSING, Measure.PIXELS_TO_ANSWERS):
        for threads in results.thread_counts(measure):
            leads = targets.advantages(results, measure, ["opencv"], threads)
            for job, times in results.values(measure, threads).items():
                figures = (_figure(times[engine], 1e3) for engine in ("foveal", "opencv"))
                rows.append([job, str(threads), *figures, _ratio(leads[job])])
    return markdown(rows, numeric=True) if rows[1:] else ""


def generated_c_tables(results: Results) -> str:
    columns = {
        Measure.C_ARENA: ("Arena, bytes", ".0f"),
        Measure.C_ARENA_SHARE: ("Over microTVM's", ".2f"),
        Measure.C_STACK: ("Stack, bytes", ".0f"),
        Measure.C_INSTRUCTIONS: ("Instructions for a multiply-add", ".2f"),
    }
    costs = [["On a Cortex-M4", *(title for title, _ in columns.values())]]
    for model in results.values(Measure.C_ARENA):
        cells = (format(results.values(m)[model]["foveal"], f) for m, (_, f) in columns.items())
        costs.append([model, *cells])
    leads = targets.advantages(results, Measure.C_LATENCY, targets.C_PEERS)
    times = [["On this machine, ms", "Foveal's C", *targets.C_PEERS, "Lead"]]
    for model, row in results.values(Measure.C_LATENCY).items():
        figures = (_figure(row.get(engine), 1e3) for engine in ("foveal", *targets.C_PEERS))
        times.append([model, *figures, _ratio(leads.get(model))])
    return "\n\n".join(markdown(rows, numeric=True) for rows in (costs, times) if rows[1:])


def _problems(results: Results) -> Iterator[list[str]]:
    problems = {(r.model, r.engine): r.problem for r in results.readings if r.problem is not None}
    for (model, engine), problem in problems.items():
        yield [
            model,
            TITLES.get(engine, engine),
            textwrap.shorten(problem, 200).replace("|", r"\|"),
        ]


def _verdicts(results: Results) -> Iterator[list[str]]:
    for verdict in (*targets.judge(results), *quantization_targets.judge(results)):
        status = ("met" if verdict.met else "MISSED") + (
            "" if verdict.complete else " (partial run)"
        )
        yield [verdict.target, verdict.goal, verdict.found, status]


def sections(results: Results) -> dict[str, str]:
    """Every table by name; a table with nothing to show is empty."""
    listings = {
        "problems": [["Model", "Engine", "Why there is no figure"], *_problems(results)],
        "training": training.rows(results),
        "setup": [["Setup", ""], *map(list, results.setup.items())],
        "targets": [["Target", "Goal", "Found", ""], *_verdicts(results)],
    }
    tables = {
        measure.value: "\n\n".join(
            measure_table(results, measure, threads) for threads in results.thread_counts(measure)
        )
        for measure in HEADINGS
    }
    for measure in (Measure.IMAGE_OPERATOR, Measure.IMAGE_CHAIN):
        tables[measure.value] = "\n\n".join(
            image_table(results, measure, threads) for threads in results.thread_counts(measure)
        )
    tables["operators"] = operator_table(results)
    tables["pixels"] = pixels_table(results)
    tables["generated_c"] = generated_c_tables(results)
    return tables | {name: markdown(rows) if rows[1:] else "" for name, rows in listings.items()}
