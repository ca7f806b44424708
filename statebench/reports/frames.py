"""Rows of results as a DataFrame, and back."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from statebench.evaluation.table import COLUMNS, Row
from statebench.reports.gather import Found, Origin, told_apart
from statebench.runtime.errors import UserError

_REAL = ("value", "ci_low", "ci_high", "train_seconds", "floor", "train_flops")
_COUNTS = (
    *("parameters", "state_size", "hardest_length", "tokens_to_hardest", "trained_length", "asked"),
    *("train_tokens", "tokens_to_learn", "generated_tokens"),
)


def frame_of(rows: Iterable[Row]) -> pd.DataFrame:
    frame = pd.DataFrame(map(vars, rows), columns=COLUMNS[1:])
    return frame.astype(dict.fromkeys(_REAL, "float64") | dict.fromkeys(_COUNTS, "Int64"))


def found_in(frame: pd.DataFrame) -> list[Found]:
    """Frames may have been joined, so runs that are not seeds of each other are told apart."""
    if missing := [name for name in COLUMNS[1:] if name not in frame]:
        raise UserError(
            f"the frame lacks the columns {', '.join(missing)}; pass rows that statebench.evaluate "
            "or statebench.load_results gave"
        )
    own = frame[list(COLUMNS[1:])].astype(object)
    rows = [Row(**each) for each in own.where(own.notna(), None).to_dict("records")]
    return told_apart([Found(row, Origin(Path(), row.variant)) for row in rows])
