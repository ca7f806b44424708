"""`statebench two_cycle`: parity that only rounding makes possible, as published and by search."""

from dataclasses import dataclass
from itertools import islice
from typing import Annotated

from pydantic import Field

from statebench.config.composing import compose
from statebench.runtime.schema import Checked, Count, Natural, from_data
from statebench.studies.fixed_point import PUBLISHED_CYCLES, FixedPointCycle
from statebench.studies.two_cycle import RULES, Pair, Rule, Step, search

SHOWN_STEPS = (0, 1, 2, 3, 100, 101)


@dataclass(frozen=True)
class SearchConfig(Checked):
    #: With more, the products in a step no longer fit float64's mantissa.
    bits: Annotated[Count, Field(le=12)]
    trials: Annotated[Count, Field(le=10**7)]
    seed: Natural


def main(arguments: list[str]) -> None:
    config = from_data(SearchConfig, compose("two_cycle", arguments))
    for cycle in PUBLISHED_CYCLES:
        _show_published(cycle)
    for rule in RULES:
        found = search(rule, config.bits, config.trials, config.seed)
        print(f"rule {rule}, {config.bits} bits: {len(found)} two-cycles in {config.trials} trials")
        if found:
            _show(*found[0], rule, config.bits)


def _show_published(cycle: FixedPointCycle) -> None:
    print(
        f"the report's construction, in units of 1/{cycle.denominator}: "
        f"k = ({cycle.k[0]}, {cycle.k[1]}), v = 0, beta = 1, "
        f"eigenvalues {' and '.join(map(str, cycle.step.eigenvalues))}"
    )
    print(*islice(cycle.orbit(), 5), "...\n", sep=" -> ")


def _show(step: Step, state: Pair, rule: Rule, bits: int) -> None:
    print(f"k = ({step.k[0]}, {step.k[1]}), v = {step.v}, beta = {step.beta}")
    print(f"eigenvalues {_decimals(step.eigenvalues)}\n{'step':>5}  {'rounded':<28}exact")
    orbits = zip(step.orbit(state, rule, bits), step.orbit(state, None, bits), strict=True)
    for number, (rounded, exact) in enumerate(islice(orbits, SHOWN_STEPS[-1] + 1)):
        if number in SHOWN_STEPS:
            print(f"{number:>5}  {_decimals(rounded):<28}{_decimals(exact)}")


def _decimals(pair: Pair) -> str:
    return f"({float(pair[0]):.8f}, {float(pair[1]):.8f})"
