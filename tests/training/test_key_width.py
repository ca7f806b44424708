import pytest
import torch

from statebench.config import run_config
from statebench.training.key_width import narrow_key_warnings
from statebench.weights import build_model
from tests.runs import train

NARROW = "model.mixers.gdn.key_width=16"


def warnings_for(*overrides):
    config = run_config(overrides)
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


def test_the_warning_names_the_key_to_change(tmp_path, capsys):
    train(tmp_path, "task=strict", NARROW, "train.steps=1")
    assert "Set model.mixers.gdn.key_width to 17 or more" in capsys.readouterr().err
