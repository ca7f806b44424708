"""`statebench eval`: score trained runs, on generated programs or on the rows of a file."""

import dataclasses
import glob
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from statebench.config import compose, expand, key_of, only, target_for
from statebench.errors import UserError
from statebench.evaluation.cells import Cell, generated_cells
from statebench.evaluation.evaluator import evaluate_run
from statebench.evaluation.file_cells import file_cells
from statebench.evaluation.report import MAIN_FIGURE, TABLE, check_out_folder, write_report
from statebench.evaluation.store import Result
from statebench.evaluation.table import rows_of
from statebench.evaluation.terminal import format_rows
from statebench.files import locked, make_writable_folder
from statebench.runs import RunFolder
from statebench.schema import from_data, require
from statebench.settings import EvalConfig, PlotConfig
from statebench.weights import load_run
from statebench.world import join_world

TARGET_KEYS = ("level", "task", "format")
#: Where the figure of several runs goes when `out` is not given.
DEFAULT_OUT = "figures/latest"


@dataclass(frozen=True)
class EvalCommand:
    run: str | None
    data: str | None
    out: str | None
    device: str
    threads: int | None
    eval: EvalConfig
    plot: PlotConfig

    def __post_init__(self) -> None:
        require(self.threads is None or self.threads > 0, "threads", "positive", self.threads)


def main(arguments: list[str]) -> None:
    chosen = only(arguments, *TARGET_KEYS, "config_dir")
    command = from_data(EvalCommand, compose("eval", [a for a in arguments if a not in chosen]))
    folders = find_runs(command.run)
    out = Path(command.out or DEFAULT_OUT) if command.out or len(folders) > 1 else None

    with join_world(command.device, command.threads) as world, ExitStack() as stack:
        # Every run is loaded and checked before the first is scored.
        plans = [_plan(folder, command, arguments, stack) for folder in folders]
        if out:
            world.on_writer(partial(check_out_folder, out))
        results: list[Result] = []
        for folder, (cells, settings) in zip(folders, plans, strict=True):
            with ExitStack() as lock:
                world.on_writer(partial(_lock, folder, lock))
                run = load_run(folder.path, world.device)
                scored = evaluate_run(folder, run, cells, settings, command.plot, world)
            results += scored
            if world.is_writer:
                print(format_rows(rows_of(scored)), end="\n\n", flush=True)
        if out:
            world.on_writer(lambda: write_report(out, results, command.plot))
        if world.is_writer:
            where = out or folders[0].evaluation
            print(f"table: {where / TABLE}\nfigure: {where / MAIN_FIGURE}")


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


def _plan(
    folder: RunFolder, command: EvalCommand, arguments: list[str], stack: ExitStack
) -> tuple[list[Cell], EvalConfig]:
    _, vocabulary, config = load_run(folder.path)
    make_writable_folder(folder.evaluation)
    settings = command.eval
    if "eval.attention_budget" not in map(key_of, arguments):
        settings = dataclasses.replace(settings, attention_budget=config.eval.attention_budget)

    if command.data:
        for argument in only(arguments, *TARGET_KEYS, "eval"):
            if key_of(argument) not in ("eval.attention_budget", "eval.segment_tokens"):
                raise UserError(f"{key_of(argument)} does not apply to data=, whose rows are given")
        return stack.enter_context(file_cells(Path(command.data), config, vocabulary)), settings
    cells = []
    for overrides in expand(only(arguments, *TARGET_KEYS, "config_dir")):
        cells += generated_cells(config, vocabulary, target_for(config, overrides), settings)
    return cells, settings


def _lock(folder: RunFolder, stack: ExitStack) -> None:
    stack.enter_context(locked(folder.path))
