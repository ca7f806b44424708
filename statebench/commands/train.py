"""`statebench train`: one run, or with -m several in turn."""

from itertools import groupby
from pathlib import Path

from statebench.config.grids import run_configs
from statebench.config.overrides import is_true, only
from statebench.config.settings import RUNS, RunConfig
from statebench.runs.identity import placed
from statebench.runtime.errors import UserError

MULTIRUN_FLAGS = ("-m", "--multirun")


def main(arguments: list[str]) -> None:
    overrides = [argument for argument in arguments if argument not in MULTIRUN_FLAGS]
    several, asked = overrides != arguments, only(overrides, "dry_run")
    configs = run_configs([each for each in overrides if each not in asked])
    if asked and is_true(asked[-1]):
        _print_estimates(configs)
        return
    if len(configs) > 1 and not several:
        raise UserError(
            f"these settings name {len(configs)} runs: add -m to train them in turn, or use "
            "`statebench sweep`. A list is written [a,b]"
        )
    train([in_its_folder(config, several) for config in configs])


def _print_estimates(configs: list[RunConfig]) -> None:
    from statebench.runtime.cores import allotted_cores
    from statebench.training.estimates import METHOD, estimate, line_here
    from statebench.training.run import check_run

    for config in configs:
        check_run(config)
        costs = line_here(estimate(config), allotted_cores())
        print(f"# {' '.join([config.name, *config.variant])}: {costs}")
    print(METHOD)


def in_its_folder(config: RunConfig, several: bool) -> RunConfig:
    """With -m, `run_dir` holds the runs' folders. Otherwise it is the run's own."""
    if config.run_dir and not several:
        return config
    from statebench.training.preflight import has_outdated_gates  # it imports torch

    return placed(config, Path(config.run_dir or RUNS), has_outdated_gates)


def train(configs: list[RunConfig]) -> None:
    # Imported late, so that a mistyped key does not wait for torch.
    from statebench.evaluation.table import rows_of
    from statebench.reports.report import where_to_look
    from statebench.reports.tables.terminal import format_rows
    from statebench.runs.folder import RunFolder
    from statebench.runtime.world import join_world
    from statebench.training.run import check_run, train_run

    for config in configs:
        check_run(config)
    for (device, threads), alike in groupby(configs, key=lambda c: (c.device, c.threads)):
        with join_world(device, threads) as world:
            for config in alike:
                results = train_run(config, world)
                if world.is_writer and results:
                    files = where_to_look(RunFolder(config.folder).evaluation)
                    print(f"{format_rows(rows_of(results))}\n{files}\n", flush=True)
                elif world.is_writer:
                    print(f"trained: {config.folder}", flush=True)
