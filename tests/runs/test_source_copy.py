"""A run keeps the user's code, shows what has changed, and runs its copy only when asked."""

import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import statebench
from statebench.commands.cli import main
from statebench.runtime.errors import UserError
from tests.helpers import QUICK_EVAL, quick, train

MIXER = """\
from pathlib import Path
from statebench.models.mixer import Mixer
from shared_lab.parts import GAIN

Path("imported").touch()


class Mine(Mixer):
    def __init__(self, width, **_):
        super().__init__()

    def forward(self, x, state=None):
        return GAIN * x, state
"""
OWN = "model.mixers.gdn.target=shared_lab.layer.Mine"


def forget():
    for name in [name for name in sys.modules if name.startswith("shared_lab")]:
        del sys.modules[name]
    importlib.invalidate_caches()
    Path("imported").unlink(missing_ok=True)


@pytest.fixture
def run(tmp_path, monkeypatch, unrendered):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("shared_lab").mkdir()
    Path("shared_lab/layer.py").write_text(MIXER)
    Path("shared_lab/parts.py").write_text("GAIN = 2\n")
    yield train(Path("run"), OWN)
    forget()


def test_a_refusal_shows_the_difference_and_the_copy_still_scores(run, capsys):
    expected = statebench.evaluate("run", lengths=[8], samples=8)
    Path("shared_lab/parts.py").write_text("GAIN = -30\n")
    forget()
    assert main(["eval", "run=run", *QUICK_EVAL]) == 2
    error = capsys.readouterr().err
    assert "\n-GAIN = 2\n+GAIN = -30" in error and "trust_code=true" in error
    assert statebench.evaluate("run", lengths=[8], samples=8, trust_code=True).equals(expected)
    assert sys.modules["shared_lab.parts"].GAIN == -30


def test_on_another_machine_the_copy_runs_only_when_asked(run, capsys):
    shutil.rmtree("shared_lab")
    forget()
    for asked in ([], ["trust_code=false"], ["trust_code=yes"]):
        assert main(["eval", "run=run", *QUICK_EVAL, *asked]) == 2
    with pytest.raises(UserError, match="keeps its own code in run/source"):
        statebench.load_run("run")
    assert not Path("imported").exists()
    assert main(["eval", "run=run", *QUICK_EVAL, "trust_code=true"]) == 0
    assert Path("imported").exists()
    assert main(["eval", "run=run", *QUICK_EVAL]) == 2  # the trust has not lasted


def test_an_edited_copy_is_refused(run, capsys):
    (run.source / "shared_lab/parts.py").write_text("GAIN = 3\n")
    assert main(["eval", "run=run", *QUICK_EVAL, "trust_code=true"]) == 2
    assert "shared_lab.parts has changed" in capsys.readouterr().err


def test_two_versions_of_a_module_are_not_mixed(run, capsys):
    Path("shared_lab/parts.py").write_text("GAIN = 3\n")
    forget()
    train(Path("other"), OWN)
    assert main(["eval", "run=run,other", *QUICK_EVAL, "trust_code=true"]) == 2
    assert "one run at a time" in capsys.readouterr().err


def test_a_built_in_model_needs_no_copy(trained):
    assert not (trained / "source").exists()


SCRIPT = """\
import torch
import statebench
from statebench.models.mixer import Mixer

GAIN = {gain}
GAIN = GAIN * 2
SECRET = "unrelated"

class Mine(Mixer):
    def __init__(self, width):
        super().__init__()

    def forward(self, x, state=None):
        return torch.tanh(GAIN * x), state

statebench.train(*{keys}, model=Mine)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("gain", "is_whole"), [("2", True), ("torch.rand(1)", False)])
def test_a_scripts_class_is_copied_with_the_values_that_it_met(tmp_path, gain, is_whole):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT.format(gain=gain, keys=quick(f"run_dir={tmp_path / 'run'}")))
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    copy = (tmp_path / "run/source/__main__.py").read_text()
    assert "SECRET" not in copy and "statebench.train" not in copy
    assert ("GAIN = 4" in copy) == is_whole == ("is not whole" not in done.stderr)
    status = main(["eval", f"run={tmp_path / 'run'}", *QUICK_EVAL, "trust_code=true"])
    assert status == (0 if is_whole else 2)


def test_a_config_cannot_name_the_runs_own_copy(run, capsys):
    shutil.copy(run.source / "shared_lab/layer.py", run.source / "layer.py")
    run.config_file.write_text(run.config_file.read_text().replace("shared_lab.", "run.source."))
    forget()
    assert main(["eval", "run=run", *QUICK_EVAL]) == 2
    assert "would run its own file" in capsys.readouterr().err and not Path("imported").exists()


TASK_SCRIPT = """\
from dataclasses import dataclass
import statebench
from statebench.tasks import Problem
from statebench.tasks.flip_flop import FlipFlopTask

@dataclass(frozen=True)
class Mine(FlipFlopTask):
    pass

class MyProblem(Problem, family=Mine):
    def check_length(self, length):
        assert length != 13, "the family's own problem"

statebench.train(*{keys}, "task.target=__main__.Mine")
"""


@pytest.mark.slow
def test_a_scripts_task_is_copied_with_its_problem(tmp_path):
    script = tmp_path / "script.py"
    keys = quick(f"run_dir={tmp_path / 'run'}", "task=flip_flop")
    script.write_text(TASK_SCRIPT.format(keys=keys))
    subprocess.run([sys.executable, script], check=True)
    assert len(statebench.evaluate(tmp_path / "run", lengths=[8], samples=2, trust_code=True)) == 3
    with pytest.raises(AssertionError, match="the family's own problem"):
        statebench.evaluate(tmp_path / "run", lengths=[13], samples=2, trust_code=True)
