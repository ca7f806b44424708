import torch
import torch.nn.functional as F
from torch import Tensor


def causal_conv_silu(x: Tensor, history: Tensor, weight: Tensor) -> Tensor:
    """SiLU of a depthwise convolution of `x` [B, T, C] with `weight` [W, C], oldest tap first."""
    padded = torch.cat([history, x], dim=1)
    taps = (padded[:, tap : tap + x.shape[1]] * weight[tap] for tap in range(len(weight)))
    return F.silu(sum(taps)).to(x.dtype)


def gated_rms_norm(x: Tensor, gate: Tensor, weight: Tensor, epsilon: float) -> Tensor:
    """RMS normalisation over the last axis, times SiLU of `gate`."""
    normed = F.rms_norm(x.to(weight.dtype), weight.shape, weight, epsilon)
    return (normed * F.silu(gate.to(weight.dtype))).to(x.dtype)
