"""Released names that have moved. This is the only file that knows the old layout.

`import statebench` installs its import hook, and nothing else imports it. It imports a name's new
home only when the old name is used.
"""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from statebench.config.settings import EvalConfig, PlotConfig, RunConfig, Target
    from statebench.evaluation.cells import Cell
    from statebench.evaluation.store import Result
    from statebench.lm.backend import Backend
    from statebench.lm.questions import TextQuestion
    from statebench.lm.replies import Bill
    from statebench.lm.settings import LMConfig
    from statebench.runs.folder import RunFolder
    from statebench.runs.weights import Run
    from statebench.runtime.world import World
    from statebench.tasks import Vocabulary


def _into(new: str, old: str, modules: str) -> dict[str, str]:
    return {f"{old}.{name}".lstrip("."): f"{new}.{name}" for name in modules.split()}


#: Modules that are gone, each with the one that took its place. All are below `statebench`.
_MOVED = {
    "cli": "commands.cli",
    "settings": "config.settings",
    "inspection": "analysis.inspection",
    "theory": "analysis",
    "analysis.solvers": "tasks.swaps.solvers",
    "data.row": "tasks.swaps.rows",
    "data.published": "tasks.swaps.published",
    "evaluation.file_cells": "evaluation._files",
    "evaluation.lm_results": "commands._eval_lm",
    "lm.command": "commands._eval_lm",
    "lm.evaluator": "lm.answerers",
    **_into("runtime", "", "allocator errors files schema signals world"),
    **_into("runs", "", "kernel_check weights"),
    **_into("analysis", "theory", "constructions two_cycle"),
    **_into("analysis.inspection", "inspection", "drawing trajectory transitions"),
    **_into("reports", "evaluation", "charts figures floors format_grid report terminal"),
    **_into("tasks.swaps", "tasks", "formats interpreter levels lines options programs questions"),
    **_into("tasks.swaps", "tasks", "reference rendering source task"),
}
#: The names that a module has lost, by where they are now. `Old=New` is also renamed.
_LOST = {
    "capacity.alignment": {"capacity.alignment": "Line=_Line Pair=_Pair"},
    "cli": {"compat": "OUT_OF_MEMORY"},
    "commands.audit": {"commands.audit": "Cell=AuditCell"},
    "commands.eval": {"compat": "Job"},
    "config": {
        "config._overrides": "PATH_KEYS expand key_of only",
        "config.composing": "GROUPS compose",
        "config.grids": "EVAL_ONLY_KEYS TARGET_KEYS run_config run_configs target_for",
    },
    "data.row": {
        "tasks.swaps.rows": "Row=PublishedRow",
        "tasks.examples": "FORMAT_VERSION=ROW_VERSION",
    },
    "evaluation.evaluator": {
        "evaluation.trained": "attention_cost stored_results",
        "compat": "evaluate_run",
    },
    "evaluation.charts": {
        "reports._looks": "LOOKS SPARE_LOOKS",
        "reports._page": "plain_text save_figure",
    },
    "evaluation.figures": {"reports._curves": "settings_in"},
    "evaluation.file_cells": {"compat": "file_cells"},
    "evaluation.report": {"evaluation.table": "PREDICTIONS"},
    "inspection.transitions": {"analysis.inspection.transitions": "Floats=Readings"},
    "kernel_check": {"models.delta_rule.parity": "kernel_errors"},
    "lm.backend": {"lm.answerers": "open_backend"},
    "lm.command": {"compat": "LMJob plan"},
    "lm.evaluator": {"compat": "Evaluator"},
    "lm.questions": {
        "lm.questions": "Question=TextQuestion",
        "compat": "QuestionSet file_sets generated_sets",
    },
    "models.delta_rule.parity": {"models.delta_rule.parity": "Trial=Comparison"},
    "runs": {
        "runs.folder": "FORMAT_VERSION RunFolder RunRecord git_commit",
        "runtime.files": "check_format_version",
    },
    "sweeps.status": {"sweeps.status": "State=Phase"},
    "tasks": {"tasks.swaps": "Format LEVELS Task"},
    "tasks.batches": {"tasks.problem": "training_batch"},
    "tasks.examples": {"tasks.problem": "make_example"},
    "tasks.levels": {
        "tasks.swaps.levels": "Recipe=Rules make_recipe=make_rules",
        "compat": "draw_program",
    },
    "tasks.programs": {"tasks.swaps.programs": "State=Registers"},
    "tasks.streams": {"tasks.swaps.programs": "FILLER INCREMENTS OPTIONS SOURCE"},
    "tasks.task": {"tasks.errors": "check_choice"},
    "tasks.vocabulary": {"tasks.family": "build_vocabulary"},
    "training.curriculum": {"training.curriculum": "Plan=Shares"},
}
_SWAP_PROBLEM = "tasks.swaps.problem"


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, below = name.partition(".")
        if package != "statebench":
            return None
        if below in _MOVED:
            is_package = below in ("inspection", "theory")
            return ModuleSpec(name, _StandIn(name, ""), is_package=is_package)
        spec = PathFinder.find_spec(name, path) if below in (*_LOST, _SWAP_PROBLEM) else None
        if spec and spec.origin:
            spec.loader = _Completing(name, spec.origin)
        return spec


class _StandIn(SourceFileLoader):
    """Makes a module that is gone. It reads and writes the names of the one in its place."""

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        new = import_module(f"statebench.{_MOVED[old := spec.name.partition('.')[2]]}")
        shared = {name for name in vars(new) if name[:2] != "__"} - _homes(old).keys()

        class Moved(ModuleType):
            __all__ = (*(name for name in shared if name[0] != "_"), *_homes(old))

            def __getattr__(self, name: str) -> Any:
                return getattr(new, name) if name in shared else _lost(old, name)

            def __setattr__(self, name: str, value: object) -> None:
                vars(new if name in shared else self)[name] = value

            def __delattr__(self, name: str) -> None:  # unittest.mock undoes a patch this way
                vars(new if name in shared else self).pop(name, None)

        return Moved(spec.name, new.__doc__)

    def exec_module(self, module: ModuleType) -> None:
        pass


class _Completing(SourceFileLoader):
    """Loads a module that is still there, and lets it find what it has lost."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        below = module.__name__.partition(".")[2]
        vars(module)["__getattr__"] = partial(_lost, below)
        if "__all__" in vars(module):
            vars(module)["__all__"] += _homes(below)
        if below == _SWAP_PROBLEM:
            module.SwapProblem.recipe = property(lambda problem: problem.rules)


def _homes(module: str) -> dict[str, tuple[str, str]]:
    return {
        name.partition("=")[0]: (home, name.rpartition("=")[2])
        for home, names in _LOST.get(module, {}).items()
        for name in names.split()
    }


def _lost(module: str, name: str) -> Any:
    if name not in _homes(module):
        raise AttributeError(f"module 'statebench.{module}' has no attribute {name!r}")
    home, present = _homes(module)[name]
    if present == "draw_program":
        return _draw_program()
    return getattr(import_module(f"statebench.{home}"), present)


# What has no counterpart today, written in terms of what has.

OUT_OF_MEMORY = "out of memory|can't allocate memory|size calculation overflowed"


@cache
def _draw_program() -> Any:
    """Its first argument has another name now. It stays callable from compiled code."""
    from numba import njit

    from statebench.tasks.swaps.levels import draw_program

    return njit(lambda recipe, key, length: draw_program(recipe, key, length))


@dataclass(frozen=True)
class Job:
    folder: RunFolder
    settings: EvalConfig
    cells: list[Cell]


def evaluate_run(
    folder: RunFolder,
    run: Run,
    cells: Sequence[Cell],
    settings: EvalConfig,
    plot: PlotConfig,
    world: World,
) -> list[Result]:
    from statebench.evaluation.evaluator import evaluate
    from statebench.evaluation.trained import RunAnswerer
    from statebench.reports.report import write_report

    cells = [dataclasses.replace(cell, settings=settings) for cell in cells]
    return evaluate(RunAnswerer(folder, run, world), cells, partial(write_report, plot=plot))


@contextmanager
def file_cells(
    path: Path, config: RunConfig, vocabulary: Vocabulary, settings: EvalConfig
) -> Iterator[list[Cell]]:
    from statebench.evaluation._files import token_cells

    yield token_cells(path, config, vocabulary, settings)


@dataclass(frozen=True)
class QuestionSet:
    result: Result
    samples: int
    source: Mapping[str, object]
    questions: Callable[[], Iterator[TextQuestion]]
    origin: str | None = None


def generated_sets(target: Target, settings: EvalConfig) -> list[QuestionSet]:
    from statebench.lm.questions import text_cells

    return [_as_set(cell) for cell in text_cells(target, settings)]


def file_sets(path: Path) -> list[QuestionSet]:
    from statebench.lm.questions import text_cells_of_file

    return [_as_set(cell) for cell in text_cells_of_file(path)]


def _as_set(cell: Cell) -> QuestionSet:
    from statebench.evaluation.store import PRETRAINED, Result

    tested = (" ".join(cell.variant), cell.level, cell.task, cell.format, cell.length)
    status = f"not run: {cell.gap}" if cell.gap else "ok"
    rest = (cell.filler_share, "", cell.generator, status, ())
    result = Result("", "", PRETRAINED, PRETRAINED, 0, *tested, *rest)

    def questions() -> Iterator[TextQuestion]:
        return iter(cell.examples(range(cell.samples)))

    return QuestionSet(result, cell.samples, cell.source, questions, cell.origin)


def _as_cell(asked: QuestionSet) -> Cell:
    from statebench.evaluation.cells import Cell

    result = asked.result
    return Cell(
        *(result.level, result.task, result.format, result.length, result.filler_share),
        variant=(result.variant,) if result.variant else (),
        samples=asked.samples,
        tokens=0,
        examples=lambda indices: islice(asked.questions(), indices.stop),
        source=dict(asked.source),
        generator=result.generator,
        origin=asked.origin,
        gap=None if result.status == "ok" else result.status.removeprefix("not run: "),
    )


class Evaluator:
    def __init__(self, config: LMConfig, backend: Backend, run_dir: str | None) -> None:
        from statebench.lm.answerers import lm_answerer
        from statebench.lm.replies import Replies
        from statebench.lm.settings import HFConfig

        self._answerer = answerer = lm_answerer(config, backend, run_dir)
        self.config, self.backend, self.identity = config, backend, answerer.identity
        self.folder, self.store = answerer.folder, answerer.store
        self.name, self.variant = answerer.subject.model, list(answerer.subject.variant)
        self.local = backend if isinstance(config, HFConfig) else None
        stored = self.folder.path / "replies.jsonl"
        self.replies = getattr(answerer, "replies", None) or Replies(backend, stored)

    def bill(self, sets: Sequence[QuestionSet]) -> Bill:
        return self._answerer.bill([_as_cell(each) for each in sets])

    def evaluate(self, sets: Sequence[QuestionSet], plot: PlotConfig) -> list[Result]:
        from statebench.commands._eval_lm import score_lm

        return score_lm(self._answerer, [_as_cell(each) for each in sets], plot)


@dataclass(frozen=True)
class LMJob:
    evaluator: Evaluator
    sets: list[QuestionSet]
    options: Any

    def score(self, plot: PlotConfig) -> list[Result]:
        from statebench.runtime.world import using_threads

        with using_threads(self.options.threads):
            return self.evaluator.evaluate(self.sets, plot)


def plan(arguments: list[str]) -> LMJob:
    from statebench.commands._eval_lm import plan_lm

    answerer, cells, options = plan_lm(arguments)
    evaluator = Evaluator(answerer.config, answerer.backend, options.run_dir)
    return LMJob(evaluator, [_as_set(cell) for cell in cells], options)
