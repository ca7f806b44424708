"""What a family of tasks is. A new one defines `lexicon` and `draw`; see docs/extending.md."""

import dataclasses
import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated, Any, ClassVar, NamedTuple, Protocol

import numpy as np
from pydantic import Field, PlainValidator

from statebench.runtime.schema import Checked, Text, build, differences, to_data
from statebench.tasks.errors import TaskError
from statebench.tasks.vocabulary import PAD, Vocabulary

#: The family of a task whose file names no `target`.
STATEBENCH = "statebench.tasks.swaps.task.Task"
#: Its levels, from the easiest.
LEVELS = ("r_trivial", "aperiodic", "soluble", "general")

#: The value that each of some names holds.
Values = Mapping[str, str]


class Lexicon(NamedTuple):
    """A family's words, each of which is one token."""

    prompt: Sequence[str]
    #: An answer gives some of these names one of these values each.
    names: Sequence[str]
    values: Sequence[str]


class Sample(NamedTuple):
    """One example, in words."""

    prompt: Sequence[str]
    answer: Values
    #: The other options of `choice`, for the same names.
    wrong: Sequence[Values]
    #: Dense labels: what names hold after some of the prompt's positions, the one just set first.
    trace: Mapping[int, Values] | None = None
    #: Numbers to draw scores against. Each should take few different values.
    attributes: Mapping[str, float] | None = None


class Notation(Protocol):
    """What the code outside a family needs of its format."""

    @property
    def name(self) -> str: ...

    @property
    def instruction(self) -> str: ...

    @property
    def values(self) -> tuple[str, ...] | None:
        """The words that an answer can give a name; None for the integers."""

    @property
    def templates(self) -> Mapping[str, str]:
        """Among them `query`: one clause of an answer, with {target} and {value}."""

    def without_prompt(self, reply: str, names: Sequence[str]) -> str:
        """A language model's reply, less what only copies the prompt."""


#: What it holds depends on the task, so `Family.read_format` checks it.
AnyFormat = Annotated[Notation, PlainValidator(lambda format: format)]


@dataclass(frozen=True)
class PlainFormat:
    """The format of a family that has no choice of them. An answer reads `a ?= 3; b ?= 8;`."""

    name: str
    instruction: str
    names: tuple[str, ...]
    values: tuple[str, ...]
    templates: ClassVar[Mapping[str, str]] = {"query": "{target} ?= {value};"}

    def without_prompt(self, reply: str, names: Sequence[str]) -> str:
        return reply


@dataclass(frozen=True)
class Family(Checked):
    """A subclass is a frozen dataclass, and its fields are the keys of its files in `task/`."""

    name: Annotated[Text, Field(min_length=1)]

    #: What a language model is told before the prompt.
    instruction: ClassVar[str] = "Read this, then give the answer."
    #: What a length counts, for the figures.
    unit: ClassVar[str] = "length"
    #: Without any, it takes neither `level=` nor `format=`, and tables give its name as the level.
    levels: ClassVar[tuple[str, ...]] = ()
    #: The field that lists its numbers of variables, each of which `audit` takes apart.
    variables_key: ClassVar[str | None] = None
    _key, _refusal = "task", TaskError

    @classmethod
    def choices(cls) -> tuple[str, ...]:
        """Which of `level=` and `format=` it takes."""
        return ("level", "format") if cls.levels else ()

    def lexicon(self) -> Lexicon:
        raise TaskError(f"{type(self).__name__} must define lexicon()")

    def draw(self, random: np.random.Generator, length: int) -> Sample:
        """An example that depends on `random`, `length` and the fields alone."""
        raise TaskError(f"{type(self).__name__} must define draw(random, length)")

    def chance(self, metric: str) -> float | None:
        """The score of a blind guess, if figures are to show it."""
        return None

    def longest(self) -> int | None:
        """The greatest length that it has examples of, if there is one."""
        return None

    def difficulty(self) -> dict[str, float]:
        """What metrics.jsonl says of a step's task, which a curriculum may have eased."""
        return {}

    def dials(self) -> Mapping[str, Sequence[Any]]:
        """For the ladder: gentler values of some fields, from the gentlest. Its own comes last."""
        return {}

    def rungs(self) -> list["Family"]:
        """From the gentlest task to this one, turning one dial by one notch at a time.

        The dials take turns, so that each is about as far along as the others.
        """
        dials = {key: [*notches] for key, notches in self.dials().items() if len(notches)}
        for key in sorted(dials.keys() - vars(self).keys()):
            raise TaskError(f"{self.target}.dials names {key}, which is none of its fields")
        turns = [
            ((notch + 1) / len(notches), key, value)
            for key, notches in dials.items()
            for notch, value in enumerate([*notches[1:], getattr(self, key)])
        ]
        rungs = [dataclasses.replace(self, **{key: notches[0] for key, notches in dials.items()})]
        for _, key, value in sorted(turns, key=lambda turn: turn[0]):
            rungs.append(dataclasses.replace(rungs[-1], **{key: value}))
        return [task for task, _ in groupby(rungs)]

    def drill(self) -> "Family":
        """For `train.drill`: those of its programs in which small errors add up the most."""
        return self

    def eased(self, settings: Mapping[str, Any]) -> "Family":
        """The task of a curriculum's stage."""
        return dataclasses.replace(self, **settings)

    def eased_from(self, whole: Any) -> list[str]:
        """How it differs from the `whole` task, as in values=10."""
        return differences(to_data(self), to_data(whole))

    def with_filler(self, share: float, difficulty: str) -> "Family":
        """The task as it is tested."""
        if share:
            raise TaskError(f"eval.filler_shares must be [0]: task={self.name} has no filler")
        return self

    def with_live(self, count: int) -> "Family | None":
        """The task with so many live variables, if it has such a dial."""
        return None

    def read_format(self, format: Any) -> Notation:
        """From whatever a config holds under `format`."""
        _, names, values = self.lexicon()
        return PlainFormat("plain", self.instruction, tuple(names), tuple(values))

    def words(self, format: Any) -> Sequence[str]:
        """Every token that it needs, in the order of their ids."""
        return [*self.lexicon().prompt, *format.names, *format.values, "?=", ";"]

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any]) -> "Family":
        kind = family_named(mapping.get("target"))
        if not issubclass(kind, cls):
            raise TaskError(f"this command is for StateBench, not for task={mapping.get('name')}")
        built: Family = build(kind, {k: v for k, v in mapping.items() if k != "target"}, "task")
        return built

    @property
    def target(self) -> str:
        return f"{type(self).__module__}.{type(self).__qualname__}"

    def _stored(self, fields: dict[str, Any]) -> dict[str, Any]:
        return fields if self.target == STATEBENCH else {"target": self.target, **fields}


def family_named(target: object = None) -> type[Family]:
    try:
        kind = pkgutil.resolve_name(str(target or STATEBENCH))
    except (ImportError, AttributeError, ValueError) as error:
        raise TaskError(f"task.target: cannot import {target}: {error}") from error
    if not (isinstance(kind, type) and issubclass(kind, Family)):
        raise TaskError(f"task.target: {target} is not a subclass of Family")
    return kind


def build_vocabulary(format: Notation, task: Family) -> Vocabulary:
    """Every token that `format` needs for `task`, at any level and with any filler."""
    return Vocabulary(tuple(dict.fromkeys([PAD, *task.words(format)])))
