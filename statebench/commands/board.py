"""`statebench board`: a leaderboard of models by levels."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from statebench.commands.report_options import ResultKeys, TableKeys, words_of
from statebench.commands.row_programs import generators_of, rung_namer
from statebench.config.composing import compose
from statebench.config.overrides import key_of, only
from statebench.evaluation.table import Row
from statebench.reports.tables.board import Theory, Verdict, as_csv, as_grid, board_of, verdict_on
from statebench.runtime.errors import UserError
from statebench.runtime.schema import from_data

log = logging.getLogger(__name__)

_SHORTCUT = (
    "On soluble, increments that land can be followed as swaps. A success there does not show "
    "addition, so it has no verdict; task=strict has no such shortcut."
)


@dataclass(frozen=True)
class _BoardCommand(ResultKeys, TableKeys):
    theory: Mapping[str, Theory]
    caveats: Mapping[str, str]


def main(arguments: list[str]) -> None:
    command = from_data(_BoardCommand, compose("board", arguments))
    command.check_out()
    if "length" in command.filter:
        raise UserError("filter.length would change the horizon")
    found = command.found()
    rows, naming = [row for row, _ in found], command.naming(words_of(found))
    typed = {key_of(each).removeprefix("theory.") for each in only(arguments, "theory")}
    for name in sorted(typed - {row.model for row in rows}):
        log.warning("theory: there is no model called %s", name)
    soluble = generators_of([row for row in rows if row.level == "soluble"], arguments)
    increments = {key: getattr(x.task, "increments", "") for key, x in soluble.items() if x}

    def has_shortcut(row: Row) -> bool:
        return row.level == "soluble" and increments.get((row.task, row.variant)) == "landing"

    def verdict_of(row: Row) -> Verdict | None:
        return None if has_shortcut(row) else verdict_on(row, command.theory, typed)

    def caveats_of(row: Row) -> list[str]:
        own = [command.caveats[row.model]] if row.model in command.caveats else []
        return [*own, _SHORTCUT] if has_shortcut(row) else own

    board = board_of(rows, verdict_of, rung_namer(arguments), naming, caveats_of)
    command.save(as_grid(board), as_csv(board))
