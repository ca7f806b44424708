"""That whatever a slot can hold for a value, the model answers that value.

Each angle is followed on its own, which allows more contents than can occur. Values are kept apart
by the register that they were first assigned to, since its name can leave a trace in them.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from statebench.analysis.proof.effects import Flags, Offsets
from statebench.analysis.proof.rounding import SMALLEST_LEAD, error_share
from statebench.models.backbone import Backbone
from statebench.models.slots import Slots
from statebench.tasks.examples import Tokens

#: The least share of the sum of a logit's terms' sizes that is allowed for float32.
RELATIVE_ALLOWANCE = 1e-4


def reachable_angles(offsets: Offsets) -> Flags:
    """[registers, V, values, P]: a constant in that register, then any increments and copies."""
    sums = offsets.increments.copy()
    sums[:, 0, 0] = True
    while not np.array_equal(sums, doubled := _sums(sums, sums)):
        sums = doubled
    return _sums(offsets.constants, sums)


def _sums(one: Flags, other: Flags) -> Flags:
    """Values and steps both wrap round, so this is a cyclic convolution that counts the ways."""
    ways = np.fft.irfft2(np.fft.rfft2(one) * np.fft.rfft2(other), one.shape[-2:])
    return np.asarray(ways > 0.5)


def worst_margin(
    model: Backbone, mixer: Slots, heads: Sequence[Flags], values: Tokens, asking: Tokens
) -> tuple[float, float]:
    """The least lead of the right value over any other token, and what rounding can take from it.

    Both are before the last norm, which divides all logits by one positive number. `asking` are
    the tokens at which an answer is given.
    """
    head = _array(model.head.weight) * _array(model.before_head.weight)
    embedded, output = _array(model.embedding.weight)[asking], _array(mixer.read_out())
    bias = _array(mixer.output.bias)
    cosine, sine = np.split(head @ output, 2, axis=1)
    turn = np.arange(mixer.steps) * 2 * np.pi / mixer.steps
    logits = cosine[..., None] * np.cos(turn) + sine[..., None] * np.sin(turn)  # [token, H * V, P]
    direct, possible = head @ (embedded + bias).T, np.concatenate(heads, axis=1)
    leads = []
    for value, token in enumerate(values):
        by_step, always = logits[token] - logits, (direct[token] - direct).min(axis=1)
        for steps in np.unique(possible[:, :, value], axis=0):
            by_angle = by_step.min(axis=2, where=steps, initial=np.inf)
            leads.append(np.delete(by_angle.sum(axis=1) + always, token).min())
    terms = np.abs(embedded).max(axis=0) + np.abs(bias) + np.abs(output).sum(axis=1)
    sizes = np.abs(head) @ terms
    share = max(RELATIVE_ALLOWANCE, error_share(sum(output.shape)))
    # The last norm divides by at most the largest term, and what is left must not underflow.
    underflow = SMALLEST_LEAD * max(1.0, terms.max())
    return float(np.min(leads)), float(2 * share * sizes.max() + underflow)


def _array(weight: Tensor) -> NDArray[np.float64]:
    return weight.detach().cpu().double().numpy()
