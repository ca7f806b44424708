"""`train.init_from`: finding the run that another goes on from, and naming it by its weights."""

import dataclasses
import json
from pathlib import Path

import safetensors
import yaml

from statebench.config.settings import LENGTH_CAP, Parent, RunConfig, joined
from statebench.runtime.errors import UserError
from statebench.runtime.files import matching_paths
from statebench.runtime.schema import from_data


def with_parent(config: RunConfig) -> RunConfig:
    """With the parent's checksum, and with a path that holds in any folder."""
    if (pattern := config.train.init_from) is None:
        return config
    found = matching_paths(pattern, "train.init_from", folders_only=True)
    folders = [path.resolve() for paths in found for path in paths]
    if len(folders) != 1:
        raise UserError(f"train.init_from={pattern} must name one run, not {len(folders)}")
    train = dataclasses.replace(config.train, init_from=str(folders[0]))
    return dataclasses.replace(config, train=train, parent=_parent_in(folders[0]))


def parent_variant(config: RunConfig) -> list[str]:
    if not (parent := config.parent):
        return []
    own = config.train.lengths[-1]
    variant = [f"init_from={parent.checksum[:10]}"]
    variant += [f"parent_{name}" for name in parent.names if name not in _names(config)]
    variant += [f"parent_length={parent.longest}"] * (parent.longest > own)
    return variant + ["outside_protocol=true"] * (max(own, parent.longest) > LENGTH_CAP)


def _names(config: RunConfig) -> tuple[str, ...]:
    names = {"model": config.model.name, "level": config.train_level}
    for key in ("task", "format"):
        names[key] = joined(getattr(part, key).name for part in config.trained_parts)
    return (*(f"{key}={name}" for key, name in names.items()), f"supervision={config.supervision}")


def _parent_in(folder: Path) -> Parent:
    """Without torch. Training loads the run, and checks the weights against this checksum."""
    try:
        with safetensors.safe_open(folder / "model.safetensors", framework="numpy") as file:
            checksum = json.loads(file.metadata()["statebench"])["sha256"]
        stored = yaml.safe_load((folder / "config.yaml").read_bytes())
        keys = stored.keys() & {field.name for field in dataclasses.fields(RunConfig)}
        config = from_data(RunConfig, {key: stored[key] for key in keys})
        inherited = config.parent.longest if config.parent else 0
        return Parent(checksum, max(*config.train.lengths, inherited), _names(config))
    except FileNotFoundError:
        cause = "has not finished training" if (folder / "config.yaml").exists() else "is not a run"
        raise UserError(f"train.init_from: {folder} {cause}") from None
    except (
        *(OSError, ValueError, KeyError, TypeError, AttributeError),
        *(safetensors.SafetensorError, yaml.YAMLError, UserError),
    ) as error:
        raise UserError(f"train.init_from: cannot read the run {folder}: {error}") from None
