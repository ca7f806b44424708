"""Every setting of a run, checked. configs/train.yaml explains each key and holds its default.

A field that is added later takes a default here, the one that keeps the old behaviour. Stored
configs then still open, and run folders keep their names.
"""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from statebench.config.limits import MOST_KEPT
from statebench.models.config import ModelConfig
from statebench.runtime.errors import UserError
from statebench.runtime.schema import (
    Amount,
    Checked,
    Count,
    Natural,
    Positive,
    Proportion,
    Real,
    Several,
    Text,
    build,
    digest,
    require,
    to_data,
    typed,
)
from statebench.tasks import Family, Notation, Problem, TaskError, build_problem, build_vocabulary
from statebench.tasks.family import AnyFormat as AnyFormat
from statebench.tasks.mixture import Mixture, Part, leading_index, trained
from statebench.tasks.scratchpad import with_marks

#: The longest programs that StateBench lets a model train on.
LENGTH_CAP = 256
#: From these, `statebench audit` finds no shortcut on task=growing.
SHORTEST_FOR_LIVE, ASSIGNMENTS_A_LIVE_VARIABLE = 1024, 64
#: Where a run with no `run_dir` lies.
RUNS = Path("runs")
MANTISSA_BITS = {"fp64": 52, "fp32": 23, "bf16": 7}

#: In the variant of a run whose model has its own tuning set aside.
UNTUNED = "model.tuning=false"
#: In that of a run that had longer programs than the protocol allows, or a scratchpad.
OUTSIDE_PROTOCOL = "outside_protocol=true"

Supervision = Literal["answer", "all", "written", "state", "scratchpad"]
Metric = Literal["exact", "variable", "choice"]
Seed = Annotated[Natural, Field(lt=2**32)]
Beta = Annotated[Amount, Field(lt=1)]


@dataclass(frozen=True)
class Stage(Checked):
    """An easier version of the task."""

    length: Count
    #: The keys of `task` that differ. A config writes them beside the stage's own.
    task: Mapping[str, Any] = field(default_factory=dict, hash=False)
    #: The share of all steps by which it ends, passed or not.
    until: Proportion = 1.0
    #: It lasts until then even if it is passed, for practice beyond getting the answers right.
    hold: bool = False

    _key = "train.stages"

    @classmethod
    def from_mapping(cls, mapping: dict[str, Any]) -> "Stage":
        own = {key: mapping.pop(key) for key in ("length", "until", "hold") if key in mapping}
        task = {key: value for key, value in mapping.items() if value is not None}
        stage: Stage = build(cls, own | {"task": task}, cls._key)
        return stage

    def _stored(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in fields.items() if key != "task"} | dict(self.task)


@dataclass(frozen=True)
class TrainConfig(Checked):
    steps: Count
    batch: Count
    batch_unit: Literal["assignments", "tokens"]
    supervision: Supervision
    label_smoothing: Proportion
    z_loss: Amount

    lengths: Several[Count]
    length_cap: Count
    schedule: Literal["ladder", "curriculum", "mixed"]
    promote_at: Proportion
    review: Proportion

    optimizer: Literal["adamw", "muon"]
    lr: Positive
    betas: tuple[Beta, Beta]
    weight_decay: Amount
    warmup: Proportion
    decay: Proportion
    clip: Positive | None
    bf16: bool

    micro_batch_tokens: Count
    log_every: Count
    validate_every: Count
    validation_samples: Natural
    checkpoint_every: Count
    evaluate: bool
    compile: bool
    fused: bool
    prefetch: bool
    recompute: bool

    penalty: Amount = 0.0
    stages: tuple[Stage, ...] = ()
    final_share: Proportion = 0.0
    gate_lr_factor: Positive = 1.0
    gate_warmup: Proportion = 0.0
    #: Stages in which only the first block learns. train.yaml lacks it; stored runs have it.
    head_start: Natural = 0
    restart_every: Natural = 0
    autotune: bool = False
    check_mixers: bool = True
    init_from: Text | None = None
    weights: Mapping[str, Amount] | None = field(default=None, hash=False)
    window: Count | None = None
    drill: Proportion = 0.0
    loops: Literal["fixed", "random", "log"] = "fixed"
    scratchpad_every: Count = 6
    keep_every: Natural = 0

    _key = "train"

    def __post_init__(self) -> None:
        super().__post_init__()
        is_rising = list(self.lengths) == sorted(set(self.lengths))
        require(is_rising, "train.lengths", "in rising order", self.lengths)
        if self.lengths[-1] > self.length_cap:
            raise UserError(
                f"train.lengths reaches {self.lengths[-1]}, above the cap of {self.length_cap} "
                f"assignments. To leave the protocol, set train.length_cap={self.lengths[-1]}"
            )
        if self.loops == "log" and (self.schedule == "mixed" or self.lengths[-1] == 1):
            raise UserError(
                "train.loops=log needs one length in each step, and a longest length above 1; set "
                "train.schedule to ladder or curriculum"
            )
        if not self.pad_every and self.scratchpad_every != TrainConfig.scratchpad_every:
            raise UserError(
                "train.scratchpad_every would have no effect without train.supervision=scratchpad"
            )
        if self.keep_every:
            rule = f"below train.steps, and keep at most {MOST_KEPT} sets of weights"
            require(
                0 < len(self.kept_steps) <= MOST_KEPT, "train.keep_every", rule, self.keep_every
            )

    @property
    def pad_every(self) -> int:
        """`scratchpad_every`, or 0 for a run with no scratchpad."""
        return self.scratchpad_every if self.supervision == "scratchpad" else 0

    @property
    def kept_steps(self) -> range:
        """The last step's weights are the run's own."""
        return range(self.keep_every or self.steps, self.steps, self.keep_every or 1)

    def loops_at(self, length: int, loops: int) -> int:
        """For a model with `loops` at the longest training length. No draw is made here."""
        if self.loops != "log":
            return loops
        return max(1, math.ceil(loops * math.log2(length) / math.log2(self.lengths[-1]) - 1e-9))

    @property
    def uses_ladder(self) -> bool:
        return self.schedule == "ladder" and not self.stages

    @property
    def early_stages(self) -> tuple[Stage, ...]:
        """What comes before the whole task, without the ladder."""
        if self.stages or self.schedule == "mixed":
            return self.stages
        return tuple(map(Stage, self.lengths[:-1]))

    def last_step_of(self, stage: Stage) -> int:
        return round(self.steps * min(stage.until, 1 - self.final_share))


#: Keys of `train` that change how a run is computed or watched, and not what it learns.
OPERATIONAL = (
    *("micro_batch_tokens", "compile", "fused", "prefetch", "recompute", "autotune"),
    "check_mixers",
    "init_from",  # where the parent lies; `RunConfig.parent` says which it is
    *("log_every", "validate_every", "validation_samples", "checkpoint_every", "evaluate"),
)


@dataclass(frozen=True)
class EvalConfig(Checked):
    lengths: Several[Count]
    samples: Count | None
    assignments: Count
    seed: Seed
    split: Literal["test", "validation"]
    filler_shares: Several[Real]
    filler_difficulty: Text
    attention_budget: Amount | None
    segment_tokens: Count
    precision: Text | None = None
    live: Several[Count] | None = None
    loops: Several[Annotated[Count, Field(le=1024)]] | None = None
    scratchpad_budget: Count | None = 4096
    kept: bool = True

    _key = "eval"

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "lengths", tuple(sorted(set(self.lengths))))
        if self.precision not in (None, *MANTISSA_BITS, *map(str, range(1, 53))):
            rule = f"{', '.join(MANTISSA_BITS)} or a number of mantissa bits from 1 to 52"
            raise UserError(f"eval.precision must be {rule}, not {self.precision!r}")

    @property
    def mantissa_bits(self) -> int | None:
        if self.precision is None:
            return None
        return MANTISSA_BITS.get(self.precision) or int(self.precision)

    def past_shortcuts(self) -> "EvalConfig":
        """For `live` with no lengths named. In a shorter program, look-ups give the answer."""
        if not self.live:
            return self
        least = max(SHORTEST_FOR_LIVE, ASSIGNMENTS_A_LIVE_VARIABLE * max(self.live))
        longer = tuple(length for length in self.lengths if length >= least)
        return dataclasses.replace(self, lengths=longer or (least,))

    def within(self, tasks: Iterable[Family]) -> "EvalConfig":
        """For lengths that nobody named: without those that none of `tasks` has."""
        most = max(task.longest() or math.inf for task in tasks)
        lengths = [length for length in self.lengths if length <= most] or [int(most)]
        return dataclasses.replace(self, lengths=tuple(lengths))

    def samples_at(self, length: int) -> int:
        return self.samples or min(max(self.assignments // length, 32), 256)


@dataclass(frozen=True)
class PlotConfig(Checked):
    metric: Metric
    floor: bool | None
    slices: bool = True

    _key = "plot"

    @property
    def draws_floor(self) -> bool:
        return self.metric == "choice" if self.floor is None else self.floor


@dataclass(frozen=True)
class WandbConfig(Checked):
    mode: Literal["disabled", "offline", "online"]
    project: Text
    entity: Text | None
    group: Text | None

    _key = "wandb"


@dataclass(frozen=True)
class Parent(Checked):
    """The run whose weights another starts from."""

    checksum: Text
    #: The longest length that it trained on, or any run before it.
    longest: Count
    #: Its model, level, task, format and supervision, each as `key=name`.
    names: tuple[str, ...]
    #: Its other settings that are not the child's. The checksum implies them.
    differences: tuple[str, ...] = field(default=(), compare=False)

    _key = "parent"


def joined(names: Iterable[str]) -> str:
    """What a mixture is called, after its parts."""
    return "+".join(dict.fromkeys(names))


#: Fields of `RunConfig` that follow from the others.
DERIVED = ("variant", "constructed", "mixture", "parent", "sources")


@dataclass(frozen=True)
class RunConfig(Checked):
    model: ModelConfig
    #: In a mixture, these three are those of the last part that is trained on.
    level: Text
    task: Family
    format: AnyFormat
    scale: Text
    seed: Seed
    train: TrainConfig
    eval: EvalConfig
    plot: PlotConfig
    wandb: WandbConfig
    device: Text
    threads: Count | None
    run_dir: Text | None
    #: How this run departs from its model's defaults, as overrides. It is derived, never set.
    variant: tuple[str, ...] = ()
    #: The weights were set by formula, and `train` says nothing about them.
    constructed: bool = False
    #: These three are derived as well.
    mixture: tuple[Part, ...] = ()
    parent: Parent | None = None
    #: Each setting of the model and its training that is no default, under where it was set.
    sources: Mapping[str, tuple[str, ...]] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        try:  # only the task knows the types of a stage's keys
            stages = tuple(
                dataclasses.replace(stage, task=typed(type(self.task), stage.task, Stage._key))
                for stage in self.train.stages
            )
        except TaskError as error:
            raise UserError(str(error)) from None
        if self.train.loops != "fixed" and self.model.loops == 1:
            raise UserError(f"train.loops={self.train.loops} needs model.loops above 1")
        train = dataclasses.replace(self.train, stages=stages) if stages else self.train
        vars(self).update(train=train, format=self.task.read_format(self.format))

    @property
    def supervision(self) -> str:
        return "no" if self.constructed else self.train.supervision

    @property
    def parts(self) -> tuple[Part, ...]:
        """What it trains on and is scored on: the parts of a mixture, or else just one."""
        edits = tuple(edit for edit in self.variant if edit.startswith(("task.", "format.")))
        return self.mixture or (Part(self.level, self.task, self.format, edits=edits),)

    @property
    def trained_parts(self) -> tuple[Part, ...]:
        return trained(self.parts)

    @property
    def train_level(self) -> str:
        return joined(part.level for part in self.trained_parts)

    def problem(self) -> Problem:
        task = self.task
        if self.mixture:
            task = Mixture(joined(part.task.name for part in self.mixture), self.mixture)
        vocabulary = build_vocabulary(self.format, task)
        vocabulary = with_marks(vocabulary) if self.train.pad_every else vocabulary
        return build_problem(task, self.train_level, self.format, vocabulary)

    def tokens_a_step(self) -> float:
        """About, on the whole task."""
        train, longest = self.train, self.train.lengths[-1]
        if train.batch_unit == "tokens":
            return train.batch
        problem = self.problem()
        return train.batch * problem.tokens_per_program(longest) / problem.size(longest)

    def identity(self, *, defaults: bool = True) -> dict[str, Any]:
        """The settings that change what the run learns."""
        names: tuple[str, ...] = ("model", "level", "task", "format", "seed", "train")
        names += tuple(name for name in ("mixture", "parent") if getattr(self, name))
        data = {name: to_data(getattr(self, name), defaults=defaults) for name in names}
        data["train"] = {key: item for key, item in data["train"].items() if key not in OPERATIONAL}
        data.get("parent", {}).pop("differences", None)
        return data

    @property
    def name(self) -> str:
        settings = digest(self.identity(defaults=False))
        return f"{self.model.name}-{self.train_level}-{self.seed}-{settings}"

    @property
    def folder(self) -> Path:
        return Path(self.run_dir or RUNS / self.name)

    def inside(self, parent: Path) -> "RunConfig":
        """The same run, in a folder of its own name under `parent`."""
        return dataclasses.replace(self, run_dir=str(parent / self.name))


@dataclass(frozen=True)
class Target:
    """What a run is tested on."""

    level: str
    task: Family
    format: Notation
    #: How the task and the format depart from their files, as overrides.
    edits: tuple[str, ...]

    @classmethod
    def of(cls, config: RunConfig) -> "Target":
        """Of a mixture, the last part that is trained on."""
        return cls.all_of(config)[leading_index(config.parts)]

    @classmethod
    def all_of(cls, config: RunConfig) -> list["Target"]:
        return [cls(part.level, part.task, part.format, part.edits) for part in config.parts]
