"""Drawing accuracy against something: one panel a test, one colour a model."""

import io
import math
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, NullLocator

from statebench.evaluation.metrics import Score
from statebench.runtime.files import write_atomically

# Okabe and Ito's palette, which colour-blind readers can tell apart. Markers back it up.
LOOKS = {
    "transformer_rope": ("#E69F00", "s"),
    "transformer_nope": ("#CC79A7", "D"),
    "gdn_pos": ("#56B4E9", "v"),
    "gdn_neg": ("#0072B2", "^"),
    "hybrid_pos": ("#009E73", "X"),
    "hybrid_neg": ("#D55E00", "o"),
}
SPARE_LOOKS = (
    *(("#000000", "P"), ("#882255", "p"), ("#999933", "<")),
    *(("#332288", ">"), ("#44AA99", "h"), ("#AA4499", "*")),
)
GUIDE: dict[str, Any] = {"color": "0.45", "linewidth": 1.0, "zorder": 1}
FLOOR: dict[str, Any] = {
    "facecolor": "0.96",
    "edgecolor": "0.8",
    "hatch": "///",
    "linewidth": 0.8,
    "zorder": 0,
}


class Series(NamedTuple):
    """Runs that differ only in their seed."""

    model: str
    #: Whatever else tells it from other series, the supervision first.
    details: tuple[str, ...]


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


def save_figure(figure: Figure, stem: Path) -> None:
    """As PNG and as PDF."""
    for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
        content = io.BytesIO()
        figure.savefig(content, format=kind, dpi=150, metadata=metadata)
        write_atomically(stem.with_suffix(f".{kind}"), content.getvalue())


def draw_chart(chart: Chart) -> Figure:
    chart = _with_details_in_titles(chart)
    panels = list(dict.fromkeys(point.panel for point in chart.points))
    looks = looks_of(point.series for point in chart.points)
    columns = len(panels) if len(panels) <= 3 else math.ceil(len(panels) ** 0.5)
    rows = math.ceil(len(panels) / columns)
    width = max(7.0, 5.0 * columns)
    legend = _legend(chart, looks)
    widest = max(len(line) for artist in legend for line in str(artist.get_label()).splitlines())
    legend_columns = max(1, min(4, int(width * 14 / (widest + 8))))
    legend_lines = sum(len(str(artist.get_label()).splitlines()) for artist in legend)
    height = 0.5 + 3.2 * rows + 0.2 * math.ceil(legend_lines / legend_columns)

    figure = Figure(figsize=(width, height), layout="constrained")
    first = None
    for number, panel in enumerate(panels):
        axes = figure.add_subplot(rows, columns, number + 1, sharex=first)
        first = first or axes
        _draw_panel(axes, chart, panel, looks)
        if number % columns == 0:
            axes.set_ylabel(chart.y_label)
        if number + columns >= len(panels):
            axes.set_xlabel(chart.x_label)
    shared = ", ".join(_shared_details(looks))
    caption = " ".join(
        filter(None, [shared and f"With {shared}.", _band_note(chart.points), chart.note])
    )
    figure.legend(
        handles=legend,
        loc="outside lower center",
        ncols=legend_columns,
        frameon=False,
        fontsize=9,
        title=plain_text(textwrap.fill(caption, int(width * 15))),
        title_fontsize=8,
    )
    return figure


def _with_details_in_titles(chart: Chart) -> Chart:
    """What only tells panels apart, such as a budget for each level, moves to their titles.

    Otherwise a model would change its colour from panel to panel.
    """
    curves = defaultdict(set)
    for point in chart.points:
        curves[point.panel].add(point.series)
    common = {panel: _shared_details(sorted(each)) for panel, each in curves.items()}
    in_legend_or_caption = set(_shared_details(point.series for point in chart.points))
    for panel, each in curves.items():
        in_legend_or_caption |= {d for s in each for d in s.details if d not in common[panel]}

    def title(panel: str) -> str:
        return ", ".join([panel, *(d for d in common[panel] if d not in in_legend_or_caption)])

    def trimmed(series: Series) -> Series:
        return Series(series.model, tuple(d for d in series.details if d in in_legend_or_caption))

    points = [p._replace(panel=title(p.panel), series=trimmed(p.series)) for p in chart.points]
    guides = {}
    for panel in curves:
        unlearned = {trimmed(series) for series in chart.guides[panel].unlearned}
        guides[title(panel)] = replace(chart.guides[panel], unlearned=unlearned)
    return replace(chart, points=points, guides=guides)


def _draw_panel(axes: Axes, chart: Chart, panel: str, looks: Mapping[Series, Any]) -> None:
    guides = chart.guides[panel]
    for series, look in looks.items():
        points = [p for p in chart.points if p.panel == panel and p.series == series]
        if points:
            _draw_series(axes, points, look, learned=series not in guides.unlearned)
    if guides.chance is not None:
        axes.axhline(guides.chance, linestyle="-.", **GUIDE)
    for cap in guides.caps:
        axes.axvline(cap, linestyle="--", **GUIDE)
    if guides.floor:
        xs = sorted(guides.floor)
        axes.fill_between(xs, -0.03, [guides.floor[x] for x in xs], **FLOOR)

    if chart.logarithmic:
        axes.set_xscale("log", base=2)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(FuncFormatter(_tick))
    else:
        axes.set_xticks(sorted({point.x for point in chart.points}))
    axes.set_ylim(-0.03, 1.03)
    axes.set_title(plain_text(textwrap.fill(panel, 55)), fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", linewidth=0.4, alpha=0.5)


def _draw_series(axes: Axes, points: list[Point], look: dict[str, Any], learned: bool) -> None:
    scores: dict[float, dict[int, Score]] = defaultdict(dict)
    for point in sorted(points, key=lambda point: point.score.n):
        scores[point.x][point.seed] = point.score  # a run given twice is one seed, not two
    xs = sorted(scores)
    values = [[score.value for score in scores[x].values()] for x in xs]
    lows, highs = zip(*(_band(list(scores[x].values())) for x in xs), strict=True)
    style: dict[str, Any] = {} if learned else {"linestyle": ":", "markerfacecolor": "white"}
    axes.plot(xs, [fmean(each) for each in values], **(look | style))
    axes.fill_between(xs, lows, highs, color=look["color"], alpha=0.13, linewidth=0)
    if len(xs) == 1:  # a band needs two ends
        axes.vlines(xs, lows, highs, color=look["color"])


def _band(seeds: list[Score]) -> tuple[float, float]:
    if len(seeds) == 1:
        return seeds[0].ci_low, seeds[0].ci_high
    return min(score.value for score in seeds), max(score.value for score in seeds)


def _band_note(points: Sequence[Point]) -> str:
    seeds = defaultdict(set)
    for point in points:
        seeds[point.panel, point.series].add(point.seed)
    counts = sorted({len(each) for each in seeds.values()})
    notes = ["One seed: the band is a 95% interval."] if counts[0] == 1 else []
    if several := " or ".join(str(count) for count in counts if count > 1):
        notes.append(f"{several} seeds: the line is their mean, and the band their range.")
    return " ".join(notes)


def looks_of(series: Iterable[Series]) -> dict[Series, dict[str, Any]]:
    """A model keeps its colour in every figure. Its further variants take unused ones."""
    order = {model: place for place, model in enumerate(LOOKS)}
    ranked = sorted(set(series), key=lambda s: (order.get(s.model, len(order)), len(s.details), s))
    own = dict(LOOKS)
    unused = [look for model, look in LOOKS.items() if all(s.model != model for s in ranked)]
    spare = cycle([*SPARE_LOOKS, *unused])
    looks = {}
    for each in ranked:
        colour, marker = own.pop(each.model) if each.model in own else next(spare)
        looks[each] = {"color": colour, "marker": marker, "markersize": 4.5, "linewidth": 1.5}
    return looks


def _shared_details(curves: Iterable[Series]) -> list[str]:
    """What all curves have in common is said once, in the caption."""
    first, *others = curves
    return [detail for detail in first.details if all(detail in s.details for s in others)]


def legend_labels(curves: Collection[Series]) -> tuple[dict[Series, str], str]:
    """What tells each curve from the others, and what they all share."""
    shared, labels = _shared_details(curves), {}
    for series in curves:
        own = ", ".join(detail for detail in series.details if detail not in shared)
        label = f"{series.model} ({own})" if own else series.model
        labels[series] = plain_text(textwrap.fill(label, 80))
    return labels, ", ".join(shared)


def _legend(chart: Chart, looks: Mapping[Series, Any]) -> list[Artist]:
    entries = [(label, looks[series]) for series, label in legend_labels(looks)[0].items()]
    guides = chart.guides.values()
    if any(each.unlearned for each in guides):
        hollow = {"linestyle": ":", "marker": "o", "markerfacecolor": "white", "color": "0.2"}
        entries.append(("never learned the task", hollow))
    if any(each.caps for each in guides):
        entries.append(("training cap", GUIDE | {"linestyle": "--"}))
    if any(each.chance is not None for each in guides):
        entries.append(("chance", GUIDE | {"linestyle": "-."}))
    artists: list[Artist] = [Line2D([], [], label=label, **look) for label, look in entries]
    if any(each.floor for each in guides):
        artists.append(Patch(label="best shortcut", **FLOOR))
    return artists


def _tick(x: float, _position: object) -> str:
    return f"{x:,.0f}" if x >= 1 else f"1/{1 / x:,.0f}"


def plain_text(text: str) -> str:
    """Matplotlib reads what stands between two dollar signs as mathematics."""
    return text.replace("$", r"\$")
