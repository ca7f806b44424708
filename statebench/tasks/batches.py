"""Training batches, generated and tokenised in one compiled call."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.compiled import compiled
from statebench.tasks.errors import TaskError
from statebench.tasks.levels import Recipe, draw_program
from statebench.tasks.lines import QUERY, Filler, Lines, filler_count, prompt_lines, query_lines
from statebench.tasks.problem import Problem
from statebench.tasks.programs import KIND, TARGET, execute, final_state, unset_state
from statebench.tasks.rendering import Phrasebook, render
from statebench.tasks.streams import batch_key, fold_in
from statebench.tasks.vocabulary import PAD_ID


class Batch(NamedTuple):
    """B programs, padded on the right to T tokens and S assignments (the opening included)."""

    tokens: NDArray[np.int64]  # [B, T] the prompt, then the query with the right answers
    prompt_lengths: NDArray[np.int64]  # [B]
    lengths: NDArray[np.int64]  # [B] prompt plus query
    answer_mask: NDArray[np.bool_]  # [B, T] true at the values in the query
    statement_ends: NDArray[np.int64]  # [B, S] position of each assignment's last token, or -1
    written: NDArray[np.int64]  # [B, S] token of the value that its target then holds, or -1
    states: NDArray[np.int64]  # [B, S, registers] every value then, TMP last; -1 if there is none


def training_batch(
    problem: Problem,
    *,
    seed: int,
    split: str,
    step: int,
    indices: Sequence[int] | NDArray[np.int64],
    length: int,
) -> Batch:
    """The programs at `indices` of one step's global batch.

    A row depends only on (seed, split, step, index, length), so any number of processes can share
    a batch out between them.
    """
    key = batch_key(seed, split, step, length)
    rows = np.array(indices)
    if rows.ndim != 1 or rows.size == 0 or rows.dtype.kind not in "iu" or rows.min() < 0:
        raise TaskError(f"indices must be one or more whole numbers from 0, got {indices!r}")

    batch = _blank_batch(problem, len(rows), length)
    _fill(
        batch,
        problem.recipe,
        problem.filler,
        problem.phrasebook,
        key,
        rows.astype(np.int64),
        length,
    )
    longest = batch.lengths.max()
    return batch._replace(
        tokens=np.ascontiguousarray(batch.tokens[:, :longest]),
        answer_mask=np.ascontiguousarray(batch.answer_mask[:, :longest]),
    )


def _blank_batch(problem: Problem, rows: int, length: int) -> Batch:
    """All padding, and wide enough for the longest program that could be drawn."""
    assignments = problem.registers + length
    fillers = filler_count(assignments, float(max(problem.task.filler_shares)))
    widths = problem.phrasebook.widths
    tokens = (
        assignments * widths[:QUERY].max()
        + problem.registers * widths[QUERY]
        + fillers * widths[QUERY + 1 :].max()
    )
    return Batch(
        tokens=np.full((rows, tokens), PAD_ID, np.int64),
        prompt_lengths=np.zeros(rows, np.int64),
        lengths=np.zeros(rows, np.int64),
        answer_mask=np.zeros((rows, tokens), np.bool_),
        statement_ends=np.full((rows, assignments), -1, np.int64),
        written=np.full((rows, assignments), -1, np.int64),
        states=np.full((rows, assignments, problem.registers), -1, np.int64),
    )


@compiled
def _fill(
    batch: Batch,
    recipe: Recipe,
    filler: Filler,
    book: Phrasebook,
    shared_key: int,
    indices: NDArray[np.int64],
    length: int,
) -> None:
    for row in range(len(indices)):
        key = fold_in(shared_key, indices[row])
        program, variables = draw_program(recipe, key, length)
        lines, _ = prompt_lines(program, variables, recipe.values, filler, key)
        prompt = render(lines, book)
        query = render(query_lines(final_state(program, variables, recipe.values)), book)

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
