"""Measures a back end against the float64 reference, on the device where it will run."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from statebench.models.dplr import dplr_delta_rule
from statebench.models.kernels.compare import Operation, errors_of

#: Batch, time, heads, key width and value width.
Shape = tuple[int, int, int, int, int]


def dplr_errors(
    backend: str,
    shape: Shape,
    device: torch.device | str = "cpu",
    dtype: torch.dtype = torch.float32,
    gate: str = "gk",
    gradients: bool = True,
) -> dict[str, float]:
    """The relative error of each result and gradient, from the same rounded inputs."""
    inputs = draw_inputs(shape, device, dtype, gate)
    return errors_of(rule_on(backend), rule_on("reference"), inputs, gradients=gradients)


def rule_on(backend: str) -> Operation:
    return partial(dplr_delta_rule, scale=0.3, output_final_state=True, backend=backend)


def draw_inputs(
    shape: Shape, device: torch.device | str, dtype: torch.dtype, gate: str = "gk"
) -> dict[str, Tensor]:
    """With `gate="diagonal"`, a third of its entries are 0 and a third negative."""
    generator = torch.Generator().manual_seed(0)
    batch, length, heads, key_width, value_width = shape
    q, k, a, b, noise = torch.randn(5, batch, length, heads, key_width, generator=generator)
    v = torch.randn(batch, length, heads, value_width, generator=generator)
    # Near a step of the delta rule, so that the state neither dies nor explodes.
    a = F.normalize(a, dim=-1)
    b = 0.1 * F.normalize(b, dim=-1) - 0.5 * a
    gk = -0.1 * noise.abs()
    gates = {"gk": gk, "diagonal": gk.exp() * (torch.arange(q.numel()).view_as(q) * 7 // 5 % 3 - 1)}
    state = torch.randn(batch, heads, key_width, value_width, generator=generator)
    low = {"q": q, "k": k, "v": v, "a": a, "b": b}
    high = {gate: gates[gate], "initial_state": state}
    return {name: x.to(device, dtype) for name, x in low.items()} | {
        name: x.to(device) for name, x in high.items()
    }
