"""The recurrence as a plain loop over tokens: the definition that the other back ends must meet."""

import torch
from torch import Tensor

L2_EPSILON = 1e-6


def l2_normalize(x: Tensor) -> Tensor:
    """Unit length, with the epsilon under the root as in flash-linear-attention."""
    return x * torch.rsqrt(x.square().sum(-1, keepdim=True) + L2_EPSILON)


def delta_rule(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor,
    state: Tensor,
    scale: float,
    normalize: bool,
) -> tuple[Tensor, Tensor]:
    """The output [B, T, H, V] and the final state, both in the precision of `state`."""
    q, k, v, g, beta = (x.to(state.dtype) for x in (q, k, v, g, beta))
    if normalize:
        q, k = l2_normalize(q), l2_normalize(k)
    outputs = []
    for t in range(q.shape[1]):
        state = g[:, t, :, None, None].exp() * state
        recalled = (k[:, t, :, :, None] * state).sum(-2)
        update = beta[:, t, :, None] * (v[:, t] - recalled)
        state = state + k[:, t, :, :, None] * update[:, :, None, :]
        outputs.append(scale * (q[:, t, :, :, None] * state).sum(-2))
    return torch.stack(outputs, dim=1), state


def as_dplr(inputs: list[Tensor], normalize: bool) -> tuple[Tensor, ...]:
    """From q, k, v, g and beta, the q, k, v, a, b and diagonal of the same steps in `dplr`."""
    q, k, v, g, beta = inputs
    if normalize:
        q, k = l2_normalize(q), l2_normalize(k)
    decay, beta = g.exp()[..., None], beta[..., None]
    return q, k, beta * v, -beta * decay * k, k, decay.expand_as(k)
