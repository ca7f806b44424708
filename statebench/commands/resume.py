"""`statebench resume RUN`: go on with a run from its config.yaml, whatever the defaults are."""

import dataclasses
from pathlib import Path

from statebench.commands.train import train
from statebench.config.limits import check_limits
from statebench.config.overrides import key_of, only
from statebench.config.settings import OPERATIONAL, RunConfig
from statebench.config.targets import edited
from statebench.runs.folder import RunFolder
from statebench.runtime.errors import UserError
from statebench.runtime.schema import from_data, to_data

#: These, and `OPERATIONAL`, change nothing that a run learns.
_FREE = ("device", "threads", "eval", "plot", "wandb")


def main(arguments: list[str]) -> None:
    if not arguments:
        raise UserError("usage: statebench resume RUN, where RUN is a run's folder")
    path, *overrides = arguments
    folder = RunFolder(Path(path.removeprefix("run=")).expanduser())
    config = folder.read().config
    if config.constructed:
        raise UserError(f"{folder.path} was constructed, so it has no training to resume")
    for override in overrides:
        key = key_of(override)
        if not (only([override], *_FREE) or key in (f"train.{each}" for each in OPERATIONAL)):
            raise UserError(
                f"{key} cannot be set: a run goes on with the settings that it was begun with. "
                "To go on from its weights with others, use train.init_from"
            )
    # config.yaml names the GPU that its first process had.
    config = dataclasses.replace(config, device=config.device.partition(":")[0])
    roots = {key_of(override).partition(".")[0] for override in overrides}
    changes = edited({root: to_data(getattr(config, root)) for root in roots}, overrides)
    check_limits(changes)
    config = from_data(RunConfig, vars(config) | changes)
    train([dataclasses.replace(config, run_dir=str(folder.path))])
