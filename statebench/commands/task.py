"""`statebench task DIR INDEX`: one run of a sweep. This is what the launchers start."""

import os
from pathlib import Path

from statebench.commands.train import train
from statebench.runtime.errors import Interrupted, UserError
from statebench.sweeps.manifest import Sweep
from statebench.sweeps.status import record_failure, record_finish, record_start


def main(arguments: list[str]) -> None:
    if len(arguments) != 2 or not arguments[1].isdecimal():
        raise UserError("usage: statebench task DIR INDEX")
    sweep, index = Sweep.read(Path(arguments[0])), int(arguments[1])
    if index >= len(sweep.entries):
        raise UserError(f"{sweep.manifest_file} has no run {index}")
    entry = sweep.entries[index]
    if int(os.environ.get("RANK", 0)) > 0:
        train(sweep.configs(entry))
        return

    record_start(sweep, entry)
    try:
        train(sweep.configs(entry))
    except Interrupted:
        raise
    except Exception as error:
        record_failure(sweep, entry, str(error) or type(error).__name__)
        raise
    record_finish(sweep, entry)
