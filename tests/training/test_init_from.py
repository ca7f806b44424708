import shutil
import signal

import pytest
import torch

from statebench import load_run
from statebench.commands.cli import main
from statebench.config.grids import run_config, run_configs
from statebench.runs.weights import checksum
from statebench.training.init_from import initial_model
from statebench.training.trainer import Trainer
from tests.helpers import losses, quick, snapshot, stop_during, train


def child_of(parent, *overrides):
    return run_config(quick(f"train.init_from={parent}", *overrides))


def test_known_tokens_keep_their_rows_and_new_ones_get_new_rows(trained):
    parent, config = (
        load_run(trained),
        child_of(trained, "task.values=12", "format=rooms", "seed=1"),
    )
    vocabulary = config.problem().vocabulary
    ours, theirs = initial_model(config, 1).state_dict(), parent.model.state_dict()
    for name in ("embedding.weight", "head.weight"):
        rows, old = ours.pop(name), theirs.pop(name)
        for token, row in zip(vocabulary.tokens, rows, strict=True):
            places = (old == row).all(dim=1).nonzero().flatten().tolist()
            assert [parent.vocabulary.tokens[i] for i in places] == [token] * (
                token in parent.vocabulary
            )
    assert {"7", "Ada"} <= {*vocabulary.tokens} and "Ada" not in parent.vocabulary
    assert checksum(ours) == checksum(theirs)


def test_training_starts_from_the_parent_and_leaves_it_alone(trained, tmp_path):
    before = snapshot(trained)
    child = train(tmp_path / "b", f"train.init_from={trained}", "seed=1", "train.lr=1e-9")
    assert snapshot(trained) == before
    torch.testing.assert_close(*(load_run(p).model.state_dict() for p in (child.path, trained)))
    shutil.rmtree(trained)
    assert load_run(child.path).config.parent


def test_the_parents_weights_name_the_run_and_its_place_does_not(trained, tmp_path):
    config, moved = child_of(trained), shutil.copytree(trained, tmp_path / "elsewhere 2")
    other = train(tmp_path / "other", "seed=1").path
    assert config.name == child_of(moved).name == child_of(f"{tmp_path}/else*").name
    assert len({config.name, child_of(other).name, run_config(quick()).name}) == 3
    assert config.variant[-1] == f"init_from={checksum(load_run(trained).model.state_dict())[:10]}"
    assert not any(str(tmp_path) in each for each in config.variant)


def test_long_training_marks_every_descendant(trained, tmp_path):
    long = ("train.lengths=[300]", "train.length_cap=300", "train.steps=1")
    child = train(tmp_path / "b", f"train.init_from={trained}", *long)
    assert child.read().config.variant[-1] == "outside_protocol=true"
    grandchild = train(tmp_path / "c", f"train.init_from={child.path}", "train.steps=1")
    assert child_of(grandchild.path).variant[-2:] == ("parent_length=300", "outside_protocol=true")


def test_it_resumes_to_the_same_losses(trained, tmp_path):
    own = (f"train.init_from={trained}", "level=aperiodic")
    stop_during(3, signal.SIGTERM, ["train", *quick(f"run_dir={tmp_path}/a", *own)])
    assert losses(train(tmp_path / "a", *own)) == losses(train(tmp_path / "b", *own))


def test_a_restart_goes_back_to_the_parent(trained):
    from statebench.runtime.world import World

    config = child_of(trained)
    trainer = Trainer(config, initial_model(config, 0), World())
    trainer.step()
    trainer._start_again(2)
    assert checksum(trainer.model.state_dict()) == config.parent.checksum


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("train.init_from=PARENT model.width=32", "It differs by width=32"),
        ("train.init_from=PARENT model.layers=1", "is absent and not"),
        ("train.init_from=PARENT model=transformer_rope", "do not fit this model"),
        ("train.init_from=PARENT/checkpoints", "is not a run"),
        ("train.init_from=PARENT/x*", "matches no folder"),
    ],
)
def test_what_does_not_fit_is_refused_before_anything_is_written(trained, capsys, overrides, cause):
    folder = trained.with_name("child")
    typed = overrides.replace("PARENT", str(trained)).split()
    assert main(["train", *quick(f"run_dir={folder}", *typed)]) == 2
    assert cause in capsys.readouterr().err
    assert not folder.exists()


def test_a_parent_that_was_replaced_is_noticed(trained, tmp_path):
    config = child_of(trained)
    shutil.rmtree(trained)
    train(trained, "seed=1")
    with pytest.raises(Exception, match="does not hold the weights that this run names"):
        initial_model(config, 0)


def test_the_variant_says_where_the_parent_differed(trained):
    child = child_of(trained, "model=gdn_pos", "format=rooms", "train.supervision=answer")
    assert child.variant[-3:] == (
        "parent_model=gdn_neg",
        "parent_format=code",
        "parent_supervision=state",
    )


def test_the_variant_names_the_parents_other_settings(tmp_path):
    parent = train(tmp_path, "task=group", "task.group=Z2", "train.lr=0.003")
    child = child_of(parent.path, "task=group", "task.group=S3")
    assert child.variant[-2:] == ("parent_task.group=Z2", "parent_train.lr=0.003")
    assert "differences" not in child.identity()["parent"]  # stored children keep their names


@pytest.mark.parametrize("place", [[], ["run_dir=child"]])
def test_a_finished_child_needs_no_parent(trained, tmp_path, monkeypatch, capsys, place):
    monkeypatch.chdir(tmp_path)
    command = ["train", *quick(f"train.init_from={trained}", *place)]
    assert main(command) == 0
    trained.rename(tmp_path / "moved")
    assert main(command) == 0
    assert "is already trained" in capsys.readouterr().err
    assert main([*command, "seed=1"]) == 2


def test_a_finished_sweep_needs_no_parent(trained, tmp_path):
    overrides = quick(f"train.init_from={trained}")
    (child,) = run_configs(overrides)
    train(tmp_path / "sweep/runs" / child.name, f"train.init_from={trained}")
    trained.rename(tmp_path / "moved")
    assert main(["sweep", *overrides, f"out={tmp_path / 'sweep'}", "dry_run=true"]) == 0
    assert main(["sweep", *overrides, f"out={tmp_path / 'other'}", "dry_run=true"]) == 2
