"""Drawing accuracy against something: one panel a test, one colour a model."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from statebench.evaluation.metrics import Score
from statebench.evaluation.table import Row
from statebench.reports.figures.lines import Curve, draw_curves
from statebench.reports.figures.page import Style, finish, label_panel, new_figure, powers_of_two
from statebench.reports.labels import Names, names_of
from statebench.reports.looks import Series, looks_of
from statebench.reports.qualifiers import notes_on, sample_sizes

GUIDE: dict[str, Any] = {"color": "0.55", "linewidth": 0.7, "zorder": 1}
FLOOR: dict[str, Any] = {
    "facecolor": "0.96",
    "edgecolor": "0.8",
    "hatch": "///",
    "linewidth": 0.8,
    "zorder": 0,
}
_UNLEARNED: dict[str, Any] = {"linestyle": ":", "markerfacecolor": "white"}


class Point(NamedTuple):
    panel: str
    series: Series
    seed: int
    x: float
    score: Score


@dataclass
class Guides:
    """What one panel shows beside its curves."""

    chance: float | None = None
    caps: set[int] = field(default_factory=set)
    floor: dict[float, float] = field(default_factory=dict)
    #: Series that never learned the task at their training lengths.
    unlearned: set[Series] = field(default_factory=set)


@dataclass(frozen=True)
class Chart:
    x_label: str
    y_label: str
    logarithmic: bool
    points: Sequence[Point]
    guides: Mapping[str, Guides]
    note: str = ""
    #: The rows behind each series of each panel, which say what qualifies it.
    rows: Mapping[tuple[str, Series], Sequence[Row]] = field(default_factory=dict)


def draw_chart(chart: Chart, style: Style | None = None) -> Figure:
    style = style or Style()
    names = names_of(((point.panel, point.series) for point in chart.points), style.naming)
    looks = {each: look | style.line for each, look in looks_of(names.labels).items()}
    figure, panels = new_figure(style, len(names.titles))
    # In print there is room for a metric's name, and none for its meaning.
    y_label = chart.y_label.partition(":")[0] if style.width else chart.y_label
    for axes, (panel, title) in zip(panels, names.titles.items(), strict=True):
        guides, curves = chart.guides[panel], []
        own = defaultdict(list)
        for point in chart.points:
            if point.panel == panel:
                own[point.series].append(point)
        # The first of the legend is drawn last, on top.
        for series in sorted(own, key=lambda s: -list(names.labels).index(names.curves[s])):
            look, scores = looks[names.curves[series]], _by_seed(own[series])
            if style.bands:
                _draw_band(axes, scores, look["color"])
            means = {x: fmean(score.value for score in seeds) for x, seeds in scores.items()}
            dashes = _UNLEARNED if series in guides.unlearned else {"linestyle": "-"}
            curves.append(Curve(means, look | dashes))
        draw_curves(axes, curves, chart.logarithmic)
        _draw_guides(axes, guides)
        _scale_axes(axes, chart, style)
        label_panel(axes, style, title, chart.x_label, y_label)

    solid = {
        names.curves[p.series]
        for p in chart.points
        if p.series not in chart.guides[p.panel].unlearned
    }
    entries = [
        Line2D([], [], label=label, **looks[each], **({} if each in solid else _UNLEARNED))
        for each, label in names.labels.items()
    ]
    # Whose numbers these are must not depend on a caption that may be left out.
    sources = re.findall(r'source="(.*?)"', names.shared)
    entries += [Line2D([], [], linestyle="none", label=f"all: {each}") for each in sources]
    shared = names.shared and f"With {names.shared}."
    notes = [shared, _seed_note(chart.points, style.bands), *_qualifiers(chart, names), chart.note]
    caption = " ".join(filter(None, notes))
    return finish(figure, style, [*entries, *_guide_entries(chart.guides.values(), style)], caption)


def _qualifiers(chart: Chart, names: Names) -> list[str]:
    panels: dict[str, dict[str, Sequence[Row]]] = defaultdict(dict)
    for (panel, series), own in chart.rows.items():
        # One that has no score at all has no curve, and so no label.
        label = names.labels[names.curves[series]] if series in names.curves else series.model
        panels[names.titles.get(panel, panel)].setdefault(label, own)
    sizes = sample_sizes(point.score.n for point in chart.points) if chart.rows else ""
    return [sizes, *notes_on(panels, chart.y_label.partition(":")[0], brief=True)]


def _by_seed(points: Sequence[Point]) -> dict[float, list[Score]]:
    scores: dict[float, dict[int, Score]] = defaultdict(dict)
    for point in sorted(points, key=lambda point: point.score.n):
        scores[point.x][point.seed] = point.score  # a run given twice is one seed, not two
    return {x: list(scores[x].values()) for x in sorted(scores)}


def _draw_band(axes: Axes, scores: Mapping[float, list[Score]], colour: str) -> None:
    xs = list(scores)
    lows, highs = zip(*map(_band, scores.values()), strict=True)
    axes.fill_between(xs, lows, highs, color=colour, alpha=0.1, linewidth=0)
    if len(xs) == 1:  # a band needs two ends
        axes.vlines(xs, lows, highs, color=colour)


def _band(seeds: list[Score]) -> tuple[float, float]:
    if len(seeds) == 1:
        return seeds[0].ci_low, seeds[0].ci_high
    return min(score.value for score in seeds), max(score.value for score in seeds)


def _draw_guides(axes: Axes, guides: Guides) -> None:
    if guides.chance:  # at 0 it would only hide curves
        axes.axhline(guides.chance, linestyle="-.", **GUIDE)
    for cap in guides.caps:
        axes.axvline(cap, linestyle="--", **GUIDE)
    if guides.floor:
        xs = sorted(guides.floor)
        axes.fill_between(xs, -0.04, [guides.floor[x] for x in xs], **FLOOR)


def _scale_axes(axes: Axes, chart: Chart, style: Style) -> None:
    xs = sorted({point.x for point in chart.points})
    if chart.logarithmic:
        powers_of_two(axes, style, xs)
    else:
        axes.set_xticks(xs)
    axes.set_ylim(-0.04, 1.04)


def _seed_note(points: Sequence[Point], bands: bool) -> str:
    seeds = defaultdict(set)
    for point in points:
        seeds[point.panel, point.series, point.x].add(point.seed)
    counts = sorted({len(each) for each in seeds.values()})
    if not bands and counts[0] == 1 and counts[1:]:
        return f"A line is one seed, or the mean of {' or '.join(map(str, counts[1:]))}."
    notes = (
        ["One seed" + (": the band is a 95% interval" if bands else "")] if counts[0] == 1 else []
    )
    if several := " or ".join(str(count) for count in counts if count > 1):
        notes.append(
            f"{several} seeds: the line is their mean"
            + (", and the band their range" if bands else "")
        )
    return " ".join(f"{note}." for note in notes)


def _guide_entries(guides: Collection[Guides], style: Style) -> list[Artist]:
    entries: dict[str, dict[str, Any]] = {}
    if any(each.unlearned for each in guides):
        entries["never learned"] = _UNLEARNED | style.line | {"marker": "o", "color": "0.2"}
    if any(each.caps for each in guides):
        entries["training cap"] = GUIDE | {"linestyle": "--"}
    if any(each.chance for each in guides):
        entries["chance"] = GUIDE | {"linestyle": "-."}
    artists: list[Artist] = [Line2D([], [], label=label, **look) for label, look in entries.items()]
    if any(each.floor for each in guides):
        artists.append(Patch(label="best shortcut", **FLOOR))
    return artists
