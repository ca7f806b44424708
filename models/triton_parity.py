"""Measures every Triton kernel of a delta-rule layer against plain PyTorch in float64."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from statebench.models.contract import own_randomness
from statebench.models.delta_mixer import NORM_EPSILON, DeltaMixer
from statebench.models.delta_rule import gated_delta_rule
from statebench.models.delta_rule.parity import Comparison, draw_inputs, trial_errors
from statebench.models.dplr import parity as dplr_parity
from statebench.models.dplr.dispatch import choose_backend, recording
from statebench.models.dplr_mixer import DplrMixer
from statebench.models.gated_deltanet import GatedDeltaNet
from statebench.models.kernels import causal_conv_silu, rms_norm
from statebench.models.kernels.compare import errors_of, results_of

#: Batch and time of the comparison: several chunks, and an end inside one.
SIZE = (2, 130)


@dataclass(frozen=True)
class Case:
    """All that decides which variants of the kernels a layer runs."""

    heads: int
    key_width: int
    value_width: int
    bf16: bool
    gradients: bool
    #: Of the convolution; 0 if the layer has one of its own.
    taps: int = 0
    channels: int = 0
    normalize: bool = True
    #: The back end of the diagonal-plus-rank-one rule, for a layer that runs on that alone.
    dplr: str = ""
    #: That rule's argument for the diagonal.
    gate: str = "gk"

    @classmethod
    def of(cls, layer: DeltaMixer, *, bf16: bool, gradients: bool) -> "Case":
        shape = (layer.heads, layer.key_width, layer.value_width)
        taps, channels = layer.conv_weight.shape if isinstance(layer, GatedDeltaNet) else (0, 0)
        return cls(
            *shape,
            bf16 and layer.follows_autocast,
            gradients,
            taps,
            channels,
            layer.normalizes_in_rule,
        )

    @classmethod
    def of_dplr(cls, layer: DplrMixer, x: Tensor, *, bf16: bool, gradients: bool) -> list["Case"]:
        """One for each call that the layer makes on `x`."""
        autocast = torch.autocast(x.device.type, torch.bfloat16, enabled=bf16)
        with own_randomness(x.device), torch.no_grad(), autocast, recording() as calls:
            copy.deepcopy(layer).train(gradients)(x)
        return [
            cls(
                *call[:3],
                call.dtype == torch.bfloat16,
                gradients,
                dplr=choose_backend(
                    x.device,
                    call.dtype,
                    key_width=call.key_width,
                    requested=layer.backend,
                    is_logarithm=call.is_logarithm,
                    trains=gradients,
                ),
                gate="gk" if call.is_logarithm else "diagonal",
            )
            for call in calls
        ]

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.bf16 else torch.float32

    @property
    def passes(self) -> dict[str, bool]:
        return {"gradients": self.gradients, "inference": not self.gradients}

    def __str__(self) -> str:
        use = (
            f"{'training' if self.gradients else 'evaluation'} in {'bf16' if self.bf16 else 'fp32'}"
        )
        return f"{self.heads} heads of {self.key_width} x {self.value_width}, {use}"


def case_errors(case: Case, device: torch.device | str) -> dict[str, float]:
    """The relative error of each result and gradient, by name."""
    shape = (case.heads, case.key_width, case.value_width)
    if case.dplr:
        return dplr_parity.dplr_errors(
            case.dplr, (*SIZE, *shape), device, case.dtype, case.gate, case.gradients
        )
    errors = trial_errors("fla", _comparison(case, SIZE), device, case.dtype)
    for name, (operation, inputs) in _around_the_rule(case, SIZE, device).items():
        found = errors_of(partial(operation, triton=True), operation, inputs, **case.passes)
        errors |= {f"{name} {key}": error for key, error in found.items()}
    return errors


def launch_all(case: Case, size: tuple[int, int], device: torch.device | str) -> None:
    """Run each kernel once on an input of `size`, for compiling or tuning."""
    if case.dplr:
        shape = (*size, case.heads, case.key_width, case.value_width)
        tensors = dplr_parity.draw_inputs(shape, device, case.dtype, case.gate)
        results_of(dplr_parity.rule_on(case.dplr), tensors, **case.passes)
        return
    for operation, inputs in _around_the_rule(case, size, device).values():
        results_of(partial(operation, triton=True), inputs, **case.passes)
    options = {"use_qk_l2norm_in_kernel": case.normalize, "output_final_state": True}
    rule = partial(gated_delta_rule, backend="fla", **options)  # type: ignore[arg-type]
    results_of(rule, draw_inputs(_comparison(case, size), device, case.dtype), **case.passes)


def _comparison(case: Case, size: tuple[int, int]) -> Comparison:
    shape = (case.heads, case.key_width, case.value_width)
    return Comparison(*shape, *size, normalize=case.normalize, **case.passes)  # type: ignore[arg-type]


def _around_the_rule(
    case: Case, size: tuple[int, int], device: torch.device | str
) -> dict[str, tuple[Callable[..., Tensor], dict[str, Tensor]]]:
    generator = torch.Generator().manual_seed(0)

    def normal(*shape: int, dtype: torch.dtype = case.dtype) -> Tensor:
        return torch.randn(shape, generator=generator, device="cpu").to(device, dtype)

    read = (*size, case.heads, case.value_width)
    scales = normal(case.value_width, dtype=torch.float32)
    norm = {"x": normal(*read), "gate": normal(*read), "weight": scales}
    operations: dict[str, tuple[Callable[..., Tensor], dict[str, Tensor]]] = {
        "norm": (partial(rms_norm, epsilon=NORM_EPSILON), norm)
    }
    if case.taps:
        convolution = {
            "x": normal(*size, case.channels),
            "history": normal(size[0], case.taps - 1, case.channels),
            "weight": normal(case.taps, case.channels, dtype=torch.float32),
        }
        operations["convolution"] = (causal_conv_silu, convolution)
    return operations
