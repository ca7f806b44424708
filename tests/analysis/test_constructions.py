from fractions import Fraction
from itertools import islice, pairwise

import pytest
import torch

import statebench
from statebench.commands.cli import main
from statebench.evaluation.table import read_table
from statebench.studies.fixed_point import PUBLISHED_CYCLES
from statebench.studies.two_cycle import round_fraction, search

pytestmark = pytest.mark.usefixtures("unrendered")


def scores(folder, *overrides):
    out = folder.parent / "out"
    assert main(["eval", f"run={folder}", f"out={out}", "plot.slices=false", *overrides]) == 0
    return [row for row in read_table(out / "results.csv") if row.variables == "all"]


def construct(tmp_path, *overrides):
    assert main(["construct", f"out={tmp_path / 'run'}", *overrides]) == 0
    return tmp_path / "run"


@pytest.mark.parametrize(("level", "beta_max"), [("general", 2), ("aperiodic", 1)])
def test_constructed_weights_are_exact_at_64000(tmp_path, level, beta_max):
    folder = construct(tmp_path, f"level={level}")
    rows = scores(folder, "eval.lengths=[64000]", "eval.samples=3")
    assert [(row.metric, row.value) for row in rows] == [
        ("exact", 1),
        ("variable", 1),
        ("choice", 1),
    ]
    assert all("constructed" in row.model and row.supervision == "no" for row in rows)
    assert {mixer.beta_max for mixer in statebench.load_run(folder).model.mixers} == {beta_max}


def test_the_construction_covers_any_number_of_variables(tmp_path):
    folder = construct(tmp_path, "task=paper")
    assert {row.value for row in scores(folder, "eval.lengths=[3,8,100]", "eval.samples=24")} == {1}


def test_without_negative_eigenvalues_the_same_weights_fail(tmp_path):
    config = construct(tmp_path) / "config.yaml"
    config.write_text(config.read_text().replace("beta_max: 2.0", "beta_max: 1.0"))
    assert main(["accept", f"run={config.parent}"]) == 0  # or else the edit is refused
    assert scores(config.parent, "eval.lengths=[256]", "eval.samples=16")[0].value == 0


def test_other_levels_are_refused(tmp_path, capsys):
    assert main(["construct", "level=soluble", f"out={tmp_path}"]) == 2
    assert "level=aperiodic and level=general" in capsys.readouterr().err


def test_rounding_every_result_gives_parity_and_exact_arithmetic_does_not():
    found = search("every", bits=7, trials=5000, seed=0)
    assert found
    for step, state in found[:10]:
        assert all(0 <= eigenvalue <= 1 for eigenvalue in step.eigenvalues)
        rounded = list(islice(step.orbit(state, "every", 7), 20))
        assert rounded[0] != rounded[1]
        assert rounded == rounded[:2] * 10

        exact = list(islice(step.orbit(state, None, 7), 20))
        moves = [after[0] - before[0] for before, after in pairwise(exact)]
        assert moves[1:] == [move * step.eigenvalues[1] for move in moves[:-1]]


@pytest.mark.parametrize(
    ("cycle", "states"),
    list(zip(PUBLISHED_CYCLES, [[(9, 8), (10, 7)], [(12, 15), (11, 16)]], strict=True)),
)
def test_the_reports_construction_alternates_only_when_rounded(cycle, states):
    assert cycle.step.eigenvalues == (1, 0)
    assert list(islice(cycle.orbit(), 20)) == states * 10
    _, *exact = islice(cycle.step.orbit(cycle.start, None, 0), 5)
    assert len(set(exact)) == 1


def test_rounding_only_the_state_gives_none():
    assert search("state", bits=7, trials=5000, seed=0) == []


def test_the_rounding_rule_is_that_of_bf16():
    numbers = torch.randn(200, generator=torch.Generator().manual_seed(0))
    numbers = torch.cat([numbers, torch.tensor([1 + 2**-8, 1 + 3 * 2**-8, -0.5])])
    ours = [float(round_fraction(Fraction(x), 7)) for x in numbers.tolist()]
    assert ours == numbers.bfloat16().tolist()


def test_the_command_reports_both_rules(capsys):
    assert main(["two_cycle", "trials=5000"]) == 0
    output = capsys.readouterr().out
    assert "(9, 8) -> (10, 7) -> (9, 8)" in output
    assert "rule state, 7 bits: 0 two-cycles" in output
    assert "eigenvalues (1.0" in output
