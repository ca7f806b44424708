"""The words that texts and rules are made of."""

import codecs
import re
import unicodedata
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

import yaml

from statebench.lm.backend import needs_extra
from statebench.runtime.errors import UserError

_WORD = re.compile(r"[^\W\d_]+")
#: What lists and spreadsheets put around a word.
_PADDING = " \t\xa0,;\"'"


def words_in(text: str) -> list[str]:
    """Its runs of letters, in lower case."""
    return _WORD.findall(_normalised(text))


def load_words(path: str | None, tokenizers: Sequence[str] = ()) -> list[str]:
    """A file's words, or our nouns, that are one token in every tokenizer. Sorted and distinct."""
    words = sorted(set(_own_nouns() if path is None else _read(Path(path).expanduser())))
    for name in tokenizers:
        words = _single_tokens(words, name)
    return words


def _own_nouns() -> list[str]:
    listing = resources.files("statebench.studies.capacity") / "nouns.yaml"
    return str(yaml.safe_load(listing.read_text())).split()


def _read(path: Path) -> list[str]:
    try:
        content = path.read_bytes()
        is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = content.decode("utf-16" if is_wide else "utf-8-sig")
    except OSError as error:
        raise UserError(f"words: cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise UserError(f"words: {path} is not UTF-8 text; save it as that") from None
    words = []
    for number, line in enumerate(text.splitlines(), start=1):
        word = _normalised(line).strip(_PADDING)
        if _WORD.fullmatch(word):
            words.append(word)
        elif word and not word.startswith("#"):
            raise UserError(
                f"words: {path}, line {number}: {line[:40]!r} is not one word of letters"
            )
    return words


def _normalised(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


def _single_tokens(words: list[str], name: str) -> list[str]:
    with needs_extra("hf"):
        from transformers import AutoTokenizer
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # the Hub and the tokenizers each have their own
        cause = " ".join(str(error).split())[:300]
        raise UserError(f"tokenizers: cannot load {name}: {cause}") from None

    def is_single(word: str) -> bool:
        # After another word, since tokenizers treat the start of a text in ways of their own.
        before, both = (tokenizer.encode(t, add_special_tokens=False) for t in ("a", f"a {word}"))
        return len(both) == len(before) + 1 and both[-1] != tokenizer.unk_token_id

    return list(filter(is_single, words))
