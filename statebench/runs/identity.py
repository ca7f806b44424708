"""The hashes that say whether two runs are the same. Each answers its own question.

`RunConfig.name`        Is this the same training? The settings that change what is learned.
`recipe_of`             Are these two seeds of one experiment? Those but the seed, and the code.
`Provenance`            Is this folder still what was trained? The settings as stored, and the code.
`evaluation_request`    Has a sweep's run been scored as it is now asked to be?
"""

import dataclasses
import glob
import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from statebench.config.settings import RunConfig
from statebench.runs.folder import DECLARED_GATES, RunFolder
from statebench.runs.provenance import code_of_run, read_provenance, taken_on_trust
from statebench.runtime.errors import UserError
from statebench.runtime.schema import digest, to_data

log = logging.getLogger(__name__)


def settings_recipe(config: RunConfig) -> str:
    return digest(config.identity(defaults=False) | {"seed": None})


def recipe_of(folder: RunFolder, config: RunConfig) -> str:
    """Runs are seeds of one another only if this is equal."""
    stored = read_provenance(folder)
    code = dict(stored.code if stored else {})
    code |= {DECLARED_GATES: "true"} if folder.has_declared_gates else {}
    return f"{settings_recipe(config)}-{digest(code)}" if code else settings_recipe(config)


def placed(config: RunConfig, parent: Path, is_outdated: Callable[[RunFolder], bool]) -> RunConfig:
    """In the folder under `parent` that holds this run with this code, or else in a new one."""
    code = code_of_run(config)
    for path in sorted(parent.glob(f"{glob.escape(config.name)}*")):
        with suppress(UserError):
            folder = RunFolder(path)
            if folder.read().config.identity() == config.identity() and not is_outdated(folder):
                stored = read_provenance(folder)
                if stored.fits(code) if stored else code == taken_on_trust(code):
                    return dataclasses.replace(config, run_dir=str(path))
    with suppress(UserError):
        usual = RunFolder(parent / config.name)
        if usual.read().config.identity() == config.identity():
            log.info("%s was trained with other code, so this is a new run", usual.path)
            return dataclasses.replace(config, run_dir=f"{usual.path}-{digest(code)}")
    return config.inside(parent)


def evaluation_request(configs: Iterable[RunConfig]) -> str:
    return digest(to_data([each.eval for each in configs if each.train.evaluate], defaults=False))
