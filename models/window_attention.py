"""Attention to the latest tokens alone, so that its state and its cost a token are bounded.

Shapes: B batch, H heads, T new tokens, K head width.
"""

from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from statebench.models.attention import Attention, Page
from statebench.models.mixer import Mixer, check_sizes

#: Queries are taken in blocks of this many, each with only the keys that it can reach.
QUERY_BLOCK = 64


class Window(NamedTuple):
    page: Page  # of the tokens that a later one can still reach
    tokens: int  # read so far


class WindowAttention(Mixer):
    """`Attention` in which a token reads `window` tokens, its own included."""

    def __init__(self, width: int, *, window: int, **options: Any) -> None:
        super().__init__()
        check_sizes(window=window)
        self.window, self.attention = window, Attention(width, **options)

    def forward(self, x: Tensor, state: Window | None = None) -> tuple[Tensor, Window]:
        page, positions, state = self._extend(x, state)
        return self.attention.read(x, positions, partial(self._attend, page)), state

    def absorb(self, x: Tensor, state: Window | None = None) -> Window:
        return self._extend(x, state)[2]

    def state_size(self, tokens: int) -> int:
        return self.attention.state_size(min(tokens, self.window - 1))

    def _extend(self, x: Tensor, state: Window | None) -> tuple[Page, Tensor, Window]:
        """The keys and values that `x` can reach, its positions, and the state after it."""
        before = state.tokens if state else 0
        positions = before + torch.arange(x.shape[1], device=x.device)
        page = self.attention.page_of(x, positions)
        if state:
            page = Page(*(torch.cat(pair, dim=2) for pair in zip(state.page, page, strict=True)))
        dropped = max(page.keys.shape[2] - self.window + 1, 0)
        kept = Page(*(part[:, :, dropped:].clone() for part in page))
        return page, positions, Window(kept, before + x.shape[1])

    def _attend(self, page: Page, queries: Tensor) -> Tensor:
        outputs, end = [], page.keys.shape[2] - queries.shape[2]
        for block in queries.split(QUERY_BLOCK * (16 if queries.is_cuda else 1), dim=2):
            first, end = end, end + block.shape[2]
            start = max(first - self.window + 1, 0)
            reached = torch.arange(start, end, device=block.device)
            distance = reached[first - start :, None] - reached
            mask = (distance >= 0) & (distance < self.window)
            keys, values = (part[:, :, start:end] for part in page)
            outputs.append(F.scaled_dot_product_attention(block, keys, values, mask))
        return torch.cat(outputs, dim=2)
