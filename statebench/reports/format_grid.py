"""Drawing a score for each level and format, as one coloured table a model and length."""

import math
import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from statebench.evaluation.metrics import MISHAPS
from statebench.evaluation.table import Row
from statebench.reports._curves import is_held_out, level_order, settings_in
from statebench.reports._page import plain_text

#: For each level and format, the rows of each seed by metric.
Grid = dict[tuple[str, str], dict[int, dict[str, Row]]]


def format_grid(rows: Sequence[Row], metric: str) -> Figure | None:
    """None unless some model was scored in two formats or more."""
    grids: dict[tuple[str, int], Grid] = defaultdict(lambda: defaultdict(dict))
    for row in sorted(rows, key=lambda row: row.n):
        if row.variables == "all" and row.status == "ok":
            title = ", ".join(filter(None, [row.model, f"task={row.task}", _across_formats(row)]))
            if not row.is_pretrained:
                elsewhere = f" on {row.train_level}" * (row.train_level != row.level)
                title += f", {row.supervision} supervision{elsewhere}"
            seeds = grids[title, row.length][row.level, row.format]
            seeds.setdefault(row.seed, {})[row.metric] = row
    panels = sorted(key for key, grid in grids.items() if len({name for _, name in grid}) > 1)
    if not panels or not any(row.metric == metric and row.n for row in rows):
        return None
    cells = {cell for key in panels for cell in grids[key]}
    levels = sorted({level for level, _ in cells}, key=level_order)
    formats = sorted({name for _, name in cells})

    columns = min(len(panels), 2)
    lines = math.ceil(len(panels) / columns)
    titles = {title: textwrap.fill(title, 60) for title, _ in panels}
    further_lines = max(title.count("\n") for title in titles.values())
    size = (
        max(6.0, columns * (1.6 + 0.95 * max(len(formats), 4))),
        0.4 + lines * (1.1 + 0.7 * len(levels) + 0.17 * further_lines),
    )
    figure = Figure(figsize=size, layout="constrained")
    for number, (title, length) in enumerate(panels, start=1):
        axes = figure.add_subplot(lines, columns, number)
        _draw_grid(axes, grids[title, length], metric, levels, formats)
        axes.set_title(plain_text(f"{titles[title]}\n{length:,} assignments"), size=10)
    chance = " Chance is 0.20." * (metric == "choice")
    figure.supxlabel(
        f"{metric}, over its 95% interval or the range of its seeds.{chance} Blank: not run.",
        size=8,
    )
    return figure


def _across_formats(row: Row) -> str:
    """Its variant, so spelled that a mixture's held-out formats stand beside its trained ones."""
    settings = settings_in(row.variant)
    if not any(each.startswith("format=[") for each in settings):
        return row.variant
    kept = (each for each in settings if not each.startswith("train_format="))
    return " ".join(dict.fromkeys(re.sub(r"^train_(?=format\.)", "", each) for each in kept))


def _draw_grid(
    axes: Axes, grid: Grid, metric: str, levels: Sequence[str], formats: Sequence[str]
) -> None:
    means = np.full((len(levels), len(formats)), np.nan)
    for (level, name), seeds in grid.items():
        y, x = levels.index(level), formats.index(name)
        first = next(iter(seeds.values()))
        values = [value for each in seeds.values() if (value := each[metric].value) is not None]
        notes = [
            f"{first[mishap].value:.0%} {mishap.replace('_', ' ')}"
            for mishap in (("failed",) if metric == "choice" else MISHAPS)
            if mishap in first and first[mishap].value
        ]
        if not first[metric].is_pretrained and is_held_out(first[metric]):
            notes.append("held out")
        if values:
            means[y, x] = fmean(values)
            interval = (first[metric].ci_low, first[metric].ci_high)
            low, high = (min(values), max(values)) if len(seeds) > 1 else interval
            notes.insert(0, f"{low:.2f} to {high:.2f}")
        colour = "white" if means[y, x] < 0.55 else "black"
        score = f"{means[y, x]:.2f}" if values else "-"
        axes.text(x, y - 0.1, score, color=colour, ha="center", va="bottom", size=10)
        axes.text(x, y - 0.05, "\n".join(notes), color=colour, ha="center", va="top", size=7)
    axes.imshow(means, cmap="cividis", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(formats)), map(plain_text, formats), size=9)
    axes.set_yticks(range(len(levels)), levels, size=9)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
