"""`statebench board`: a leaderboard of models by levels."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from statebench.commands.report_options import ResultKeys, TableKeys, words_of
from statebench.commands.row_programs import rung_namer
from statebench.config.composing import compose
from statebench.config.overrides import key_of, only
from statebench.reports.tables.board import Theory, as_csv, as_grid, board_of, verdict_on
from statebench.runtime.errors import UserError
from statebench.runtime.schema import from_data

log = logging.getLogger(__name__)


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
    verdict_of = partial(verdict_on, theory=command.theory, typed=typed)
    board = board_of(rows, verdict_of, rung_namer(arguments), naming, command.caveats)
    command.save(as_grid(board), as_csv(board))
