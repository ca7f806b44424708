import csv
import dataclasses

import numpy as np
import pytest
from scipy import special, stats

from statebench.commands.cli import main
from statebench.evaluation.metrics import Prediction
from statebench.evaluation.store import Result
from statebench.evaluation.table import write_tables
from statebench.reports.compare import paired_interval
from tests.reports.helpers import refusal


@pytest.mark.parametrize(("seed_spread", "seeds"), [(0.0, 3), (0.5, 3), (1.0, 3), (0.5, 2)])
def test_the_interval_covers_the_truth(seed_spread, seeds):
    """Both models are alike, and both find the same programs hard."""
    random, covered = np.random.default_rng(0), 0
    for _ in range(300):
        ease = random.normal(size=128) + seed_spread * random.normal(size=(2, seeds, 1))
        low, high = paired_interval(
            *(random.random(ease.shape) < special.expit(ease)).astype(float)
        )
        covered += low <= 0 <= high
    assert covered / 300 >= 0.93


def test_with_one_seed_each_it_is_close_to_a_paired_t_test():
    a, b = (np.random.default_rng(0).random((2, 1, 2000)) < [[[0.7]], [[0.5]]]).astype(float)
    expected = stats.ttest_rel(a[0], b[0]).confidence_interval()
    assert paired_interval(a, b) == pytest.approx(tuple(expected), abs=1e-4)


def test_agreement_on_a_few_programs_is_no_certainty():
    low, high = paired_interval(np.ones((3, 32)), np.ones((3, 32)))
    assert low < -0.05 < 0.05 < high


def result(model, seed, right, programs=200, variant="", gold="1"):
    answers = tuple(
        Prediction(i, 256, 1, 9, (0,), None, (gold,), (gold if i < right else "x",), None)
        for i in range(programs)
    )
    names = (
        f"{model}-{seed}",
        model,
        "general",
        "state",
        seed,
        variant,
        "general",
        "small",
        "code",
    )
    return Result(*names, 256, 0.0, "r", None, "ok", answers)


def test_pairing_finds_a_small_difference_on_the_shared_programs(tmp_path, capsys):
    results = [result("a", seed, 115) for seed in range(3)]
    write_tables(tmp_path, results + [result("b", seed, 100, programs=256) for seed in range(2)])
    assert main(["compare", f"table={tmp_path}", "a=a", "b=b", f"out={tmp_path}/d.csv"]) == 0
    (found,) = csv.DictReader((tmp_path / "d.csv").read_text().splitlines())
    assert [found[key] for key in ("programs", "a_seeds", "b_seeds", "difference")] == [
        "200",
        "3",
        "2",
        "0.075",
    ]
    assert 0 < float(found["ci_low"]) < 0.075
    assert capsys.readouterr().out.split()[-1] == "a"


def test_one_lucky_seed_decides_nothing(tmp_path, capsys):
    results = [result("a", seed, right) for seed, right in enumerate([200, 100, 100])]
    write_tables(tmp_path, results + [result("b", seed, 100) for seed in range(3)])
    assert main(["compare", f"table={tmp_path}", "a=a", "b=b"]) == 0
    assert capsys.readouterr().out.split()[-1] == "undecided"


@pytest.mark.parametrize(
    ("others", "cause"),
    [
        ([result("b", 0, 9, gold="2")], "met different programs"),
        ([result("b", 0, 9), result("b", 1, 9, variant="train.lr=0.1")], "differ in train.lr=0.1"),
        (
            [dataclasses.replace(result("b", 0, 9), level="soluble")],
            "no `exact` scores on the same",
        ),
    ],
)
def test_what_cannot_be_paired(tmp_path, capsys, others, cause):
    write_tables(tmp_path, [result("a", 0, 9), *others])
    assert cause in refusal(capsys, "compare", f"table={tmp_path}", "a=a", "b=b")


def test_predictions_of_another_table_are_refused(tmp_path, capsys):
    write_tables(tmp_path, [result("a", 0, 9), result("b", 0, 9)])
    table = (tmp_path / "results.csv").read_text()
    write_tables(tmp_path, [result("a", 0, 10), result("b", 0, 9)])
    (tmp_path / "results.csv").write_text(table)
    assert "does not agree" in refusal(capsys, "compare", f"table={tmp_path}", "a=a", "b=b")
