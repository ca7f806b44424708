"""A setting is used as it was typed, or refused."""

from pathlib import Path

import pytest

from statebench.commands.cli import main
from statebench.config.composing import compose
from statebench.config.grids import run_config, run_configs
from statebench.runs.folder import find_runs
from statebench.runtime.errors import UserError
from statebench.runtime.world import is_one_of_several


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("export format=[spreadsheet,code]", "format takes one name"),
        (
            "train model.mixers.attention.heads=2",
            "model.mixers.attention.heads would have no effect",
        ),
        ("train +model.mixers.gnd.heads=2", "model.mixers.gnd would have no effect"),
        ("train task.name=x", "task.name cannot be set"),
        ("sweep seed=range(0,1000000) out=x", "1,000,000 runs; the limit is 10,000"),
        ("sweep seed=range(0,200) train.steps=range(1,201) out=x", "40,000 runs"),
        ("train eval.samples=1000000000", "eval.samples must be at most 1,000,000"),
        ("train model.layers=1000000", "model.layers must be at most 1,024"),
        ("train model.width=1e30", "model.width must be at most"),
        ("train model.mixers.gdn.key_width=10000000", "key_width must be at most"),
        ("train model.width=16384 model.feed_forward=131072 model.layers=9", "the limit is 20,0"),
        ("train train.batch=1e12", "train.batch must be at most"),
        ("train train.lr=1e300", "train.lr must be at most"),
        ("export samples=1e12", "samples must be at most"),
        ("capacity lm=hf lm.name=x words=wörter.txt out=x", "cannot read wörter.txt"),
    ],
)
def test_it_is_refused_by_name(command, cause, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 2
    assert cause in capsys.readouterr().err


def test_a_mixers_setting_needs_only_one_run_that_has_the_mixer():
    assert len(run_configs(["model=gdn_neg,hybrid_neg", "model.mixers.attention.heads=2"])) == 2


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("task/small", "values: 3", "has the name of the built-in task/small.yaml"),
        ("experiment/mine", "# mine\n# @package _global_\nseed: 1", "must start with"),
        ("experiment/mine", "# @package _global_\nmodel: {mixers: {gnd: {heads: 2}}}", "gnd would"),
        ("experiment/mine", "# @package _global_\nwandb: {group: 3.10}", "put it in quotes"),
    ],
)
def test_so_is_one_in_a_file(tmp_path, file, text, cause):
    (tmp_path / file).parent.mkdir()
    (tmp_path / f"{file}.yaml").write_text(text)
    with pytest.raises(UserError, match=cause):
        run_config([f"config_dir={tmp_path}", file.replace("/", "=")])


@pytest.mark.parametrize("name", ["3.10", "007", "1e3", "1_000", "true"])
def test_a_name_that_looks_like_a_number_stays_as_typed(name):
    assert compose("eval_lm", ["lm=hf", f"lm.name={name}"])["lm"]["name"] == name
    assert [each.wandb.group for each in run_configs([f"wandb.group={name},x"])] == [name, "x"]


def test_a_value_picks_a_grids_runs_in_any_spelling():
    picks = [run_configs(["experiment=tuning", f"train.lr={rate}"]) for rate in ("2e-2", "0.02")]
    assert picks[0] == picks[1]


def test_an_experiments_unused_key_is_pointed_out(tmp_path, caplog):
    (tmp_path / "experiment").mkdir()
    text = "# @package _global_\nmodel: {mixers: {attention: {heads: 2}}}"
    (tmp_path / "experiment/mine.yaml").write_text(text)
    for model, is_unused in (("hybrid_neg", False), ("gdn_neg", True)):
        run_configs([f"config_dir={tmp_path}", "experiment=mine", f"model={model}"])
        assert ("attention.heads in" in caplog.text) == is_unused


def test_a_key_given_twice_is_pointed_out(capsys):
    assert main(["sample", "seed=1", "seed=2"]) == 0
    assert "seed is given twice" in capsys.readouterr().err


@pytest.mark.parametrize("run", ["s[01]/a", "s[01]/*", "s[01]/a,s[01]/a"])
def test_a_folder_with_brackets_is_no_pattern(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    for name in ("s[01]/a", "s0/a"):
        Path(name).mkdir(parents=True)
    assert [str(folder.path) for folder in find_runs(run)] == ["s[01]/a"]


def test_world_size_alone_means_one_process(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert not is_one_of_several()
    monkeypatch.setenv("RANK", "0")
    with pytest.raises(UserError, match="unset them"):
        is_one_of_several()
