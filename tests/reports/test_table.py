import csv
import re

import pytest

from statebench.commands.cli import main
from tests.reports.helpers import refusal, row, run, stored

COSTS = {"parameters": 97_776, "state_size": 3_200}
SEEDS = [
    *run({64: 1.0, 256: 1.0, 1024: 1.0}, seed=0, train_seconds=40.0, **COSTS),
    *run({64: 1.0, 256: 1.0, 1024: 0.5}, seed=1, train_seconds=50.0, **COSTS),
    *run({64: 1.0, 256: 0.4, 1024: None}, seed=2, train_seconds=90.0, **COSTS),
    *run({64: 0.1, 256: 0.0, 1024: None}, model="gdn_pos"),
]


@pytest.fixture
def written(tmp_path):
    def write(rows, suffix, *keys):
        out = tmp_path / f"out{suffix}"
        assert main(["table", stored(tmp_path / "results.csv", rows), f"out={out}", *keys]) == 0
        return out.read_text()

    return write


def cells(markdown):
    header, _, *lines = re.findall(r"^\|(.*)\|$", markdown, re.MULTILINE)
    names, *rows = ([c.strip() for c in re.split(r"(?<!\\)\|", line)] for line in (header, *lines))
    return [dict(zip(names, each, strict=True)) for each in rows]


def test_a_line_sums_up_its_seeds(written):
    failed, learned = cells(written(SEEDS, ".md"))
    assert learned == {
        "model": "gdn_neg",
        "64": "1.00 ± 0.00",
        "256": "0.80 ± 0.35",
        "1,024": r"0.75 ± 0.35 \[n=2\]",
        "seeds": "3 (1 †)",
        "horizon": "256 (64 to ≥1,024)",
        "parameters": "97,776",
        "state": "3,200",
        "training": "50 s",
    }
    assert (failed["model"], failed["horizon"]) == ("gdn_pos †", "none")
    assert failed["1,024"] == failed["parameters"] == "\N{EN DASH}"


def test_the_csv_has_numbers(written):
    failed, learned = csv.DictReader(written(SEEDS, ".csv", "lengths=[1024]").splitlines())
    measures = [float(learned[f"exact_1024_{name}"]) for name in ("mean", "sd", "min", "seeds")]
    assert measures == pytest.approx([0.75, 0.125**0.5, 0.5, 2], abs=1e-6)
    assert (learned["horizon"], learned["never_learned"], failed["exact_1024_mean"]) == (
        "256",
        "1",
        "",
    )


def test_it_splits_by_variables(written):
    rows = [row(value=0.95), row(variables="16", value=0.9, n=20), row(variables="2", n=20)]
    lines = cells(written(rows, ".md", "by_variables=true"))
    assert [(each["variables"], each["256"], each["horizon"]) for each in lines] == [
        ("2", "1.00", "≥256"),
        ("16", "0.90", "none"),
    ]


def test_columns_can_be_left_out(written):
    line, _ = cells(written(SEEDS, ".md", "lengths=[64]", "columns=[horizon]"))
    assert list(line) == ["model", "64", "horizon"]


def test_labels_and_order(written):
    keys = ["order=gdn_neg", "labels.gdn_pos=GDN [0, 1]", "spread=range", "labels.train.lr=rate"]
    lines = cells(written([*SEEDS, row(variant="train.lr=0.1")], ".md", *keys))
    assert [each["model"] for each in lines] == [
        "gdn_neg",
        "gdn_neg (rate=0.1)",
        r"GDN \[0, 1\] †",
    ]
    assert lines[0]["256"] == "0.80 (0.40 to 1.00)"


def test_a_label_cannot_hide_what_tells_two_lines_apart(tmp_path, capsys):
    table = stored(tmp_path / "results.csv", [row(), row(variant="train.lr=0.1")])
    assert "2 different conditions" in refusal(capsys, "table", table, "labels.train.lr=")


def test_a_hidden_setting_may_differ_between_levels(tmp_path, capsys):
    other = row(level="aperiodic", train_level="aperiodic")
    rows = [row(variant="train.lr=0.1"), row(model="gdn_pos"), other]
    assert main(["table", stored(tmp_path / "results.csv", rows), "labels.train.lr="]) == 0
    assert capsys.readouterr().out.count("   gdn_neg   ") == 2


def test_a_name_stays_text(written):
    rows = [row(model="[a_b & 5% $x^2$ | \\end{c} #\n~"), row(model="=SUM(A1)")]
    latex = written(rows, ".tex")
    (line,) = (
        each
        for each in latex.splitlines()
        if "5" in each and not each.startswith("%") and "a\\_b" in each
    )
    assert line.startswith(r"{}[a\_b \& 5\% \$x")
    assert not re.search(r"(?<!\\)[_%$#^~]|\\end\{c", line)
    assert "'=SUM(A1)" in written(rows, ".csv")
    assert len(cells(written(rows, ".md"))) == 2


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("out=a.xlsx", "out must end in"),
        ("out=results.csv overwrite=true", "must not replace"),
        ("lengths=[100]", "nothing was scored at 100"),
        ("filter.length=64", "would change the horizon"),
        ("metric=choice", "no `choice` scores"),
        ("filter.model=gdn", "matches no row; there is gdn_neg"),
        ("filter=general", "one key at a time"),
        ("baselines=paper", "valid: published, study"),
    ],
)
def test_bad_input(tmp_path, monkeypatch, capsys, keys, cause):
    monkeypatch.chdir(tmp_path)
    assert cause in refusal(capsys, "table", stored(tmp_path / "results.csv", SEEDS), *keys.split())
