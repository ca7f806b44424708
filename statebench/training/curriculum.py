"""Which programs a step trains on. It depends on the seed and the progress, and nothing else.

Training climbs through easier stages, and ends on the whole task. The stages are `train.stages`
or, where there are none, the task itself at each shorter length.
"""

import dataclasses
from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from statebench.config.settings import Stage, TrainConfig
from statebench.runtime.errors import UserError
from statebench.tasks import Problem, TaskError

# The running accuracy starts from 0 at each stage, so this also sets how long a stage lasts
# at least: 22 steps to pass 0.9.
ACCURACY_MEMORY = 0.9


@dataclass(frozen=True)
class Curriculum:
    #: How many stages lie behind.
    stage: int = 0
    accuracy: float = 0.0

    def after(self, accuracy: float, config: TrainConfig) -> "Curriculum":
        """The curriculum after a step at its current stage, with this answer accuracy."""
        running = ACCURACY_MEMORY * self.accuracy + (1 - ACCURACY_MEMORY) * accuracy
        stages = config.early_stages
        if (
            running >= config.promote_at
            and self.stage < len(stages)
            and not stages[self.stage].hold
        ):
            return Curriculum(self.stage + 1)
        return Curriculum(self.stage, running)

    def at(self, step: int, config: TrainConfig) -> "Curriculum":
        """The curriculum for `step`, past any stage whose time is up."""
        stages, stage = config.early_stages, self.stage
        while stage < len(stages) and step > config.last_step_of(stages[stage]):
            stage += 1
        return self if stage == self.stage else Curriculum(stage)

    def has_stalled(self, step: int, config: TrainConfig) -> bool:
        """Whether an attempt's steps ran out before `step`, with stages still to pass."""
        is_due = config.restart_every > 0 and step > 1 and (step - 1) % config.restart_every == 0
        stages = config.early_stages
        return is_due and self.stage < len(stages) and not stages[self.stage].hold


class Share(NamedTuple):
    """The programs of one length in a step's global batch."""

    length: int
    indices: range


Shares = tuple[Share, ...]


class Lesson(NamedTuple):
    """What one step trains on."""

    problem: Problem
    plan: Shares
    #: It goes back to something easier, and so does not count towards promotion.
    is_review: bool

    @property
    def assignments(self) -> float:
        return sum(self.problem.size(length) * len(rows) for length, rows in self.plan)


class Planner:
    def __init__(self, problem: Problem, config: TrainConfig, seed: int) -> None:
        self.problem, self.config, self.seed = problem, config, seed
        self.tokens = cache(problem.tokens_per_program)
        try:
            self._stages = [_within(stage, problem, config) for stage in config.early_stages]
        except TaskError as error:
            raise UserError(f"train.stages: {error}") from None

    def lesson(self, step: int, curriculum: Curriculum) -> Lesson:
        random = np.random.default_rng([self.seed, step])
        if curriculum.stage < len(self._stages):
            *easier, current = self._stages[: curriculum.stage + 1]
        elif self.config.schedule == "mixed":
            return Lesson(self.problem, self._mixed(random), is_review=False)
        else:
            *easier, current = ((self.problem, length) for length in self.config.lengths)
        is_review = bool(easier) and random.random() < self.config.review
        problem, length = easier[random.integers(len(easier))] if is_review else current
        programs = max(1, round(self.config.batch / self._cost(problem, length)))
        return Lesson(problem, (Share(length, range(programs)),), is_review)

    def plan(self, step: int, curriculum: Curriculum) -> Shares:
        return self.lesson(step, curriculum).plan

    def assignments(self, length: int) -> float:
        """A program's mean number of assignments, the opening ones included."""
        return self.problem.size(length)

    def _cost(self, problem: Problem, length: int) -> float:
        in_tokens = self.config.batch_unit == "tokens"
        return problem.tokens_per_program(length) if in_tokens else problem.size(length)

    def _mixed(self, random: np.random.Generator) -> Shares:
        """Every length is as likely for each program, and the mean batch has the size asked for."""
        lengths = self.config.lengths
        mean_cost = sum(self._cost(self.problem, length) for length in lengths) / len(lengths)
        counts = Counter(random.choice(lengths, max(1, round(self.config.batch / mean_cost))))
        shares, start = [], 0
        for length, count in sorted(counts.items()):
            shares.append(Share(int(length), range(start, start + count)))
            start += count
        return tuple(shares)


def _within(stage: Stage, whole: Problem, config: TrainConfig) -> tuple[Problem, int]:
    """A stage's problem and length, in the whole task's vocabulary and never larger than it."""
    eased = whole.task.eased(stage.task)
    problem = whole if eased == whole.task else dataclasses.replace(whole, task=eased)
    length = min(stage.length, config.lengths[-1])
    problem.check_length(length)
    return problem, length
