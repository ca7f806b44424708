"""Arithmetic modulo a small number, with +, - and *, and with or without brackets."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from statebench.runtime.schema import Count
from statebench.tasks.examples import Address, Guess
from statebench.tasks.family import Family, Lexicon, PlainFormat, Sample, build_vocabulary
from statebench.tasks.problem import Problem

OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
SIGNS, NAME = tuple(OPERATIONS), "value"

#: A token, and the value of the expression that it completes, if it completes one.
Word = tuple[str, int | None]


@dataclass(frozen=True)
class ModularTask(Family):
    modulus: Annotated[Count, Field(ge=2, le=1000)]
    brackets: bool

    unit = "numbers"

    def read_format(self, format: Any) -> PlainFormat:
        _, names, values = self.lexicon()
        instruction = f"Work out the value of this expression, modulo {self.modulus}."
        return PlainFormat("plain", instruction, tuple(names), tuple(values))

    def lexicon(self) -> Lexicon:
        values = [str(value) for value in range(self.modulus)]
        return Lexicon([*values, *SIGNS, "(", ")"], [NAME], values)

    def draw(self, random: np.random.Generator, length: int) -> Sample:
        numbers = random.integers(self.modulus, size=length).tolist()
        signs = [SIGNS[each] for each in random.integers(len(SIGNS), size=length - 1)]
        if self.brackets:
            words = self._nested(numbers, signs, random)
        else:
            words = list(self._flat(numbers, signs))
        trace = {at: {NAME: str(x)} for at, (_, x) in enumerate(words) if x is not None}
        answer = trace[len(words) - 1]
        others = [x for x in random.permutation(self.modulus).tolist() if x != words[-1][1]]
        return Sample(
            [word for word, _ in words], answer, [{NAME: str(x)} for x in others[:4]], trace
        )

    def chance(self, metric: str) -> float:
        return 1 / (min(self.modulus, 5) if metric == "choice" else self.modulus)

    def _flat(self, numbers: list[int], signs: list[str]) -> Iterator[Word]:
        """Products bind more tightly than sums."""
        earlier, term = 0, numbers[0]
        yield str(term), term
        for sign, number in zip(signs, numbers[1:], strict=True):
            if sign == "*":
                term = term * number % self.modulus
            else:
                earlier, term = earlier + term, OPERATIONS[sign](0, number)
            yield from ((sign, None), (str(number), (earlier + term) % self.modulus))

    def _nested(
        self, numbers: list[int], signs: list[str], random: np.random.Generator
    ) -> list[Word]:
        """Every operation is in brackets, and each sign is as likely to be the outermost."""
        words: list[Word] = []

        def write(first: int, last: int) -> int:
            if first == last:
                words.append((str(numbers[first]), numbers[first]))
                return numbers[first]
            cut = int(random.integers(first, last))
            words.append(("(", None))
            left = write(first, cut)
            words.append((signs[cut], None))
            value: int = OPERATIONS[signs[cut]](left, write(cut + 1, last)) % self.modulus
            words.append((")", value))
            return value

        write(0, len(numbers) - 1)
        return words


class ModularProblem(Problem, family=ModularTask):
    @classmethod
    def shortcuts(cls, task: Family, level: str, address: Address, index: int) -> dict[str, Guess]:
        """A product is 0 if either factor is, so 0 is the likeliest value."""
        format = task.read_format(None)
        sample, _ = cls(task, level, format, build_vocabulary(format, task))._draw(address, index)
        gold, options = sample.answer[NAME], 1 + len(sample.wrong)
        is_offered = {NAME: "0"} in (sample.answer, *sample.wrong)
        return {
            "zero": Guess(1, (gold,), ("0",), float(gold == "0") if is_offered else 1 / options)
        }
