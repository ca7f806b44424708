"""Each operation in plain PyTorch, and the function that prefers its fused kernel where it fits.

The kernels are imported at their first use, since Numba and Triton are slow to import.
`triton=True` asks for flash-linear-attention's kernel.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from statebench.models.kernels.launch import LANES


def causal_conv_silu(x: Tensor, history: Tensor, weight: Tensor, *, triton: bool = False) -> Tensor:
    """SiLU of a depthwise convolution along the time axis of `x` [batch, time, channels].

    `weight` is [taps, channels], oldest tap first. `history` [batch, taps - 1, channels] holds the
    inputs that came before `x`.
    """
    expected = (len(x), len(weight) - 1, weight.shape[1])
    if x.ndim != 3 or x.shape[2] != weight.shape[1] or history.shape != expected:
        raise ValueError(
            f"an input {list(x.shape)} and a history {list(history.shape)} "
            f"do not fit a convolution of {list(weight.shape)}"
        )
    if triton and _launchable(x):
        from statebench.models.kernels import triton_ops

        return triton_ops.causal_conv_silu(x, history, weight)
    if not _fusable(x.shape[-1], x, history, weight):
        return plain_causal_conv_silu(x, history, weight)
    from statebench.models.kernels.fused_conv import CausalConvSilu

    y: Tensor = CausalConvSilu.apply(x, history, weight)  # type: ignore[no-untyped-call]
    return y


def plain_causal_conv_silu(x: Tensor, history: Tensor, weight: Tensor) -> Tensor:
    padded = torch.cat([history, x], dim=1)
    if torch.compiler.is_compiling():  # it fuses a sum of shifts, and not a convolution
        shifts = [padded[:, at : at + x.shape[1]] * tap for at, tap in enumerate(weight.unbind())]
        return F.silu(sum(shifts[1:], shifts[0])).to(x.dtype)
    convolved = F.conv1d(padded.mT, weight.T[:, None], groups=x.shape[-1])
    return F.silu(convolved).mT.contiguous()


def rms_norm(
    x: Tensor, weight: Tensor, epsilon: float, gate: Tensor | None = None, *, triton: bool = False
) -> Tensor:
    """Root-mean-square normalisation of the last axis, times SiLU of `gate` if there is one."""
    if weight.shape != x.shape[-1:]:
        raise ValueError(f"a weight {list(weight.shape)} does not fit an input {list(x.shape)}")
    if gate is not None and gate.shape != x.shape:
        raise ValueError(f"a gate {list(gate.shape)} does not fit an input {list(x.shape)}")
    if triton and gate is not None and _launchable(x):
        from statebench.models.kernels import triton_ops

        return triton_ops.gated_rms_norm(x, weight, epsilon, gate)
    if not _fusable(x.shape[-1], x, weight, x if gate is None else gate):
        return plain_rms_norm(x, weight, epsilon, gate)
    from statebench.models.kernels.fused_norm import RmsNorm

    y: Tensor = RmsNorm.apply(x, weight, epsilon, gate)  # type: ignore[no-untyped-call]
    return y


def plain_rms_norm(x: Tensor, weight: Tensor, epsilon: float, gate: Tensor | None = None) -> Tensor:
    precision = torch.promote_types(x.dtype, torch.float32)
    y = F.rms_norm(x.to(precision), weight.shape, weight.to(precision), epsilon)
    if gate is not None:
        y = y * F.silu(gate.to(precision))
    return y.to(x.dtype)


def swiglu(x: Tensor) -> Tensor:
    """SiLU of the first half of the last axis, times the second half."""
    if x.shape[-1] % 2:
        raise ValueError(f"the last axis of {list(x.shape)} does not split in half")
    if x.shape[-1] < 2 * LANES or not _fusable(LANES, x):
        return plain_swiglu(x)
    from statebench.models.kernels.fused_swiglu import Swiglu

    y: Tensor = Swiglu.apply(x)  # type: ignore[no-untyped-call]
    return y


def plain_swiglu(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, dim=-1)
    return F.silu(gate) * up


def cross_entropy(logits: Tensor, labels: Tensor, smoothing: float = 0.0) -> Tensor:
    """The sum over `labels`, with the classes on the second axis. A label of -1 does not count."""
    is_table = logits.ndim == 2 and labels.shape == logits.shape[:1] and len(labels) > 0
    if not (is_table and logits.shape[1] >= LANES and _fusable(LANES, logits)):
        return plain_cross_entropy(logits, labels, smoothing)
    if labels.min() < -1 or labels.max() >= logits.shape[1]:  # the kernel checks no bounds
        raise ValueError(f"a label is not one of {logits.shape[1]} classes")
    from statebench.models.kernels.fused_loss import CrossEntropy

    loss: Tensor = CrossEntropy.apply(logits, labels.long(), smoothing)  # type: ignore[no-untyped-call]
    return loss


def plain_cross_entropy(logits: Tensor, labels: Tensor, smoothing: float = 0.0) -> Tensor:
    return F.cross_entropy(
        logits, labels, ignore_index=-1, reduction="sum", label_smoothing=smoothing
    )


def suits_fused_attention(queries: Tensor, keys: Tensor, values: Tensor) -> bool:
    """Each is [batch, heads, tokens, width]. PyTorch's own kernel is as fast on wider heads."""
    batch, heads, new, width = queries.shape
    fits = keys.shape == values.shape == (batch, heads, max(new, keys.shape[2]), width)
    return fits and width <= 64 and queries.numel() > 0 and _fusable(width, queries, keys, values)


def _launchable(x: Tensor) -> bool:
    # The batch is one axis of a CUDA grid.
    return not torch.compiler.is_compiling() and x.numel() > 0 and len(x) <= 65_535


def _fusable(width: int, *tensors: Tensor) -> bool:
    if torch.compiler.is_compiling():  # the compiler fuses the plain version itself
        return False
    return width % LANES == 0 and all(x.is_cpu and x.dtype == torch.float32 for x in tensors)
