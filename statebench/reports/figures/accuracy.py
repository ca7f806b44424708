"""Which figures results make: accuracy against length, and against what else programs vary in."""

import dataclasses
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure

from statebench.config.settings import LENGTH_CAP, PlotConfig
from statebench.evaluation.metrics import Prediction, Score, summarise
from statebench.evaluation.store import Generator, Result
from statebench.evaluation.table import Row, rows_of
from statebench.reports import FORMAT_FIGURE, HORIZON_FIGURE
from statebench.reports.figures.charts import Chart, Guides, Point, draw_chart
from statebench.reports.figures.format_grid import format_grid
from statebench.reports.figures.horizon import horizon_figure
from statebench.reports.figures.page import SUFFIXES, plain_text, save_figure
from statebench.reports.floors import solver_results
from statebench.reports.looks import Series
from statebench.reports.qualifiers import qualified
from statebench.reports.reach import learned_seeds
from statebench.reports.series import (
    LEVELS,
    cap_of,
    level_order,
    panel_of,
    panel_order,
    series_of,
)
from statebench.runs.folder import LEARNED
from statebench.tasks.family import Family, family_named

Y_LABELS = {
    "exact": "exact: the whole answer right",
    "variable": "variable: share of the answer's values right",
    "choice": "choice: the right option",
}

_NEVER_LEARNED = f"Never learned: every seed stalled, or has exact < {LEARNED} at the training cap."

#: What made the programs of each (task, variant), where that is known.
Generators = Mapping[tuple[str, str], Generator | None]
#: A program's scores, each at a place on the x axis.
Slicer = Callable[[Result, Prediction, str], Iterator[tuple[float, float]]]


def draw_figures(folder: Path, results: Sequence[Result], plot: PlotConfig) -> None:
    generators = {(result.task, result.variant): result.generator for result in results}
    rows = qualified(rows_of(results))
    charts = {"length": length_chart(rows, generators, plot)}
    charts |= slice_charts(results, plot) if plot.slices else {}
    if (by_live := live_chart(rows, generators, plot)).points:
        charts["live"] = by_live
    for name in {*charts, "depth", "sensitivity", "variables", "filler", "live"}:
        drawn = draw_chart(charts[name]) if name in charts and charts[name].points else None
        _replace_figure(drawn, folder / f"accuracy_vs_{name}")
    _replace_figure(format_grid(rows, plot.metric), folder / FORMAT_FIGURE)
    _replace_figure(horizon_figure(rows), folder / HORIZON_FIGURE)


def _replace_figure(figure: Figure | None, stem: Path) -> None:
    for suffix in SUFFIXES:  # a figure of other results must not stay beside this table
        stem.with_suffix(suffix).unlink(missing_ok=True)
    if figure:
        save_figure(figure, stem)


def length_chart(rows: Sequence[Row], generators: Generators, plot: PlotConfig) -> Chart:
    pooled = [row for row in rows if row.variables == "all" and row.status == "ok"]
    points = []
    guides: dict[str, Guides] = defaultdict(Guides)
    for row in sorted(pooled, key=panel_order):
        if row.metric != plot.metric or row.value is None:
            continue
        points.append(Point(panel_of(row), series_of(row), row.seed, row.length, _score_of(row)))
        generator, ours = generators.get((row.task, row.variant)), guides[panel_of(row)]
        ours.chance = _chance(plot.metric, generator, row.level)
        if "constructed=true" not in row.variant and not row.is_pretrained:
            ours.caps.add(cap_of(row))
        if plot.draws_floor and row.floor is not None:
            ours.floor.setdefault(row.length, row.floor)

    for (panel, series), seeds in learned_seeds(rows).items():
        if not any(seeds.values()):
            guides[panel].unlearned.add(series)

    notes = [_NEVER_LEARNED] if any(each.unlearned for each in guides.values()) else []
    curves = defaultdict(list)
    for row in rows:
        curves[panel_of(row), series_of(row)].append(row)
    if any(row.status != "ok" for row in rows):
        notes.append("Lengths that were not run are listed in results.csv.")
    unit = _unit((generators.get((row.task, row.variant)), row.level) for row in pooled)
    return Chart(unit, Y_LABELS[plot.metric], True, points, guides, " ".join(notes), curves)


def live_chart(rows: Sequence[Row], generators: Generators, plot: PlotConfig) -> Chart:
    """Of the rows that `eval.live` made, with a panel for each length."""
    points, curves = [], defaultdict(list)
    guides: dict[str, Guides] = defaultdict(Guides)
    for row in sorted(rows, key=lambda row: (level_order(row.level), row.length)):
        live = re.search(r"(?:^| )live=(\d+)", row.variant)
        if not live or (row.variables, row.metric) != ("all", plot.metric) or row.value is None:
            continue
        count, generator = int(live[1]), generators.get((row.task, row.variant))
        pooled = dataclasses.replace(row, variant=row.variant.replace(live[0], ""))
        panel, (model, details) = f"{panel_of(pooled)}, length={row.length}", series_of(pooled)
        series = Series(model, (*details, *([f"state={row.state_size}"] if row.state_size else [])))
        points.append(Point(panel, series, row.seed, count, _score_of(row)))
        curves[panel, series].append(row)
        guides[panel].chance = _chance(plot.metric, generator, row.level)
        if plot.draws_floor and row.floor is not None:
            guides[panel].floor.setdefault(count, row.floor)
    note = "state: how many numbers a model holds after its longest training program."
    for (panel, series), own in curves.items():
        if all(row.learned == "no" for row in own):
            guides[panel].unlearned.add(series)
    if any(each.unlearned for each in guides.values()):
        note += f" {_NEVER_LEARNED}"
    return Chart("live variables", Y_LABELS[plot.metric], True, points, guides, note, curves)


def _score_of(row: Row) -> Score:
    return Score(row.value or 0.0, row.n, row.ci_low or 0.0, row.ci_high or 0.0)


def slice_charts(results: Sequence[Result], plot: PlotConfig) -> dict[str, Chart]:
    """Depth and sensitivity over all lengths; the others at the one nearest the cap."""
    results = sorted((result for result in results if result.predictions), key=panel_order)
    if not results:
        return {}
    length = min({r.length for r in results}, key=lambda n: abs(math.log(n / LENGTH_CAP)))
    near_cap = [result for result in results if result.length == length]
    by_variable = dataclasses.replace(plot, metric="variable")
    pooled, single = "All lengths, pooled.", f"At a length of {length:,}."
    charts = {
        "depth": _sliced(results, _by_depth, by_variable, "depth + 1, rounded down", True, pooled),
        "sensitivity": _sliced(results, _by_sensitivity, plot, "sensitivity", True, pooled),
    }
    if len({each.variables for result in near_cap for each in result.predictions}) > 1:
        charts["variables"] = _sliced(near_cap, _by_variables, plot, "variables", False, single)
    if len({result.filler_share for result in near_cap}) > 1:
        lined_up = _join_filler_shares(near_cap)
        charts["filler"] = _sliced(lined_up, _by_filler, plot, "share of filler", False, single)
    attributes = (each.attributes or () for result in near_cap for each in result.predictions)
    for name in set[str]().union(*attributes):
        stem = re.sub(r"\W", "_", name) + ("_" if name in ("length", *charts) else "")
        charts[stem] = _sliced(near_cap, partial(_by, name), plot, plain_text(name), False, single)
    return charts


def _sliced(
    results: Sequence[Result], slicer: Slicer, plot: PlotConfig, axis: str, log: bool, note: str
) -> Chart:
    guides: dict[str, Guides] = defaultdict(Guides)
    for result in results:
        guides[panel_of(result)].chance = _chance(plot.metric, result.generator, result.level)
    if plot.draws_floor:
        for point in _points(solver_results(results, plot.metric), slicer, plot.metric):
            floor = guides[point.panel].floor
            floor[point.x] = max(floor.get(point.x, 0.0), point.score.value)
    points = _points(results, slicer, plot.metric)
    if any(not each.has(plot.metric) for result in results for each in result.predictions):
        note += " Programs with no score, as after a failed or cut-off reply, are left out."
    return Chart(axis, Y_LABELS[plot.metric], log, points, guides, note)


def _points(results: Sequence[Result], slicer: Slicer, metric: str) -> list[Point]:
    scores = defaultdict(list)
    for result in results:
        curve = (result.run, panel_of(result), series_of(result), result.seed)
        for prediction in (each for each in result.predictions if each.has(metric)):
            for x, score in slicer(result, prediction, metric):
                scores[(*curve, x)].append(score)
    return [Point(*key[1:], summarise(each)) for key, each in scores.items()]


def _by_depth(_: Result, prediction: Prediction, __: str) -> Iterator[tuple[float, float]]:
    """A program counts once at each depth, with its share of right variables there."""
    right = defaultdict(list)
    for depth, is_right in zip(prediction.depth, prediction.right, strict=False):
        right[1 << (depth + 1).bit_length() - 1].append(is_right)
    return ((depth, fmean(each)) for depth, each in right.items())


def _by_sensitivity(_: Result, each: Prediction, metric: str) -> Iterator[tuple[float, float]]:
    if each.sensitivity is not None:
        yield 2.0 ** round(math.log2(each.sensitivity)), each.score(metric)


def _by_variables(_: Result, each: Prediction, metric: str) -> Iterator[tuple[float, float]]:
    yield each.variables, each.score(metric)


def _by(name: str, _: Result, each: Prediction, metric: str) -> Iterator[tuple[float, float]]:
    if each.attributes and name in each.attributes:
        yield each.attributes[name], each.score(metric)


def _by_filler(result: Result, each: Prediction, metric: str) -> Iterator[tuple[float, float]]:
    yield result.filler_share, each.score(metric)


def _join_filler_shares(results: Sequence[Result]) -> list[Result]:
    """One variant for each difficulty, over all shares. No filler belongs to every difficulty."""
    pattern = re.compile(r" ?filler=[\d.]+:(\w+)")
    difficulties = {match[1] for r in results if (match := pattern.search(r.variant))}
    return [
        dataclasses.replace(result, variant=f"{pattern.sub('', result.variant)} filler={kind}")
        for result in results
        for kind in pattern.findall(result.variant) or sorted(difficulties)
    ]


def _chance(metric: str, generator: Generator | None, level: str) -> float | None:
    """Of a blind guess. Shortcuts do better, and `plot.floor` draws the best of them."""
    if generator:
        return generator.task.chance(metric)
    return {"exact": 0.0, "choice": 0.2}.get(metric) if level in LEVELS else None


def _unit(tests: Iterable[tuple[Generator | None, str]]) -> str:
    """A table alone does not say what a length counts, unless its level is a published one."""
    units = {
        (known.task if known else family_named() if level in LEVELS else Family).unit
        for known, level in tests
    }
    return units.pop() if len(units) == 1 else Family.unit
