"""How a sweep is launched. configs/sweep.yaml explains each key."""

import re
from dataclasses import dataclass, field
from typing import Literal

from statebench.config.settings import Metric, Seed
from statebench.runtime.schema import Checked, Count, Natural, Several, Text, require

# Slurm may send the warning signal this much earlier than asked.
SIGNAL_SLACK_SECONDS = 60


@dataclass(frozen=True)
class SlurmConfig(Checked):
    partition: Text | None
    collect_partition: Text | None
    account: Text | None
    time: Text
    save_seconds: Count
    nodes: Count
    gpus: Natural | None
    processes: Count | None
    cpus: Count | None
    memory: Text | None
    options: tuple[Text, ...]
    max_array_size: Count

    _key = "slurm"

    def __post_init__(self) -> None:
        super().__post_init__()
        least = self.save_seconds + SIGNAL_SLACK_SECONDS
        rule = f"over {least} seconds, or a task could requeue for ever without training"
        require(seconds_of(self.time) > least, "slurm.time", rule, self.time)


@dataclass(frozen=True)
class SelectionConfig(Checked):
    seed: Seed = 100
    metric: Metric = "exact"
    lengths: Several[Count] | None = None

    _key = "selection"


@dataclass(frozen=True)
class SweepConfig(Checked):
    out: str | None
    launcher: Literal["local", "slurm"]
    dry_run: bool
    concurrency: Count | None
    slurm: SlurmConfig
    select: str | None = None
    selection: SelectionConfig = field(default_factory=SelectionConfig)


def seconds_of(time: str) -> int:
    """Slurm's M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
    valid = re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", time) is not None
    require(valid, "slurm.time", "minutes, H:M:S or D-H:M:S", time)
    days, _, clock = time.rpartition("-")
    parts = [int(part) for part in clock.split(":")]
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    return int(days or 0) * 86400 + sum(p * unit for p, unit in zip(parts, units, strict=False))
