"""What a run is tested on: its own level, task and format, or those that overrides name."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from omegaconf import OmegaConf

from statebench.config.composing import (
    NAME_KEYS,
    compose,
    refuse_level_and_format,
)
from statebench.config.mixtures import applies
from statebench.config.overrides import (
    as_typed,
    key_of,
    only,
    parse,
)
from statebench.config.settings import (
    RunConfig,
    Target,
)
from statebench.runtime.errors import UserError
from statebench.runtime.schema import differences, flatten, from_data, to_data
from statebench.tasks import Family


def targets_for(config: RunConfig, overrides: Sequence[str]) -> list[Target]:
    """`target_for` each part of a mixture. A name or a key of some parts picks those out."""
    owns = Target.all_of(config)
    fitting = [own for own in owns if all(applies(each, own.task) for each in overrides)]
    for key in ("task", "format") if config.mixture else ():
        if named := [own for own in fitting if f"{key}={getattr(own, key).name}" in overrides]:
            fitting, overrides = named, [each for each in overrides if key_of(each) != key]
    if "task" in map(key_of, overrides):  # a part without a level has none to take along
        fitting = [own for own in fitting if own.task.levels] or fitting
    targets = [_target(own, overrides) for own in fitting or owns[-1:]]
    return [each for i, each in enumerate(targets) if each not in targets[:i]]


def target_for(config: RunConfig, overrides: Sequence[str]) -> Target:
    """What to test a run on: its own level, task and format, except where `overrides` differ."""
    return _target(Target.of(config), overrides)


def _target(own: Target, overrides: Sequence[str]) -> Target:
    for key in map(key_of, overrides):
        if key.startswith("task.filler"):
            raise UserError(f"{key} is for training; to test with filler, set eval{key[4:]}")
    chosen = [override for override in overrides if "." not in key_of(override)]
    keys = {key_of(override) for override in chosen}
    files = compose("train", chosen) if keys else {}
    if "task" in keys and "format" not in own.task.choices():
        keys.add("format")  # its own belongs to its task
    parts, edits = {}, []
    for key in ("task", "format"):
        base = files[key] if key in keys else to_data(getattr(own, key))
        if key not in keys:
            edits += only(own.edits, key)
        changes = [override for override in only(overrides, key) if override not in chosen]
        parts[key] = edited({key: base}, changes)[key]
        edits += differences({key: parts[key]}, {key: base})
        if changes and key not in keys:  # a change may undo one of the run's own
            with suppress(UserError):  # the run's file may be out of reach
                named = [f"{key}={getattr(own, key).name}", *only(overrides, "config_dir")]
                stock = differences({key: compose("train", named)[key]}, {})
                undone = {key_of(edit) for edit in edits if edit in stock}
                edits = [edit for edit in edits if key_of(edit) not in undone]
    latest = {key_of(edit): edit for edit in edits}
    task = from_data(Family, parts["task"], "task")
    refuse_level_and_format(task.name, overrides, task.choices())
    is_kept = own.level in task.levels and "level" not in keys
    level = own.level if is_kept else files["level"] if task.levels else task.name
    return Target(level, task, task.read_format(parts["format"]), tuple(sorted(latest.values())))


def edited(data: dict[str, Any], overrides: Sequence[str]) -> Any:
    """`data`, which is already composed, with `overrides` of keys that it has."""
    config = OmegaConf.create(data)
    for override in overrides:
        if key_of(override) not in flatten(data):
            raise UserError(f"unknown key {key_of(override)}; valid: {', '.join(flatten(data))}")
        if key_of(override) in NAME_KEYS:
            raise UserError(f"{key_of(override)} cannot be set: it is the name of the file")
        OmegaConf.update(config, key_of(override), parse(as_typed(override)).value())
    return OmegaConf.to_container(config)
