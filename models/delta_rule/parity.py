"""Measures a back end against the float64 reference, on the device where it will run."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from statebench.models.delta_rule.dispatch import gated_delta_rule
from statebench.models.delta_rule.reference import l2_normalize
from statebench.models.kernels.compare import errors_of


@dataclass(frozen=True)
class Comparison:
    """A random input to the recurrence. The defaults span several chunks and end inside one."""

    heads: int
    key_width: int
    value_width: int
    batch: int = 2
    length: int = 130
    decay: tuple[float, float] = (0.0, 0.1)  # the range of -g
    beta: tuple[float, float] = (0.0, 2.0)
    initial_state: bool = True
    normalize: bool = True  # in the kernel; otherwise the keys arrive with unit length
    scale: float | None = None
    gradients: bool = True  # false leaves the training kernels alone, and so uncompiled
    inference: bool = True  # likewise for the kernel that runs without gradients


def kernel_errors(
    backend: str,
    device: torch.device | str,
    *,
    heads: int,
    key_width: int,
    value_width: int,
    dtype: torch.dtype,
    gradients: bool = True,
) -> dict[str, float]:
    """`trial_errors` at one head shape."""
    trial = Comparison(heads, key_width, value_width, gradients=gradients)
    return trial_errors(backend, trial, device, dtype)


def trial_errors(
    backend: str,
    trial: Comparison,
    device: torch.device | str = "cpu",
    dtype: torch.dtype = torch.float32,
) -> dict[str, float]:
    """The relative error, in the Euclidean norm, of each result and gradient; infinite for a NaN.

    q, k and v have `dtype`, and the reference reads the same rounded numbers. The global random
    state is left alone.
    """
    rule = partial(
        gated_delta_rule,
        scale=trial.scale,
        output_final_state=True,
        use_qk_l2norm_in_kernel=trial.normalize,
    )
    kernel, reference = (partial(rule, backend=name) for name in (backend, "reference"))
    inputs = draw_inputs(trial, device, dtype)
    return errors_of(
        kernel, reference, inputs, gradients=trial.gradients, inference=trial.inference
    )


def draw_inputs(
    trial: Comparison, device: torch.device | str, dtype: torch.dtype
) -> dict[str, Tensor]:
    generator = torch.Generator().manual_seed(0)
    tokens = (trial.batch, trial.length, trial.heads)
    state = (trial.batch, trial.heads, trial.key_width, trial.value_width)
    precision = torch.promote_types(dtype, torch.float32)

    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, generator=generator, device="cpu").to(device, precision)

    def uniform(low: float, high: float) -> Tensor:
        unit = torch.rand(tokens, generator=generator, device="cpu")
        return (low + (high - low) * unit).to(device, precision)

    keys = normal(*tokens, trial.key_width)
    inputs = {
        "q": normal(*tokens, trial.key_width).to(dtype),
        "k": (keys if trial.normalize else l2_normalize(keys)).to(dtype),
        "v": normal(*tokens, trial.value_width).to(dtype),
        "g": -uniform(*trial.decay),
        "beta": uniform(*trial.beta),
    }
    if trial.initial_state:
        inputs["initial_state"] = normal(*state)
    return inputs
