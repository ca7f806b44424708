"""`statebench table`: results over seeds, as a table for a paper."""

from dataclasses import dataclass, replace

from statebench.commands.report_options import ResultKeys, TableKeys, words_of
from statebench.commands.row_programs import generators_of, with_floors
from statebench.config.composing import compose
from statebench.config.settings import Metric
from statebench.reports.tables.summary import Column, summary_of
from statebench.reports.tables.typeset import Spread, as_csv, as_grid
from statebench.runtime.errors import UserError
from statebench.runtime.schema import Count, from_data


@dataclass(frozen=True)
class _TableCommand(ResultKeys, TableKeys):
    metric: Metric
    lengths: tuple[Count, ...]
    columns: tuple[Column, ...]
    spread: Spread
    by_variables: bool


def main(arguments: list[str]) -> None:
    command = from_data(_TableCommand, compose("table", arguments))
    command.check_out()
    if "length" in command.filter:
        raise UserError("filter.length would change the horizon; choose columns with lengths=[...]")
    found = command.found()
    rows, naming = [row for row, _ in found], command.naming(words_of(found))
    if command.metric == "choice":
        rows = with_floors(rows, generators_of(rows, arguments), command.metric)
    summary = summary_of(rows, command.metric, command.lengths, command.by_variables, naming)
    summary = replace(summary, columns=command.columns)
    command.save(as_grid(summary, command.spread), as_csv(summary))
