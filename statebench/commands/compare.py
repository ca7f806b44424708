"""`statebench compare`: is a better than b, on the same programs?"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from statebench.commands.report_options import ResultKeys
from statebench.commands.row_programs import generators_of, with_floors
from statebench.config.composing import compose
from statebench.config.overrides import only
from statebench.config.settings import Metric
from statebench.evaluation.store import kept_step
from statebench.evaluation.table import csv_text
from statebench.reports.compare import Difference, differences
from statebench.reports.gather import Found, chosen
from statebench.reports.labels import Naming, names_of
from statebench.reports.qualifiers import notes_on, share_text
from statebench.reports.series import panel_of, series_of
from statebench.reports.tables.terminal import columns
from statebench.runtime.errors import UserError
from statebench.runtime.files import write_outputs
from statebench.runtime.schema import from_data

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _CompareCommand(ResultKeys):
    a: Mapping[str, str]
    b: Mapping[str, str]
    metric: Metric
    out: str | None
    overwrite: bool


def main(arguments: list[str]) -> None:
    if only(arguments, "baselines"):
        raise UserError("baselines ship without each program's answer: train the rival to compare")
    command = from_data(_CompareCommand, compose("compare", arguments) | {"baselines": None})
    if not (command.a and command.b):
        raise UserError("name the two to compare, as in a=kda_neg b=gdn_neg")
    if command.out and Path(command.out).suffix.lower() != ".csv":
        raise UserError("out must end in .csv")
    found = command.found()
    final = [each for each in found if not kept_step(each.row.variant)]
    a, b = (
        chosen(found if "step" in {*keys, *command.filter} else final, keys, name)
        for name, keys in (("a", command.a), ("b", command.b))
    )
    results = list(differences(a, b, command.metric))
    if set(a) & set(b):
        raise UserError("a and b name the same runs")
    if not results:
        raise UserError(f"a and b have no `{command.metric}` scores on the same test and length")
    if command.out:
        records = [(command.metric, *each) for each in results]
        text = csv_text(("metric", *Difference._fields), records)
        write_outputs({Path(command.out): text}, command.overwrite)

    for test in dict.fromkeys(each.test for each in results):
        print(f"{command.metric} on {test}\n{_sides(a, b, test)}")
        header = ["length", "programs", "seeds", "a", "b", "a - b", "95% interval", "better"]
        lines = [header, *(_cells(each) for each in results if each.test == test)]
        sides = {
            name: [row for row, _ in side if panel_of(row) == test]
            for name, side in (("a", a), ("b", b))
        }
        if command.metric == "choice":
            rows = with_floors(sides["a"], generators_of(sides["a"], arguments), "choice")
            pooled = (row for row in rows if (row.metric, row.variables) == ("choice", "all"))
            floors = {
                f"{r.length:,}": share_text(r.floor, 3) for r in pooled if r.floor is not None
            }
            floors["length"] = "best shortcut"
            lines = [[*line, floors.get(line[0], "-")] for line in lines]
        print(columns(lines), *notes_on({test: sides}, command.metric), sep="\n", end="\n\n")
    if any(1 in (each.a_seeds, each.b_seeds) for each in results):
        log.warning("a side with one seed stands for that run alone, and not for its model")


def _sides(a: list[Found], b: list[Found], test: str) -> str:
    both = [next(series_of(row) for row, _ in side if panel_of(row) == test) for side in (a, b)]
    names = names_of((("", series) for series in both), Naming())
    return "a: {}\nb: {}".format(*(names.labels[names.curves[series]] for series in both))


def _cells(each: Difference) -> list[str]:
    return [
        f"{each.length:,}",
        str(each.programs),
        f"{each.a_seeds}, {each.b_seeds}",
        share_text(each.a, 3),
        share_text(each.b, 3),
        f"{each.difference:+.3f}",
        f"[{each.ci_low:+.3f}, {each.ci_high:+.3f}]",
        "a" if each.ci_low > 0 else "b" if each.ci_high < 0 else "undecided",
    ]
