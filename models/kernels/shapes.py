"""The checks of a recurrence's tensors. Compiled kernels check no bounds, so errors stop here."""

import torch
from torch import Tensor

_AXES = {"B": "batch", "T": "time", "H": "heads", "K": "key width", "V": "value width"}


def check_sizes_of(q: Tensor, v: Tensor) -> dict[str, int]:
    """The size of each axis, by its letter."""
    for name, x in (("q", q), ("v", v)):
        if x.ndim != 4 or 0 in x.shape[2:]:
            raise ValueError(f"{name} must be [batch, time, heads, width], not {list(x.shape)}")
    return dict(zip("BTHKV", (*q.shape, v.shape[-1]), strict=True))


def check_layout(
    sizes: dict[str, int], device: torch.device, axes: str, **tensors: Tensor | None
) -> None:
    shape = [sizes[axis] for axis in axes]
    for name, x in tensors.items():
        if x is None and name in ("initial_state", "gk", "diagonal"):
            continue
        if x is None:
            raise ValueError(f"{name} must be a tensor, not None")
        if list(x.shape) != shape:
            layout = ", ".join([_AXES[axis] for axis in axes])
            raise ValueError(f"{name} must be [{layout}] = {shape}, not {list(x.shape)}")
        if not x.is_floating_point():
            raise ValueError(f"{name} must have a floating-point dtype, not {x.dtype}")
        if x.device != device:
            raise ValueError(f"{name} is on {x.device}, but q is on {device}")
