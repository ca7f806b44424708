"""Hydra's own habits."""

from pathlib import Path

import pytest
import yaml

from statebench.commands.cli import main
from statebench.config.grids import run_configs


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "model").mkdir()
    text = "pattern: [own]\nmixers: {own: {target: nowhere.Own, depth: 3}}"
    (tmp_path / "model/mine.yaml").write_text(text)
    return str(tmp_path)


def printed(capsys, *arguments):
    assert main(arguments) == 0
    return capsys.readouterr().out


@pytest.mark.parametrize("flags", ["--config-dir {}", "--config-dir={}", "-cd {}", "config_dir={}"])
def test_cfg_job_prints_each_run_and_trains_nothing(mine, flags, capsys, tmp_path):
    typed = [*flags.format(mine).split(), "-m", "model=mine", "seed=4,5", f"run_dir={tmp_path}/a"]
    runs = list(yaml.safe_load_all(printed(capsys, "train", "--cfg", "job", *typed)))
    assert [(run["seed"], run["model"]["mixers"]["own"]["depth"]) for run in runs] == [
        (4, 3),
        (5, 3),
    ]
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize(
    ("command", "key", "value"),
    [
        ("eval -m level=soluble", "level", "soluble"),
        ("eval lm=hf dry_run=true", "dry_run", True),
        ("sweep concurrency=3 seed=0,1", "concurrency", 3),
        ("export --resolve samples=7", "samples", 7),
    ],
)
def test_cfg_job_works_for_other_commands(command, key, value, capsys):
    assert next(yaml.safe_load_all(printed(capsys, *command.split(), "-c", "job")))[key] == value


def test_help_lists_every_model_and_the_chosen_ones_keys(mine, capsys):
    text = printed(capsys, "train", "--help", "model=mine", "--config-dir", mine)
    for part in ("gdn_neg", "mine", "model.mixers.own.depth=3", "config_dir="):
        assert part in text
    assert "  paper      StateBench as published" in text
    assert "  zoo        The leaderboard" in text


def test_the_everyday_commands_come_first(capsys):
    text = printed(capsys, "--help")
    assert (
        text.index("  train ")
        < text.index("  table ")
        < text.index("  audit ")
        < text.index("  task ")
    )


def test_an_edited_file_is_read_again(mine):
    file, depths = Path(mine, "model/mine.yaml"), []
    for _ in range(2):
        (config,) = run_configs([f"config_dir={mine}", "model=mine"])
        depths.append(config.model.mixers["own"]["depth"])
        file.write_text(file.read_text().replace("depth: 3", "depth: 4"))
    assert depths == [3, 4]


def test_an_edit_to_an_included_file_is_seen_too(tmp_path):
    for folder in ("experiment", "common"):
        (tmp_path / folder).mkdir()
    (tmp_path / "experiment/mine.yaml").write_text("# @package _global_\ndefaults: [/common/lr]")
    for lr in (0.001, 0.005):
        (tmp_path / "common/lr.yaml").write_text(f"# @package _global_\ntrain: {{lr: {lr}}}")
        assert run_configs([f"config_dir={tmp_path}", "experiment=mine"])[0].train.lr == lr
