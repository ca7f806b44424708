"""Variables to names, and lines to token ids."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.compiled import compiled
from statebench.tasks.growing.programs import (
    KIND,
    NAMES,
    OPERAND,
    TARGET,
    TMP,
    GrowingRules,
    Program,
)
from statebench.tasks.growing.task import LETTERS, SCRATCH, TEMPLATES, GrowingTask
from statebench.tasks.streams import below, open_stream
from statebench.tasks.text import split_tokens
from statebench.tasks.vocabulary import PAD_ID, Vocabulary

Ids = NDArray[np.int64]

# In a template a token id stands for itself, and these stand for what the line supplies.
_TARGET, _SOURCE, _VALUE = -1, -2, -3
_BLANKS = {"{target}": _TARGET, "{source}": _SOURCE, "{value}": _VALUE}


class GrowingPhrasebook(NamedTuple):
    templates: Ids  # [kind of line, position], padded
    letters: Ids
    scratch: int
    values: Ids


def make_phrasebook(task: GrowingTask, vocabulary: Vocabulary) -> GrowingPhrasebook:
    def ids(*words: str) -> Ids:
        return np.array(
            [_BLANKS.get(word) or vocabulary.ids([word])[0] for word in words], np.int64
        )

    lines = [ids(*split_tokens(text)) for text in TEMPLATES.values()]
    templates = np.full((len(lines), max(map(len, lines))), PAD_ID)
    for kind, line in enumerate(lines):
        templates[kind, : len(line)] = line
    letters, values = ids(*LETTERS[: task.letters]), ids(*task.lexicon().values)
    return GrowingPhrasebook(templates, letters, int(ids(SCRATCH)[0]), values)


@compiled
def longest_name(rules: GrowingRules, named: int) -> int:
    spelling = rules.spelling
    while named > rules.letters**spelling:
        named, spelling = named - rules.letters**spelling, spelling + 1
    return spelling


@compiled
def draw_names(rules: GrowingRules, book: GrowingPhrasebook, key: int, named: int) -> Ids:
    """[named + 1, letters], padded. Each is uniform among the shortest that are still unused."""
    stream = open_stream(key, NAMES)
    names = np.full((named + 1, longest_name(rules, named)), PAD_ID)
    names[TMP, 0] = book.scratch
    first, spelling = 0, rules.spelling
    while first < named:
        is_taken = np.zeros(rules.letters**spelling, np.bool_)
        for variable in range(first, min(named, first + len(is_taken))):
            word = below(stream, len(is_taken))
            while is_taken[word]:
                word = below(stream, len(is_taken))
            is_taken[word] = True
            for i in range(spelling):
                names[variable, i], word = book.letters[word % rules.letters], word // rules.letters
        first, spelling = first + len(is_taken), spelling + 1
    return names


@compiled
def render(lines: Program, names: Ids, book: GrowingPhrasebook) -> tuple[Ids, Ids]:
    """The tokens, and the position of each line's last."""
    tokens = np.empty(len(lines) * (book.templates.shape[1] + 2 * names.shape[1]), np.int64)
    ends, size = np.empty(len(lines), np.int64), 0
    for line in range(len(lines)):
        for token in book.templates[lines[line, KIND]]:
            if token in (_TARGET, _SOURCE):
                for letter in names[lines[line, TARGET if token == _TARGET else OPERAND]]:
                    tokens[size] = letter
                    size += letter != PAD_ID
            else:
                tokens[size] = book.values[lines[line, OPERAND]] if token == _VALUE else token
                size += token != PAD_ID
        ends[line] = size - 1
    return tokens[:size], ends
