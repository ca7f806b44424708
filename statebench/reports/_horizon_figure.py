"""Where `choice` gives way on `general`, by the number of variables, beside the published runs."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from statebench.evaluation.metrics import horizon
from statebench.evaluation.table import Row
from statebench.reports._curves import series_of, tests_the_published_task
from statebench.reports._looks import Series, looks_of
from statebench.reports._names import names_of
from statebench.reports._page import Style, finish, label_panel, new_figure

#: The published analysis reports the first bin of lengths in which `choice` is below this.
HOLDS = 0.9
#: That bin for each number of variables, in assignments, from the analysis notes of the 275M
#: models (allenai/state-tracking-evals). A pair is a range that the notes give for two models.
PUBLISHED: dict[str, dict[int, tuple[int, ...]]] = {
    "gdn_neg": {2: (46_000,), 4: (12_000,), 8: (5_800,), 16: (5_800,)},
    "hybrid_neg": {2: (2_900,), 4: (2_900,), 8: (2_900,), 16: (2_900,)},
    "gdn_pos": {2: (700,), 4: (700,), 8: (700,), 16: (700, 1_400)},
    "hybrid_pos": {2: (700,), 4: (700,), 8: (700,), 16: (700, 1_400)},
}
_TEST = "general, task=paper, format=code"
STAR: dict[str, Any] = {
    "marker": "*",
    "linewidth": 0.8,
    "markerfacecolor": "none",
    "linestyle": ":",
}


class Fall(NamedTuple):
    """The evaluated lengths on either side of the first drop below `HOLDS`."""

    #: None if even the shortest length is below.
    last_held: int | None
    #: None if no length is below.
    first_failed: int | None

    @property
    def ends(self) -> list[int]:
        return [length for length in self if length is not None]

    @property
    def middle(self) -> float:
        """On a logarithmic axis, as the published bins are named: 5,800 for 4,096 to 8,192."""
        return math.exp(fmean(map(math.log, self.ends)))


def first_fall(choice: Mapping[int, float]) -> Fall:
    failed = (length for length, score in choice.items() if score < HOLDS)
    return Fall(horizon(choice, HOLDS), min(failed, default=None))


def falls_of(rows: Sequence[Row]) -> dict[tuple[Series, int, int], Fall]:
    """For each series, seed and number of variables that met the published `general` task."""
    curves: dict[tuple[Series, int, int], dict[int, float]] = defaultdict(dict)
    for row in sorted(rows, key=lambda row: row.n):  # of a length given twice, the larger sample
        counted = row.metric == "choice" and row.level == "general" and row.variables != "all"
        if counted and row.value is not None and tests_the_published_task(row):
            curves[series_of(row), row.seed, int(row.variables)][row.length] = row.value
    return {key: first_fall(curve) for key, curve in curves.items()}


def horizon_figure(rows: Sequence[Row], style: Style | None = None) -> Figure | None:
    """None if no row can be put beside the published ones."""
    falls, style = falls_of(rows), style or Style()
    if not falls:
        return None
    names = names_of(((_TEST, series) for series, _, _ in falls), style.naming)
    falls = {(names.curves[series], seed, n): fall for (series, seed, n), fall in falls.items()}
    looks = {each: look | style.line for each, look in looks_of(names.labels).items()}
    runs = [(s, seed) for s in names.labels for seed in sorted({k[1] for k in falls if k[0] == s})]
    star: dict[str, Any] = STAR | {
        "markersize": 2.2 * style.line["markersize"],
        "markeredgewidth": 0.7,
    }

    figure, (axes,) = new_figure(style, 1)
    # Runs stand side by side around their number of variables, so that none hides another.
    shifts = {run: 2 ** (0.6 * ((i + 0.5) / len(runs) - 0.5)) for i, run in enumerate(runs)}
    for (series, seed, variables), fall in falls.items():
        _draw_fall(axes, variables * shifts[series, seed], fall, looks[series])
    for model in sorted(PUBLISHED.keys() & {series.model for series in looks}):
        own = [run for run in runs if run[0].model == model]
        look = star | {"color": looks[own[0][0]]["color"]}
        _draw_published(axes, model, fmean(shifts[run] for run in own), look)
    _scale_axes(axes, sorted({variables for _, _, variables in falls}))
    y_label = f"assignments at which\nchoice first falls below {HOLDS}"
    label_panel(axes, style, names.titles[_TEST], "variables", y_label)

    entries = [Line2D([], [], label=label, **looks[each]) for each, label in names.labels.items()]
    entries.append(Line2D([], [], label="published, 275M", color="0.2", **star))
    caption = (
        f"With {names.shared}. One bar a seed, from the last evaluated length that holds to the "
        "first that does not. An arrow points past the evaluated lengths."
    )
    return finish(figure, style, entries, caption)


def _draw_fall(axes: Axes, x: float, fall: Fall, look: dict[str, Any]) -> None:
    axes.plot([x], [fall.middle], **look)
    if len(fall.ends) == 2:
        axes.vlines(x, min(fall.ends), max(fall.ends), look["color"], linewidth=look["linewidth"])
    else:
        tip = fall.middle * (2.5 if fall.first_failed is None else 1 / 2.5)
        axes.update_datalim([(x, tip)])
        arrow = {"arrowstyle": "->", "color": look["color"], "shrinkB": 0, "mutation_scale": 7}
        axes.annotate("", (x, tip), (x, fall.middle), arrowprops=arrow)


def _draw_published(axes: Axes, model: str, shift: float, look: dict[str, Any]) -> None:
    bins = PUBLISHED[model]
    for end in (0, -1):
        lengths = [each[end] for each in bins.values()]
        axes.plot([count * shift for count in bins], lengths, **look)


def _scale_axes(axes: Axes, counts: list[int]) -> None:
    axes.set_xscale("log", base=2)
    axes.set_yscale("log", base=2)
    axes.set_xticks(counts, map(str, counts))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter("{x:,.0f}")
