"""Measuring a kernel's results and gradients against a reference in float64."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

#: It takes tensors by name, and gives an output, or an output and a state.
Operation = Callable[..., Any]


def errors_of(
    kernel: Operation, reference: Operation, inputs: Mapping[str, Tensor], **passes: bool
) -> dict[str, float]:
    """The `relative_error` of each of `results_of`. The reference reads the same rounded inputs."""
    actual = results_of(kernel, inputs, **passes)
    expected = results_of(reference, {name: x.double() for name, x in inputs.items()}, **passes)
    return {name: relative_error(actual[name], expected[name]) for name in expected}


def results_of(
    operation: Operation,
    inputs: Mapping[str, Tensor],
    *,
    gradients: bool = True,
    inference: bool = True,
) -> dict[str, Tensor]:
    """A back end may have one kernel for `inference`, and others for a pass with `gradients`."""
    leaves = {name: x.detach().requires_grad_(gradients) for name, x in inputs.items()}

    def run() -> dict[str, Tensor]:
        found = operation(**leaves)
        return (
            {"output": found[0], "state": found[1]} if type(found) is tuple else {"output": found}
        )

    with torch.no_grad():
        results = {f"inference_{name}": x for name, x in run().items()} if inference else {}
    if not gradients:
        return results
    with torch.enable_grad():
        trained = run()
    generator, upstream = torch.Generator().manual_seed(1), []
    for name, x in trained.items():
        noise = torch.randn(x.shape, generator=generator, device="cpu").bfloat16().to(x)
        # The state's gradient is small, so that it cannot drown what comes through the output.
        upstream.append(noise / x.shape[-2] if name == "state" else noise)
    derivatives = torch.autograd.grad([*trained.values()], [*leaves.values()], upstream)
    return results | trained | {f"d_{name}": x for name, x in zip(leaves, derivatives, strict=True)}


def relative_error(actual: Tensor, expected: Tensor) -> float:
    """|actual - expected| / |expected|, or the absolute error where zero is expected."""
    if actual.shape != expected.shape:
        raise ValueError(f"expected a shape of {list(expected.shape)}, not {list(actual.shape)}")
    actual, expected = actual.detach().double(), expected.detach().double()
    error = (actual - expected).norm() / (expected.norm() or 1.0)
    return float(error) if error.isfinite() else float("inf")
