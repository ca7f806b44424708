"""Lines to token ids, with no text in between."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.compiled import compiled
from statebench.tasks.examples import Tokens
from statebench.tasks.swaps.formats import Format
from statebench.tasks.swaps.lines import HARD, LINE_NAMES, QUERY, Lines
from statebench.tasks.swaps.programs import KIND, OPERAND, STATEMENTS, TARGET
from statebench.tasks.text import split_tokens
from statebench.tasks.vocabulary import Vocabulary

# In a compiled template a token id stands for itself, and these stand for what the line supplies.
_TARGET, _SOURCE, _VALUE, _NUMBER = -1, -2, -3, -4
_BLANKS = {"{target}": _TARGET, "{source}": _SOURCE, "{value}": _VALUE, "{number}": _NUMBER}


class Phrasebook(NamedTuple):
    """A format in one vocabulary's ids."""

    templates: Tokens  # [kind of line, position]
    widths: NDArray[np.int64]  # tokens per kind of line; 0 for a kind that was not asked for
    registers: Tokens
    values: Tokens
    numbers: Tokens
    answer_offset: int  # where the value stands in a query line


def make_phrasebook(
    format: Format, vocabulary: Vocabulary, kinds: Iterable[int], variables: int, values: int
) -> Phrasebook:
    """Look up the query and the given kinds of line. Refuses what cannot be said."""
    words = {kind: _template_tokens(format, kind, values) for kind in (*kinds, QUERY)}
    templates = np.zeros((len(LINE_NAMES), max(map(len, words.values()))), np.int32)
    widths = np.zeros(len(LINE_NAMES), np.int64)
    for kind, tokens in words.items():
        widths[kind] = len(tokens)
        templates[kind, : len(tokens)] = [
            _BLANKS[token] if token in _BLANKS else vocabulary.ids([token])[0] for token in tokens
        ]
    numbers = range(values if _NUMBER in templates else 0)
    return Phrasebook(
        templates=templates,
        widths=widths,
        registers=vocabulary.ids(format.register_words(variables)),
        values=vocabulary.ids(format.value_words(values)),
        numbers=vocabulary.ids(map(str, numbers)),
        answer_offset=words[QUERY].index("{value}"),
    )


def _template_tokens(format: Format, kind: int, values: int) -> list[str]:
    if kind >= HARD:
        template = format.look_alike(STATEMENTS[kind - HARD])
    else:
        template = format.template(LINE_NAMES[kind])
    return split_tokens(template.replace("{modulus}", str(values)))


@compiled
def render(lines: Lines, book: Phrasebook) -> Tokens:
    size = 0
    for line in range(len(lines)):
        size += book.widths[lines[line, KIND]]

    tokens = np.empty(size, np.int32)
    position = 0
    for line in range(len(lines)):
        kind, target, operand = lines[line, KIND], lines[line, TARGET], lines[line, OPERAND]
        for i in range(book.widths[kind]):
            token = book.templates[kind, i]
            if token == _TARGET:
                token = book.registers[target]
            elif token == _SOURCE:
                token = book.registers[operand]
            elif token == _VALUE:
                token = book.values[operand]
            elif token == _NUMBER:
                token = book.numbers[operand]
            tokens[position] = token
            position += 1
    return tokens
