"""Learning curves: loss, accuracy and the curriculum's stage, as training goes on."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator

from statebench.config.settings import RunConfig
from statebench.reports.figures.page import Style, finish, label_panel, new_figure
from statebench.reports.labels import names_of
from statebench.reports.looks import Series, looks_of

#: The key in metrics.jsonl of each x axis.
AXES = {"steps": "step", "tokens": "tokens", "seconds": "seconds"}


class History(NamedTuple):
    config: RunConfig
    metrics: Sequence[Mapping[str, Any]]

    @property
    def series(self) -> Series:
        config = self.config
        chosen = {"level": config.train_level, "format": config.format.name}
        chosen = {key: chosen[key] for key in config.task.choices()} | {"task": config.task.name}
        listed = {each.partition("=")[0] for each in config.variant}  # by a mixture
        details = [f"{key}={name}" for key, name in chosen.items() if key not in listed]
        details += [f"{config.supervision} supervision", *config.variant]
        return Series(config.model.name, tuple(details))


def draw_learning(
    runs: Sequence[History], x: str, smooth: int, log_x: bool, style: Style
) -> Figure:
    """One line a run. A mean over seeds would smear a plateau's end, which is what matters."""
    names = names_of((("", run.series) for run in runs), style.naming)
    looks = looks_of(names.labels)
    is_wide = style.width is None or style.width > 5
    figure, panels = new_figure(
        style, 3, columns=3 if is_wide else 1, shape=0.7 if is_wide else 0.3
    )
    loss, accuracy, stage = panels
    for number, run in enumerate(runs):
        look = looks[names.curves[run.series]] | style.line
        frame = pd.DataFrame(run.metrics).set_index(AXES[x])
        spaced: dict[str, Any] = {"markevery": (0.05 + 0.3 * number / len(runs), 0.3)}
        for axes, name in ((loss, "loss"), (accuracy, "accuracy")):
            axes.plot(frame[name], color=look["color"], linewidth=0.5, alpha=0.25)
            # A median keeps an edge sharp, and passes over the easy steps of a review.
            steady = frame[name].rolling(smooth, center=True, min_periods=1).median()
            axes.plot(steady, **look, **spaced)
        if "stage" in frame:
            lift = 0.4 * ((number + 0.5) / len(runs) - 0.5)  # so that none hides another
            stage.plot(frame["stage"] + lift, drawstyle="steps-post", **look, **spaced)

    if loss.dataLim.ymax > 30 * loss.dataLim.ymin:
        loss.set_yscale("log")
    accuracy.set_ylim(-0.04, 1.04)
    stage.yaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    loss.set_xscale("log" if log_x else "linear")
    loss.xaxis.set_major_formatter(EngFormatter(sep="") if x == "tokens" else "{x:,.10g}")
    for axes, title in zip(panels, ("loss", "answer accuracy", "curriculum stage"), strict=True):
        label_panel(axes, style, title, x)
    entries = [
        Line2D([], [], label=t, **looks[each], **style.line) for each, t in names.labels.items()
    ]
    caption = (
        (f"With {names.shared}. " if names.shared else "")
        + f"One line a run, on its training batches: the median of {smooth} logged steps, over the "
        "steps themselves. Accuracy falls where a harder stage begins."
    )
    return finish(figure, style, entries, caption)
