"""Examples side by side, with their labels, as training reads them."""

from collections.abc import Sequence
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

    def with_registers(self, count: int) -> "Batch":
        """New columns of `states` go before the last, which is a scratch register's at any size."""
        absent = [-1] * (count - self.states.shape[2])
        states = np.insert(self.states, absent, -1, 2) if absent else self.states
        return self._replace(states=states[..., :count])

    def trimmed(self) -> "Batch":
        """Without the tokens that are padding in every row."""
        longest = self.lengths.max()
        return self._replace(
            tokens=np.ascontiguousarray(self.tokens[:, :longest]),
            answer_mask=np.ascontiguousarray(self.answer_mask[:, :longest]),
        )


def gather(batches: Sequence[Batch], rows: NDArray[np.intp]) -> Batch:
    """One batch of `rows`, which count through all of `batches`."""
    starts = np.cumsum([0, *(len(batch.lengths) for batch in batches)])
    parts = [
        Batch(*(field[within] for field in batch))
        for batch, start, end in zip(batches, starts, starts[1:], strict=False)
        if len(within := rows[(start <= rows) & (rows < end)] - start)
    ]
    tokens = max(part.lengths.max() for part in parts)
    statements = max(part.written.shape[1] for part in parts)
    joined, start = Batch.blank(len(rows), tokens, statements, parts[0].states.shape[2]), 0
    for part in parts:
        for ours, theirs in zip(joined, part, strict=True):
            shared = tuple(map(slice, np.minimum(ours.shape, theirs.shape)))
            ours[start:][shared] = theirs[shared]
        start += len(part.lengths)
    return joined
