"""The `cpu` back end: it lays tensors out for the Numba kernels and joins these to autograd."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from statebench.models.delta_rule.cpu import from_strips, to_strips
from statebench.models.dplr import cpu_kernels as kernels
from statebench.models.kernels.launch import LANES, dense


def dplr(
    q: Tensor, k: Tensor, v: Tensor, a: Tensor, b: Tensor, d: Tensor, state: Tensor, scale: float
) -> tuple[Tensor, Tensor]:
    """The output [B, T, H, V] and the final state, both in float32."""
    key_width, value_width = state.shape[-2:]
    inputs = [_in_whole_vectors(x.float()) for x in (q, k, v, a, b, d)]
    state = F.pad(state, (0, -value_width % LANES, 0, -key_width % LANES))
    training = torch.is_grad_enabled() and any(x.requires_grad for x in (*inputs, state))
    output, state = _Dplr.apply(state, float(scale), training, *inputs)  # type: ignore[no-untyped-call]
    return output[..., :value_width].contiguous(), state[..., :key_width, :value_width].contiguous()


def _in_whole_vectors(x: Tensor) -> Tensor:
    """Zeros fill the last vector, and change no result."""
    return F.pad(x, (0, extra)) if (extra := -x.shape[-1] % LANES) else dense(x)


class _Dplr(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, state: Tensor, scale: float, training: bool, *inputs: Tensor
    ) -> tuple[Tensor, Tensor]:
        v = inputs[2]
        batch, length, heads, value_width = v.shape
        strips, output = to_strips(state), v.new_empty(v.shape)
        remembered = length if training else 0
        checkpoints = v.new_empty(batch, heads, -(-remembered // kernels.CHUNK), *strips.shape[2:])
        recalls = v.new_empty(batch, remembered, heads, value_width)
        kernels.forward(batch * heads, *inputs, scale, strips, output, checkpoints, recalls)
        ctx.save_for_backward(*inputs, checkpoints, recalls)
        ctx.scale = scale
        return output, from_strips(strips)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor, d_state: Tensor) -> tuple[Tensor | None, ...]:
        *inputs, checkpoints, recalls = ctx.saved_tensors
        d_columns = d_state.mT.clone(memory_format=torch.contiguous_format)
        gradients = [x.new_empty(x.shape) for x in inputs]
        kept = (*inputs, ctx.scale, checkpoints, recalls)
        jobs = len(d_state) * d_state.shape[1]
        kernels.backward(jobs, *kept, dense(d_output), d_columns, *gradients)
        return d_columns.mT, None, None, *gradients
