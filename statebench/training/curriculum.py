"""Which programs a step trains on. It depends on the seed and the progress, and nothing else."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from statebench.settings import TrainConfig
from statebench.tasks import Problem

# The running accuracy starts from 0 at each length, so this also sets how long a stage lasts
# at least: 22 steps to pass 0.9.
ACCURACY_MEMORY = 0.9


@dataclass(frozen=True)
class Curriculum:
    #: An index into `train.lengths`.
    stage: int = 0
    accuracy: float = 0.0

    def after(self, accuracy: float, config: TrainConfig) -> "Curriculum":
        """The curriculum after a step at its current length, with this answer accuracy."""
        running = ACCURACY_MEMORY * self.accuracy + (1 - ACCURACY_MEMORY) * accuracy
        if running >= config.promote_at and self.stage + 1 < len(config.lengths):
            return Curriculum(self.stage + 1)
        return Curriculum(self.stage, running)


class Share(NamedTuple):
    """The programs of one length in a step's global batch."""

    length: int
    indices: range


Plan = tuple[Share, ...]


class Planner:
    def __init__(self, problem: Problem, config: TrainConfig, seed: int) -> None:
        self.problem, self.config, self.seed = problem, config, seed
        self.tokens = cache(problem.tokens_per_program)

    def plan(self, step: int, curriculum: Curriculum) -> Plan:
        random = np.random.default_rng([self.seed, step])
        if self.config.schedule == "mixed":
            return self._mixed(random)
        stage = curriculum.stage
        if stage > 0 and random.random() < self.config.review:
            stage = int(random.integers(stage))
        length = self.config.lengths[stage]
        return (Share(length, range(max(1, round(self.config.batch / self._cost(length))))),)

    def assignments(self, length: int) -> float:
        """A program's mean number of assignments, the opening ones included."""
        variables = self.problem.task.variables
        return length + sum(variables) / len(variables) + 1

    def _cost(self, length: int) -> float:
        in_tokens = self.config.batch_unit == "tokens"
        return self.tokens(length) if in_tokens else self.assignments(length)

    def _mixed(self, random: np.random.Generator) -> Plan:
        """Every length is as likely for each program, and the mean batch has the size asked for."""
        lengths = self.config.lengths
        mean_cost = sum(map(self._cost, lengths)) / len(lengths)
        counts = Counter(random.choice(lengths, max(1, round(self.config.batch / mean_cost))))
        shares, start = [], 0
        for length, count in sorted(counts.items()):
            shares.append(Share(int(length), range(start, start + count)))
            start += count
        return tuple(shares)
