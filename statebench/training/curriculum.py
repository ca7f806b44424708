"""Which programs a step trains on. It depends on the seed and the progress, and nothing else.

Training climbs through easier stages, and ends on the whole task. The stages are `train.stages`
or, where there are none, the ladder's rungs or the task itself at each shorter length.
"""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

import numpy as np

from statebench.config.settings import Stage, TrainConfig
from statebench.runtime.errors import UserError
from statebench.tasks import Problem, TaskError
from statebench.training.ladder import ACCURACY_MEMORY, Curriculum, Rung, climb, rungs_of

#: Tells this random stream from the lesson's, and from that of the order in windows.
_LOOPS = 2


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
    #: With `train.window`, how many are to be filled. `plan` then has about enough programs.
    windows: int = 0

    @property
    def assignments(self) -> float:
        return sum(self.problem.size(length) * len(rows) for length, rows in self.plan)


class Planner:
    def __init__(self, problem: Problem, config: TrainConfig, seed: int) -> None:
        self.problem, self.config, self.seed = problem, config, seed
        #: What comes before the whole task, and the rule by which each of those ends.
        self._rungs: list[Rung]
        #: Reviewed at the longest length too: with few variables, the chains are longest.
        self._gentler: list[Problem] = []
        if config.uses_ladder:
            try:
                *self._rungs, _ = rungs_of(problem, config.lengths[-1])
            except TaskError as error:
                raise UserError(f"the dials of task={problem.task.name}: {error}") from None
            climbed = (each for each, _ in groupby(rung.problem for rung in self._rungs))
            self._gentler = [each for each in climbed if each != problem]
            self._stages = tuple(Stage(rung.length) for rung in self._rungs)
        else:
            self._stages = config.early_stages
            try:
                self._rungs = [_within(stage, problem, config) for stage in self._stages]
            except TaskError as error:
                raise UserError(f"train.stages: {error}") from None
        self._drill = dataclasses.replace(problem, task=problem.task.drill())
        #: The stage of the whole task.
        self.top = len(self._rungs)

    def rung(self, stage: int) -> Rung:
        return [*self._rungs, Rung(self.problem, self.config.lengths[-1])][stage]

    def after(self, curriculum: Curriculum, accuracy: float) -> Curriculum:
        """The curriculum after a step at its current stage, with this answer accuracy."""
        stage, pass_mark = curriculum.stage, self.config.promote_at
        if self.config.uses_ladder:
            return climb(curriculum, accuracy, pass_mark, self.top)
        # From 0 at each stage, so that a stage lasts at least 22 steps to pass 0.9.
        running = ACCURACY_MEMORY * curriculum.accuracy + (1 - ACCURACY_MEMORY) * accuracy
        if running >= pass_mark and self._can_be_passed(stage):
            return Curriculum(stage + 1)
        return Curriculum(stage, running)

    def at(self, step: int, curriculum: Curriculum) -> Curriculum:
        """The curriculum for `step`, past any stage whose time is up."""
        stage = curriculum.stage
        while stage < self.top and step > self.config.last_step_of(self._stages[stage]):
            stage += 1
        return curriculum if stage == curriculum.stage else Curriculum(stage)

    def is_due_to_restart(self, step: int, curriculum: Curriculum) -> bool:
        """Whether an attempt stalled before `step`, with steps left for a whole new one."""
        every = self.config.restart_every
        is_due = every > 0 and 0 < step - 1 <= self.config.steps - every and (step - 1) % every == 0
        return is_due and self._can_be_passed(curriculum.stage)

    def lesson(self, step: int, curriculum: Curriculum) -> Lesson:
        random = np.random.default_rng([self.seed, step])
        if curriculum.stage < self.top:
            *easier, current = self._rungs[: curriculum.stage + 1]
        elif self.config.drill and random.random() < self.config.drill:
            return self._lesson(self._drill, self.config.lengths[-1:], random, is_review=True)
        elif self.config.schedule == "mixed":
            return self._lesson(self.problem, self.config.lengths, random, is_review=False)
        else:
            *easier, current = (Rung(self.problem, length) for length in self.config.lengths)
            easier += [Rung(problem, current.length) for problem in self._gentler]
        is_review = bool(easier) and random.random() < self.config.review
        problem, length = easier[random.integers(len(easier))] if is_review else current
        return self._lesson(problem, (length,), random, is_review=is_review)

    def loops(self, step: int, curriculum: Curriculum, most: int) -> int:
        if self.config.loops == "random":
            return int(np.random.default_rng([self.seed, step, _LOOPS]).integers(most)) + 1
        if self.config.loops == "log":
            return self.config.loops_at(self.plan(step, curriculum)[-1].length, most)
        return most

    def plan(self, step: int, curriculum: Curriculum) -> Shares:
        return self.lesson(step, curriculum).plan

    def _can_be_passed(self, stage: int) -> bool:
        return stage < self.top and not self._stages[stage].hold

    def _lesson(
        self,
        problem: Problem,
        lengths: Sequence[int],
        random: np.random.Generator,
        *,
        is_review: bool,
    ) -> Lesson:
        """Every length is as likely for each program, and the mean batch has the size asked for."""
        config, windows = self.config, 0
        cost = problem.tokens_per_program if config.batch_unit == "tokens" else problem.size
        programs = config.batch / (sum(map(cost, lengths)) / len(lengths))
        if config.window:
            in_a_window = config.window / fmean(map(problem.tokens_per_program, lengths))
            windows = max(1, round(programs / in_a_window))
            programs = windows * in_a_window
        counts = Counter(random.choice(lengths, max(1, round(programs))))
        shares, start = [], 0
        for length, count in sorted(counts.items()):
            shares.append(Share(int(length), range(start, start + count)))
            start += count
        return Lesson(problem, tuple(shares), is_review, windows)


def _within(stage: Stage, whole: Problem, config: TrainConfig) -> Rung:
    """A stage's problem and length, in the whole task's vocabulary and never larger than it."""
    eased = whole.task.eased(stage.task)
    problem = whole if eased == whole.task else dataclasses.replace(whole, task=eased)
    length = min(stage.length, config.lengths[-1])
    problem.check_length(length)
    return Rung(problem, length)
