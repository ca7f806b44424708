"""A DeltaNet whose transitions end up exact, so that their errors cannot add up with length.

A learned reflection is always slightly off, and after some thousands of them the state is noise.
This layer starts out continuous and is rounded as it trains:

    beta    to 0, 1 or 2: a token does nothing, replaces, or reflects
    keys    to the nearest (+-e_i +- e_j) / sqrt(2) for a reflection, and otherwise to +-e_i

So a step overwrites one row of the state or exchanges two. The exchanges are signed permutations, a
finite group, so a product of any number of them is as exact as one. A penalty draws beta and keys
towards their rounded values. Nothing decays, and a reflection writes nothing. Which token gets
which key is learned from a random start.

Shapes: B batch, T time, H heads, K key width, V value width, W convolution size, C channels.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from statebench.models.delta_mixer import DeltaMixer
from statebench.models.delta_rule.reference import l2_normalize


class ExactDeltaNet(DeltaMixer):
    """Always rounded in evaluation, and more and more often in training.

    Args:
        rounding: (start, end), as shares of training. The chance that a head is rounded rises
            between them from 0 to 1.
        round_keys, round_beta: false leaves that part continuous, and out of the penalty.
        silent_reflections: scale v by 2 - beta.
    """

    follows_autocast = False
    normalizes_in_rule = False

    def __init__(
        self,
        width: int,
        *,
        heads: int,
        key_width: int,
        value_width: int,
        rounding: Sequence[float],
        conv_size: int = 4,
        round_keys: bool = True,
        round_beta: bool = True,
        silent_reflections: bool = True,
        backend: str = "auto",
    ) -> None:
        super().__init__(heads, key_width, value_width, backend)
        if key_width < 2:
            raise ValueError(f"key_width must be at least 2, not {key_width}")
        if len(rounding) != 2 or not 0 <= rounding[0] < rounding[1] <= 1:
            raise ValueError(f"rounding must be (start, end) within 0 to 1, not {rounding}")
        self.rounding, self.round_keys, self.round_beta = rounding, round_keys, round_beta
        self.silent_reflections = silent_reflections
        self.qkv_sizes = [heads * key_width, heads * key_width, heads * value_width]
        self.add_input(width, sum(self.qkv_sizes), conv_size)
        self.beta = nn.Linear(sum(self.qkv_sizes), heads)
        nn.init.constant_(self.beta.bias, -1.0)
        self.add_output(width)

    def gate_weights(self) -> list[Tensor]:
        return [self.beta.weight]

    def recur(
        self, x: Tensor, qkv: Tensor, history: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        # All in fp32 or better, even under autocast: a bf16 key is not of unit length.
        with torch.autocast(x.device.type, enabled=False):
            mixed = _convolve(torch.cat([history, qkv], dim=1), self.conv_weight)
            parts = mixed.split(self.qkv_sizes, dim=-1)
            q, k, v = (part.unflatten(-1, (self.heads, -1)).contiguous() for part in parts)
            # From the convolved features, so that beta sees a statement and not one token.
            # The sigmoid is stretched, so that beta can reach its ends.
            beta = (2.4 * self.beta(mixed).sigmoid() - 0.2).clamp(0, 2)
            k, beta = self._round(l2_normalize(k), beta)
        if self.silent_reflections:
            v = v * (2 - beta)[..., None]
        no_decay = torch.zeros_like(beta)
        return self.apply_rule(q, k, v, no_decay, beta, memory=memory, normalize=False)

    def _round(self, k: Tensor, beta: Tensor) -> tuple[Tensor, Tensor]:
        nearest_k = nearest_key(k.detach(), beta > 1.5) if self.round_keys else k
        nearest_beta = beta.detach().round() if self.round_beta else beta
        if torch.is_grad_enabled():
            key_miss = beta.detach() * (k - nearest_k).square().sum(-1)  # unused keys are free
            self.penalty = (key_miss + (beta - nearest_beta).square()).mean(-1)
        # Gradients pass straight through the rounding, so a wrong choice can still be changed.
        rounded_k = nearest_k.detach() + (k - k.detach())
        rounded_beta = nearest_beta.detach() + (beta - beta.detach())
        start, end = self.rounding
        if not self.training or self.progress >= end:
            return rounded_k, rounded_beta
        # All or nothing for each head of each program. Blending would leave a small remainder, and
        # the model learns to amplify that and depend on it.
        rounds = torch.rand_like(beta[:, :1]) < (self.progress - start) / (end - start)
        return rounded_k.where(rounds[..., None], k), rounded_beta.where(rounds, beta)


def nearest_key(keys: Tensor, reflects: Tensor) -> Tensor:
    """The nearest (+-e_i +- e_j) / sqrt(2) where a step `reflects`, and elsewhere +-e_i."""
    sizes, is_pair = keys.abs(), reflects[..., None]
    largest = sizes.argmax(dim=-1, keepdim=True)
    second = sizes.scatter_(-1, largest, -1).argmax(dim=-1, keepdim=True)
    entry = torch.ones_like(keys[..., :1]).masked_fill(is_pair, 0.5**0.5)
    nearest = torch.zeros_like(keys).scatter_(-1, second, entry * is_pair)
    return nearest.scatter_(-1, largest, entry) * keys.sign()


def _convolve(x: Tensor, weight: Tensor) -> Tensor:
    """Depthwise and with no SiLU, which would keep keys from being negative.

    `x` is [B, W - 1 + T, C]. As an image it is channels-last, which needs no copy.
    """
    image = x.to(weight.dtype).mT[:, :, None]
    return F.conv2d(image, weight.T[:, None, None], groups=x.shape[-1])[:, :, 0].mT
