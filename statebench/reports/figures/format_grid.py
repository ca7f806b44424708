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
from statebench.reports.figures.page import Style, finish, plain_text
from statebench.reports.labels import Naming
from statebench.reports.qualifiers import notes_on, sample_sizes, share_text
from statebench.reports.series import is_held_out, level_order, settings_in

#: For each level and format, the rows of each seed by metric.
Grid = dict[tuple[str, str], dict[int, dict[str, Row]]]


def format_grid(rows: Sequence[Row], metric: str, style: Style | None = None) -> Figure | None:
    """None unless some model was scored in two formats or more."""
    style, rows = style or Style(), [row for row in rows if row.variables == "all"]
    grids: dict[tuple[int, str, int], Grid] = defaultdict(lambda: defaultdict(dict))
    curves = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.n):
        title = _title(row, style.naming)
        curves[title].append(row)
        if row.status == "ok":
            seeds = grids[style.naming.place(row.model), title, row.length][row.level, row.format]
            seeds.setdefault(row.seed, {})[row.metric] = row
    panels = sorted(key for key, grid in grids.items() if len({name for _, name in grid}) > 1)
    if not panels or not any(row.metric == metric and row.n for row in rows):
        return None
    cells = {cell for key in panels for cell in grids[key]}
    levels = sorted({level for level, _ in cells}, key=level_order)
    levels.sort(key=style.naming.place)
    formats = sorted({name for _, name in cells})

    across = 1.6 + 0.95 * max(len(formats), 4)
    columns = 1 if style.width and style.width < 1.2 * across else min(len(panels), 2)
    width = style.width or max(6.0, columns * across)
    # The type shrinks with the cells.
    scale, lines = min(1.0, width / columns / across), math.ceil(len(panels) / columns)
    titles = {title: textwrap.fill(title, 60) for _, title, _ in panels}
    further_lines = max(title.count("\n") for title in titles.values())
    height = scale * lines * (1.1 + 0.85 * len(levels) + 0.17 * further_lines)
    figure = Figure(figsize=(width, style.height or height), layout="constrained")
    for number, key in enumerate(panels, start=1):
        axes = figure.add_subplot(lines, columns, number)
        _draw_grid(axes, grids[key], metric, levels, formats, scale)
        names = [plain_text(style.naming.word(level)) for level in levels]
        axes.set_yticks(range(len(levels)), names, size=9 * scale)
        axes.set_title(plain_text(f"{titles[key[1]]}\n{key[2]:,} assignments"), size=10 * scale)
    chance = " Chance is 0.20." if metric == "choice" else ""
    notes = [
        f"{metric}, over its 95% interval or the range of its seeds.{chance} Blank: not run.",
        sample_sizes(row.n for row in rows if row.n and row.metric == metric),
        *notes_on({"": {title: curves[title] for title in titles}}, metric, brief=True),
    ]
    return finish(figure, style, [], " ".join(notes))


def _title(row: Row, naming: Naming) -> str:
    details = [f"task={row.task}", *settings_in(_across_formats(row))]
    if not row.is_pretrained:
        elsewhere = f" on {row.train_level}" if row.train_level != row.level else ""
        details.append(f"{row.supervision} supervision{elsewhere}")
    return ", ".join(filter(None, [naming.word(row.model), naming.phrase(details)]))


def _across_formats(row: Row) -> str:
    """Its variant, so spelled that a mixture's held-out formats stand beside its trained ones."""
    settings = settings_in(row.variant)
    if not any(each.startswith("format=[") for each in settings):
        return row.variant
    kept = (each for each in settings if not each.startswith("train_format="))
    return " ".join(dict.fromkeys(re.sub(r"^train_(?=format\.)", "", each) for each in kept))


def _draw_grid(
    axes: Axes, grid: Grid, metric: str, levels: Sequence[str], formats: Sequence[str], scale: float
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
        if metric == "choice" and (floor := first[metric].floor) is not None:
            notes.append(f"shortcut {share_text(floor)}")
        if values:
            means[y, x] = fmean(values)
            interval = (first[metric].ci_low, first[metric].ci_high)
            low, high = (min(values), max(values)) if len(seeds) > 1 else interval
            notes.insert(0, f"{share_text(low or 0.0)} to {share_text(high or 0.0)}")
        colour = "white" if means[y, x] < 0.55 else "black"
        score = share_text(fmean(values)) if values else "-"
        axes.text(x, y - 0.1, score, color=colour, ha="center", va="bottom", size=10 * scale)
        below = "\n".join(notes)
        axes.text(x, y - 0.05, below, color=colour, ha="center", va="top", size=7 * scale)
    axes.imshow(means, cmap="cividis", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(formats)), map(plain_text, formats), size=9 * scale)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
