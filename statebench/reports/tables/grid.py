"""Cells of text and their notes, for the terminal, Markdown or LaTeX."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from statebench.reports.tables.terminal import columns

NOT_RUN = "\N{EN DASH}"


class Grid(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    #: The columns that are set flush left.
    words: Collection[str]


def as_text(grid: Grid) -> str:
    header, rows, notes = _on_single_lines(grid)
    return "\n".join([columns([header, *rows]), "", *notes, ""])


def as_markdown(grid: Grid) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)

    header, rows, notes = _on_single_lines(grid)
    lines = [f"| {' | '.join(map(escaped, row))} |" for row in (header, *rows)]
    lines.insert(1, "".join("|---" if name in grid.words else "|--:" for name in header) + "|")
    return "\n".join([*lines, "", escaped(" ".join(notes)), ""])


def as_latex(grid: Grid) -> str:
    """A bare tabular, for the paper's own float. The notes are comments, for its caption."""
    from pylatexenc.latexencode import unicode_to_latex

    def line(cells: Sequence[str]) -> str:
        texts = [str(unicode_to_latex(cell, unknown_char_warning=False)) for cell in cells]
        texts = [text.replace("|", r"\textbar{}") for text in texts]  # or it prints as a dash
        # The line break or rule before would take a bracket or a star for its own.
        return ("{}" if texts[0].startswith(("[", "*", "(")) else "") + " & ".join(texts) + r" \\"

    header, rows, notes = _on_single_lines(grid)
    lines = [r"% Needs \usepackage{booktabs}.", *(f"% {note}" for note in notes)]
    alignment = "".join("l" if name in grid.words else "r" for name in header)
    lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", line(header)]
    for number, row in enumerate(rows):
        if number == 0 or (header[0] == "test" and row[0] != rows[number - 1][0]):
            lines.append(r"\midrule")
        lines.append(line(row))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


WRITERS: dict[str, Callable[[Grid], str]] = {".md": as_markdown, ".tex": as_latex}


def _on_single_lines(grid: Grid) -> tuple[list[str], list[list[str]], list[str]]:
    header, notes, *rows = (
        [" ".join(text.split()) for text in texts]
        for texts in (grid.header, grid.notes, *grid.rows)
    )
    return header, rows, notes
