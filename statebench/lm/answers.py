"""Reading final values out of a reply, however it words them. The last statement counts.

The patterns here are over the symbols that `phrases` explains.
"""

import re
from collections.abc import Iterator, Sequence

from statebench.lm.phrases import Phrase, Phrasing, to_phrase
from statebench.lm.wording import Wording
from statebench.tasks import Notation

#: Where a register is given a value, its name, and that value; None if it is left open.
Claim = tuple[int, str, str | None]

_SUM = r"\(*[NV]\)*(?:\+\(*[NV]\)*){0,16}"
_ASIDE = r"(?:\([wl]+\))?"
#: `a is 8`, `a = b = 8`, `a = (7 + 1) mod 10 = 8`, `a: 1 (at first) -> 8`, `Ada (garden)`.
_ONE = re.compile(
    rf"(?=N(?:\)?[l=]{{1,12}}(?:{_SUM}{_ASIDE}=){{0,32}}(V)(?![+?]|{_ASIDE}=\(*[NV])"
    r"|\((V)\)"
    r"|l*=\n+(V)(?:\n|$)"
    rf"|l*={_SUM}))"  # with no result, as in `a = b` or `a = 3 or 4`
)
#: `a, b = 8, 3` and `a and b are both 8`.
_SEVERAL = re.compile(r"(N(?:,+l*N){1,32})\)?([lp=]+)\(?(V(?:,+l*V)*)")
_LINE = re.compile(".+")
_NAME_CELL = re.compile(r"[lw]{0,3}Nl*")
_VALUE_CELL = re.compile(rf"(?:{_SUM}=){{0,8}}l*(V)l*(?:\(.*\))?")


def read_answer(
    reply: str, registers: Sequence[str], format: Notation | Wording
) -> tuple[str | None, ...]:
    """The value that `reply` last gives each register, or None where it gives none."""
    answer = re.split(r"</think(?:ing)?>", reply)[-1]
    if not isinstance(format, Wording):
        said = _last_claims(format.without_prompt(answer, registers), registers, format)
        return tuple(said.get(register) for register in registers)
    # A clause in the row's own wording may have a name of several words, or an unlisted value.
    clauses = {register: format.read(answer, register) for register in registers}
    return tuple(
        _last_claims(rest, registers, format).get(register, value)
        for register, (value, rest) in clauses.items()
    )


def _last_claims(text: str, registers: Sequence[str], format: Phrasing) -> dict[str, str | None]:
    phrase = to_phrase(text, registers, format)
    claims = sorted([*_in_sentences(phrase), *_in_tables(phrase)], key=lambda claim: claim[0])
    return {name: value for _, name, value in claims}


def _in_sentences(phrase: Phrase) -> Iterator[Claim]:
    symbols, words = phrase
    for match in _ONE.finditer(symbols):
        value = words[match.start(match.lastindex)] if match.lastindex else None
        yield match.start(), words[match.start()], value
    # These come second, and so overrule the reading `b = 8` of `a, b = 8, 3`.
    for match in _SEVERAL.finditer(symbols):
        names = [words[at] for at in range(*match.span(1)) if symbols[at] == "N"]
        values = [words[at] for at in range(*match.span(3)) if symbols[at] == "V"]
        if len(values) == 1 and "p" in match[2]:
            values *= len(names)
        if len(values) == len(names):
            yield from ((match.end(1), who, what) for who, what in zip(names, values, strict=True))


def _in_tables(phrase: Phrase) -> Iterator[Claim]:
    """A register heads a column, whose last value counts, or else a row."""
    for table in re.finditer(r"^(?:.*\|.*(?:\n|$))+", phrase.symbols, re.MULTILINE):
        lines = _LINE.finditer(phrase.symbols, *table.span())
        rows = [_cells(phrase, *line.span()) for line in lines]
        heads = [_name_in(cell) for cell in rows[0]]
        if sum(map(bool, heads)) > 1:
            for row in rows[1:]:
                for name, value in zip(heads, map(_value_in, row), strict=False):
                    if name and value:
                        yield table.end() - 1, name, value
            continue
        titles = [" ".join(cell.words).casefold() for cell in rows[0]]
        for row in rows:
            name = next(filter(None, map(_name_in, row)), None)
            ranked = [
                ("final" in title, not re.search("line|step", title), place, value)
                for place, (title, cell) in enumerate(zip(titles, row, strict=False))
                if (value := _value_in(cell))
            ]
            if name and ranked:
                yield table.end() - 1, name, max(ranked)[-1]


def _cells(phrase: Phrase, start: int, end: int) -> list[Phrase]:
    start += phrase.symbols[start] == "|"
    cells = []
    for symbols in phrase.symbols[start:end].split("|"):
        cells.append(Phrase(symbols, phrase.words[start : start + len(symbols)]))
        start += len(symbols) + 1
    return cells


def _name_in(cell: Phrase) -> str | None:
    return cell.words[cell.symbols.index("N")] if _NAME_CELL.fullmatch(cell.symbols) else None


def _value_in(cell: Phrase) -> str | None:
    match = _VALUE_CELL.fullmatch(cell.symbols)
    return cell.words[match.start(1)] if match else None
