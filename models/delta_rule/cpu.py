"""The `cpu` back end: it lays tensors out for the Numba kernels and joins these to autograd."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import once_differentiable

from statebench.models.delta_rule import cpu_kernels
from statebench.models.kernels.launch import LANES, dense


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
    """The output [B, T, H, V] and the final state, both in float32."""
    q, k, v, g, beta = (x.float() for x in (q, k, v, g, beta))
    key_width, value_width = state.shape[-2:]
    extra_keys, extra_values = -key_width % LANES, -value_width % LANES
    if extra_keys or extra_values:  # zeros fill the last vector and change no result
        q, k, v = F.pad(q, (0, extra_keys)), F.pad(k, (0, extra_keys)), F.pad(v, (0, extra_values))
        state = F.pad(state, (0, extra_values, 0, extra_keys))
    inputs = (dense(q), dense(k), dense(v), g, beta, state)
    training = torch.is_grad_enabled() and any(x.requires_grad for x in inputs)
    options = (float(scale), bool(normalize), training)
    output, state = _DeltaRule.apply(*inputs, *options)  # type: ignore[no-untyped-call]
    if extra_keys or extra_values:
        return output[..., :value_width].contiguous(), state[
            ..., :key_width, :value_width
        ].contiguous()
    return output, state


class _DeltaRule(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, q: Tensor, k: Tensor, v: Tensor, g: Tensor, beta: Tensor, state: Tensor,
        scale: float, normalize: bool, training: bool,
    ) -> tuple[Tensor, Tensor]:  # fmt: skip
        batch, length, heads, _ = v.shape
        decay, strips, output = g.exp(), to_strips(state), v.new_empty(v.shape)
        chunks = -(-length // cpu_kernels.CHUNK) if training else 0
        checkpoints = v.new_empty(batch, heads, chunks, *strips.shape[2:])
        errors = v.new_empty(*checkpoints.shape[:4], cpu_kernels.CHUNK, LANES)
        cpu_kernels.forward(
            batch * heads, q, k, v, decay, beta, scale, normalize, strips, output, checkpoints,
            errors,
        )  # fmt: skip
        ctx.save_for_backward(q, k, decay, beta, checkpoints, errors)
        ctx.options = scale, normalize
        return output, from_strips(strips)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_output: Tensor, d_state: Tensor) -> tuple[Tensor | None, ...]:
        q, k, decay, beta, checkpoints, errors = ctx.saved_tensors
        batch, length, heads = beta.shape
        d_strips = to_strips(d_state)
        d_q, d_k, d_v = (x.new_empty(x.shape) for x in (q, k, d_output))
        d_g, d_beta = beta.new_empty(2, batch, length, heads)
        cpu_kernels.backward(
            batch * heads, q, k, decay, beta, *ctx.options, checkpoints, errors, dense(d_output),
            d_strips, d_q, d_k, d_v, d_g, d_beta,
        )  # fmt: skip
        return d_q, d_k, d_v, d_g, d_beta, from_strips(d_strips), None, None, None


def to_strips(state: Tensor) -> Tensor:
    """A copy of [B, H, K, V] as [B, H, V / 16, K, 16], for a kernel to overwrite."""
    strips: Tensor = state.unflatten(-1, (-1, LANES)).transpose(2, 3)
    return strips.clone(memory_format=torch.contiguous_format)


def from_strips(strips: Tensor) -> Tensor:
    return strips.transpose(2, 3).flatten(-2)
