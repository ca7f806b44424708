"""The one interface that every sequence mixer implements."""

from typing import Any

import torch
from torch import Tensor, nn


class Mixer(nn.Module):
    """Mixes information along a sequence, causally, and can continue where it stopped.

    A mixer is built as `Class(width, **options)`, with the options from its YAML file. Its state
    is any value that it likes, and `None` at the start of a sequence. A state is never changed in
    place, because the evaluator continues from one state several times.
    """

    #: Whether each token reads every earlier one, so that the cost grows with length squared.
    quadratic = False
    #: A mixer may leave a cost [batch, time] here in `forward`, which `train.penalty` weighs.
    penalty: Tensor | None = None
    #: The share of training that is done, for a mixer with a schedule. It is 1 in a loaded model.
    progress = 1.0
    #: A mixer that adds this to its rate of decay sets it to 0, and so takes `model.first_decay`.
    least_decay: float | None = None

    def forward(self, x: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        """Map `x` [batch, time, width] to an output of that shape, and the state after it."""
        raise NotImplementedError

    def absorb(self, x: Tensor, state: Any = None) -> Any:
        """The state after `x`, when nobody reads the output. Override it where that is cheaper."""
        return self(x, state)[1]

    def forward_at(self, x: Tensor, state: Any, pick: Tensor) -> tuple[Tensor, Any]:
        """The output [picks, width] at the flat positions `pick` alone. Override it likewise."""
        y, state = self(x, state)
        return y.flatten(0, 1).index_select(0, pick), state

    def state_size(self, tokens: int) -> int:
        """How many numbers one sequence's state holds after `tokens` tokens; 0 if not declared."""
        return 0

    def gate_weights(self) -> list[Tensor]:
        """The matrices that make one gate a head. `train.gate_lr_factor` acts on them, not Muon."""
        return []

    def backend_name(self, device: torch.device) -> str | None:
        """The kernel that trains this mixer on `device`, for the log; None if there is only one."""
        return None


def check_sizes(**sizes: int) -> None:
    for name, size in sizes.items():
        if not isinstance(size, int) or size < 1:
            raise ValueError(f"{name} must be a positive integer, not {size!r}")


def check_beta_max(beta_max: float) -> float:
    if not 0 < beta_max <= 2:
        raise ValueError(f"beta_max must be above 0 and at most 2, not {beta_max}")
    return beta_max
