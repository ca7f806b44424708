"""train.window"""

import signal

import pytest
import torch

from statebench.commands.cli import main
from statebench.runtime.world import World
from statebench.tasks import PAD_ID
from statebench.training.curriculum import Planner
from statebench.training.ladder import Curriculum
from statebench.training.loader import Loader
from tests.helpers import quick, stop_during, tiny_config, train

PACKED = ["train.window=400", "train.batch=2000", "train.batch_unit=tokens", "train.schedule=mixed"]


def load(*overrides, rank=0, size=1):
    config = tiny_config(quick(*PACKED, *overrides))
    loader = Loader(Planner(config.problem(), config.train, seed=0), World(rank=rank, size=size))
    return config.problem(), loader.load(1, Curriculum())[0]


def by_term(piece):
    places = piece.positions.split([len(labels) for labels in piece.targets.values()])
    return {term: (at, piece.targets[term]) for term, at in zip(piece.targets, places, strict=True)}


@pytest.mark.parametrize("task", ["paper", "group", "growing", "[group,small]"])
@pytest.mark.parametrize("supervision", ["all", "written"])
def test_windows_are_full_and_a_label_is_the_next_token(task, supervision):
    _, (piece,) = load(f"task={task}", f"train.supervision={supervision}")
    assert piece.tokens.shape == (5, 400) and piece.size == 2000
    assert (piece.tokens != PAD_ID).all()
    for term, (at, labels) in by_term(piece).items():
        assert piece.counts[term] == len(labels) > 0
        if term != "written":
            inside = at % 400 < 399
            assert torch.equal(piece.tokens.flatten()[at[inside] + 1], labels[inside])


def test_a_window_is_whole_programs_and_then_the_start_of_one():
    problem, (piece,) = load("train.supervision=state")
    ends, states = by_term(piece)["state"]
    seen = []
    for number, window in enumerate(piece.tokens):
        words = [problem.vocabulary.tokens[token] for token in window]
        state, start = {}, 0
        for at in range(0, 400, 4):  # every statement and clause has four tokens
            name, operator, value, _ = words[at : at + 4]
            if operator == "<-":
                state[name] = state.get(value, value)
                (label,) = states[ends == 400 * number + at + 3].tolist()
                assert label == [int(state.get(each, -1)) for each in [*"abcde", "TMP"]]
            else:
                assert state.pop(name) == value
            if not state:
                seen.append(tuple(words[start : at + 4]))
                start = at + 4
    assert len(seen) == len(set(seen)) >= 15
    assert {len(program) // 4 - 12 for program in seen} == {8, 16}


def test_processes_and_micro_batches_share_out_the_same_windows():
    def windows(*pieces):
        return sorted(row for piece in pieces for row in piece.tokens.tolist())

    shares = [load("train.micro_batch_tokens=800", rank=rank, size=2)[1] for rank in (0, 1)]
    assert [[len(piece.tokens) for piece in share] for share in shares] == [[2, 1], [2]]
    assert windows(*shares[0], *shares[1]) == windows(*load()[1])


@pytest.mark.parametrize("model", ["hybrid_neg", "slots"])
def test_a_packed_run_resumes_to_the_same_bits(tmp_path, model):
    settings = [f"model={model}", "train.window=200", "train.batch=100", "train.schedule=ladder"]
    whole = train(tmp_path / "whole", *settings)
    assert all(row["tokens"] % 200 == 0 for row in whole.metrics())
    stop_during(3, signal.SIGTERM, ["train", *quick(f"run_dir={tmp_path}/cut", *settings)])
    resumed = train(tmp_path / "cut", *settings)
    assert resumed.weights_file.read_bytes() == whole.weights_file.read_bytes()


def test_a_window_too_small_for_a_program_is_refused(tmp_path, capsys):
    assert main(["train", *quick(f"run_dir={tmp_path}/a", "train.window=100")]) == 2
    assert "has up to about 112 tokens" in capsys.readouterr().err
