"""The `fla` back end: flash-linear-attention's Triton kernels.

Its functions do not agree on the order of their arguments, so every one is passed by name.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from fla.ops.gated_delta_rule import chunk_gated_delta_rule, fused_recurrent_gated_delta_rule
from torch import Tensor

import statebench.models.kernels.triton_launch  # noqa: F401
from statebench.models.delta_rule.fla_op import chunked_delta_rule
from statebench.models.delta_rule.reference import l2_normalize


def padded_value_width(key_width: int, value_width: int) -> int:
    """ptxas 12.8 miscompiles a backward kernel whose block of values is narrower than its keys'."""
    return max(value_width, min(1 << (key_width - 1).bit_length(), 128))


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
    g, beta = g.float(), beta.float()
    if not (torch.is_grad_enabled() and any(x.requires_grad for x in (q, k, v, g, beta, state))):
        # This kernel has no gradient, but it normalises and recurs in float32. The other rounds
        # the unit keys to 16 bits, and then a state can grow over many reflections.
        inputs = (q, k, v, g, beta, state)
        output, state = _call(fused_recurrent_gated_delta_rule, inputs, scale, normalize)
        return output, state

    width = v.shape[-1]
    if padding := padded_value_width(k.shape[-1], width) - width:  # columns do not interact
        v, state = F.pad(v, (0, padding)), F.pad(state, (0, padding))
    if torch.compiler.is_compiling() and normalize:
        q, k = l2_normalize(q.float()), l2_normalize(k.float())
    inputs = (q.to(v.dtype), k.to(v.dtype), v, g, beta, state)  # matrix products need one dtype
    if torch.compiler.is_compiling():
        output, state, *_ = chunked_delta_rule(*(x.contiguous() for x in inputs), scale)
    else:
        # Keeping each chunk's state spares the backward pass two kernels.
        kernel = partial(chunk_gated_delta_rule, disable_recompute=True)
        output, state = _call(kernel, inputs, scale, normalize)
    return (output[..., :width], state[..., :width]) if padding else (output, state)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _call(
    kernel: Callable[..., Any], inputs: tuple[Tensor, ...], scale: float, normalize: bool
) -> tuple[Tensor, Tensor]:
    names = ("q", "k", "v", "g", "beta", "initial_state")
    output, state = kernel(
        **{name: x.contiguous() for name, x in zip(names, inputs, strict=True)},
        scale=scale,
        output_final_state=True,
        use_qk_l2norm_in_kernel=normalize,
    )
    return output, state
