"""Command-line overrides to frozen dataclasses. Hydra ends here."""

import dataclasses
import difflib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from hydra import compose as hydra_compose
from hydra import initialize_config_module
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from statebench.errors import UserError
from statebench.schema import differences, flatten, from_data, to_data
from statebench.settings import RunConfig, Target
from statebench.tasks import Format, Task

#: These hold paths, which may contain anything, so their values bypass Hydra's grammar.
PATH_KEYS = ("run", "run_dir", "out", "data", "table", "config_dir")
#: train.yaml includes eval.yaml, but not for these.
EVAL_ONLY_KEYS = ("run", "data", "out", "overwrite")
#: The groups that say what a model is tested on.
TARGET_KEYS = ("level", "task", "format")
#: The groups whose choices name a run in a results table.
GROUPS = ("scale", "model", "level", "task", "format")


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def only(overrides: Sequence[str], *roots: str) -> list[str]:
    """The overrides of the keys `roots` and of the keys below them."""
    return [override for override in overrides if key_of(override).split(".")[0] in roots]


def compose(name: str, overrides: Sequence[str]) -> dict[str, Any]:
    """configs/`name`.yaml with `overrides`, as plain data.

    A model, task or format takes the name of its file, so a copied file cannot pass for its source.
    """
    paths = {key_of(override): _path_value(override) for override in only(overrides, *PATH_KEYS)}
    rest = [override for override in overrides if key_of(override) not in paths]
    if config_dir := paths.pop("config_dir", None):
        if not Path(config_dir).is_dir():
            raise UserError(f"config_dir: {config_dir} is not a folder")
        escaped = str(Path(config_dir).resolve()).replace("'", r"\'")
        rest.append(f"hydra.searchpath=['file://{escaped}']")
    for override in rest:
        if _parse(override).is_sweep_override():
            raise UserError(f"{override} names several values; write a list as [a,b]")

    with initialize_config_module("statebench.configs", version_base="1.3"), _clear_errors(name):
        config = hydra_compose(name, rest, return_hydra_config=True)
        choices = dict(config.hydra.runtime.choices)
        body = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        data: Any = OmegaConf.to_container(body, resolve=True, throw_on_missing=True)

    for group in ("model", "task", "format"):
        if choices.get(group) and isinstance(data.get(group), dict):
            data[group]["name"] = choices[group]
    for key in paths.keys() - data.keys():
        raise UserError(f"unknown key {key}; valid keys: {', '.join(data)}")
    return {**data, **paths}


def _path_value(override: str) -> str | None:
    value = override.partition("=")[2]
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return value[1:-1]
    return None if value in ("", "null") else str(Path(value).expanduser())


def _parse(override: str) -> Override:
    try:
        return OverridesParser.create().parse_override(override)
    except HydraException:
        raise UserError(
            f"cannot read {override!r}: write key=value, with inner quotes around a value "
            "that holds =, a comma or a bracket"
        ) from None


@contextmanager
def _clear_errors(name: str) -> Iterator[None]:
    """Hydra's errors, in one line that names the key and what it could have been."""
    try:
        yield
    except MissingConfigException as error:
        group, _, choice = str(error.missing_cfg_file).partition("/")
        valid = ", ".join(option for option in error.options or () if not option.startswith("_"))
        raise UserError(f"unknown {group} {choice!r}; valid: {valid}") from None
    except yaml.YAMLError as error:
        raise UserError(f"a config file is not valid YAML: {error}") from None
    except (HydraException, OmegaConfBaseException, ValueError) as error:
        if unknown := re.match(r"Could not override '([^']+)'", str(error)):
            known: Any = OmegaConf.to_container(hydra_compose(name))
            close = difflib.get_close_matches(unknown[1], flatten(known) | known)
            hint = f"; did you mean {' or '.join(close)}?" if close else ""
            raise UserError(f"unknown key {unknown[1]}{hint}") from None
        raise UserError(" ".join(f"{error} {error.__cause__ or ''}".split())) from None


def expand(overrides: Sequence[str]) -> list[list[str]]:
    """Every combination that comma lists and ranges name: a=1,2 b=3 gives two lists."""
    combinations: list[list[str]] = [[]]
    for override in overrides:
        choices = [override]
        if key_of(override) not in PATH_KEYS and (parsed := _parse(override)).is_sweep_override():
            if not parsed.is_discrete_sweep():
                raise UserError(f"{override} must list its values, as a,b or range(0,3)")
            key = parsed.get_key_element()
            choices = [f"{key}={value}" for value in parsed.sweep_string_iterator()]
        combinations = [[*start, choice] for start in combinations for choice in choices]
    if not combinations:
        raise UserError(f"{' '.join(overrides)} names no values")
    return combinations


def run_config(overrides: Sequence[str]) -> RunConfig:
    """The one run that `overrides` describe. An experiment's grid is not expanded."""
    config = _bare_run_config(overrides)
    choices = (config.scale, config.model.name, config.level, config.task.name, config.format.name)
    named = [f"{group}={choice}" for group, choice in zip(GROUPS, choices, strict=True)]
    named += [f"seed={config.seed}", f"train.supervision={config.train.supervision}"]
    default = _bare_run_config([*named, *only(overrides, "config_dir")])
    variant = differences(config.identity(), default.identity())
    if config.scale != "tiny":
        variant.insert(0, f"scale={config.scale}")
    return dataclasses.replace(config, variant=tuple(variant))


def _bare_run_config(overrides: Sequence[str]) -> RunConfig:
    data = compose("train", overrides)
    for key in map(key_of, only(overrides, *EVAL_ONLY_KEYS)):
        raise UserError(f"{key} is a key of eval.py; a run's folder is run_dir")
    for key in map(key_of, only(overrides, "grid", "variant", "constructed")):
        raise UserError(f"{key} cannot be set on the command line")
    for key in ("grid", *EVAL_ONLY_KEYS):
        del data[key]
    config = from_data(RunConfig, data)
    # A scale gives sizes for every kind of mixer; those that a model lacks are no part of it.
    used = {kind: config.model.mixers[kind] for kind in config.model.pattern}
    return dataclasses.replace(config, model=dataclasses.replace(config.model, mixers=used))


def run_configs(overrides: Sequence[str]) -> list[RunConfig]:
    """Every distinct run that comma lists and an experiment's grid describe.

    An override that the grid also holds picks out those of its runs. Any other value replaces that
    key throughout the grid.
    """
    configs: list[RunConfig] = []
    for chosen in expand(overrides):
        grid = compose("train", only(chosen, "experiment", "config_dir"))["grid"]
        points = [point for row in grid for point in expand(row)]
        for override in chosen:
            key = key_of(override)
            if any(override in point for point in points):
                points = [p for p in points if override in p or key not in map(key_of, p)]
            points = [[other for other in point if key_of(other) != key] for point in points]
        for point in dict.fromkeys(map(tuple, points)):
            if (config := run_config([*point, *chosen])) not in configs:
                configs.append(config)
    return configs


def target_for(config: RunConfig, overrides: Sequence[str]) -> Target:
    """What to test a run on: its own level, task and format, except where `overrides` differ."""
    for key in map(key_of, overrides):
        if key.startswith("task.filler"):
            raise UserError(f"{key} is for training; to test with filler, set eval{key[4:]}")
    own = Target.of(config)
    chosen = [override for override in overrides if "." not in key_of(override)]
    keys = {key_of(override) for override in chosen}
    files = compose("train", chosen) if keys else {}
    parts, edits = {}, []
    for key in ("task", "format"):
        base = files[key] if key in keys else to_data(getattr(own, key))
        if key not in keys:
            edits += only(own.edits, key)
        changes = [override for override in only(overrides, key) if override not in chosen]
        parts[key] = _edited({key: base}, changes)[key]
        edits += differences({key: parts[key]}, {key: base})
    latest = {key_of(edit): edit for edit in edits}
    return Target(
        level=files["level"] if "level" in keys else own.level,
        task=from_data(Task, parts["task"], "task"),
        format=from_data(Format, parts["format"], "format"),
        edits=tuple(sorted(latest.values())),
    )


def _edited(data: dict[str, Any], overrides: Sequence[str]) -> Any:
    edited = OmegaConf.create(data)
    for override in overrides:
        if key_of(override) not in flatten(data):
            raise UserError(f"unknown key {key_of(override)}; valid: {', '.join(flatten(data))}")
        OmegaConf.update(edited, key_of(override), _parse(override).value())
    return OmegaConf.to_container(edited)
