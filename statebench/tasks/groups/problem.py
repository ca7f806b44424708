"""A group's examples and batches, and the solvers that do not multiply everything in order."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from statebench.tasks.batches import Batch
from statebench.tasks.compiled import compiled
from statebench.tasks.examples import Address, Example, Guess
from statebench.tasks.groups.tables import IDENTITY
from statebench.tasks.groups.task import NAME, START, GroupTask
from statebench.tasks.problem import Problem
from statebench.tasks.streams import batch_key, below, fold_in, open_stream, sample

Elements = NDArray[np.int64]

_FACTORS, _OPTIONS = range(2)
#: The most factors that a bounded solver reads.
_WINDOW = 64
_SLOT, _QUERY_TOKENS = 2, 4  # product ?= value ;


@dataclass(frozen=True)
class GroupProblem(Problem, family=GroupTask):
    task: GroupTask

    @cached_property
    def value_tokens(self) -> NDArray[np.int64]:
        return super().value_tokens

    @property
    def has_dense_labels(self) -> bool:
        return True

    def tokens_per_program(self, length: int) -> int:
        self.check_length(length)
        return 1 + length + _QUERY_TOKENS

    def example(self, address: Address, index: int) -> Example:
        return self.example_of(_factors(self.task, address, np.array([index]))[0], address, index)

    def example_of(self, factors: Elements, address: Address, index: int) -> Example:
        options, correct = _options(self.task, factors, address, index)
        queries = self._queries(options).astype(np.int32)
        return Example(
            index=index,
            length=address.length,
            variables=1,
            filler_share=0.0,
            prompt=np.append(self.vocabulary.ids([START]), self.value_tokens[factors]).astype(
                np.int32
            ),
            answer=queries[correct],
            slots=np.array([_SLOT]),
            options=queries,
            correct_option=correct,
            depths=np.zeros(0, np.int64),
            sensitivity=None,
            names=(NAME,),
        )

    def batch(self, address: Address, indices: NDArray[np.int64]) -> Batch:
        length, words = address.length, self.value_tokens
        factors = _factors(self.task, address, indices)
        products = _prefix_products(self.task.tables.table, factors)
        batch = Batch.blank(len(indices), self.tokens_per_program(length), length, 1)
        batch.tokens[:, 0] = self.vocabulary.ids([START])
        batch.tokens[:, 1 : 1 + length] = words[factors]
        batch.tokens[:, 1 + length :] = self._queries(products[:, -1])
        batch.prompt_lengths[:], batch.lengths[:] = 1 + length, batch.tokens.shape[1]
        batch.answer_mask[:, 1 + length + _SLOT] = True
        batch.statement_ends[:] = np.arange(1, 1 + length)
        batch.written[:], batch.states[..., 0] = words[products], products
        return batch

    def columns(self, example: Example) -> dict[str, Any]:
        return super().columns(example) | {"group": self.task.group, "inputs": self.task.inputs}

    @classmethod
    def shortcuts(
        cls, task: GroupTask, level: str, address: Address, index: int
    ) -> dict[str, Guess]:
        factors = _factors(task, address, np.array([index]))[0]
        options, correct = _options(task, factors, address, index)
        table, length = task.tables.table, address.length

        def product(some: Elements) -> Elements:
            return _prefix_products(table, some[None])[0, -1:]

        def guess(ratings: NDArray[np.float64]) -> Guess:
            is_top = np.isclose(ratings[options], ratings[options].max(), rtol=1e-6, atol=0)
            gold, best = str(options[correct]), str(ratings.argmax())
            return Guess(1, (gold,), (best,), float(is_top[correct] / is_top.sum()))

        def backing(element: Elements) -> NDArray[np.float64]:
            return np.bincount(element, minlength=len(table)).astype(np.float64)

        return {
            "likeliest": guess(_distribution(task, length)),
            f"last_{_WINDOW}": guess(backing(product(factors[-_WINDOW:]))),
            "counts": guess(backing(product(np.sort(factors)))),
        }

    def _queries(self, products: Elements) -> Elements:
        queries = np.tile(self.vocabulary.ids([NAME, "?=", NAME, ";"]), (len(products), 1))
        queries[:, _SLOT] = self.value_tokens[products]
        return queries.astype(np.int64)


def _factors(task: GroupTask, address: Address, indices: NDArray[np.int64]) -> Elements:
    alphabet = np.array(task.alphabet)
    return alphabet[_draws(batch_key(*address), indices, address.length, len(alphabet))]


def _options(
    task: GroupTask, factors: Elements, address: Address, index: int
) -> tuple[Elements, int]:
    """With the place of the right one. The others are uniform."""
    table = task.tables.table
    product = _prefix_products(table, factors[None])[0, -1]
    stream = open_stream(fold_in(batch_key(*address), index), _OPTIONS)
    correct = below(stream, task.option_count)
    wrong = sample(stream, len(table) - 1, task.option_count - 1)
    return np.insert(wrong + (wrong >= product), correct, product), correct


@cache
def _distribution(task: GroupTask, length: int) -> NDArray[np.float64]:
    """The chance of each product, given only the length."""
    table = task.tables.table

    def then(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.bincount(table.ravel(), np.outer(first, second).ravel()).astype(np.float64)

    step = np.bincount(task.alphabet, minlength=len(table)) / len(task.alphabet)
    total = np.bincount([IDENTITY], minlength=len(table)).astype(np.float64)
    for bit in f"{length:b}":
        total = then(total, total)
        total = then(total, step) if bit == "1" else total
    return total


@compiled
def _draws(shared_key: int, indices: NDArray[np.int64], length: int, bound: int) -> Elements:
    draws = np.empty((len(indices), length), np.int64)
    for row in range(len(indices)):
        stream = open_stream(fold_in(shared_key, indices[row]), _FACTORS)
        for i in range(length):
            draws[row, i] = below(stream, bound)
    return draws


@compiled
def _prefix_products(table: Elements, factors: Elements) -> Elements:
    products = np.empty(factors.shape, np.int64)
    for row in range(len(factors)):
        product = IDENTITY
        for i in range(factors.shape[1]):
            product = products[row, i] = table[product, factors[row, i]]
    return products
