"""Which word of a reply stands for which word of the text.

Lines are compared as strings of one letter a word. A replacement takes the letter of the word that
it replaces, which undoes the rules, so that a missed rule does not count against the structure.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from itertools import dropwhile, pairwise, takewhile

import numpy as np
from rapidfuzz.distance import Hamming, Levenshtein
from rapidfuzz.process import cdist

from statebench.studies.capacity.plan import LINE_WIDTH
from statebench.studies.capacity.probes import ARROW, Probe, lines_of
from statebench.studies.capacity.words import words_in

#: A pair of lines earns this, less its edit distance, so six words in ten must agree.
MATCH = LINE_WIDTH // 2
#: The least that a pair earns. It is above -GAP, so a garbled line keeps its place.
MISMATCH = -1
#: The cost of a line that is lost or added. One exact line pays for two.
GAP = 2

_Line = Sequence[str]
#: A line's index in the text, and its index in the reply.
_Pair = tuple[int, int]


@dataclass(frozen=True)
class Alignment:
    #: What the reply has for each word of the text, or "", as far as it follows the text.
    written: list[str]
    #: The indices of the text's lines that are lost, or that lost or gained words.
    damaged: set[int]
    #: How many words the reply has after that.
    stray_words: int


def align(probe: Probe, reply: str, cut_off: bool = False) -> Alignment:
    """A reply that was `cut_off` has no closing chatter, and its last line may be unfinished."""
    letters = {word: chr(number) for number, word in enumerate(dict.fromkeys(probe.text), start=1)}
    letters |= {new: letters[word] for word, new in probe.rules.items()}
    lines = _without_chatter(reply, letters, cut_off)
    text, undone = (_spelled(each, letters) for each in (lines_of(probe.text), lines))
    replacements = set(probe.rules.values())
    applied = [sum(map(replacements.__contains__, line)) for line in lines]

    scores = _pair_scores(text, undone, applied)
    is_unfinished = cut_off and words_in(reply.rpartition("\n")[2])
    pairs = _best_chain(scores[:, :-1] if is_unfinished else scores)
    if not cut_off:
        pairs += _closing_pairs(pairs, len(text), lines)
    if not pairs:
        return Alignment([], set(), sum(map(len, lines)))

    # Intact lines are read in place. What lies between two of them is aligned word by word, and so
    # is what follows the last one, if the reply gets to the end of the text.
    opening = (-1, max(0, pairs[0][1] - pairs[0][0]) - 1)
    bounds = [opening, *((i, j) for i, j in pairs if _is_intact(text[i], undone[j]))]
    if pairs[-1][0] == len(text) - 1:
        bounds.append((len(text), pairs[-1][1] + 1))
    written: list[str] = []
    damaged: set[int] = set()
    for (i, j), (next_i, next_j) in pairwise(bounds):
        if next_i > i + 1:
            damaged.update(range(i + 1, next_i))
            stretch = slice(j + 1, next_j)
            written += _align_words(text[i + 1 : next_i], lines[stretch], undone[stretch])
        if next_i < len(text):
            written += lines[next_j]
    return Alignment(written, damaged, sum(map(len, lines[bounds[-1][1] + 1 :])))


def _spelled(lines: list[_Line], letters: Mapping[str, str]) -> list[str]:
    return ["".join([letters.get(word, "\0") for word in line]) for line in lines]


def _without_chatter(reply: str, known: Container[str], cut_off: bool) -> list[_Line]:
    """The lines that hold words, from the first that looks like the text to the last."""

    def is_chatter(line: str) -> bool:
        words = words_in(line)
        needed = max(1, min(MATCH, len(words) / 2))
        return ARROW in line or sum(word in known for word in words) < needed

    def trimmed(line: _Line) -> _Line:  # "Here it is: lake tree ..."
        spare = line[: max(0, len(line) - LINE_WIDTH)]
        return line[len(list(takewhile(lambda word: word not in known, spare))) :]

    body = list(dropwhile(is_chatter, reply.splitlines()))
    while body and not cut_off and is_chatter(body[-1]):
        body.pop()
    lines: list[_Line] = list(filter(None, map(words_in, body)))
    if lines:
        lines[0] = trimmed(lines[0])
        lines[-1] = lines[-1] if cut_off else trimmed(lines[-1][::-1])[::-1]
    return lines


def _pair_scores(text: list[str], undone: list[str], applied: list[int]) -> np.ndarray:
    """[text's line, reply's line]. Applied rules put an answer ahead of an echo of the text."""
    scores = MATCH - cdist(text, undone, scorer=Levenshtein.distance, dtype=np.float32)
    bonus = np.array(applied, np.float32) / 2
    return np.asarray(np.where(scores > 0, scores + bonus, np.maximum(scores, MISMATCH)))


def _best_chain(scores: np.ndarray) -> list[_Pair]:
    """Needleman and Wunsch's alignment, free to start anywhere in the reply and to stop early."""
    rows, columns = scores.shape
    best = np.zeros((rows + 1, columns + 1), np.float32)  # exact, since scores are halves
    ramp = GAP * np.arange(columns + 1, dtype=np.float32)
    for i in range(rows):
        row = best[i] - GAP
        row[1:] = np.maximum(row[1:], best[i, :-1] + scores[i])
        best[i + 1] = np.maximum.accumulate(row + ramp) - ramp

    pairs = []
    i, j = divmod(int(best.argmax()), columns + 1)
    while i and j:
        if best[i, j] == best[i - 1, j - 1] + scores[i - 1, j - 1]:
            i, j = i - 1, j - 1
            pairs.append((i, j))
        elif best[i, j] == best[i - 1, j] - GAP:
            i -= 1
        else:
            j -= 1
    return pairs[::-1]


def _closing_pairs(pairs: list[_Pair], text_lines: int, lines: list[_Line]) -> list[_Pair]:
    """Just the right number of full lines is an intact structure, however wrong their words."""
    i, j = pairs[-1] if pairs else (-1, -1)
    if [len(line) for line in lines[j + 1 :]] != [LINE_WIDTH] * (text_lines - i - 1):
        return []
    return [(i + step, j + step) for step in range(1, text_lines - i)]


def _is_intact(line: str, undone: str) -> bool:
    """Whether every word is in its place: no shift explains the differences better."""
    if len(undone) != len(line):
        return False
    return Hamming.distance(line, undone) == Levenshtein.distance(line, undone)


def _align_words(text: list[str], lines: list[_Line], undone: list[str]) -> list[str]:
    """Across line breaks, since lines may have been joined or split."""
    wanted, words = "".join(text), [word for line in lines for word in line]
    written = [""] * len(wanted)
    blocks = Levenshtein.opcodes(wanted, "".join(undone)).as_matching_blocks()
    if 2 * sum(block.size for block in blocks) >= len(words):  # fewer may match by chance
        for block in blocks:
            written[block.a : block.a + block.size] = words[block.b : block.b + block.size]
    return written
