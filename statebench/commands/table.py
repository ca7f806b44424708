"""`statebench table`: results over seeds, as a table for a paper."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from statebench.commands.report_options import NameKeys, ResultKeys, words_of
from statebench.commands.row_programs import generators_of, with_floors
from statebench.config.composing import compose
from statebench.config.settings import Metric
from statebench.evaluation.table import read_table
from statebench.reports.tables.summary import Column, summary_of
from statebench.reports.tables.typeset import WRITERS, Spread, as_text
from statebench.runtime.errors import UserError
from statebench.runtime.files import write_outputs
from statebench.runtime.schema import Count, from_data


@dataclass(frozen=True)
class _TableCommand(ResultKeys, NameKeys):
    out: str | None
    overwrite: bool
    metric: Metric
    lengths: tuple[Count, ...]
    columns: tuple[Column, ...]
    spread: Spread
    by_variables: bool


def main(arguments: list[str]) -> None:
    command = from_data(_TableCommand, compose("table", arguments))
    out = Path(command.out) if command.out else None
    if out and out.suffix.lower() not in WRITERS:
        raise UserError(f"out must end in {', '.join(WRITERS)}, which chooses its format")
    if "length" in command.filter:
        raise UserError("filter.length would change the horizon; choose columns with lengths=[...]")
    found = command.found()
    rows, naming = [row for row, _ in found], command.naming(words_of(found))
    if command.metric == "choice":
        rows = with_floors(rows, generators_of(rows, arguments), command.metric)
    summary = summary_of(rows, command.metric, command.lengths, command.by_variables, naming)
    summary = replace(summary, columns=command.columns)
    if out is None:
        print(as_text(summary, command.spread), end="")
        return
    if _holds_scores(out):
        raise UserError(f"out={out} holds scores, which a summary must not replace")
    write_outputs({out: WRITERS[out.suffix.lower()](summary, command.spread)}, command.overwrite)
    print(f"table: {out}")


def _holds_scores(path: Path) -> bool:
    with suppress(UserError):
        return bool(read_table(path))
    return False
