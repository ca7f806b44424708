"""M2RNN (arXiv:2603.14360): a matrix state that passes through a tanh, so it can correct drift.

    S <- f S + (1 - f) tanh(S W + k v^T);    output = S^T q

W starts as the identity. The rest is our choice: q, k and v come from a short convolution, f is a
sigmoid for each head, and the output is normalised and gated as in Gated DeltaNet.

Shapes: B batch, T time, H heads, K key width, V value width.
"""

import torch
from torch import Tensor, nn

from statebench.models.delta_mixer import NORM_EPSILON, DeltaState
from statebench.models.kernels import rms_norm
from statebench.models.kernels.launch import LANES
from statebench.models.layers import ShortConvolution
from statebench.models.mixer import Mixer, check_sizes


class M2RNN(Mixer):
    def __init__(
        self, width: int, *, heads: int, key_width: int, value_width: int, conv_size: int = 4
    ) -> None:
        super().__init__()
        check_sizes(heads=heads, key_width=key_width, value_width=value_width)
        self.shape = (heads, key_width, value_width)
        self.qkv_sizes = [heads * key_width, heads * key_width, heads * value_width]
        self.qkv = nn.Linear(width, sum(self.qkv_sizes), bias=False)
        self.convolution = ShortConvolution(sum(self.qkv_sizes), conv_size)
        self.keep = nn.Linear(width, heads)
        self.transition = nn.Parameter(torch.eye(value_width).repeat(heads, 1, 1))
        self.output_gate = nn.Linear(width, heads * value_width, bias=False)
        self.norm_weight = nn.Parameter(torch.ones(value_width))
        self.output = nn.Linear(heads * value_width, width, bias=False)

    def forward(self, x: Tensor, state: DeltaState | None = None) -> tuple[Tensor, DeltaState]:
        history, memory = state or (None, self.transition.new_zeros(len(x), *self.shape))
        qkv, history = self.convolution(self.qkv(x), history)
        # Outside autocast: errors in the state compound.
        with torch.autocast(x.device.type, enabled=False):
            parts = qkv.to(memory.dtype).split(self.qkv_sizes, dim=-1)
            q, k, v = (part.unflatten(-1, (self.shape[0], -1)) for part in parts)
            keep = self.keep(x.to(memory.dtype)).sigmoid()
            # A kernel cannot see whether gradients are off, and would keep states for them.
            transition = self.transition if torch.is_grad_enabled() else self.transition.detach()
            read, memory = scan(q, k, v, keep, transition, memory)
        gate = self.output_gate(x).view_as(read).to(read.dtype)
        y = rms_norm(read, self.norm_weight, NORM_EPSILON, gate)
        return self.output(y.flatten(2)), DeltaState(history, memory)

    def gate_weights(self) -> list[Tensor]:
        return [self.keep.weight]

    def state_size(self, tokens: int) -> int:
        heads, key_width, value_width = self.shape
        return heads * key_width * value_width + self.convolution.state_size

    def backend_name(self, device: torch.device) -> str:
        return "cpu" if _kernel_fits(device, self.transition.dtype, *self.shape[1:]) else "torch"


def _kernel_fits(device: torch.device, dtype: torch.dtype, keys: int, values: int) -> bool:
    return device.type == "cpu" and dtype == torch.float32 and values == LANES and keys % 8 == 0


def scan(*inputs: Tensor) -> tuple[Tensor, Tensor]:
    """`plain_scan`, on the fused kernel where that fits."""
    state = inputs[-1]
    if not _kernel_fits(state.device, state.dtype, *state.shape[-2:]):
        return plain_scan(*inputs)
    from statebench.models.kernels.fused_m2rnn import M2Scan

    apply = torch.compiler.disable(M2Scan.apply) if torch.compiler.is_compiling() else M2Scan.apply
    results: tuple[Tensor, Tensor] = apply(*inputs)
    return results


def plain_scan(
    q: Tensor, k: Tensor, v: Tensor, keep: Tensor, transition: Tensor, state: Tensor
) -> tuple[Tensor, Tensor]:
    """The output [B, T, H, V] and the last state [B, H, K, V]. `keep` is f, [B, T, H]."""
    outputs = []
    for query, key, value, f in zip(*(x.unbind(1) for x in (q, k, v, keep)), strict=True):
        new = (state @ transition + key[..., None] * value[..., None, :]).tanh()
        state = torch.lerp(new, state, f[..., None, None])
        outputs.append((query[..., None] * state).sum(-2))
    return torch.stack(outputs, dim=1), state
