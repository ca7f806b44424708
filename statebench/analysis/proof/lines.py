"""All that a task can say, as far as a model that sees a few tokens at a time can tell.

Before the query, any line may follow any other here, which allows more programs than the generator
makes. But `general` ends on a whole swap, and the query begins with the first variable.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from statebench.analysis.proof import Undecided
from statebench.tasks.examples import Tokens
from statebench.tasks.swaps import SwapProblem
from statebench.tasks.swaps.levels import statement_kinds
from statebench.tasks.swaps.lines import HARD, QUERY, Lines
from statebench.tasks.swaps.programs import ADD, COPY, OPERAND, TARGET, TMP
from statebench.tasks.swaps.rendering import render

#: Stands in a context where the text has not begun.
NOTHING = -1
#: Pairs of a context and a line of one kind, beyond which the proof would take minutes.
MOST_PAIRS = 1_000_000


@dataclass(frozen=True)
class LineKind:
    kind: int
    lines: Lines  # [N, 3]
    tokens: Tokens  # [N, L]
    contexts: Tokens  # [C, W - 1]: what can come just before
    is_possible: NDArray[np.bool_]  # [C, N], or [1, N] if the context makes no difference


def line_kinds(problem: SwapProblem, window: int, *, every_context: bool = True) -> list[LineKind]:
    """The assignments, any filler, and last the query. Without `every_context`, each has one."""
    filler = [kind for kind in np.flatnonzero(problem.phrasebook.widths).tolist() if kind > QUERY]
    kinds = [*statement_kinds(problem.task, problem.level), *filler, QUERY]
    lines = [_every_line(problem, kind) for kind in kinds]
    tokens = [render(each, problem.phrasebook).reshape(len(each), -1) for each in lines]
    start = np.full((1, window - 1), NOTHING, np.int32)
    text = np.tile(tokens[0][-1:], window)
    contexts = [text[:, text.size - start.size :]] * len(kinds)
    is_possible = [np.ones((1, len(each)), np.bool_) for each in lines]
    if every_context and window > 1:
        anywhere = _endings(start, tokens[:-1])
        later = anywhere[1:]  # a line that reads a register cannot be the first
        contexts = [later if kind in (COPY, ADD) else anywhere for kind in kinds[:-1]]
        last = later
        if COPY in kinds:
            closing = tokens[kinds.index(COPY)][lines[kinds.index(COPY)][:, OPERAND] == TMP]
            last = joined(later, closing, window - 1)[0]
        asks_first = lines[-1][:, TARGET] == 0
        answered = _endings(joined(last, tokens[-1][asks_first], window - 1)[0], tokens[-1:])
        contexts.append(np.concatenate([last, answered]))
        is_possible[-1] = asks_first == (np.arange(len(contexts[-1])) < len(last))[:, None]
    return list(map(LineKind, kinds, lines, tokens, contexts, is_possible))


def _every_line(problem: SwapProblem, kind: int) -> Lines:
    registers = range(TMP, problem.registers - 1)
    if kind in (COPY, HARD + COPY):
        pairs = [(one, other) for one, other in product(registers, repeat=2) if one != other]
    else:
        targets = range(1) if QUERY < kind < HARD else registers
        pairs = list(product(targets, range(problem.task.values)))
    return np.array([(kind, *pair) for pair in pairs], np.int32)


def _endings(found: Tokens, kinds: list[Tokens]) -> Tokens:
    """`found`, and how the text can end after any number of further lines, in sorted order."""
    kept = found.shape[1]
    while True:
        if len(found) * max(map(len, kinds)) > MOST_PAIRS:
            raise Undecided(f"a window of {kept + 1} tokens has too many contents to list")
        endings = [joined(found, tokens, kept)[0] for tokens in kinds]
        grown = np.unique(np.concatenate([found, *endings]), axis=0)
        if len(grown) == len(found):
            return found
        found = grown


def joined(before: Tokens, after: Tokens, size: int) -> tuple[Tokens, Tokens]:
    """The last `size` tokens of each row of `before` followed by each of `after`, without repeats.

    Also which of them each pair gives, as [len(before), len(after)].
    """
    right, which_right = _distinct(after[:, -size:])
    left, which_left = _distinct(before[:, before.shape[1] - size + right.shape[1] :])
    rows = np.hstack([left.repeat(len(right), axis=0), np.tile(right, (len(left), 1))])
    return rows, which_left[:, None] * len(right) + which_right


def _distinct(rows: Tokens) -> tuple[Tokens, Tokens]:
    distinct, which = np.unique(rows, axis=0, return_inverse=True)
    return distinct, which.ravel().astype(np.int32)
