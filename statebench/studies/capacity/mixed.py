"""A logistic model with a random intercept per request, fitted by GPBoost (Laplace's method)."""

from dataclasses import dataclass

import gpboost
import numpy as np
import pandas as pd
from scipy.special import expit

from statebench.studies.capacity.estimate import NoFit

#: The least evidence that is fitted: trials of each outcome, and requests that hold them.
LEAST_TRIALS, LEAST_REQUESTS = 50, 10
ENTANGLED = "the loads that were scored do not tell the axes apart"


@dataclass(frozen=True)
class MixedFit:
    coefficients: np.ndarray
    request_variance: float
    #: The negative log-likelihood.
    misfit: float
    #: Of each row, with its request's intercept.
    logits: np.ndarray


def check_evidence(trials: pd.DataFrame) -> None:
    if trials.empty:
        raise NoFit("no trial comes before a collapse or a cut-off")
    for outcome, chosen in (("correct", trials.correct), ("wrong", ~trials.correct)):
        count, requests = chosen.sum(), trials.request[chosen].nunique()
        if count < LEAST_TRIALS or requests < LEAST_REQUESTS:
            raise NoFit(
                f"too few trials are {outcome}: {count} in {requests} requests, where a fit needs "
                f"{LEAST_TRIALS} in {LEAST_REQUESTS}"
            )


def bin_of(values: pd.Series, per_doubling: int = 1) -> np.ndarray:
    """At one a doubling, 65 to 128 is bin 7."""
    return np.asarray(np.ceil(per_doubling * np.log2(values.to_numpy(float))), dtype=int)


def pool(trials: pd.DataFrame, per_doubling: tuple[int, int] = (1, 1)) -> pd.DataFrame:
    """A request's trials in one bin of position and rank become a row: `correct` out of `n`."""
    varying, fixed = ["position", "rank"], ["request", "length", "density", "rules"]
    keys = [trials.request.to_numpy(), *map(bin_of, (trials[a] for a in varying), per_doubling)]
    parts = [
        trials[fixed].groupby(keys).first(),
        np.exp(np.log(trials[varying]).groupby(keys).mean()),
        trials.correct.groupby(keys).agg(correct="sum", n="size"),
    ]
    return pd.concat(parts, axis=1).reset_index(drop=True)


def fit_mixed(design: np.ndarray, rows: pd.DataFrame, near: MixedFit | None = None) -> MixedFit:
    """`design` starts with a column of ones. A fit `near` it, on its first columns, saves time."""
    options: dict[str, object] = {"delta_rel_conv": 1e-8}
    if near:
        # The variance starts afresh: from the very optimum, L-BFGS may stop after one step.
        added = design.shape[1] - len(near.coefficients)
        options["init_coef"] = np.pad(near.coefficients, (0, added))
    model = gpboost.GPModel(
        likelihood="binomial_logit",
        group_data=rows.request.to_numpy(),
        weights=rows.n.to_numpy(float),
        num_parallel_threads=1,
    )
    try:
        model.fit((rows.correct / rows.n).to_numpy(), design, params=options)
    except gpboost.basic.GPBoostError as error:
        raise NoFit(f"the mixed model failed: {error}") from None
    if model._get_convergence_status() == 1:  # only `summary()` tells this in public
        raise NoFit("the mixed model did not converge")
    coefficients = model.get_coef(std_err=False, format_pandas=False)
    intercepts = model.predict_training_data_random_effects().to_numpy()[:, 0]
    return MixedFit(
        coefficients,
        request_variance=float(model.get_cov_pars(std_err=False, format_pandas=False)[0]),
        misfit=model.get_current_neg_log_likelihood(),
        logits=design @ coefficients + intercepts,
    )


def covariance(jacobian: np.ndarray, rows: pd.DataFrame, fit: MixedFit) -> np.ndarray:
    """Of the parameters, given the logit's derivatives by them. GPBoost gives only its diagonal.

    This inverts the Fisher information, less the part that the requests' intercepts take up.
    """
    weights = rows.n.to_numpy() * expit(fit.logits) * expit(-fit.logits)
    weighted = jacobian * weights[:, None]
    sums = pd.DataFrame(weighted).groupby(rows.request.to_numpy()).sum().to_numpy()
    shrunk = sums * fit.request_variance / (1 + fit.request_variance * sums[:, :1])
    information = jacobian.T @ weighted - sums.T @ shrunk
    if not (information.diagonal() > 0).all():
        raise NoFit(ENTANGLED)
    scale = np.outer(*2 * [information.diagonal() ** -0.5])
    if np.linalg.eigvalsh(information * scale)[0] < 1e-9:
        raise NoFit(ENTANGLED)
    return np.asarray(np.linalg.inv(information * scale) * scale)
