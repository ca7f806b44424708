"""Our network as one would build it from transformers and plain PyTorch, with the same weights."""

import copy
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn
from transformers import DynamicCache, Qwen3NextConfig
from transformers.models.qwen3_next import modeling_qwen3_next as qwen

from statebench.models import delta_mixer, layers
from statebench.models.backbone import Backbone
from statebench.models.gated_deltanet import GatedDeltaNet
from statebench.models.kernels.operations import plain_swiglu
from statebench.models.mixer import Mixer


def peer_of(model: Backbone) -> Backbone:
    """A copy of `model` that runs none of our kernels."""
    peer = copy.deepcopy(model)
    for parent in list(peer.modules()):
        for name, child in parent.named_children():
            if isinstance(child, GatedDeltaNet):
                setattr(parent, name, QwenMixer(child))
            elif isinstance(child, layers.FeedForward):
                setattr(parent, name, PlainFeedForward(child))
            elif isinstance(child, layers.RMSNorm):
                norm = nn.RMSNorm(len(child.weight), layers.NORM_EPSILON)
                norm.weight = child.weight
                setattr(parent, name, norm)
    return peer


class PlainFeedForward(nn.Module):
    def __init__(self, ours: layers.FeedForward) -> None:
        super().__init__()
        self.gate_and_up, self.down = ours.gate_and_up, ours.down

    def forward(self, x: Tensor) -> Any:
        return self.down(plain_swiglu(self.gate_and_up(x)))


class QwenMixer(Mixer):
    """Qwen3-Next's Gated DeltaNet layer. It carries a state only when no gradient is needed."""

    def __init__(self, ours: GatedDeltaNet) -> None:
        super().__init__()
        self.config = Qwen3NextConfig(
            hidden_size=ours.qkv.in_features,
            num_hidden_layers=1,
            layer_types=["linear_attention"],
            linear_num_key_heads=ours.heads,
            linear_num_value_heads=ours.heads,
            linear_key_head_dim=ours.key_width,
            linear_value_head_dim=ours.value_width,
            linear_conv_kernel_dim=len(ours.conv_weight),
            rms_norm_eps=delta_mixer.NORM_EPSILON,
        )
        self.layer = qwen.Qwen3NextGatedDeltaNet(self.config, layer_idx=0)
        self.layer.load_state_dict(_qwen_weights(ours))
        # Its beta is always a plain sigmoid, so we stretch it on its way into the recurrence.
        self.recurrences: dict[str, Any] = {
            name: _with_beta_times(ours.beta_max, getattr(qwen, name))
            for name in ("torch_chunk_gated_delta_rule", "torch_recurrent_gated_delta_rule")
        }

    def forward(self, x: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        if not torch.is_grad_enabled():  # the layer changes its cache in place
            state = DynamicCache(config=self.config) if state is None else copy.deepcopy(state)
        with patch.multiple(qwen, **self.recurrences):
            return self.layer(x, state), state


def _with_beta_times(factor: float, recurrence: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *tensors, beta, **options: recurrence(*tensors, beta=factor * beta, **options)


def _qwen_weights(ours: GatedDeltaNet) -> dict[str, Tensor]:
    def head_by_head(*matrices: Tensor) -> Tensor:
        rows = [matrix.unflatten(0, (ours.heads, -1)) for matrix in matrices]
        return torch.cat(rows, dim=1).flatten(0, 1)

    decay, beta = ours.decay_and_beta.weight.chunk(2)
    q, k, v = ours.qkv.weight.split(ours.qkv_sizes)
    return {
        "in_proj_qkvz.weight": head_by_head(q, k, v, ours.output_gate.weight),
        "in_proj_ba.weight": head_by_head(beta, decay),
        "conv1d.weight": ours.conv_weight.T[:, None],
        "A_log": ours.A_log,
        "dt_bias": ours.dt_bias,
        "norm.weight": ours.norm_weight,
        "out_proj.weight": ours.output.weight,
    }
