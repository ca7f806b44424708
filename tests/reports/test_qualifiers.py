"""A score never travels without what qualifies it."""

import dataclasses

import pytest

import statebench
from statebench.commands.cli import main
from statebench.config.grids import run_config
from statebench.evaluation.table import read_table
from statebench.reports.qualifiers import qualified, share_text
from tests.helpers import train
from tests.reports.helpers import row, run, stored

pytestmark = pytest.mark.usefixtures("unrendered")

SCORED = ["train.evaluate=true", "eval.lengths=[8,16]", "eval.samples=4", "plot.slices=false"]


@pytest.fixture
def shown(capsys, tmp_path):
    def output(command, *arguments):
        capsys.readouterr()
        out = [f"out={tmp_path}/figure.pdf", "overwrite=true"] if command == "plot" else []
        assert main([command, *arguments, *out]) == 0
        return capsys.readouterr().out

    return output


@pytest.mark.parametrize(
    ("value", "text"),
    [(255 / 256, "0.996"), (243 / 256, "0.949"), (0.8999, "0.8999"), (0.95, "0.95"), (1, "1.00")],
)
def test_rounding_never_crosses_a_claim(value, text):
    assert share_text(value) == text


@pytest.mark.parametrize("command", ["table", "plot"])
def test_a_failed_seed_and_unscored_replies_are_named(shown, tmp_path, command):
    failed = row(seed=1, run="b", value=None, n=0, status="missing: the run is failed: killed")
    chat = {"model": "chat", "supervision": "pretrained", "train_level": "pretrained"}
    replies = [row(n=8, **chat), row(metric="cut_off", value=0.75, **chat)]
    text = shown(command, stored(tmp_path / "a.csv", [row(), failed, *replies]))
    assert "1 of 2 failed" in text
    assert "25% scored" in text


def test_a_horizon_needs_enough_programs(shown, tmp_path):
    few = run({256: 1.0, 64000: 1.0}, n=4)
    text = shown("table", stored(tmp_path / "a.csv", few))
    assert "≥" not in text and "seed: 4." in text
    text = shown("table", stored(tmp_path / "b.csv", [row(), few[1]]))
    assert "≥256" in text and "32 from length 256, 4 from length 64,000" in text


@pytest.mark.parametrize(
    ("lengths", "said"),
    [((8, 8), "at 8."), ((8, 12), "at 8 to 12."), ((8, 256), "at 8 in 1 of 2 runs.")],
)
def test_an_early_stop_is_told_for_every_seed(shown, tmp_path, lengths, said):
    plan = "train.lengths=[8,256]"
    rows = [
        row(seed=i, run=f"r{i}", trained_length=x, training=plan) for i, x in enumerate(lengths)
    ]
    assert f"its longest length: gdn_neg {said}" in shown("table", stored(tmp_path / "a.csv", rows))


def test_the_length_reached_and_unequal_training_reach_every_report(shown, tmp_path):
    for model in ("gdn_neg", "transformer_rope"):
        train(tmp_path / model, f"model={model}", *SCORED)
    table = f"table={tmp_path}/gdn_neg,{tmp_path}/transformer_rope"
    pair = ("a=gdn_neg", "b=transformer_rope")
    for text in (shown("table", table), shown("plot", table), shown("compare", table, *pair)):
        assert "stopped short of its longest length" in text and " at 8" in text
        is_told = "has train.lr=0.01" in text and "has train.lr=0.02" in text
        assert "differs in train.lr." in text if text.startswith("figure") else is_told
    frame = statebench.load_results(tmp_path / "gdn_neg")
    assert set(zip(frame.trained_length, frame.learned, frame.asked, strict=True)) == {(8, "no", 4)}


def test_choice_comes_with_its_floor_whether_or_not_the_table_has_it(shown, tmp_path):
    folder = train(tmp_path / "a", "task=paper", *SCORED, "eval.lengths=[512]", "eval.samples=24")
    rows = read_table(folder.evaluation / "results.csv")
    (floor,) = (r.floor for r in rows if (r.metric, r.variables) == ("choice", "all"))
    assert 0.2 < floor < 1
    older = stored(tmp_path / "b.csv", [dataclasses.replace(r, floor=None) for r in rows])
    for by_variables in ("false", "true"):
        keys = ("metric=choice", f"by_variables={by_variables}")
        assert shown("table", older, *keys) == shown("table", f"table={folder.path}", *keys)
    assert ["best", "shortcut", share_text(floor)] in [
        line.split() for line in shown("table", older, "metric=choice").splitlines()
    ]


def test_the_baselines_say_whose_they_are_and_show_the_shortcut(shown):
    keys = ("filter.level=aperiodic", "metric=choice", "lengths=[256]")
    text = shown("table", "baselines=published", *keys)
    assert "our small rerun" in text
    assert ["best", "shortcut", "1.00"] in [line.split() for line in text.splitlines()]


@pytest.mark.parametrize(
    ("others", "own", "learned"),
    [
        ([row(value=0.1)], {}, "no"),
        ([row()], {"learned": "no"}, "yes"),
        ([], {"learned": "no"}, "no"),
        ([row(length=8)], {"learned": "no"}, "no"),
        ([], {"hardest_task": "task.values=4"}, "no"),
        ([row(run="another", value=0.1)], {}, ""),
    ],
)
def test_whether_a_run_learned_is_known_on_other_tests_too(others, own, learned):
    assert qualified([row(variant="live=64", **own), *others])[0].learned == learned


@pytest.mark.parametrize(("stages", "learned"), [("null", "no"), ('[{"length":12}]', "yes")])
def test_a_run_that_stalled_on_the_ladder_has_not_learned(stages, learned):
    plan = f"train.lengths=[8,256] train.schedule=ladder train.stages={stages}"
    rows = [row(length=8, trained_length=12, training=plan), row(trained_length=12, value=0.7)]
    assert [each.learned for each in qualified(rows)] == [learned, learned]


def test_an_unknown_verdict_is_said_to_be_so(shown, tmp_path):
    text = shown("table", stored(tmp_path / "a.csv", [row(variant="live=64")]))
    assert "No score shows whether these learned their task: gdn_neg" in text


def test_live_variables_are_tested_past_their_shortcuts_unless_lengths_are_named():
    live = ["task=growing", "eval.live=[16,64]"]
    assert run_config(live).eval.lengths[0] == 4096
    assert run_config([*live, "eval.lengths=[256]"]).eval.lengths == (256,)


@pytest.mark.parametrize(
    "edits",
    [
        [("format_version", "My results\n\nformat_version")],
        [("format_version", "sep=,\nformat_version")],
        [(",97776,", ',"97,776",'), (",32,", ",32.0,"), ("\n1,", "\n1.0,")],
        [(",", ";"), (".", ","), ("97776", "97.776"), ("format_version", "sep=;\nformat_version")],
    ],
)
def test_a_table_from_a_spreadsheet_is_the_same_table(tmp_path, edits):
    file, rows = tmp_path / "a.csv", [row(parameters=97776, floor=0.25)]
    stored(file, rows)
    text = file.read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    file.write_text(text)
    assert read_table(file) == rows
