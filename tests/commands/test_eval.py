import gzip
import json
import shutil
import signal

import pytest

from statebench.commands.cli import main
from statebench.evaluation import trained as answerer
from statebench.evaluation.table import read_table
from tests.helpers import QUICK_EVAL, train

pytestmark = pytest.mark.usefixtures("unrendered")


def evaluate(run, *overrides, base=QUICK_EVAL):
    assert main(["eval", f"run={run}", "plot.slices=false", *base, *overrides]) == 0


def pooled(folder, metric="exact"):
    rows = read_table(folder / "results.csv")
    return [row for row in rows if row.variables == "all" and row.metric == metric]


def predictions(folder):
    return [json.loads(line) for line in (folder / "predictions.jsonl").read_text().splitlines()]


@pytest.fixture
def scored(monkeypatch):
    """The sample count of every cell that is really computed."""
    honest, counts = answerer.predict_shared, []

    def counting(model, vocabulary, examples, count, *rest):
        counts.append(count)
        return honest(model, vocabulary, examples, count, *rest)

    monkeypatch.setattr(answerer, "predict_shared", counting)
    return counts


@pytest.mark.rendered
def test_the_table_the_predictions_and_the_figure(trained, capsys):
    evaluate(trained)
    folder = trained / "eval"
    assert (folder / "results.csv").read_text().splitlines()[0] == (
        "format_version,run,model,train_level,supervision,seed,variant,level,task,format,length,"
        "variables,metric,value,n,ci_low,ci_high,status"
        ",parameters,state_size,train_seconds,recipe,searched"
        ",hardest_length,hardest_task,tokens_to_hardest"
        ",trained_length,learned,training,asked,floor,"
        "train_tokens,train_flops,tokens_to_learn,generated_tokens"
    )
    lines = [line for line in predictions(folder) if line["length"] == 32]
    assert [line["index"] for line in lines] == list(range(6))
    assert {line["tokens"] for line in lines} == {4 * (32 + 6)}
    right = [line["gold"][i] == line["predicted"][i] for line in lines for i in range(5)]
    assert pooled(folder, "variable")[1].value == pytest.approx(sum(right) / 30, abs=1e-6)
    assert (folder / "accuracy_vs_length.png").read_bytes().startswith(b"\x89PNG")
    assert (folder / "accuracy_vs_length.pdf").read_bytes().startswith(b"%PDF")
    assert "horizon (exact >= 0.95 throughout): none" in capsys.readouterr().out


def test_a_score_is_reused_only_when_every_setting_matches(trained, scored):
    evaluate(trained)
    evaluate(trained)
    assert scored == [6, 6]
    for change in (
        "eval.samples=7",
        "eval.seed=1",
        "task.resets=[0,0]",
        "eval.filler_shares=[0.5]",
    ):
        scored.clear()
        evaluate(trained, change)
        assert len(scored) == 2, change
    rows = [row for row in pooled(trained / "eval") if row.length == 8]
    assert sorted(row.n for row in rows) == [6, 6, 6, 7]
    assert len({row.variant for row in rows}) == 4


def test_other_weights_are_scored_anew(trained, tmp_path, scored):
    evaluate(trained)
    shutil.copy(train(tmp_path / "other", "seed=1").weights_file, trained)
    evaluate(trained)
    assert len(scored) == 4


def test_an_interrupted_evaluation_continues(trained, scored, monkeypatch):
    counting = answerer.predict_shared

    def interrupted(*arguments):
        if len(scored) == 1:
            signal.raise_signal(signal.SIGTERM)
        return counting(*arguments)

    monkeypatch.setattr(answerer, "predict_shared", interrupted)
    assert main(["eval", f"run={trained}", *QUICK_EVAL]) == 128 + signal.SIGTERM
    assert [row.length for row in pooled(trained / "eval")] == [8]
    evaluate(trained)
    assert len(scored) == 3
    assert [row.n for row in pooled(trained / "eval")] == [6, 6]


def test_a_length_over_the_budget_is_listed_with_the_reason(tmp_path, capsys):
    folder = train(tmp_path, "model=transformer_rope")
    evaluate(tmp_path, base=["eval.lengths=[8,64000]", "eval.samples=2"])
    short, long = pooled(folder.evaluation)
    assert (short.status, long.value, long.n) == ("ok", None, 0)
    assert "eval.attention_budget" in long.status
    assert long.status in capsys.readouterr().out

    evaluate(tmp_path, "eval.attention_budget=1", base=["eval.lengths=[16]"])
    assert pooled(folder.evaluation)[1].status != "ok"
    evaluate(tmp_path, "eval.attention_budget=null", base=["eval.lengths=[16]", "eval.samples=2"])
    assert pooled(folder.evaluation)[1].status == "ok"


def test_many_runs_meet_the_same_programs(tmp_path):
    train(tmp_path / "runs/a")
    train(tmp_path / "runs/=b", "seed=1", "train.lr=0.002")
    evaluate(tmp_path / "runs/*", f"out={tmp_path / 'all'}", "level=general,aperiodic")
    rows = pooled(tmp_path / "all")
    assert len(rows) == 8
    assert {row.run for row in rows if "train.lr=0.002" in row.variant} == {"=b"}
    assert "\n1,'=b," in (tmp_path / "all/results.csv").read_text()
    gold = [line["gold"] for line in predictions(tmp_path / "all")]
    assert gold[:24] == gold[24:]


def test_runs_with_one_variant_and_two_recipes_are_not_pooled(tmp_path):
    model = tmp_path / "configs/model/mine.yaml"
    model.parent.mkdir(parents=True)
    for seed, width in enumerate((32, 48)):
        model.write_text(f"defaults: [gdn_neg, _self_]\nwidth: {width}\n")
        search = f"config_dir={tmp_path / 'configs'}"
        train(tmp_path / f"runs/{seed}", search, "model=mine", f"seed={seed}")
    evaluate(tmp_path / "runs/*", f"out={tmp_path / 'all'}")
    assert len({row.variant for row in pooled(tmp_path / "all")}) == 2


@pytest.mark.rendered
def test_slices_and_their_figures(tmp_path):
    folder = train(tmp_path, "task=paper")
    evaluate(
        tmp_path,
        *("plot.slices=true", "plot.floor=true", "plot.metric=choice"),
        base=["eval.lengths=[16]", "eval.samples=20", "eval.filler_shares=[0,0.5]"],
    )
    rows = read_table(folder.evaluation / "results.csv")
    total, *slices = [r for r in rows if r.metric == "choice" and "filler" not in r.variant]
    assert [row.variables for row in slices] == ["2", "4", "8", "16"]
    assert sum(row.value * row.n for row in slices) == pytest.approx(total.value * 20, abs=1e-4)
    drawn = {path.stem.removeprefix("accuracy_vs_") for path in folder.evaluation.glob("*.png")}
    assert drawn == {
        "length",
        "depth",
        "sensitivity",
        "variables",
        "filler",
        "horizon_by_variables",
    }


def test_exported_rows_score_as_the_generated_programs_do(trained, tmp_path, scored):
    rows = tmp_path / "rows.jsonl"
    assert main(["export", "level=general", "length=32", "samples=6", f"out={rows}"]) == 0
    evaluate(trained, f"out={tmp_path / 'made'}", base=["eval.lengths=[32]", "eval.samples=6"])
    evaluate(trained, f"out={tmp_path / 'read'}", f"data={rows}", base=[])
    keys = ("index", "gold", "predicted", "choice", "depth", "sensitivity", "tokens")
    made, read = (predictions(tmp_path / name) for name in ("made", "read"))
    assert [[line[key] for key in keys] for line in read] == [
        [m[key] for key in keys] for m in made
    ]

    resaved = tmp_path / "resaved.jsonl.gz"
    resaved.write_bytes(
        gzip.compress(b"\xef\xbb\xbf" + rows.read_bytes().replace(b"\n", b"\r\n\r\n"))
    )
    evaluate(trained, f"out={tmp_path / 'again'}", f"data={resaved}", base=[])
    assert read_table(tmp_path / "again/results.csv") == read_table(tmp_path / "read/results.csv")


def test_a_bad_last_row_is_reported_before_any_is_scored(trained, tmp_path, scored, capsys):
    rows = tmp_path / "rows.jsonl"
    assert main(["export", "level=general", "length=8", "samples=2", f"out={rows}"]) == 0
    rows.write_text(rows.read_text() + "{broken\n")
    assert main(["eval", f"run={trained}", f"data={rows}"]) == 2
    assert "line 3" in capsys.readouterr().err
    assert not scored


def test_filler_in_training_is_not_labelled_as_filler_in_the_test(tmp_path):
    folder = train(tmp_path, "task.filler_shares=[0.5]")
    evaluate(tmp_path)
    assert pooled(folder.evaluation)[0].variant.startswith("train_task.filler_shares=[0.5] ")
    assert predictions(folder.evaluation)[0]["tokens"] == 4 * (8 + 6)


def test_an_out_folder_holds_one_set_of_results(trained, tmp_path, capsys):
    out = tmp_path / "out"
    evaluate(trained, f"out={out}", "eval.samples=3,4", "plot.slices=true")
    assert [row.n for row in pooled(out)] == [4, 4]
    assert (out / "accuracy_vs_depth.png").exists()

    other = shutil.copytree(trained, tmp_path / "other")
    assert main(["eval", f"run={other}", f"out={out}", *QUICK_EVAL]) == 2
    assert "overwrite=true" in capsys.readouterr().err
    evaluate(other, f"out={out}", "overwrite=true")
    assert [path.name for path in out.glob("*.png")] == ["accuracy_vs_length.png"]


def test_an_edit_that_undoes_the_runs_own_is_the_default_test(trained, tmp_path, capsys):
    wider = train(tmp_path / "wider", "task.values=20").path
    evaluate(trained)
    evaluate(wider, "task.values=10")
    assert main(["compare", f"table={trained},{wider}", "a.run=trained", "b.run=wider"]) == 0
    assert "exact on general, task=small, format=code\n" in capsys.readouterr().out
