"""`statebench board`: a leaderboard of models by levels."""

from collections.abc import Mapping
from dataclasses import dataclass

from statebench.commands.report_options import ResultKeys, TableKeys, words_of
from statebench.commands.row_programs import rung_namer
from statebench.config.composing import compose
from statebench.reports.tables.board import Theory, as_csv, as_grid, board_of
from statebench.runtime.errors import UserError
from statebench.runtime.schema import from_data


@dataclass(frozen=True)
class _BoardCommand(ResultKeys, TableKeys):
    theory: Mapping[str, Theory]


def main(arguments: list[str]) -> None:
    command = from_data(_BoardCommand, compose("board", arguments))
    command.check_out()
    if "length" in command.filter:
        raise UserError("filter.length would change the horizon")
    found = command.found()
    rows, naming = [row for row, _ in found], command.naming(words_of(found))
    board = board_of(rows, command.theory, rung_namer(arguments), naming)
    command.save(as_grid(board), as_csv(board))
