"""Measures a back end against the float64 reference, on the device where it will run."""

from dataclasses import dataclass

import torch
from torch import Tensor

from statebench.models.delta_rule.dispatch import gated_delta_rule
from statebench.models.delta_rule.reference import l2_normalize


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
    inputs, upstream = _draw(trial, device, dtype)
    actual = _results(backend, trial, inputs, upstream)
    wide = {name: x.double() for name, x in inputs.items()}
    expected = _results("reference", trial, wide, upstream)
    return {name: relative_error(actual[name], expected[name]) for name in expected}


def relative_error(actual: Tensor, expected: Tensor) -> float:
    """|actual - expected| / |expected|, or the absolute error where zero is expected."""
    if actual.shape != expected.shape:
        raise ValueError(f"expected a shape of {list(expected.shape)}, not {list(actual.shape)}")
    actual, expected = actual.detach().double(), expected.detach().double()
    error = (actual - expected).norm() / (expected.norm() or 1.0)
    return float(error) if error.isfinite() else float("inf")


def _draw(
    trial: Comparison, device: torch.device | str, dtype: torch.dtype
) -> tuple[dict[str, Tensor], tuple[Tensor, Tensor]]:
    """The inputs by name, and gradients for the output and the final state."""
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
    # The state's gradient is small, so that it cannot drown what comes through the output.
    return inputs, (normal(*tokens, trial.value_width).to(dtype), normal(*state) / trial.key_width)


def _results(
    backend: str, trial: Comparison, inputs: dict[str, Tensor], upstream: tuple[Tensor, Tensor]
) -> dict[str, Tensor]:
    leaves = {name: x.detach().requires_grad_() for name, x in inputs.items()}

    def run() -> tuple[Tensor, Tensor]:
        output, state = gated_delta_rule(
            **leaves,
            scale=trial.scale,
            output_final_state=True,
            use_qk_l2norm_in_kernel=trial.normalize,
            backend=backend,
        )
        assert state is not None
        return output, state

    inference = {}
    if trial.inference:
        with torch.no_grad():  # a back end may have another kernel for this
            inference = dict(zip(("inference_output", "inference_state"), run(), strict=True))
    if not trial.gradients:
        return inference
    with torch.enable_grad():
        output, state = run()
        d_output, d_state = upstream[0].to(output.dtype), upstream[1].to(state.dtype)
        gradients = torch.autograd.grad((output, state), [*leaves.values()], (d_output, d_state))
    return {
        "output": output,
        "state": state,
        **inference,
        **{f"d_{name}": gradient for name, gradient in zip(leaves, gradients, strict=True)},
    }
