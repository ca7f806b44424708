"""The leaderboard: how far each model came on each level, beside what theory allows it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from statebench.evaluation.metrics import HORIZON_THRESHOLD
from statebench.evaluation.table import Row, csv_text
from statebench.reports.labels import Naming, names_of
from statebench.reports.looks import Series, usual_order
from statebench.reports.qualifiers import notes_on
from statebench.reports.series import LEVELS, panel_of, panel_order, series_of
from statebench.reports.tables.grid import NOT_RUN, Grid
from statebench.reports.tables.summary import horizon_of
from statebench.runs.folder import LEARNED
from statebench.runtime.errors import UserError

Verdict = Literal["can", "partly", "open", "cannot"]
#: For each of the published levels, in their order.
Theory = tuple[Verdict, Verdict, Verdict, Verdict]
#: The hardest programs that a row's run trained on, in a few words; empty if it does not say.
RungOf = Callable[[Row], str]
#: With one of these settings changed, a model is no longer the one that its name stands for.
_OTHER_LAYERS = ("model.pattern", ".target", ".beta_max")


class Outcome(NamedTuple):
    seed: int
    is_learned: bool
    #: The horizon of a seed that learned, and otherwise its rung.
    text: str


class Cell(NamedTuple):
    verdict: Verdict | None
    outcomes: list[Outcome]

    @property
    def is_learned(self) -> bool:
        return 2 * sum(each.is_learned for each in self.outcomes) > len(self.outcomes)

    @property
    def text(self) -> str:
        reached = "; ".join(each.text for each in self.outcomes)
        return f"{reached} ({self.verdict})" if self.verdict else reached


class Board(NamedTuple):
    tests: list[str]
    #: By model, and then by test.
    cells: dict[str, dict[str, Cell]]
    notes: list[str]


def board_of(
    rows: Sequence[Row], theory: Mapping[str, Theory], rung_of: RungOf, naming: Naming
) -> Board:
    curves = _curves(rows)
    # A model's settings may differ from level to level, so only the notes name them.
    names = names_of([(panel, Series(model, ())) for panel, model in curves], naming)
    cells: dict[str, dict[str, Cell]] = {}
    panels: dict[str, dict[str, list[Row]]] = {title: {} for title in names.titles.values()}
    for series, label in names.labels.items():
        for panel, title in names.titles.items():
            if own := curves.get((panel, series.model)):
                cell = Cell(_verdict(own[0], theory), _outcomes(own, rung_of))
                cells.setdefault(label, {})[title], panels[title][label] = cell, own

    notes = [
        f"Each seed that learned, with exact {LEARNED} at its training length, has its horizon: "
        f"the length up to which exact is at least {HORIZON_THRESHOLD}. Any other has the rung "
        "that it reached. ≥: no longer length was run.",
        *_theory_notes([cell for own in cells.values() for cell in own.values()]),
        *notes_on(panels, "exact", brief=True),
        *_differences(rows, naming),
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
    lines = (
        (model, test, cell.verdict, *outcome)
        for model, own in board.cells.items()
        for test, cell in own.items()
        for outcome in cell.outcomes
    )
    return csv_text(("model", "test", "theory", "seed", "learned", "reached"), lines)


def _curves(rows: Sequence[Row]) -> dict[tuple[str, str], list[Row]]:
    """By panel and model."""
    curves = defaultdict(list)
    for row in sorted(rows, key=panel_order):
        if row.variables == "all":
            curves[panel_of(row), row.model].append(row)
    if not any(row.metric == "exact" and row.n for own in curves.values() for row in own):
        raise UserError("the results hold no `exact` scores for all numbers of variables")
    for (panel, model), own in curves.items():
        first, *others = sorted({series_of(row) for row in own}, key=usual_order)
        if others:
            differing = ", ".join(sorted(set(first.details) ^ set(others[0].details)))
            raise UserError(
                f"a cell holds the seeds of one training, and runs of {model} on {panel} differ "
                f"in {differing}; choose among them with filter, or use `statebench table`"
            )
    return curves


def _verdict(row: Row, theory: Mapping[str, Theory]) -> Verdict | None:
    keys = (setting.partition("=")[0] for setting in series_of(row).details)
    if row.model not in theory or any(key.endswith(_OTHER_LAYERS) for key in keys):
        return None
    return dict(zip(LEVELS, theory[row.model], strict=True)).get(row.level)


def _outcomes(rows: Sequence[Row], rung_of: RungOf) -> list[Outcome]:
    outcomes = []
    for seed in sorted({row.seed for row in rows}):
        own = [row for row in rows if row.seed == seed]
        scored, horizon = next((row for row in own if row.n), None), horizon_of(own)
        if scored is None:
            text = "no score"
        elif scored.learned == "no":
            text = rung_of(scored) or "not learned"
        else:
            text = horizon.text if horizon else "unknown"
        outcomes.append(Outcome(seed, scored is not None and scored.learned == "yes", text))
    return outcomes


def _theory_notes(cells: Sequence[Cell]) -> list[str]:
    notes = []
    if any(cell.verdict for cell in cells):
        notes.append("In brackets: whether, in theory, it can solve the level at every length.")
    if allowed := [cell.is_learned for cell in cells if cell.verdict == "can"]:
        notes.append(
            f"Of the cells that theory allows, {sum(allowed)} of {len(allowed)} "
            f"({sum(allowed) / len(allowed):.0%}) were learned by more than half of their seeds."
        )
    return notes


def _differences(rows: Sequence[Row], naming: Naming) -> list[str]:
    """What the labels of a table would say, and the notes on training do not."""
    models = defaultdict(dict[str, None])
    for row in rows:
        for detail in series_of(row).details:
            if not (row.training and f" {detail} " in f" {row.training} "):
                models[naming.phrase([detail])][naming.word(row.model)] = None
    everyone = {naming.word(row.model) for row in rows}
    return [
        f"With {detail}{'' if set(own) == everyone else ': ' + ', '.join(own)}."
        for detail, own in models.items()
        if detail
    ]
