"""What the commands that make tables and figures have in common."""

import logging
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from statebench.evaluation.table import read_table
from statebench.reports.figures.page import SUFFIXES, WIDTHS, Style, figure_files
from statebench.reports.gather import Found, chosen, gather
from statebench.reports.labels import Naming
from statebench.reports.series import panel_of, series_of
from statebench.reports.tables.grid import WRITERS, Grid, as_text
from statebench.runtime.errors import UserError
from statebench.runtime.files import listed, make_writable_folder, write_outputs
from statebench.runtime.schema import Checked

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NameKeys(Checked):
    labels: Mapping[str, str]
    order: str | None

    def naming(self, words: Collection[str]) -> Naming:
        """`words` are the models, levels and settings that will be shown."""
        known = {word.partition("=")[0] for word in words}
        for key, names in (("labels", self.labels), ("order", listed(self.order))):
            for name in (name for name in names if name not in known):
                log.warning("%s: there is no model, level or setting called %s", key, name)
        return Naming(self.labels, listed(self.order))


@dataclass(frozen=True)
class ResultKeys(Checked):
    table: str | None
    baselines: str | None
    filter: Mapping[str, str]

    def found(self) -> list[Found]:
        everything = gather([self.table] if self.table else [], listed(self.baselines))
        return chosen(everything, self.filter, "filter")


@dataclass(frozen=True)
class TableKeys(NameKeys):
    out: str | None
    overwrite: bool

    def check_out(self) -> None:
        suffixes = [*WRITERS, ".csv"]
        if self.out and Path(self.out).suffix.lower() not in suffixes:
            raise UserError(f"out must end in {', '.join(suffixes)}, which chooses its format")

    def save(self, grid: Grid, csv: str) -> None:
        """With no `out`, it is printed."""
        if not self.out:
            print(as_text(grid), end="")
            return
        out = Path(self.out)
        if _holds_scores(out):
            raise UserError(f"out={out} holds scores, which a summary must not replace")
        writer = WRITERS.get(out.suffix.lower())
        write_outputs({out: writer(grid) if writer else csv}, self.overwrite)
        print(f"table: {out}")


@dataclass(frozen=True)
class FigureKeys(NameKeys):
    out: str | None
    overwrite: bool
    size: str | None
    title: str | None
    caption: bool

    def style(self, words: Collection[str], bands: bool = True) -> Style:
        return Style(*self._inches(), self.title, self.caption, bands, self.naming(words))

    def _inches(self) -> tuple[float | None, float | None]:
        if self.size is None or self.size in WIDTHS:
            return WIDTHS.get(self.size or ""), None
        match = re.fullmatch(r"(\d+\.?\d*)(?:x(\d+\.?\d*))?", self.size)
        if not match or not all(1.5 <= float(side) <= 40 for side in match.groups() if side):
            raise UserError(
                f"size must be {', '.join(WIDTHS)}, or inches from 1.5 to 40 as in 5.5 or 5.5x2, "
                f"not {self.size!r}"
            )
        return float(match[1]), float(match[2]) if match[2] else None

    @property
    def names_a_file(self) -> bool:
        out = Path(self.out or "")
        return out.suffix.lower() in SUFFIXES and not out.is_dir()

    def target(self, folder: Path, name: str) -> Path:
        """Where a figure goes: to `out` if that is a file, or else into `out` or `folder`."""
        out = Path(self.out or folder)
        if out.suffix.lower() in (".eps", ".jpg", ".jpeg", ".tex") and not out.is_dir():
            raise UserError(f"out must be a folder, or a file ending in {', '.join(SUFFIXES)}")
        path = out if self.names_a_file else out / name
        make_writable_folder(path.parent)
        return path

    def save(self, figures: Mapping[Path, Figure], *, is_home: bool) -> None:
        """In the folder of the one run or table that they show, figures are simply redrawn."""
        files: dict[Path, str | bytes] = {}
        for path, figure in figures.items():
            suffixes = [path.suffix.lower()] if self.names_a_file else SUFFIXES
            files |= figure_files(figure, path, suffixes)
        write_outputs(files, self.overwrite or (is_home and not self.out))
        for path, figure in figures.items():
            print(f"figure: {path}")
            if figure.get_label() and not self.caption:
                print(f"for its caption: {figure.get_label()}")


def words_of(found: Collection[Found]) -> set[str]:
    curves = {(panel_of(row), series_of(row)) for row, _ in found}
    return {word for panel, s in curves for word in (*panel.split(", "), s.model, *s.details)}


def _holds_scores(path: Path) -> bool:
    with suppress(UserError):
        return bool(read_table(path))
    return False
