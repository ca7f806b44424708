"""The second fit: the smooth laws.

Given the four shapes (two knees, a scale and an exponent), the logit is linear in the other six
parameters. The shapes are found by Gauss and Newton's method: the derivative by a shape enters the
mixed model as one more column, whose coefficient gives the step. Shapes are held as logarithms.
"""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import approx_fprime

from statebench.studies.capacity.estimate import NoFit, Z
from statebench.studies.capacity.laws import AXES, Laws
from statebench.studies.capacity.mixed import MixedFit, check_evidence, covariance, fit_mixed, pool

PARAMETERS = tuple(field.name for field in dataclasses.fields(Laws))
LINEAR = 1 + len(AXES)
#: The column of the design that each shape bends.
BENDS = np.array([1 + AXES.index(axis) for axis in ("position", "length", "density", "rank")])
#: Bins a doubling, of position and of rank. Pooling trials in them makes the fit faster.
PER_DOUBLING = (8, 4)
#: A gain in log-likelihood that is not worth a step.
TOLERANCE = 0.05
MOST_STEPS = 30
#: The place of `length_knee` among the shapes.
KNEE = 1


@dataclass(frozen=True)
class LawFit:
    #: In the order of PARAMETERS, the shapes as logarithms.
    parameters: np.ndarray
    covariance: np.ndarray
    request_sd: float
    #: The shapes that stopped at an end of the range that was searched.
    at_bounds: tuple[str, ...]
    #: The 95% interval of `length_knee`, by its profile likelihood.
    knee_interval: tuple[float, float]

    @property
    def laws(self) -> Laws:
        return _laws(self.parameters)

    def variance_of(self, quantity: Callable[[Laws], float]) -> float:
        """By the delta method, over all ten parameters."""
        gradient = approx_fprime(self.parameters, lambda each: quantity(_laws(each)), 1e-6)
        return float(gradient @ self.covariance @ gradient)


@dataclass(frozen=True)
class _Candidate:
    shapes: np.ndarray
    fit: MixedFit


def fit_laws(trials: pd.DataFrame, per_doubling: tuple[int, int] = PER_DOUBLING) -> LawFit:
    check_evidence(trials)
    bounds = _bounds(trials)
    rows = pool(trials, per_doubling)
    rough = _start(pool(trials), bounds)
    best = _candidate(rows, rough.shapes, rough.fit)
    best, stalled = _descend(rows, best, [0, 1, 2, 3], bounds)
    if stalled:  # by a shape at a bound or on a corner; the others may still move
        for shape in 2 * [0, 1, 2, 3]:
            best, _ = _descend(rows, best, [shape], bounds)

    slopes = _tangents(rows, best.shapes) * best.fit.coefficients[BENDS]
    jacobian = np.hstack([_design(rows, best.shapes), slopes])
    pinned = np.isclose(best.shapes, bounds).any(axis=0)
    spread = covariance(jacobian, rows, best.fit)
    step = max(0.02, spread[LINEAR + KNEE, LINEAR + KNEE] ** 0.5)
    low, high = (_knee_end(rows, best, limit, step) for limit in bounds[:, KNEE])
    return LawFit(
        parameters=np.concatenate([best.fit.coefficients, best.shapes]),
        covariance=spread,
        request_sd=best.fit.request_variance**0.5,
        at_bounds=tuple(PARAMETERS[LINEAR + index] for index in np.flatnonzero(pinned)),
        knee_interval=(low, high),
    )


def _knee_end(rows: pd.DataFrame, best: _Candidate, limit: float, step: float) -> float:
    """Towards `limit`, the knee at which the likelihood has fallen too far.

    The likelihood has a corner at each scored length, so its curvature at the peak misleads.
    """
    start, others = best.shapes[KNEE], np.arange(4) != KNEE
    before, root_before = start, 0.0
    for knee in np.linspace(start, limit, 2 + int(abs(limit - start) / step))[1:]:
        shapes = np.where(others, best.shapes, knee)
        design = np.hstack([_design(rows, shapes), _tangents(rows, shapes)[:, others]])
        root = max(0.0, 2 * (fit_mixed(design, rows, best.fit).misfit - best.fit.misfit)) ** 0.5
        if root > Z:
            return float(np.exp(np.interp(Z, [root_before, root], [before, knee])))
        before, root_before = knee, root
    return float(np.exp(limit))


def _laws(parameters: np.ndarray) -> Laws:
    return Laws(*parameters[:LINEAR].tolist(), *np.exp(parameters[LINEAR:]).tolist())


def _design(rows: pd.DataFrame, shapes: np.ndarray) -> np.ndarray:
    unit = _laws(np.concatenate([np.ones(LINEAR), shapes]))
    return np.column_stack([np.ones(len(rows)), *(-unit.loss(axis, rows[axis]) for axis in AXES)])


def _tangents(rows: pd.DataFrame, shapes: np.ndarray) -> np.ndarray:
    """Each shape bends its own column, so one difference gives all four derivatives."""
    return np.asarray((_design(rows, shapes + 1e-6) - _design(rows, shapes))[:, BENDS] / 1e-6)


def _bounds(trials: pd.DataFrame) -> np.ndarray:
    """[lower or upper, shape]. A knee needs two lengths beyond it to be told from a slope."""
    for axis in AXES:
        if (count := trials[axis].nunique()) < 3:
            raise NoFit(f"a law needs 3 values of {axis}, and the scored trials have {count}")
    lengths = np.unique(trials.length)
    lower = [2, lengths[0], 0.02, 0.05]
    upper = [max(2, trials.position.max() / 2), 0.999 * lengths[-2], 20, 2.5]
    return np.log([lower, upper])


def _start(rows: pd.DataFrame, bounds: np.ndarray) -> _Candidate:
    """A knee's likelihood may have several peaks, so both knees are tried across their range."""
    best = _candidate(rows, np.array([*bounds.mean(axis=0)[:2], np.log(0.5), np.log(0.5)]), None)
    for knee in (0, 1):
        for value in np.interp([0.1, 0.3, 0.7, 0.9], [0, 1], bounds[:, knee]):
            other = _candidate(rows, np.where(np.arange(4) == knee, value, best.shapes), best.fit)
            best = min(best, other, key=lambda candidate: candidate.fit.misfit)
    return best


def _descend(
    rows: pd.DataFrame, best: _Candidate, free: list[int], bounds: np.ndarray
) -> tuple[_Candidate, bool]:
    """Move the `free` shapes. Also says whether they stalled while a gain was still in sight."""
    for _ in range(MOST_STEPS):
        design = np.hstack([_design(rows, best.shapes), _tangents(rows, best.shapes)[:, free]])
        linearised = fit_mixed(design, rows, best.fit)
        if linearised.misfit > best.fit.misfit - TOLERANCE:
            return best, False
        step = np.zeros(4)
        step[free] = linearised.coefficients[LINEAR:] / best.fit.coefficients[BENDS[free]]
        step /= max(1, *abs(step))
        for share in (1, 1 / 4, 1 / 16):
            candidate = _candidate(rows, np.clip(best.shapes + share * step, *bounds), best.fit)
            if candidate.fit.misfit < best.fit.misfit - TOLERANCE / 10:
                best = candidate
                break
        else:
            return best, True
    raise NoFit("the laws did not converge")


def _candidate(rows: pd.DataFrame, shapes: np.ndarray, near: MixedFit | None) -> _Candidate:
    return _Candidate(shapes, fit_mixed(_design(rows, shapes), rows, near))
