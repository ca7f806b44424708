"""No command changes a file that it would not write again, unless it is told to."""

import pytest

from statebench.commands.cli import main
from tests.helpers import QUICK_EVAL
from tests.reports.helpers import run, stored

BRIEF = "length=16 samples=1 probes=2 threads=1"


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("plot table=a.csv out=fig.pdf", "fig.pdf"),
        ("plot table=a.csv filter.level=general", "figures/plot/accuracy_vs_length.svg"),
        ("table table=a.csv out=a.md", "a.md"),
        ("curves run=trained out=fig.png", "fig.png"),
        (f"positions run=trained {BRIEF}", "trained/positions.csv"),
        (f"inspect run=trained {BRIEF} out=here", "here/inspect.pdf"),
        ("prove run=trained search=1 out=here", "here/counterexample.txt"),
        (f"eval run=trained out=here {' '.join(QUICK_EVAL)}", "here/accuracy_vs_length.png"),
    ],
)
def test_a_file_is_kept_and_a_repeat_is_no_change(trained, tmp_path, monkeypatch, command, file):
    monkeypatch.chdir(tmp_path)
    stored(tmp_path / "a.csv", run({8: 1.0, 16: 0.5}))
    mine, words = tmp_path / file, command.split()
    mine.parent.mkdir(parents=True, exist_ok=True)
    mine.write_text("mine")
    assert main(words) == 2
    assert mine.read_text() == "mine"
    assert main([*words, "overwrite=true"]) == main(words) != 2
    assert mine.read_bytes() != b"mine"
