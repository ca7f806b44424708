"""How a sweep is launched. configs/sweep.yaml explains each key."""

import re
from dataclasses import dataclass
from typing import Literal

from statebench.schema import require

# Slurm may send the warning signal this much earlier than asked.
SIGNAL_SLACK_SECONDS = 60


@dataclass(frozen=True)
class SlurmConfig:
    partition: str | None
    collect_partition: str | None
    account: str | None
    time: str
    save_seconds: int
    nodes: int
    gpus: int
    processes: int | None
    cpus: int | None
    memory: str | None
    options: tuple[str, ...]
    max_array_size: int

    def __post_init__(self) -> None:
        for name in ("save_seconds", "nodes", "processes", "cpus", "max_array_size"):
            value = getattr(self, name)
            require(value is None or value > 0, f"slurm.{name}", "positive", value)
        require(self.gpus >= 0, "slurm.gpus", "at least 0", self.gpus)
        least = self.save_seconds + SIGNAL_SLACK_SECONDS
        rule = f"over {least} seconds, or a task could requeue for ever without training"
        require(seconds_of(self.time) > least, "slurm.time", rule, self.time)


@dataclass(frozen=True)
class SweepConfig:
    out: str | None
    launcher: Literal["local", "slurm"]
    dry_run: bool
    concurrency: int | None
    slurm: SlurmConfig

    def __post_init__(self) -> None:
        limit = self.concurrency
        require(limit is None or limit > 0, "concurrency", "positive", limit)


def seconds_of(time: str) -> int:
    """Slurm's M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
    valid = re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", time) is not None
    require(valid, "slurm.time", "minutes, H:M:S or D-H:M:S", time)
    days, _, clock = time.rpartition("-")
    parts = [int(part) for part in clock.split(":")]
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    return int(days or 0) * 86400 + sum(p * unit for p, unit in zip(parts, units, strict=False))
