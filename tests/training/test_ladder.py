"""The rungs that a family's dials give, the pace of a climb, and what a run records of it."""

import signal
from dataclasses import dataclass
from itertools import pairwise

import pytest

from statebench import load_results
from statebench.commands.cli import main
from statebench.config.grids import run_config
from statebench.runs.folder import RunFolder
from statebench.runtime.errors import UserError
from statebench.tasks import (
    Family,
    Lexicon,
    Sample,
    build_problem,
    build_vocabulary,
    training_batch,
)
from statebench.training import ladder
from statebench.training.curriculum import Planner
from statebench.training.ladder import PATIENCE, Curriculum, climb, rungs_of
from tests.helpers import QUICK_EVAL, losses, quick, stop_during, train

pytestmark = pytest.mark.usefixtures("unrendered")

LADDER = ["task=paper", "train.schedule=ladder", "train.review=0"]


@pytest.mark.parametrize(
    "typed",
    [
        *("task=paper", "task=strict level=soluble", "task=small format=rooms level=aperiodic"),
        *("task.variables=[2] task.values=3", "task.variables=[70] task.options=exchangeable"),
        *("task=group", "task=growing", "task=growing task.named=20", "task=[group,growing,paper]"),
        *("train.lengths=[3]", "train.lengths=[5]", "train.lengths=[8]"),
    ],
)
def test_rungs_change_one_thing_and_end_on_the_whole_task(typed):
    config = run_config(typed.split())
    whole, longest = config.problem(), config.train.lengths[-1]
    rungs = rungs_of(whole, longest)
    assert rungs[-1] == (whole, longest)
    assert rungs[0].length == min(4, longest)
    for lower, upper in pairwise(rungs):
        turned = {x.partition("=")[0] for x in upper.problem.task.eased_from(lower.problem.task)}
        assert lower.length <= upper.length
        assert bool(turned) != (lower.length < upper.length)
        assert len(turned) <= len(config.parts)
    for problem, length in rungs:
        assert problem.vocabulary == whole.vocabulary
        training_batch(problem, seed=0, split="train", step=1, indices=[0], length=length)


def test_the_published_task_starts_gently():
    first = rungs_of(run_config([]).problem(), 256)[0].problem.task
    assert (first.variables, first.drawn_values, first.filler_shares) == ((2,), 4, (0,))


def test_every_rung_adds_by_the_same_modulus():
    whole = run_config(["task=strict", "level=soluble"]).problem()
    assert {rung.problem.task.values for rung in rungs_of(whole, 256)} == {100}


@dataclass(frozen=True)
class Last(Family):
    symbols: int
    dial: str = "symbols"

    def lexicon(self):
        return Lexicon([], ["last"], [*map(str, range(self.symbols))])

    def draw(self, random, length):
        row = random.integers(self.symbols, size=length)
        answer, wrong = ({"last": str((row[-1] + n) % self.symbols)} for n in (0, 1))
        return Sample([*map(str, row)], answer, [wrong])

    def dials(self):
        return {self.dial: [2, 4, self.symbols]}


def problem_of(task):
    format = task.read_format(None)
    return build_problem(task, task.name, format, build_vocabulary(format, task))


def test_a_users_family_needs_only_its_dials():
    rungs = rungs_of(problem_of(Last("last", 9)), 16)
    steps = [(problem.task.symbols, length) for problem, length in rungs]
    assert steps == [(2, 4), (4, 4), (9, 4), (9, 6), (9, 8), (9, 12), (9, 16)]


def test_a_dial_that_is_no_field_is_refused():
    with pytest.raises(UserError, match="dials names symbol, which is none of its fields"):
        Planner(problem_of(Last("last", 9, dial="symbol")), run_config([]).train, seed=0)


def rungs_visited(accuracy_on, steps=3000, top=20):
    at, visited = Curriculum(), [0]
    for _ in range(steps):
        at = climb(at, accuracy_on(at), 0.9, top)
        visited += [at.stage] if at.stage != visited[-1] else []
    return visited


def test_a_model_that_knows_the_task_takes_ever_longer_strides():
    assert rungs_visited(lambda at: 1.0, steps=30) == [0, 6, 18, 20]


def test_a_stall_halves_the_step():
    def one_notch_at_a_time(at):
        return 1.0 if at.stage - at.passed == 1 and at.steps > 50 else 0.5

    assert rungs_visited(one_notch_at_a_time, top=5) == [0, 3, 1, 2, 3, 4, 5]


def test_slow_progress_is_no_stall():
    slowly = rungs_visited(lambda at: at.steps / (10 * PATIENCE), top=6)
    assert slowly == [0, 3, 6]


def test_a_model_that_cannot_pass_stays_just_above_what_it_passed():
    assert rungs_visited(lambda at: float(at.stage < 8))[-1] == 8


def test_a_leap_to_the_top_is_taken_back_too_and_the_last_doubling_if_hopeless():
    visited = rungs_visited(lambda at: float(at.stage < 22), top=26)
    assert (visited[:4], visited[-1]) == ([0, 6, 18, 26], 22)
    assert rungs_visited(lambda at: 1.0 if at.stage < 20 else 0.7) == [0, 6, 18, 20]
    assert rungs_visited(lambda at: 1.0 if at.stage < 20 else 0.3) == [0, 6, 18, 20, 19, 20]


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(ladder, "FEWEST_STEPS", 2)
    monkeypatch.setattr(ladder, "PATIENCE", 2)


def test_a_run_resumes_to_the_same_bits_around_a_stall(tmp_path, hasty):
    settings = [*LADDER, "train.steps=40", "train.promote_at=0.15", "train.review=0.2"]
    whole = train(tmp_path / "whole", *settings)
    stages = [row["stage"] for row in whole.metrics()]
    fall = next(step for step, (a, b) in enumerate(pairwise(stages), 1) if b < a)
    for step in (fall - 1, fall):
        cut = RunFolder(tmp_path / str(step))
        stop_during(step, signal.SIGTERM, ["train", *quick(f"run_dir={cut.path}", *settings)])
        assert main(["resume", str(cut.path), "train.checkpoint_every=7"]) == 0
        assert cut.weights_file.read_bytes() == whole.weights_file.read_bytes()
        assert losses(cut) == losses(whole)
        assert cut.costs().tokens_to_hardest == whole.costs().tokens_to_hardest > 0


def test_the_hardest_programs_reach_the_output_and_the_tables(tmp_path, hasty, capsys):
    scored = [*LADDER, "train.evaluate=true", *QUICK_EVAL]
    climbed = train(tmp_path / "climbed", *scored, "train.promote_at=0")
    rows = climbed.metrics()
    tokens = next(before["tokens"] for before, row in pairwise(rows) if row["length"] == 16)
    out, err = capsys.readouterr()
    assert f"hardest programs trained on: length 16, reached after {tokens:,} tokens" in out
    assert err.startswith("Task: paper, level general.") and "steps ran out" not in err

    train(tmp_path / "stuck", *scored, "train.promote_at=1")
    assert "the steps ran out" in capsys.readouterr().err
    eased = "filler_shares=[0.0] resets=[1,2] spread=4 variables=[2]"
    frame = load_results(tmp_path / "*")[["hardest_length", "hardest_task", "tokens_to_hardest"]]
    assert set(frame.itertuples(index=False)) == {(16, "whole", tokens), (4, eased, 0)}
    assert main(["table", f"table={tmp_path}/*"]) == 0
    table = capsys.readouterr().out
    assert f"length 16 after {tokens:,} tokens" in table and f"length 4 with {eased}" in table


def test_the_whole_task_can_be_kept_a_share_of_the_steps(tmp_path):
    rows = train(tmp_path, *LADDER, "train.final_share=0.5").metrics()
    assert [(row["length"], row["variables"]) for row in rows] == [(4, 2)] * 3 + [(16, 16)] * 3


def test_resume_ignores_todays_defaults_and_refuses_other_settings(tmp_path, capsys):
    (model := tmp_path / "model/mine.yaml").parent.mkdir()
    model.write_text("defaults: [gdn_neg]\ntuned: [{train: {lr: 0.03}}]")
    settings, cut = [f"config_dir={tmp_path}", "model=mine"], RunFolder(tmp_path / "cut")
    whole = train(tmp_path / "whole", *settings)
    stop_during(2, signal.SIGTERM, ["train", *quick(f"run_dir={cut.path}", *settings)])
    model.unlink()
    assert main(["resume", str(cut.path), "train.lr=0.1"]) == 2
    assert "train.lr cannot be set" in capsys.readouterr().err
    assert main(["resume", str(cut.path)]) == 0
    assert "model/mine.yaml, tuned: train.lr=0.03" in capsys.readouterr().err
    assert cut.weights_file.read_bytes() == whole.weights_file.read_bytes()


@pytest.mark.parametrize("level", ["general", "[aperiodic,general]"])
def test_a_drill_keeps_to_long_chains_and_begins_at_the_top(level):
    config = run_config([f"level={level}", "train.drill=0.5", "train.review=0"])
    planner = Planner(config.problem(), config.train, seed=0)
    below, top = (
        [planner.lesson(step, Curriculum(stage)) for step in range(1, 101)]
        for stage in (planner.top - 1, planner.top)
    )
    drills = [lesson for lesson in top if lesson.problem != planner.problem]
    assert all(lesson.problem == planner.problem for lesson in below)
    assert 35 < len(drills) < 65
    assert all(lesson.is_review and lesson.plan[-1].length == 256 for lesson in drills)
    assert drills[0].problem.task.eased_from(planner.problem.task) == [
        "filler_shares=[0.0]",
        "resets=[1,2]",
    ]
