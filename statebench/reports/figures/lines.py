"""Drawing curves so that those which coincide all stay visible, and none is moved.

Where several run together, each draws a part of the way, and their markers take turns.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

#: Scores this close are less than a line's width apart.
TOGETHER = 0.012


class Curve(NamedTuple):
    scores: Mapping[float, float]
    #: Keywords of `Axes.plot`.
    look: Mapping[str, Any]


def draw_curves(axes: Axes, curves: Sequence[Curve], logarithmic: bool) -> None:
    # Curves that were scored at different lengths can coincide too, so all share one grid.
    grid = sorted({x for curve in curves for x in curve.scores})
    places = np.log(grid) if logarithmic else np.array(grid)
    heights = np.array([_on_grid(curve, grid, places) for curve in curves])
    pieces = defaultdict(list)
    for step, (start, end) in enumerate(pairwise(places)):
        for group in _coinciding(heights[:, step : step + 2]):
            cuts = np.linspace(0, 1, len(group) + 1)
            for member, shares in zip(group, pairwise(cuts), strict=True):
                xs = np.interp(shares, (0, 1), (start, end))
                ys = np.interp(shares, (0, 1), heights[member, step : step + 2])
                pieces[member].append(np.column_stack([np.exp(xs) if logarithmic else xs, ys]))

    marked, sizes = _markers(curves, grid)
    for number, (scores, look) in enumerate(curves):
        stroke = {key: look[key] for key in ("color", "linewidth", "linestyle")}
        cap = "round" if look["linestyle"] == "-" else "butt"
        axes.add_collection(LineCollection(pieces[number], capstyle=cap, zorder=2, **stroke))
        xs_scored = sorted(scores)
        points = {
            "linestyle": "none",
            "markersize": look["markersize"] * sizes.get(number, 1),
            "markevery": [x in marked[number] for x in xs_scored],
            "zorder": 3,
        }
        axes.plot(xs_scored, [scores[x] for x in xs_scored], **{**look, **points})


def _on_grid(curve: Curve, grid: list[float], places: np.ndarray) -> np.ndarray:
    xs = sorted(curve.scores)
    own = places[[grid.index(x) for x in xs]]
    heights: np.ndarray = np.interp(places, own, [curve.scores[x] for x in xs], np.nan, np.nan)
    return heights


def _coinciding(heights: np.ndarray) -> list[list[int]]:
    """The rows of `heights` that lie together in every column. A row with a NaN is in no group."""
    groups: list[list[int]] = []
    for number in np.flatnonzero(~np.isnan(heights).any(1)).tolist():
        near = (g for g in groups if np.abs(heights[g[0]] - heights[number]).max() <= TOGETHER)
        if group := next(near, None):
            group.append(number)
        else:
            groups.append([number])
    return groups


def _markers(
    curves: Sequence[Curve], grid: list[float]
) -> tuple[dict[int, set[float]], dict[int, float]]:
    """Where each curve shows its marker, and which markers are enlarged.

    A curve of one point has no line to be seen by, so it shows from behind the later ones.
    """
    marked: dict[int, set[float]] = defaultdict(set)
    sizes: dict[int, float] = {}
    for x in grid:
        for group in _coinciding(np.array([[each.scores.get(x, np.nan)] for each in curves])):
            lone = [number for number in group if len(curves[number].scores) == 1]
            in_turn = sorted(set(group) - set(lone), key=lambda number: len(marked[number]))
            for depth, number in enumerate(sorted([*lone, *in_turn[:1]], reverse=True)):
                marked[number].add(x)
                sizes |= {number: 1 + 0.6 * depth} if depth else {}
    return marked, sizes
