"""A horizon, a score or the tokens needed to learn, against a setting or a cost."""

from pathlib import Path

import pytest
import torch

import statebench
from statebench.commands.cli import main
from statebench.evaluation.table import Row, read_table
from statebench.reports.figures.scaling import draw_scaling
from statebench.reports.gather import Found, Origin
from statebench.reports.scaling import scaling_of
from statebench.runs.weights import load_tensors
from statebench.runtime.errors import UserError
from tests.helpers import QUICK_EVAL, train


def run(width, reaches, seed=0, variant="", **columns):
    """Exact up to the length that it `reaches`."""
    said = f"{'' if width == 64 else f'model.width={width}'} {variant}".strip()
    tested = ("general", "state", seed, said, "general", "small", "code")
    own = {"parameters": width**2, "training": f"model.width={width} train.steps=9", **columns}
    return [
        Found(
            Row(
                f"w{width}",
                "gdn_neg",
                *tested,
                n,
                "all",
                "exact",
                float(n <= reaches),
                64,
                0,
                1,
                "ok",
                **own,
            ),
            Origin(Path(), said),
        )
        for n in (8, 64, 512)
    ]


RUNS = [*run(32, 0), *run(64, 64), *run(64, 8, seed=1), *run(128, 512)]


def shown(scaling):
    return {spot.x: " ".join(map(str, spot.outcomes)) for spot in scaling.spots}


def test_a_run_at_the_default_joins_the_curve_and_seeds_stay_together():
    scaling = scaling_of(RUNS, "model.width", "horizon")
    assert shown(scaling) == {32: "none", 64: "64 8", 128: "512+"}
    assert len({spot.series for spot in scaling.spots}) == 1
    (axes,) = (figure := draw_scaling(scaling)).axes
    assert [each.get_text() for each in axes.get_yticklabels()] == ["8", "64", "512", "none"]
    assert "no longer length was scored" in figure.get_label()


def test_a_cost_joins_sizes_and_no_other_setting():
    others = [*run(32, 8, variant="train.lr=0.1"), *run(64, 8, variant="train.lr=0.1")]
    scaling = scaling_of([*RUNS, *others], "parameters", "exact@64")
    assert len({spot.series for spot in scaling.spots}) == 2 and scaling.varying == ["model.width"]
    assert shown(scaling_of(RUNS, "parameters", "exact@64"))[4096] == "1.00 0.00"


def test_a_run_that_never_learned_is_not_left_out():
    runs = [*run(32, 0, learned="no"), *run(64, 64, learned="yes", tokens_to_learn=5000)]
    scaling = scaling_of(runs, "model.width", "tokens_to_learn")
    assert shown(scaling) == {32: "none", 64: "5,000"}
    assert draw_scaling(scaling).axes[0].get_yticklabels()[-1].get_text() == "never"


@pytest.mark.parametrize(
    ("runs", "x", "y", "cause"),
    [
        (RUNS, "train.steps", "horizon", "does not vary"),
        (RUNS, "width", "horizon", "no such setting"),
        (RUNS, "flops", "horizon", "not recorded for w32"),
        (RUNS, "model.width", "exact", "as in exact@256"),
        (RUNS, "model.width", "exact@9", "no such score"),
        (RUNS, "model.width", "tokens_to_learn", "no validation of"),
        ([*RUNS, *run(64, 8, variant="model.loops=2")], "parameters", "horizon", "model.loops=2"),
    ],
)
def test_what_cannot_be_drawn_is_refused(runs, x, y, cause):
    with pytest.raises(UserError, match=cause):
        scaling_of(runs, x, y)


def test_kept_weights_are_scored_with_their_own_costs(tmp_path, capsys, figures, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flat = ["train.decay=0", "train.warmup=0", "train.log_every=50"]
    kept, short = (
        train(Path("a"), "train.keep_every=2", *flat),
        train(Path("b"), "train.steps=4", *flat),
    )
    weights = (load_tensors(each)[0] for each in (kept.kept_weights(4), short.weights_file))
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    assert main(["eval", "run=a", *QUICK_EVAL]) == 0
    rows = read_table(kept.evaluation / "results.csv")
    assert len({(row.variant, row.train_tokens, row.train_flops) for row in rows}) == 3

    def scores(rows):
        return [(row.length, row.value, row.train_tokens, row.train_flops) for row in rows]

    assert main(["eval", "run=b", *QUICK_EVAL]) == 0
    at_four = scores(row for row in rows if "step=4" in row.variant.split())
    assert at_four == scores(read_table(short.evaluation / "results.csv"))
    capsys.readouterr()
    assert main(["plot", "table=a", "x=step", "y=variable@8"]) == 0
    assert [line.split()[2] for line in capsys.readouterr().out.splitlines()[1:4]] == [
        "2",
        "4",
        "6",
    ]
    assert (
        len(statebench.plot(statebench.load_results("a"), x="flops", y="choice@8").legends[0].texts)
        == 1
    )


def test_a_mixers_default_is_read_from_the_run(tmp_path, capsys, figures, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, keys in {"a": [], "b": ["model.mixers.gdn.heads=2"]}.items():
        train(Path(name), "train.evaluate=true", *QUICK_EVAL, *keys)
    capsys.readouterr()
    assert main(["plot", "table=a,b", "x=model.mixers.gdn.heads", "y=exact@8"]) == 0
    assert [line.split()[2] for line in capsys.readouterr().out.splitlines()[1:3]] == ["2", "4"]
