"""results.csv, with one row a score, and the predictions behind it."""

import csv
import dataclasses
import io
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from statebench.evaluation.metrics import METRICS, MISHAPS, summarise
from statebench.evaluation.store import PRETRAINED, Result
from statebench.runtime.errors import UserError
from statebench.runtime.files import check_format_version, write_atomically
from statebench.runtime.schema import to_data

FORMAT_VERSION = 1
TABLE = "results.csv"
PREDICTIONS = "predictions.jsonl"


@dataclass(frozen=True)
class Row:
    run: str
    model: str
    train_level: str
    supervision: str
    seed: int
    variant: str
    level: str
    task: str
    format: str
    length: int
    #: A number of variables, or "all" on the pooled row.
    variables: str
    metric: str
    value: float | None
    n: int
    ci_low: float | None
    ci_high: float | None
    status: str
    # A table may lack the rest.
    parameters: int | None = None
    state_size: int | None = None
    train_seconds: float | None = dataclasses.field(default=None, compare=False)
    recipe: str = ""
    searched: str = ""
    hardest_length: int | None = None
    hardest_task: str = ""
    tokens_to_hardest: int | None = None

    @property
    def is_pretrained(self) -> bool:
        return self.supervision == PRETRAINED


COLUMNS = ("format_version", *(field.name for field in dataclasses.fields(Row)))
_COSTS = {"parameters": int, "state_size": int, "train_seconds": float}
_COSTS |= {"hardest_length": int, "tokens_to_hardest": int}
_OPTIONAL = (*_COSTS, "recipe", "searched", "hardest_task")
_INTEGERS = ("seed", "length", "n")
_SHARES = ("value", "ci_low", "ci_high")
# A spreadsheet runs text that starts with one of these, unless an apostrophe comes first.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def rows_of(results: Iterable[Result]) -> list[Row]:
    """Each metric, pooled and then by the number of variables where programs differ in it."""
    rows = []
    for result in results:
        shared = {key: value for key, value in vars(result).items() if key in COLUMNS}
        shared |= vars(result.costs)
        slices = {"all": result.predictions}
        if len(counts := sorted({each.variables for each in result.predictions})) > 1:
            for count in counts:
                slices[str(count)] = tuple(p for p in result.predictions if p.variables == count)
        for variables, predictions in slices.items():
            for metric in METRICS + MISHAPS * (result.supervision == PRETRAINED):
                score: dict[str, Any] = {"n": 0} | dict.fromkeys(_SHARES)
                if scores := [each.score(metric) for each in predictions if each.has(metric)]:
                    score = vars(summarise(scores))
                rows.append(Row(**(shared | score), variables=variables, metric=metric))
    return rows


def write_tables(folder: Path, results: Sequence[Result]) -> None:
    write_table(folder / TABLE, rows_of(results))
    lines = []
    for result in results:
        cell = {"format_version": FORMAT_VERSION}
        cell |= {key: getattr(result, key) for key in ("run", "variant", "level", "task", "format")}
        lines += [
            json.dumps(cell | to_data(each, defaults=False)) + "\n" for each in result.predictions
        ]
    write_atomically(folder / PREDICTIONS, "".join(lines))


def write_table(path: Path, rows: Iterable[Row]) -> None:
    write_csv(path, COLUMNS, ([FORMAT_VERSION, *vars(row).values()] for row in rows))


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    write_atomically(path, csv_text(header, rows))


def csv_text(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *(map(_cell, row) for row in rows)])
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, 6)
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


def read_table(path: Path) -> list[Row]:
    """Also as a spreadsheet saves it: other separators, a byte-order mark, extra columns."""
    try:
        text = path.read_text(encoding="utf-8-sig").lstrip("\r\n")
    except (OSError, UnicodeError) as error:
        raise UserError(f"cannot read {path} as a UTF-8 table: {error}") from None
    separator = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.DictReader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    reader.fieldnames = [name.strip().lower() for name in reader.fieldnames or ()]
    present = [name for name in COLUMNS if name in reader.fieldnames]
    if missing := [name for name in COLUMNS if name not in (*present, *_OPTIONAL)]:
        raise UserError(f"{path} is not a results table: its first line lacks {', '.join(missing)}")
    rows = []
    for cells in reader:
        if any(cells.values()):
            where = f"{path}, line {reader.line_num}"
            rows.append(_row({name: cells[name] for name in present}, where))
    return rows


def _row(cells: Mapping[str, str | None], where: str) -> Row:
    fields: dict[str, Any] = {}
    for name, cell in cells.items():
        try:
            fields[name] = _parse(name, cell)
        except ValueError:
            raise UserError(f"{where}: {name} cannot be {cell!r}") from None
    check_format_version(fields.pop("format_version"), FORMAT_VERSION, where)
    return Row(**fields)


def _parse(name: str, cell: str | None) -> object:
    if cell is None and name not in _OPTIONAL:  # the line is too short
        raise ValueError
    cell = (cell or "").strip()
    if name in _COSTS:
        cell = cell.removesuffix(".0")  # as pandas writes a whole number in a column with gaps
        # Seconds have two decimals at most, so a comma before three digits groups thousands.
        cost = _COSTS[name](re.sub(r",(?=\d\d?$)", ".", cell)) if cell else None
        if cost is not None and not 0 <= cost < math.inf:
            raise ValueError
        return cost
    if name in (*_INTEGERS, "format_version"):
        return int(cell)
    if name not in _SHARES:
        return cell.removeprefix("'")
    share = float(cell.replace(",", ".")) if cell else None  # a share has no thousands
    if share is not None and not 0 <= share <= 1:
        raise ValueError
    return share
