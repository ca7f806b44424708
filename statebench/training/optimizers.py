"""Which optimiser moves which parameter, and how fast."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from statebench.config.settings import TrainConfig
from statebench.models.backbone import Backbone
from statebench.training.muon import Muon
from statebench.training.objective import Objective

# Muon gains nothing on a narrower matrix.
MUON_MIN_WIDTH = 17


def build_optimizers(
    objective: Objective, config: TrainConfig, *, has_declared_gates: bool = True
) -> list[Optimizer]:
    """Weight decay acts on the dense matrices alone, and Muon on those inside the blocks."""
    parameters: list[Tensor] = list(objective.parameters())
    hidden = _matrices(objective.model.blocks)
    gates = (declared_gates if has_declared_gates else _narrow_matrices)(objective.model)
    wide = [x for x in hidden if min(x.shape) >= MUON_MIN_WIDTH and not x.is_complex()]
    muon = _without(wide, gates) if config.optimizer == "muon" else []
    # At the common rate, gates stay among the dense matrices, where stored checkpoints have them.
    gates = _among(gates, parameters) if config.gate_lr_factor != 1 else []
    dense = _without(_matrices(objective), muon + gates)
    rest = _without(parameters, muon + dense + gates)
    groups: list[dict[str, Any]] = [{"params": dense}, {"params": rest, "weight_decay": 0.0}]
    if gates:
        # A reflection needs beta far out on its sigmoid, and weight decay would pull it back.
        groups.append({"params": gates, "weight_decay": 0.0, "lr_factor": config.gate_lr_factor})
    adamw = torch.optim.AdamW(
        groups,
        lr=config.lr,
        betas=config.betas,
        weight_decay=config.weight_decay,
        fused=config.fused and not any(each.is_complex() for each in parameters),
    )
    return [adamw, Muon(muon, config.lr, config.weight_decay)] if muon else [adamw]


def declared_gates(model: Backbone) -> list[Tensor]:
    return [weight for mixer in model.mixers for weight in mixer.gate_weights()]


def declaring_matters(model: Backbone, config: TrainConfig) -> bool:
    """Whether this run differs from a stored one that took every narrow matrix for a gate."""
    differing = set(declared_gates(model)) ^ set(_narrow_matrices(model))
    is_wide = any(min(matrix.shape) >= MUON_MIN_WIDTH for matrix in differing)
    return bool(differing) if config.gate_lr_factor != 1 else is_wide and config.optimizer == "muon"


def _narrow_matrices(model: Backbone) -> list[Tensor]:
    return [matrix for matrix in _matrices(model.blocks) if len(matrix) < MUON_MIN_WIDTH]


def learning_rate(step: int, config: TrainConfig) -> float:
    """The learning rate at `step`, counted from 1: a linear rise, a plateau and a linear fall."""
    rise = step / max(1.0, config.warmup * config.steps)
    fall = (config.steps - step + 1) / max(1.0, config.decay * config.steps)
    return config.lr * min(1.0, rise, fall)


def rate_factor(group: dict[str, Any], step: int, config: TrainConfig) -> float:
    """What multiplies a group's rate. Gates that start fast saturate, and close heads for good."""
    risen = min(1.0, step / max(1.0, config.gate_warmup * config.steps))
    return float(group.get("lr_factor", 1) ** risen)


def _matrices(module: nn.Module) -> list[Tensor]:
    """A weight that layers share counts once, and one that is computed from others not at all."""
    weights = [layer.weight for layer in module.modules() if isinstance(layer, nn.Linear)]
    return _among(weights, module.parameters())


def _among(tensors: Iterable[Tensor], parameters: Iterable[Tensor]) -> list[Tensor]:
    known = set(parameters)  # tensors hash by identity
    return [tensor for tensor in dict.fromkeys(tensors) if tensor in known]


def _without(tensors: list[Tensor], taken: list[Tensor]) -> list[Tensor]:
    known = set(taken)
    return [tensor for tensor in tensors if tensor not in known]
