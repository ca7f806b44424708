"""Small operations that have a fused CPU kernel, each beside its plain PyTorch definition."""

from statebench.models.kernels.operations import causal_conv_silu, gated_rms_norm

__all__ = ["causal_conv_silu", "gated_rms_norm"]
