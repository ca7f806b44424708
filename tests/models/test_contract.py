import random

import pytest
import torch

from statebench.commands.cli import main
from statebench.models.contract import BrokenContract, check_mixer
from tests.helpers import QUICK_EVAL, quick, train
from tests.models import faulty


def using(name):
    return ["model.pattern=[mine]", f"+model.mixers.mine.target=tests.models.faulty.{name}"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Stateless", "must return"),
        ("Hoarding", "in an attribute"),
        ("Peeking", "not causal"),
        ("BatchNormed", "not causal"),
        ("Pooling", "affect each other"),
        ("Scribbling", "in place"),
        ("Forgetful", "drops its state"),
        ("BadAbsorb", "`absorb`"),
        ("BadPick", "`forward_at`"),
        ("Kinked", "gradients"),
        ("Detached", "gradients"),
    ],
)
def test_each_fault_is_named(name, cause):
    with pytest.raises(BrokenContract, match=cause):
        check_mixer(getattr(faulty, name)(16), 16)


def test_a_faulty_mixer_trains_only_with_the_check_off(tmp_path, capsys):
    assert main(["check", *using("Forgetful")]) == 2
    checked = quick(f"run_dir={tmp_path}", *using("Forgetful"), "train.check_mixers=true")
    assert main(["train", *checked]) == 2
    assert "faulty.Forgetful) would be scored wrongly" in capsys.readouterr().err
    assert not (tmp_path / "config.yaml").exists()
    assert train(tmp_path, *using("Forgetful"), "train.check_mixers=false").is_trained


def test_a_noisy_mixer_passes_and_trains_to_the_same_bits(tmp_path):
    weights = []
    for check in ("true", "false"):
        random.seed(0)
        before = torch.get_rng_state()
        folder = train(tmp_path / check, *using("Noisy"), f"train.check_mixers={check}")
        assert torch.equal(torch.get_rng_state(), before)
        weights.append(folder.weights_file.read_bytes())
    assert weights[0] == weights[1]


def test_an_error_in_a_users_mixer_keeps_its_traceback(capsys):
    assert main(["check", *using("Crashing")]) == 2
    assert 'int("sixteen")' in capsys.readouterr().err
    assert main(["check", "model.mixers.gdn.heads=0"]) == 2
    assert "Traceback" not in capsys.readouterr().err


def test_precision_is_refused_where_it_would_not_apply(tmp_path, capsys):
    train(tmp_path, "model.mixers.gdn.target=tests.models.faulty.OwnRecurrence")
    assert main(["eval", f"run={tmp_path}", "eval.precision=bf16", *QUICK_EVAL]) == 2
    assert "OwnRecurrence does not call" in capsys.readouterr().err
    assert main(["inspect", f"run={tmp_path}", "length=16", "samples=2", "probes=2"]) == 0
