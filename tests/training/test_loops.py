"""A stack of layers that is run several times."""

import dataclasses

import pytest
import torch

from statebench.commands.cli import main
from statebench.evaluation.table import read_table
from statebench.models.backbone import Backbone
from statebench.runs.weights import build_model
from statebench.training.curriculum import Planner
from statebench.training.ladder import Curriculum
from tests.helpers import QUICK_EVAL, quick, tiny_config, train


def built(*overrides):
    config = tiny_config(overrides)
    return build_model(config.model, config.problem().vocabulary).eval()


TOKENS = torch.randint(1, 20, (2, 30), generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("name", ["gdn_neg", "hybrid_neg", "lstm"])
def test_loops_are_a_deeper_model_with_tied_layers_and_stream_like_one(name):
    looped = built(f"model={name}", "model.loops=3")
    layout = looped.config.layout * 3
    config = dataclasses.replace(looped.config, loops=1, layers=len(layout), pattern=layout)
    deep = Backbone(config, looped.embedding.num_embeddings).eval()
    deep.load_state_dict(looped.state_dict(), strict=False)
    for number, block in enumerate(deep.blocks):
        block.load_state_dict(looped.blocks[number % len(looped.blocks)].state_dict())
    expected = deep(TOKENS)[0]
    torch.testing.assert_close(looped(TOKENS)[0], expected)
    later = looped(TOKENS[:, 11:], looped.absorb(TOKENS[:, :11]))[0]
    torch.testing.assert_close(later, expected[:, 11:], atol=1e-4, rtol=1e-3)
    assert looped.state_size(30) == deep.state_size(30)
    assert looped.training_flops(30) == deep.training_flops(30)


def test_a_state_of_other_loops_is_refused():
    model = built("model.loops=2")
    state = model.absorb(TOKENS)
    with model.looping(3), pytest.raises(ValueError, match="not from 3 loops"):
        model(TOKENS, state)


def test_every_loop_pays_its_penalty():
    model, paid = built("model=slots", "model.loops=3").train(), []
    model.mixers[0].register_forward_hook(lambda mixer, *_: paid.append(mixer.penalty))
    model(TOKENS)
    assert len(paid) == 3
    torch.testing.assert_close(model.mixers[0].penalty, sum(paid))


def test_training_draws_its_loops_or_takes_them_from_the_length():
    def loops(mode, stage):
        config = tiny_config(["model.loops=8", f"train.loops={mode}", "train.review=0"])
        planner = Planner(config.problem(), config.train, 0)
        return {planner.loops(step, Curriculum(stage), 8) for step in range(1, 80)}

    assert loops("random", 0) == set(range(1, 9))
    assert [loops("log", stage) for stage in (0, 2, 5)] == [{3}, {5}, {8}]  # 8, 32 and 256 long


def test_evaluation_follows_the_training_or_takes_the_numbers_given(
    tmp_path, monkeypatch, unrendered
):
    run = train(tmp_path, "model.loops=4", "train.loops=log")
    assert run.metrics()[0]["flops"] > 0
    used, honest = [], Backbone.absorb
    monkeypatch.setattr(Backbone, "absorb", lambda m, *x: used.append(m.loops) or honest(m, *x))
    assert main(["eval", f"run={tmp_path}", *QUICK_EVAL]) == 0
    assert set(used) == {3, 5}  # 8 and 32, where 16 has 4
    used.clear()
    assert main(["eval", f"run={tmp_path}", *QUICK_EVAL, "eval.loops=[1,6]"]) == 0
    assert set(used) == {1, 6}
    variants = {row.variant.split()[-1] for row in read_table(run.evaluation / "results.csv")}
    assert {"eval.loops=1", "eval.loops=6"} < variants
    assert main(["plot", f"table={tmp_path}", "x=eval.loops", f"out={tmp_path}/loops.png"]) == 0
    used.clear()
    assert main(["positions", f"run={tmp_path}", "length=64", "samples=1", "probes=2"]) == 0
    assert set(used) == {6}


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("model.loops=0", "model.loops must be at least 1"),
        ("train.loops=random", "needs model.loops above 1"),
        ("model.loops=2 train.loops=log train.schedule=mixed", "needs one length in each step"),
        ("eval.loops=[2] train.evaluate=true", "eval.loops needs a run with model.loops above 1"),
        ("train.keep_every=6", "train.keep_every must be below train.steps"),
    ],
)
def test_impossible_settings_are_refused(overrides, cause, tmp_path, capsys):
    assert main(["train", *quick(f"run_dir={tmp_path}/run", *overrides.split())]) == 2
    assert cause in capsys.readouterr().err and not (tmp_path / "run").exists()
