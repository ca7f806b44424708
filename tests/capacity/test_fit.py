from dataclasses import astuple, replace

import gpboost
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from statebench.studies.capacity.bins import fit_bins
from statebench.studies.capacity.collapse import fit_collapse
from statebench.studies.capacity.estimate import NoFit
from statebench.studies.capacity.fit import LawFit, fit_laws
from statebench.studies.capacity.laws import (
    AXES,
    CAPACITIES,
    fatigue_capacity,
    instruction_capacity,
)
from statebench.studies.capacity.mixed import covariance, fit_mixed, pool
from statebench.studies.capacity.passport import capacities, make_passport
from statebench.studies.capacity.scoring import OUTCOMES
from statebench.studies.capacity.simulation import REALISTIC
from tests.capacity.helpers import SMALL_LAWS, SMALL_PLAN, SMALL_RESPONDER, simulate

FLOOR = logit(0.95)


@pytest.fixture(scope="module")
def trials():
    return simulate().fitted_trials()


@pytest.fixture(scope="module")
def fit(trials):
    return fit_laws(trials)


def test_the_realistic_laws_have_the_reported_losses():
    laws = REALISTIC
    assert laws.logit(pd.DataFrame([[1, 20, 0, 1, 1]], columns=AXES)) == laws.reference
    assert laws.loss("position", [200, 400, 800]) == pytest.approx([0, 2.67, 5.34])
    assert laws.loss("length", [274, 548]) == pytest.approx([0, 1.6])
    assert laws.loss("density", [0.67, 1]) == pytest.approx([7.624, 9.35], abs=1e-3)
    assert laws.loss("rules", 8) == pytest.approx(3 * 0.43)
    assert laws.loss("rank", range(65, 129)).mean() == pytest.approx(1.05)


def test_capacities_by_hand():
    laws = replace(REALISTIC, reference=10, rules_slope=1, rank_amplitude=0.5, rank_exponent=1)
    # Four rules lose 2, and their ranks 0 + 0.5 + 1 + 1.5.
    assert instruction_capacity(laws, floor=5) == pytest.approx(4)
    assert instruction_capacity(laws, floor=5 - 9.35, density=1) == pytest.approx(4)
    assert fatigue_capacity(laws, floor=10 - 2 * 2.67) == pytest.approx(800)
    both = 10 - 2.67 * np.log2(548 / 200) - 1.6
    assert fatigue_capacity(laws, floor=both, with_length=True) == pytest.approx(548)


def test_the_true_capacities_come_back_inside_their_intervals():
    """benchmarks/capacity_coverage.py measures the rate; this catches a gross fault."""
    errors = []  # in half-widths of the interval
    for seed in range(10):
        scores = simulate(seed=seed)
        assert set(scores.trials.outcome) == set(OUTCOMES) - {"cut_off"}
        trials = scores.fitted_trials()
        for name, found in capacities(fit_laws(trials), trials, 0.95).items():
            truth = CAPACITIES[name](SMALL_LAWS, FLOOR)
            errors.append(np.log(found.value / truth) / np.log(found.ci_high / found.value))
    assert np.mean(np.abs(errors) < 1) >= 0.85
    assert np.std(errors) > 0.3  # 0.51 is right, and less means that intervals are too wide


def test_the_fit_is_at_least_as_likely_as_the_true_shapes(trials, fit):
    rows = pool(trials, (8, 4))

    def misfit(laws):
        design = np.column_stack([np.ones(len(rows)), *(laws.loss(a, rows[a]) for a in AXES)])
        return fit_mixed(design, rows).misfit

    assert misfit(fit.laws) < misfit(SMALL_LAWS)


def test_pooling_trials_hardly_moves_the_fit(trials, fit):
    unpooled = fit_laws(trials, per_doubling=(1000, 1000))
    assert (
        abs(fit.parameters - unpooled.parameters) < 0.25 * fit.covariance.diagonal() ** 0.5
    ).all()


def test_the_covariance_agrees_with_the_librarys_standard_errors(trials):
    rows = pool(trials, (2, 2))
    design = np.column_stack([np.ones(len(rows)), *(SMALL_LAWS.loss(a, rows[a]) for a in AXES)])
    model = gpboost.GPModel(
        "binomial_logit", rows.request.to_numpy(), weights=rows.n.to_numpy(float)
    )
    model.fit((rows.correct / rows.n).to_numpy(), design)
    ours = covariance(design, rows, fit_mixed(design, rows)).diagonal() ** 0.5
    assert ours == pytest.approx(model.get_coef(std_err=True).to_numpy()[1], rel=0.05)


def test_a_shapes_uncertainty_enters_the_interval(trials):
    values = np.array(astuple(REALISTIC))
    only_the_plateau = np.diag([0.0] * 6 + [0.1**2, 0, 0, 0])
    fit = LawFit(np.r_[values[:6], np.log(values[6:])], only_the_plateau, 0, (), (1, 2))
    fatigue = capacities(fit, trials, 0.95)["fatigue"]
    assert fatigue.ci_high / fatigue.value == pytest.approx(np.exp(0.196), rel=1e-4)


def test_capacities_beyond_the_data_are_marked_or_withheld(trials, fit):
    assert not capacities(fit, trials, 0.95)["instruction"].extrapolated
    assert capacities(fit, trials[trials.rules < 5], 0.95)["instruction"].extrapolated
    sparse = capacities(fit, trials[trials.density < 1], 0.95)
    assert sparse["instruction_at_full_density"].extrapolated
    assert "from the start" in capacities(fit, trials, 1 - 1e-9)["instruction"].status
    vague = replace(fit, covariance=1000 * fit.covariance)
    assert capacities(vague, trials, 0.95)["instruction"].value is None


def test_bins_find_steps_that_follow_no_law(trials):
    steps = {"position": lambda x: 2 * (32 < x <= 64), "rank": lambda x: -1 * (x > 8)}
    logits = 1 - sum(trials[axis].map(step) for axis, step in steps.items())
    correct = np.random.default_rng(0).random(len(trials)) < expit(logits)
    bins = fit_bins(trials.assign(correct=correct))
    for axis in AXES:
        assert sum(each.trials for each in bins if each.axis == axis) == len(trials)
    assert {("position", 32, 64), ("rank", 8, 16)} < {(b.axis, b.low, b.high) for b in bins}
    for each in bins:
        truth = steps[each.axis](each.high) if each.axis in steps else 0
        assert each.loss.value == pytest.approx(truth, abs=each.loss.ci_high - each.loss.ci_low)


def test_a_model_that_never_tires_gets_no_fatigue_capacity():
    tireless = replace(SMALL_LAWS, reference=6, position_slope=0, length_slope=0)
    passport, _ = make_passport(simulate(replace(SMALL_RESPONDER, laws=tireless)), 0.95)
    assert passport.capacities["fatigue"].value is None
    found = passport.capacities["instruction"]
    assert found.ci_low < instruction_capacity(tireless, FLOOR) < found.ci_high


@pytest.mark.parametrize(
    ("responder", "plan", "reason"),
    [
        ({"collapse_length": 1e-3}, {"lengths": (20,), "distinct": (20,)}, "too few trials"),
        ({"laws": replace(SMALL_LAWS, reference=99)}, {}, "too few trials are wrong"),
        ({}, {"lengths": (80, 160)}, "3 values of length"),
        ({}, {"distinct": (20,), "rules": (5, 10, 20)}, "do not tell the axes apart"),
    ],
)
def test_data_that_cannot_support_a_fit_give_no_number(responder, plan, reason):
    scores = simulate(replace(SMALL_RESPONDER, **responder), plan=replace(SMALL_PLAN, **plan))
    passport, laws = make_passport(scores, 0.95)
    assert reason in passport.not_fitted["laws"]
    assert laws is None and all(each.value is None for each in passport.capacities.values())


def requests_with(collapses):
    """100 requests a length, and as many whose outcome is unknown."""
    rows = [
        (length, status)
        for length, count in collapses.items()
        for status in ["collapsed"] * count
        + ["finished"] * (100 - count)
        + ["cut_off", "failed"] * 50
    ]
    return pd.DataFrame(rows, columns=["length", "status"])


def test_collapse_is_fitted_against_log_length():
    counts = {length: round(100 * expit(2.4 * np.log2(length / 200))) for length in (80, 160, 320)}
    found = fit_collapse(requests_with(counts))
    assert found.slope.value == pytest.approx(2.4, abs=0.05)
    assert 170 < found.half_length.ci_low < 200 < found.half_length.ci_high < 230


@pytest.mark.parametrize("counts", [{20: 100, 40: 100}, {20: 0, 40: 50, 80: 100}])
def test_collapse_with_no_finite_slope_is_not_fitted(counts):
    with pytest.raises(NoFit):
        fit_collapse(requests_with(counts))
