"""A program with what is asked of it and its five options, and solvers that track no state."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.examples import Guess
from statebench.tasks.growing.programs import (
    ADD,
    CONSTANT,
    COPY,
    DECLARE,
    KIND,
    OPERAND,
    QUESTION,
    RETIRE,
    SET_IF_UNSET,
    TARGET,
    TMP,
    GrowingRules,
    Program,
    Variables,
    candidates,
    some_of,
)
from statebench.tasks.growing.task import OPTION_COUNT
from statebench.tasks.streams import below, open_stream

#: Draws after which the other variables count as having no new option to give.
_ATTEMPTS = 100


@dataclass(frozen=True, eq=False)
class GrowingQuestion:
    program: Program
    named: int
    asked: Variables
    options: NDArray[np.int64]  # [5, asked]
    correct_option: int


def make_question(rules: GrowingRules, key: int, program: Program, named: int) -> GrowingQuestion:
    """A wrong option is the right answer to another draw of the question, so it looks alike."""
    pool, values, count = candidates(program, named, rules.asked)
    stream = open_stream(key, QUESTION)
    asked = some_of(stream, pool, count)
    found, attempts = {tuple(values[asked].tolist()): None}, 0
    while len(found) < OPTION_COUNT:
        attempts += 1
        if attempts <= _ATTEMPTS:
            found[tuple(values[some_of(stream, pool, count)].tolist())] = None
        else:
            found[tuple(below(stream, rules.values) for _ in asked)] = None
    answer, *options = found
    options.insert(correct := below(stream, OPTION_COUNT), answer)
    return GrowingQuestion(program, named, asked, np.array(options), correct)


def shortcuts(question: GrowingQuestion, values: int) -> dict[str, Guess]:
    """`declared` solves r_trivial and `last_constant` aperiodic, as those levels mean them to."""
    program, kinds = question.program, question.program[:, KIND]
    is_declaration = kinds == DECLARE
    is_constant = np.isin(kinds, (DECLARE, CONSTANT, SET_IF_UNSET))
    assignments_left = np.cumsum(~np.isin(kinds, (DECLARE, RETIRE))[::-1])[::-1]

    declared = np.zeros(question.named + 1, np.int64)
    declared[program[is_declaration, TARGET]] = program[is_declaration, OPERAND]
    written = [
        program[is_constant & (program[:, TARGET] == each), OPERAND] for each in question.asked
    ]
    guesses = {
        "declared": declared[question.asked],
        "last_constant": np.array([each[-1] for each in written]),
        "most_frequent": np.array([np.bincount(each).argmax() for each in written]),
    }
    for window in (8, 64):
        replayed = _replayed(program[assignments_left <= window], declared, values)
        guesses[f"replay_last_{window}"] = replayed[question.asked]
    for hops in (1, 4):
        traced = [_traced(program, each, hops, declared, values) for each in question.asked]
        guesses[f"last_{hops}_hops"] = np.array(traced)
    return {name: _backing(guess, question) for name, guess in guesses.items()}


def _traced(program: Program, variable: int, hops: int, declared: Variables, values: int) -> int:
    """Follow a value back through a few lookups, as attention can, and then take the declaration.

    This does well where a program is too short to move each of its live variables often.
    """
    end, added = len(program), 0
    while hops:
        end = int(np.flatnonzero(program[:end, TARGET] == variable)[-1])
        kind, _, operand, _ = program[end].tolist()
        if kind == COPY:
            variable = operand
        elif kind == ADD:
            added += operand
        else:
            break
        hops -= variable != TMP
    return int(declared[variable] + added) % values


def _replayed(lines: Program, start: Variables, values: int) -> Variables:
    state = start.copy()
    for kind, target, operand, _ in lines.tolist():
        if kind == COPY:
            state[target] = state[operand]
        elif kind == ADD:
            state[target] = (state[target] + operand) % values
        elif kind == CONSTANT:
            state[target] = operand
    return state


def _backing(guess: Variables, question: GrowingQuestion) -> Guess:
    """It picks the option that agrees with `guess` in most places."""
    agreement = (question.options == guess).sum(axis=1)
    is_top, correct = agreement == agreement.max(), question.correct_option
    gold = tuple(map(str, question.options[correct]))
    return Guess(len(guess), gold, tuple(map(str, guess)), float(is_top[correct] / is_top.sum()))
