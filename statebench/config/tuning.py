"""The `tuned` lists of config files, and the source of every setting.

Later wins: train.yaml, the scale, the model, the task, the experiment, the command line. A file's
`tuned` entries follow its plain values, in their order, and each applies if its `when` holds:

    tuned:
      - when: {scale: tiny, level: [aperiodic, general]}
        train: {steps: 2800}
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from statebench.runtime.errors import UserError
from statebench.runtime.schema import flatten

COMMAND_LINE = "the command line"
#: The other keys say which run this is, and so which entries apply.
TUNABLE = ("model", "train", "eval")


class ConfigFile(NamedTuple):
    #: As in model/slots.yaml.
    name: str
    #: Its plain values, by their whole keys.
    values: Mapping[str, Any]
    tuned: Any


class Source(NamedTuple):
    file: str
    #: The conditions of a `tuned` entry, which may be none. None for a plain value.
    when: tuple[str, ...] | None = None
    #: Whether its value took the place of one from an experiment's `tuned` list.
    overrules_experiment: bool = False

    @property
    def is_experiments_tuning(self) -> bool:
        return self.when is not None and self.file.startswith("experiment/")

    def __str__(self) -> str:
        if self.when is None:
            return self.file
        return f"{self.file}, tuned" + (f" for {' '.join(self.when)}" if self.when else "")


class Setting(NamedTuple):
    value: Any
    source: Source


def layered(files: Sequence[ConfigFile], run: Mapping[str, str]) -> dict[str, Setting]:
    """The last value of each key, for the run with this scale, model, task and so on."""
    settings: dict[str, Setting] = {}
    for file in files:
        for values, source in [(file.values, Source(file.name)), *_matching(file, run)]:
            for key, value in values.items():
                # What it replaces goes first, so that the order is that of precedence.
                below = [each for each in settings if f"{each}.".startswith(f"{key}.")]
                replaced = [settings.pop(each).source for each in below]
                overrules = any(each.is_experiments_tuning for each in replaced)
                settings[key] = Setting(value, source._replace(overrules_experiment=overrules))
    return settings


def _matching(file: ConfigFile, run: Mapping[str, str]) -> Iterator[tuple[dict[str, Any], Source]]:
    for entry in file.tuned:
        when = entry.get("when", {})
        if all(run[key] in _names(allowed) for key, allowed in when.items()):
            values = flatten({key: item for key, item in entry.items() if key != "when"})
            yield values, Source(file.name, tuple(f"{key}={run[key]}" for key in when))


def check_tuned(file: ConfigFile, choices: Mapping[str, Collection[str]]) -> None:
    """A misspelt condition would never hold, and its tuning would be lost in silence."""
    where = f"tuned in {file.name}"
    is_listed = isinstance(file.tuned, list) and all(
        isinstance(entry, dict) and all(isinstance(part, dict) for part in entry.values())
        for entry in file.tuned
    )
    if not is_listed:
        example = "- {when: {level: general}, train: {lr: 0.01}}"
        raise UserError(f"{where} must be a list of entries such as `{example}`")
    for entry in file.tuned:
        for key in sorted(entry.keys() - {"when", *TUNABLE}):
            raise UserError(f"{where}: an entry holds when, {', '.join(TUNABLE)}, and not {key}")
        for key, allowed in entry.get("when", {}).items():
            if key not in choices:
                raise UserError(f"{where}: unknown condition {key}; valid: {', '.join(choices)}")
            for name in (name for name in _names(allowed) if name not in choices[key]):
                valid = ", ".join(choices[key])
                raise UserError(f"{where}: unknown {key} {name!r}; valid: {valid}")


def _names(allowed: Any) -> list[str]:
    return [str(name) for name in (allowed if isinstance(allowed, list) else [allowed])]
