"""The leaderboard: how far each model came on each level, beside what theory allows it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import product
from typing import Literal, NamedTuple

from statebench.config.variant import OTHER_LAYER
from statebench.evaluation.metrics import HORIZON_THRESHOLD
from statebench.evaluation.table import Row, csv_text
from statebench.reports.labels import Naming, names_of
from statebench.reports.looks import Series
from statebench.reports.qualifiers import (
    STOPPED_SHORT,
    notes_on,
    planned_length,
    sample_sizes,
    share_text,
)
from statebench.reports.series import (
    LEVELS,
    cap_of,
    panel_of,
    panel_order,
    series_of,
    settings_in,
    tests_what_was_trained,
)
from statebench.reports.tables.grid import NOT_RUN, Grid
from statebench.reports.tables.summary import Horizon, horizon_of
from statebench.runs.folder import LEARNED, WHOLE_TASK
from statebench.runtime.errors import UserError

Verdict = Literal["can", "partly", "open", "cannot"]
#: For each of the published levels, in their order.
Theory = tuple[Verdict, Verdict, Verdict, Verdict]
#: The hardest programs that a row's run trained on, in a few words; empty if it does not say.
RungOf = Callable[[Row], str]
VerdictOf = Callable[[Row], Verdict | None]
#: The depth counts too, since it decides which layers of a pattern a model has.
_OTHER_LAYERS = (*OTHER_LAYER, "model.layers")


class Outcome(NamedTuple):
    seed: int
    is_learned: bool
    #: Of a seed that learned.
    horizon: Horizon | None = None
    #: Otherwise its rung or its score on the top one, or why there is no horizon.
    instead: str = ""


class Cell(NamedTuple):
    verdict: Verdict | None
    outcomes: list[Outcome]

    @property
    def is_learned(self) -> bool:
        return 2 * sum(each.is_learned for each in self.outcomes) > len(self.outcomes)

    @property
    def text(self) -> str:
        reached = "; ".join(x.horizon.text if x.horizon else x.instead for x in self.outcomes)
        return f"{reached} ({self.verdict})" if self.verdict else reached


class Board(NamedTuple):
    tests: list[str]
    #: By model, and then by test.
    cells: dict[str, dict[str, Cell]]
    notes: list[str]


def board_of(
    rows: Sequence[Row],
    verdict_of: VerdictOf,
    rung_of: RungOf,
    naming: Naming,
    caveats_of: Callable[[Row], list[str]],
) -> Board:
    rows = [row for row in rows if row.variables == "all" and tests_what_was_trained(row)]
    if not (samples := [row.n for row in rows if row.metric == "exact" and row.n]):
        raise UserError("the results hold no pooled `exact` scores on what the runs trained on")
    curves = _curves(rows)
    names = names_of(curves, naming)
    shown = {(names.titles[p], names.curves[series]): own for (p, series), own in curves.items()}
    cells: dict[str, dict[str, Cell]] = {label: {} for label in names.labels.values()}
    panels: dict[str, dict[str, list[Row]]] = {title: {} for title in names.titles.values()}
    for title, series in product(panels, names.labels):
        if own := shown.get((title, series)):
            cells[names.labels[series]][title] = Cell(verdict_of(own[0]), _outcomes(own, rung_of))
            panels[title][names.labels[series]] = own

    notes = [
        f"A seed has learned if it came to the top rung and has exact {LEARNED} there. It then "
        f"shows its horizon, the length up to which exact is at least {HORIZON_THRESHOLD}, which "
        "may be none. Any other seed shows the rung that it was trying when training ended or, on "
        "the top rung, its score. ≥: no longer length was run.",
        sample_sizes(samples),
        *_theory_notes([cell for own in cells.values() for cell in own.values()]),
        *dict.fromkeys(text for row in rows for text in caveats_of(row)),
        # The cells say where a run stopped.
        *(x for x in notes_on(panels, "exact", brief=True) if not x.startswith(STOPPED_SHORT)),
        *_differences(panels, naming),
    ]
    return Board(list(panels), cells, notes + ([f"With {names.shared}."] if names.shared else []))


def as_grid(board: Board) -> Grid:
    header = ["model", *board.tests]
    rows = [
        [model, *(own[test].text if test in own else NOT_RUN for test in board.tests)]
        for model, own in board.cells.items()
    ]
    return Grid(header, rows, board.notes, words=header)


def as_csv(board: Board) -> str:
    """One line a seed."""
    header = ("model", "test", "theory", "seed", "learned", "horizon", "horizon_is_longest_run")
    lines = (
        (model, test, cell.verdict, seed, is_learned, *(horizon or (None, None)), instead)
        for model, own in board.cells.items()
        for test, cell in own.items()
        for seed, is_learned, horizon, instead in cell.outcomes
    )
    return csv_text((*header, "reached", "notes"), ((*x, " ".join(board.notes)) for x in lines))


def verdict_on(row: Row, theory: Mapping[str, Theory], typed: Collection[str]) -> Verdict | None:
    """What was `typed` for a model holds whatever its settings are."""
    keys = (setting.partition("=")[0] for setting in series_of(row).details)
    is_changed = row.model not in typed and any(key.endswith(_OTHER_LAYERS) for key in keys)
    if is_changed or row.model not in theory:
        return None
    return dict(zip(LEVELS, theory[row.model], strict=True)).get(row.level)


def _curves(rows: Sequence[Row]) -> dict[tuple[str, Series], list[Row]]:
    """A model's settings differ from level to level, so its name has only those that tell it from
    another training on the same test."""
    rivals, curves = defaultdict(set), defaultdict(list)
    for row in rows:
        rivals[panel_of(row), row.model].add(frozenset(series_of(row).details))
    for row in sorted(rows, key=panel_order):
        shared = frozenset.intersection(*rivals[panel_of(row), row.model])
        details = tuple(each for each in series_of(row).details if each not in shared)
        curves[panel_of(row), Series(row.model, details)].append(row)
    return curves


def _outcomes(rows: Sequence[Row], rung_of: RungOf) -> list[Outcome]:
    outcomes = []
    for seed in sorted({row.seed for row in rows}):
        own = [row for row in rows if row.seed == seed]
        if (scored := next((row for row in own if row.n), None)) is None:
            outcomes.append(Outcome(seed, False, instead="no score"))
        # Off the ladder, a table judges a run by the longest length that it came to.
        elif scored.learned == "no" or cap_of(scored) < planned_length(scored):
            reached = _score_at_the_top(own) or rung_of(scored) or "not learned"
            outcomes.append(Outcome(seed, False, instead=reached))
        else:
            horizon = horizon_of(own) if scored.learned else None
            outcomes.append(
                Outcome(seed, bool(scored.learned), horizon, "" if horizon else "unknown")
            )
    return outcomes


def _score_at_the_top(rows: Sequence[Row]) -> str:
    """The score of a seed that failed on the top rung, where the rung would read as a success."""
    for row in rows:
        is_top = row.hardest_task == WHOLE_TASK and row.hardest_length == planned_length(row)
        is_judge = row.metric == "exact" and row.length == row.hardest_length
        if is_top and is_judge and row.value is not None:
            return f"exact {share_text(row.value)}"
    return ""


def _theory_notes(cells: Sequence[Cell]) -> list[str]:
    notes = []
    if any(cell.verdict for cell in cells):
        notes.append(
            "In brackets: whether such a layer, if large enough, can solve the level at every "
            'length. A "cannot" on general rests on a conjecture.'
        )
    if allowed := [cell.is_learned for cell in cells if cell.verdict == "can"]:
        notes.append(
            f"Of the cells that theory allows, {sum(allowed)} of {len(allowed)} "
            f"({sum(allowed) / len(allowed):.0%}) were learned by more than half of their seeds."
        )
    return notes


def _differences(panels: Mapping[str, Mapping[str, Sequence[Row]]], naming: Naming) -> list[str]:
    """What the labels of a table would say, and the notes on training do not."""
    holders: dict[str, list[tuple[str, str]]] = defaultdict(list)
    cells = [(label, title) for title, own in panels.items() for label in own]
    for label, title in cells:
        first, *_ = rows = panels[title][label]
        training = {each for row in rows for each in settings_in(row.training)}
        for detail in (each for each in series_of(first).details if each not in training):
            holders[naming.phrase([detail])].append((label, title))

    def named(own: Sequence[tuple[str, str]]) -> str:
        """A model alone stands for all of its cells."""
        whole = {label for label, _ in own} - {cell[0] for cell in cells if cell not in own}
        places = (label if label in whole else f"{label} on {title}" for label, title in own)
        return "" if len(own) == len(cells) else f": {'; '.join(dict.fromkeys(places))}"

    return [f"With {detail}{named(own)}." for detail, own in holders.items() if detail]
