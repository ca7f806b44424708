"""The CSV files of `jopetty/word-problem`: products of group elements, by their numbers."""

import re
from functools import reduce
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from statebench.runtime.errors import UserError
from statebench.runtime.sheets import read_sheet
from statebench.tasks.groups import GroupTask


def group_and_length(path: Path) -> tuple[str, int]:
    """From the file's name. What follows the length, as in a second download, does not matter."""
    if not (match := re.match(r"([A-Z]\d+(?:_x_[A-Z]\d+)*)=(\d+)", path.name)):
        raise UserError(
            f"data={path}: a CSV must hold group word problems, and be named after their group "
            "and length, as S5=8.csv or A4_x_Z5=3.csv is"
        )
    return match[1].replace("_x_", "x"), int(match[2])


def read_factors(path: Path, task: GroupTask, length: int) -> NDArray[np.int64]:
    """[rows, length], reversed: the file's right factor acts first, and our left one does."""
    sheet, table, rows = read_sheet(path, heading="input"), task.tables.table, []
    if not ({"input", "target"} <= set(sheet.names) and sheet.lines):
        raise UserError(f"{path} needs the columns input and target, and at least one row")
    numbers = {str(element): element for element in range(len(table))}
    for number, cells in sheet.lines.items():
        where = f"{path}, line {number}"
        try:
            factors, targets = (
                [numbers[word] for word in (cells[name] or "").split()]
                for name in ("input", "target")
            )
        except KeyError as error:
            raise UserError(f"{where}: {error} is no element of {task.group}") from None
        if len(factors) != length or len(targets) not in (1, length):
            raise UserError(f"{where}: input needs {length} elements, and target one or {length}")
        factors.reverse()
        if (product := reduce(lambda x, y: int(table[x, y]), factors)) != targets[-1]:
            raise UserError(
                f"{where}: with the right factor acting first, the product in {task.group} is "
                f"{product}, and not {targets[-1]}"
            )
        rows.append(factors)
    return np.array(rows, np.int64)
