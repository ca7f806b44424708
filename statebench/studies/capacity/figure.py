"""The passport as one figure: a panel a law, one for collapse, and the capacities above them."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from scipy.special import expit

from statebench.reports.figures.page import plain_text
from statebench.studies.capacity.collapse import decided
from statebench.studies.capacity.laws import AXES, Laws
from statebench.studies.capacity.passport import CAVEAT, Passport
from statebench.studies.capacity.scoring import Scores

LABELS = {
    "position": "word position",
    "length": "text length (words)",
    "density": "density p = m / D",
    "rules": "rule count m",
    "rank": "rule's rank",
}
DATA, LAW = "#0072B2", "#D55E00"


def draw_passport(model: str, passport: Passport, laws: Laws | None, scores: Scores) -> Figure:
    has_losses = bool(laws or passport.bins)
    figure = Figure(figsize=(10, 7.5) if has_losses else (7, 5), layout="constrained")
    if has_losses:
        *panels, last = figure.subplots(2, 3).flat
        trials = scores.fitted_trials()
        for axes, axis in zip(panels, AXES, strict=True):
            _draw_losses(axes, axis, passport, laws, trials[axis])
        panels[0].legend(frameon=False, fontsize=8)
    else:
        last = figure.subplots()
    _draw_collapse(last, passport, decided(scores.requests))

    lines = [model]
    if laws:
        lines.append(f"Capacities at quality {passport.quality:g}, with 95% intervals")
        lines += [f"{name.replace('_', ' ')}: {each}" for name, each in passport.capacities.items()]
    lines += [f"{name} not fitted: {reason}" for name, reason in passport.not_fitted.items()]
    title = "\n".join(textwrap.fill(line, 95) for line in lines)
    figure.suptitle(plain_text(title), x=0.02, horizontalalignment="left", fontsize=9)
    figure.supxlabel(CAVEAT, fontsize=8)
    return figure


def _draw_losses(
    axes: Axes, axis: str, passport: Passport, laws: Laws | None, values: pd.Series
) -> None:
    bins = [each for each in passport.bins or () if each.axis == axis]
    if laws:
        grid = np.geomspace(values.min(), values.max(), 200)
        axes.plot(grid, -laws.loss(axis, grid), color=LAW, label="smooth law")
    if bins:
        # Bins give losses against the first bin, which is therefore put on the law.
        offset = laws.loss(axis, values[values <= bins[0].high]).mean() if laws else 0
        losses = np.array([(b.loss.value, b.loss.ci_low, b.loss.ci_high) for b in bins]) + offset
        centres = [each.centre for each in bins]
        axes.plot(centres, -losses[:, 0], "o", color=DATA, markersize=4, label="bins")
        axes.vlines(centres, -losses[:, 1], -losses[:, 2], color=DATA, linewidth=1)
    _finish(axes, axis, "change in logit")


def _draw_collapse(axes: Axes, passport: Passport, requests: pd.DataFrame) -> None:
    shares = requests.groupby("length").collapsed.mean()
    axes.plot(shares.index, shares, "o", color=DATA, markersize=4)
    if fit := passport.collapse:
        grid = np.geomspace(shares.index.min(), shares.index.max(), 200)
        logits = np.polyval(np.array([fit.slope.value, fit.intercept.value]), np.log2(grid))
        axes.plot(grid, expit(logits), color=LAW)
    axes.set_ylim(-0.03, 1.03)
    _finish(axes, "length", "share of replies that collapse")


def _finish(axes: Axes, axis: str, y_label: str) -> None:
    if axis != "density":
        axes.set_xscale("log", base=2)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set(xlabel=LABELS[axis], ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
