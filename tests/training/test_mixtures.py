from collections import Counter

import numpy as np
import pytest

from statebench.commands.cli import main
from statebench.config.grids import run_configs
from statebench.config.settings import Target
from statebench.config.targets import targets_for
from statebench.evaluation.cells import target_variant
from statebench.evaluation.table import read_table
from statebench.reports.figures.format_grid import format_grid
from statebench.reports.figures.learning import History
from statebench.runtime.errors import UserError
from statebench.tasks import TaskError, build_problem, training_batch
from statebench.training.run import check_run
from tests.helpers import QUICK_EVAL, tiny_config, train
from tests.reports.helpers import row as table_row

pytestmark = pytest.mark.usefixtures("unrendered")


def draw(problem, indices, length=9):
    return training_batch(problem, seed=0, split="train", step=3, indices=indices, length=length)


def scored_in(folder):
    rows = read_table(folder / "results.csv")
    return {(row.train_level, row.level, row.task, row.format, row.variant) for row in rows}


def test_each_program_is_one_of_a_parts_own_in_the_share_of_its_weight():
    weights = "train.weights={general:3,rooms:0.5,cubes:0}"
    config = tiny_config(["level=[aperiodic,general]", "format=[code,rooms,cubes]", weights])
    mixed = config.problem()
    batch, found = draw(mixed, range(1200)), Counter()
    for part in config.parts:
        own = draw(build_problem(part.task, part.level, part.format, mixed.vocabulary), range(1200))
        for row, end in enumerate(own.lengths):
            if batch.tokens[row, : batch.lengths[row]].tolist() == own.tokens[row, :end].tolist():
                found[part.level, part.format.name] += 1
                assert (batch.answer_mask[row, :end] == own.answer_mask[row, :end]).all()
                assert (batch.states[row] == own.states[row]).all()
                assert (batch.statement_ends[row] == own.statement_ends[row]).all()
    expected = {("aperiodic", "code"): 200, ("aperiodic", "rooms"): 100}
    expected |= {("general", "code"): 600, ("general", "rooms"): 300}
    assert found.total() == 1200
    assert found == pytest.approx(expected, abs=40)
    assert "Paint" in mixed.vocabulary


def test_a_row_does_not_depend_on_the_others():
    mixed = tiny_config(["task=[group,growing,small]", "train.supervision=written"]).problem()
    whole = draw(mixed, range(12))
    for row in range(12):
        alone = draw(mixed, [row])
        assert np.array_equal(alone.tokens[0], whole.tokens[row, : whole.lengths[row]])


def test_a_list_of_one_is_no_mixture_and_lists_can_be_swept():
    assert tiny_config(["level=[soluble]"]) == tiny_config(["level=soluble"])
    swept = run_configs(["level=[aperiodic,general],[soluble,general],general"])
    assert [each.train_level for each in swept] == [
        "aperiodic+general",
        "soluble+general",
        "general",
    ]
    assert len({each.name for each in swept}) == 3


def test_each_part_is_scored_apart_and_a_held_out_one_says_so(tmp_path):
    lists = ("level=[aperiodic,general]", "format=[code,rooms]", "train.weights={rooms:0}")
    run = train(
        tmp_path / "a", *lists, "train.evaluate=true", "train.validation_samples=2", *QUICK_EVAL
    )
    scored = scored_in(run.evaluation)
    assert {each[:4] for each in scored} == {
        ("aperiodic+general", level, "small", format)
        for level in ("aperiodic", "general")
        for format in ("code", "rooms")
    }
    for *_, format, variant in scored:
        assert {"format=[code,rooms]", "train.weights={rooms:0}"} <= set(variant.split())
        assert ("train_format=code" in variant) == (format == "rooms")

    assert main(["eval", f"run={run.path}", *QUICK_EVAL, f"out={tmp_path}/all"]) == 0
    assert scored_in(tmp_path / "all") == scored
    assert main(["eval", f"run={run.path}", "format=code", *QUICK_EVAL, f"out={tmp_path}/b"]) == 0
    assert scored_in(tmp_path / "b") == {each for each in scored if each[3] == "code"}


def test_a_key_goes_to_the_families_that_have_it(tmp_path):
    keys = (
        "task.group=Z3",
        "task.values=6",
        "level=aperiodic",
        "train.stages=[{length:4,values:5}]",
    )
    run = train(tmp_path / "a", "task=[group,small]", *keys, "train.evaluate=true", *QUICK_EVAL)
    edits = {
        (level, task): {each for each in variant.split() if "task." in each or "train_" in each}
        for _, level, task, _, variant in scored_in(run.evaluation)
    }
    assert edits == {
        ("group", "group"): {"task.group=Z3", "train_task.values=6"},
        ("aperiodic", "small"): {"train_task.group=Z3", "task.values=6"},
    }
    other = ["task=group", "task.inputs=generators", *QUICK_EVAL, f"out={tmp_path}/b"]
    assert main(["eval", f"run={run.path}", *other]) == 0
    ((*_, task, _, variant),) = scored_in(tmp_path / "b")
    assert task == "group"
    assert {"task.group=Z3", "task.inputs=generators", "train_task=group+small"} <= {
        *variant.split()
    }


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("level=[]", "one or more different names"),
        ("level=[general,general]", "one or more different names"),
        ("level=[general,hard]", "unknown level 'hard'"),
        ("level=[soluble,general] format=[code,rooms]", "cannot say `add`"),
        ("level=[soluble,general] train.weights={genral:2}", "genral is not one of soluble, gen"),
        ("train.weights={general:2}", "general is not in a list"),
        ("level=[soluble,general] train.weights={general:0,soluble:0}", "nothing to train on"),
        ("level=[soluble,general] train.weights={general:-1}", "must be at least 0"),
        ("task=[small,group] task.live=[4]", "task.live applies to none of small, group"),
        ("task=[growing,small] train.supervision=state", "needs a fixed set of registers"),
        ("task=group level=[soluble,general]", "level would have no effect"),
        ("model=[gdn_neg,gdn_pos]", "model takes one name"),
    ],
)
def test_what_is_impossible_is_refused(overrides, cause):
    with pytest.raises((UserError, TaskError), match=cause):
        check_run(tiny_config(overrides.split()))


def test_what_is_held_out_chooses_no_recipe_and_is_not_called_trained():
    config = tiny_config(["model=slots", "level=[general,soluble]", "train.weights={soluble:0}"])
    assert config.train.steps == tiny_config(["model=slots"]).train.steps
    config = tiny_config(["task=[small,group]", "task.group=A5", "train.weights={group:0}"])
    trained, held_out = (set(target_variant(config, each)) for each in Target.all_of(config))
    assert trained == {"task=[small,group]", "train.weights={group:0}"}
    assert held_out - trained == {"train_task=small", "task.group=A5"}


def test_the_default_labels_are_those_that_every_trained_part_has():
    assert tiny_config(["task=[growing,small]"]).supervision == "written"
    assert tiny_config(["task=[growing,small]", "train.weights={growing:0}"]).supervision == "state"


def test_another_task_is_tested_on_the_levels_that_were_trained():
    config = tiny_config(["task=[group,strict]", "level=aperiodic"])
    assert [each.level for each in targets_for(config, ["task=small"])] == ["aperiodic"]


def test_a_run_has_one_name_and_one_grid_across_its_formats():
    lists = ["format=[code,cubes,rooms]", "train.weights={rooms:0}"]
    config = tiny_config([*lists, "format.values=integers"])  # as `code` has them anyway
    variants = {t.format.name: " ".join(target_variant(config, t)) for t in Target.all_of(config)}
    assert variants["code"] == variants["cubes"] != variants["rooms"]
    assert "format=cubes" not in History(config, []).series.details

    rows = [table_row(format=name, variant=variant) for name, variant in variants.items()]
    (axes,) = format_grid(rows, "exact").axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["code", "cubes", "rooms"]
    assert [t.get_position()[0] for t in axes.texts if "held out" in t.get_text()] == [2]
