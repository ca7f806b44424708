"""Causal softmax attention with per-head QK norm and an output gate, with RoPE or no positions.

Shapes: B batch, H heads, T new tokens, S all tokens so far, K head width.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from statebench.models.kernels.operations import suits_fused_attention
from statebench.models.layers import RMSNorm
from statebench.models.mixer import Mixer, check_sizes

# A cache is kept in pages of at least this many tokens, so appending never copies all of it.
PAGE_TOKENS = 8192
# Up to this many queries read the pages where they lie; for more, joining them first is faster.
FEW_QUERIES = 96
# Queries that are not the whole sequence need a mask. In blocks, it is never S by S.
QUERY_BLOCK = 192


class Page(NamedTuple):
    keys: Tensor  # [B, H, tokens, K]
    values: Tensor


Cache = tuple[Page, ...]


class Attention(Mixer):
    """`rope_base=None` gives no positions. `rope_share` is the part of each head that rotates."""

    quadratic = True

    def __init__(
        self,
        width: int,
        *,
        heads: int,
        head_width: int,
        rope_base: float | None,
        rope_share: float = 1.0,
    ) -> None:
        super().__init__()
        check_sizes(heads=heads, head_width=head_width)
        self.heads, self.head_width, self.rope_base = heads, head_width, rope_base
        self.rotated_pairs = int(rope_share * head_width) // 2
        if rope_base is not None:
            if rope_base <= 0:
                raise ValueError(f"rope_base must be positive or null, not {rope_base}")
            if head_width % 2:
                raise ValueError(f"head_width must be even for RoPE, not {head_width}")
            if self.rotated_pairs < 1 or rope_share > 1:
                raise ValueError(f"rope_share must be at most 1 and cover a pair, not {rope_share}")
        self.query_and_gate = nn.Linear(width, 2 * heads * head_width, bias=False)
        self.key_and_value = nn.Linear(width, 2 * heads * head_width, bias=False)
        self.query_norm = RMSNorm(head_width)
        self.key_norm = RMSNorm(head_width)
        self.output = nn.Linear(heads * head_width, width, bias=False)

    def forward(self, x: Tensor, state: Cache | None = None) -> tuple[Tensor, Cache]:
        cache = self.absorb(x, state)
        return self.read(x, _positions(x, state), lambda queries: attend(queries, cache)), cache

    def forward_at(self, x: Tensor, state: Cache | None, pick: Tensor) -> tuple[Tensor, Cache]:
        """Attend only from the times at which some row of the batch is picked."""
        length = x.shape[1]
        # A GPU's causal kernel, and a CPU's when most times are picked, beats a masked one.
        if x.is_cuda or 2 * len(pick) > len(x) * length:
            return super().forward_at(x, state, pick)
        times, places = (pick % length).unique(return_inverse=True)
        cache, positions = self.absorb(x, state), _positions(x, state)[times]
        y = self.read(
            x[:, times], positions, lambda queries: attend_from(queries, positions, cache)
        )
        return y.flatten(0, 1).index_select(0, pick // length * len(times) + places), cache

    def absorb(self, x: Tensor, state: Cache | None = None) -> Cache:
        page = self.page_of(x, _positions(x, state))
        if state and _length(state[-1:]) < PAGE_TOKENS:
            return (*state[:-1], _join((state[-1], page)))
        return (*(state or ()), page)

    def state_size(self, tokens: int) -> int:
        return 2 * self.heads * self.head_width * tokens

    def page_of(self, x: Tensor, positions: Tensor) -> Page:
        keys, values = self.key_and_value(x).chunk(2, dim=-1)
        return Page(
            self._place(self.key_norm, keys, positions),
            rearrange(values, "b t (h k) -> b h t k", h=self.heads).contiguous(),
        )

    def read(self, x: Tensor, positions: Tensor, attention: Callable[[Tensor], Tensor]) -> Tensor:
        """The output, given the `attention` that maps queries [B, H, T, K] to what they read."""
        queries, gate = self.query_and_gate(x).chunk(2, dim=-1)
        heads = attention(self._place(self.query_norm, queries, positions))
        y: Tensor = self.output(rearrange(heads, "b h t k -> b t (h k)") * gate.sigmoid())
        return y

    def _place(self, norm: RMSNorm, x: Tensor, positions: Tensor) -> Tensor:
        """Split queries or keys into heads, normalise them and mark their positions."""
        heads: Tensor = norm(rearrange(x, "b t (h k) -> b h t k", h=self.heads).contiguous())
        if self.rope_base is None:
            return heads
        return rotate(heads, positions, self.rope_base, self.rotated_pairs)


def rotate(x: Tensor, positions: Tensor, base: float, pairs: int) -> Tensor:
    """RoPE on the first `pairs` pairs of channels of `x` [..., T, K] at `positions` [T]."""
    # Even fp32 is 0.02 radians off at position 400,000, so the angles are float64.
    exponents = torch.arange(pairs, dtype=torch.float64, device=x.device) / pairs
    angles = positions.double()[:, None] * base**-exponents
    angles = F.pad(angles, (0, x.shape[-1] // 2 - pairs))
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    points = torch.view_as_complex(wide.unflatten(-1, (-1, 2)))
    turns = torch.complex(angles.cos().to(wide.dtype), angles.sin().to(wide.dtype))
    return torch.view_as_real(points * turns).flatten(-2).to(x.dtype)


def attend(queries: Tensor, cache: Cache) -> Tensor:
    """Attention from the cache's last T positions, whose `queries` are [B, H, T, K]."""
    new, total = queries.shape[2], _length(cache)
    if new < total and new <= FEW_QUERIES:
        return _attend_by_page(queries, cache)
    page = _join(cache)
    if suits_fused_attention(queries, *page):
        from statebench.models.kernels.fused_attention import attention

        return attention(queries, *page)
    if new == total:
        return F.scaled_dot_product_attention(queries, *page, is_causal=True)
    return attend_from(queries, torch.arange(total - new, total, device=queries.device), (page,))


def attend_from(queries: Tensor, positions: Tensor, cache: Cache) -> Tensor:
    """Attention from any rising `positions` within the cache."""
    keys, values = _join(cache)
    size = QUERY_BLOCK * (8 if queries.is_cuda else 1)
    outputs = []
    for block, at in zip(queries.split(size, dim=2), positions.split(size), strict=True):
        start, end = int(at[0]), int(at[-1]) + 1
        mask = block.new_zeros(len(at), end)
        future = torch.arange(start, end, device=at.device) > at[:, None]
        mask[:, start:].masked_fill_(future, -torch.inf)
        outputs.append(
            F.scaled_dot_product_attention(block, keys[:, :, :end], values[:, :, :end], mask)
        )
    return torch.cat(outputs, dim=2)


def _attend_by_page(queries: Tensor, cache: Cache) -> Tensor:
    """Attend to each page alone, then weigh the pages by their shares of the softmax."""
    new = queries.shape[2]
    queries = queries * queries.shape[-1] ** -0.5
    outputs, log_masses = [], []
    for page in cache:
        scores = queries @ page.keys.mT
        scores = scores.to(torch.promote_types(scores.dtype, torch.float32))
        if page is cache[-1]:  # the new tokens are never split between pages
            future = torch.ones(new, new, dtype=torch.bool, device=scores.device).triu(1)
            scores[..., -new:].masked_fill_(future, -torch.inf)
        weights = scores.softmax(dim=-1)
        outputs.append(weights.to(page.values.dtype) @ page.values)
        # The log of the softmax's denominator, without a second pass of exponentials.
        log_masses.append(scores.amax(-1, keepdim=True) - weights.amax(-1, keepdim=True).log())
    shares = torch.stack(log_masses).softmax(dim=0)
    return (shares * torch.stack(outputs)).sum(dim=0).to(queries.dtype)


def _positions(x: Tensor, before: Cache | None) -> Tensor:
    return _length(before) + torch.arange(x.shape[1], device=x.device)


def _length(cache: Cache | None) -> int:
    return sum(page.keys.shape[2] for page in cache or ())


def _join(cache: Cache) -> Page:
    if len(cache) == 1:
        return cache[0]
    keys, values = zip(*cache, strict=True)
    return Page(torch.cat(keys, dim=2), torch.cat(values, dim=2))
