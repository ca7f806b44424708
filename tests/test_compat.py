"""Every released name keeps working.

A line of stored/1/names.txt is a module, then its names, each with its arguments: `f(a,b=,*,c)`.
"""

import ast
import dataclasses
import inspect
import pkgutil
import re
from collections import Counter
from importlib import import_module
from pathlib import Path
from unittest import mock

import pytest

import statebench
from tests.lm.endpoint import completion, serve

pytestmark = pytest.mark.usefixtures("unrendered")

ROOT = Path(__file__).parents[1]
RELEASED = [line.split() for line in (ROOT / "tests/stored/1/names.txt").read_text().splitlines()]


def takes_released_calls(function, arguments):
    """With all of its arguments, by position and by name, and with only the needed ones."""
    signature = inspect.signature(function)
    before, _, after = re.sub(r"\*\*\w+", "", arguments).partition("*")
    positional, named = re.findall(r"\w+=?", before), re.findall(r",(\w+=?)", after)
    every = {name.rstrip("="): None for name in named}
    signature.bind(*positional, **every)
    for at, name in enumerate(positional):
        parameter = list(signature.parameters.values())[: at + 1][-1]
        assert parameter.name == name.rstrip("=") or parameter.kind == parameter.VAR_POSITIONAL
    needed = {name: None for name in named if not name.endswith("=")}
    signature.bind(*(name for name in positional if not name.endswith("=")), **needed)


@pytest.mark.parametrize("line", RELEASED, ids=lambda line: line[0])
def test_a_released_module_has_its_names_and_their_arguments(line):
    module, *names = line
    for entry in names or [""]:
        path, _, arguments = entry.removesuffix(")").partition("(")
        found = import_module(module)
        for name in filter(None, path.split(".")):
            found = getattr(found, name)
        if arguments:
            takes_released_calls(found, arguments)


def test_a_program_written_for_the_release_trains_and_scores(tmp_path):
    from statebench.config import run_config
    from statebench.evaluation.cells import generated_cells
    from statebench.evaluation.evaluator import evaluate_run
    from statebench.runs import RunFolder
    from statebench.settings import Target
    from statebench.tasks import Problem, Task, make_example
    from statebench.tasks.levels import draw_program
    from statebench.training.run import train_run
    from statebench.world import World

    brief = ["scale=tiny", "task=small", "train.steps=1", "train.evaluate=false"]
    config = run_config([*brief, f"run_dir={tmp_path}"])
    train_run(config, World())
    run = statebench.load_run(tmp_path)
    problem = Problem(config.task, "general", config.format, run.vocabulary)
    assert isinstance(problem.task, Task)
    assert len(draw_program(recipe=problem.recipe, key=0, length=8)[0]) == 8 + 6
    assert make_example(problem, seed=0, split="test", index=0, length=8).variables == 5
    settings = dataclasses.replace(config.eval, lengths=(8,), samples=2)
    cells = generated_cells(config, run.vocabulary, Target.of(config), settings)
    (result,) = evaluate_run(RunFolder(tmp_path), run, cells, settings, config.plot, World())
    assert len(result.predictions) == 2
    assert (tmp_path / "eval/results.csv").exists()


def test_the_released_evaluator_of_language_models_shares_its_cells(tmp_path):
    from statebench.cli import main
    from statebench.lm.command import plan
    from statebench.settings import PlotConfig

    with serve(lambda request: completion("a = 1")) as endpoint:
        arguments = ["lm=openai", "lm.name=x", f"lm.base_url='{endpoint.url}'", "eval.samples=2"]
        arguments += ["lm.key_variable=null", "eval.lengths=[8]", f"run_dir={tmp_path}"]
        job = plan(arguments)
        assert job.evaluator.bill(job.sets).requests == 2
        (result,) = job.score(PlotConfig("exact", floor=False, slices=False))
        assert [each.predicted[0] for each in result.predictions] == ["1", "1"]
        stored = {path: path.read_bytes() for path in tmp_path.glob("eval/cells/*")}
        assert main(["eval", *arguments]) == 0
    assert {path: path.read_bytes() for path in tmp_path.glob("eval/cells/*")} == stored


def test_patching_a_moved_module_reaches_the_code():
    from statebench.runs import kernel_check

    with mock.patch("statebench.kernel_check.TOLERANCE", 0.5):
        assert kernel_check.TOLERANCE == 0.5
    assert kernel_check.TOLERANCE < 0.5


def test_every_name_on_the_api_page_exists():
    rows = re.findall(
        r"^\| `(statebench\S*)` \| (.*?) \|", (ROOT / "docs/api.md").read_text(), re.M
    )
    assert len(rows) > 10
    for module, names in rows:
        for name in re.findall(r"`(\w+)", names):
            assert pkgutil.resolve_name(f"{module}:{name}") is not None


def test_no_two_classes_share_a_name():
    files = [*(ROOT / "statebench").rglob("*.py"), *(ROOT / "models").rglob("*.py")]
    trees = (ast.parse(file.read_bytes()) for file in {file.resolve() for file in files})
    classes = (node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in Counter(classes).items() if count > 1 and name[0] != "_"] == []
