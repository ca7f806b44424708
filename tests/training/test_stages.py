"""A curriculum over variables, values, length, filler and resets."""

import signal

import numpy as np
import pytest

from statebench.commands.cli import main
from statebench.config.grids import run_config
from statebench.runs.weights import build_model, checksum, load_tensors
from statebench.tasks import training_batch
from statebench.training.curriculum import Planner
from statebench.training.labels import NO_LABEL, label
from statebench.training.ladder import Curriculum
from statebench.training.trainer import Trainer
from tests.helpers import losses, quick, stop_during, train

EASIEST = "{length:4,variables:[2],values:5,filler_shares:[0],resets:[0,0],until:0.25}"
STAGED = [
    *("task=paper", "level=aperiodic", "train.steps=12", "train.review=0"),
    *(f"train.stages=[{EASIEST},{{length:8,variables:[4]}}]", "train.final_share=0.5"),
]


def planner(*overrides):
    config = run_config(quick(*overrides))
    return Planner(config.problem(), config.train, seed=0)


def first_batch(planner):
    problem, ((length, indices),), *_ = planner.lesson(1, Curriculum())
    return training_batch(problem, seed=0, split="train", step=1, indices=indices, length=length)


@pytest.fixture(scope="module")
def stalled(tmp_path_factory):
    return train(tmp_path_factory.mktemp("stalled"), *STAGED)


def test_the_whole_task_gets_its_share_although_no_stage_is_passed(stalled):
    keys = ("stage", "length", "variables", "values", "filler_share")
    logged = [tuple(row[key] for key in keys) for row in stalled.metrics()]
    easiest, middle, whole = (0, 4, 2, 5, 0), (1, 8, 4, 100, 0.25), (2, 16, 16, 100, 0.25)
    assert logged == [easiest] * 3 + [middle] * 3 + [whole] * 6


def test_a_stage_that_is_passed_ends_early(tmp_path):
    rows = train(tmp_path, *STAGED, "train.promote_at=0").metrics()
    assert [row["stage"] for row in rows] == [0, 1] + [2] * 10


def test_a_held_stage_lasts_although_it_is_passed():
    stages = "train.stages=[{length:8,hold:true,until:0.5}]"
    held = planner(stages, "train.promote_at=0", "train.steps=4000", "train.restart_every=10")
    passed = held.after(Curriculum(), 1.0)
    assert [held.at(step, passed).stage for step in (2000, 2001)] == [0, 1]
    assert not held.is_due_to_restart(11, passed)


@pytest.mark.parametrize("step", [3, 5])
def test_a_staged_run_resumes_to_the_same_bits(tmp_path, stalled, step):
    stop_during(step, signal.SIGTERM, ["train", *quick(f"run_dir={tmp_path}", *STAGED)])
    resumed = train(tmp_path, *STAGED)
    assert resumed.weights_file.read_bytes() == stalled.weights_file.read_bytes()
    assert losses(resumed) == losses(stalled)


def test_a_stalled_run_starts_again_until_its_stages_end_and_resumes_alike(tmp_path, stalled):
    settings = [*STAGED, "train.restart_every=2"]
    whole = train(tmp_path / "whole", *settings)
    assert [row["step"] for row in whole.metrics() if "restarted" in row] == [3, 5]
    assert losses(whole)[:2] == losses(stalled)[:2]
    assert losses(whole)[2] != losses(stalled)[2]
    for step in (2, 3):
        folder = tmp_path / str(step)
        stop_during(step, signal.SIGTERM, ["train", *quick(f"run_dir={folder}", *settings)])
        assert train(folder, *settings).weights_file.read_bytes() == whole.weights_file.read_bytes()


def test_no_restart_leaves_less_than_a_whole_attempt(tmp_path):
    run = train(tmp_path, "train.steps=8", "train.restart_every=3")
    assert [row["step"] for row in run.metrics() if "restarted" in row] == [4]


@pytest.mark.parametrize(("accuracies", "kept"), [((0.5, 0.7, 0.6), 4), ((0.5, 0.6, 0.7), 6)])
def test_the_attempt_that_came_furthest_is_kept(tmp_path, monkeypatch, accuracies, kept):
    honest, weights = Trainer.step, {}

    def step(self):
        result, done = honest(self), self.progress.step
        self.progress.curriculum = Curriculum(0, accuracies[(done - 1) // 2])
        weights[done] = checksum(self.model.state_dict())
        return result

    monkeypatch.setattr(Trainer, "step", step)
    stop_during(
        5, signal.SIGTERM, ["train", *quick(f"run_dir={tmp_path}", "train.restart_every=2")]
    )
    run = train(tmp_path, "train.restart_every=2")
    assert checksum(load_tensors(run.weights_file)[0]) == weights[kept]


@pytest.mark.parametrize(("stages", "upper_learns"), [(0, True), (1, False)])
def test_only_the_first_block_learns_during_its_head_start(tmp_path, stages, upper_learns):
    settings = [*STAGED, f"+train.head_start={stages}"]
    stop_during(3, signal.SIGTERM, ["train", *quick(f"run_dir={tmp_path}", *settings)])
    config = run_config(quick(*settings))
    start = build_model(config.model, config.problem().vocabulary).state_dict()
    early = load_tensors(next((tmp_path / "checkpoints").iterdir()))[0]
    moved = {name for name in start if not start[name].equal(early[f"module/model.{name}"])}
    assert "blocks.0.mixer.qkv.weight" in moved
    assert any(name.startswith("blocks.1.") for name in moved) == upper_learns
    final = load_tensors(train(tmp_path, *settings).weights_file)[0]
    assert not any(start[name].equal(final[name]) for name in start)


def test_a_stage_speaks_the_whole_tasks_vocabulary():
    staged = planner(*STAGED)
    batch = first_batch(staged)
    words = {staged.problem.vocabulary.tokens[token] for token in batch.tokens.ravel()}
    assert words == {"a", "b", "TMP", "<-", "?=", ";", *"01234"}


def test_state_labels_keep_their_registers_at_a_stage_with_fewer():
    staged = planner(*STAGED)
    batch = first_batch(staged)
    labels = label(staged.problem.widened(batch), "state").targets["state"].numpy()
    assert labels.shape[1] == 17
    assert (labels[:, 2:16] == NO_LABEL).all()
    assert np.array_equal(labels[:, [0, 1, 16]], batch.states.reshape(-1, 3))


def test_a_stage_is_never_larger_than_the_task():
    stage = "{length:64,variables:[2,16],values:100,filler_shares:[0.5]}"
    problem, ((length, _),), *_ = planner(f"train.stages=[{stage}]").lesson(1, Curriculum())
    task = problem.task
    assert (length, task.variables, task.values, task.filler_shares) == (16, (2, 5), 10, (0,))


def test_the_whole_task_is_reviewed_at_its_shorter_lengths_only():
    staged = planner(*STAGED[:2], *STAGED[4:], "train.review=0.5")
    lessons = [staged.lesson(step, Curriculum(2)) for step in range(40)]
    assert {lesson.problem.task for lesson in lessons} == {staged.problem.task}
    assert {lesson.plan[0].length for lesson in lessons} == {8, 16}


@pytest.mark.parametrize(
    ("stage", "cause"),
    [
        ("{variables:[2]}", "train.stages.length is missing"),
        ("{length:8,value:5}", "unknown key train.stages.value"),
        ("{length:2}", "train.stages: length must be"),
        ("{length:8,variables:[1]}", "at least 2"),
        ("{length:8,variables:[]}", "a list of 1 or more"),
        ("{length:8,resets:[3,1]}", "[fewest, most]"),
        ("{length:8,increments:random}", "one of landing, independent"),
        ("{length:8,until:2}", "at most 1"),
    ],
)
def test_a_bad_stage_is_refused_before_anything_is_written(tmp_path, capsys, stage, cause):
    folder = tmp_path / "run"
    assert main(["train", *quick(f"run_dir={folder}", f"train.stages=[{stage}]")]) == 2
    assert cause in capsys.readouterr().err
    assert not folder.exists()
