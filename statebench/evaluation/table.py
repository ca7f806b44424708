"""results.csv, with one row a score, and the predictions behind it."""

import csv
import dataclasses
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

from statebench.evaluation.metrics import METRICS, MISHAPS, summarise
from statebench.evaluation.shortcuts import floors_on
from statebench.evaluation.store import PRETRAINED, Result
from statebench.runs.folder import Learned
from statebench.runtime.errors import UserError
from statebench.runtime.files import check_format_version, write_atomically
from statebench.runtime.schema import to_data
from statebench.runtime.sheets import number_in, read_sheet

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
    trained_length: int | None = None
    learned: Learned = ""
    training: str = ""
    #: The programs that it was asked, of which `n` could be scored.
    asked: int | None = None
    #: What the best solver that tracks no state scores on them.
    floor: float | None = None
    train_tokens: int | None = None
    train_flops: float | None = None
    tokens_to_learn: int | None = None
    #: The mean number that the model wrote into the scratchpads of one program.
    generated_tokens: int | None = None

    @property
    def is_pretrained(self) -> bool:
        return self.supervision == PRETRAINED


COLUMNS = ("format_version", *(field.name for field in dataclasses.fields(Row)))
_OPTIONAL = COLUMNS[COLUMNS.index("status") + 1 :]
_WHOLE = (
    *("format_version", "seed", "length", "n", "asked", "parameters", "state_size"),
    *("hardest_length", "tokens_to_hardest", "trained_length"),
    *("train_tokens", "tokens_to_learn", "generated_tokens"),
)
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
        floors = floors_on(result.generator, result.level, result.length, len(result.predictions))
        if len(counts := sorted({each.variables for each in result.predictions})) > 1:
            for count in counts:
                slices[str(count)] = tuple(p for p in result.predictions if p.variables == count)
        for variables, predictions in slices.items():
            if result.supervision == "scratchpad" and predictions:
                shared["generated_tokens"] = round(fmean(each.generated for each in predictions))
            for metric in METRICS + (MISHAPS if result.supervision == PRETRAINED else ()):
                score: dict[str, Any] = {"n": 0} | dict.fromkeys(_SHARES)
                if scores := [each.score(metric) for each in predictions if each.has(metric)]:
                    score = vars(summarise(scores))
                score |= {"asked": len(predictions), "floor": floors.get((variables, metric))}
                rows.append(Row(**(shared | score), variables=variables, metric=metric))
    return rows


def write_tables(folder: Path, results: Sequence[Result], rows: Sequence[Row] = ()) -> None:
    write_table(folder / TABLE, rows or rows_of(results))
    lines = []
    for result in results:
        cell = {"format_version": FORMAT_VERSION}
        cell |= {key: getattr(result, key) for key in ("run", "variant", "level", "task", "format")}
        lines += [
            json.dumps(cell | to_data(each, defaults=False)) + "\n" for each in result.predictions
        ]
    write_atomically(folder / PREDICTIONS, "".join(lines))


def write_table(path: Path, rows: Iterable[Row]) -> None:
    write_atomically(path, table_text(rows))


def table_text(rows: Iterable[Row]) -> str:
    return csv_text(COLUMNS, ([FORMAT_VERSION, *vars(row).values()] for row in rows))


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
    """Also as a spreadsheet saves it."""
    sheet, rows = read_sheet(path, heading="format_version"), []
    present = [name for name in COLUMNS if name in sheet.names]
    if missing := [name for name in COLUMNS if name not in (*present, *_OPTIONAL)]:
        raise UserError(f"{path} is not a results table: its header lacks {', '.join(missing)}")
    has_decimal_comma = any(
        "," in (x[name] or "") for x in sheet.lines.values() for name in _SHARES
    )
    for number, cells in sheet.lines.items():
        where, fields = f"{path}, line {number}", dict[str, Any]()
        for name in present:
            try:
                fields[name] = _parse(name, cells[name], has_decimal_comma)
            except ValueError:
                raise UserError(f"{where}: {name} cannot be {cells[name]!r}") from None
        check_format_version(fields.pop("format_version"), FORMAT_VERSION, where)
        rows.append(Row(**fields))
    return rows


def _parse(name: str, cell: str | None, has_decimal_comma: bool) -> object:
    if cell is None and name not in _OPTIONAL:  # the line is too short
        raise ValueError
    cell = (cell or "").strip()
    if name == "learned" and cell not in get_args(Learned):
        raise ValueError
    if name not in (*_WHOLE, *_SHARES, "floor", "train_seconds", "train_flops"):
        return cell.removeprefix("'")
    if not cell and name in (*_OPTIONAL, *_SHARES):
        return None
    is_share = name in (*_SHARES, "floor")
    value = float(cell.replace(",", ".")) if is_share else number_in(cell, has_decimal_comma)
    if not 0 <= value <= (1 if is_share else 2**63 if name in _WHOLE else 1e300) or (
        name in _WHOLE and value % 1
    ):
        raise ValueError
    return int(value) if name in _WHOLE else value
