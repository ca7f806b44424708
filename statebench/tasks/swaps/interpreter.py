"""A plain-Python interpreter that works from text and shares no logic with the compiled path.

>>> lines = parse("a <- 3; b <- 8; TMP <- a; a <- b; b <- TMP;", code, values=10)
>>> run(lines, values=10)
{'a': 8, 'b': 3, 'TMP': 3}
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from statebench.tasks.errors import TaskError
from statebench.tasks.swaps.formats import Format

ASSIGNMENTS = ("constant", "copy", "add", "set_if_unset")


class Line(NamedTuple):
    kind: str  # a template's key, or such as "hard copy" for a look-alike
    target: str = ""
    source: str = ""
    value: int = 0  # the constant, the increment or the answer


def parse(text: str, format: Format, values: int) -> list[Line]:
    """Split `text` into the lines of `format`."""
    words = {word: value for value, word in enumerate(format.value_words(values))}
    patterns = {
        kind: _pattern(template, format, words, values)
        for kind, template in format.line_templates().items()
    }
    lines = []
    position = 0
    while position < len(text):
        for kind, pattern in patterns.items():
            if match := pattern.match(text, position):
                found = match.groupdict()
                value = words[found["value"]] if "value" in found else int(found.get("number", 0))
                lines.append(Line(kind, found.get("target", ""), found.get("source", ""), value))
                position = match.end()
                break
        else:
            raise TaskError(
                f"{text[position : position + 40]!r} does not start with a line of "
                f"format={format.name}, made of its names and of {values} values"
            )
    return lines


def trace(lines: Iterable[Line], values: int) -> Iterator[dict[str, int]]:
    """The registers that are set, after each assignment. Other lines do nothing."""
    state: dict[str, int] = {}
    for line in lines:
        read = {"copy": line.source, "add": line.target}.get(line.kind)
        if read is not None and read not in state:
            raise TaskError(f"the program reads {read} before it is set")
        if line.kind == "constant":
            state[line.target] = line.value
        elif line.kind == "copy":
            state[line.target] = state[line.source]
        elif line.kind == "add":
            state[line.target] = (state[line.target] + line.value) % values
        elif line.kind == "set_if_unset":
            state.setdefault(line.target, line.value)
        else:
            continue
        yield dict(state)


def run(lines: Iterable[Line], values: int) -> dict[str, int]:
    """The registers after the last assignment."""
    final: dict[str, int] = {}
    for state in trace(lines, values):
        final = state
    return final


def _pattern(template: str, format: Format, words: Iterable[str], values: int) -> re.Pattern[str]:
    names = "|".join(map(re.escape, (*format.names, format.scratch)))
    names += rf"|(?:{'|'.join(map(re.escape, format.stems))})\d+"
    blanks = {
        "target": names,
        "source": names,
        "value": "|".join(map(re.escape, words)),
        "number": r"\d+",
        "modulus": str(values),
    }
    pattern = re.escape(template)
    for name, choices in blanks.items():
        placeholder = re.escape(f"{{{name}}}")
        pattern = pattern.replace(placeholder, rf"(?P<{name}>{choices})(?![\w-])", 1)
        pattern = pattern.replace(placeholder, f"(?P={name})")
    return re.compile(pattern + r"\s*")
