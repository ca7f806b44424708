"""Rows from several tables, runs, sweeps and committed baselines, and choosing among them."""

import contextlib
import dataclasses
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from statebench.evaluation.table import TABLE, Row, read_table
from statebench.reports.qualifiers import qualified
from statebench.reports.series import panel_of, series_of, settings_in
from statebench.runtime.errors import UserError
from statebench.runtime.files import listed, matching_paths
from statebench.runtime.schema import spell

log = logging.getLogger(__name__)

BASELINES = Path(__file__).with_name("baselines")
#: The columns that rows can be chosen by. Any other key is a setting of their `variant`.
CHOOSABLE = (
    *("run", "model", "train_level", "supervision", "seed"),
    *("level", "task", "format", "length"),
)


class Origin(NamedTuple):
    table: Path
    #: The row's own, before anything was added to tell it apart.
    variant: str

    @property
    def baseline(self) -> str | None:
        return self.table.stem if self.table.parent == BASELINES else None


class Found(NamedTuple):
    row: Row
    origin: Origin


def gather(patterns: Iterable[str], baselines: Iterable[str] = ()) -> list[Found]:
    """Runs that a table's columns would take for seeds, and that are not, gain a variant."""
    paths = [table for pattern in patterns for table in _tables(pattern)]
    paths += map(_baseline, baselines)
    if not paths:
        raise UserError(
            "table is missing: name a results.csv, a run or a sweep, as in table=sweeps/a, or "
            "give baselines="
        )
    distinct = {path.resolve(): path for path in paths}.values()
    return told_apart([each for path in distinct for each in _read(path)])


def told_apart(found: Sequence[Found]) -> list[Found]:
    found = _told_apart(found, _recipe, lambda alike: len(set(map(_recipe, alike))) > 1)
    found = _told_apart(found, _table, _disagree)
    found = _told_apart(found, lambda each: f"run={spell(each.row.run)}", _disagree)
    return _largest_samples(found)


def _read(path: Path) -> Iterator[Found]:
    for row in qualified(read_table(path)):
        origin = Origin(path, row.variant)
        if origin.baseline == "published":  # its name suggests the authors' own numbers
            row = dataclasses.replace(row, variant=f'{row.variant} source="our small rerun"')
        yield Found(row, origin)


def _tables(pattern: str) -> list[Path]:
    tables = []
    for matches in matching_paths(pattern, "table"):
        for path in matches:
            inside = (path / TABLE, path / "eval" / TABLE)
            if not path.is_dir():
                tables.append(path)
            elif table := next(filter(Path.is_file, inside), None):
                tables.append(table)
            elif len(matches) > 1:
                log.warning("%s has no %s, and is left out", path, TABLE)
            else:
                raise UserError(
                    f"table={path} has no {TABLE}: eval.py writes a run's, and "
                    "`statebench collect` a sweep's"
                )
    if not tables:
        raise UserError(f"table={pattern} holds no results")
    return tables


def _baseline(name: str) -> Path:
    known = {path.stem: path for path in sorted(BASELINES.glob("*.csv"))}
    if name not in known:
        raise UserError(f"unknown baselines {name!r}; valid: {', '.join(known)}")
    return known[name]


def _recipe(found: Found) -> str:
    """An older table has none, so a baseline's name stands in."""
    if found.row.recipe:
        return f"recipe={found.row.recipe}"
    return f"baselines={found.origin.baseline}" if found.origin.baseline else ""


def _table(found: Found) -> str:
    origin = found.origin
    return (
        f"baselines={origin.baseline}" if origin.baseline else f"table={spell(str(origin.table))}"
    )


def _disagree(alike: Sequence[Found]) -> bool:
    """Whether one seed has two scores that are not one run's, on a smaller and a larger sample."""
    scores = defaultdict(list)
    for row in (each.row for each in alike if each.row.value is not None):
        scores[row.seed, row.length, row.variables, row.metric].append(row)
    return any(
        a.value != b.value and (a.n == b.n or (a.run, a.train_seconds) != (b.run, b.train_seconds))
        for rows in scores.values()
        for a, b in combinations(rows, 2)
    )


def _told_apart(
    found: Sequence[Found], mark: Callable[[Found], str], differ: Callable[[list[Found]], bool]
) -> list[Found]:
    curves = defaultdict(list)
    for each in found:
        curves[panel_of(each.row), series_of(each.row)].append(each)
    marked = []
    for alike in curves.values():
        if not differ(alike):
            marked += alike
            continue
        for each in alike:
            variant = f"{each.row.variant} {mark(each)}".strip()
            marked.append(each._replace(row=dataclasses.replace(each.row, variant=variant)))
    return marked


def _largest_samples(found: Sequence[Found]) -> list[Found]:
    """A run that is given twice counts once, with its larger sample of each length."""
    cells: dict[object, dict[object, list[Found]]] = defaultdict(lambda: defaultdict(list))
    for each in found:
        row = each.row
        cells[panel_of(row), series_of(row), row.seed, row.length][each.origin, row.run].append(
            each
        )
    kept: list[Found] = []
    for copies in cells.values():
        largest = max(copies.values(), key=lambda copy: max(each.row.n for each in copy))
        by_size = sorted(largest, key=lambda each: each.row.n)  # tables may have been joined
        kept += {(each.row.variables, each.row.metric): each for each in by_size}.values()
    return kept


def chosen(found: Sequence[Found], wanted: Mapping[str, str], name: str) -> list[Found]:
    """The rows that have, for each key, one of the values that its text lists."""
    kept = list(found)
    for key, text in wanted.items():
        if key in ("variables", "metric"):
            raise UserError(
                f"{name}.{key} is no filter; table and plot take metric=, and table by_variables="
            )
        values = [_value(each.row, key) for each in kept]
        present = {_meaning(value): value for value in values}
        asked = [text] if _meaning(text) in present else listed(text) or [text]
        if absent := [each for each in asked if _meaning(each) not in present]:
            raise UserError(
                f"{name}.{key}={absent[0]} matches no row; there is {', '.join(present.values())}"
                + (
                    " (which stands for the value that a model has anyway)"
                    if "default" in present
                    else ""
                )
            )
        meanings = set(map(_meaning, asked))
        kept = [each for each, own in zip(kept, values, strict=True) if _meaning(own) in meanings]
    return kept


def _value(row: Row, key: str) -> str:
    if key in CHOOSABLE:
        return str(getattr(row, key))
    settings = dict(each.partition("=")[::2] for each in settings_in(row.variant))
    return settings.get(key, "default").strip('"')


def _meaning(text: str) -> object:
    """Equal for 1e-2 and 0.01."""
    with contextlib.suppress(ValueError):
        return float(text)
    return text.replace(" ", "")
