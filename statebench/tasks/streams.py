"""Random streams that are a pure function of a program's address.

The generator is SplitMix64. Unlike NumPy's, it can be seeded inside compiled code, once per
program, and no library upgrade can change its output.
"""

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.compiled import compiled
from statebench.tasks.errors import check_choice, check_integer

Stream = NDArray[np.uint64]  # one element: the generator's state

SPLITS = ("train", "validation", "test")
MAX_COUNTER = 2**63 - 1
MAX_LENGTH = 10_000_000

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def check_address(seed: int, split: str, step: int, length: int) -> None:
    check_integer("seed", seed, 0, MAX_COUNTER)
    check_choice("split", split, SPLITS)
    check_integer("step", step, 0, MAX_COUNTER)
    check_integer("length", length, 1, MAX_LENGTH)


def batch_key(seed: int, split: str, step: int, length: int) -> int:
    """The part of the address that all programs of one batch share."""
    check_address(seed, split, step, length)
    key = 0
    for part in (seed, SPLITS.index(split), step, length):
        key = fold_in(key, int(part))
    return key


@compiled
def fold_in(key: int, part: int) -> int:
    """A new key, unrelated to those that other values of `part` give."""
    mixed = _mix((np.uint64(key) ^ np.uint64(part)) + _GOLDEN_RATIO)
    return int(np.int64(mixed))  # always signed, so that callers are compiled only once


@compiled
def open_stream(key: int, purpose: int) -> Stream:
    stream = np.empty(1, np.uint64)
    stream[0] = fold_in(key, purpose)
    return stream


@compiled
def uniform(stream: Stream) -> float:
    """A number in [0, 1)."""
    stream[0] += _GOLDEN_RATIO
    return float(_mix(stream[0]) >> np.uint64(11)) * 2.0**-53


@compiled
def uniforms(stream: Stream, count: int) -> NDArray[np.float64]:
    draws = np.empty(count)
    for i in range(count):
        draws[i] = uniform(stream)
    return draws


@compiled
def below(stream: Stream, bound: int) -> int:
    """A whole number in [0, bound)."""
    return int(uniform(stream) * bound)


@compiled
def other_than(stream: Stream, bound: int, excluded: int) -> int:
    """A whole number in [0, bound) that is not `excluded`."""
    draw = below(stream, bound - 1)
    return draw + 1 if draw >= excluded else draw


@compiled
def sample(stream: Stream, bound: int, count: int) -> NDArray[np.int64]:
    """`count` different numbers in [0, bound), in random order."""
    items = np.empty(bound, np.int64)
    for i in range(bound):
        items[i] = i
    for i in range(count):
        j = i + below(stream, bound - i)
        items[i], items[j] = items[j], items[i]
    return items[:count]


@compiled
def _mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
