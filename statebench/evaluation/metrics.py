"""Scores, their intervals and the horizon."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist, fmean
from typing import Any

from statebench.tasks import Example, Vocabulary

METRICS = ("exact", "variable", "choice")
#: The ways in which a language model's reply can give no answer. Each has a share in the table.
MISHAPS = ("unreadable", "cut_off", "failed")
HORIZON_THRESHOLD = 0.95
#: Options whose mean log-probabilities are this close differ only by rounding, and tie.
TIE = 1e-6

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Prediction:
    """What a model answered to one program. Values are in the order of its slots."""

    index: int
    length: int
    variables: int
    #: The prompt tokens that the model read.
    tokens: int
    #: These two are unknown for the rows of a file that a language model reads as text.
    depth: tuple[int, ...]
    sensitivity: float | None
    gold: tuple[str, ...]
    #: The token decoded for each register; None where the logits were not finite, or a reply
    #: gave no value. Empty if there was no whole reply to read.
    predicted: tuple[str | None, ...]
    #: 1 if the right option scored highest, 0 if not, and a share of 1 in a tie.
    choice: float | None

    # The rest is for language models.
    #: "read", or one of `MISHAPS`.
    outcome: str | None = None
    reply: str | None = None
    reply_tokens: int | None = None
    #: The sum over each option's tokens, and their number.
    option_log_probabilities: tuple[float, ...] = ()
    option_tokens: tuple[int, ...] = ()

    #: `Example.attributes`.
    attributes: Mapping[str, float] | None = field(default=None, hash=False)
    #: The tokens of its prompt that the model wrote itself, in a scratchpad.
    generated: int = 0

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Prediction":
        sequences: dict[str, Any] = {k: tuple(v) for k, v in data.items() if isinstance(v, list)}
        return cls(**data | sequences)

    @classmethod
    def unanswered(cls, example: Example, vocabulary: Vocabulary) -> "Prediction":
        return cls(
            index=example.index,
            length=example.length,
            variables=example.variables,
            tokens=0,
            depth=tuple(example.depths.tolist()),
            sensitivity=example.sensitivity,
            gold=tuple(vocabulary.tokens[token] for token in example.answer[example.slots]),
            predicted=(),
            choice=None,
            attributes=example.attributes,
        )

    @property
    def right(self) -> list[bool]:
        """For each slot that counts, whether its value is right."""
        return [self.gold[i] == self.predicted[i] for i in range(self.variables)]

    def has(self, metric: str) -> bool:
        """Whether this program counts in `metric`. A failed or cut-off reply is not a wrong one."""
        if metric in MISHAPS:
            return self.outcome is not None
        return self.choice is not None if metric == "choice" else bool(self.predicted)

    def score(self, metric: str) -> float:
        if metric in MISHAPS:
            return float(self.outcome == metric)
        if metric == "exact":
            return float(self.gold == self.predicted)
        return fmean(self.right) if metric == "variable" else self.choice or 0.0


@dataclass(frozen=True)
class Score:
    value: float
    n: int
    ci_low: float
    ci_high: float


def choice_credit(scores: Sequence[float], correct: int) -> float:
    """1 if the right option scores highest, shared equally in a tie; 0 if any score is NaN."""
    if any(map(math.isnan, scores)):
        return 0.0
    best = [score >= max(scores) - TIE for score in scores]
    return best[correct] / sum(best)


def wilson_interval(successes: float, n: int) -> tuple[float, float]:
    """The 95% Wilson interval of a share."""
    share, weight = successes / n, _Z**2 / n
    centre = (share + weight / 2) / (1 + weight)
    radius = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    # Rounding must not push an end past the share itself, or out of [0, 1].
    return max(0.0, min(share, centre - radius)), min(1.0, max(share, centre + radius))


def summarise(scores: Sequence[float]) -> Score:
    """The mean of one score a program, each in [0, 1].

    No such score varies more than a coin of the same mean, so Wilson's interval over programs also
    covers `variable`, however the errors within a program go together.
    """
    total = math.fsum(scores)
    return Score(total / len(scores), len(scores), *wilson_interval(total, len(scores)))


def horizon(exact: Mapping[int, float], threshold: float = HORIZON_THRESHOLD) -> int | None:
    """The longest length up to which `exact` holds at every evaluated length, if there is one."""
    reached = None
    for length in sorted(exact):
        if exact[length] < threshold:
            break
        reached = length
    return reached
