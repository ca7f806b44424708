"""Text to tokens and back: one token per word, name, value or symbol.

Spacing follows from the tokens alone, so a stored vocabulary can decode without its format.
"""

import re
from collections.abc import Iterable

_TOKEN = re.compile(
    r"""
      \{\w*\}                  # a template's placeholder
    | \w+(?:-\w+)*             # a word, name or number
    | 's\b | \.{2,}
    | [^\w\s;,.:()\[\]{}]+     # an operator, such as ?<-
    | \S | \n
    """,
    re.VERBOSE,
)
_NO_SPACE_BEFORE = frozenset({";", ",", ".", ":", ")", "]", "?", "!", "'s", "\n"})
_NO_SPACE_AFTER = frozenset({"(", "[", "\n"})


def split_tokens(text: str) -> list[str]:
    return _TOKEN.findall(text)


def join_tokens(tokens: Iterable[str]) -> str:
    pieces = []
    previous = "\n"
    for token in tokens:
        if previous not in _NO_SPACE_AFTER and token not in _NO_SPACE_BEFORE:
            pieces.append(" ")
        pieces.append(token)
        previous = token
    return "".join(pieces)
