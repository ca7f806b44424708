"""Where the state is kept, and where it is lost."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from statebench.analysis.probes import ProbeScore
from statebench.reports.figures.charts import GUIDE
from statebench.reports.figures.page import Style, finish, label_panel, new_figure, powers_of_two

_ANSWERS: dict[str, Any] = {"color": "#D55E00", "linestyle": "-.", "linewidth": 1}


def pooled(scores: Sequence[ProbeScore]) -> pd.DataFrame:
    """`accuracy` and `control` over all registers, by site, layer and position."""
    frame = pd.DataFrame(scores).set_index(["site", "layer", "position"])
    right = frame[["accuracy", "control"]].mul(frame["n"], axis=0).groupby(level=[0, 1, 2]).sum()
    return right.div(frame["n"].groupby(level=[0, 1, 2]).sum(), axis=0)


def draw_probes(
    scores: Sequence[ProbeScore],
    answered: Mapping[int, float],
    unit: str,
    cap: int | None,
    caption: str,
    style: Style,
) -> Figure:
    means, layers = pooled(scores), sorted({score.layer for score in scores})
    sites = sorted({score.site for score in scores}, reverse=True)
    colours = {n: colormaps["viridis"](0.85 * (1 - n / layers[-1])) for n in layers}
    figure, panels = new_figure(style, len(sites))
    for axes, site in zip(panels, sites, strict=True):
        for layer, own in means.loc[site].groupby(level="layer"):
            own = own.droplevel("layer")
            axes.plot(own["accuracy"], color=colours[layer], marker="o", **style.line)
            axes.plot(own["control"], color=colours[layer], linestyle=":", **style.line)
        axes.plot(list(answered), list(answered.values()), **_ANSWERS)
        if cap:
            axes.axvline(cap, linestyle="--", **GUIDE)
        powers_of_two(axes, style, [score.position for score in scores])
        axes.set_ylim(-0.04, 1.04)
        label_panel(axes, style, site, f"{unit} read so far", "share of registers right")
    entries = [Line2D([], [], color=colours[n], marker="o", label=f"layer {n}") for n in layers]
    entries.append(Line2D([], [], color="0.2", linestyle=":", label="shuffled labels"))
    entries.append(Line2D([], [], label="the model's own answers", **_ANSWERS))
    entries += [Line2D([], [], linestyle="--", label="training cap", **GUIDE)] if cap else []
    return finish(figure, style, entries, caption)
