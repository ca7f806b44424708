"""`statebench eval`: score runs and language models, on generated programs or a file's rows."""

import dataclasses
import glob
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from statebench.config import TARGET_KEYS, compose, expand, key_of, only, target_for
from statebench.errors import UserError
from statebench.evaluation.cells import Cell, generated_cells
from statebench.evaluation.evaluator import evaluate_run
from statebench.evaluation.file_cells import file_cells
from statebench.evaluation.lm_results import stored_lm_results
from statebench.evaluation.precision import check_precision
from statebench.evaluation.report import check_out_folder, where_to_look, write_report
from statebench.evaluation.store import LM_RECORD, Result, largest_samples
from statebench.evaluation.table import rows_of
from statebench.evaluation.terminal import format_rows
from statebench.files import locked, make_writable_folder
from statebench.runs import RunFolder
from statebench.schema import from_data
from statebench.settings import EvalConfig, PlotConfig
from statebench.weights import load_run
from statebench.world import World, join_world

LM_KEYS = ("lm", "run_dir", "dry_run")
#: Where the figure of several runs goes when `out` is not given.
DEFAULT_OUT = "figures/latest"


@dataclass(frozen=True)
class EvalCommand:
    run: str | None
    data: str | None
    out: str | None
    overwrite: bool
    device: str
    threads: int | None
    eval: EvalConfig
    plot: PlotConfig


@dataclass(frozen=True)
class Job:
    """One run under one choice of the `eval` settings."""

    folder: RunFolder
    settings: EvalConfig
    cells: list[Cell]


def main(arguments: list[str]) -> None:
    lm = None
    if only(arguments, "lm"):
        from statebench.lm.command import plan  # evaluating a run needs none of its extras

        lm = plan(arguments)
        if lm.options.dry_run:
            print(lm.evaluator.bill(lm.sets))
            return
        arguments = [each for each in arguments if each not in only(arguments, *LM_KEYS)]
    swept = expand(only(arguments, "eval"))
    fixed = [
        each
        for each in arguments
        if each not in only(arguments, *TARGET_KEYS, "eval", "config_dir")
    ]
    commands = [from_data(EvalCommand, compose("eval", [*fixed, *point])) for point in swept]
    command = commands[0]
    found = [] if lm and command.run is None else find_runs(command.run)
    scored_lms = [folder for folder in found if (folder.path / LM_RECORD).exists()]
    runs = [folder for folder in found if folder not in scored_lms]
    folders = [*found, lm.evaluator.folder] if lm else found
    out = (
        Path(command.out or DEFAULT_OUT) if command.out or len(folders) > 1 or scored_lms else None
    )

    with ExitStack() as stack:
        # Every run is loaded and checked before the first is scored.
        jobs = [_plan(folder, each, arguments, stack) for folder in runs for each in commands]
        results = [result for each in scored_lms for result in stored_lm_results(each, arguments)]
        if out:
            _check_out(out, command, folders)
        with join_world(command.device, command.threads) as world:
            scored = [result for job in jobs for result in _score(job, command.plot, world)]
    if world.is_writer:
        results += lm.score(command.plot) if lm else []
        if results:
            print(format_rows(rows_of(largest_samples(results))), end="\n\n")
        if out:
            write_report(out, [*scored, *results], command.plot)
        print(where_to_look(out or folders[0].evaluation))


def _check_out(out: Path, command: EvalCommand, folders: list[RunFolder]) -> None:
    if (out / "manifest.json").exists():
        raise UserError(f"out={out} is a sweep, whose table `statebench collect` writes")
    replaceable = command.overwrite or command.out is None
    check_out_folder(out, None if replaceable else [each.path.resolve().name for each in folders])


def find_runs(pattern: str | None) -> list[RunFolder]:
    """A folder; or patterns with commas between them, which also look inside a sweep."""
    if pattern is None:
        raise UserError("run is missing: name a run's folder, as in run=runs/a or 'run=runs/*'")
    parts = [pattern] if Path(pattern).exists() else pattern.strip("[]").split(",")
    found = []
    for part in (part.strip() for part in parts):
        if Path(part).exists() or not glob.has_magic(part):
            matches = [Path(part)]
        else:
            matches = [Path(path) for path in sorted(glob.glob(part)) if Path(path).is_dir()]  # noqa: PTH207
        if not matches:
            raise UserError(f"run={part} matches no folder")
        for path in matches:
            found += sorted(path.glob("runs/*")) if (path / "manifest.json").exists() else [path]
    if not found:
        raise UserError(f"run={pattern} holds no runs yet")
    return [RunFolder(path) for path in {path.resolve(): path for path in found}.values()]


def _plan(folder: RunFolder, command: EvalCommand, arguments: list[str], stack: ExitStack) -> Job:
    model, vocabulary, config = load_run(folder.path)
    # These two belong to the run's scale.
    inherited = {
        name: getattr(config.eval, name)
        for name in ("attention_budget", "segment_tokens")
        if f"eval.{name}" not in map(key_of, arguments)
    }
    settings = dataclasses.replace(command.eval, **inherited)
    check_precision(model, settings)

    cells = []
    if command.data:
        for key in map(key_of, only(arguments, *TARGET_KEYS, "eval")):
            if key not in ("eval.attention_budget", "eval.segment_tokens", "eval.precision"):
                raise UserError(f"{key} does not apply to data=, whose rows are given")
        cells = stack.enter_context(file_cells(Path(command.data), config, vocabulary, settings))
    else:
        for overrides in expand(only(arguments, *TARGET_KEYS, "config_dir")):
            cells += generated_cells(config, vocabulary, target_for(config, overrides), settings)
    make_writable_folder(folder.evaluation)
    return Job(folder, settings, cells)


def _score(job: Job, plot: PlotConfig, world: World) -> list[Result]:
    with ExitStack() as stack:
        world.on_writer(lambda: stack.enter_context(locked(job.folder.path)))
        run = load_run(job.folder.path, world.device)
        results = evaluate_run(job.folder, run, job.cells, job.settings, plot, world)
    if world.is_writer:
        print(format_rows(rows_of(results)), end="\n\n", flush=True)
    return results
