"""`statebench eval`: score runs and language models, on generated programs or a file's rows."""

import dataclasses
import glob
import logging
import shutil
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from statebench.config import TARGET_KEYS, compose, expand, key_of, only, target_for
from statebench.errors import UserError
from statebench.evaluation.cells import Cell, generated_cells
from statebench.evaluation.evaluator import evaluate_requests
from statebench.evaluation.file_cells import file_cells
from statebench.evaluation.lm_results import stored_lm_results
from statebench.evaluation.precision import check_precision
from statebench.evaluation.report import (
    check_out_folder,
    check_same_runs,
    record_runs,
    where_to_look,
    write_report,
)
from statebench.evaluation.store import LM_RECORD, Result, largest_samples
from statebench.evaluation.table import rows_of
from statebench.evaluation.terminal import format_rows
from statebench.files import locked, make_writable_folder
from statebench.runs import RunFolder
from statebench.schema import from_data
from statebench.settings import EvalConfig, PlotConfig
from statebench.weights import Run, load_run
from statebench.world import World, join_world

log = logging.getLogger(__name__)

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
        runs = [_writable(folder, stack) if out else folder for folder in runs]
        jobs = [_plan(folder, commands, arguments, stack) for folder in runs]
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
            record_runs(out, [each.path for each in folders])
        print(where_to_look(out or folders[0].evaluation))


def _check_out(out: Path, command: EvalCommand, folders: list[RunFolder]) -> None:
    if (out / "manifest.json").exists():
        raise UserError(f"out={out} is a sweep, whose table `statebench collect` writes")
    replaceable = command.overwrite or command.out is None
    check_out_folder(out, None if replaceable else [each.path.resolve().name for each in folders])
    if not replaceable:
        check_same_runs(out, [each.path for each in folders])


def _writable(folder: RunFolder, stack: ExitStack) -> RunFolder:
    """A run that cannot be written to is scored in a copy, and `out` alone keeps the scores."""
    folder.read()
    with suppress(UserError):
        make_writable_folder(folder.path)
        make_writable_folder(folder.evaluation)
        return folder
    log.warning("%s is read-only, so its new scores are not stored there", folder.path)
    copy = RunFolder(Path(stack.enter_context(TemporaryDirectory()), folder.path.resolve().name))
    (copy.evaluation / "cells").mkdir(parents=True)
    for file in (folder.config_file, folder.provenance_file, folder.weights_file):
        (copy.path / file.name).symlink_to(file.resolve())
    for cell in folder.evaluation.glob("cells/*.json"):
        shutil.copyfile(cell, copy.evaluation / "cells" / cell.name)
    return copy


def find_runs(pattern: str | None) -> list[RunFolder]:
    """A folder; or patterns with commas between them, which also look inside a sweep."""
    if pattern is None:
        raise UserError("run is missing: name a run's folder, as in run=runs/a or 'run=runs/*'")
    parts = [pattern] if Path(pattern).exists() else _listed(pattern)
    found = []
    for part in (part.strip() for part in parts):
        if Path(part).exists() or not glob.has_magic(part):
            matches = [Path(part)]
        else:
            # What exists is no pattern, even with brackets in its name.
            root = next(parent for parent in Path(part).parents if parent.exists())
            found_below = glob.glob(str(Path(part).relative_to(root)), root_dir=root)  # noqa: PTH207
            matches = [root / name for name in sorted(found_below) if (root / name).is_dir()]
        if not matches:
            raise UserError(f"run={part} matches no folder")
        for path in matches:
            found += sorted(path.glob("runs/*")) if (path / "manifest.json").exists() else [path]
    if not found:
        raise UserError(f"run={pattern} holds no runs yet")
    return [RunFolder(path) for path in {path.resolve(): path for path in found}.values()]


def _listed(text: str) -> list[str]:
    """Of `a,b` or `[a,b]`."""
    return (text[1:-1] if text.startswith("[") and text.endswith("]") else text).split(",")


def _plan(
    folder: RunFolder, commands: list[EvalCommand], arguments: list[str], stack: ExitStack
) -> list[Job]:
    run = load_run(folder.path)
    jobs = [_job(folder, run, command, arguments, stack) for command in commands]
    make_writable_folder(folder.evaluation)
    return jobs


def _job(
    folder: RunFolder, run: Run, command: EvalCommand, arguments: list[str], stack: ExitStack
) -> Job:
    model, vocabulary, config = run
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
    return Job(folder, settings, cells)


def _score(jobs: list[Job], plot: PlotConfig, world: World) -> list[Result]:
    """All the jobs of one run."""
    folder, requests = jobs[0].folder, [(cell, job.settings) for job in jobs for cell in job.cells]
    with ExitStack() as stack:
        world.on_writer(lambda: stack.enter_context(locked(folder.path)))
        run = load_run(folder.path, world.device)
        results = evaluate_requests(folder, run, requests, plot, world)
    if world.is_writer:
        print(format_rows(rows_of(largest_samples(results))), end="\n\n", flush=True)
    return results
