"""Every setting of a run, checked. configs/train.yaml explains each key and holds its default.

A field that is added later takes a default here, the one that keeps the old behaviour. Stored
configs then still open, and run folders keep their names.
"""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from statebench.errors import UserError
from statebench.models.config import ModelConfig
from statebench.schema import digest, require, to_data
from statebench.tasks import Format, Problem, Task, build_vocabulary

#: The longest programs that StateBench lets a model train on.
LENGTH_CAP = 256
MANTISSA_BITS = {"fp64": 52, "fp32": 23, "bf16": 7}

Supervision = Literal["answer", "all", "written", "state"]
Metric = Literal["exact", "variable", "choice"]


def _require_each(config: object, prefix: str, names: str, rule: str) -> None:
    holds: dict[str, Callable[[float], bool]] = {
        "positive": lambda value: value > 0,
        "at least 0": lambda value: value >= 0,
        "between 0 and 1": lambda value: 0 <= value <= 1,
    }
    for name in names.split():
        value = getattr(config, name)
        require(value is None or holds[rule](value), prefix + name, rule, value)


def _require_rising(key: str, lengths: tuple[int, ...]) -> None:
    rising = bool(lengths) and lengths[0] > 0 and list(lengths) == sorted(set(lengths))
    require(rising, key, "a list of positive numbers in rising order", lengths)


@dataclass(frozen=True)
class Stage:
    """An easier version of the task. What it leaves out is as in the task."""

    length: int
    variables: tuple[int, ...] | None = None
    values: int | None = None
    filler_shares: tuple[float, ...] | None = None
    #: Resets crowd the swaps out of a short program, so a stage may ask for fewer.
    resets: tuple[int, int] | None = None
    #: Landing increments can be read as swaps, so only independent ones teach a model to add.
    increments: str | None = None
    #: The share of all steps by which it ends, passed or not.
    until: float = 1.0
    #: It lasts until then even if it is passed, for practice beyond getting the answers right.
    hold: bool = False

    def __post_init__(self) -> None:
        _require_each(self, "train.stages.", "length values", "positive")
        _require_each(self, "train.stages.", "until", "between 0 and 1")
        for name in ("variables", "filler_shares"):
            require(getattr(self, name) != (), f"train.stages.{name}", "one number or more", [])


@dataclass(frozen=True)
class TrainConfig:
    steps: int
    batch: int
    batch_unit: Literal["assignments", "tokens"]
    supervision: Supervision
    label_smoothing: float
    z_loss: float

    lengths: tuple[int, ...]
    length_cap: int
    schedule: Literal["curriculum", "mixed"]
    promote_at: float
    review: float

    optimizer: Literal["adamw", "muon"]
    lr: float
    betas: tuple[float, float]
    weight_decay: float
    warmup: float
    decay: float
    clip: float | None
    bf16: bool

    micro_batch_tokens: int
    log_every: int
    validate_every: int
    validation_samples: int
    checkpoint_every: int
    evaluate: bool
    compile: bool
    fused: bool
    prefetch: bool
    recompute: bool

    penalty: float = 0.0
    stages: tuple[Stage, ...] = ()
    final_share: float = 0.0
    gate_lr_factor: float = 1.0
    gate_warmup: float = 0.0
    head_start: int = 0
    autotune: bool = False
    check_mixers: bool = True

    def __post_init__(self) -> None:
        _require_each(self, "train.", "steps batch lr clip micro_batch_tokens", "positive")
        _require_each(self, "train.", "log_every validate_every checkpoint_every", "positive")
        _require_each(self, "train.", "gate_lr_factor", "positive")
        _require_each(
            self,
            "train.",
            "weight_decay z_loss penalty validation_samples head_start",
            "at least 0",
        )
        fractions = "label_smoothing promote_at review warmup decay final_share gate_warmup"
        _require_each(self, "train.", fractions, "between 0 and 1")
        require(all(0 <= beta < 1 for beta in self.betas), "train.betas", "in [0, 1)", self.betas)
        _require_rising("train.lengths", self.lengths)
        if self.lengths[-1] > self.length_cap:
            raise UserError(
                f"train.lengths reaches {self.lengths[-1]}, above the cap of {self.length_cap} "
                f"assignments. To leave the protocol, set train.length_cap={self.lengths[-1]}"
            )

    @property
    def early_stages(self) -> tuple[Stage, ...]:
        """What comes before the whole task."""
        if self.stages or self.schedule == "mixed":
            return self.stages
        return tuple(map(Stage, self.lengths[:-1]))

    def last_step_of(self, stage: Stage) -> int:
        return round(self.steps * min(stage.until, 1 - self.final_share))


#: Keys of `train` that change how a run is computed or watched, and not what it learns.
OPERATIONAL = (
    *("micro_batch_tokens", "compile", "fused", "prefetch", "recompute", "autotune"),
    "check_mixers",
    *("log_every", "validate_every", "validation_samples", "checkpoint_every", "evaluate"),
)


@dataclass(frozen=True)
class EvalConfig:
    lengths: tuple[int, ...]
    samples: int | None
    assignments: int
    seed: int
    split: Literal["test", "validation"]
    filler_shares: tuple[float, ...]
    filler_difficulty: str
    attention_budget: float | None
    segment_tokens: int
    precision: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "lengths", tuple(sorted(set(self.lengths))))
        _require_rising("eval.lengths", self.lengths)
        _require_each(self, "eval.", "samples assignments segment_tokens", "positive")
        _require_each(self, "eval.", "attention_budget", "at least 0")
        require(0 <= self.seed < 2**32, "eval.seed", "between 0 and 2^32 - 1", self.seed)
        require(bool(self.filler_shares), "eval.filler_shares", "one share or more", [])
        if self.precision not in (None, *MANTISSA_BITS, *map(str, range(1, 53))):
            rule = f"{', '.join(MANTISSA_BITS)} or a number of mantissa bits from 1 to 52"
            raise UserError(f"eval.precision must be {rule}, not {self.precision!r}")

    @property
    def mantissa_bits(self) -> int | None:
        if self.precision is None:
            return None
        return MANTISSA_BITS.get(self.precision) or int(self.precision)

    def samples_at(self, length: int) -> int:
        return self.samples or min(max(self.assignments // length, 32), 256)


@dataclass(frozen=True)
class PlotConfig:
    metric: Metric
    floor: bool
    slices: bool = True


@dataclass(frozen=True)
class WandbConfig:
    mode: Literal["disabled", "offline", "online"]
    project: str
    entity: str | None
    group: str | None


@dataclass(frozen=True)
class RunConfig:
    model: ModelConfig
    level: str
    task: Task
    format: Format
    scale: str
    seed: int
    train: TrainConfig
    eval: EvalConfig
    plot: PlotConfig
    wandb: WandbConfig
    device: str
    threads: int | None
    run_dir: str | None
    #: How this run departs from its model's defaults, as overrides. It is derived, never set.
    variant: tuple[str, ...] = ()
    #: The weights were set by formula, and `train` says nothing about them.
    constructed: bool = False

    def __post_init__(self) -> None:
        require(0 <= self.seed < 2**32, "seed", "between 0 and 2^32 - 1", self.seed)
        _require_each(self, "", "threads", "positive")

    @property
    def supervision(self) -> str:
        return "no" if self.constructed else self.train.supervision

    def problem(self) -> Problem:
        return Problem(self.task, self.level, self.format, build_vocabulary(self.format, self.task))

    def identity(self, *, defaults: bool = True) -> dict[str, Any]:
        """The settings that change what the run learns."""
        names = ("model", "level", "task", "format", "seed", "train")
        data = {name: to_data(getattr(self, name), defaults=defaults) for name in names}
        data["train"] = {key: item for key, item in data["train"].items() if key not in OPERATIONAL}
        return data

    @property
    def name(self) -> str:
        return f"{self.model.name}-{self.level}-{self.seed}-{digest(self.identity(defaults=False))}"

    @property
    def folder(self) -> Path:
        return Path(self.run_dir or f"runs/{self.name}")

    def inside(self, parent: Path) -> "RunConfig":
        """The same run, in a folder of its own name under `parent`."""
        return dataclasses.replace(self, run_dir=str(parent / self.name))


@dataclass(frozen=True)
class Target:
    """What a run is tested on."""

    level: str
    task: Task
    format: Format
    #: How the task and the format depart from their files, as overrides.
    edits: tuple[str, ...]

    @classmethod
    def of(cls, config: RunConfig) -> "Target":
        edits = tuple(edit for edit in config.variant if edit.startswith(("task.", "format.")))
        return cls(config.level, config.task, config.format, edits)
