"""The settings that define a distribution of programs."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from statebench.tasks.errors import TaskError

LEVELS = ("r_trivial", "aperiodic", "soluble", "general")
DIFFICULTIES = ("easy", "medium", "hard")
OPTION_COUNT = 5

MIN_LENGTH = 3  # one swap
MAX_LENGTH = 10_000_000
MAX_VALUES = 100_000
MAX_FILLER_SHARE = 0.9


@dataclass(frozen=True)
class Task:
    """One file of `configs/task`. `docs/benchmark.md` defines each field in full."""

    name: str
    variables: tuple[int, ...]  # each program draws its count from these
    values: int
    resets: tuple[int, int]  # fewest and most; log-uniform in between
    pairs: str
    increments: str
    rewrites: str
    options: str
    filler_shares: tuple[float, ...]  # each program draws its share from these
    filler_difficulty: str

    def __post_init__(self) -> None:
        for key in ("variables", "resets", "filler_shares"):
            items = getattr(self, key)
            if isinstance(items, str) or not isinstance(items, Sequence) or not items:
                raise TaskError(f"task.{key} must be a non-empty list, got {items!r}")
            object.__setattr__(self, key, tuple(items))

        if not isinstance(self.name, str) or not self.name:
            raise TaskError(f"task.name must be a non-empty string, got {self.name!r}")
        check_integer("task.values", self.values, 2, MAX_VALUES)
        check_choice("task.pairs", self.pairs, ("uniform", "balanced"))
        check_choice("task.increments", self.increments, ("landing", "independent"))
        check_choice("task.rewrites", self.rewrites, ("restate", "ignored"))
        check_choice("task.options", self.options, ("published", "exchangeable"))
        check_choice("task.filler_difficulty", self.filler_difficulty, DIFFICULTIES)
        self._check_variables()
        self._check_resets()
        self._check_filler_shares()

    def _check_variables(self) -> None:
        for count in self.variables:
            check_integer("each of task.variables", count, 2)
        if self.values == 2 and 2 in self.variables:
            raise TaskError(
                "task.values must be at least 3 when task.variables includes 2: "
                f"two variables of two values cannot give {OPTION_COUNT} distinct options"
            )

    def _check_resets(self) -> None:
        for count in self.resets:
            check_integer("each of task.resets", count, 0, MAX_LENGTH)
        is_range = len(self.resets) == 2 and 1 <= self.resets[0] <= self.resets[1]
        if not is_range and self.resets != (0, 0):
            raise TaskError(
                "task.resets must be [fewest, most] with 1 <= fewest <= most, or [0,0] for none, "
                f"got {list(self.resets)}"
            )

    def _check_filler_shares(self) -> None:
        for share in self.filler_shares:
            if not isinstance(share, Real) or not 0 <= float(share) <= MAX_FILLER_SHARE:
                raise TaskError(
                    f"each of task.filler_shares must be from 0 to {MAX_FILLER_SHARE}, "
                    f"got {share!r}"
                )


def check_length(length: int) -> None:
    check_integer("length", length, MIN_LENGTH, MAX_LENGTH)


def check_choice(key: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise TaskError(f"{key} must be one of {', '.join(choices)}, got {value!r}")


def check_integer(key: str, value: object, lowest: int, highest: int | None = None) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < lowest:
        raise TaskError(f"{key} must be a whole number of at least {lowest}, got {value!r}")
    if highest is not None and int(value) > highest:
        raise TaskError(f"{key} must be at most {highest:,}, got {value!r}")
