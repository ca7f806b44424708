"""Several problems as one, for training. Each program comes from one of them, by their weights."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from statebench.runtime.schema import Amount, Checked, Several, Text
from statebench.tasks.batches import Batch, gather
from statebench.tasks.compiled import compiled
from statebench.tasks.examples import Address, Example
from statebench.tasks.family import AnyFormat, Family, Notation
from statebench.tasks.problem import Problem, build_problem
from statebench.tasks.streams import batch_key, fold_in, open_stream, uniform

#: The purpose of the stream that picks a part. No family's own has this number.
_PICK = -1


@dataclass(frozen=True)
class Part(Checked):
    level: Text
    task: Family
    format: AnyFormat
    #: With 0, it is in the vocabulary and is scored, but is never trained on.
    weight: Amount = 1.0
    #: How the task and the format depart from their files, as overrides.
    edits: tuple[str, ...] = ()

    _key = "mixture"

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(format=self.task.read_format(self.format))


def trained(parts: Sequence[Part]) -> tuple[Part, ...]:
    return tuple(part for part in parts if part.weight)


def leading_index(parts: Sequence[Part]) -> int:
    """The last part that is trained on. It chooses the recipe, which one held out must not."""
    return parts.index(trained(parts)[-1])


@dataclass(frozen=True)
class Mixture(Family):
    parts: Several[Part]

    def words(self, format: Notation) -> Sequence[str]:
        return [word for part in self.parts for word in part.task.words(part.format)]

    def difficulty(self) -> dict[str, float]:
        pairs = (pair for part in trained(self.parts) for pair in part.task.difficulty().items())
        return dict(sorted(pairs))  # the largest of each

    def rungs(self) -> list[Family]:
        """The parts climb side by side, each at a pace that ends with the others."""
        ladders = [part.task.rungs() if part.weight else [part.task] for part in self.parts]
        height = max(map(len, ladders))
        return [
            self._with_tasks(ladder[rung * len(ladder) // height] for ladder in ladders)
            for rung in range(height)
        ]

    def drill(self) -> "Mixture":
        return self._with_tasks(part.task.drill() for part in self.parts)

    def eased(self, settings: Mapping[str, Any]) -> "Mixture":
        """Each task takes the keys that it has."""
        return self._with_tasks(
            part.task.eased({key: x for key, x in settings.items() if key in vars(part.task)})
            for part in self.parts
        )

    def eased_from(self, whole: "Mixture") -> list[str]:
        pairs = zip(trained(self.parts), trained(whole.parts), strict=True)
        return [*dict.fromkeys(x for ours, its in pairs for x in ours.task.eased_from(its.task))]

    def _with_tasks(self, tasks: Iterable[Family]) -> "Mixture":
        parts = zip(self.parts, tasks, strict=True)
        return Mixture(self.name, tuple(dataclasses.replace(p, task=task) for p, task in parts))


@dataclass(frozen=True)
class MixedProblem(Problem, family=Mixture):
    task: Mixture
    #: Of the parts that are trained on.
    problems: tuple[Problem, ...] = field(init=False, repr=False, compare=False)
    shares: NDArray[np.float64] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        built = [
            (p, build_problem(p.task, p.level, p.format, self.vocabulary)) for p in self.task.parts
        ]
        weights = np.array([part.weight for part in trained(self.task.parts)])
        problems = tuple(problem for part, problem in built if part.weight)
        vars(self).update(problems=problems, shares=weights / weights.sum())

    @property
    def registers(self) -> int:
        each = [problem.registers for problem in self.problems]
        return max(each) if all(each) else 0

    @property
    def value_tokens(self) -> NDArray[np.int64]:
        """Those of the part with the most. A label of the state counts a part's own from 0."""
        return max((problem.value_tokens for problem in self.problems), key=len)

    @property
    def has_dense_labels(self) -> bool:
        return all(problem.has_dense_labels for problem in self.problems)

    @property
    def mixes_registers(self) -> bool:
        return any(problem.mixes_registers for problem in self.problems)

    def check_length(self, length: int) -> None:
        for problem in self.problems:
            problem.check_length(length)

    def size(self, length: int) -> float:
        return float(self.shares @ [problem.size(length) for problem in self.problems])

    def tokens_per_program(self, length: int) -> int:
        return round(float(self.shares @ [p.tokens_per_program(length) for p in self.problems]))

    def example(self, address: Address, index: int) -> Example:
        problem: Problem = self.problems[self._picks(address, np.array([index]))[0]]
        return problem.example(address, index)

    def batch(self, address: Address, indices: NDArray[np.int64]) -> Batch:
        picks = self._picks(address, indices)
        batches = [
            self.widened(self.problems[pick].batch(address, indices[picks == pick]))
            for pick in np.unique(picks)
        ]
        places = np.argsort(np.argsort(picks, kind="stable"))
        return Batch._make(each[places] for each in gather(batches, np.arange(len(indices))))

    def widened(self, batch: Batch) -> Batch:
        return batch.with_registers(self.registers)

    def _picks(self, address: Address, indices: NDArray[np.int64]) -> NDArray[np.intp]:
        draws = _uniform_for_each(batch_key(*address), indices)
        return np.searchsorted(self.shares.cumsum()[:-1], draws, side="right")


@compiled
def _uniform_for_each(shared_key: int, indices: NDArray[np.int64]) -> NDArray[np.float64]:
    draws = np.empty(len(indices))
    for row in range(len(indices)):
        draws[row] = uniform(open_stream(fold_in(shared_key, indices[row]), _PICK))
    return draws
