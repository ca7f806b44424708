"""A format is the wording of programs: names, values and a template for each kind of line."""

import itertools
import re
import string
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from typing import Annotated, Any, Self

import yaml
from pydantic import BeforeValidator, Field, StringConstraints

from statebench.runtime.schema import Checked, Text, build
from statebench.tasks.errors import TaskError
from statebench.tasks.swaps.programs import STATEMENTS
from statebench.tasks.text import join_tokens, split_tokens

PLACEHOLDERS = {
    "constant": {"{target}", "{value}"},
    "copy": {"{target}", "{source}"},
    "add": {"{target}", "{number}", "{modulus}"},
    "set_if_unset": {"{target}", "{value}"},
    "query": {"{target}", "{value}"},
    "easy": set(),
    "medium": {"{number}"},
    "hard": {"{statement}"},
}
_REQUIRED_TEMPLATES = ("constant", "query")
MOST_NAMES = 1_024
_INTEGERS = "integers"
_WORD = re.compile(r"\w+(-\w+)*")

_Prose = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Words = Annotated[
    tuple[Text, ...],
    Field(min_length=2),
    BeforeValidator(lambda words: words.split() if isinstance(words, str) else words),
]
_Wording = Annotated[str, Field(min_length=1)]  # its spaces and line breaks count


@dataclass(frozen=True)
class Format(Checked):
    """One file of `configs/format`. `docs/extending.md` explains how to write one."""

    name: _Prose
    instruction: _Prose  # for pretrained models only
    names: _Words
    scratch: _Prose
    values: _Words | None  # None: the integers, as many as a task needs
    templates: Mapping[str, _Wording] = field(hash=False)
    cannot_say: Mapping[str, _Wording] = field(hash=False)  # why a template is missing

    _key, _refusal = "format", TaskError

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_words(self)
        _check_coverage(self)
        for key, template in self.templates.items():
            _check_template(key, template)
        _check_unambiguous(self)

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any]) -> Self:
        integers = {"values": None} if mapping.get("values") == _INTEGERS else {}
        built: Self = build(cls, {"cannot_say": {}, **mapping, **integers}, "format")
        return built

    def to_mapping(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "instruction": self.instruction,
            "names": " ".join(self.names),
            "scratch": self.scratch,
            "values": _INTEGERS if self.values is None else " ".join(self.values),
            "templates": dict(self.templates),
            "cannot_say": dict(self.cannot_say),
        }

    def register_words(self, variables: int) -> tuple[str, ...]:
        """The names of the first `variables` variables, then the scratch register's.

        When the listed names run out they come round again, with their place: z, a27, b28.
        """
        if variables > (most := max(MOST_NAMES, len(self.names))):
            raise TaskError(f"task.variables must be at most {most:,}, got {variables}")
        names = itertools.chain(self.names, self._numbered_names())
        return (*itertools.islice(names, variables), self.scratch)

    @property
    def stems(self) -> list[str]:
        """The names, without the numbers that they may end in."""
        return [name.rstrip(string.digits) for name in self.names]

    def _numbered_names(self) -> Iterator[str]:
        in_templates = split_tokens(" ".join(self.templates.values()))
        taken = {*self.names, self.scratch, *(self.values or ()), *in_templates}
        for place, stem in enumerate(itertools.cycle(self.stems), len(self.names) + 1):
            if (name := f"{stem}{place}") not in taken:
                yield name

    def value_words(self, values: int) -> tuple[str, ...]:
        if self.values is None:
            return tuple(map(str, range(values)))
        if values > len(self.values):
            raise TaskError(
                f"task.values must be at most {len(self.values)} in format={self.name}, "
                f"which has no more values, got {values}"
            )
        return self.values[:values]

    def template(self, key: str) -> str:
        if key in self.cannot_say:
            raise TaskError(f"format={self.name} cannot say `{key}` lines: {self.cannot_say[key]}")
        return self.templates[key]

    def look_alike(self, statement: str) -> str:
        """The template of a hard filler line that imitates `statement`."""
        return self.template("hard").replace("{statement}", self.template(statement))

    def line_templates(self) -> dict[str, str]:
        """Every line that the format can write, with hard filler spelled out per statement."""
        lines = {key: text for key, text in self.templates.items() if key != "hard"}
        if "hard" in self.templates:
            lines |= {f"hard {key}": self.look_alike(key) for key in STATEMENTS if key in lines}
        return lines

    def without_prompt(self, reply: str, names: Sequence[str]) -> str:
        """A reply that copies the program has not answered, although its lines name values.

        Its last statements are an answer only if they stand together and set each register once.
        """
        patterns = {
            kind: re.sub(r"\\\{\w+\\\}", r"([\\w-]{1,64})", re.escape(self.templates[kind]))
            for kind in STATEMENTS
            if kind in self.templates
        }
        statement = "|".join(patterns.values())
        runs = list(re.finditer(rf"(?:(?:{statement})[\s*`-]*)+", reply))
        if runs:
            last = runs[-1]
            constants = [" = ".join(pair) for pair in re.findall(patterns["constant"], last[0])]
            named = [word for word in re.findall(r"[\w-]+", last[0]) if word in names]
            if sorted(named) == sorted(names) and len(constants) == len(names):
                reply = f"{reply[: last.start()]}; {'; '.join(constants)}\n{reply[last.end() :]}"
        return re.sub(statement, ";", reply)


@cache
def built_in_format(name: str) -> Format | None:
    for file in (resources.files("statebench.configs") / "format").iterdir():
        if file.name == f"{name}.yaml":
            return Format.from_mapping(yaml.safe_load(file.read_bytes()) | {"name": name})
    return None


def _check_words(format: Format) -> None:
    groups = {"names": format.names, "scratch": (format.scratch,), "values": format.values or ()}
    counts = Counter(itertools.chain(*groups.values()))
    for key, words in groups.items():
        for word in words:
            if not _WORD.fullmatch(word):
                raise TaskError(f"format.{key} must hold single words, got {word!r}")
            if counts[word] > 1:
                raise TaskError(f"format.{key}: {word!r} is used twice as a name or value")
            if key != "values" and word.isdecimal():
                raise TaskError(f"format.{key}: {word!r} would be mistaken for a number")
    if re.search(r"\n\s*\n", format.instruction):
        raise TaskError("format.instruction must have no blank line: that is where it ends")


def _check_coverage(format: Format) -> None:
    for group in ("templates", "cannot_say"):
        for key in getattr(format, group).keys() - PLACEHOLDERS.keys():
            raise TaskError(f"unknown key format.{group}.{key}; valid: {', '.join(PLACEHOLDERS)}")
    for key in PLACEHOLDERS:
        if key in _REQUIRED_TEMPLATES and key not in format.templates:
            raise TaskError(f"format.templates.{key} is missing")
        if (key in format.templates) == (key in format.cannot_say):
            raise TaskError(
                f"give either format.templates.{key} or a reason in format.cannot_say.{key}"
            )
    if "add" in format.templates and format.values is not None:
        raise TaskError(f"format.templates.add needs `values: {_INTEGERS}`: words have no sum")


def _check_template(key: str, template: str) -> None:
    path = f"format.templates.{key}"
    tokens = split_tokens(template)
    found = {token for token in tokens if token[0] in "{}"}
    if found != PLACEHOLDERS[key]:
        raise TaskError(
            f"{path} must have {' '.join(sorted(PLACEHOLDERS[key])) or 'no placeholder'}, "
            f"got {' '.join(sorted(found)) or 'none'}"
        )
    if join_tokens(tokens) != template:
        raise TaskError(f"{path} must be spaced as its tokens decode: {join_tokens(tokens)!r}")
    if tokens[0] == "\n":
        raise TaskError(f"{path} must not start with a line break")
    # A second {value}, or one before the name, would not be a question that a model can answer.
    if key == "query" and (
        tokens.count("{value}") > 1 or tokens.index("{value}") < tokens.index("{target}")
    ):
        raise TaskError(f"{path} must have {{value}} once, after {{target}}")


def _check_unambiguous(format: Format) -> None:
    """No line may read as the start of another: then a text splits into lines in one way only."""
    lines = {key: split_tokens(text) for key, text in format.line_templates().items()}
    literals = set(itertools.chain(*lines.values()))
    names = {*format.names, format.scratch}
    numbers = {"0"} | {word for word in (*literals, *(format.values or ())) if word.isdecimal()}
    readings = {token: {token} for token in literals} | {
        "{target}": names,
        "{source}": names,
        "{value}": set(format.values or numbers),
        "{number}": numbers,
        "{modulus}": numbers,
    }
    for first, second in itertools.combinations(lines, 2):
        aligned = zip(lines[first], lines[second], strict=False)
        if all(readings[one] & readings[other] for one, other in aligned):
            raise TaskError(
                f"format.templates is ambiguous: the same text can be read as `{first}` "
                f"and as `{second}`"
            )
