"""The files behind a run's config, in Hydra's order, and their tuning put into that config."""

from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict

from statebench.config._overrides import key_of, meaning
from statebench.config.tuning import COMMAND_LINE, ConfigFile, Source, check_tuned, layered
from statebench.runtime.schema import flatten
from statebench.tasks.family import STATEBENCH, family_named

BUILT_IN = Path(str(resources.files("statebench.configs")))
RECIPES_ARE_GONE = (
    "recipes are gone. Tuning now stands under `tuned:` in the file of its model, task or scale, "
    "and model.tuning=false sets a model's aside; see CHANGELOG.md"
)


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
    run = {group: choices[group] for group in ("scale", "model", "level", "task", "format")}
    run["family"] = "statebench" if family is family_named(STATEBENCH) else "other"
    if not family.levels:
        run["level"] = run["task"]

    paths = [each for each in overrides if key_of(each) == "hydra.searchpath"]
    searched = (place for each in paths for place in meaning(each)[1])
    folders = [BUILT_IN, *(Path(place.removeprefix("file://")) for place in searched)]
    chosen = [each for each in overrides if key_of(each) in (*choices, "hydra.searchpath")]
    files = _files(chosen, folders)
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


def _files(chosen: list[str], folders: Sequence[Path]) -> list[ConfigFile]:
    """With those that a file includes through `defaults`, whose tuning it inherits."""
    loader, files = GlobalHydra.instance().config_loader(), []
    for default in loader.compute_defaults_list("train", chosen, RunMode.RUN).defaults:
        name = f"{default.config_path.removesuffix('.yaml')}.yaml"
        if path := next((at / name for at in folders if (at / name).is_file()), None):
            content: Any = OmegaConf.to_container(OmegaConf.load(path))
            content.pop("defaults", None)
            tuned = content.pop("tuned", None) or []
            prefix = f"{default.package}." if default.package else ""
            files.append(ConfigFile(name, flatten(content, prefix), tuned))
    return files


def names_in(group: str, folders: Sequence[Path]) -> list[str]:
    return sorted({file.stem for at in folders for file in at.glob(f"{group}/*.yaml")})
