"""`statebench certify`: compute which algebraic class each level is in."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from statebench.analysis.certify import swap_group, transition_monoid, word_problem_class
from statebench.analysis.monoids import Monoid
from statebench.config.composing import compose
from statebench.config.overrides import expand, key_of, only
from statebench.reports.tables.terminal import columns
from statebench.runtime.errors import UserError
from statebench.runtime.schema import Checked, Whole, from_data, require
from statebench.tasks import Family
from statebench.tasks.groups import GroupTask
from statebench.tasks.growing import GrowingTask
from statebench.tasks.swaps import LEVELS, Task

MAX_GROUP_VARIABLES = 32
_AS_STRICT = (
    "A variable is declared once and retired once, and in between meets the statements of "
    "task=strict.\nThese are that task's classes."
)


@dataclass(frozen=True)
class Instance(Checked):
    variables: Annotated[Whole, Field(ge=2)]
    values: Whole

    _key = "monoid"

    def __post_init__(self) -> None:
        super().__post_init__()
        fewest = 3 if self.variables == 2 else 2  # a task needs five different answers
        require(self.values >= fewest, "monoid.values", f"at least {fewest}", self.values)


@dataclass(frozen=True)
class CertifyConfig(Checked):
    task: Task
    monoid: Instance
    group_variables: tuple[Annotated[Whole, Field(ge=2, le=MAX_GROUP_VARIABLES)], ...]


def main(arguments: list[str]) -> None:
    groups = []
    for overrides in expand(arguments):
        data = compose("certify", overrides)
        task = from_data(Family, data["task"], "task")
        if isinstance(task, GroupTask):
            for key in map(key_of, only(overrides, "monoid", "group_variables")):
                raise UserError(f"{key} would have no effect on task={task.name}")
            groups.append(task)
            continue
        if isinstance(task, GrowingTask):
            print(_AS_STRICT, end="\n\n")
            data["task"] = compose("certify", ["task=strict"])["task"]
        config = from_data(CertifyConfig, data)
        print(_monoid_report(config.task, config.monoid), _group_report(config), sep="\n\n")
    if groups:
        print(_word_problem_report(groups))


def _word_problem_report(tasks: list[GroupTask]) -> str:
    rows: list[tuple[object, ...]] = [("group", "order", "class", "level", "word problem")]
    for task in tasks:
        group, is_abelian = word_problem_class(task)
        if group.is_solvable:
            kind = ("abelian" if is_abelian else "solvable, not abelian"), "soluble", "in ACC0"
        else:
            kind = "not solvable", "general", "NC1-complete"
        rows.append((task.group, f"{group.order:,}", *kind))
    return columns(rows)


def _monoid_report(task: Task, instance: Instance) -> str:
    task = replace(task, variables=(instance.variables,), values=instance.values)
    monoids = {level: transition_monoid(task, level) for level in LEVELS}
    note = ""
    if task.rewrites == "restate":
        promised = transition_monoid(task, "r_trivial", one_program=True)
        monoids = {"r_trivial, with the promise": promised} | monoids
        note = (
            "\n\nThe promise is that a variable is only ever restated, as within any one program."
            "\nThe row without it pools the statements of many programs."
        )
    header = ("level", "size", "R-trivial", "aperiodic", "solvable", "maximal subgroups")
    rows = [(level, *_describe(monoid)) for level, monoid in monoids.items()]
    title = f"Transition monoids: {instance.variables} variables and TMP, {instance.values} values"
    return f"{title}\n\n{columns([header, *rows])}{note}"


def _describe(monoid: Monoid) -> tuple[object, ...]:
    subgroups = ", ".join(
        f"{count} of order {group.order}" + ("" if group.is_solvable else " (not solvable)")
        for group, count in Counter(monoid.maximal_subgroups).items()
    )
    classes = (monoid.is_r_trivial, monoid.is_aperiodic, monoid.is_solvable)
    return (monoid.size, *map(_yes_or_no, classes), subgroups)


def _group_report(config: CertifyConfig) -> str:
    groups = {count: swap_group(config.task, count) for count in config.group_variables}
    rows = [
        (count, f"{group.order:,}", _yes_or_no(group.is_solvable))
        for count, group in groups.items()
    ]
    table = columns([("variables", "order", "solvable"), *rows])
    return f"The group that the swaps of general generate\n\n{table}"


def _yes_or_no(holds: bool) -> str:
    return "yes" if holds else "no"
