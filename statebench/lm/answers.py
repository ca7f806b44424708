"""Reading final values out of a reply, however it words them. The last statement counts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from statebench.tasks import Format

#: Where in the reply a register is given a value, its name, and that value.
Claim = tuple[int, str, str]

_THINKING = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)
_MARKUP = re.compile(r"\\(?!to\b|rightarrow\b)[a-z]+(?=\{)|\\[()\[\],;! ]|[*`\"'$&{}]|\b_+|_+\b")
_SIGN = r"(?:\?=|:=|==?>?|:|-+>|→|⇒|\\to\b|\\rightarrow\b)"
# Words that may stand between a name and its value, besides those of the format's own query.
_LINKS = """is was are be will should equals equal holds has shows contains ends ended up in at on
the a with as to of now still remains stays becomes became final finally value number colour color
signal set painted"""
_NUMBER = r"-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)"
# Not a value, but the start of a sum, a decimal or a hedge.
_GOES_ON = r"(?!\w|-\w|\.\d| *(?:[+/%]|- *\d|(?:mod|or)\b))"


def read_answer(reply: str, registers: Sequence[str], format: Format) -> tuple[str | None, ...]:
    """The value that `reply` last gives each register, or None where it gives none."""
    text = _program_statement(format).sub("\n", _THINKING.sub("", reply, count=1))
    text = _MARKUP.sub("", re.sub(r"(?<=\w)['\u2019]s\b", " is", text))
    text = re.sub(r"[^\S\n]+", " ", text)
    names = {name.casefold(): name for name in registers} | {name: name for name in registers}
    name, value = rf"(?<![\w-])(?:{_any_of(registers)})(?![\w-])", _value_pattern(format)
    claims = [*_in_sentences(text, name, value, format), *_in_tables(text, name, value)]
    said = {
        names.get(word) or names[word.casefold()]: canonical_value(written, format)
        for _, word, written in sorted(claims, key=lambda claim: claim[0])
    }
    return tuple(said.get(register) for register in registers)


def canonical_value(written: str, format: Format) -> str | None:
    """As the format spells it: "Dim red" is dim-red, and "6,433,012" is 6433012."""
    if re.fullmatch(_NUMBER, written):
        return re.sub(r"^0+(?=\d)", "", written.replace(",", ""))
    if written in (values := format.values or ()):
        return written
    spelled = written.casefold().replace(" ", "-")
    return next((value for value in values if value.casefold() == spelled), None)


def _in_sentences(text: str, name: str, value: str, format: Format) -> Iterator[Claim]:
    query = re.search(r"\{target\}(.*)\{value\}", format.templates["query"], re.DOTALL)
    own = _MARKUP.sub(" ", query[1] if query else "").split()
    link = rf"(?:{_SIGN}|[-\u2013\u2014] |(?:{_any_of([*_LINKS.split(), *own])})(?![^\W\d]))"
    # a = b = 3, a = (3 + 1) mod 10 = 4, and a: 3 -> 7 all end in the value that is meant.
    operand = rf"(?:{value}|{name}|mod(?:ulo)?\b|[-+%() ])"
    working = rf"(?>{operand}{{1,16}}?{_SIGN} ?){{0,32}}"
    pattern = rf"(?=({name})(?> ?{link}){{1,8}}? ?{working}({value}){_GOES_ON})"
    for match in re.finditer(pattern, text, re.IGNORECASE):
        yield match.start(), match[1], match[2]

    # a, b, c = 1, 2, 3. These come second, so they overrule the reading c = 1 above.
    names, values = (rf"{each}(?:(?:, ?|,? and ){each}){{1,32}}" for each in (name, value))
    for match in re.finditer(rf"({names})[)\]]?(?> ?{link})+? ?[(\[]?({values})", text, re.I):
        listed = [re.findall(each, match[i], re.I) for i, each in ((1, name), (2, value))]
        if len(listed[0]) == len(listed[1]):
            yield from ((match.end(1), who, what) for who, what in zip(*listed, strict=True))


def _in_tables(text: str, name: str, value: str) -> Iterator[Claim]:
    """A register heads a column, or else a row, whose last value then counts."""

    def sole(pattern: str, cell: str) -> str | None:
        found = re.fullmatch(rf"(?:[a-z]+ ){{0,3}}?({pattern})(?: [a-z]+)?", cell.strip(), re.I)
        return found[1] if found else None

    columns: list[str | None] = []
    for line in re.finditer(r".+", text):
        if "|" not in line[0]:
            columns = []
            continue
        cells = line[0].strip().strip("|").split("|")
        names, values = ([sole(pattern, cell) for cell in cells] for pattern in (name, value))
        if sum(map(bool, names)) > 1 and not any(values):
            columns = names
        elif columns:
            pairs = zip(columns, values, strict=False)
            yield from ((line.end(), head, cell) for head, cell in pairs if head and cell)
        elif any(names):
            head, at = next((each, at) for at, each in enumerate(names) if each)
            yield from ((line.end(), head, cell) for cell in values[at + 1 :] if cell)


@cache
def _value_pattern(format: Format) -> str:
    words = [value for value in format.values or () if not value.isdecimal()]
    if not words:
        return rf"(?>{_NUMBER})"
    spelled = _any_of(format.values or ()).replace(r"\-", "[- ]")
    return rf"(?>(?:{spelled})(?![\w-]))"


@cache
def _program_statement(format: Format) -> re.Pattern[str]:
    """A reply that copies the program has not answered, although its lines name values."""
    template = re.escape(format.templates["constant"])
    return re.compile(re.sub(r"\\\{\w+\\\}", r"[\\w-]{1,64}", template))


def _any_of(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(set(words), key=lambda word: (-len(word), word))))
