"""The `fla` back end: flash-linear-attention's Triton kernels.

Its functions do not agree on the order of their arguments, so every one is passed by name.
"""

import torch
from fla.ops.gated_delta_rule import chunk_gated_delta_rule, fused_recurrent_gated_delta_rule
from torch import Tensor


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
    """The output [B, T, H, V] in the dtype of `v`, and the final state in float32."""
    if torch.is_grad_enabled() and any(x.requires_grad for x in (q, k, v, g, beta, state)):
        # Its matrix products need q, k and v in one dtype.
        kernel, q, k = chunk_gated_delta_rule, q.to(v.dtype), k.to(v.dtype)
    else:
        # This kernel has no gradient, but it normalises and recurs in float32. The other rounds
        # the unit keys to 16 bits, and then a state can grow over many reflections.
        kernel = fused_recurrent_gated_delta_rule
    output, state = kernel(
        q=q.contiguous(),
        k=k.contiguous(),
        v=v.contiguous(),
        g=g.float().contiguous(),
        beta=beta.float().contiguous(),
        scale=scale,
        initial_state=state.contiguous(),
        output_final_state=True,
        use_qk_l2norm_in_kernel=normalize,
    )
    return output, state
