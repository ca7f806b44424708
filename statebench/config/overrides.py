"""Overrides as they are typed: their keys, their values, and the lists that they sweep over."""

import functools
import math
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException

from statebench.config.limits import MOST_RUNS
from statebench.runtime.errors import UserError

#: These hold paths, which may contain anything, so their values bypass Hydra's grammar.
PATH_KEYS = ("run", "run_dir", "out", "data", "table", "config_dir", "words")
#: These, and any key below them, hold whatever is typed: labels, names and filters of reports.
VERBATIM_KEYS = ("baselines", "filter", "labels", "order", "title", "size", "a", "b", "select")
#: These hold text, also where it looks like a number: 3.10 is not 3.1.
TEXT_KEYS = (
    *("lm.name", "lm.revision", "wandb.project", "wandb.entity", "wandb.group"),
    *("slurm.partition", "slurm.collect_partition", "slurm.account", "slurm.memory"),
    *("format.scratch", "format.instruction", "train.init_from"),
)


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def only(overrides: Sequence[str], *roots: str) -> list[str]:
    """The overrides of the keys `roots` and of the keys below them."""
    return [override for override in overrides if key_of(override).split(".")[0] in roots]


def path_value(override: str) -> str | None:
    value = override.partition("=")[2]
    if verbatim_value(override) != value:
        return verbatim_value(override)
    return None if value in ("", "null") else str(Path(value).expanduser())


def verbatim_value(override: str) -> str:
    """Without any quotes around it."""
    value = override.partition("=")[2]
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


@functools.lru_cache(maxsize=4096)
def parse(override: str) -> Override:
    try:
        return OverridesParser.create().parse_override(override)
    except HydraException:
        raise UserError(
            f"cannot read {override!r}: write key=value, with inner quotes around a value "
            "that holds =, a comma, a bracket or a letter beyond ASCII"
        ) from None


def meaning(override: str) -> tuple[str, Any]:
    """Equal for two spellings of one setting, such as 2e-2 and 0.02."""
    key = key_of(override)
    return key, override.partition("=")[2] if key in PATH_KEYS else parse(override).value()


def is_true(override: str) -> bool:
    key, value = meaning(override)
    if not isinstance(value, bool):
        raise UserError(f"{key} must be true or false, not {value!r}")
    return value


def as_typed(override: str) -> str:
    """With quotes around any text that Hydra would take for a number."""
    key, _, text = override.partition("=")
    if key_of(override) not in TEXT_KEYS or set(text) & set("'\"[({"):
        return override
    items = [f"'{item}'" if _is_number(item) else item for item in text.split(",")]
    return f"{key}={','.join(items)}"


def _is_number(text: str) -> bool:
    return isinstance(parse(f"key={text}").value(), int | float)


def expand(overrides: Sequence[str]) -> list[list[str]]:
    """Every combination that comma lists and ranges name: a=1,2 b=3 gives two lists."""
    typed = [as_typed(override) for override in overrides]
    sweeps = {
        override: parsed
        for override in typed
        if not only([override], *PATH_KEYS, *VERBATIM_KEYS)
        and (parsed := parse(override)).is_sweep_override()
    }
    count = math.prod(_size(override, parsed) for override, parsed in sweeps.items())
    check_run_count(count, list(sweeps))
    if not count:
        raise UserError(f"{' '.join(overrides)} names no values")
    choices = (_choices(sweeps[each]) if each in sweeps else [each] for each in typed)
    return [list(combination) for combination in product(*choices)]


def check_run_count(count: int, overrides: Sequence[str]) -> None:
    if count > MOST_RUNS:
        raise UserError(f"{' '.join(overrides)} names {count:,} runs; the limit is {MOST_RUNS:,}")


def _size(override: str, sweep: Override) -> int:
    if not sweep.is_discrete_sweep():
        raise UserError(f"{override} must list its values, as a,b or range(0,3)")
    span: Any = sweep.value()
    if sweep.is_range_sweep():
        if not span.step or not math.isfinite(span.stop - span.start):
            raise UserError(f"{override} never ends")
        return max(0, math.ceil(float((span.stop - span.start) / span.step)))
    return len(_choices(sweep))


def _choices(sweep: Override) -> list[str]:
    return [f"{sweep.get_key_element()}={value}" for value in sweep.sweep_string_iterator()]
