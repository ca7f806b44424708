"""`statebench audit`: score the solvers that do not track state."""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from statebench.analysis.audit import Finding, audit, best
from statebench.config.composing import compose
from statebench.config.overrides import expand, only
from statebench.evaluation.table import write_csv
from statebench.reports.tables.terminal import columns
from statebench.runtime.files import check_output_file
from statebench.runtime.schema import (
    Checked,
    Count,
    Several,
    Text,
    Whole,
    differences,
    from_data,
    to_data,
)
from statebench.tasks import Family
from statebench.tasks.errors import check_choice, check_integer
from statebench.tasks.streams import MAX_LENGTH
from statebench.tasks.swaps.task import MIN_LENGTH

FORMAT_VERSION = 1


@dataclass(frozen=True)
class AuditConfig(Checked):
    task: Family
    level: Text | None
    lengths: Several[Whole]
    samples: Count
    seed: Whole
    out: str | None
    overwrite: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        for length in self.lengths:
            check_integer("length", length, MIN_LENGTH if self.task.levels else 1, MAX_LENGTH)
        if self.level is not None:
            check_choice("level", self.level, self.task.levels or (self.task.name,))


@dataclass(frozen=True)
class AuditCell:
    """One task, level, number of variables and length."""

    config: AuditConfig
    variant: str  # how the task departs from the file of its name
    level: str
    variables: int
    length: int

    def findings(self) -> list[Finding]:
        dial = self.config.task.variables_key
        only_one: dict[str, Any] = {dial: (self.variables,)} if dial else {}
        task = replace(self.config.task, **only_one)
        return audit(
            task, self.level, self.length, samples=self.config.samples, seed=self.config.seed
        )

    def labels(self) -> dict[str, object]:
        return {
            "task": self.config.task.name,
            "variant": self.variant,
            "seed": self.config.seed,
            "level": self.level,
            "variables": self.variables,
            "length": self.length,
        }


Results = list[tuple[AuditCell, list[Finding]]]


def main(arguments: list[str]) -> None:
    cells = [cell for overrides in expand(arguments) for cell in _cells(overrides)]
    out = cells[0].config.out
    if out is not None:
        check_output_file(Path(out), cells[0].config.overwrite)
    results = [(cell, cell.findings()) for cell in tqdm(cells, leave=False, disable=None)]
    if out is not None:
        _write(Path(out), results)
    print(_summary(results))


def _cells(overrides: list[str]) -> list[AuditCell]:
    config = from_data(AuditConfig, compose("audit", overrides))
    preset = compose("audit", [f"task={config.task.name}", *only(overrides, "config_dir")])
    variant = differences({"task": to_data(config.task)}, {"task": preset["task"]})
    levels = config.task.levels if config.level is None else (config.level,)
    dial = config.task.variables_key
    counts = sorted(set(getattr(config.task, dial))) if dial else [1]
    grid = itertools.product(levels, counts, config.lengths)
    return [AuditCell(config, " ".join(variant), *point) for point in grid]


def _summary(results: Results) -> str:
    rows: list[list[object]] = [
        [*results[0][0].labels(), "n", "best choice", "best exact", "consensus choice"]
    ]
    for cell, findings in results:
        winners = [best(findings, metric) for metric in ("choice", "exact")]
        consensus = next((_score(each) for each in findings if each.solver == "consensus"), "-")
        scores = [f"{_score(winner)} {winner.solver}" for winner in winners]
        rows.append([*cell.labels().values(), findings[0].n, *scores, consensus])
    return columns(rows)


def _score(finding: Finding) -> str:
    return f"{finding.value:.2f} [{finding.ci_low:.2f}, {finding.ci_high:.2f}]"


def _write(path: Path, results: Results) -> None:
    rows = [
        {"format_version": FORMAT_VERSION, **cell.labels(), **vars(finding)}
        for cell, findings in results
        for finding in findings
    ]
    rounded = ([round(x, 4) if isinstance(x, float) else x for x in row.values()] for row in rows)
    write_csv(path, rows[0], rounded)
