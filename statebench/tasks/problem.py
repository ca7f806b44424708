"""A task at one level, in one format and one vocabulary: the source of examples and batches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.batches import Batch
from statebench.tasks.errors import TaskError, check_choice, check_integer
from statebench.tasks.examples import Address, Example, Guess, Stop, Tokens
from statebench.tasks.family import Family, Notation, Sample, Values
from statebench.tasks.streams import MAX_COUNTER, MAX_LENGTH, SPLITS, check_address
from statebench.tasks.vocabulary import Vocabulary

_CLAUSE_TOKENS = 4  # name ?= value ;


@dataclass(frozen=True)
class Problem:
    """Building one proves that its examples can be said.

    As written here, it turns what `Family.draw` gives into tokens. A family with levels, formats
    or a compiled generator has a subclass, `class Mine(Problem, family=MyFamily)`, which
    `build_problem` then builds.
    """

    task: Family
    level: str
    format: Notation
    vocabulary: Vocabulary

    _subclasses: ClassVar[dict[type, type["Problem"]]] = {}

    def __init_subclass__(cls, family: type[Family] | None = None) -> None:
        if family:
            Problem._subclasses[family] = cls

    def __post_init__(self) -> None:
        if not isinstance(self, problem_class(self.task)):
            raise TaskError(f"task={self.task.name} has a Problem of its own; call build_problem")
        check_choice("level", self.level, self.task.levels or (self.task.name,))
        self.vocabulary.ids(self.task.words(self.format))

    @property
    def registers(self) -> int:
        """How many names a dense label of the state covers."""
        return len(self._names)

    @property
    def value_tokens(self) -> NDArray[np.int64]:
        """The token id of each value."""
        return self.vocabulary.ids(self.format.values or ()).astype(np.int64)

    @property
    def register_tokens(self) -> NDArray[np.int64]:
        """The token id of each register's name."""
        return self.vocabulary.ids(self._names).astype(np.int64)

    @property
    def has_dense_labels(self) -> bool:
        length = min(256, self.task.longest() or 256)
        return bool(self._draw(Address(0, "train", 0, length), 0)[0].trace)

    @property
    def mixes_registers(self) -> bool:
        """Whether values move between registers, so that one head must hold them all."""
        return False

    def check_length(self, length: int) -> None:
        check_integer("length", length, 1, min(MAX_LENGTH, self.task.longest() or MAX_LENGTH))

    def size(self, length: int) -> float:
        """What an example counts in `train.batch_unit=assignments`."""
        return length

    def tokens_per_program(self, length: int) -> int:
        """The typical size of prompt plus query."""
        self.check_length(length)
        short = min(length, 256)
        sample, _ = self._draw(Address(0, "train", 0, short), 0)
        return len(sample.prompt) * length // short + _CLAUSE_TOKENS * len(sample.answer)

    def example(self, address: Address, index: int) -> Example:
        sample, random = self._draw(address, index)
        answers, correct = list(sample.wrong), int(random.integers(len(sample.wrong) + 1))
        answers.insert(correct, sample.answer)
        options = np.stack([self._query(each, sample.answer) for each in answers])
        return Example(
            index=index,
            length=address.length,
            variables=len(sample.answer),
            filler_share=0.0,
            prompt=self.vocabulary.ids(sample.prompt),
            answer=options[correct],
            slots=np.arange(2, options.shape[1], _CLAUSE_TOKENS),
            options=options,
            correct_option=correct,
            depths=np.zeros(0, np.int64),
            sensitivity=None,
            names=tuple(sample.answer),
            attributes={name: float(x) for name, x in (sample.attributes or {}).items()} or None,
        )

    def batch(self, address: Address, indices: NDArray[np.int64]) -> Batch:
        samples = [self._draw(address, index)[0] for index in indices.tolist()]
        width = max(len(each.prompt) + _CLAUSE_TOKENS * len(each.answer) for each in samples)
        statements = max(len(each.trace or ()) for each in samples)
        batch = Batch.blank(len(samples), width, statements, self.registers)
        columns = {name: column for column, name in enumerate(self._names)}
        numbers = {value: number for number, value in enumerate(self.format.values or ())}
        value_tokens = self.value_tokens
        for row, sample in enumerate(samples):
            start = batch.prompt_lengths[row] = len(sample.prompt)
            end = batch.lengths[row] = start + _CLAUSE_TOKENS * len(sample.answer)
            batch.tokens[row, :start] = self.vocabulary.ids(sample.prompt)
            batch.tokens[row, start:end] = self._query(sample.answer, sample.answer)
            batch.answer_mask[row, start + 2 : end : _CLAUSE_TOKENS] = True
            for step, (position, held) in enumerate((sample.trace or {}).items()):
                batch.statement_ends[row, step] = position
                batch.written[row, step] = value_tokens[numbers[next(iter(held.values()))]]
                for name, value in held.items():
                    batch.states[row, step, columns[name]] = numbers[value]
        return batch

    def widened(self, batch: Batch) -> Batch:
        """The batch of an easier stage, with this problem's registers in its dense labels."""
        return batch

    def stops(
        self, address: Address, index: int, lengths: Sequence[int]
    ) -> tuple[Tokens, list[Stop]]:
        """An example's prompt, and where to ask once it has about each of `lengths`.

        As written here, it takes the steps of the dense labels to be spread evenly.
        """
        if not self.has_dense_labels:
            raise TaskError(
                f"task={self.task.name} gives no trace, so it can be asked only at its end"
            )
        batch, stops = self.batch(address, np.array([index])), []
        steps, values = batch.states.shape[1], self.format.values or ()
        for length in sorted(set(lengths)):
            if step := length * steps // address.length:
                held = zip(self._names, batch.states[0, step - 1].tolist(), strict=True)
                answer = {name: values[number] for name, number in held if number >= 0}
                query, end = self._query(answer, answer), int(batch.statement_ends[0, step - 1]) + 1
                stops.append(Stop(length, end, query, np.arange(2, len(query), _CLAUSE_TOKENS)))
        return batch.tokens[0, : batch.prompt_lengths[0]].astype(np.int32), stops

    def columns(self, example: Example) -> dict[str, Any]:
        """What an exported row says about an example, beside its text."""
        named = {"complexity": self.level, "formatter": self.format.name}
        return named | {"length": example.length, "attributes": example.attributes or {}}

    @classmethod
    def shortcuts(cls, task: Any, level: str, address: Address, index: int) -> dict[str, Guess]:
        """By the name of each solver that `plot.floor` shows."""
        return {}

    @property
    def _names(self) -> Sequence[str]:
        return getattr(self.format, "names", ())

    def _draw(self, address: Address, index: int) -> tuple[Sample, np.random.Generator]:
        seed, split, step, length = address
        stream = np.random.SeedSequence(seed, spawn_key=(SPLITS.index(split), step, length, index))
        random = np.random.default_rng(stream)
        sample = self.task.draw(random, length)
        fault = self._fault_of(sample)
        if index == 0 and step <= 1:  # every cell and every run starts here
            again = self.task.draw(np.random.default_rng(stream), length)
            one, other = ((*each.prompt, each.answer, *each.wrong) for each in (sample, again))
            if one != other:
                fault = "two examples from one `random`, which must be its only source of chance"
        if fault:
            raise TaskError(f"{self.task.target}.draw gave {fault}")
        return sample, random

    def _fault_of(self, sample: Sample) -> str | None:
        """Each of these would give a wrong score, or wrong labels, and no error."""
        trace = sample.trace or {}
        given = [sample.answer, *sample.wrong, *trace.values()]
        if not (len(sample.prompt) and sample.wrong and all(given)):
            return "an empty prompt, answer, list of wrong options or step of its trace"
        if sample.answer in sample.wrong:
            return f"the answer {sample.answer} as a wrong option too"
        if any(each.keys() != sample.answer.keys() for each in sample.wrong):
            return "a wrong option with other names than the answer's"
        if not all(0 <= position < len(sample.prompt) for position in trace):
            return "a trace with a position outside the prompt"
        for name, value in (sample.attributes or {}).items():
            if not isinstance(value, Real | np.bool_):
                return f"the attribute {name}={value!r}, which is not a number"
        strangers = {name for each in given for name in each} - set(self._names)
        strangers |= {x for each in given for x in each.values()} - set(self.format.values or ())
        return f"{min(map(repr, strangers))}, which its lexicon lacks" if strangers else None

    def _query(self, values: Values, names: Iterable[str]) -> Tokens:
        clauses = ((name, "?=", values[name], ";") for name in names)
        return self.vocabulary.ids(word for clause in clauses for word in clause)


def build_problem(task: Family, level: str, format: Notation, vocabulary: Vocabulary) -> Problem:
    """An instance of the family's own subclass of `Problem`, if it has one."""
    return problem_class(task)(task, level, format, vocabulary)


def problem_class(task: Family) -> type[Problem]:
    known = Problem._subclasses
    return next((known[kind] for kind in type(task).__mro__ if kind in known), Problem)


def make_example(problem: Problem, *, seed: int, split: str, index: int, length: int) -> Example:
    """Row `index` of step 0 of `training_batch`, in time and memory linear in `length`."""
    problem.check_length(length)
    check_address(seed, split, 0, length)
    check_integer("index", index, 0, MAX_COUNTER)
    return problem.example(Address(seed, split, 0, length), index)


def training_batch(
    problem: Problem,
    *,
    seed: int,
    split: str,
    step: int,
    indices: Sequence[int] | NDArray[np.int64],
    length: int,
) -> Batch:
    """The examples at `indices` of one step's global batch.

    A row depends only on (seed, split, step, index, length), so any number of processes can share
    a batch out between them.
    """
    problem.check_length(length)
    check_address(seed, split, step, length)
    rows = np.array(indices)
    if rows.ndim != 1 or rows.size == 0 or rows.dtype.kind not in "iu" or rows.min() < 0:
        raise TaskError(f"indices must be one or more whole numbers from 0, got {indices!r}")
    return problem.batch(Address(seed, split, step, length), rows.astype(np.int64))


def shortcuts_on(task: Family, level: str, address: Address, index: int) -> dict[str, Guess]:
    """They need no wording, and so no problem."""
    return problem_class(task).shortcuts(task, level, address, index)
