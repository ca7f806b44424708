"""How a family refuses what it cannot generate."""

from collections.abc import Sequence
from numbers import Integral


class TaskError(ValueError):
    """A task, level, format or length that cannot be generated. The message names the key."""


def check_choice(key: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise TaskError(f"{key} must be one of {', '.join(choices)}, got {value!r}")


def check_integer(key: str, value: object, lowest: int, highest: int | None = None) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < lowest:
        raise TaskError(f"{key} must be a whole number of at least {lowest}, got {value!r}")
    if highest is not None and int(value) > highest:
        raise TaskError(f"{key} must be at most {highest:,}, got {value!r}")
