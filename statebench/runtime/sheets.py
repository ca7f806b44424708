"""Reading a CSV file as a spreadsheet saves it."""

import csv
import io
import re
from pathlib import Path
from typing import NamedTuple

from statebench.runtime.errors import UserError


class Sheet(NamedTuple):
    #: In lower case.
    names: list[str]
    #: By their numbers in the file. A line that is too short has None for the rest.
    lines: dict[int, dict[str, str | None]]


def read_sheet(path: Path, heading: str) -> Sheet:
    """The header is the first line with this `heading`. A title or `sep=;` may come before it."""
    try:
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    except (OSError, UnicodeError) as error:
        raise UserError(f"cannot read {path} as a UTF-8 table: {error}") from None
    cell = re.compile(rf"(^|[,;\t])[ \"]*{heading}[ \"]*([,;\t]|$)", re.IGNORECASE)
    skipped = next((number for number, line in enumerate(lines) if cell.search(line)), 0)
    separator = max(",;\t", key="".join(lines[skipped : skipped + 1]).count)
    reader = csv.DictReader(lines[skipped:], delimiter=separator, skipinitialspace=True)
    try:
        reader.fieldnames = names = [name.strip().lower() for name in reader.fieldnames or ()]
        numbered = ((skipped + reader.line_num, cells) for cells in reader)
        return Sheet(names, {number: cells for number, cells in numbered if any(cells.values())})
    except csv.Error as error:
        raise UserError(f"{path}, line {skipped + reader.line_num}: {error}") from None


def number_in(cell: str, has_decimal_comma: bool) -> float:
    """Its thousands may be grouped."""
    marks = r"[.\s'\u2019]" if has_decimal_comma else r"[,\s'\u2019]"
    return float(re.sub(rf"(?<=\d){marks}(?=\d{{3}}(\D|$))", "", cell).replace(",", "."))
