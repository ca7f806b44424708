"""What the commands that need no model have in common."""

from collections.abc import Sequence
from pathlib import Path

from statebench.errors import UserError
from statebench.files import make_writable_folder


def check_output_file(path: Path, overwrite: bool) -> None:
    """Find out before the work whether its result may be written to `path`."""
    if path.exists() and not path.is_file():
        raise UserError(f"out must name a regular file, and {path} is not one")
    if path.exists() and not overwrite:
        raise UserError(f"out: {path} exists; choose another name or set overwrite=true")
    make_writable_folder(path.parent)


def columns(rows: Sequence[Sequence[object]]) -> str:
    """A table as aligned text."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return "\n".join(
        "   ".join(f"{cell!s:<{width}}" for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    )
