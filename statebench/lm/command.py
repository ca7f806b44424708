"""The part of `statebench eval` that `lm=` asks for."""

from dataclasses import dataclass
from pathlib import Path

import torch

from statebench.config import TARGET_KEYS, compose, expand, key_of, only, run_config, target_for
from statebench.errors import UserError
from statebench.evaluation.store import Result
from statebench.lm.backend import open_backend
from statebench.lm.evaluator import Evaluator
from statebench.lm.questions import QuestionSet, file_sets, generated_sets
from statebench.lm.settings import lm_config
from statebench.schema import from_data, require
from statebench.settings import EvalConfig, PlotConfig
from statebench.world import is_one_of_several

FOR_RUNS_ONLY = ("eval.attention_budget", "eval.segment_tokens", "eval.precision")


@dataclass(frozen=True)
class Options:
    run_dir: str | None
    dry_run: bool
    device: str
    threads: int | None


@dataclass(frozen=True)
class LMJob:
    evaluator: Evaluator
    sets: list[QuestionSet]
    options: Options

    def score(self, plot: PlotConfig) -> list[Result]:
        before = torch.get_num_threads()
        torch.set_num_threads(self.options.threads or before)
        try:
            return self.evaluator.evaluate(self.sets, plot)
        finally:
            torch.set_num_threads(before)


def plan(arguments: list[str]) -> LMJob:
    """Check everything that can be checked without weights or requests."""
    if is_one_of_several():
        raise UserError("lm= runs in one process; start it without torchrun")
    swept = only(arguments, *TARGET_KEYS, "eval")
    data = compose("eval_lm", [each for each in arguments if each not in swept])
    config = lm_config(data["lm"])
    options = from_data(Options, {key: data[key] for key in Options.__annotations__})
    require(options.threads is None or options.threads > 0, "threads", "positive", options.threads)
    for key in map(key_of, swept):
        if key in FOR_RUNS_ONLY and data["run"] is None:
            raise UserError(f"{key} applies to trained runs, and not to lm=")
        if key not in FOR_RUNS_ONLY and data["data"]:
            raise UserError(f"{key} does not apply to data=, whose rows are given")
    sets = file_sets(Path(data["data"])) if data["data"] else _generated(arguments)
    if all(each.result.status != "ok" for each in sets):
        raise UserError(sets[0].result.status.removeprefix("not run: "))
    evaluator = Evaluator(config, open_backend(config, options.device), options.run_dir)
    return LMJob(evaluator, sets, options)


def _generated(arguments: list[str]) -> list[QuestionSet]:
    ours = [each for each in only(arguments, "eval") if key_of(each) not in FOR_RUNS_ONLY]
    settings = [
        from_data(EvalConfig, compose("eval_lm", point)["eval"], "eval") for point in expand(ours)
    ]
    defaults = run_config([])
    points = expand(only(arguments, *TARGET_KEYS, "config_dir"))
    targets = [target_for(defaults, point) for point in points]
    return [
        found for target in targets for each in settings for found in generated_sets(target, each)
    ]
