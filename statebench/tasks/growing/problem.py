"""The examples of `task=growing`, and its batches, which are drawn in one compiled call."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.batches import Batch
from statebench.tasks.compiled import compiled
from statebench.tasks.errors import check_integer
from statebench.tasks.examples import Address, Example, Guess, Stop, Tokens
from statebench.tasks.growing.programs import (
    DECLARE,
    KIND,
    QUERY,
    QUESTION,
    RESULT,
    RETIRE,
    SHOW,
    GrowingRules,
    candidates,
    depths,
    draw_program,
    make_rules,
    populations,
    query_lines,
    some_of,
)
from statebench.tasks.growing.questions import GrowingQuestion, make_question, shortcuts
from statebench.tasks.growing.rendering import (
    GrowingPhrasebook,
    Ids,
    draw_names,
    longest_name,
    make_phrasebook,
    render,
)
from statebench.tasks.growing.task import GrowingTask
from statebench.tasks.problem import Problem
from statebench.tasks.streams import MAX_LENGTH, batch_key, fold_in, open_stream

_SWAP = 3  # assignments


@dataclass(frozen=True)
class GrowingProblem(Problem, family=GrowingTask):
    task: GrowingTask
    rules: GrowingRules = field(init=False, repr=False, compare=False)
    phrasebook: GrowingPhrasebook = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        book = make_phrasebook(self.task, self.vocabulary)
        vars(self).update(rules=make_rules(self.task, self.level), phrasebook=book)

    @property
    def registers(self) -> int:
        return 0  # no fixed set of them, and so no label of the whole state

    @property
    def has_dense_labels(self) -> bool:
        return True

    def check_length(self, length: int) -> None:
        check_integer("length", length, _SWAP, MAX_LENGTH)
        self.task.check_room(length)

    def size(self, length: int) -> float:
        """The mean number of assignments, the declarations included."""
        return length + 1 + fmean(populations(self.rules, n, length)[1] for n in self.task.live)

    def tokens_per_program(self, length: int) -> int:
        self.check_length(length)
        return round(fmean(self._tokens(opening, length) for opening in self.task.live))

    def example(self, address: Address, index: int) -> Example:
        key, question = _question(self.rules, address, index)
        program, asked = question.program, question.asked
        names = draw_names(self.rules, self.phrasebook, key, question.named)
        shown, queries, slots = self._closing(question, names)
        retired = int((program[:, KIND] == RETIRE).sum())
        return Example(
            index=index,
            length=address.length,
            variables=len(asked),
            filler_share=0.0,
            prompt=np.append(render(program, names, self.phrasebook)[0], shown).astype(np.int32),
            answer=queries[question.correct_option],
            slots=slots,
            options=queries,
            correct_option=question.correct_option,
            depths=depths(program, question.named)[asked],
            sensitivity=None,
            names=tuple(map(self.vocabulary.decode, names[asked])),
            attributes={"live": float(question.named - retired)},
        )

    def batch(self, address: Address, indices: NDArray[np.int64]) -> Batch:
        length, book = address.length, self.phrasebook
        _, named = populations(self.rules, max(self.task.live), length)
        lines = 1 + 2 * named + length + 2 * self.task.asked
        widest = book.templates.shape[1] + 2 * longest_name(self.rules, named)
        batch = Batch.blank(len(indices), lines * widest, 1 + named + length, self.registers)
        _fill(batch, self.rules, book, batch_key(*address), indices, length)
        return batch.trimmed()

    def stops(
        self, address: Address, index: int, lengths: Sequence[int]
    ) -> tuple[Tokens, list[Stop]]:
        key, whole = _question(self.rules, address, index)
        names = draw_names(self.rules, self.phrasebook, key, whole.named)
        tokens, ends = render(whole.program, names, self.phrasebook)
        assignments = np.flatnonzero(~np.isin(whole.program[:, KIND], (DECLARE, RETIRE)))
        stops = []
        # Programs end only after a whole swap, so a question anywhere else would be a new task.
        for length in sorted({each - (each - address.length) % _SWAP for each in lengths}):
            if length >= _SWAP:
                last = assignments[length - 1]
                question = make_question(self.rules, key, whole.program[: last + 1], whole.named)
                shown, queries, slots = self._closing(question, names)
                closing = np.append(shown, queries[question.correct_option]).astype(np.int32)
                stops.append(Stop(length, int(ends[last]) + 1, closing, len(shown) + slots))
        return tokens.astype(np.int32), stops

    def columns(self, example: Example) -> dict[str, Any]:
        return super().columns(example) | {"asked": list(example.names)}

    @classmethod
    def shortcuts(
        cls, task: GrowingTask, level: str, address: Address, index: int
    ) -> dict[str, Guess]:
        task.check_room(address.length)
        return shortcuts(_question(make_rules(task, level), address, index)[1], task.values)

    def _closing(self, question: GrowingQuestion, names: Ids) -> tuple[Ids, Tokens, Ids]:
        """The lines that show what is asked, each option as a query, and the query's slots."""
        asked, book = question.asked, self.phrasebook
        shown, _ = render(query_lines(SHOW, asked, asked), names, book)
        queries = [
            render(query_lines(QUERY, asked, each), names, book) for each in question.options
        ]
        return shown, np.array([tokens for tokens, _ in queries], np.int32), queries[0][1] - 1

    def _tokens(self, opening: int, length: int) -> float:
        live, named = populations(self.rules, opening, length)
        name = longest_name(self.rules, named)
        swap = 4 * name + 8 if self.level == "general" else 2 * name + 10
        asking = min(self.task.asked, live - 2) * (2 * name + 5)
        return 5 + named * (name + 4) + (named - live) * (name + 2) + length * swap / _SWAP + asking


def _question(rules: GrowingRules, address: Address, index: int) -> tuple[int, GrowingQuestion]:
    key = fold_in(batch_key(*address), index)
    return key, make_question(rules, key, *draw_program(rules, key, address.length))


@compiled
def _fill(
    batch: Batch,
    rules: GrowingRules,
    book: GrowingPhrasebook,
    shared_key: int,
    indices: Ids,
    length: int,
) -> None:
    for row in range(len(indices)):
        key = fold_in(shared_key, indices[row])
        program, named = draw_program(rules, key, length)
        pool, values, count = candidates(program, named, rules.asked)
        asked = some_of(open_stream(key, QUESTION), pool, count)
        shown, query = query_lines(SHOW, asked, asked), query_lines(QUERY, asked, values[asked])
        lines = np.concatenate((program, shown, query))
        tokens, ends = render(lines, draw_names(rules, book, key, named), book)

        for i in range(len(tokens)):
            batch.tokens[row, i] = tokens[i]
        batch.prompt_lengths[row], batch.lengths[row] = ends[-count - 1] + 1, len(tokens)
        statement = 0
        for line in range(len(lines)):
            if lines[line, KIND] == QUERY:
                batch.answer_mask[row, ends[line] - 1] = True
            elif lines[line, KIND] != RETIRE and lines[line, KIND] != SHOW:
                batch.statement_ends[row, statement] = ends[line]
                batch.written[row, statement] = book.values[lines[line, RESULT]]
                statement += 1
