"""Drawing a `Scaling`: the median over seeds as a curve, and every seed as a dot."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median_high, median_low
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator

from statebench.evaluation.metrics import HORIZON_THRESHOLD
from statebench.evaluation.store import kept_step
from statebench.evaluation.table import Row
from statebench.reports.figures.page import Style, finish, label_panel, new_figure, plain_text
from statebench.reports.labels import names_of
from statebench.reports.looks import looks_of
from statebench.reports.qualifiers import notes_on, sample_sizes
from statebench.reports.scaling import Scaling
from statebench.runs.folder import LEARNED

_MEANINGS = {
    "horizon": f"The horizon is the longest length up to which exact >= {HORIZON_THRESHOLD}.",
    "tokens_to_learn": f"The tokens are those before the first validation with exact >= {LEARNED}.",
}
#: With more values than this, an axis has ticks of its own choosing.
MOST_TICKS = 9


def draw_scaling(scaling: Scaling, style: Style | None = None) -> Figure:
    style, spots = style or Style(), scaling.spots
    names = names_of(((spot.panel, spot.series) for spot in spots), style.naming)
    looks = {each: look | style.line for each, look in looks_of(names.labels).items()}
    xs = {spot.x for spot in spots}
    numbers = sorted(x for x in xs if isinstance(x, float))
    words: list[float | str] = [*sorted(x for x in xs if isinstance(x, str))]
    words = [*numbers, *words] if words else []
    is_logarithmic = not words and numbers[-1] >= 8 * numbers[0] > 0
    values = [each.value for spot in spots for each in spot.outcomes if each.value]
    # What has no value is drawn past the worst one.
    is_horizon = scaling.y == "horizon"
    beyond = min(values, default=2) / 2 if is_horizon else 2 * max(values, default=1)

    figure, panels = new_figure(style, len(names.titles))
    rows: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for axes, (panel, title) in zip(panels, names.titles.items(), strict=True):
        middles: dict[str, dict[float, float]] = defaultdict(dict)
        look_of: dict[str, dict[str, Any]] = {}
        for spot in (spot for spot in spots if spot.panel == panel):
            label = names.labels[names.curves[spot.series]]
            look = look_of[label] = looks[names.curves[spot.series]] | {"linestyle": "-"}
            x = words.index(spot.x) if words else float(spot.x)
            ys = [beyond if each.value is None else each.value for each in spot.outcomes]
            middles[label][x] = (median_high if scaling.y == "tokens_to_learn" else median_low)(ys)
            axes.plot([x] * len(ys), ys, ".", color=look["color"], alpha=0.4)
            for y in {y for y, each in zip(ys, spot.outcomes, strict=True) if each.is_open}:
                axes.annotate(
                    "",
                    (x, 1.45 * y),
                    (x, y),
                    arrowprops={"arrowstyle": "->", "color": look["color"]},
                    annotation_clip=False,
                )
            rows[title][label] += [row for row in spot.rows if not kept_step(row.variant)]
        for label, curve in middles.items():
            axes.plot(*zip(*sorted(curve.items()), strict=True), **look_of[label])
        _x_axis(axes, words, numbers, is_logarithmic)
        _y_axis(axes, scaling, values, beyond)
        x_label = plain_text(style.naming.word(scaling.x))
        label_panel(axes, style, title, x_label, scaling.y.replace("_", " ").replace("@", " at "))

    outcomes = [each for spot in spots for each in spot.outcomes]
    counts = " or ".join(map(str, sorted({len(spot.outcomes) for spot in spots})))
    notes = [
        names.shared and f"With {names.shared}.",
        "One seed."
        if counts == "1"
        else f"{counts} seeds: a dot is one, and the line their median.",
        _MEANINGS.get(scaling.y, ""),
        "An arrow: no longer length was scored." * any(each.is_open for each in outcomes),
        f"Along a curve, these change too: {', '.join(scaling.varying)}." * bool(scaling.varying),
        sample_sizes(row.n for spot in spots for row in spot.rows),
        *notes_on(rows, "exact", brief=True),
    ]
    entries = [Line2D([], [], label=label, **looks[each]) for each, label in names.labels.items()]
    return finish(figure, style, entries, " ".join(filter(None, notes)))


def _x_axis(
    axes: Axes, words: Sequence[float | str], numbers: Sequence[float], is_logarithmic: bool
) -> None:
    if words:
        labels = (plain_text(x) if isinstance(x, str) else f"{x:g}" for x in words)
        axes.set_xticks(range(len(words)), list(labels))
        return
    axes.set_xscale("log" if is_logarithmic else "linear")
    if len(numbers) <= MOST_TICKS:
        axes.set_xticks(numbers)
    elif is_logarithmic and numbers[-1] < 300 * numbers[0]:
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(lambda x, _: _short(x))


def _y_axis(axes: Axes, scaling: Scaling, values: Sequence[float], beyond: float) -> None:
    if "@" in scaling.y:
        axes.set_ylim(-0.04, 1.04)
        return
    low, high = min([*values, beyond]), max([*values, beyond])
    ticks = sorted(set(values)) if scaling.y == "horizon" else [low * 2**n for n in range(64)]
    ticks = [each for each in ticks if each <= high and each != beyond]
    axes.set_yscale("log")
    word = "none" if scaling.y == "horizon" else "never"
    axes.set_yticks([*ticks, beyond], [*map(_short, ticks), word])
    axes.yaxis.set_minor_locator(NullLocator())
    axes.set_ylim(low / 1.3, high * 1.6)


def _short(number: float) -> str:
    return f"{number:,.5g}" if number < 1e5 else EngFormatter(sep="")(float(f"{number:.3g}"))
