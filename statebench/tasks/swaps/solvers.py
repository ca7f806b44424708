"""Solvers that do not track state through a whole program.

Each rates the five options, and most also guess the final state with no options in view.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.examples import Guess
from statebench.tasks.swaps.options import is_even
from statebench.tasks.swaps.programs import (
    ADD,
    CONSTANT,
    KIND,
    OPERAND,
    SET_IF_UNSET,
    TARGET,
    TMP,
    UNSET,
    Program,
    Registers,
    final_state,
    unset_state,
)
from statebench.tasks.swaps.questions import Question

WINDOW = 64  # the most assignments, beside the opening, that a bounded solver reads


@dataclass(frozen=True, eq=False)
class Attempt:
    ratings: NDArray[np.int64]  # per option; the highest wins, and ties share the credit
    guess: Registers | None = None

    def at(self, question: Question) -> Guess:
        is_top = self.ratings == self.ratings.max()
        gold, guessed = question.answer, () if self.guess is None else self.guess
        choice = float(is_top[question.correct_option] / is_top.sum())
        return Guess(question.variables, tuple(map(str, gold)), tuple(map(str, guessed)), choice)


@dataclass(frozen=True)
class Solver:
    attempt: Callable[[Question, int], Attempt]  # takes the number of values too
    is_bounded: bool = True
    compares_options: bool = False  # then it is no threat to log-probability scoring


def opening(question: Question, values: int) -> Attempt:
    """Nothing changed after the opening."""
    return replay_last(question, values, assignments=0)


def last_constant(question: Question, values: int) -> Attempt:
    """Each register holds the last constant written to it."""
    guess = [constants[-1] for constants in _constants_by_register(question)]
    return _backing(np.array(guess), question)


def most_frequent(question: Question, values: int) -> Attempt:
    """Each register holds the constant most often written to it."""
    guess = [np.bincount(constants).argmax() for constants in _constants_by_register(question)]
    return _backing(np.array(guess), question)


def replay_last(question: Question, values: int, *, assignments: int) -> Attempt:
    """Run the opening and the last few assignments, and skip all between."""
    program, opened = question.program, question.variables + 1
    suffix = program[max(opened, len(program) - assignments) :]
    guess = final_state(np.concatenate([program[:opened], suffix]), question.variables, values)
    return _backing(guess, question)


def undo_swaps(question: Question, values: int) -> Attempt:
    """Suppose that the last n+1 triples of increments were swaps, and undo them.

    That fixes each variable in them relative to TMP. Every option has TMP right; with none in
    view, the solver can only guess it.
    """
    offsets = _offsets_from_scratch(question.program, question.variables, values)
    options = question.options
    agrees = (options - options[:, TMP, None]) % values == offsets
    start = final_state(question.program[: question.variables + 1], question.variables, values)
    guess = np.where(offsets == UNSET, start, (start[TMP] + offsets) % values)
    return Attempt(agrees.sum(axis=1), guess)


def last_equals_tmp(question: Question, values: int) -> Attempt:
    """The last statement is `b <- TMP`, so keep the options in which b equals TMP."""
    last_written = question.program[-1, TARGET]
    options = question.options
    return Attempt((options[:, last_written] == options[:, TMP]).astype(np.int64))


def parity(question: Question, values: int) -> Attempt:
    """Run the first assignments, and suppose that only swaps follow.

    The length then tells whether the answer is an even or an odd rearrangement of those values.
    """
    program, variables = question.program, question.variables
    swaps_left = max(0, math.ceil((len(program) - WINDOW) / 3))
    guess = final_state(program[: len(program) - 3 * swaps_left], variables, values)
    if swaps_left % 2:
        guess[[0, 1]] = guess[[1, 0]]
    if swaps_left:
        guess[TMP] = guess[program[-1, TARGET]]
    held = guess[:TMP].tolist()
    ratings = [
        _is_even_rearrangement(option, held) for option in question.options[:, :TMP].tolist()
    ]
    return Attempt(np.array(ratings, np.int64), guess)


def consensus(question: Question, values: int) -> Attempt:
    """Read no statement, and take the option that shares most with the other four."""
    options = question.options
    return Attempt((options[:, None] == options).sum(axis=(1, 2)))


SOLVERS = {
    "opening": Solver(opening),
    "last_constant": Solver(last_constant, is_bounded=False),
    "most_frequent": Solver(most_frequent, is_bounded=False),
    "replay_last_8": Solver(partial(replay_last, assignments=8)),
    f"replay_last_{WINDOW}": Solver(partial(replay_last, assignments=WINDOW)),
    "undo_swaps": Solver(undo_swaps),
    "last_equals_tmp": Solver(last_equals_tmp),
    "parity": Solver(parity),
    "consensus": Solver(consensus, compares_options=True),
}


def _backing(guess: Registers, question: Question) -> Attempt:
    """Rate each option by the registers in which it agrees with `guess`."""
    return Attempt((question.options == guess).sum(axis=1), guess)


def _constants_by_register(question: Question) -> list[NDArray[np.int32]]:
    kinds = question.program[:, KIND]
    rows = np.flatnonzero((kinds == CONSTANT) | (kinds == SET_IF_UNSET))
    targets, constants = question.program[rows, TARGET], question.program[rows, OPERAND]
    return [constants[targets == register] for register in (*range(question.variables), TMP)]


def _offsets_from_scratch(program: Program, variables: int, values: int) -> Registers:
    """Each register's final value minus TMP's, where the last n+1 swaps tell it."""
    offsets = unset_state(variables + 1)
    offsets[TMP] = scratch = 0
    for undone in range(variables + 1):
        end = len(program) - 3 * undone
        swap = program[end - 3 : end]
        if (swap[:, KIND] != ADD).any():
            break
        (_, _, into_scratch), (_, first, _), (_, second, into_second) = swap.tolist()
        # After a swap, `second` equals TMP and `first` holds what `second` held before.
        for register, offset in ((second, scratch), (first, scratch - into_second)):
            if offsets[register] == UNSET:
                offsets[register] = offset % values
        scratch -= into_scratch
    return offsets


def _is_even_rearrangement(one: list[int], other: list[int]) -> bool:
    return sorted(one) == sorted(other) and is_even(one) == is_even(other)
