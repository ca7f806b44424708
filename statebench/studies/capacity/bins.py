"""The first fit, which assumes no law: one loss for each doubling of each axis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statebench.studies.capacity.estimate import Estimate, symmetric
from statebench.studies.capacity.laws import AXES
from statebench.studies.capacity.mixed import (
    LEAST_TRIALS,
    bin_of,
    check_evidence,
    covariance,
    fit_mixed,
    pool,
)


@dataclass(frozen=True)
class Bin:
    axis: str
    #: The bin holds the values above `low`, up to `high`. `centre` is their geometric mean.
    low: float
    high: float
    centre: float
    trials: int
    #: Against the axis's first bin.
    loss: Estimate


def fit_bins(trials: pd.DataFrame) -> list[Bin]:
    check_evidence(trials)
    rows = pool(trials)
    spans = [(axis, span) for axis in AXES for span in _spans(trials, axis)]
    firsts = dict(reversed(spans))
    fitted = [(axis, span) for axis, span in spans if span != firsts[axis]]
    # The mean of equal values may round past a bin's edge.
    members = [np.isin(bin_of(rows[axis] * (1 - 1e-9)), span) for axis, span in fitted]
    design = np.column_stack([np.ones(len(rows)), *(-1.0 * member for member in members)])
    fit = fit_mixed(design, rows)
    variances = covariance(design, rows, fit).diagonal()
    losses = dict(zip(fitted, map(symmetric, fit.coefficients[1:], variances[1:]), strict=True))

    bins = []
    for axis, span in spans:
        values = trials[axis][np.isin(bin_of(trials[axis]), span)]
        edges = 2.0 ** (span.start - 1), 2.0 ** (span.stop - 1)
        loss = losses.get((axis, span), symmetric(0, 0))
        bins.append(Bin(axis, *edges, float(np.exp(np.log(values).mean())), len(values), loss))
    return bins


def _spans(trials: pd.DataFrame, axis: str) -> list[range]:
    """Doublings, joined until each holds enough of both outcomes to have a finite loss."""
    counts = trials.correct.groupby(bin_of(trials[axis])).agg(["sum", "size"])
    starts = [int(counts.index[0])]
    for number in counts.index:
        sides = counts.loc[starts[-1] : number - 1].sum(), counts.loc[number:].sum()
        if all(LEAST_TRIALS <= right <= size - LEAST_TRIALS for right, size in sides):
            starts.append(number)
    return list(map(range, starts, [*starts[1:], counts.index[-1] + 1]))
