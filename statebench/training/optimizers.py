"""Which optimiser moves which parameter, and how fast."""

from typing import Any

import torch
from torch import nn
from torch.optim import Optimizer

from statebench.config.settings import TrainConfig
from statebench.training.muon import Muon
from statebench.training.objective import Objective

# Narrower projections make one gate a head. Their rows are unrelated, so Muon has nothing to do.
MUON_MIN_WIDTH = 17


def build_optimizers(objective: Objective, config: TrainConfig) -> list[Optimizer]:
    """Weight decay acts on the dense matrices alone, and Muon on those inside the blocks."""
    hidden = _matrices(objective.model.blocks) if config.optimizer == "muon" else []
    hidden = [matrix for matrix in hidden if min(matrix.shape) >= MUON_MIN_WIDTH]
    # At the common rate, gates stay among the dense matrices, where stored checkpoints have them.
    gates = _gates(objective.model.blocks) if config.gate_lr_factor != 1 else []
    dense = _without(_matrices(objective), hidden + gates)
    rest = _without(list(objective.parameters()), hidden + dense + gates)
    groups: list[dict[str, Any]] = [{"params": dense}, {"params": rest, "weight_decay": 0.0}]
    if gates:
        # A reflection needs beta far out on its sigmoid, and weight decay would pull it back.
        groups.append({"params": gates, "weight_decay": 0.0, "lr_factor": config.gate_lr_factor})
    adamw = torch.optim.AdamW(
        groups,
        lr=config.lr,
        betas=config.betas,
        weight_decay=config.weight_decay,
        fused=config.fused,
    )
    return [adamw, Muon(hidden, config.lr, config.weight_decay)] if hidden else [adamw]


def learning_rate(step: int, config: TrainConfig) -> float:
    """The rate at `step`, counted from 1: a linear rise, a plateau and a linear fall."""
    rise = step / max(1.0, config.warmup * config.steps)
    fall = (config.steps - step + 1) / max(1.0, config.decay * config.steps)
    return config.lr * min(1.0, rise, fall)


def rate_factor(group: dict[str, Any], step: int, config: TrainConfig) -> float:
    """What multiplies a group's rate. Gates that start fast saturate, and close heads for good."""
    risen = min(1.0, step / max(1.0, config.gate_warmup * config.steps))
    return float(group.get("lr_factor", 1) ** risen)


def _matrices(module: nn.Module) -> list[torch.Tensor]:
    return [layer.weight for layer in module.modules() if isinstance(layer, nn.Linear)]


def _gates(module: nn.Module) -> list[torch.Tensor]:
    return [matrix for matrix in _matrices(module) if len(matrix) < MUON_MIN_WIDTH]


def _without(tensors: list[torch.Tensor], taken: list[torch.Tensor]) -> list[torch.Tensor]:
    ids = {id(tensor) for tensor in taken}
    return [tensor for tensor in tensors if id(tensor) not in ids]
