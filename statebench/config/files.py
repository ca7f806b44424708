"""The files behind a run's config, in Hydra's order, and their tuning put into that config."""

import functools
import glob
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf, open_dict

from statebench.config.overrides import key_of, meaning
from statebench.config.tuning import COMMAND_LINE, ConfigFile, Source, check_tuned, layered
from statebench.runtime.schema import digest, flatten
from statebench.tasks.family import STATEBENCH, family_named

BUILT_IN = Path(str(resources.files("statebench.configs")))
#: Its experiment/ is a link to results/experiment, which holds the finished ones.
FINISHED = Path(str(resources.files("statebench.studies")))
#: That of train.yaml's `defaults`.
ORDER = ("scale", "model", "level", "task", "format", "experiment")
RECIPES_ARE_GONE = (
    "recipes are gone. Tuning now stands under `tuned:` in the file of its model, task or scale, "
    "and model.tuning=false sets a model's aside; see CHANGELOG.md"
)


def file_of(command: str) -> Path:
    """The keys of a command, with their defaults."""
    own = BUILT_IN / f"{command}.yaml"
    return own if own.is_file() else BUILT_IN / "command" / own.name


def searched(overrides: Sequence[str]) -> list[Path]:
    """The folders in which Hydra looks for a file, in its order."""
    path = next(meaning(each)[1] for each in overrides if key_of(each) == "hydra.searchpath")
    return [BUILT_IN, *(Path(place.removeprefix("file://")) for place in path)]


def contents(folders: Sequence[Path]) -> str:
    """A hash of every file that a config can be composed from."""
    # Unlike Path.glob, this passes over hidden folders such as .venv.
    names = ((at, glob.glob("**/*.yaml", root_dir=at, recursive=True)) for at in folders)  # noqa: PTH207
    files = (at / name for at, found in names for name in sorted(found))
    return digest([(str(file), hash(file.read_bytes())) for file in files if file.is_file()])


def drop_tuned(config: DictConfig) -> None:
    """Hydra leaves each list in the package of its file, where it is no setting."""
    for node in (config, config.get("model"), config.get("task"), config.get("format")):
        if isinstance(node, DictConfig):
            with open_dict(node):
                node.pop("tuned", None)


def apply_tuning(
    config: DictConfig, choices: Mapping[str, Any], overrides: Sequence[str]
) -> dict[str, Source]:
    """Set the keys that a `tuned` entry has the last word on. Returns every key's source."""
    family = family_named(OmegaConf.select(config, "task.target"))
    run = {group: choices[group] for group in ORDER[:-1]}
    run["family"] = "statebench" if family is family_named(STATEBENCH) else "other"
    if not family.levels:
        run["level"] = run["task"]

    folders = searched(overrides)
    chosen = [each for each in overrides if key_of(each) in (*choices, "hydra.searchpath")]
    names = ["train", *(f"{group}/{choices[group]}" for group in ORDER if choices.get(group))]
    files = [file for name in names for file in _files(name, folders)]
    known = {group: names_in(group, folders) for group in run} | {"family": ["statebench", "other"]}
    for file in files:
        check_tuned(file, known)
    if OmegaConf.select(config, "model.tuning") is False:
        files = [f._replace(tuned=[]) if f.name.startswith("model/") else f for f in files]

    typed = flatten(dict(meaning(each) for each in overrides if each not in chosen))
    settings = layered([*files, ConfigFile(COMMAND_LINE, typed, [])], run)
    for key, (value, source) in settings.items():
        if source.when is not None:
            OmegaConf.update(config, key, value, merge=False, force_add=True)
    return {key: setting.source for key, setting in settings.items()}


def _files(name: str, folders: Sequence[Path]) -> Iterator[ConfigFile]:
    """A file and those that its `defaults` include, in order. It inherits their tuning too.

    Hydra can list them, but only by reading everything again, which doubles a plan's time.
    """
    name = f"{name.removesuffix('.yaml')}.yaml"
    path = next((at / name for at in folders if (at / name).is_file()), None)
    if path is None:  # on a search path of Hydra's own
        return
    text, group = path.read_text(encoding="utf-8"), posixpath.dirname(name)
    content = dict(_parsed(text))
    # A choice from a group is in `choices`, and so it is no name here.
    included = [each for each in content.pop("defaults", ()) if isinstance(each, str)]
    tuned = content.pop("tuned", None) or []
    header = re.search(r"^#\s*@package\s+(\S+)", text, re.MULTILINE)
    package = (header[1] if header else group.replace("/", ".")).removeprefix("_global_")
    for each in dict.fromkeys([*included, "_self_"]):
        if each == "_self_":
            yield ConfigFile(name, flatten(content, f"{package}.".lstrip(".")), tuned)
        else:
            yield from _files(posixpath.join(group, each).lstrip("/"), folders)


@functools.cache
def _parsed(text: str) -> Any:
    return OmegaConf.to_container(OmegaConf.create(text))


def names_in(group: str, folders: Sequence[Path]) -> list[str]:
    return sorted({file.stem for at in folders for file in at.glob(f"{group}/*.yaml")})
