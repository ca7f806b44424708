"""Which panel and which curve of a figure a score belongs to."""

import re

from statebench.config.settings import LENGTH_CAP, UNTUNED
from statebench.evaluation.store import PRETRAINED, Result
from statebench.evaluation.table import Row
from statebench.reports.looks import Series
from statebench.tasks.family import family_named

#: The published levels come first in a figure, in their own order.
LEVELS = family_named().levels
#: Stored runs and tables may say it so, and must still be pooled with new seeds.
_UNTUNED_AS_STORED = "recipe/model=null"


def settings_in(variant: str) -> list[str]:
    """A variant's overrides. A value with spaces stands in double quotes."""
    settings = re.findall(r'(?:"(?:\\.|[^"\\])*"|[^\s"])+', variant)
    return [UNTUNED if each == _UNTUNED_AS_STORED else each for each in settings]


def _describes_test(setting: str) -> bool:
    return setting.startswith(("task.", "data=", "eval.seed=", "eval.split=", "within=", "live="))


def panel_of(row: Row | Result) -> str:
    edits = filter(_describes_test, settings_in(row.variant))
    choices = [f"task={row.task}", f"format={row.format}"] if row.level != row.task else []
    return ", ".join([row.level, *choices, *edits])


def level_order(level: str) -> tuple[int, str]:
    return (LEVELS.index(level) if level in LEVELS else len(LEVELS)), level


def panel_order(row: Row | Result) -> tuple[tuple[int, str], str]:
    return level_order(row.level), panel_of(row)


def series_of(row: Row | Result) -> Series:
    details = ["pretraining" if row.supervision == PRETRAINED else f"{row.supervision} supervision"]
    if row.train_level not in (row.level, PRETRAINED):
        details.append(f"trained on {row.train_level}")
    details += [setting for setting in settings_in(row.variant) if not _describes_test(setting)]
    return Series(row.model, tuple(details))


def is_held_out(row: Row) -> bool:
    """Whether the run never trained on this level, task or format."""
    is_other = re.search(r"(^| )train_(task|format)=", row.variant)
    return bool(is_other) or row.level not in row.train_level.split("+")


def tests_what_was_trained(row: Row) -> bool:
    changed = re.search(r"(^| )(filler=|live=|eval\.precision=|eval\.loops=)", row.variant)
    return not (is_held_out(row) or changed)


def tests_the_published_task(row: Row) -> bool:
    """Unedited, on the test stream, in `code` and without filler, as the published figures are."""
    settings = settings_in(row.variant)
    edited = any(
        _describes_test(each) or each.startswith(("filler=", "format.")) for each in settings
    )
    return (row.task, row.format) == ("paper", "code") and not edited


def cap_of(row: Row) -> int:
    """The longest length that the run trained on. A table may not record it."""
    if row.trained_length:
        return row.trained_length
    longest = re.search(r"train\.lengths=\[(?:\d+,)*(\d+)\]", row.variant)
    longest = re.search(r"\bparent_length=(\d+)", row.variant) or longest
    return int(longest[1]) if longest else LENGTH_CAP
