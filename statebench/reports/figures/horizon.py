"""Where `choice` gives way on `general`, by the number of variables, beside the published runs."""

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
from statebench.reports.figures.page import Style, finish, label_panel, new_figure
from statebench.reports.labels import names_of
from statebench.reports.looks import Series, looks_of
from statebench.reports.qualifiers import notes_on, sample_sizes
from statebench.reports.series import series_of, tests_the_published_task

#: The published analysis reports the first evaluated length at which `choice` is below this.
HOLDS = 0.9
FEWEST_PROGRAMS = round(1 / (1 - HOLDS))
#: That length for each number of variables, from the analysis notes of the 275M models
#: (allenai/state-tracking-evals). They name it by the middle of its bin: 5.8K for 4,096. A pair is
#: a range that the notes do not resolve.
PUBLISHED: dict[str, dict[int, tuple[int, ...]]] = {
    "gdn_neg": {2: (32_768, 64_000), 4: (8_192,), 8: (4_096,), 16: (4_096,)},
    "hybrid_neg": {2: (2_048,), 4: (2_048,), 8: (2_048,), 16: (2_048,)},
    "gdn_pos": {2: (512,), 4: (512,), 8: (512,), 16: (512, 1_024)},
    "hybrid_pos": {2: (512,), 4: (512,), 8: (512,), 16: (512, 1_024)},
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
    def mark(self) -> int:
        """The first length that failed, as for the published runs, or else the last that held."""
        return self.ends[-1]


def first_fall(choice: Mapping[int, float]) -> Fall:
    failed = (length for length, score in choice.items() if score < HOLDS)
    return Fall(horizon(choice, HOLDS), min(failed, default=None))


def falls_of(rows: Sequence[Row]) -> dict[tuple[Series, int, int], Fall]:
    """For each series, seed and number of variables that met the published `general` task."""
    curves: dict[tuple[Series, int, int], dict[int, float]] = defaultdict(dict)
    for row in sorted(rows, key=lambda row: row.n):  # of a length given twice, the larger sample
        counted = row.metric == "choice" and row.variables != "all" and _is_shown(row)
        # So few programs can show a clear failure, and nothing else.
        counted &= row.n >= FEWEST_PROGRAMS or (row.ci_high or 1.0) < HOLDS
        if counted and row.value is not None:
            curves[series_of(row), row.seed, int(row.variables)][row.length] = row.value
    return {key: first_fall(curve) for key, curve in curves.items()}


def _is_shown(row: Row) -> bool:
    return row.level == "general" and tests_the_published_task(row)


def horizon_figure(rows: Sequence[Row], style: Style | None = None) -> Figure | None:
    """None if no row can be put beside the published ones."""
    falls, style = falls_of(rows), style or Style()
    if not falls:
        return None
    shown = list(filter(_is_shown, rows))
    unlearned = {(series_of(row), row.seed) for row in shown if row.learned == "no"}
    names = names_of(((_TEST, series) for series, _, _ in falls), style.naming)
    unlearned = {(names.curves.get(series, series), seed) for series, seed in unlearned}
    falls = {(names.curves[series], seed, n): fall for (series, seed, n), fall in falls.items()}
    looks = {each: look | style.line for each, look in looks_of(names.labels).items()}
    for look in looks.values():  # on its bar, a triangle would pass for an arrow
        look["marker"] = {"^": "o", "v": "s"}.get(look["marker"], look["marker"])
    runs = [(s, seed) for s in names.labels for seed in sorted({k[1] for k in falls if k[0] == s})]
    star: dict[str, Any] = STAR | {
        "markersize": 2.2 * style.line["markersize"],
        "markeredgewidth": 0.7,
    }

    figure, (axes,) = new_figure(style, 1)
    # Runs stand side by side around their number of variables, so that none hides another.
    shifts = {run: 2 ** (0.6 * ((i + 0.5) / len(runs) - 0.5)) for i, run in enumerate(runs)}
    for (series, seed, variables), fall in falls.items():
        hollow = {"markerfacecolor": "white"} if (series, seed) in unlearned else {}
        _draw_fall(axes, variables * shifts[series, seed], fall, looks[series] | hollow)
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
        f"With {names.shared}. Each seed's marker is at the first evaluated length that fails, as "
        "each star is, and its bar starts at the last that holds. An arrow points past the "
        "evaluated lengths."
    )
    curves = defaultdict(list)
    for row in (row for row in shown if series_of(row) in names.curves):
        curves[names.labels[names.curves[series_of(row)]]].append(row)
    sizes = sample_sizes(row.n for row in shown if row.n and row.variables != "all")
    caption += " A hollow marker never learned." if unlearned else ""
    caption = " ".join([caption, sizes, *notes_on({_TEST: curves}, "choice", brief=True)])
    return finish(figure, style, entries, caption)


def _draw_fall(axes: Axes, x: float, fall: Fall, look: dict[str, Any]) -> None:
    axes.plot([x], [fall.mark], **look)
    if len(fall.ends) == 2:
        axes.vlines(x, min(fall.ends), max(fall.ends), look["color"], linewidth=look["linewidth"])
    else:
        tip = fall.mark * (2.5 if fall.first_failed is None else 1 / 2.5)
        axes.update_datalim([(x, tip)])
        arrow = {"arrowstyle": "->", "color": look["color"], "shrinkB": 0, "mutation_scale": 7}
        axes.annotate("", (x, tip), (x, fall.mark), arrowprops=arrow)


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
