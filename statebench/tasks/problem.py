"""A task at one level, in one format and one vocabulary."""

import math
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.errors import TaskError
from statebench.tasks.formats import Format
from statebench.tasks.levels import Recipe, make_recipe, statement_kinds
from statebench.tasks.lines import HARD, QUERY, Filler, make_filler
from statebench.tasks.rendering import Phrasebook, make_phrasebook
from statebench.tasks.task import Task, check_length
from statebench.tasks.vocabulary import Vocabulary


@dataclass(frozen=True)
class Problem:
    """Everything that generating needs. Building one proves that its programs can be said."""

    task: Task
    level: str
    format: Format
    vocabulary: Vocabulary
    recipe: Recipe = field(init=False, repr=False, compare=False)
    filler: Filler = field(init=False, repr=False, compare=False)
    phrasebook: Phrasebook = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        task = self.task
        object.__setattr__(self, "recipe", make_recipe(task, self.level))
        object.__setattr__(self, "filler", make_filler(task))
        kinds = statement_kinds(task, self.level)
        if max(task.filler_shares) > 0:
            kinds += tuple(map(self._filler_kind, kinds))
        try:
            phrasebook = make_phrasebook(
                self.format, self.vocabulary, kinds, max(task.variables), task.values
            )
        except TaskError as error:
            raise TaskError(
                f"level={self.level} of task={task.name} (task.variables={list(task.variables)}, "
                f"task.values={task.values}) cannot be written in format={self.format.name}: "
                f"{error}"
            ) from None
        object.__setattr__(self, "phrasebook", phrasebook)

    @property
    def registers(self) -> int:
        """The most variables that a program can have, plus the scratch register."""
        return max(self.task.variables) + 1

    @property
    def value_tokens(self) -> NDArray[np.int64]:
        """The token id of each value."""
        return self.phrasebook.values.astype(np.int64)

    def check_length(self, length: int) -> None:
        check_length(length)

    def tokens_per_program(self, length: int) -> int:
        """The typical size of prompt plus query, without generating anything."""
        check_length(length)
        widths = self.phrasebook.widths.tolist()
        kinds = statement_kinds(self.task, self.level)
        registers = fmean(self.task.variables) + 1
        resets = min(math.sqrt(math.prod(self.task.resets)), length - 3)
        filler_per_assignment = fmean(share / (1 - share) for share in self.task.filler_shares)

        total: float = registers * widths[QUERY]
        for kind, count in ((kinds[0], registers + resets), (kinds[-1], length - resets)):
            filler = filler_per_assignment * widths[self._filler_kind(kind)]
            total += count * (widths[kind] + filler)
        return round(total)

    def _filler_kind(self, statement_kind: int) -> int:
        return HARD + statement_kind if self.filler.kind == HARD else self.filler.kind
