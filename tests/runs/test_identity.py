"""No number outlives the code, the settings or the files that produced it."""

import dataclasses
import importlib
import json
import shutil
import sys
from importlib import resources
from pathlib import Path

import pytest

from statebench.commands import eval as eval_command
from statebench.commands.cli import main
from statebench.config.grids import run_config
from statebench.config.settings import Target
from statebench.evaluation.cells import generated_cells
from statebench.evaluation.table import read_table
from statebench.evaluation.trained import RunAnswerer
from statebench.reports.figures.accuracy import length_chart
from statebench.reports.qualifiers import qualified
from statebench.runs import source_hash as sources
from statebench.runtime.errors import UserError
from statebench.runtime.jit import _version_of, cached_jit
from statebench.sweeps.manifest import Sweep
from statebench.tasks.family import STATEBENCH
from statebench.tasks.swaps import Task
from tests.helpers import quick, snapshot, train

pytestmark = pytest.mark.usefixtures("unrendered")

SMALL = ["eval.lengths=[8]", "eval.samples=4", "plot.slices=false"]
MINE = ["model.pattern=[mine]", "+model.mixers.mine.target=my_mixer.Mine"]
MIXER = '''
from tests.models.faulty import Sum

class Mine(Sum):
    """Scaled."""
    def forward(self, x, state=None):
        from my_helpers import SCALE
        return super().forward(SCALE * x, state)
'''


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Writes a file of a user's project, as if between two processes."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)

    def write(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        for module in ("my_mixer", "my_helpers"):
            sys.modules.pop(module, None)
        importlib.invalidate_caches()

    write("my_mixer.py", MIXER)
    write("my_helpers.py", "SCALE = 1")
    return write


def trained_runs(*overrides):
    assert main(["train", *quick(*overrides)]) == 0
    return sorted(Path("runs").iterdir())


def pooled(folder):
    rows = read_table(Path(folder) / "results.csv")
    return [row for row in rows if (row.metric, row.variables) == ("choice", "all")]


def test_an_edit_gives_a_new_run_and_a_comment_does_not(edit, capsys):
    (first,) = trained_runs(*MINE)
    before = snapshot(first)
    edit("my_mixer.py", MIXER.replace("Scaled.", "Times SCALE.") + "# done\n")
    assert trained_runs(*MINE) == [first]
    edit("my_helpers.py", "SCALE = 2")
    _, second = trained_runs(*MINE)
    assert (second / "model.safetensors").read_bytes() != before[first / "model.safetensors"]
    for command in (["eval", f"run={first}"], ["train", *quick(*MINE, f"run_dir={first}")]):
        assert main(command) == 2
        assert "the source of my_helpers has changed" in capsys.readouterr().err
    edit("my_helpers.py", "SCALE = 1")
    assert trained_runs(*MINE) == [first, second]
    assert snapshot(first) == before


def test_runs_from_before_and_after_an_edit_are_compared(edit):
    trained_runs(*MINE, "train.evaluate=true", *SMALL)
    edit("my_helpers.py", "SCALE = 2")
    before, after = (run.name for run in trained_runs(*MINE))
    assert main(["eval", "run=runs/*", "out=both", *SMALL[1:], "eval.lengths=[8,16]"]) == 0
    rows = pooled("both")
    assert len({row.variant for row in rows}) == 2
    scored = {(row.run, row.length) for row in rows if row.value is not None}
    assert scored == {(before, 8), (after, 8), (after, 16)}


def test_runs_of_other_code_are_seeds_only_once_the_edit_is_accepted(edit, monkeypatch):
    def variants_after(*seeds):
        for seed in seeds:
            assert main(["task", "sweep", str(seed)]) == 0
        assert main(["collect", "sweep"]) == 0
        return [row.variant for row in pooled("sweep")]

    settings = quick(*MINE, "train.evaluate=true", *SMALL)
    Path("sweep").mkdir()
    Sweep(Path("sweep")).including([run_config([*settings, f"seed={s}"]) for s in (0, 1)]).write()
    assert main(["task", "sweep", "0"]) == 0
    edit("my_helpers.py", "SCALE = 2 - 1")
    assert len(set(variants_after(1))) == 2
    assert main(["sweep", *settings, "seed=0,1,2", "out=sweep"]) == 2
    assert main(["accept", "run=sweep"]) == 0
    monkeypatch.setattr(RunAnswerer, "answer", None)
    first, second = variants_after(0)
    assert first == second
    table = Path("sweep/results.csv")
    whole = table.read_bytes()
    table.write_bytes(whole[:-30])
    assert main(["sweep", *settings, "seed=0,1", "out=sweep"]) == 0
    assert table.read_bytes() == whole


@pytest.fixture
def restock(tmp_path, monkeypatch):
    """Writes a stock.json in which these modules shipped otherwise than they are now."""
    monkeypatch.setattr(sources, "STOCK", tmp_path / "stock.json")

    def write(edited=(), content=None):
        hashes = sources.present_hashes() | dict.fromkeys(edited, "as it was")
        sources.STOCK.write_text(json.dumps(content or {"hashes": hashes, "changed": {}}))
        sources.stock.cache_clear()

    yield write
    sources.stock.cache_clear()


def test_an_edited_built_in_file_counts_only_for_the_models_that_use_it(restock):
    gdn, lstm = (run_config([f"model={name}"]).model for name in ("gdn_neg", "lstm"))
    restock()
    assert sources.code_of(gdn) == {}
    edited = {"statebench.models.gated_deltanet", "statebench.models.delta_rule.cpu_kernels"}
    restock(edited)
    code = sources.code_of(gdn)
    assert (set(code), sources.code_of(lstm)) == (edited, {})
    harmless, changed = sources.restocked(False), sources.restocked(True)
    for content, expected in ((harmless, {}), (changed, code)):
        restock(content=content)
        assert sources.code_of(gdn) == expected


def test_a_library_on_the_path_is_not_the_users_code(edit, monkeypatch):
    edit("site/their_library.py", "SIZE = 1")
    edit("site/their_library-1.0.dist-info/METADATA", "Name: their-library")
    edit("my_helpers.py", "import their_library")
    monkeypatch.syspath_prepend("site")
    code = sources.code_of(run_config(MINE).model)
    assert "my_helpers" in code and "their_library" not in code


def test_a_run_with_no_record_had_the_built_in_files_as_they_shipped(trained, restock, capsys):
    (trained / "provenance.json").unlink()
    restock(["statebench.models.layers"])
    assert main(["eval", f"run={trained}", *SMALL]) == 2
    assert "the source of statebench.models.layers has changed" in capsys.readouterr().err


def test_another_kind_of_filler_outdates_no_score_without_filler(trained):
    for settings in (["eval.lengths=[8,16]"], ["eval.filler_difficulty=hard"]):
        assert main(["eval", f"run={trained}", *SMALL, *settings]) == 0
    assert [row.length for row in pooled(trained / "eval")] == [8, 16]


def test_a_run_with_no_record_is_found_and_then_watched(edit, capsys):
    (run,) = trained_runs(*MINE)
    (run / "provenance.json").unlink()
    assert trained_runs(*MINE) == [run]
    assert "no record of its code" in capsys.readouterr().err
    edit("my_helpers.py", "SCALE = 2")
    assert len(trained_runs(*MINE)) == 2


def test_deleting_a_damaged_record_frees_a_scored_run_of_the_users_own(edit, capsys):
    (run,) = trained_runs(*MINE)
    assert main(["eval", f"run={run}", *SMALL]) == 0
    (run / "provenance.json").write_text("{")
    assert main(["eval", f"run={run}", *SMALL]) == 2
    assert "delete it" in capsys.readouterr().err
    (run / "provenance.json").unlink()
    assert main(["eval", f"run={run}", *SMALL]) == 0


def test_an_edited_config_is_refused(trained, capsys):
    assert main(["eval", f"run={trained}", *SMALL]) == 0
    config = trained / "config.yaml"
    config.write_text(config.read_text().replace("beta_max: 2.0", "beta_max: 1.0"))
    assert main(["eval", f"run={trained}", *SMALL]) == 2
    assert "config.yaml has been edited" in capsys.readouterr().err


def test_one_setting_in_two_spellings_is_one_run(edit):
    whole, real = (f"model.mixers.gdn.beta_max={text}" for text in ("1", "1.0"))
    assert run_config([whole]).name == run_config([real]).name
    (run,) = trained_runs(whole)
    assert trained_runs(real) == [run]


@pytest.mark.parametrize(
    ("group", "name", "old", "new"),
    [("task", "small", "[1, 64]", "[0, 0]"), ("format", "code", "Run this", "Follow this")],
)
def test_only_the_present_version_of_a_file_is_shown(
    edit, trained, monkeypatch, group, name, old, new
):
    text = (resources.files("statebench.configs") / group / f"{name}.yaml").read_text()

    def counts(content, samples):
        edit(f"mine/{group}/mine.yaml", content)
        tested = ["config_dir=mine", f"{group}=mine", *SMALL, f"eval.samples={samples}"]
        assert main(["eval", f"run={trained}", *tested]) == 0
        return [row.n for row in pooled(trained / "eval")]

    assert counts(text, 6) == [6]
    assert counts(text.replace(old, new), 4) == [4]
    monkeypatch.setattr(RunAnswerer, "answer", None)
    assert counts(text, 6) == [6]


def test_a_corrected_file_of_rows_replaces_its_scores(edit, trained):
    assert main(["export", "length=8", "samples=4", "out=rows.jsonl"]) == 0
    rows = [json.loads(line) for line in Path("rows.jsonl").read_text().splitlines()]
    for wrong in (1, 3):  # the same rows, under each other's levels
        labelled = [row | {"complexity": "aperiodic"} for row in rows[:wrong]] + rows[wrong:]
        edit("rows.jsonl", "\n".join(map(json.dumps, labelled)))
        assert main(["eval", f"run={trained}", "data=rows.jsonl", "plot.slices=false"]) == 0
        found = sorted((row.level, row.n) for row in pooled(trained / "eval"))
        assert found == [("aperiodic", wrong), ("general", 4 - wrong)]


def test_a_new_field_of_a_task_leaves_cells_their_keys():
    @dataclasses.dataclass(frozen=True)
    class Later(Task):
        loops: int = 0
        target = STATEBENCH

    def source(config):
        vocabulary = config.problem().vocabulary
        return generated_cells(config, vocabulary, Target.of(config), config.eval)[0].source

    config = run_config([])
    later = dataclasses.replace(config, task=Later(**vars(config.task)))
    assert (later.name, source(later)) == (config.name, source(config))


def test_a_table_of_other_runs_with_the_same_names_is_kept(tmp_path, capsys):
    one, other = (train(tmp_path / lr / "run", f"train.lr={lr}").path for lr in ("0.1", "0.2"))
    out = [f"out={tmp_path / 'out'}", *SMALL]
    assert main(["eval", f"run={one}", *out]) == 0
    assert main(["eval", f"run={other}", *out]) == 2
    assert "other runs" in capsys.readouterr().err
    assert main(["eval", f"run={shutil.move(one.parent, tmp_path / 'moved')}/run", *out]) == 0


def test_a_read_only_run_is_scored_into_out(trained, tmp_path, monkeypatch):
    def refuse(path):
        if path.is_relative_to(trained):
            raise UserError("read-only")

    before = snapshot(trained)
    monkeypatch.setattr(eval_command, "make_writable_folder", refuse)
    assert main(["eval", f"run={trained}", f"out={tmp_path / 'out'}", *SMALL]) == 0
    assert [row.run for row in pooled(tmp_path / "out")] == [trained.name]
    assert snapshot(trained) == before


def test_many_evaluations_draw_their_figure_once(trained, figures):
    assert main(["eval", f"run={trained}", "eval.seed=range(0,5)", *SMALL]) == 0
    assert len(figures) == 1
    assert len(pooled(trained / "eval")) == 5


def test_compiled_code_follows_an_edit_to_a_helper(edit):
    edit("my_mixer.py", "from my_helpers import STEP\ndef total(): return STEP")
    for step in (1, 2):
        edit("my_helpers.py", f"STEP = {step}")
        _version_of.cache_clear()
        assert cached_jit(importlib.import_module("my_mixer").total, Path.cwd())() == step


def test_never_learned_is_judged_at_the_longest_trained_length(trained):
    assert main(["eval", f"run={trained}", *SMALL, "eval.lengths=[8,16,256]"]) == 0
    rows = read_table(trained / "eval/results.csv")
    for learned in (True, False):
        scored = [dataclasses.replace(r, value=float(learned == (r.length == 8))) for r in rows]
        chart = length_chart(qualified(scored), {}, run_config([]).plot)
        assert any(guides.unlearned for guides in chart.guides.values()) != learned


def test_a_run_whose_gates_were_other_matrices_is_not_reused(edit):
    settings = ["model=kda_neg", "train.gate_lr_factor=5", "train.steps=1"]
    (run,) = trained_runs(*settings)
    assert trained_runs(*settings) == [run]
    config = run / "config.yaml"
    config.write_text(config.read_text().replace("declared_gates: true\n", ""))
    assert len(trained_runs(*settings)) == len(trained_runs(*settings)) == 2
