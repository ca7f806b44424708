"""What a run's scores say of it: whether it learned its task, and how far it reaches."""

from collections.abc import Iterable

from statebench.evaluation.table import Row
from statebench.reports._curves import cap_of, panel_of, series_of, tests_what_was_trained
from statebench.reports._looks import Series

#: Below this `exact` at the training cap, a curve says nothing about length.
LEARNED = 0.9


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
