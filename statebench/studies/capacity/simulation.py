"""A responder whose laws are known, to test the scorer and the fit against."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from statebench.lm.backend import Reply
from statebench.studies.capacity.laws import Laws
from statebench.studies.capacity.plan import LINE_WIDTH
from statebench.studies.capacity.probes import Probe, lines_of

#: Figures reported for GPT-4o mini, but for the reference level and the plateau's end.
REALISTIC = Laws(
    reference=16.5,
    position_slope=2.67,
    length_slope=1.60,
    density_loss=9.35,
    rules_slope=0.43,
    rank_amplitude=1.05 / float(np.mean(np.arange(65, 129) ** 0.74 - 1)),
    plateau_end=200,
    length_knee=274,
    density_scale=0.67,
    rank_exponent=0.74,
)


@dataclass(frozen=True)
class Responder:
    laws: Laws = REALISTIC
    request_sd: float = 0.7
    collapse_slope: float = 2.40
    #: The length at which half of the replies collapse.
    collapse_length: float = 4000
    #: The shares of failed trials that are left out, or get some word of the text, or get another
    #: rule's replacement. The rest keep their word.
    omissions: float = 0.05
    misreadings: float = 0.1
    mix_ups: float = 0.0
    #: The chance that a line gains a word.
    stumble: float = 0.01

    def reply(self, probe: Probe, rng: np.random.Generator) -> Reply:
        lines = [[word for word in line if word] for line in lines_of(self._words(probe, rng))]
        for index in np.flatnonzero(rng.random(len(lines)) < self.stumble):
            lines[index].insert(rng.integers(LINE_WIDTH), "um")
        doublings = math.log2(probe.load.length / self.collapse_length)
        if rng.random() < expit(self.collapse_slope * doublings):
            lines = lines[: rng.integers(len(lines))]
            lines += _ruins(probe, lines, rng)
        text = "\n".join(map(" ".join, lines))
        if rng.random() < 0.3:
            text = f"Sure! Here it is:\n\n```\n{text}\n```\n\nI applied all of the rules."
        return Reply("complete", text)

    def _words(self, probe: Probe, rng: np.random.Generator) -> list[str]:
        """One for each word of the text; "" is left out."""
        ranks = {word: rank for rank, word in enumerate(probe.rules, start=1)}
        places = np.array([index for index, word in enumerate(probe.text) if word in ranks])
        trials = pd.DataFrame(
            {"position": places + 1, "rank": [ranks[probe.text[index]] for index in places]}
            | {axis: getattr(probe.load, axis) for axis in ("length", "density", "rules")}
        )
        accuracy = expit(self.laws.logit(trials) + rng.normal(0, self.request_sd))
        failed = places[rng.random(len(places)) >= accuracy]

        words = [probe.rules.get(word, word) for word in probe.text]
        replacements = list(probe.rules.values())
        shares = [self.omissions, self.misreadings, self.mix_ups]
        kinds = rng.choice(4, len(failed), p=[*shares, 1 - sum(shares)])
        anywhere = rng.integers(len(words), size=len(failed))
        for index, kind, elsewhere in np.stack([failed, kinds, anywhere], axis=1).tolist():
            word = probe.text[index]
            mixed_up = replacements[ranks[word] - 2] if len(ranks) > 1 else word
            words[index] = ("", probe.text[elsewhere], mixed_up, word)[kind]
        return words


def _ruins(probe: Probe, kept: list[list[str]], rng: np.random.Generator) -> list[list[str]]:
    """What follows a collapse: nothing, a loop, or the text's words in any order."""
    count = probe.load.length // LINE_WIDTH - len(kept) + 3
    match rng.integers(3):
        case 0:
            return []
        case 1:
            return kept[-1:] * count
        case _:
            places = rng.integers(probe.load.length, size=(count, LINE_WIDTH))
            return [[probe.text[place] for place in line] for line in places.tolist()]
