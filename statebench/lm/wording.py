"""How an answer is worded, worked out from a row's own five choices.

The published rows use other sentences than our formats do. But every answer gives each register in
the same words, so these show where the names and the values stand:

    Guest X stands in the cellar. Guest Y stands in the music room.
    Guest {target} stands in the {value}.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from statebench.lm.phrases import LINKS, without_markup

#: What may end one register's clause, most likely first.
_ENDINGS = (r"[.;!](?=\s|$)|\n", r",? and\b|[,.;!](?=\s|$)|\n")
_LONGEST_CLAUSE = 300  # characters; the search for shared words is cubic in it
_WORD = re.compile(r"\w+(?:-\w+)*|[^\w\s]+")
_PADDING = {*LINKS.split(), "end", "too", "again"}
#: A clause with one of these talks about a value, and does not give one.
_NO_VALUE = {"not", "no", "never", "same", "been", "changed", "unchanged", "value"}

Words = tuple[str, ...]


@dataclass(frozen=True)
class Wording:
    """The parts of a `Notation` that asking and reading need."""

    #: A clause, with {target} and {value}.
    query: str
    #: The right value of each register.
    answer: dict[str, str]
    #: All that any choice names.
    values: tuple[str, ...]

    @property
    def templates(self) -> dict[str, str]:
        return {"query": self.query}

    def spelled(self, written: str) -> str:
        """As the choices spell it, if they have it."""
        return next((value for value in self.values if _key(value) == _key(written)), written)

    def read(self, reply: str, register: str) -> tuple[str | None, str]:
        """The value in the last clause about `register` in this wording, and the text after it."""
        before, after = map(
            without_markup, self.query.replace("{target}", register).split("{value}")
        )
        end = _loosely(after.rstrip(".;!, \n")) or r"(?=[ \t]*(?:[.;!(\n]|,(?!\d)|and\b|$))"
        pattern = rf"(?<!\w){_loosely(before)}\s*([\w-]+(?:(?: |,(?=\d))[\w-]+){{0,3}}?)\b\s*?{end}"
        text = without_markup(reply)
        if not before.strip():  # the value comes first, so nothing says where it starts
            known = "|".join(map(_loosely, self.values))
            pattern = rf"(?<!\w)({known}|[\w-]+)\s*{end}"
        found: tuple[str | None, str] = None, reply
        for match in re.finditer(pattern, text, re.IGNORECASE):
            if value := self._value_in(match[1]):
                found = value, text[match.end() :]
        return found

    def _value_in(self, written: str) -> str | None:
        if all(value.isdecimal() for value in self.values):
            numbers = re.findall(r"\d+", written.replace(",", ""))
            return numbers[0] if len(numbers) == 1 else None
        words = written.split()
        while (
            self.spelled(" ".join(words)) not in self.values
            and words[-1:]
            and words[-1].casefold() in _PADDING
        ):
            words.pop()
        value = self.spelled(" ".join(words))
        return value if value in self.values or not _NO_VALUE & set(_key(value)) else None


def wording_of(choices: Sequence[str], correct: int, counts: Sequence[int]) -> Wording | None:
    """None unless the choices have like-worded clauses, as many as one of `counts`."""
    for ending in _ENDINGS:
        answers = [_clauses(choice, ending) for choice in choices]
        if {len(each) for each in answers} in [{count} for count in counts]:
            short = all(len(clause) <= _LONGEST_CLAUSE for each in answers for clause in each)
            closing = choices[correct].strip()[-1]
            return (
                _from_clauses(answers, correct, (closing if closing in ".;!" else ""))
                if short
                else None
            )
    return None


def _clauses(choice: str, ending: str) -> list[str]:
    return [part.strip() for part in re.split(ending, choice) if part.strip()]


def _from_clauses(answers: list[list[str]], correct: int, closing: str) -> Wording | None:
    clauses = [clause for answer in answers for clause in answer]
    split = {clause: tuple(_WORD.findall(clause)) for clause in clauses}
    start = len(_shared_start(list(split.values())))
    end = len(_shared_start([words[:start:-1] for words in split.values()]))
    middles = {clause: words[start : len(words) - end] for clause, words in split.items()}
    if not (link := _shared_link(list(middles.values()))):
        return None

    def spans(clause: str) -> list[tuple[int, int]]:
        """Of the text before the link, and after it."""
        words, middle = list(_WORD.finditer(clause))[start:], middles[clause]
        at = _find(link, middle)
        parts = (words[:at], words[at + len(link) : len(middle)])
        return [(part[0].start(), part[-1].end()) for part in parts]

    sides = [[[c[slice(*span)] for span in spans(c)] for c in answer] for answer in answers]
    # The names are on the side that is the same in all five.
    fixed = [len({tuple(pair[side] for pair in each) for each in sides}) == 1 for side in (0, 1)]
    if sum(fixed) != 1:
        return None
    name = fixed.index(True)
    answer = {pair[name]: pair[1 - name] for pair in sides[correct]}
    if len(answer) != len(sides[correct]):
        return None

    first = answers[correct][0]
    (a, b), (c, d) = spans(first)
    left, right = ("{target}", "{value}") if name == 0 else ("{value}", "{target}")
    values = dict.fromkeys(pair[1 - name] for each in sides for pair in each)
    return Wording(
        f"{first[:a]}{left}{first[b:c]}{right}{first[d:]}{closing}", answer, tuple(values)
    )


def _shared_start(rows: Sequence[Words]) -> Words:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))
    return tuple(column[0] for column in columns)


def _shared_link(middles: Sequence[Words]) -> Words:
    """The longest run of words that all have, with something on each side of it."""
    inner = min(middles, key=len)[1:-1]
    runs = (inner[i:j] for i in range(len(inner)) for j in range(i + 1, len(inner) + 1))
    shared = [run for run in runs if all(_find(run, middle) for middle in middles)]
    return max(shared, key=len, default=())


def _find(run: Words, words: Words) -> int:
    """Where `run` starts inside `words`, or 0 if it does not."""
    places = range(1, len(words) - len(run))
    return next((at for at in places if words[at : at + len(run)] == run), 0)


def _loosely(text: str) -> str:
    return r"[\s-]*".join(map(re.escape, re.findall(r"\w+|[^\w\s-]", text)))


def _key(value: str) -> list[str]:
    return re.findall(r"[^\W_]+", value.casefold())
