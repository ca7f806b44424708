"""`train.init_from`: finding the run that another goes on from, and naming it by its weights."""

import dataclasses
import glob
import json
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

import safetensors
import yaml

from statebench.config.settings import LENGTH_CAP, OUTSIDE_PROTOCOL, Parent, RunConfig, joined
from statebench.runtime.errors import UserError
from statebench.runtime.files import matching_paths
from statebench.runtime.schema import differences, from_data

_UNREADABLE = (
    *(OSError, ValueError, KeyError, TypeError, AttributeError),
    *(safetensors.SafetensorError, yaml.YAMLError, UserError),
)


def with_parent(config: RunConfig, home: Path) -> RunConfig:
    """With the parent's checksum, and with a path that holds in any folder.

    `home` is where runs with no `run_dir` lie.
    """
    if (pattern := config.train.init_from) is None:
        return config
    if finished := _finished_child(Path(config.run_dir or home), pattern):
        folder, parent = finished.train.init_from, finished.parent
    else:
        found = matching_paths(pattern, "train.init_from", folders_only=True)
        folders = [path.resolve() for paths in found for path in paths]
        if len(folders) != 1:
            raise UserError(f"train.init_from={pattern} must name one run, not {len(folders)}")
        folder, parent = str(folders[0]), _parent_in(folders[0], config)
    train = dataclasses.replace(config.train, init_from=folder)
    return dataclasses.replace(config, train=train, parent=parent)


def _finished_child(home: Path, pattern: str) -> RunConfig | None:
    """If the parent is gone, the run that this command trained from it."""
    wanted = Path(pattern).expanduser().resolve()
    if wanted.exists() or glob.glob(str(wanted)):  # noqa: PTH207
        return None
    children = []
    for weights in (*home.glob("model.safetensors"), *home.glob("*/model.safetensors")):
        with suppress(*_UNREADABLE):
            stored = _config_in(weights.parent)
            origin = stored.train.init_from or ""
            if origin == str(wanted) or fnmatch(origin, str(wanted)):
                children.append(stored)
    # Two parents may have had that path in turn.
    is_one = len({child.parent for child in children}) == 1
    return children[0] if is_one else None


def parent_variant(config: RunConfig) -> list[str]:
    if not (parent := config.parent):
        return []
    own = config.train.lengths[-1]
    variant = [f"init_from={parent.checksum[:10]}"]
    variant += [f"parent_{name}" for name in parent.names if name not in _names(config)]
    variant += [f"parent_{setting}" for setting in parent.differences]
    variant += [f"parent_length={parent.longest}"] if parent.longest > own else []
    is_outside = max(own, parent.longest) > LENGTH_CAP or "supervision=scratchpad" in parent.names
    return variant + ([OUTSIDE_PROTOCOL] if is_outside else [])


def _names(config: RunConfig) -> tuple[str, ...]:
    names = {"model": config.model.name, "level": config.train_level}
    for key in ("task", "format"):
        names[key] = joined(getattr(part, key).name for part in config.trained_parts)
    return (*(f"{key}={name}" for key, name in names.items()), f"supervision={config.supervision}")


def _differences(parent: RunConfig, child: RunConfig) -> tuple[str, ...]:
    """Where `_names` tells the two apart, the parent's departures from that name."""
    theirs, ours = parent.identity(), child.identity()
    found = [each for each in parent.variant if each.startswith("init_from=")]
    for key in ("model", "task", "format", "train"):
        if theirs[key].get("name") == ours[key].get("name"):
            found += differences({key: theirs[key]}, {key: ours[key]})
        else:
            found += [each for each in parent.variant if each.startswith(f"{key}.")]
    if "format" not in parent.task.choices():  # its format follows from the task
        found = [each for each in found if not each.startswith("format.")]
    return tuple(each for each in found if not each.startswith(("~", "train.supervision=")))


def _config_in(folder: Path) -> RunConfig:
    stored = yaml.safe_load((folder / "config.yaml").read_bytes())
    keys = stored.keys() & {field.name for field in dataclasses.fields(RunConfig)}
    return from_data(RunConfig, {key: stored[key] for key in keys})


def _parent_in(folder: Path, child: RunConfig) -> Parent:
    """Without torch. Training loads the run, and checks the weights against this checksum."""
    try:
        with safetensors.safe_open(folder / "model.safetensors", framework="numpy") as file:
            checksum = json.loads(file.metadata()["statebench"])["sha256"]
        config = _config_in(folder)
        longest = max(*config.train.lengths, config.parent.longest if config.parent else 0)
        return Parent(checksum, longest, _names(config), _differences(config, child))
    except FileNotFoundError:
        cause = "has not finished training" if (folder / "config.yaml").exists() else "is not a run"
        raise UserError(f"train.init_from: {folder} {cause}") from None
    except _UNREADABLE as error:
        raise UserError(f"train.init_from: cannot read the run {folder}: {error}") from None
