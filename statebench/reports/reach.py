"""What a run's scores say of it: whether it learned its task, and how far it reaches."""

from collections.abc import Iterable
from typing import NamedTuple

from statebench.evaluation.metrics import HORIZON_THRESHOLD
from statebench.evaluation.table import Row
from statebench.reports.looks import Series
from statebench.reports.series import panel_of, series_of
from statebench.runs.folder import WHOLE_TASK

#: Fewer programs than this cannot show an error rate as low as the horizon allows.
FEWEST_FOR_HORIZON = round(1 / (1 - HORIZON_THRESHOLD))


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
    """Those of which it is known."""
    judged: dict[tuple[str, Series], dict[int, bool]] = {}
    for row in rows:
        if row.learned and row.n:
            judged.setdefault((panel_of(row), series_of(row)), {})[row.seed] = row.learned == "yes"
    return judged


def reach(rows: Iterable[Row]) -> dict[int, float]:
    """One run's `exact` by length, for its horizon. A failed or cut-off reply shows no reach.

    It ends before the first length that passes on too few programs.
    """
    scores = {}
    for row in sorted(rows, key=lambda row: row.length):
        if row.metric == "exact" and (asked := row.asked or row.n):
            score = (row.value or 0.0) * (row.n / asked)
            if asked < FEWEST_FOR_HORIZON and score >= HORIZON_THRESHOLD:
                break
            scores[row.length] = score
    return scores
