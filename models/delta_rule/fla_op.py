"""The chunked Triton kernels as one PyTorch operator, which `torch.compile` keeps in its graph.

Shapes: B batch, T time, N chunks, H heads, K key width, V value width.
"""

from typing import Any

import torch
from fla.ops.gated_delta_rule.chunk_bwd import chunk_gated_delta_rule_bwd
from fla.ops.gated_delta_rule.chunk_fwd import chunk_gated_delta_rule_fwd
from torch import Tensor

CHUNK = 64
#: What the backward pass takes over from the forward one, under the library's names.
KEPT = ("g", "A", "h", "w", "v_new")


@torch.library.custom_op("statebench::delta_rule", mutates_args=())
def chunked_delta_rule(
    q: Tensor, k: Tensor, v: Tensor, g: Tensor, beta: Tensor, state: Tensor, scale: float
) -> list[Tensor]:
    """The output, the final state and `KEPT`, from contiguous inputs."""
    sums, output, solved, final, _, _, states, w, v_new = chunk_gated_delta_rule_fwd(
        **{"q": q, "k": k, "v": v, "g": g, "beta": beta, "scale": scale},
        initial_state=state,
        output_final_state=True,
        chunk_size=CHUNK,
        disable_recompute=True,
    )
    return [output, final, sums, solved, states, w, v_new]


@chunked_delta_rule.register_fake
def _(
    q: Tensor, k: Tensor, v: Tensor, g: Tensor, beta: Tensor, state: Tensor, scale: float
) -> list[Tensor]:
    solved = k.new_empty(*g.shape, CHUNK)
    batch, time = k.shape[:2]  # `len` would fix the graph to one batch size
    states = k.new_empty(batch, (time + CHUNK - 1) // CHUNK, *state.shape[1:])  # [B, N, H, K, V]
    return [*map(torch.empty_like, (v, state, g)), solved, states, *map(torch.empty_like, (k, v))]


@torch.library.custom_op("statebench::delta_rule_backward", mutates_args=())
def _gradients(
    inputs: list[Tensor], kept: list[Tensor], d_output: Tensor, d_state: Tensor, scale: float
) -> list[Tensor]:
    q, k, v, _, beta, state = inputs
    d_q, d_k, d_v, d_beta, d_g, d_initial, *_ = chunk_gated_delta_rule_bwd(
        **{"q": q, "k": k, "v": v, "beta": beta, "scale": scale},
        **dict(zip(KEPT, kept, strict=True)),
        initial_state=state,
        do=d_output.contiguous(),
        dht=d_state.contiguous(),
        chunk_size=CHUNK,
    )
    gradients = (d_q, d_k, d_v, d_g, d_beta, d_initial)
    return [gradient.to(x.dtype) for gradient, x in zip(gradients, inputs, strict=True)]


@_gradients.register_fake
def _(
    inputs: list[Tensor], kept: list[Tensor], d_output: Tensor, d_state: Tensor, scale: float
) -> list[Tensor]:
    return [torch.empty_like(x) for x in inputs]


def _keep(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    ctx.save_for_backward(*inputs[:-1], *output[2:])
    ctx.scale = inputs[-1]


def _backward(ctx: Any, upstream: list[Tensor]) -> tuple[Tensor | None, ...]:
    saved, kept = list(ctx.saved_tensors), len(KEPT)
    return (*_gradients(saved[:-kept], saved[-kept:], upstream[0], upstream[1], ctx.scale), None)


chunked_delta_rule.register_autograd(_backward, setup_context=_keep)
