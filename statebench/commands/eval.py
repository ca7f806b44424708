"""`statebench eval`: score runs and language models, on generated programs or a file's rows."""

import dataclasses
import logging
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from statebench.commands.eval_lm import FOR_RUNS_ONLY, plan_lm, score_lm, stored_lm_results
from statebench.config.composing import compose
from statebench.config.mixtures import TARGET_KEYS
from statebench.config.overrides import expand, key_of, only
from statebench.config.settings import EvalConfig, PlotConfig, RunConfig
from statebench.config.targets import targets_for
from statebench.evaluation.cells import SET_BY_LIVE, Cell, cells_for
from statebench.evaluation.evaluator import evaluate
from statebench.evaluation.file_cells import token_cells
from statebench.evaluation.precision import check_precision
from statebench.evaluation.store import LM_RECORD, Result, largest_samples
from statebench.evaluation.table import rows_of
from statebench.evaluation.trained import RunAnswerer, stored_results
from statebench.reports.out_folder import check_out_folder, check_same_runs, record_runs
from statebench.reports.report import where_to_look, write_report
from statebench.reports.tables.terminal import format_rows
from statebench.runs.folder import RunFolder, find_runs
from statebench.runs.provenance import has_other_code
from statebench.runs.weights import load_run
from statebench.runtime.errors import UserError
from statebench.runtime.files import locked, make_writable_folder
from statebench.runtime.schema import Checked, Count, Text, from_data
from statebench.runtime.world import World, join_world
from statebench.tasks import Vocabulary

log = logging.getLogger(__name__)

LM_KEYS = ("lm", "run_dir", "dry_run")
#: Where the figure of several runs goes when `out` is not given.
DEFAULT_OUT = "figures/latest"


@dataclass(frozen=True)
class EvalCommand(Checked):
    run: str | None
    data: str | None
    out: str | None
    overwrite: bool
    device: Text
    threads: Count | None
    eval: EvalConfig
    plot: PlotConfig


def main(arguments: list[str]) -> None:
    keys, lm = set(map(key_of, arguments)), None
    for key in sorted(keys & set(SET_BY_LIVE)) if "eval.live" in keys else ():
        raise UserError(f"{key} would have no effect beside eval.live")
    if only(arguments, "lm"):
        lm, questions, options = plan_lm(arguments)
        if options.dry_run:
            print(lm.bill(questions))
            return
        arguments = [each for each in arguments if each not in only(arguments, *LM_KEYS)]
    swept = expand(only(arguments, "eval"))
    varying = only(arguments, *TARGET_KEYS, "eval", "config_dir")
    fixed = [each for each in arguments if each not in varying]
    commands = [from_data(EvalCommand, compose("eval", [*fixed, *point])) for point in swept]
    command = commands[0]
    found = [] if lm and command.run is None else find_runs(command.run)
    scored_lms = [folder for folder in found if (folder.path / LM_RECORD).exists()]
    runs = [folder for folder in found if folder not in scored_lms]
    folders = [*found, lm.folder] if lm else found
    is_gathered = command.out or len(folders) > 1 or scored_lms
    out = Path(command.out or DEFAULT_OUT) if is_gathered else None

    with ExitStack() as stack:
        # Every run is loaded and checked before the first is scored.
        earlier = [folder for folder in runs if len(folders) > 1 and has_other_code(folder)]
        runs = [folder for folder in runs if folder not in earlier]
        runs = [_writable(folder, stack) if out else folder for folder in runs]
        plans = [(folder, _plan(folder, commands, arguments)) for folder in runs]
        results = [result for each in scored_lms for result in stored_lm_results(each, arguments)]
        results += [result for each in earlier for result in _stored(each, commands, arguments)]
        if out:
            _check_out(out, command, folders)
        with join_world(command.device, command.threads) as world:
            scored = [result for plan in plans for result in _score(*plan, command.plot, world)]
    if world.is_writer:
        results += score_lm(lm, questions, command.plot, command.threads) if lm else []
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
    return folder.stand_in(Path(stack.enter_context(TemporaryDirectory())))


def _plan(folder: RunFolder, commands: list[EvalCommand], arguments: list[str]) -> list[Cell]:
    model, vocabulary, config = load_run(folder.path)
    for command in commands:
        check_precision(model.mixers, model.config, command.eval)
    cells = [cell for each in commands for cell in cells_asked(config, vocabulary, each, arguments)]
    make_writable_folder(folder.evaluation)
    return cells


def _stored(folder: RunFolder, commands: list[EvalCommand], arguments: list[str]) -> list[Result]:
    log.warning("%s was trained with other code, so only its stored scores are shown", folder.path)
    config, vocabulary = (record := folder.read()).config, record.vocabulary
    cells = [cell for each in commands for cell in cells_asked(config, vocabulary, each, arguments)]
    return stored_results(folder, config, cells, "missing: the run's code has changed since")


def cells_asked(
    config: RunConfig, vocabulary: Vocabulary, command: EvalCommand, arguments: list[str]
) -> list[Cell]:
    # These two belong to the run's scale.
    inherited = {
        name: getattr(config.eval, name)
        for name in ("attention_budget", "segment_tokens")
        if f"eval.{name}" not in map(key_of, arguments)
    }
    settings = dataclasses.replace(command.eval, **inherited)

    if command.data:
        for key in map(key_of, only(arguments, *TARGET_KEYS, "eval")):
            if key not in FOR_RUNS_ONLY:
                raise UserError(f"{key} does not apply to data=, whose rows are given")
        return token_cells(Path(command.data), config, vocabulary, settings)
    points = expand(only(arguments, *TARGET_KEYS, "config_dir"))
    targets = [target for point in points for target in targets_for(config, point)]
    if "eval.lengths" not in map(key_of, arguments):
        settings = settings.past_shortcuts().within(target.task for target in targets)
    return cells_for(config, vocabulary, targets, settings)


def _score(folder: RunFolder, cells: list[Cell], plot: PlotConfig, world: World) -> list[Result]:
    with ExitStack() as stack:
        world.on_writer(lambda: stack.enter_context(locked(folder.path)))
        answerer = RunAnswerer(folder, load_run(folder.path, world.device), world)
        results = evaluate(answerer, cells, partial(write_report, plot=plot))
    if world.is_writer:
        print(format_rows(rows_of(largest_samples(results))), end="\n\n", flush=True)
    return results
