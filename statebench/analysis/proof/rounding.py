"""How far float32 can be from exact arithmetic, in whatever order it sums."""

import torch

from statebench.analysis.proof import Undecided
from statebench.models.backbone import Backbone
from statebench.models.slots import Slots

#: No number in the model multiplies more than four weights. Below this, none overflows, and all
#: that underflow can take from a logit is far below `SMALLEST_LEAD`.
LARGEST_WEIGHT = 2.0**20
SMALLEST_LEAD = 2.0**-50
#: In roundings: what a norm's root, a SiLU or a cosine may add.
SLACK = 64


def error_share(roundings: int) -> float:
    """The most that so many roundings move a sum, as a share of the sum of its terms' sizes."""
    return float((1 + 2.0**-24) ** (roundings + SLACK) - 1)


def check_range(model: Backbone) -> None:
    for name, weight in model.named_parameters():
        if not (largest := float(weight.detach().abs().max())) <= LARGEST_WEIGHT:
            raise Undecided(f"{name} reaches {largest:.2g}, so float32 may overflow")


def check_pruning(mixer: Slots) -> None:
    """Which angles the read-out keeps must not turn on rounding."""
    weight, kept = mixer.output.weight.detach().double(), mixer.kept_angles
    sizes = weight.view(len(weight), 2, -1).square().sum(dim=(0, 1)).sort(descending=True).values
    if kept is not None and kept < len(sizes):
        last, next_one = torch.unbind(sizes[kept - 1 : kept + 1])
        if not last - next_one > 2 * error_share(2 * len(weight)) * last + SMALLEST_LEAD:
            raise Undecided("rounding may decide which angles the read-out keeps")
