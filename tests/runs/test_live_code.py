"""A mixer that is defined in a notebook."""

import json
import sys
from types import ModuleType

import pytest

import statebench
from statebench.commands.cli import main
from statebench.runtime.errors import UserError
from tests.helpers import quick

CELL = """
import torch
from statebench.models.mixer import Mixer

SETTINGS, calls, leak = {"scale": 0.5}, [], torch.nn.LeakyReLU(0.1)

def squash(x):
    return leak(x).tanh() * SETTINGS["scale"]

class Mine(Mixer):
    def __init__(self, width):
        super().__init__()
        self.input = torch.nn.Linear(width, width)

    def forward(self, x, state=None):
        return squash(self.input(x)), None
"""
COMMAND = ["train", *quick("model.pattern=[mine]", "+model.mixers.mine.target=__main__.Mine")]


@pytest.fixture
def run_cell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "__main__", notebook := ModuleType("__main__"))
    return lambda text: exec(text, vars(notebook))


@pytest.mark.parametrize(
    ("old", "new"),
    [("squash(self", "-squash(self"), ("tanh", "sin"), ("0.5", "0.25"), ("0.1", "0.2")],
)
def test_an_edited_class_is_a_new_run_and_a_cell_run_again_is_not(run_cell, tmp_path, old, new):
    counts = []
    for text in (CELL, f"# a comment\n{CELL}", CELL.replace(old, new), CELL):
        run_cell(text)
        assert main(COMMAND) == 0
        counts.append(len(list(tmp_path.glob("runs/*"))))
    assert counts == [1, 1, 2, 2]
    with pytest.raises(UserError, match="__main__ has changed"):
        statebench.load_run(max(tmp_path.glob("runs/*")))


def test_a_class_may_change_what_it_names_as_it_trains(run_cell):
    run_cell(CELL.replace("return squash(self", "calls.append(1); return squash(self"))
    assert main(COMMAND) == 0


def test_a_stored_run_with_no_record_of_its_class_opens(run_cell, tmp_path):
    run_cell(CELL)
    assert main(COMMAND) == 0
    (file,) = tmp_path.glob("runs/*/provenance.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"code": {}}))
    assert statebench.load_run(file.parent).config.model.pattern == ("mine",)
