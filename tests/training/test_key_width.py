import pytest
import torch

from statebench.runs.weights import build_model
from statebench.training.model_checks import narrow_key_warnings
from tests.helpers import tiny_config, train

NARROW = "model.mixers.gdn.key_width=16"


def warnings_for(*overrides):
    config = tiny_config(overrides)
    with torch.device("meta"):
        model = build_model(config.model, config.problem().vocabulary)
    return narrow_key_warnings(model, config.problem())


@pytest.mark.parametrize(
    ("overrides", "warns"),
    [
        (["task=paper", NARROW], True),
        (["task=paper", "model.mixers.gdn.key_width=17"], False),
        (["task=paper", "level=aperiodic", NARROW, "model.mixers.gdn.heads=2"], False),
        (["task=paper", "level=aperiodic", NARROW, "model.mixers.gdn.heads=1"], True),
        (["task=paper", "model=transformer_rope"], False),
        (["experiment=horizon_strict"], False),
    ],
)
def test_keys_need_a_dimension_for_each_register(overrides, warns):
    assert bool(warnings_for(*overrides)) == warns


@pytest.mark.parametrize("task", ["paper", "strict"])
@pytest.mark.parametrize("level", ["r_trivial", "aperiodic", "soluble", "general"])
@pytest.mark.parametrize("model", ["gdn_neg", "hybrid_pos", "gdn_exact"])
def test_each_task_picks_a_shape_that_fits(task, level, model):
    config = tiny_config([f"task={task}", f"level={level}", f"model={model}"])
    tracker = config.model.mixers[config.model.pattern[0]]
    assert tracker["key_width"] * (1 if level == "general" else tracker["heads"]) >= 17
    assert config.variant == ()


def test_the_sizes_in_a_users_model_file_win_over_the_tasks(tmp_path):
    (tmp_path / "model").mkdir()
    text = "defaults: [gdn_neg, _self_]\nmixers: {gdn: {key_width: 64}}"
    (tmp_path / "model/mine.yaml").write_text(text)
    config = tiny_config([f"config_dir={tmp_path}", "model=mine", "task=paper"])
    assert config.model.mixers["gdn"]["key_width"] == 64


def test_the_warning_names_the_key_to_change(tmp_path, capsys):
    train(tmp_path, "task=strict", NARROW, "train.steps=1")
    assert "Set model.mixers.gdn.key_width to 17 or more" in capsys.readouterr().err
