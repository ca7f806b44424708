"""The closed vocabulary that models trained here read."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from statebench.tasks.errors import TaskError
from statebench.tasks.text import join_tokens, split_tokens

PAD = "<pad>"
PAD_ID = 0
_MISSING_SHOWN = 8


@dataclass(frozen=True)
class Vocabulary:
    """Tokens in the order of their ids. The first is padding."""

    tokens: tuple[str, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "tokens", tuple(self.tokens))
        if not all(isinstance(token, str) for token in self.tokens):
            raise TaskError("vocabulary must hold only strings")
        if self.tokens[:1] != (PAD,) or len(self._ids) != len(self.tokens):
            raise TaskError(f"vocabulary must start with {PAD} and hold each token once")

    def __len__(self) -> int:
        return len(self.tokens)

    def __contains__(self, token: str) -> bool:
        return token in self._ids

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {token: i for i, token in enumerate(self.tokens)}

    def ids(self, tokens: Iterable[str]) -> NDArray[np.int32]:
        tokens = list(tokens)
        if missing := list(dict.fromkeys(token for token in tokens if token not in self._ids)):
            shown = ", ".join(map(repr, missing[:_MISSING_SHOWN]))
            more = len(missing) - _MISSING_SHOWN
            raise TaskError(
                f"the vocabulary has no token for {shown}"
                + (f" and {more} more" if more > 0 else "")
            )
        return np.array([self._ids[token] for token in tokens], np.int32)

    def encode(self, text: str) -> NDArray[np.int32]:
        return self.ids(split_tokens(text))

    def decode(self, ids: ArrayLike) -> str:
        """The text of a sequence of ids, without its padding."""
        return join_tokens(self.tokens[i] for i in np.asarray(ids).tolist() if i != PAD_ID)
