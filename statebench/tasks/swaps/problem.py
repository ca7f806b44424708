"""StateBench's examples, and its batches, which are drawn and tokenised in one compiled call."""

import math
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.batches import Batch
from statebench.tasks.compiled import compiled
from statebench.tasks.errors import TaskError
from statebench.tasks.examples import Address, Example, Guess
from statebench.tasks.problem import Problem
from statebench.tasks.streams import batch_key, fold_in
from statebench.tasks.swaps.formats import Format
from statebench.tasks.swaps.levels import Rules, draw_program, make_rules, statement_kinds
from statebench.tasks.swaps.lines import (
    HARD,
    QUERY,
    Filler,
    Lines,
    filler_count,
    make_filler,
    prompt_lines,
    query_lines,
)
from statebench.tasks.swaps.options import MOST_MATCHED_VARIABLES
from statebench.tasks.swaps.programs import (
    KIND,
    TARGET,
    depths,
    execute,
    final_state,
    sensitivity,
    unset_state,
)
from statebench.tasks.swaps.questions import Question, make_question
from statebench.tasks.swaps.rendering import Phrasebook, make_phrasebook, render
from statebench.tasks.swaps.rows import columns_of
from statebench.tasks.swaps.solvers import SOLVERS
from statebench.tasks.swaps.task import Task, check_length


@dataclass(frozen=True)
class SwapProblem(Problem, family=Task):
    task: Task
    format: Format
    rules: Rules = field(init=False, repr=False, compare=False)
    filler: Filler = field(init=False, repr=False, compare=False)
    phrasebook: Phrasebook = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        task = self.task
        object.__setattr__(self, "rules", make_rules(task, self.level))
        object.__setattr__(self, "filler", make_filler(task))
        most = max(MOST_MATCHED_VARIABLES, len(self.format.names))
        if (task.options, self.level) == ("published", "general") and max(task.variables) > most:
            raise TaskError(
                f"task.options=published weighs every three variables, and so takes at most {most} "
                "at level=general; set task.options=exchangeable"
            )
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
        return self.phrasebook.values.astype(np.int64)

    @property
    def register_tokens(self) -> NDArray[np.int64]:
        return self.phrasebook.registers.astype(np.int64)

    @property
    def has_dense_labels(self) -> bool:
        return True

    @property
    def mixes_registers(self) -> bool:
        return self.level == "general"

    def check_length(self, length: int) -> None:
        check_length(length)

    def size(self, length: int) -> float:
        """The mean number of assignments, the opening ones included."""
        return length + sum(self.task.variables) / len(self.task.variables) + 1

    def tokens_per_program(self, length: int) -> int:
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

    def example(self, address: Address, index: int) -> Example:
        """For `a <- 3; TMP <- 0; b <- 8; TMP <- a; a <- b; b <- TMP;` the answer is
        `a ?= 8; b ?= 3; TMP ?= 3;`, the depths are [1, 2], and the sensitivity is 5/6, since only
        `TMP <- 0;` does not matter."""
        question, book = _question(self.task, self.level, address, index), self.phrasebook
        program, variables = question.program, question.variables
        lines, share = prompt_lines(program, variables, self.task.values, self.filler, question.key)
        options = np.stack([render(query_lines(state), book) for state in question.options])
        return Example(
            index=index,
            length=address.length,
            variables=variables,
            filler_share=share,
            prompt=render(lines, book),
            answer=options[question.correct_option],
            slots=np.arange(variables + 1) * book.widths[QUERY] + book.answer_offset,
            options=options,
            correct_option=question.correct_option,
            depths=depths(program, variables),
            sensitivity=sensitivity(program, variables, True),
            names=self.format.register_words(variables),
        )

    def batch(self, address: Address, indices: NDArray[np.int64]) -> Batch:
        assignments, widths = self.registers + address.length, self.phrasebook.widths
        fillers = filler_count(assignments, float(max(self.task.filler_shares)))
        most_tokens = (
            assignments * widths[:QUERY].max()
            + self.registers * widths[QUERY]
            + fillers * widths[QUERY + 1 :].max()
        )
        batch = Batch.blank(len(indices), most_tokens, assignments, self.registers)
        key = batch_key(*address)
        _fill(batch, self.rules, self.filler, self.phrasebook, key, indices, address.length)
        return batch.trimmed()

    def widened(self, batch: Batch) -> Batch:
        return batch.with_registers(self.registers)

    def columns(self, example: Example) -> dict[str, Any]:
        return columns_of(example, self.task, self.level, self.format)

    @classmethod
    def shortcuts(cls, task: Task, level: str, address: Address, index: int) -> dict[str, Guess]:
        question = _question(task, level, address, index)
        fair = {name: solver for name, solver in SOLVERS.items() if not solver.compares_options}
        return {
            name: each.attempt(question, task.values).at(question) for name, each in fair.items()
        }

    def _filler_kind(self, statement_kind: int) -> int:
        return HARD + statement_kind if self.filler.kind == HARD else self.filler.kind


def _question(task: Task, level: str, address: Address, index: int) -> Question:
    seed, split, _, length = address
    return make_question(task, level, seed=seed, split=split, index=index, length=length)


@compiled
def _fill(
    batch: Batch,
    rules: Rules,
    filler: Filler,
    book: Phrasebook,
    shared_key: int,
    indices: NDArray[np.int64],
    length: int,
) -> None:
    for row in range(len(indices)):
        key = fold_in(shared_key, indices[row])
        program, variables = draw_program(rules, key, length)
        lines, _ = prompt_lines(program, variables, rules.values, filler, key)
        prompt = render(lines, book)
        query = render(query_lines(final_state(program, variables, rules.values)), book)

        batch.prompt_lengths[row] = len(prompt)
        batch.lengths[row] = len(prompt) + len(query)
        for i in range(len(prompt)):
            batch.tokens[row, i] = prompt[i]
        for i in range(len(query)):
            batch.tokens[row, len(prompt) + i] = query[i]
            batch.answer_mask[row, len(prompt) + i] = i % book.widths[QUERY] == book.answer_offset
        _label_assignments(batch, row, lines, book)


@compiled
def _label_assignments(batch: Batch, row: int, lines: Lines, book: Phrasebook) -> None:
    state = unset_state(len(book.registers))
    position = assignment = 0
    for line in range(len(lines)):
        position += book.widths[lines[line, KIND]]
        if lines[line, KIND] < QUERY:
            execute(lines, line, state, len(book.values))
            batch.statement_ends[row, assignment] = position - 1
            batch.written[row, assignment] = book.values[state[lines[line, TARGET]]]
            for register in range(len(state)):
                batch.states[row, assignment, register] = state[register]
            assignment += 1
