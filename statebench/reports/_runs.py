"""What a run's scores say of it: whether it learned its task, and how far it reaches."""

from collections.abc import Iterable
from typing import NamedTuple

from statebench.evaluation.table import Row
from statebench.reports._curves import cap_of, panel_of, series_of, tests_what_was_trained
from statebench.reports._looks import Series
from statebench.runs.folder import WHOLE_TASK

#: Below this `exact` at the training cap, a curve says nothing about length.
LEARNED = 0.9


class Climb(NamedTuple):
    """The hardest programs that a run trained on."""

    length: int
    #: `WHOLE_TASK`, or how theirs differs from it.
    task: str
    #: The tokens before it first met them; None if they were not counted.
    tokens: int | None

    @property
    def programs(self) -> str:
        eased = "" if self.task == WHOLE_TASK else f" with {self.task}"
        return f"length {self.length:,}{eased}"


def climb_of(row: Row) -> Climb | None:
    """None if the run did not record it."""
    if row.hardest_length is None:
        return None
    return Climb(row.hardest_length, row.hardest_task, row.tokens_to_hardest)


def learned_seeds(rows: Iterable[Row]) -> dict[tuple[str, Series], dict[int, bool]]:
    """Each seed is judged at the longest length that it was both trained and tested on."""
    judged: dict[tuple[str, Series], dict[int, bool]] = {}
    for row in sorted(rows, key=lambda row: (row.length, row.n)):
        counts = (row.metric, row.variables, row.status) == ("exact", "all", "ok")
        if counts and row.length <= cap_of(row) and tests_what_was_trained(row):
            seeds = judged.setdefault((panel_of(row), series_of(row)), {})
            seeds[row.seed] = (row.value or 0.0) >= LEARNED
    return judged


def reach(rows: Iterable[Row]) -> dict[int, float]:
    """One run's `exact` by length, for its horizon. A failed or cut-off reply shows no reach."""
    rows, asked = list(rows), dict[int, int]()
    for row in rows:
        asked[row.length] = max(row.n, asked.get(row.length, 0))
    return {
        row.length: (row.value or 0.0) * (row.n / asked[row.length])
        for row in rows
        if row.metric == "exact" and asked[row.length]
    }
