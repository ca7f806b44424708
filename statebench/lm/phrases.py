"""A reply as a row of symbols, so that the rules that read it are short.

    N  a register's name      =  a sign: = ?= : ->       l  a linking word: is, in, value
    V  a value                +  an operator: + mod      p  a plural one: are, both
    ,  a comma, or "and"      ?  a hedge: or             w  anything else

Brackets, `|` and line breaks stand for themselves. "So a and b are both 8" is `wN,NppV`.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

LINKS = """is be will should equals equal holds has shows contains ends ended up in at on the with
as to of now still also currently located remains stays becomes final finally secret value number
colour color signal painted cell cube light variable key"""
PLURALS = "are both all end hold show have"
SPELLINGS = {"gray": "grey", "parlor": "parlour", "theater": "theatre", "ocher": "ochre"}

_REWRITES = (
    (r"[\u0300-\u036f]", ""),  # accents
    (r"[\u2010-\u2012\u2212]", "-"),
    (r"(?<=\w)['\u2019]s\b", " is"),
    (r"\\(?:to|rightarrow|Rightarrow)\b", "->"),
    (r"\\[bp]?mod\b", " mod "),
    (r"(?<=[A-Za-z])_\{?(\d+)\}?", r"\1"),
    (r"\\[a-z]+(?=\{)|\\[()\[\],;! ]", " "),
    (r"[*`\"'\u2018\u2019\u201c\u201d$&{}]|\b_+|_+\b", ""),
    (r"<([\w -]{1,40})>", r"\1"),
    (r"\b[aA] (?=final|value|secret|number|colou?r|signal)", ""),  # the article
)
_SYMBOLS = {
    "=": r"\?=|:=|==?>?|:|-+>|[\u2013\u2014→⇒]|- (?=[^\W\d])",
    "+": r"\+|%|/(?!/)|- |mod(?:ulo)?\b",
    ",": r",|and\b",
    "?": r"or\b",
    "(": r"[(\[]",
    ")": r"[)\]]",
    "|": r"\|",
    "\n": r"\n",
}


class Phrase(NamedTuple):
    symbols: str
    #: For each symbol, a name or value as the format spells it, or else the text itself.
    words: list[str]


class Phrasing(Protocol):
    """The part of a `Notation` that the `Wording` of a row has too."""

    @property
    def values(self) -> tuple[str, ...] | None: ...

    @property
    def templates(self) -> Mapping[str, str]: ...


def without_markup(text: str) -> str:
    """Without accents, Markdown or LaTeX."""
    text = unicodedata.normalize("NFKD", text)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text


def to_phrase(text: str, registers: Sequence[str], format: Phrasing) -> Phrase:
    text = without_markup(text)
    query = format.templates["query"].partition("{target}")[2].partition("{value}")[0]
    kinds = dict.fromkeys([*LINKS.split(), *query.casefold().split()], "l")
    kinds |= dict.fromkeys(PLURALS.split(), "p")
    joined = {name.replace(" ", ""): name for name in registers}  # as `without_prompt` leaves them
    names = {word.casefold(): name for word, name in joined.items()} | joined

    patterns = [_value_pattern(format), *_SYMBOLS.values(), r"//|\w+(?:[-.]\w+)*|\S"]
    symbols, words = [], []
    for token in re.finditer("|".join(f"({each})" for each in patterns), text, re.IGNORECASE):
        symbol, word = ["V", *_SYMBOLS, "w"][(token.lastindex or 0) - 1], token[0]
        if symbol == "V":
            word = canonical_value(word, format) or word
        elif symbol == "w" and (name := names.get(word) or names.get(word.casefold())):
            symbol, word = "N", name
        elif symbol == "w":
            symbol = kinds.get(word.casefold(), "w")
        symbols.append(symbol)
        words.append(word)
    return Phrase("".join(symbols), words)


def canonical_value(written: str, format: Phrasing) -> str | None:
    """As the format spells it: "Dim red" is dim-red, and "6,433,012" is 6433012."""
    if written in (values := format.values or ()):
        return written
    if re.fullmatch(r"-?\d[\d, ]*", written):
        return re.sub(r"^0+(?=\d)|[, ]", "", written)
    spelled = re.sub("[ _]", "-", written.casefold())
    forms = (spelled, SPELLINGS.get(spelled))
    return next((value for value in values if value.casefold().replace(" ", "-") in forms), None)


def _value_pattern(format: Phrasing) -> str:
    values = format.values or ()
    if all(value.isdecimal() for value in values):
        # Digits come in groups only where values are long, or 100,200 could not be a list.
        grouped = r"\d{1,3}(?:[, ]\d{3}(?!\d))+|" if any(len(value) > 3 for value in values) else ""
        return rf"(?:{grouped}-?\d+)(?!\w|-[^\W\d]|\.\d)"
    others = [other for other, ours in SPELLINGS.items() if ours in values]
    longest_first = sorted([*values, *others], key=len, reverse=True)
    spelled = "|".join(re.escape(value).replace(r"\-", "[-_ ]") for value in longest_first)
    return rf"(?:{spelled})(?![\w-])"
