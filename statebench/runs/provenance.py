"""provenance.json: the code and the settings that a run's weights and scores belong to."""

import dataclasses
import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from statebench.config.settings import RunConfig
from statebench.runs.folder import RunFolder, RunRecord
from statebench.runs.live_code import LIVE
from statebench.runs.source_copy import advice_on, changes_since, keep_copy
from statebench.runs.source_hash import BUILT_IN, code_of
from statebench.runtime.errors import UserError
from statebench.runtime.files import check_format_version, write_atomically
from statebench.runtime.schema import digest, from_data, to_data

log = logging.getLogger(__name__)

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Provenance:
    #: A hash of what config.yaml says about the training.
    settings: str
    #: `code_of` its model and its task.
    code: Mapping[str, str]
    #: What it had before edits were accepted as harmless, the training's own first.
    earlier_code: tuple[Mapping[str, str], ...] = ()

    @classmethod
    def of(cls, record: RunRecord) -> "Provenance":
        config = record.config
        trained = [config.identity(defaults=False), config.variant, record.vocabulary.tokens]
        return cls(digest(trained), code_of_run(config))

    def fits(self, code: Mapping[str, str]) -> bool:
        return code in (self.code, *self.earlier_code)


def code_of_run(config: RunConfig) -> dict[str, str]:
    each = (code_of(config.model, part.task) for part in config.parts)
    return dict(sorted(pair for code in each for pair in code.items()))


def read_provenance(folder: RunFolder) -> Provenance | None:
    """None for a run from a release that kept none."""
    path = folder.provenance_file
    if not path.exists():
        return None
    try:
        data = json.loads(path.read_bytes())
        version = data.pop("format_version")
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError(f"{path} is damaged; delete it to take the run's code on trust") from None
    check_format_version(version, FORMAT_VERSION, path)
    return from_data(Provenance, data, str(path))


def write_provenance(folder: RunFolder, provenance: Provenance) -> None:
    data = {"format_version": FORMAT_VERSION, **to_data(provenance)}
    write_atomically(folder.provenance_file, json.dumps(data, indent=1) + "\n")


def check_unchanged(folder: RunFolder) -> None:
    """Refuse a run whose code or config.yaml is no longer what it was trained with."""
    now, stored = Provenance.of(folder.read()), read_provenance(folder)
    if stored is None or (LIVE in now.code and LIVE not in stored.code):
        settings, recorded = (stored.settings, stored.code) if stored else (now.settings, {})
        stored = Provenance(settings, taken_on_trust(now.code) | dict(recorded))
        if stored.code:
            log.warning("%s has no record of its code, so yours is taken as it is", folder.path)
            with suppress(UserError):  # a read-only folder
                write_provenance(folder, stored)
    if stored.settings != now.settings:
        raise _refusal(folder, "its config.yaml has been edited since")
    if not stored.fits(now.code):
        changed = sorted({name for name, _ in stored.code.items() ^ now.code.items()})
        cause = f"the source of {', '.join(changed)} has changed since"
        shown = changes_since(folder.source, folder.read().config, changed)
        raise UserError(f"{_refusal(folder, cause)}{advice_on(folder.source)}{shown}")


def has_other_code(folder: RunFolder) -> bool:
    """Whether an edit to its code, and nothing else, keeps a finished run from being scored."""
    now, stored = Provenance.of(folder.read()), read_provenance(folder)
    is_intact = stored and stored.settings == now.settings and folder.is_trained
    return bool(stored and is_intact and not stored.fits(now.code))


def taken_on_trust(code: Mapping[str, str]) -> dict[str, str]:
    """A run with no record had the built-in files as they shipped."""
    return {name: found for name, found in code.items() if not name.startswith(BUILT_IN)}


def claim_run(folder: RunFolder, config: RunConfig, facts: Mapping[str, object]) -> str:
    """`RunFolder.claim`, with the provenance first, so that no new run is ever without it."""
    vocabulary = config.problem().vocabulary
    if not folder.config_file.exists():
        provenance = Provenance.of(RunRecord(config, vocabulary, wandb_id=""))
        write_provenance(folder, provenance)
        keep_copy(folder.source, config, provenance.code)
    return folder.claim(config, vocabulary, facts)


def _refusal(folder: RunFolder, cause: str) -> UserError:
    return UserError(
        f"{folder.path} no longer fits its training: {cause}. Train into another folder or, if "
        f"the edit changes no result, run: statebench accept run={folder.path}"
    )


def accept(folder: RunFolder) -> bool:
    """Take the present code and config.yaml for the run's own. False if they were already."""
    now, stored = Provenance.of(folder.read()), read_provenance(folder)
    history = (*stored.earlier_code, stored.code) if stored else ()
    now = dataclasses.replace(now, earlier_code=tuple(c for c in history if c != now.code))
    write_provenance(folder, now)
    return now != stored
