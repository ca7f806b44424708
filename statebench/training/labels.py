"""What each kind of supervision asks of the model, and where. Labels never enter the input.

For `a <- 3; b <- a; a ?= 3; b ?= 3;` the terms of the loss are:

    answer    after each `?=`, the value
    syntax    the query's other tokens, which `choice` also scores
    written   at each statement's `;`, the value that it wrote
    state     at each statement's `;`, every register, through a head used only in training
    all       at every token, the next one
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from statebench.config.settings import Supervision
from statebench.tasks import Batch

#: The weight in the loss of each term's mean. Syntax is easy, and must not drown the answers.
TERMS: dict[Supervision, dict[str, float]] = {
    "answer": {"answer": 1.0, "syntax": 0.1},
    "scratchpad": {"answer": 1.0, "syntax": 0.1},  # its values are among the answers
    "written": {"answer": 1.0, "syntax": 0.1, "written": 1.0},
    "state": {"answer": 1.0, "syntax": 0.1, "state": 1.0},
    "all": {"answer": 0.0, "all": 1.0},  # answers are picked out only to measure accuracy
}
NO_LABEL = -1

Integers = NDArray[np.integer]


@dataclass(frozen=True)
class Labelled:
    tokens: Tensor  # [batch, time]
    #: Flat positions in `tokens` that carry a label, term after term.
    positions: Tensor
    #: For each term, its labels at its stretch of `positions`.
    targets: dict[str, Tensor]
    #: For each term, the number of labels.
    counts: dict[str, int]
    #: The number of tokens, without padding.
    size: int

    def map(self, move: Callable[[Tensor], Tensor]) -> "Labelled":
        targets = {term: move(labels) for term, labels in self.targets.items()}
        return Labelled(move(self.tokens), move(self.positions), targets, self.counts, self.size)


def label(batch: Batch, supervision: Supervision) -> Labelled:
    terms = {term: _term(batch, term) for term in TERMS[supervision]}
    return Labelled(
        tokens=torch.as_tensor(batch.tokens),
        positions=torch.as_tensor(np.concatenate([where for where, _ in terms.values()])).long(),
        targets={term: torch.as_tensor(labels).long() for term, (_, labels) in terms.items()},
        counts={term: int((labels != NO_LABEL).sum()) for term, (_, labels) in terms.items()},
        size=int(batch.lengths.sum()),
    )


def _term(batch: Batch, term: str) -> tuple[Integers, Integers]:
    """A term's flat positions and its labels there."""
    rows, width = batch.tokens.shape
    if term in ("written", "state"):
        real = batch.statement_ends >= 0
        ends = batch.statement_ends + width * np.arange(rows)[:, None]
        return ends[real], (batch.written if term == "written" else batch.states)[real]

    column = np.arange(width)
    predicted = (column > 0) & (column < batch.lengths[:, None])
    if term == "answer":
        predicted = batch.answer_mask
    elif term == "syntax":  # nothing announces the query, so its first token is left out
        predicted &= (column > batch.prompt_lengths[:, None]) & ~batch.answer_mask
    return np.flatnonzero(predicted) - 1, batch.tokens[predicted]
