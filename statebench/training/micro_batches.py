"""Cutting a step's programs into micro-batches that fit in memory and hold little padding."""

import numpy as np
from numpy.typing import NDArray

#: A micro-batch ends early once this share of it would be padding, unless that is negligible.
MOST_PADDING = 0.05
#: As a share of a full micro-batch. One more of them costs more time than so much padding.
NEGLIGIBLE_PADDING = 1 / 16

Rows = NDArray[np.intp]


def cut(lengths: NDArray[np.int64], capacity: int, rank: int, processes: int) -> list[Rows]:
    """The rows of each of one process's micro-batches, given the tokens in every row of the step.

    Rows are sorted by length, and each process takes a stretch with an equal share of the tokens.
    """
    order = np.argsort(-lengths, kind="stable")
    middles = np.cumsum(lengths[order]) - lengths[order] / 2
    ours = order[(middles * processes // lengths.sum()) == rank]
    micro_batches = []
    while len(ours):
        padded = lengths[ours[0]] * np.arange(1, len(ours) + 1)
        padding = padded - np.cumsum(lengths[ours])
        is_tight = padding <= np.maximum(MOST_PADDING * padded, NEGLIGIBLE_PADDING * capacity)
        rows = max(1, int(((padded <= capacity) & is_tight).cumprod().sum()))
        micro_batches.append(ours[:rows])
        ours = ours[rows:]
    return micro_batches
