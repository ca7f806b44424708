"""What passes `statebench check` trains, saves, resumes and loads."""

import signal

import pytest
import torch

import statebench
from statebench.commands.cli import main
from statebench.config.files import BUILT_IN, names_in
from statebench.runs.identity import recipe_of, settings_recipe
from statebench.runs.weights import build_model
from statebench.training.objective import Objective
from statebench.training.optimizers import build_optimizers
from statebench.training.rehearsal import rehearse
from tests.helpers import quick, stop_during, tiny_config, train
from tests.models.test_contract import using


@pytest.mark.parametrize("name", ["Tied", "Complex", "Parametrised"])
def test_unusual_parameters_train_and_resume_to_the_same_bits(tmp_path, name):
    assert main(["check", *using(name)]) == 0
    whole = train(tmp_path / "whole", *using(name))
    stop_during(3, signal.SIGTERM, ["train", *quick(f"run_dir={tmp_path}/cut", *using(name))])
    resumed = train(tmp_path / "cut", *using(name))
    assert resumed.weights_file.read_bytes() == whole.weights_file.read_bytes()
    model, vocabulary, config = statebench.load_run(whole.path)
    start = build_model(config.model, vocabulary)
    for before, after in zip(*(m.mixers[0].parameters() for m in (start, model)), strict=True):
        assert not torch.equal(before, after)


def objective_of(*overrides):
    config = tiny_config(overrides)
    problem = config.problem()
    return Objective(build_model(config.model, problem.vocabulary), problem, config.train)


def test_a_complex_weight_counts_twice_and_a_tied_one_once():
    plain, tied, turned = (
        objective_of(*using(name), "model.layers=1").model.parameter_count()
        for name in ("Sum", "Tied", "Complex")
    )
    assert (tied - plain, turned - plain) == (64, 2 * 64 * 64)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Unregistered", "neither a parameter nor a persistent buffer"),
        ("Annotated", "cannot be saved"),
        ("SinglePrecision", "bf16 autocast"),
    ],
)
def test_what_would_fail_later_fails_the_check(name, cause, capsys):
    assert main(["check", *using(name)]) == 2
    assert cause in capsys.readouterr().err


def test_training_rehearses_a_users_mixer_first(tmp_path):
    checked = quick(f"run_dir={tmp_path}", *using("Unregistered"), "train.check_mixers=true")
    assert main(["train", *checked]) == 2
    assert not (tmp_path / "config.yaml").exists()


@pytest.mark.parametrize("name", sorted(set(names_in("model", [BUILT_IN])) - {"fla"}))
def test_every_built_in_model_passes(name):
    rehearse(tiny_config([f"model={name}"]), torch.device("cpu"), bf16=True)


@pytest.mark.parametrize(
    ("overrides", "shape"),
    [(["model=kda_neg"], (4, 64)), (["model=gdn_neg", "model.mixers.gdn.heads=17"], (34, 64))],
)
def test_only_declared_gates_learn_faster(overrides, shape):
    objective = objective_of(*overrides, "train.gate_lr_factor=4")
    adamw, _ = build_optimizers(objective, objective.config)
    assert [each.shape for each in adamw.param_groups[2]["params"]] == [shape] * 2


@pytest.mark.parametrize(("model", "is_apart"), [("kda_neg", True), ("gdn_neg", False)])
def test_a_run_is_no_seed_of_one_whose_gates_were_others(tmp_path, model, is_apart):
    folder = train(tmp_path, f"model={model}", "train.gate_lr_factor=4", "train.steps=1")
    config = folder.read().config
    assert (recipe_of(folder, config) != settings_recipe(config)) == is_apart
