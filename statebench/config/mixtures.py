"""`level=[aperiodic,general]`, and likewise `task` and `format`: one run on every combination."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from statebench.config.composing import compose
from statebench.config.limits import MOST_PARTS
from statebench.config.overrides import key_of, meaning, only
from statebench.runtime.errors import UserError
from statebench.runtime.schema import differences, from_data, to_data
from statebench.tasks import Family
from statebench.tasks.mixture import Part

#: The groups that say what a model is trained and tested on.
TARGET_KEYS = ("level", "task", "format")


def lists_in(overrides: Sequence[str]) -> dict[str, list[str]]:
    """The names that each of `TARGET_KEYS` was given as a list."""
    given = dict(meaning(each) for each in overrides if key_of(each) in TARGET_KEYS)
    lists = {key: [*map(str, names)] for key, names in given.items() if isinstance(names, list)}
    for key, names in lists.items():
        if not names or len(set(names)) < len(names):
            raise UserError(f"{key}=[{','.join(names)}] must list one or more different names")
    if (count := math.prod(map(len, lists.values()))) > MOST_PARTS:
        raise UserError(f"a mixture has at most {MOST_PARTS} parts, not {count}")
    return lists


def for_each_part(overrides: Sequence[str]) -> list[list[str]]:
    """The overrides of a run on each part alone. A key goes to the tasks that have it."""
    lists = lists_in(overrides)
    rest = [each for each in overrides if key_of(each) not in lists]
    choices = ([f"{key}={name}" for name in lists[key]] for key in TARGET_KEYS if key in lists)
    parts = [[*rest, *chosen] for chosen in product(*choices)]
    if len(lists.get("task", ())) > 1:
        files = {name: _task_file(name, overrides) for name in lists["task"]}
        for override in parts[0]:
            if not any(applies(override, task) for task in files.values()):
                raise UserError(f"{key_of(override)} applies to none of {', '.join(files)}")
        tasks = (files[dict(map(meaning, only(part, "task")))["task"]] for part in parts)
        parts = [
            [each for each in part if applies(each, task)]
            for part, task in zip(parts, tasks, strict=True)
        ]
    return [list(part) for part in dict.fromkeys(map(tuple, parts))]


def applies(override: str, task: Family) -> bool:
    root, _, below = key_of(override).partition(".")
    if root == "task":
        return not below or below.split(".")[0] in vars(task)
    return root not in TARGET_KEYS or root in task.choices()


def parts_of(overrides: Sequence[str], weights: Mapping[str, float] | None) -> tuple[Part, ...]:
    """Empty for a run that is no mixture. A part weighs the product of its names' weights."""
    weights, parts = weights or {}, []
    listed = [name for names in lists_in(overrides).values() if names[1:] for name in names]
    for name in sorted(weights.keys() - set(listed)):
        known = f"one of {', '.join(listed)}" if listed else "in a list, as in level=[a,b]"
        raise UserError(f"train.weights: {name} is not {known}")
    for own in for_each_part(overrides) if listed else ():
        data = compose("train", own)
        task = from_data(Family, data["task"], "task")
        chosen = [f"{key}={data[key]['name']}" for key in {"task", *task.choices()} - {"level"}]
        files = compose("train", [*sorted(chosen), *only(overrides, "config_dir")])
        edits = differences(_as_read(data, task), _as_read(files, task))
        names = {data["level"], task.name, task.read_format(data["format"]).name}
        weight = math.prod(weights.get(name, 1.0) for name in names)
        parts.append(Part(data["level"], task, data["format"], weight, tuple(edits)))
    if parts and not any(part.weight for part in parts):
        raise UserError("train.weights leaves nothing to train on")
    return tuple(parts)


def _as_read(data: Mapping[str, Any], task: Family) -> Any:
    own = from_data(Family, data["task"], "task")
    return to_data({"task": own, "format": task.read_format(data["format"])})


def _task_file(name: str, overrides: Sequence[str]) -> Family:
    data = compose("train", [f"task={name}", *only(overrides, "config_dir")])
    return from_data(Family, data["task"], "task")
