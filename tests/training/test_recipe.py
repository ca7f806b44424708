"""The curriculum, the schedule and the optimisers."""

import dataclasses
from contextlib import closing

import pytest
import torch

from statebench.runs.weights import build_model
from statebench.runtime.world import join_world
from statebench.training.curriculum import Planner
from statebench.training.ladder import Curriculum
from statebench.training.muon import Muon
from statebench.training.optimizers import learning_rate
from statebench.training.trainer import Trainer
from tests.helpers import quick, tiny_config


@pytest.fixture(scope="module")
def config():
    return tiny_config([])


def planner(config, **changes):
    return Planner(config.problem(), dataclasses.replace(config.train, **changes), seed=0)


@pytest.mark.parametrize(("accuracy", "stage"), [(0.85, 0), (1.0, 5)])
def test_the_curriculum_moves_on_only_when_answers_are_right(config, accuracy, stage):
    curriculum, lengths = Curriculum(), planner(config)
    for _ in range(500):
        curriculum = lengths.after(curriculum, accuracy)
    assert curriculum.stage == stage


def test_review_goes_back_and_never_ahead(config):
    plans = [planner(config, review=0.25).plan(step, Curriculum(2)) for step in range(400)]
    lengths = [share.length for (share,) in plans]
    assert set(lengths) == {8, 16, 32}
    assert lengths.count(32) == pytest.approx(300, abs=30)


def test_a_mixed_batch_has_every_length_and_the_tokens_asked_for(config):
    mixed = planner(config, schedule="mixed", batch=524_288, batch_unit="tokens")
    plan = mixed.plan(1, Curriculum())
    assert tuple(share.length for share in plan) == config.train.lengths
    indices = [index for share in plan for index in share.indices]
    assert indices == list(range(len(indices)))
    tokens = sum(4 * (share.length + 12) * len(share.indices) for share in plan)
    assert tokens == pytest.approx(524_288, rel=0.1)


def test_the_rate_rises_holds_and_falls(config):
    train = dataclasses.replace(config.train, steps=100, lr=1.0, warmup=0.1, decay=0.5)
    rates = [learning_rate(step, train) for step in (1, 10, 51, 76, 100)]
    assert rates == pytest.approx([0.1, 1.0, 1.0, 0.5, 0.02])
    assert learning_rate(1, dataclasses.replace(train, steps=1)) == 1.0


def test_muon_agrees_with_pytorch_up_to_its_bf16():
    torch.manual_seed(0)
    start = [torch.randn(shape) for shape in [(48, 24), (48, 24), (24, 64)]]
    ours, theirs = ([torch.nn.Parameter(matrix.clone()) for matrix in start] for _ in range(2))
    optimizers = [
        Muon(ours, lr=0.1, weight_decay=0.1),
        torch.optim.Muon(theirs, lr=0.1, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = other.grad = torch.randn_like(one)
        for optimizer in optimizers:
            optimizer.step()
    for one, other, first in zip(ours, theirs, start, strict=True):
        assert (one - other).norm() < 0.05 * (other - first).norm()


def test_only_the_gates_learn_faster_by_their_factor():
    def first_moves(*overrides):
        config = tiny_config(quick("train.weight_decay=0", *overrides))
        model = build_model(config.model, config.problem().vocabulary, seed=0)
        before = {name: weights.clone() for name, weights in model.state_dict().items()}
        with join_world("cpu", None) as world, closing(Trainer(config, model, world)) as trainer:
            trainer.step()
        return {name: float(now.dist(before[name])) for name, now in model.state_dict().items()}

    plain = first_moves()
    # The first of six steps is half of a warm-up over two.
    for warmup, factor in ((0, 4), (1 / 3, 2)):
        faster = first_moves("train.gate_lr_factor=4", f"train.gate_warmup={warmup}")
        for name, move in plain.items():
            expected = move * (factor if "decay_and_beta" in name else 1)
            assert faster[name] == pytest.approx(expected, rel=1e-3)
