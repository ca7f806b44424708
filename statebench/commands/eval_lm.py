"""The part of `statebench eval` that is about language models."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from statebench.config.composing import compose
from statebench.config.grids import run_config
from statebench.config.mixtures import TARGET_KEYS
from statebench.config.overrides import expand, key_of, only
from statebench.config.settings import EvalConfig, PlotConfig
from statebench.config.targets import target_for
from statebench.evaluation.cells import Cell
from statebench.evaluation.evaluator import evaluate
from statebench.evaluation.store import Result, lm_store
from statebench.lm.answerers import LMAnswerer, check_answered, lm_answerer, open_backend
from statebench.lm.questions import text_cells, text_cells_of_file
from statebench.lm.settings import lm_config
from statebench.reports.report import write_report
from statebench.runs.folder import RunFolder
from statebench.runtime.cores import using_threads
from statebench.runtime.errors import UserError
from statebench.runtime.schema import Checked, Count, Text, from_data
from statebench.runtime.world import is_one_of_several

FOR_RUNS_ONLY = (
    "eval.attention_budget",
    "eval.segment_tokens",
    "eval.precision",
    "eval.loops",
    "eval.kept",
    "eval.scratchpad_budget",
)
#: These pick other programs. Asking a model anything new may cost money, so that takes `lm=`.
NEEDS_LM = ("data", "task.", "format.", "eval.seed", "eval.split", "eval.filler", "eval.live")


@dataclass(frozen=True)
class Options(Checked):
    run_dir: str | None
    dry_run: bool
    device: Text
    threads: Count | None


def plan_lm(arguments: list[str]) -> tuple[LMAnswerer, list[Cell], Options]:
    """Check everything that can be checked without weights or requests."""
    if is_one_of_several():
        raise UserError("lm= runs in one process; start it without torchrun")
    swept = only(arguments, *TARGET_KEYS, "eval")
    data = compose("eval_lm", [each for each in arguments if each not in swept])
    config = lm_config(data["lm"])
    options = from_data(Options, {key: data[key] for key in Options.__annotations__})
    for key in map(key_of, swept):
        if key in FOR_RUNS_ONLY and data["run"] is None:
            raise UserError(f"{key} applies to trained runs, and not to lm=")
        if key not in FOR_RUNS_ONLY and data["data"]:
            raise UserError(f"{key} does not apply to data=, whose rows are given")
    cells = text_cells_of_file(Path(data["data"])) if data["data"] else _generated(arguments)
    if all(cell.gap for cell in cells):
        raise UserError(cells[0].gap)
    backend = open_backend(config, options.device)
    return lm_answerer(config, backend, options.run_dir), cells, options


def score_lm(
    answerer: LMAnswerer, cells: list[Cell], plot: PlotConfig, threads: int | None = None
) -> list[Result]:
    with using_threads(threads), answerer.claimed():
        results = evaluate(answerer, cells, partial(write_report, plot=plot))
    check_answered(results)
    return results


def _generated(arguments: list[str]) -> list[Cell]:
    ours = [each for each in only(arguments, "eval") if key_of(each) not in FOR_RUNS_ONLY]
    settings = [
        from_data(EvalConfig, compose("eval_lm", point)["eval"], "eval") for point in expand(ours)
    ]
    defaults = run_config(["task=small"])  # as for export, sample and audit
    points = expand(only(arguments, *TARGET_KEYS, "config_dir"))
    targets = [target_for(defaults, point) for point in points]
    return [cell for target in targets for each in settings for cell in text_cells(target, each)]


def stored_lm_results(folder: RunFolder, arguments: list[str]) -> list[Result]:
    """Those within the levels, tasks, formats and lengths that `arguments` name."""
    results = lm_store(folder).all()
    for override in arguments:
        key = key_of(override)
        if key.startswith(NEEDS_LM):
            raise UserError(f"{folder.path} is a language model's; for {key}, score it with lm=")
        if key in TARGET_KEYS:
            named = {choice.partition("=")[2] for (choice,) in expand([override])}
            results = [result for result in results if getattr(result, key) in named]
        elif key == "eval.lengths":
            lists = (compose("eval", choice)["eval"]["lengths"] for choice in expand([override]))
            lengths = {length for each in lists for length in each}
            results = [result for result in results if result.length in lengths]
    if not results:
        raise UserError(f"{folder.path} holds no such results; score that model with lm=")
    return results
