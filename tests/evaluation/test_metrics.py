import math

import numpy as np
import pytest

from statebench.evaluation.metrics import (
    Prediction,
    choice_credit,
    horizon,
    summarise,
    wilson_interval,
)


def test_wilson_matches_textbook_values():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson_interval(0, 20) == pytest.approx((0.0, 0.1611), abs=1e-4)
    assert wilson_interval(32, 32) == pytest.approx((0.8928, 1.0), abs=1e-4)


def test_the_interval_covers_when_a_programs_variables_fail_together():
    random = np.random.default_rng(0)
    trials = [summarise(random.choice([0.2, 1.0], 32).tolist()) for _ in range(500)]
    assert np.mean([score.ci_low <= 0.6 <= score.ci_high for score in trials]) >= 0.95


def test_tmp_counts_for_exact_and_not_for_variable():
    prediction = Prediction(0, 8, 2, 40, (1, 1), 0.5, ("1", "2", "3"), ("1", "2", "9"), 0.0)
    assert (prediction.score("exact"), prediction.score("variable")) == (0.0, 1.0)


@pytest.mark.parametrize(
    ("scores", "credit"),
    [([0, -1, -2], 1), ([-1, 0, -2], 0), ([0, 0, -1], 0.5), ([0] * 5, 0.2), ([0, math.nan], 0)],
)
def test_ties_share_the_credit(scores, credit):
    assert choice_credit(scores, 0) == credit


def test_the_horizon_ends_at_the_first_dip():
    assert horizon({8: 1.0, 16: 0.95, 32: 0.94, 64: 1.0}) == 16
    assert horizon({8: 0.9, 16: 1.0}) is None
