"""Collapse, fitted apart: a logistic regression on log text length, one observation a request."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from statsmodels.discrete.discrete_model import Logit

from statebench.studies.capacity.estimate import Estimate, NoFit, positive, symmetric

LEAST_REQUESTS = 5


@dataclass(frozen=True)
class CollapseFit:
    #: The logit of a collapse is `intercept + slope * log2(length)`.
    intercept: Estimate
    slope: Estimate
    #: The length at which half of the replies collapse.
    half_length: Estimate


def decided(requests: pd.DataFrame) -> pd.DataFrame:
    """The requests that are known to have collapsed or not."""
    known = requests[requests.status.isin(["finished", "collapsed"])]
    return known.assign(collapsed=known.status == "collapsed")


def fit_collapse(requests: pd.DataFrame) -> CollapseFit:
    known = decided(requests)
    fell, stood = known.length[known.collapsed], known.length[~known.collapsed]
    if min(len(fell), len(stood)) < LEAST_REQUESTS:
        raise NoFit(
            f"{len(fell)} of {len(known)} replies collapsed, and a fit needs {LEAST_REQUESTS} "
            "of each kind"
        )
    if fell.min() >= stood.max() or fell.max() <= stood.min():
        raise NoFit("length alone separates the collapses from the rest, so no slope is finite")
    design = np.column_stack([np.ones(len(known)), np.log2(known.length)])
    fit = Logit(known.collapsed.to_numpy(float), design).fit(disp=False)
    (intercept, slope), covariance = fit.params, fit.cov_params()
    gradient = np.log(2) * np.array([-1 / slope, intercept / slope**2])
    return CollapseFit(
        symmetric(intercept, covariance[0, 0]),
        symmetric(slope, covariance[1, 1]),
        positive(
            -np.log(2) * intercept / slope,
            gradient @ covariance @ gradient,
            measured=(known.length.min(), known.length.max()),
        ),
    )
