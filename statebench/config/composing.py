"""A command's YAML files and its overrides, composed by Hydra into plain data."""

import copy
import dataclasses
import difflib
import functools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from hydra import compose as hydra_compose
from hydra import initialize_config_module
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from statebench.config.files import (
    BUILT_IN,
    FINISHED,
    RECIPES_ARE_GONE,
    apply_tuning,
    contents,
    drop_tuned,
    file_of,
    searched,
)
from statebench.config.limits import check_limits
from statebench.config.overrides import (
    PATH_KEYS,
    VERBATIM_KEYS,
    as_typed,
    key_of,
    meaning,
    only,
    parse,
    path_value,
    verbatim_value,
)
from statebench.config.tuning import Source
from statebench.runtime.errors import UserError
from statebench.runtime.schema import flatten
from statebench.tasks import TaskError
from statebench.tasks.family import family_named

#: The groups whose choices name a run in a results table.
GROUPS = ("scale", "model", "level", "task", "format")
#: Each is the name of a file.
NAME_KEYS = ("model.name", "task.name", "format.name")
_SECTIONS = ("model.", "task.", "train.", "eval.", "plot.", "wandb.")


class Composed(NamedTuple):
    data: dict[str, Any]
    #: Of each key of a run. Other commands have none.
    sources: dict[str, Source]


def compose(name: str, overrides: Sequence[str]) -> dict[str, Any]:
    """configs/`name`.yaml with `overrides`, as plain data."""
    return compose_traced(name, overrides).data


def compose_traced(name: str, overrides: Sequence[str]) -> Composed:
    """A model, task or format takes its file's name, so a copy cannot pass for its source."""
    paths = {key_of(override): path_value(override) for override in only(overrides, *PATH_KEYS)}
    verbatim = only(overrides, *VERBATIM_KEYS)
    rest = [
        as_typed(each) for each in overrides if key_of(each) not in paths and each not in verbatim
    ]
    config_dir = paths.pop("config_dir", None)
    rest.append(_search_path(config_dir))
    for override in rest:
        if key_of(override).startswith("recipe/"):
            raise UserError(f"{key_of(override)}: {RECIPES_ARE_GONE}")
        if parse(override).is_sweep_override():
            raise UserError(
                f"{override} names several values, and this command takes one. "
                "If the key holds a list, write it as [a,b]"
            )
        key, value = meaning(override)
        if key in (*GROUPS, "experiment", "lm", "plan") and isinstance(value, list):
            raise UserError(
                f"{override}: {key} takes one name here. For several, leave out the brackets"
            )
        if key in NAME_KEYS:
            raise UserError(f"{key} cannot be set: a {key[:-5]} takes the name of its file")

    with _clear_errors(name, rest):
        body, choices, sources = _composed(name, tuple(rest), contents(searched(rest)))
        data: Any = OmegaConf.to_container(body, resolve=True, throw_on_missing=True)
    if config_dir:
        _refuse_shadowed_files(Path(config_dir), choices)
    if "experiment" in data:
        raise UserError(f"experiment={choices['experiment']} must start with `# @package _global_`")
    check_limits(data)
    for group in ("model", "task", "format"):
        if choices.get(group) and isinstance(data.get(group), dict):
            data[group]["name"] = choices[group]
    if isinstance(data.get("task"), dict):
        _fit_to_family(data, rest)
    for key in {*paths, *(key_of(each).split(".")[0] for each in verbatim)} - data.keys():
        raise UserError(f"unknown key {key}; valid keys: {', '.join(data)}")
    for override in verbatim:
        _set_verbatim(data, override)
    return Composed({**data, **paths}, dict(sources))


def _search_path(config_dir: str | None) -> str:
    if config_dir and not Path(config_dir).is_dir():
        raise UserError(f"config_dir: {config_dir} is not a folder")
    if config_dir and any(Path(config_dir).glob("recipe/**/*.yaml")):
        raise UserError(f"{Path(config_dir, 'recipe')}: {RECIPES_ARE_GONE}")
    folders = [FINISHED, Path(config_dir).resolve()] if config_dir else [FINISHED]
    quoted = ("'file://" + str(folder).replace("'", r"\'") + "'" for folder in folders)
    return f"hydra.searchpath=[{','.join(quoted)}]"


def _set_verbatim(data: dict[str, Any], override: str) -> None:
    """A key whose default is a mapping takes any keys below it. Alone, it means a model."""
    root, _, below = key_of(override).partition(".")
    text = verbatim_value(override)
    if "=" not in override:
        raise UserError(f"cannot read {override!r}: write key=value")
    if not isinstance(data[root], dict):
        if below:
            raise UserError(f"unknown key {root}.{below}; did you mean {root}?")
        data[root] = None if text in ("", "null") else text
    elif below or root in ("a", "b"):
        data[root][below or "model"] = text
    else:
        raise UserError(f"{root} takes one key at a time, as in {root}.NAME=VALUE")


@functools.lru_cache(maxsize=512)
def _composed(
    name: str, overrides: tuple[str, ...], files: str
) -> tuple[DictConfig, dict[str, Any], dict[str, Source]]:
    """With the file that each group chose. It is kept until a file changes."""
    # Hydra is slow, so the runs of a sweep share its work on their files.
    values = [each for each in overrides if _is_plain_value(each)] if name == "train" else []
    others = tuple(each for each in overrides if each not in values)
    body = None
    if all(key_of(each) in (*GROUPS, "experiment", "hydra.searchpath") for each in others):
        shared, choices = _from_files(name, others, files)
        body = _with_values(shared, values)
    if body is None:
        shared, choices = _from_files(name, overrides, files)
        body = copy.deepcopy(shared)
    return body, choices, apply_tuning(body, choices, overrides) if name == "train" else {}


def _is_plain_value(override: str) -> bool:
    key, value = meaning(override)
    is_setting = key in ("seed", "device", "threads") or key.startswith(_SECTIONS)
    return is_setting and override.startswith(key) and not isinstance(value, dict)


def _with_values(shared: DictConfig, overrides: Sequence[str]) -> DictConfig | None:
    """None if they are not all known keys, which Hydra then explains."""
    body = copy.deepcopy(shared)
    try:
        for key, value in map(meaning, overrides):
            OmegaConf.update(body, key, value)
    except OmegaConfBaseException:
        return None
    return body


@functools.lru_cache(maxsize=512)
def _from_files(
    name: str, overrides: tuple[str, ...], _files: str
) -> tuple[DictConfig, dict[str, Any]]:
    config = _by_hydra(name, overrides)
    body = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    drop_tuned(body)
    OmegaConf.set_struct(body, True)
    return body, dict(config.hydra.runtime.choices)


def _by_hydra(name: str, overrides: Sequence[str]) -> DictConfig:
    with initialize_config_module("statebench.configs", version_base="1.3"):
        file = str(file_of(name).relative_to(BUILT_IN))
        return hydra_compose(file, list(overrides), return_hydra_config=True)


def _fit_to_family(data: dict[str, Any], overrides: Sequence[str]) -> None:
    """The files' defaults are StateBench's. Another family drops those that it has no use for."""
    task = data["task"]
    family = family_named(task.get("target"))
    refuse_level_and_format(task["name"], overrides, family.choices())
    if not family.levels:
        data.update({"level": task["name"]} if "level" in data else {})
    has_filler = "filler_shares" in (field.name for field in dataclasses.fields(family))
    if not has_filler and task.get("filler_shares") == [0]:
        del task["filler_shares"]


def refuse_level_and_format(task: str, overrides: Sequence[str], taken: Sequence[str] = ()) -> None:
    lacking = [key for key in ("level", "format") if key not in taken]
    for key in map(key_of, only(overrides, *lacking)):
        raise UserError(
            f"{key} would have no effect: task={task} has no choice of {'s or '.join(lacking)}s"
        )


def _refuse_shadowed_files(config_dir: Path, choices: dict[str, Any]) -> None:
    """Hydra takes a built-in file before the user's of the same name."""
    for name in (f"{group}/{choice}.yaml" for group, choice in choices.items()):
        theirs = config_dir / name
        ours = next((at / name for at in (BUILT_IN, FINISHED) if (at / name).is_file()), theirs)
        if theirs.is_file() and theirs.read_bytes() != ours.read_bytes():
            raise UserError(f"{theirs} has the name of the built-in {name}; give it another")


@contextmanager
def _clear_errors(name: str, overrides: Sequence[str]) -> Iterator[None]:
    """Hydra's errors, in one line that names the key and what it could have been."""
    try:
        yield
    except MissingConfigException as error:
        group, _, choice = str(error.missing_cfg_file).partition("/")
        valid = ", ".join(option for option in error.options or () if not option.startswith("_"))
        raise UserError(f"unknown {group} {choice!r}; valid: {valid}") from None
    except yaml.YAMLError as error:
        raise UserError(f"a config file is not valid YAML: {error}") from None
    except TaskError:
        raise
    except (HydraException, OmegaConfBaseException, ValueError) as error:
        if re.search(r"Could not override '/?recipe/", str(error)):
            raise UserError(f"{str(error).partition(':')[0]}: {RECIPES_ARE_GONE}") from None
        if unknown := re.match(r"Could not override '([^']+)'", str(error)):
            choices = (*GROUPS, "experiment", "lm", "plan", "hydra.searchpath")
            chosen = [each for each in overrides if key_of(each) in {*choices} - {unknown[1]}]
            known: Any = OmegaConf.to_container(_by_hydra(name, []))
            with suppress(HydraException):  # a group that this command lacks
                known = OmegaConf.to_container(_by_hydra(name, chosen))
            del known["hydra"]
            close = difflib.get_close_matches(unknown[1], flatten(known) | known)
            hint = f"; did you mean {' or '.join(close)}?" if close else ""
            tasks = only(chosen, "task") if unknown[1].startswith("task.") else []
            where = f" of {tasks[-1]}" if tasks else ""
            raise UserError(f"unknown key {unknown[1]}{where}{hint}") from None
        raise UserError(" ".join(f"{error} {error.__cause__ or ''}".split())) from None
