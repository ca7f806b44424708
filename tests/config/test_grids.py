import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from statebench.commands.cli import COMMANDS, main
from statebench.config.files import BUILT_IN, FINISHED, names_in
from statebench.config.grids import run_config, run_configs
from statebench.config.match_parameters import parameter_count
from statebench.runs.weights import build_model
from statebench.tasks.swaps import LEVELS
from statebench.training.run import check_run
from tests.config.snapshot import NEED_PARENTS
from tests.helpers import quick, tiny_config

EXPERIMENTS = set(names_in("experiment", [BUILT_IN, FINISHED]))


def test_the_folder_depends_on_what_is_learned_and_nothing_else():
    default = run_config([])
    assert str(default.folder).startswith("runs/gdn_neg-general-0-")
    for same in ("train.log_every=1", "eval.samples=3", "device=cpu", "wandb.mode=offline"):
        assert run_config([same]).folder == default.folder
    changes = ["train.lr=0.5", "task.values=9", "model.mixers.gdn.heads=1", "format=rooms"]
    assert len({run_config([change]).folder for change in changes} - {default.folder}) == 4


def test_the_variant_spells_out_what_has_no_column():
    assert tiny_config(["model=gdn_pos", "seed=3", "train.supervision=all"]).variant == ()
    assert run_config([]).variant == ("scale=laptop",)
    config = run_config(["scale=small", "train.lr=0.5", "task.variables=[3,4]"])
    assert config.variant == ("scale=small", "task.variables=[3,4]", "train.lr=0.5")


def test_the_sample_count_falls_with_length_to_32():
    settings = tiny_config([]).eval
    assert [settings.samples_at(n) for n in (8, 1024, 4096, 64000)] == [256, 256, 64, 32]


@pytest.mark.slow
def test_the_published_study():
    configs = run_configs(["experiment=paper"])
    assert len({(config.model.name, config.level) for config in configs}) == len(configs) == 24
    recipes = {(c.scale, c.task.name, c.train.supervision, c.train.batch) for c in configs}
    assert recipes == {("paper", "paper", "all", 524_288)}
    assert {config.train.window for config in configs} == {8192}
    rope = next(config for config in configs if config.model.name == "transformer_rope")
    assert rope.model.mixers["attention"]["rope_base"] == 500_000


@pytest.mark.parametrize("name", sorted(EXPERIMENTS - NEED_PARENTS))
@pytest.mark.slow
def test_every_experiment_can_start(name, tmp_path):
    for config in run_configs([f"experiment={name}", "seed=5"]):
        assert config.seed == 5
        check_run(config.inside(tmp_path))


@pytest.mark.slow
def test_longer_goes_on_from_the_runs_of_mixed_levels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    brief = ["train.steps=1", "train.evaluate=false", "train.check_mixers=false", "level=general"]
    parents = ["experiment=mixed_levels", "run_dir=sweeps/mixed_levels/runs", *brief]
    assert main(["train", "-m", *parents]) == 0
    children = run_configs(["experiment=longer"])
    assert len(children) == 2 * len({child.parent.checksum for child in children}) == 14
    for child in children:
        check_run(child)
        assert f"{child.model.name}-general-{child.seed}-" in child.train.init_from
        assert ("outside_protocol=true" in child.variant) == (child.train.lengths != (256,))


@pytest.mark.slow
def test_published_windows_goes_on_from_the_runs_of_the_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    brief = ["train.steps=1", "train.evaluate=false", "train.check_mixers=false"]
    parents = ["experiment=published", "model=transformer_rope", "level=r_trivial,aperiodic"]
    assert main(["train", "-m", *parents, "run_dir=sweeps/published/runs", *brief]) == 0
    children = run_configs(["experiment=published_windows"])
    assert [child.train.window for child in children] == [None, 2048, 8192] * 2
    for child in children:
        check_run(child)
        assert f"transformer_rope-{child.level}-0-" in child.train.init_from


def test_multirun_keeps_runs_apart_in_any_folder(tmp_path):
    folder = tmp_path / "odd [name], é=${x}"
    assert main(["train", "-m", *quick(f"run_dir={folder}", "seed=range(0,2)")]) == 0
    assert len({path.read_bytes() for path in folder.glob("*/model.safetensors")}) == 2


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_how_to_call(command, capsys):
    assert main([command, "--help"]) == 0
    assert command in capsys.readouterr().out.split("\n", 1)[1]


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("statebench.tasks", ["torch", "hydra"]),
        ("statebench.commands.status", ["torch"]),
        ("statebench.training.run", ["hydra", "wandb", "fla", "matplotlib", "transformers"]),
        ("statebench.commands.train", ["statebench.lm", "statebench.studies.capacity", "openai"]),
    ],
)
@pytest.mark.slow
def test_heavy_libraries_are_imported_only_when_used(module, unwanted):
    script = f"import sys, {module}; print(sorted(set(sys.modules) & set({unwanted})))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.slow
def test_the_laptop_study_gives_every_model_of_a_level_the_same_means():
    configs = run_configs(["experiment=published"])
    assert len(configs) == 36
    conditions = {(c.task.name, c.train.supervision, c.train.lengths[-1]) for c in configs}
    assert conditions == {("paper", "all", 256)}
    for level in LEVELS:
        rivals = [config for config in configs if config.level == level]
        assert len({replace(config.train, lr=1.0, steps=1) for config in rivals}) == 1
        # docs/results.md declares this one exception.
        longer = {c.model.name for c in rivals if c.train.steps != rivals[0].train.steps}
        assert longer == ({"transformer_nope"} if level in LEVELS[:2] else set())
        with torch.device("meta"):
            sizes = [build_model(c.model, c.problem().vocabulary).parameter_count() for c in rivals]
        assert max(sizes) <= 1.01 * min(sizes)


@pytest.mark.slow
def test_the_leaderboard_gives_every_model_one_size_and_budget():
    configs = run_configs(["experiment=zoo", "level=aperiodic", "task=paper", "seed=0"])
    assert {c.model.name for c in configs} == set(names_in("model", [BUILT_IN])) - {"fla"}
    assert len({replace(config.train, lr=1.0, penalty=0.0) for config in configs}) == 1
    assert all(abs(parameter_count(config) - 90_000) < 900 for config in configs)


def test_the_leaderboard_repeats_the_studys_runs_on_general():
    chosen = ["level=general", "seed=0", "model=gdn_neg,hybrid_pos,transformer_rope"]
    board, study = (run_configs([f"experiment={name}", *chosen]) for name in ("zoo", "published"))
    assert [run.identity() for run in board] == [run.identity() for run in study]


def test_an_experiment_is_named_once_even_where_its_tuning_repeats_a_default():
    for name, model in (("published", "hybrid_pos"), ("published_rates", "transformer_rope")):
        run = run_config([f"experiment={name}", f"model={model}", "level=aperiodic"])
        assert [each for each in run.variant if "experiment" in each] == [f"experiment={name}"]


def test_a_default_that_overrules_an_experiment_shows_in_the_variant():
    default = run_config([]).train.lr
    tuned, typed = (run_config(["experiment=zoo", *own]) for own in ([], [f"train.lr={default}"]))
    assert tuned.train.lr != default
    assert set(typed.variant) - set(tuned.variant) == {f"train.lr={default}"}


def test_a_plan_reads_its_files_afresh(tmp_path):
    (tmp_path / "experiment").mkdir()
    for steps in (7, 8):
        text = f"# @package _global_\ntrain:\n  steps: {steps}\n"
        (tmp_path / "experiment/mine.yaml").write_text(text)
        runs = run_configs([f"config_dir={tmp_path}", "experiment=mine", "seed=0,1"])
        assert [run.train.steps for run in runs] == [steps, steps]
