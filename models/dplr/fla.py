"""The `fla` back end: flash-linear-attention's chunked Triton kernels."""

import torch.nn.functional as F
from fla.ops.generalized_delta_rule import chunk_dplr_delta_rule
from torch import Tensor

from statebench.models.delta_rule.fla import padded_value_width


def dplr(
    q: Tensor, k: Tensor, v: Tensor, a: Tensor, b: Tensor, gk: Tensor, state: Tensor, scale: float
) -> tuple[Tensor, Tensor]:
    """The output [B, T, H, V] in the dtype of `v`, and the final state in float32."""
    width = v.shape[-1]
    padding = (0, padded_value_width(k.shape[-1], width) - width)  # columns do not interact
    inputs = {"q": q, "k": k, "v": F.pad(v, padding), "a": a, "b": b}
    output, state = chunk_dplr_delta_rule(
        **{name: x.to(v.dtype) for name, x in inputs.items()},  # matrix products need one dtype
        gk=gk.float(),
        scale=scale,
        initial_state=F.pad(state, padding),
        output_final_state=True,
    )
    return output[..., :width], state[..., :width]
