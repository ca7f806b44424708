"""One example in tokens, with all that scoring needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Tokens = NDArray[np.int32]
#: The format version of an example as a row of a file.
ROW_VERSION = 1


class Address(NamedTuple):
    """With an index, all that decides which example is drawn. Evaluation draws from step 0."""

    seed: int
    split: str
    step: int
    length: int


@dataclass(frozen=True, eq=False)
class Example:
    """If the answer is `a ?= 8; b ?= 3;`, its names are a and b, and its slots are [2, 6]."""

    index: int
    length: int
    variables: int  # how many of the slots, from the first, count in the `variable` score
    filler_share: float
    prompt: Tokens
    answer: Tokens  # the query with the right values
    slots: NDArray[np.int64]  # where `answer` holds each value
    options: Tokens  # [options, len(answer)]
    correct_option: int
    depths: NDArray[np.int64]  # for each slot that counts, if the family has them
    sensitivity: float | None
    names: tuple[str, ...] = ()
    attributes: Mapping[str, float] | None = None
    #: The places in `prompt` that the model fills in itself, in rising order.
    blanks: tuple[int, ...] = ()


class Stop(NamedTuple):
    """A place at which a prompt can be cut short and asked about."""

    length: int
    #: How many of the prompt's tokens come before it.
    end: int
    #: What then follows, with the right values, and where it holds each.
    query: Tokens
    slots: NDArray[np.int64]


class Guess(NamedTuple):
    """What a solver that tracks no state makes of an example. The fields are a `Prediction`'s."""

    variables: int
    gold: tuple[str, ...]
    predicted: tuple[str, ...]
    choice: float
