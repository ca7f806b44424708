"""Bad input gets one message that names its cause, before any work and with nothing lost."""

import runpy

import pytest
import torch

from statebench.commands.cli import main
from statebench.training.trainer import Trainer
from tests.helpers import quick, snapshot, start


def refusal(capsys, *arguments):
    assert main(list(arguments)) == 2
    output = capsys.readouterr()
    assert output.err.startswith("error: ")
    assert output.err.count("error: ") == 1
    return output.err


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("model=gdn", "gdn_neg, gdn_pos"),
        ("level=hard", "aperiodic, general, r_trivial, soluble"),
        ("task.values=1", "task.values"),
        ("train.steps=-5", "train.steps must be positive"),
        ("train.steps=many", "train.steps must be a whole number"),
        ("train.step=5", "did you mean train.steps"),
        ("+train.stops=5", "unknown key train.stops"),
        ("train.lr=nan", "train.lr"),
        ("train.supervision=some", "answer, all, written, state"),
        ("train.lengths=[8,512]", "train.length_cap=512"),
        ("train.lengths=[2]", "train.lengths"),
        ("train.lengths=8", "train.lengths must be a list"),
        ("eval.lengths=[1]", "eval.lengths"),
        ("eval.filler_shares=[1]", "eval.filler_shares"),
        ("model.layers=0", "model.layers"),
        ("model.mixers.gdn.heads=0", "model.mixers.gdn: heads"),
        ("model.mixers.gdn.target=os.system", "not a subclass of Mixer"),
        ("+model.mixers.gdn.backend=fast", "unknown backend"),
        ("model.mixers.gdn.beta_max=high", "beta_max must be of type float"),
        ("+constructed=true", "cannot be set"),
        ("eval.seed=1e30", "eval.seed"),
        ("threads=1e12", "threads"),
        ("device=tpu", "device must be"),
        ("device=cuda:99", "device=cuda:99"),
        ("seed=-1", "seed"),
        ("seed=0,1", "add -m"),
        ("train.lengths=[8", "cannot read"),
        ("out=here", "run_dir"),
        ("gdn_neg", "key=value"),
    ],
)
def test_train_names_the_key(tmp_path, capsys, override, expected):
    arguments = quick(f"run_dir={tmp_path / 'run'}", "train.evaluate=true", override)
    assert expected in refusal(capsys, "train", *arguments)
    assert not (tmp_path / "run").exists()


def test_running_out_of_memory(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(Trainer, "step", lambda _: torch.empty(2**60))
    assert main(["train", *quick(f"run_dir={tmp_path}")]) == 2
    assert "error: out of memory; lower" in capsys.readouterr().err


def test_an_unwritable_folder(tmp_path, capsys):
    (tmp_path / "file").touch()
    folder = tmp_path / "file/run"
    assert str(folder) in refusal(capsys, "train", *quick(f"run_dir={folder}"))


def test_a_folder_with_other_settings_is_left_alone(trained, capsys):
    before = snapshot(trained)
    assert "train.steps=6" in refusal(
        capsys, "train", *quick(f"run_dir={trained}", "train.steps=7")
    )
    assert "neither empty nor a run" in refusal(
        capsys, "train", *quick(f"run_dir={trained.parent}")
    )
    added = quick(f"run_dir={trained}", "+model.mixers.gdn.backend=chunked")
    assert "model.mixers.gdn.backend" in refusal(capsys, "train", *added)
    assert snapshot(trained) == before


@pytest.mark.parametrize(
    ("name", "damage", "expected"),
    [
        ("config.yaml", None, "no config.yaml"),
        ("config.yaml", lambda data: b"{[", "config.yaml is damaged"),
        ("config.yaml", lambda data: data[:300], "config.yaml is damaged"),
        ("config.yaml", lambda data: data.replace(b"version: 1", b"version: 99"), "newer release"),
        ("config.yaml", lambda data: data.replace(b"width: 64", b"width: 32"), "does not fit"),
        ("model.safetensors", None, "has not finished training"),
        ("model.safetensors", lambda data: data[:999], "model.safetensors is damaged"),
        ("model.safetensors", lambda data: data[:-4] + b"oops", "checksum"),
    ],
)
def test_a_damaged_run(trained, capsys, name, damage, expected):
    if damage:
        (trained / name).write_bytes(damage((trained / name).read_bytes()))
    else:
        (trained / name).unlink()
    message = refusal(capsys, "eval", f"run={trained}")
    assert expected in message
    assert str(trained) in message


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("run=nowhere", "nowhere is not a run folder"),
        ("run=nowhere/*", "matches no folder"),
        ("run=null", "run is missing"),
        ("task=paper", "task=paper"),
        ("format=rooms", "format=rooms"),
        ("task.colour=red", "unknown key task.colour"),
        ("task.filler_shares=[0.5]", "set eval.filler_shares"),
        ("eval.samples=0", "eval.samples"),
        ("model=gdn_pos", "unknown key model"),
        ("data=nothing.jsonl", "nothing.jsonl"),
    ],
)
def test_eval_names_the_key(trained, capsys, override, expected):
    run = [] if override.startswith("run=") else [f"run={trained}"]
    assert expected in refusal(capsys, "eval", *run, override)
    assert not list(trained.glob("eval/*"))


def test_a_foreign_table_is_not_overwritten(trained, tmp_path, capsys):
    (tmp_path / "results.csv").write_text("mine")
    assert "not ours" in refusal(capsys, "eval", f"run={trained}", f"out={tmp_path}")
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_a_real_process_prints_no_traceback():
    process = start("train", "model=nothing")
    assert len(process.communicate()[0].splitlines()) == 1
    assert process.returncode == 2


def test_a_damaged_numba_cache_is_named(tmp_path, monkeypatch, capsys):
    source = tmp_path / "cached.py"
    source.write_text("import numba\nadd = numba.njit(cache=True)(lambda x: x + 1)\n")

    def command(_):
        runpy.run_path(source)["add"](1)

    command([])
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    monkeypatch.setattr("statebench.commands.sample.main", command)
    assert main(["sample"]) == 2
    assert capsys.readouterr().err.endswith(f"delete the folder {index.parent}\n")
