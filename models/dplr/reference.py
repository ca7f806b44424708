"""The recurrence as a plain loop over tokens: the definition that the other back ends must meet."""

import torch
from torch import Tensor


def dplr(
    q: Tensor, k: Tensor, v: Tensor, a: Tensor, b: Tensor, d: Tensor, state: Tensor, scale: float
) -> tuple[Tensor, Tensor]:
    """The output [B, T, H, V] and the final state, both in the precision of `state`."""
    columns = (x.to(state.dtype)[..., None].unbind(1) for x in (q, k, a, b, d))
    rows = v.to(state.dtype)[..., None, :].unbind(1)
    outputs = []
    for query, key, read, write, kept, value in zip(*columns, rows, strict=True):
        recalled = (read * state).sum(-2, keepdim=True)
        state = kept * state + write * recalled + key * value
        outputs.append(scale * (query * state).sum(-2))
    return torch.stack(outputs, dim=1), state
