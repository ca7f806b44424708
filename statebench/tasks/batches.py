"""Examples side by side, with their labels, as training reads them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.vocabulary import PAD_ID


class Batch(NamedTuple):
    """B examples, padded on the right to T tokens and to S statements that have dense labels."""

    tokens: NDArray[np.int64]  # [B, T] the prompt, then the query with the right answers
    prompt_lengths: NDArray[np.int64]  # [B]
    lengths: NDArray[np.int64]  # [B] prompt plus query
    answer_mask: NDArray[np.bool_]  # [B, T] true at the values in the query
    statement_ends: NDArray[np.int64]  # [B, S] position of each statement's last token, or -1
    written: NDArray[np.int64]  # [B, S] token of the value that it wrote, or -1
    states: NDArray[np.int64]  # [B, S, registers] the number of every value then, or -1

    @classmethod
    def blank(cls, rows: int, tokens: int, statements: int, registers: int) -> "Batch":
        return cls(
            tokens=np.full((rows, tokens), PAD_ID, np.int64),
            prompt_lengths=np.zeros(rows, np.int64),
            lengths=np.zeros(rows, np.int64),
            answer_mask=np.zeros((rows, tokens), np.bool_),
            statement_ends=np.full((rows, statements), -1, np.int64),
            written=np.full((rows, statements), -1, np.int64),
            states=np.full((rows, statements, registers), -1, np.int64),
        )
