"""KDA whose gate for each key channel lies in [-1, 1], after Complex KDA (arXiv:2609.24797).

A token multiplies the state by (I - beta k k^T) diag(a). A change of sign and a reflection make a
rotation, so one token can turn the state. How `a` is computed, and where it starts, is our choice.
"""

from typing import Any

import torch
from torch import Tensor

from statebench.models.kda import KDA


class SignedKDA(KDA):
    """A channel's gate is KDA's decay, times a tanh."""

    passes_logarithm = False

    def __init__(self, width: int, **options: Any) -> None:
        super().__init__(width, **options)
        self.sign = torch.nn.Linear(width, self.heads * self.key_width)
        # Some channels start undecided, to learn a sign, and the others remember for long.
        self.sign.bias.data = torch.linspace(-1, 7, self.key_width).repeat(self.heads)

    def recur(
        self, x: Tensor, q: Tensor, k: Tensor, v: Tensor, reads: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        a = self.split(self.sign(x)).to(self.A_log.dtype).tanh() * self.log_decay(x).exp()
        return self.apply_rule(q, k, v, reads * a, k, diagonal=a, memory=memory)
