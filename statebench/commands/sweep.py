"""`statebench sweep`: check a grid of runs, record it, and start what is unfinished."""

import dataclasses
import logging
from pathlib import Path

from statebench.config.composing import compose
from statebench.config.grids import planned_runs
from statebench.config.overrides import key_of, meaning, only
from statebench.config.settings import RUNS, RunConfig
from statebench.runtime.devices import choose_device
from statebench.runtime.errors import UserError
from statebench.runtime.files import listed
from statebench.runtime.schema import from_data, spell
from statebench.sweeps.launch import launch
from statebench.sweeps.manifest import TRIALS
from statebench.sweeps.selection import Candidate, Search, start_search
from statebench.sweeps.settings import SweepConfig
from statebench.training.model_checks import check_contracts
from statebench.training.run import check_run

log = logging.getLogger(__name__)


def main(arguments: list[str]) -> None:
    ours = only(arguments, *(field.name for field in dataclasses.fields(SweepConfig)))
    config = from_data(SweepConfig, compose("sweep", ours))
    if config.out is None:
        raise UserError("out is missing: name the sweep's folder, as in out=sweeps/a")
    folder = Path(config.out).absolute()
    overrides = [argument for argument in arguments if argument not in ours]
    if config.launcher == "local" and (unused := only(ours, "slurm")):
        log.warning("%s has no effect without launcher=slurm", key_of(unused[0]))
    if config.select is None:
        for key in map(key_of, only(ours, "selection")):
            raise UserError(f"{key} would have no effect without select=KEY")
        runs = [run for _, run in planned_runs(overrides, folder / RUNS)]
        _check(runs, folder, config.launcher == "local")
        launch(folder, runs, config)
        return

    search = Search(
        config, _contests(planned_runs(overrides, folder / RUNS), listed(config.select))
    )
    candidates = [each for contest in search.contests for each in contest]
    _check(
        [search.trial_of(each) for each in candidates], folder / TRIALS, config.launcher == "local"
    )
    _check([run for each in candidates for run in each.runs], folder, is_local=False)
    start_search(folder, search)


def _contests(
    planned: list[tuple[list[str], RunConfig]], keys: list[str]
) -> tuple[tuple[Candidate, ...], ...]:
    """Runs compete if they differ in nothing but `keys`, their seed and how they are evaluated."""
    for key in keys:
        if not key.startswith(("model.", "train.")):
            raise UserError(
                f"select={key}: only how a model is built or trained can be chosen, by a key "
                "under model. or train."
            )
    contests: dict[str, dict[str, list[RunConfig]]] = {}
    for overrides, run in planned:
        values = dict(meaning(each) for each in overrides if not only([each], "seed", "eval"))
        tried = " ".join(f"{key}={spell(values.pop(key))}" for key in keys if key in values)
        contests.setdefault(repr(sorted(values.items())), {}).setdefault(tried, []).append(run)
    for contest in contests.values():
        (first, *_), *others = contest.values()
        is_tried = all(f"{key}=" in tried for key in keys for tried in contest)
        if not is_tried or all(runs[0].identity() == first.identity() for runs in others):
            raise UserError(
                f"select={','.join(keys)} has nothing to choose from for {first.model.name} on "
                f"{first.level}: list values for it, as in train.lr=3e-3,1e-2 select=train.lr"
            )
    return tuple(
        tuple(Candidate(tried, tuple(runs)) for tried, runs in contest.items())
        for contest in contests.values()
    )


def _check(runs: list[RunConfig], folder: Path, is_local: bool) -> None:
    checked = []
    for run in runs:
        if run.run_dir:
            raise UserError("run_dir has no place in a sweep, which keeps its runs under out")
        check_run(run.inside(folder / RUNS))
        # Elsewhere each task checks its mixers, on the device that it trains on.
        on_this_cpu = is_local and choose_device(run.device).type == "cpu"
        if on_this_cpu and run.train.check_mixers and run.model not in checked:
            check_contracts(run.model, choose_device(run.device))
            checked.append(run.model)
