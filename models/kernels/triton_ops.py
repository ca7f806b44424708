"""flash-linear-attention's fused convolution and gated norm, with our arguments."""

import torch.nn.functional as F
from fla.modules.causal_conv1d import causal_conv1d
from fla.modules.norm.fused_norm_gate import rms_norm_gated
from torch import Tensor

import statebench.models.kernels.triton_launch  # noqa: F401


def causal_conv_silu(x: Tensor, history: Tensor, weight: Tensor) -> Tensor:
    # Its state has a column for each tap, and the oldest is never read.
    state = F.pad(history.to(x.dtype).mT, (1, 0))
    y: Tensor = causal_conv1d(x, weight.T, initial_state=state, activation="silu")[0]
    return y


def gated_rms_norm(x: Tensor, weight: Tensor, epsilon: float, gate: Tensor) -> Tensor:
    y: Tensor = rms_norm_gated(x, gate.to(x.dtype), weight, None, eps=epsilon)
    return y
