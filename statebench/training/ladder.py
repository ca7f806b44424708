"""The ladder: the way from a task's gentlest programs to the whole task, and the pace of a climb.

Neighbouring rungs differ by one notch of one dial, and a model that keeps up takes several at a
time. Nothing here knows a model or a level.
"""

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

from statebench.runs.folder import WHOLE_TASK
from statebench.tasks import Problem, TaskError

#: The family's dials are turned at these lengths, where a step holds many answers.
SHORT_LENGTHS = (4, 6, 8)
#: Rungs at a time, at first.
STRIDE = 3
#: Steps on a rung before it can be passed.
FEWEST_STEPS = 10
#: A rung that is passed within this many steps was easy, and the stride doubles.
EASY_STEPS = 30
#: A rung has stalled when this many steps have not raised the accuracy by `GAIN`.
PATIENCE, GAIN = 100, 0.02
#: From this few rungs below, one doubling of the length, the whole task is given up only if the
#: accuracy stalls below `HOPELESS`.
LAST_STEP, HOPELESS = 2, 0.5
#: The weight of the past in the running accuracy.
ACCURACY_MEMORY = 0.9


class Rung(NamedTuple):
    problem: Problem
    length: int

    def easing(self, whole: Problem) -> str:
        """How its task differs from the `whole` one, as runs and tables record it."""
        return " ".join(self.problem.task.eased_from(whole.task)) or WHOLE_TASK


def rungs_of(whole: Problem, longest: int) -> list[Rung]:
    """The last is the whole task at the `longest` length. All speak the whole task's vocabulary."""
    problems = [
        whole if task == whole.task else dataclasses.replace(whole, task=task)
        for task in whole.task.rungs()
    ]
    lengths = [length for length in _lengths_below(longest) if _has_length(whole, length)]
    length, *longer = [*lengths, longest]
    rungs = []
    for number, problem in enumerate(problems):
        rungs.append(Rung(problem, length))
        # The length takes every third turn until it is long enough for the dials to matter.
        if number and number % 2 == 0 and longer and longer[0] in SHORT_LENGTHS:
            length = longer.pop(0)
            rungs.append(Rung(problem, length))
    return rungs + [Rung(whole, length) for length in longer]


def _has_length(problem: Problem, length: int) -> bool:
    """A family may refuse lengths that nobody asked it for."""
    try:
        problem.tokens_per_program(length)
    except TaskError:
        return False
    return True


def _lengths_below(longest: int) -> list[int]:
    """4, 6, 8, 12, 16, 24 and so on."""
    lengths = (start << doublings for doublings in range(longest.bit_length()) for start in (4, 6))
    return [length for length in lengths if length < longest]


@dataclass(frozen=True)
class Curriculum:
    """Where a run stands. Stages that are listed, and not derived, need only the first two."""

    #: The present rung or stage, from 0.
    stage: int = 0
    #: The running answer accuracy on it.
    accuracy: float = 0.0
    #: The highest rung that was passed.
    passed: int = -1
    stride: int = STRIDE
    #: On the present rung.
    steps: int = 0
    #: The running accuracy when it last rose by `GAIN`, and the step on this rung at which it did.
    best: float = 0.0
    best_step: int = 0


def climb(at: Curriculum, accuracy: float, pass_mark: float, top: int) -> Curriculum:
    """Where a run stands after one more step on its rung, which had this answer accuracy."""
    if at.passed == top:
        return at
    steps = at.steps + 1
    running = at.accuracy + max(1 - ACCURACY_MEMORY, 1 / steps) * (accuracy - at.accuracy)
    if steps >= FEWEST_STEPS and running >= pass_mark:
        return _step_from(at.stage, at.stride * 2 if steps <= EASY_STEPS else at.stride, top)
    if steps <= FEWEST_STEPS or running > at.best + GAIN:
        at = dataclasses.replace(at, best=running, best_step=steps)
    smallest_step = LAST_STEP if at.stage == top and running >= HOPELESS else 1
    if steps - at.best_step >= PATIENCE and at.stage - at.passed > smallest_step:
        return _step_from(at.passed, (at.stage - at.passed) // 2, top)
    return dataclasses.replace(at, accuracy=running, steps=steps)


def _step_from(passed: int, stride: int, top: int) -> Curriculum:
    return Curriculum(min(passed + stride, top), passed=passed, stride=stride)
