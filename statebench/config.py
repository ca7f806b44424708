"""Command-line overrides to frozen dataclasses. Hydra ends here."""

import dataclasses
import difflib
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import resources
from pathlib import Path
from typing import Any

import yaml
from hydra import compose as hydra_compose
from hydra import initialize_config_module
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from statebench.errors import UserError
from statebench.limits import check_limits
from statebench.overrides import PATH_KEYS as PATH_KEYS
from statebench.overrides import as_typed, check_run_count, meaning, parse
from statebench.overrides import expand as expand
from statebench.overrides import key_of as key_of
from statebench.overrides import only as only
from statebench.schema import differences, flatten, from_data, to_data
from statebench.settings import RunConfig, Target
from statebench.tasks import Format, Task

log = logging.getLogger(__name__)

#: train.yaml includes eval.yaml, but not for these.
EVAL_ONLY_KEYS = ("run", "data", "out", "overwrite")
#: The groups that say what a model is tested on.
TARGET_KEYS = ("level", "task", "format")
#: The groups whose choices name a run in a results table.
GROUPS = ("scale", "model", "level", "task", "format")
#: Each is the name of a file.
NAME_KEYS = ("model.name", "task.name", "format.name")


def compose(name: str, overrides: Sequence[str]) -> dict[str, Any]:
    """configs/`name`.yaml with `overrides`, as plain data.

    A model, task or format takes the name of its file, so a copied file cannot pass for its source.
    """
    paths = {key_of(override): _path_value(override) for override in only(overrides, *PATH_KEYS)}
    rest = [as_typed(override) for override in overrides if key_of(override) not in paths]
    if config_dir := paths.pop("config_dir", None):
        if not Path(config_dir).is_dir():
            raise UserError(f"config_dir: {config_dir} is not a folder")
        escaped = str(Path(config_dir).resolve()).replace("'", r"\'")
        rest.append(f"hydra.searchpath=['file://{escaped}']")
    for override in rest:
        if parse(override).is_sweep_override():
            raise UserError(f"{override} names several values; write a list as [a,b]")
        key, value = meaning(override)
        if key in (*GROUPS, "experiment", "lm", "plan") and isinstance(value, list):
            raise UserError(
                f"{override}: {key} takes one name. For several, leave out the brackets"
            )
        if key in NAME_KEYS:
            raise UserError(f"{key} cannot be set: a {key[:-5]} takes the name of its file")

    with initialize_config_module("statebench.configs", version_base="1.3"), _clear_errors(name):
        config = hydra_compose(name, rest, return_hydra_config=True)
        choices = dict(config.hydra.runtime.choices)
        body = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        data: Any = OmegaConf.to_container(body, resolve=True, throw_on_missing=True)

    if config_dir:
        _refuse_shadowed_files(Path(config_dir), choices)
    if "experiment" in data:
        raise UserError(f"experiment={choices['experiment']} must start with `# @package _global_`")
    check_limits(data)
    for group in ("model", "task", "format"):
        if choices.get(group) and isinstance(data.get(group), dict):
            data[group]["name"] = choices[group]
    for key in paths.keys() - data.keys():
        raise UserError(f"unknown key {key}; valid keys: {', '.join(data)}")
    return {**data, **paths}


def _refuse_shadowed_files(config_dir: Path, choices: dict[str, Any]) -> None:
    """Hydra takes a built-in file before the user's of the same name."""
    for name in (f"{group}/{choice}.yaml" for group, choice in choices.items()):
        theirs, ours = config_dir / name, resources.files("statebench.configs") / name
        if theirs.is_file() and ours.is_file() and theirs.read_bytes() != ours.read_bytes():
            raise UserError(f"{theirs} has the name of the built-in {name}; give it another")


def _path_value(override: str) -> str | None:
    value = override.partition("=")[2]
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return value[1:-1]
    return None if value in ("", "null") else str(Path(value).expanduser())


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


def run_config(overrides: Sequence[str]) -> RunConfig:
    """The one run that `overrides` describe. An experiment's grid is not expanded."""
    config = _run_config(overrides)
    _refuse_unused_mixers(overrides, [config])
    return config


def _run_config(overrides: Sequence[str]) -> RunConfig:
    config = _bare_run_config(overrides)
    choices = (config.scale, config.model.name, config.level, config.task.name, config.format.name)
    named = [f"{group}={choice}" for group, choice in zip(GROUPS, choices, strict=True)]
    named += [f"seed={config.seed}", f"train.supervision={config.train.supervision}"]
    default = _bare_run_config([*named, *only(overrides, "config_dir")])
    mixers = _typed_like(config.model.mixers, default.model.mixers)
    config = dataclasses.replace(config, model=dataclasses.replace(config.model, mixers=mixers))
    variant = differences(config.identity(), default.identity())
    if config.scale != "tiny":
        variant.insert(0, f"scale={config.scale}")
    return dataclasses.replace(config, variant=tuple(variant))


def _typed_like(value: Any, default: Any) -> Any:
    """A mixer's options have no schema, so their defaults say that 2 means 2.0."""
    if isinstance(value, Mapping) and isinstance(default, Mapping):
        return {name: _typed_like(item, default.get(name)) for name, item in value.items()}
    if isinstance(value, list) and isinstance(default, list) and default:
        return [_typed_like(item, default[0]) for item in value]
    return float(value) if type(value) is int and type(default) is float else value


def _refuse_unused_mixers(overrides: Sequence[str], configs: Sequence[RunConfig]) -> None:
    used = sorted({kind for config in configs for kind in config.model.layout})
    for key in map(key_of, overrides):
        if key.startswith("model.mixers.") and (kind := key.split(".")[2]) not in used:
            raise UserError(
                f"{key} would have no effect: no layer is {kind}, only {', '.join(used)}"
            )


def _warn_of_unused_keys(source: Sequence[str], configs: Sequence[RunConfig]) -> None:
    """In a user's experiment. A file serves many commands, so this is no refusal."""
    given = {key_of(override): _path_value(override) for override in source}
    path = Path(given.get("config_dir") or "", "experiment", f"{given.get('experiment')}.yaml")
    if not (given.get("config_dir") and path.is_file()):
        return
    used = {kind for config in configs for kind in config.model.layout}
    for key in flatten(yaml.safe_load(path.read_bytes()) or {}):
        is_unused = key.startswith("model.mixers.") and key.split(".")[2] not in used
        if is_unused or key in NAME_KEYS:
            log.warning("%s in %s has no effect on these runs", key, path)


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
    spare = {kind for kind, options in config.model.mixers.items() if "target" not in options}
    if spare := spare - {*config.model.pattern, "gdn", "attention", "exact"}:
        scale = compose("train", [f"scale={config.scale}", *only(overrides, "config_dir")])
        for kind in sorted(spare - scale["model"]["mixers"].keys()):
            raise UserError(f"model.mixers.{kind} would have no effect: it is not in model.pattern")
    used = {kind: config.model.mixers[kind] for kind in config.model.pattern}
    return dataclasses.replace(config, model=dataclasses.replace(config.model, mixers=used))


def run_configs(overrides: Sequence[str]) -> list[RunConfig]:
    """Every distinct run that comma lists and an experiment's grid describe.

    An override that the grid also holds picks out those of its runs. Any other value replaces that
    key throughout the grid.
    """
    planned: list[list[str]] = []
    grids: dict[tuple[str, ...], list[list[str]]] = {}
    for chosen in expand(overrides):
        if (source := tuple(only(chosen, "experiment", "config_dir"))) not in grids:
            grids[source] = [
                point for row in compose("train", source)["grid"] for point in expand(row)
            ]
        points = grids[source]
        for override in chosen:
            key, wanted = key_of(override), meaning(override)
            held = [[meaning(each) for each in point if key_of(each) == key] for point in points]
            if any(wanted in values for values in held):
                pairs = zip(points, held, strict=True)
                points = [point for point, values in pairs if wanted in values or not values]
            points = [[other for other in point if key_of(other) != key] for point in points]
        planned += [[*point, *chosen] for point in dict.fromkeys(map(tuple, points))]
        check_run_count(len(planned), overrides)
    configs: list[RunConfig] = []
    for config in map(_run_config, planned):
        if config not in configs:
            configs.append(config)
    _refuse_unused_mixers([override for each in planned for override in each], configs)
    for source, points in grids.items():
        if points == [[]]:  # a grid may have runs that are not chosen now
            _warn_of_unused_keys(source, configs)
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
        if key_of(override) in NAME_KEYS:
            raise UserError(f"{key_of(override)} cannot be set: it is the name of the file")
        OmegaConf.update(edited, key_of(override), parse(as_typed(override)).value())
    return OmegaConf.to_container(edited)
