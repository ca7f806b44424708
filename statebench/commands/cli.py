"""The `statebench` command: it picks a sub-command and turns failures into one message."""

import argparse
import importlib
import logging
import pickle
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from statebench import __version__
from statebench.runtime.allocator import keep_freed_memory
from statebench.runtime.errors import Interrupted, UserError
from statebench.runtime.jit import cache_behind

GROUPS = {
    "every day": {
        "train": "train a model, then evaluate it",
        "eval": "score trained runs or language models, and draw their curves",
        "sweep": "train a grid of runs, here or on Slurm",
        "status": "show how far a sweep's runs are",
        "table": "write results as a table over seeds: Markdown, LaTeX or CSV",
        "board": "write a leaderboard of models by levels, beside what theory allows",
        "plot": "draw results for print, beside the committed baselines",
        "compare": "give the paired difference between two models, with its interval",
        "curves": "draw loss, accuracy and curriculum stage during training",
        "check": "test that a model can be trained, saved and scored rightly",
        "resume": "continue a run from its own stored settings",
        "accept": "declare an edit to the code of some runs harmless",
        "sample": "print one program at all four levels",
        "export": "write problems as JSON Lines",
    },
    "analysis": {
        "positions": "score runs at many points along long programs",
        "probe": "fit linear probes, and draw where a model keeps the state",
        "inspect": "draw what a recurrent model does, and where it first errs",
        "audit": "score solvers that do not track state",
        "certify": "compute each level's algebraic class",
        "prove": "decide from its weights whether a slot model is right at every length",
        "construct": "write weights set by formula that solve a level",
        "two_cycle": "show parity that rounding makes possible, and search for more",
        "capacity": "measure how many instructions a language model follows at once",
    },
    "what a sweep starts by itself": {
        "task": "train one run of a sweep",
        "select": "choose from a sweep's trials, and start its runs",
        "collect": "write a sweep's table and figures",
    },
}
COMMANDS = {name: purpose for group in GROUPS.values() for name, purpose in group.items()}
#: These take `trust_code`.
OPENS_RUNS = ("eval", "resume", "positions", "probe", "inspect", "prove")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0, 1 for no proof, 2 for a failure, or 128 plus a signal."""
    command, *rest = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help"):
        print("usage: statebench COMMAND key=value ...   (COMMAND --help lists its keys)")
        for title, group in GROUPS.items():
            print(f"\n{title}:", *(f"  {name:<11}{x}" for name, x in group.items()), sep="\n")
        return 0
    if command == "--version":
        print(__version__)
        return 0

    from statebench.tasks import TaskError

    keep_freed_memory()
    log_to_terminal()
    if "" not in sys.path:
        sys.path.append("")  # a mixer in the current folder, as under `python -m`
    try:
        return _run(command, rest)
    except BrokenPipeError:  # as in `statebench export | head`
        sys.stdout = None
        return 128 + signal.SIGPIPE
    except (UserError, TaskError, OSError) as error:
        _show_users_frames(error)
        print(f"error: {error}", file=sys.stderr)
        return 2
    except (MemoryError, RuntimeError) as error:
        import torch

        # For a CPU, PyTorch raises a plain RuntimeError.
        is_full = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not (is_full or "DefaultCPUAllocator" in str(error)):
            raise
        keys = (
            "train.micro_batch_tokens, eval.segment_tokens (lm.segment_tokens) or the model's size"
        )
        print(f"error: out of memory; lower {keys}. {error}", file=sys.stderr)
        return 2
    except (EOFError, pickle.UnpicklingError) as error:
        if (folder := cache_behind(error)) is None:
            raise
        print(f"error: Numba's cache is damaged; delete the folder {folder}", file=sys.stderr)
        return 2
    except Interrupted as stop:
        print(stop, file=sys.stderr)
        return 128 + stop.signal_number
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _run(command: str, typed: list[str]) -> int:
    if command not in COMMANDS:
        raise UserError(f"unknown command {command!r}; valid: {', '.join(COMMANDS)}")
    try:
        flags, arguments = _hydra_flags().parse_known_args(typed)
    except argparse.ArgumentError as error:
        raise UserError(str(error)) from None
    arguments += [f"config_dir={folder}" for folder in flags.config_dir]
    _warn_of_repeats(arguments)
    if flags.help or flags.cfg:
        from statebench.commands.help import help_of, settings_of

        if flags.help:
            print(f"statebench {command}: {COMMANDS[command]}\n")
        arguments = [each for each in arguments if not each.startswith("trust_code=")]
        print((help_of if flags.help else settings_of)(command, arguments))
        if flags.help and command in OPENS_RUNS:
            print("trust_code=true  run the copy of its own code that a run keeps in source/")
        return 0
    # The other commands that take comma lists need no flag for them.
    several = ["-m"] if flags.multirun and command == "train" else []
    with ExitStack() as stack:
        if command in OPENS_RUNS:
            arguments = _trust_if_asked(command, arguments, stack)
        # Only now, since a run's copy may hold an edited file of the package.
        module = importlib.import_module(f"statebench.commands.{command}")
        return module.main([*arguments, *several]) or 0


def _trust_if_asked(command: str, arguments: list[str], stack: ExitStack) -> list[str]:
    """The arguments without `trust_code`, which no file of settings can hold."""
    from statebench.config.overrides import is_true, only, path_value
    from statebench.runs.folder import find_runs
    from statebench.runs.source_copy import trusting

    asked = only(arguments, "trust_code")
    rest = [each for each in arguments if each not in asked]
    if asked and is_true(asked[-1]):
        named = only(rest, "run") or [f"run={x}" for x in rest[:1] if command == "resume"]
        runs = find_runs(path_value(named[-1]) if named else None)
        stack.enter_context(trusting(run.source for run in runs))
    return rest


def _hydra_flags() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for names in (("-h", "--help"), ("-m", "--multirun"), ("--resolve",)):
        parser.add_argument(*names, action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("-cd", "--config-dir", action="append", default=[])
    return parser


def _warn_of_repeats(arguments: list[str]) -> None:
    typed = [(argument.partition("=")[0], argument) for argument in arguments]
    latest = {key.lstrip("+"): argument for key, argument in typed}
    for key, argument in typed:
        if "=" in argument and latest[key.lstrip("+")] != argument:
            logging.getLogger(__name__).warning("%s is given twice; only the last counts", key)


def _show_users_frames(error: BaseException) -> None:
    """An error that began in a user's code keeps its traceback."""
    from statebench.runs.source_hash import MODELS, is_library

    while error.__cause__:
        error = error.__cause__
    ours = (Path(__file__).resolve().parents[1], MODELS)
    for frame in traceback.extract_tb(error.__traceback__):
        path = Path(frame.filename).resolve()
        if path.is_file() and not (is_library(path) or any(map(path.is_relative_to, ours))):
            traceback.print_exception(error)
            return


class _TerminalHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "WARNING: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)  # keeps a progress bar whole


def log_to_terminal() -> None:
    logger = logging.getLogger("statebench")
    logger.setLevel(logging.INFO)
    logger.handlers = [_TerminalHandler()]
