"""A probe is a meaningless text and the rules to apply to it.

With the rules `lake -> stone` and `cup -> fox`, the text `cup tree lake ...` becomes
`fox tree stone ...`. The first rule has rank 1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from statebench.runtime.errors import UserError
from statebench.runtime.schema import Checked, Natural
from statebench.studies.capacity.plan import LINE_WIDTH, Load, Plan

ARROW = "->"
PROMPT = """\
Rewrite the text below. Wherever a word stands on the left of a rule, write the word on the right \
of that rule instead. Keep all other words, their order and the line breaks. Reply with the \
rewritten text only.

Rules:
{rules}

Text:
{text}"""


@dataclass(frozen=True)
class Seeds(Checked):
    vocabulary: Natural
    rules: Natural
    order: Natural

    _key = "seeds"


@dataclass(frozen=True)
class Probe:
    load: Load
    text: Sequence[str]
    #: Each word's replacement, in the order of the prompt.
    rules: Mapping[str, str]

    def prompt(self) -> str:
        rules = "\n".join(f"{word} {ARROW} {new}" for word, new in self.rules.items())
        return PROMPT.format(rules=rules, text=_layout(self.text))

    def reference(self) -> str:
        """The right reply."""
        return _layout([self.rules.get(word, word) for word in self.text])


def lines_of(words: Sequence[str]) -> list[Sequence[str]]:
    return [words[start : start + LINE_WIDTH] for start in range(0, len(words), LINE_WIDTH)]


def _layout(words: Sequence[str]) -> str:
    return "\n".join(map(" ".join, lines_of(words)))


def make_probes(plan: Plan, words: Sequence[str], seeds: Seeds) -> list[Probe]:
    """A probe depends on its own load and not on the plan, so a wider plan keeps it."""
    loads = plan.loads()
    largest = max(loads, key=lambda load: load.distinct + load.rules)
    if len(words) < largest.distinct + largest.rules:
        raise UserError(
            f"too few words: the plan needs {largest.distinct} for a text and {largest.rules} more "
            f"as replacements, and {len(words)} are usable. Give a longer list in words=, name "
            "fewer tokenizers, or lower plan.distinct"
        )
    pool = np.array(words, dtype=object)
    return [_probe(load, n, pool, seeds) for load, texts in loads.items() for n in range(texts)]


def _probe(load: Load, number: int, pool: np.ndarray, seeds: Seeds) -> Probe:
    vocabulary, rules, order = (
        np.random.default_rng([stream, load.length, load.distinct, load.rules, number, seed])
        for stream, seed in enumerate((seeds.vocabulary, seeds.rules, seeds.order))
    )
    used, unused = np.split(vocabulary.permutation(pool), [load.distinct])
    ruled, replacements = (rules.permutation(words)[: load.rules] for words in (used, unused))
    text = order.permutation(np.repeat(used, load.length // load.distinct))
    return Probe(load, text.tolist(), dict(zip(ruled, replacements, strict=True)))
