"""The published `integer-code` text, reworded as `format=code`.

Values that run from 1 shift down. Comments are free text that a closed vocabulary cannot say, so
each becomes the filler line of ours that is most like it:

    a <- 4; // old: a <- 9;        a <- 3; // do not run: a <- 8;
    // see ticket 12          ->   // note 0: update the manual
    // .....                       // ...
"""

import re

from statebench.runtime.errors import UserError
from statebench.tasks.swaps.formats import Format

CODE = "code"
#: The published formatters that `format=code` can stand for, and the value that each starts at.
FIRST_VALUES = {"integer-code": 1, "integer-code-modular": 0}

_COMMENT = re.compile(r"//([^\n]*)\n?")
_ASSIGNMENT = re.compile(r"\b\w+ \??<- (?:\w+|\(\w+ \+ \d+\) mod \d+);")
_VALUE = re.compile(r"(?<=<- |\?= )\d{1,9}(?=;)")


def as_code(text: str, formatter: str, code: Format, values: int) -> str:
    text = _COMMENT.sub(lambda comment: _filler_line(comment[1], code), text)
    if FIRST_VALUES[formatter] == 0:
        return text
    if ") mod " in text:
        raise UserError(f"{formatter} counts from 1, so it cannot hold additions")
    return _VALUE.sub(lambda value: _shift_down(int(value[0]), formatter, values), text)


def without_remarks(text: str) -> str:
    """A comment on a statement's own line is no line of filler."""
    return re.sub(r"(?<=;)[ \t]*//[^\n]*", "", text)


def _filler_line(comment: str, code: Format) -> str:
    if look_alike := _ASSIGNMENT.search(comment):
        return code.template("hard").format(statement=look_alike[0])
    if any(map(str.isalnum, comment)):
        return code.template("medium").format(number=0)
    return code.template("easy")


def _shift_down(value: int, formatter: str, values: int) -> str:
    if not 1 <= value <= values:
        raise UserError(f"the value {value} is outside {formatter}'s range of 1 to {values}")
    return str(value - 1)
