"""Small operations that have a fused CPU kernel, and the tools that such kernels are built with."""

from statebench.models.kernels.operations import causal_conv_silu, cross_entropy, rms_norm, swiglu

__all__ = ["causal_conv_silu", "cross_entropy", "rms_norm", "swiglu"]
