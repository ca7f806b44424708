"""One page of panels about a recurrent model."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from statebench.analysis.inspection.trajectory import Trajectory
from statebench.analysis.inspection.transitions import Readings, Transitions
from statebench.reports.figures.charts import GUIDE
from statebench.reports.figures.page import plain_text
from statebench.reports.looks import LOOKS

Roles = Mapping[tuple[str, ...], NDArray[np.int64]]
COLOURS = [colour for colour, _ in LOOKS.values()][3:] + [c for c, _ in LOOKS.values()][:3]


def draw_inspection(
    title: str,
    transitions: Transitions | None,
    roles: Roles,
    trajectories: Sequence[Trajectory],
    cap: int,
    unit: str = "assignments",
) -> Figure:
    """Without `transitions`, only the panels that any recurrent model has."""
    layout = [["norm", "errors"]]
    if transitions and transitions.channels:
        layout = [["beta"] * 3, ["decay"] * 3, ["eigenvalues", *layout[0]]]
    figure = Figure(figsize=(13, 3.2 * len(layout)), layout="constrained")
    figure.suptitle(plain_text(title))
    panels = figure.subplot_mosaic(layout)  # type: ignore[arg-type]
    if transitions and transitions.channels:
        _by_role(panels["beta"], transitions.beta, transitions.channels, roles, "mean beta", 2)
        _by_role(
            panels["decay"], transitions.decay, transitions.channels, roles, "mean decay, exp(g)", 1
        )
        _eigenvalues(panels["eigenvalues"], transitions, roles)
    _norms(panels["norm"], trajectories)
    _errors(panels["errors"], trajectories)
    for name in ("norm", "errors"):
        panels[name].set(xscale="log", xlabel=f"{unit} read (dashed: training cap)")
        panels[name].axvline(cap, linestyle="--", **GUIDE)
    return figure


def _by_role(
    axes: Axes, values: Readings, channels: list[str], roles: Roles, title: str, top: float
) -> None:
    means = np.concatenate([values[:, where].mean(axis=1) for where in roles.values()], axis=1)
    image = axes.imshow(means, aspect="auto", cmap="cividis", vmin=0, vmax=top)
    axes.figure.colorbar(image, ax=axes, pad=0.01)
    if means.size <= 500:
        for (row, column), mean in np.ndenumerate(means):
            colour = "black" if mean > top / 2 else "white"
            axes.text(column, row, f"{mean:.3f}", ha="center", va="center", size=7, color=colour)
    words = [plain_text(word) for kind in roles for word in kind]
    axes.set_xticks(range(len(words)), words, rotation=(90 if max(map(len, words)) > 4 else 0))
    axes.set_yticks(range(len(channels)), channels, size=8)
    for edge in np.cumsum([len(kind) for kind in roles])[:-1]:
        axes.axvline(edge - 0.5, color="white", linewidth=4)
    axes.set_title(f"{title}, by token (x: a variable, #: a value)")


def _eigenvalues(axes: Axes, transitions: Transitions, roles: Roles) -> None:
    positions = np.concatenate([where.ravel() for where in roles.values()])
    layers = np.array([channel.partition(" head")[0] for channel in transitions.channels])
    for number, layer in enumerate(dict.fromkeys(layers)):
        values = transitions.eigenvalue[layers == layer][:, positions].ravel()
        colour = COLOURS[number % len(COLOURS)]
        axes.hist(
            values, 51, range=(-1.02, 1.02), histtype="step", log=True, label=layer, color=colour
        )
    axes.set(title="eigenvalues along the key", xlabel="exp(g) (1 - beta |k|²)", ylabel="steps")
    axes.legend(frameon=False, fontsize=8)


def _norms(axes: Axes, trajectories: Sequence[Trajectory]) -> None:
    for trajectory in trajectories:
        for layer, norms in trajectory.norms.items():
            label = f"layer {layer}" if trajectory is trajectories[0] else None
            colour = COLOURS[layer % len(COLOURS)]
            axes.plot(trajectory.assignments, norms, color=colour, linewidth=0.7, label=label)
    axes.set(title="norm of the state, a line a program", yscale="log")
    axes.legend(frameon=False, fontsize=8)


def _errors(axes: Axes, trajectories: Sequence[Trajectory]) -> None:
    ranked = sorted(trajectories, key=lambda each: each.first_error or np.inf)
    for row, trajectory in enumerate(ranked):
        at, right = np.array(trajectory.assignments), np.array(trajectory.exact)
        axes.plot(at[right], [row] * right.sum(), ".", color=COLOURS[0], markersize=3)
        axes.plot(at[~right], [row] * (~right).sum(), "x", color=COLOURS[2], markersize=4)
    axes.set(title="asked along the way (dot: right, cross: wrong)", ylabel="program", yticks=[])
