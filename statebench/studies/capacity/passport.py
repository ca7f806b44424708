"""A model's passport: what was scored, the fits, and the capacities."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import pandas as pd
from scipy.special import logit

from statebench.studies.capacity.bins import Bin, fit_bins
from statebench.studies.capacity.collapse import CollapseFit, fit_collapse
from statebench.studies.capacity.estimate import Estimate, NoFit, positive, symmetric
from statebench.studies.capacity.fit import LINEAR, PARAMETERS, LawFit, fit_laws
from statebench.studies.capacity.laws import CAPACITIES, Laws
from statebench.studies.capacity.scoring import OUTCOMES, STATUSES, Scores

T = TypeVar("T")

CAVEAT = "These capacities are not a safe number of instructions for ordinary prompts."


@dataclass(frozen=True)
class Passport:
    quality: float
    #: Counts, by status and by outcome.
    requests: dict[str, int]
    trials: dict[str, int]
    capacities: dict[str, Estimate]
    laws: dict[str, Estimate] | None
    request_sd: float | None
    collapse: CollapseFit | None
    bins: list[Bin] | None
    #: Why `laws`, `collapse` or `bins` is missing.
    not_fitted: dict[str, str]


def make_passport(scores: Scores, quality: float) -> tuple[Passport, Laws | None]:
    """The laws come back whole for drawing, since the passport withholds a shape that is vague."""
    not_fitted: dict[str, str] = {}

    def attempt(name: str, fit: Callable[[pd.DataFrame], T], table: pd.DataFrame) -> T | None:
        try:
            return fit(table)
        except NoFit as reason:
            not_fitted[name] = str(reason)
            return None

    trials = scores.fitted_trials()
    bins = attempt("bins", fit_bins, trials)
    fit = attempt("laws", fit_laws, trials)
    unknown = dict.fromkeys(CAPACITIES, Estimate(status="the laws could not be fitted"))
    passport = Passport(
        quality=quality,
        requests={each: int((scores.requests.status == each).sum()) for each in STATUSES},
        trials={each: int((scores.trials.outcome == each).sum()) for each in OUTCOMES},
        capacities=capacities(fit, trials, quality) if fit else unknown,
        laws=parameters(fit, trials) if fit else None,
        request_sd=fit.request_sd if fit else None,
        collapse=attempt("collapse", fit_collapse, scores.requests),
        bins=bins,
        not_fitted=not_fitted,
    )
    return passport, fit.laws if fit else None


def capacities(fit: LawFit, trials: pd.DataFrame, quality: float) -> dict[str, Estimate]:
    measured = {
        "instruction": trials.rules,
        "instruction_at_full_density": trials.rules[trials.density == 1],
        "fatigue": trials.position,
        "fatigue_with_length": trials.position,
    }
    return {
        name: _capacity(fit, solve, logit(quality), measured[name])
        for name, solve in CAPACITIES.items()
    }


def _capacity(
    fit: LawFit, solve: Callable[[Laws, float], float], floor: float, measured: pd.Series
) -> Estimate:
    value = solve(fit.laws, floor)
    if value == 0:
        return Estimate(status="the fit is below this quality from the start")
    if value == math.inf:
        return Estimate(status="the fit does not fall to this quality")
    variance = fit.variance_of(lambda laws: solve(laws, floor)) / value**2
    return positive(math.log(value), variance, (measured.min(), measured.max()))


def parameters(fit: LawFit, trials: pd.DataFrame) -> dict[str, Estimate]:
    extrapolated = {
        # So many trials cannot show an error rate below one in that many.
        "reference": fit.laws.reference > math.log(len(trials)),
        "density_loss": bool(trials.density.max() < 1),
    }
    estimates = {}
    for index, name in enumerate(PARAMETERS):
        value, variance = fit.parameters[index], fit.covariance[index, index]
        if name == "rank_amplitude" and value > 0:
            # It trades off against a power of the rank, so its errors are factors.
            estimates[name] = positive(math.log(value), variance / value**2, (0, math.inf))
        elif index < LINEAR:
            estimates[name] = symmetric(value, variance, extrapolated.get(name, False))
        elif name in fit.at_bounds:
            estimates[name] = Estimate(
                status=f"held at {math.exp(value):.4g}, the end of its range"
            )
        elif name == "length_knee":
            estimates[name] = Estimate(math.exp(value), *fit.knee_interval)
        else:
            estimates[name] = positive(value, variance, measured=(0, math.inf))
    return estimates
