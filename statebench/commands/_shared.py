"""What several commands have in common."""

from pathlib import Path

from statebench.config.settings import RunConfig, Target
from statebench.runtime.errors import UserError
from statebench.runtime.files import make_writable_folder
from statebench.tasks import Problem, Vocabulary
from statebench.tasks.swaps import SwapProblem


def check_output_file(path: Path, overwrite: bool) -> None:
    """Find out before the work whether its result may be written to `path`."""
    if path.exists() and not path.is_file():
        raise UserError(f"out must name a regular file, and {path} is not one")
    if path.exists() and not overwrite:
        raise UserError(f"out: {path} exists; choose another name or set overwrite=true")
    make_writable_folder(path.parent)


def of_statebench(problem: Problem) -> SwapProblem:
    if not isinstance(problem, SwapProblem):
        raise UserError(f"this command is for StateBench, not for task={problem.task.name}")
    return problem


def without_filler(target: Target, vocabulary: Vocabulary) -> Problem:
    """As it is tested."""
    return Problem(target.task.with_filler(0.0, "easy"), target.level, target.format, vocabulary)


def suffix_of(target: Target, config: RunConfig) -> str:
    """What tells apart the files that are written for each part of a mixture."""
    return f"-{target.level}-{target.task.name}-{target.format.name}" * bool(config.mixture)
