"""manifest.json: a sweep's runs with their whole configs, so that later edits cannot reach them."""

import dataclasses
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from statebench.config.settings import RunConfig
from statebench.runtime.errors import UserError
from statebench.runtime.files import check_format_version, write_atomically
from statebench.runtime.schema import from_data, to_data

FORMAT_VERSION = 1
#: The sweep, inside another, in which `select` tries its values.
TRIALS = "trials"


@dataclass(frozen=True)
class Entry:
    """One run. It has several configs only if the sweep is also over how it is evaluated."""

    name: str
    configs: tuple[RunConfig, ...]
    #: The Slurm task that it was last given to, as JOB_INDEX.
    job: str | None = None
    #: What it was chosen from, if `select` chose it.
    searched: str = ""


@dataclass(frozen=True)
class Sweep:
    folder: Path
    #: Only ever appended to, because queued tasks know their runs by position.
    entries: tuple[Entry, ...] = ()
    #: The Slurm job that was last submitted to collect the results.
    collector: str | None = None

    @classmethod
    def read(cls, folder: Path) -> "Sweep":
        path = cls(folder).manifest_file
        if not path.is_file():
            raise UserError(f"{folder} is not a sweep: it has no {path.name}")
        try:
            data = json.loads(path.read_bytes())
            check_format_version(data["format_version"], FORMAT_VERSION, path)
            entries = tuple(from_data(Entry, entry) for entry in data["runs"])
            return cls(folder, entries, data.get("collector"))
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path} is damaged: {error}") from None

    def write(self) -> None:
        data = {
            "format_version": FORMAT_VERSION,
            "collector": self.collector,
            "runs": to_data(self.entries),
        }
        write_atomically(self.manifest_file, json.dumps(data, indent=1))

    def including(self, configs: Sequence[RunConfig]) -> "Sweep":
        """With new runs appended, and known ones given their latest configs."""
        by_name = defaultdict(list)
        for config in configs:
            by_name[config.name].append(config)
        entries = {entry.name: entry for entry in self.entries}
        for name, same_run in by_name.items():
            entry = entries.get(name, Entry(name, ()))
            entries[name] = dataclasses.replace(entry, configs=tuple(same_run))
        return dataclasses.replace(self, entries=tuple(entries.values()))

    def with_jobs(self, jobs: dict[int, str | None]) -> "Sweep":
        entries = (
            dataclasses.replace(entry, job=jobs.get(index, entry.job))
            for index, entry in enumerate(self.entries)
        )
        return dataclasses.replace(self, entries=tuple(entries))

    def configs(self, entry: Entry) -> list[RunConfig]:
        """The entry's configs, placed in this folder, wherever it is by now."""
        run_dir = str(self.run_folder(entry))
        return [dataclasses.replace(config, run_dir=run_dir) for config in entry.configs]

    @property
    def manifest_file(self) -> Path:
        return self.folder / "manifest.json"

    @property
    def logs(self) -> Path:
        return self.folder / "logs"

    def run_folder(self, entry: Entry) -> Path:
        return self.folder / "runs" / entry.name

    def log_file(self, entry: Entry) -> Path:
        return self.logs / f"{entry.job or entry.name}.log"
