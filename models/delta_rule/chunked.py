"""The recurrence as matrix products over chunks of tokens, in PyTorch, for any device.

Token i adds k_i u_i^T to the state. Within a chunk that starts from state S, with d_ij the decay
from token j to token i and d_i the decay since the chunk began, the updates satisfy

    u_i + beta_i sum_{j<i} d_ij (k_i . k_j) u_j = beta_i (v_i - d_i S^T k_i).

That is a triangular system, linear in S, so all chunks solve it at once and only the hand-over of
the state is sequential. Shapes: N chunks of C tokens; the rest as in the package's docstring.
"""

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor

from statebench.models.delta_rule.reference import l2_normalize

CHUNK = 64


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
    length = q.shape[1]
    q, k, v, g, beta = (x.to(state.dtype) for x in (q, k, v, g[..., None], beta[..., None]))
    if normalize:
        q, k = l2_normalize(q), l2_normalize(k)
    q, k, v, g, beta = (_in_chunks(x, min(CHUNK, length)) for x in (scale * q, k, v, g, beta))

    decay = _pairwise_decay(g)  # [N, B, H, C, C]
    since_start = g.cumsum(-2).exp()  # [N, B, H, C, 1]
    until_end = decay[..., -1, :, None]

    # The solver takes the diagonal to be 1 and reads only what lies below it.
    solved = torch.linalg.solve_triangular(
        beta * decay * (k @ k.mT),
        beta * torch.cat([v, since_start * k], dim=-1),
        upper=False,
        unitriangular=True,
    )
    written, erased = solved.split([v.shape[-1], k.shape[-1]], dim=-1)

    starts, updates = [], []
    chunks = zip(written, erased, until_end * k, since_start[..., -1:, :], strict=True)
    for chunk_written, chunk_erased, decayed_keys, chunk_decay in chunks:
        starts.append(state)
        updates.append(chunk_written - chunk_erased @ state)
        state = chunk_decay * state + decayed_keys.mT @ updates[-1]

    output = (since_start * q) @ torch.stack(starts) + (decay * (q @ k.mT)) @ torch.stack(updates)
    return rearrange(output, "n b h c v -> b (n c) h v")[:, :length], state


def _in_chunks(x: Tensor, size: int) -> Tensor:
    """[B, T, H, D] as [N, B, H, C, D]. The padding has g = beta = 0, so it keeps the state."""
    padded = F.pad(x, (0, 0, 0, 0, 0, -x.shape[1] % size))
    return rearrange(padded, "b (n c) h d -> n b h c d", c=size).contiguous()


def _pairwise_decay(g: Tensor) -> Tensor:
    """exp(g[j+1] + ... + g[i]) at [i, j] for j <= i, and 0 above the diagonal."""
    # Each span has its own sum: a difference of two running sums loses digits after a strong decay.
    spans = g.expand(*g.shape[:-1], g.shape[-2]).tril(-1).cumsum(-2)
    return spans.exp().tril()
