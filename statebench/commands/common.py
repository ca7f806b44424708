"""What several commands have in common."""

from statebench.config.settings import RunConfig, Target
from statebench.runtime.errors import UserError
from statebench.tasks import Problem, Vocabulary, build_problem
from statebench.tasks.swaps import SwapProblem


def of_statebench(problem: Problem) -> SwapProblem:
    if not isinstance(problem, SwapProblem):
        raise UserError(f"this command is for StateBench, not for task={problem.task.name}")
    return problem


def refuse_a_scratchpad(config: RunConfig) -> None:
    if config.train.pad_every:
        raise UserError(
            "this command reads programs with no scratchpad, and the run has "
            "train.supervision=scratchpad"
        )


def without_filler(target: Target, vocabulary: Vocabulary) -> Problem:
    """As it is tested."""
    return build_problem(
        target.task.with_filler(0.0, "easy"), target.level, target.format, vocabulary
    )


def suffix_of(target: Target, config: RunConfig) -> str:
    """What tells apart the files that are written for each part of a mixture."""
    return f"-{target.level}-{target.task.name}-{target.format.name}" if config.mixture else ""
