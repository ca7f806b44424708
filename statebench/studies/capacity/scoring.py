"""Replies to two tables: one row a request, and one row for each place where a rule applies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from statebench.lm.backend import Reply
from statebench.studies.capacity.alignment import Alignment, align
from statebench.studies.capacity.plan import LINE_WIDTH
from statebench.studies.capacity.probes import Probe

#: How a request ended. The last three say nothing about collapse.
STATUSES = ("finished", "collapsed", "cut_off", "failed", "too_long")
#: How a trial ended. The last two are left out of the fit.
OUTCOMES = ("correct", "wrong_word", "damaged_line", "collapse", "cut_off")
#: A reply that was cut off had already collapsed if this many of its last words follow no line.
STRAY_WORDS = 3 * LINE_WIDTH


class Trial(NamedTuple):
    request: int
    length: int
    position: int
    density: float
    rules: int
    rank: int
    expected: str
    written: str
    outcome: str


@dataclass(frozen=True)
class Scores:
    requests: pd.DataFrame
    trials: pd.DataFrame

    def fitted_trials(self) -> pd.DataFrame:
        kept = self.trials[self.trials.outcome.isin(OUTCOMES[:3])]
        return kept.assign(correct=kept.outcome == "correct")


def score(probes: Sequence[Probe], replies: Sequence[Reply]) -> Scores:
    requests = []
    trials: list[Trial] = []
    for number, (probe, reply) in enumerate(zip(probes, replies, strict=True)):
        alignment = align(probe, reply.text if reply.arrived else "", reply.ending == "cut_off")
        status = _status(probe, reply, alignment)
        requests.append(
            {
                "request": number,
                **vars(probe.load),
                "ending": reply.ending,
                "status": status,
                "words_followed": len(alignment.written),
                "damaged_lines": len(alignment.damaged),
            }
        )
        if reply.arrived:
            trials += _trials(number, probe, alignment, status)
    return Scores(pd.DataFrame(requests), pd.DataFrame(trials, columns=Trial._fields))


def _status(probe: Probe, reply: Reply, alignment: Alignment) -> str:
    if not reply.arrived:
        return "failed" if reply.ending == "refused" else reply.ending
    if len(alignment.written) == len(probe.text):
        return "finished"
    # Our own limit stopped a reply that might have gone on well. That is not the model's failure.
    if reply.ending == "cut_off" and alignment.stray_words < STRAY_WORDS:
        return "cut_off"
    return "collapsed"


def _trials(number: int, probe: Probe, alignment: Alignment, status: str) -> Iterator[Trial]:
    load = probe.load
    ranks = {word: rank for rank, word in enumerate(probe.rules, start=1)}
    for index, word in enumerate(probe.text):
        if word not in ranks:
            continue
        expected = probe.rules[word]
        if index >= len(alignment.written):
            written, outcome = "", "cut_off" if status == "cut_off" else "collapse"
        elif (written := alignment.written[index]) == expected:
            outcome = "correct"
        else:
            outcome = "damaged_line" if index // LINE_WIDTH in alignment.damaged else "wrong_word"
        place = (load.length, index + 1, load.density, load.rules, ranks[word])
        yield Trial(number, *place, expected, written, outcome)
