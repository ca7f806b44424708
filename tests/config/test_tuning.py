"""Defaults, their precedence, and the source of each."""

import shutil
from pathlib import Path

import pytest
import yaml

from statebench.commands.cli import main
from statebench.config.files import BUILT_IN
from statebench.config.grids import run_config
from statebench.config.summary import opening_lines
from statebench.reports.series import settings_in
from statebench.runtime.errors import UserError
from tests.helpers import tiny_config


@pytest.fixture
def write(tmp_path):
    def written(name, text):
        path = Path(tmp_path, f"{name}.yaml")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return f"config_dir={tmp_path}"

    return written


def source_of(config, key):
    (source,) = (at for at, own in config.sources.items() for x in own if x.startswith(f"{key}="))
    return source


@pytest.mark.parametrize("scale", [[], ["scale=small"], ["scale=paper"]])
def test_the_default_is_the_published_task_and_loss(scale):
    config = run_config(scale)
    assert (config.task.name, config.supervision, config.train.stages) == ("paper", "all", ())


def test_the_quick_variant_keeps_its_name():
    config = run_config(["scale=tiny", "task=small"])
    assert (config.name, config.variant) == ("gdn_neg-general-0-958117dd70", ())


@pytest.mark.parametrize(("task", "labels"), [("group", "state"), ("growing", "written")])
def test_other_families_keep_their_dense_labels(task, labels):
    assert run_config([f"task={task}"]).supervision == labels
    assert run_config([f"task=[{task},paper]"]).supervision == labels


def test_a_copied_model_keeps_its_tuning(tmp_path):
    (tmp_path / "model").mkdir()
    shutil.copy(BUILT_IN / "model/slots.yaml", tmp_path / "model/mine.yaml")
    cell = ["level=soluble", "task=strict", f"config_dir={tmp_path}"]
    ours, copy = (tiny_config([f"model={name}", *cell]) for name in ("slots", "mine"))
    assert (copy.train, copy.model.mixers) == (ours.train, ours.model.mixers)
    assert (copy.train.steps, len(copy.train.stages)) == (20_000, 12)
    assert source_of(copy, "train.steps") == "model/mine.yaml, tuned for scale=tiny level=soluble"


def test_each_layer_beats_those_before_it(write):
    """Every layer sets its own key, and those of all the later ones."""
    keys = ["steps", "batch", "log_every", "validate_every", "checkpoint_every", "restart_every"]

    def sets(layer):
        return {"train": dict.fromkeys(keys[layer:], layer + 1)}

    def text(**content):
        return f"# @package _global_\n{yaml.safe_dump(content)}"

    scale = yaml.safe_load((BUILT_IN / "scale/tiny.yaml").read_text())
    write("scale/mine", text(**scale | {"scale": "mine", "tuned": [sets(3), sets(0)]}))
    write("model/mine", text(defaults=["slots", "_self_"], **sets(1), tuned=[sets(2)]))
    write("task/mine", yaml.safe_dump({"defaults": ["small"], "tuned": [sets(3)]}))
    folder = write("experiment/mine", text(**sets(4)))
    named = [f"{group}=mine" for group in ("scale", "model", "task", "experiment")]
    config = run_config([folder, *named, "train.restart_every=6"])
    assert [getattr(config.train, key) for key in keys] == [1, 2, 3, 4, 5, 6]
    assert [source_of(config, f"train.{key}") for key in keys] == [
        *("scale/mine.yaml, tuned", "model/mine.yaml", "model/mine.yaml, tuned"),
        *("task/mine.yaml, tuned", "experiment/mine.yaml", "the command line"),
    ]


def test_an_experiments_name_does_not_hide_a_change_of_layer(write):
    tuned = "tuned: [{model: {mixers: {kda: {beta_max: 1.0}}}, train: {lr: 0.5}}]"
    folder = write("experiment/mine", f"# @package _global_\n{tuned}")
    variant = run_config([folder, "experiment=mine", "model=kda_neg"]).variant
    assert set(variant) == {"scale=laptop", "model.mixers.kda.beta_max=1.0", "experiment=mine"}


def test_a_typed_mapping_beats_tuning_of_the_keys_that_it_holds():
    config = run_config(["model=transformer_rope", "model.mixers.attention={rope_base:7.0}"])
    attention = config.model.mixers["attention"]
    assert (attention["rope_base"], attention["rope_share"]) == (7.0, 0.5)


def test_a_tuned_size_reaches_the_keys_that_follow_it(write):
    folder = write("model/mine", "defaults: [lstm]\ntuned: [{model: {width: 24}}]")
    assert run_config([folder, "model=mine"]).model.mixers["lstm"]["hidden_width"] == 24


def test_one_key_sets_all_of_a_models_tuning_aside():
    cell = ["level=soluble", "task=strict", "train.penalty=0", "model.tuning=false"]
    slots, plain = (tiny_config([f"model={name}", *cell]) for name in ("slots", "gdn_neg"))
    assert slots.train == plain.train
    assert list(plain.variant) == settings_in("recipe/model=null") == ["model.tuning=false"]


@pytest.mark.parametrize(
    ("tuned", "cause"),
    [
        ("[{when: {level: generl}, train: {lr: 1}}]", "unknown level 'generl'; valid: aperiodic"),
        ("[{when: {levels: general}, train: {lr: 1}}]", "unknown condition levels"),
        ("[{task: {values: 5}}]", "and not task"),
        ("[{train: {rate: 1}}]", "unknown key train.rate"),
        ("{train: {lr: 1}}", "must be a list of entries"),
        ("[{when: general}]", "must be a list of entries"),
    ],
)
def test_a_faulty_entry_is_refused(write, tuned, cause):
    with pytest.raises(UserError, match=cause):
        run_config([write("model/mine", f"defaults: [gdn_pos]\ntuned: {tuned}"), "model=mine"])


@pytest.mark.parametrize(
    ("file", "text", "typed"),
    [
        ("model/other", "{}", "recipe/model=null"),
        ("recipe/model/tiny_lstm", "{}", "seed=0"),
        (
            "experiment/mine",
            "# @package _global_\ndefaults:\n  - override /recipe/model: null",
            "experiment=mine",
        ),
    ],
)
def test_a_recipe_is_refused_with_the_upgrade_step(write, file, text, typed):
    with pytest.raises(UserError, match=r"recipes are gone.*model\.tuning=false"):
        run_config([write(file, text), typed])


def test_help_shows_the_values_that_would_be_used(capsys):
    typed = ["scale=tiny", "model=slots", "level=soluble", "task=strict", "train.lr=0.5"]
    assert main(["train", "--help", *typed]) == 0
    text = capsys.readouterr().out
    shown = yaml.safe_load(text[text.index("defaults:") : text.index("model= ")])
    assert (shown["train"]["steps"], shown["train"]["lr"]) == (20_000, 0.5)
    assert {"task": "strict"} in shown["defaults"]
    assert "model/slots.yaml, tuned for scale=tiny level=soluble: " in text


@pytest.mark.parametrize(
    ("typed", "said", "unsaid"),
    [
        ("seed=0", "as published, so scores compare with", "next-token"),
        ("scale=paper", "differs from the paper's: one token a word", "Muon"),
        ("task.values=10", "task.values=10, so scores do not compare", "as published"),
        ("scale=tiny task=small", "whole state after every step, not the next-token", "published"),
        ("format=rooms level=aperiodic", "compare only roughly", "do not"),
        ("task=group", "not StateBench", "Training differs"),
    ],
)
def test_the_opening_lines_say_what_compares(typed, said, unsaid):
    text = " ".join(opening_lines(run_config(typed.split())).split())
    assert said in text and unsaid not in text


def test_a_tuned_first_decay_goes_with_the_layers_that_it_was_tuned_for():
    def first_decay(*overrides):
        return run_config(overrides).model.first_decay

    assert first_decay() == first_decay("model.layers=3") == first_decay("model=rwkv7") == 0.1
    for other in ("model.layers=1", "+model.mixers.gdn.decay=false", "model.mixers.gdn.target=a.B"):
        assert first_decay(other) == 0
        assert first_decay(other, "model.first_decay=0.2") == 0.2
