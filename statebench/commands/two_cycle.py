"""`statebench two_cycle`: look for parity that only rounding makes possible."""

from dataclasses import dataclass
from itertools import islice

from statebench.config import compose
from statebench.schema import from_data, require
from statebench.theory.two_cycle import RULES, Pair, Rule, Step, search

SHOWN_STEPS = (0, 1, 2, 3, 100, 101)


@dataclass(frozen=True)
class SearchConfig:
    bits: int
    trials: int
    seed: int

    def __post_init__(self) -> None:
        # With more bits, the products in a step no longer fit float64's mantissa.
        require(1 <= self.bits <= 12, "bits", "from 1 to 12", self.bits)
        require(1 <= self.trials <= 10**7, "trials", "from 1 to 10,000,000", self.trials)
        require(self.seed >= 0, "seed", "at least 0", self.seed)


def main(arguments: list[str]) -> None:
    config = from_data(SearchConfig, compose("two_cycle", arguments))
    for rule in RULES:
        found = search(rule, config.bits, config.trials, config.seed)
        print(f"rule {rule}, {config.bits} bits: {len(found)} two-cycles in {config.trials} trials")
        if found:
            _show(*found[0], rule, config.bits)


def _show(step: Step, state: Pair, rule: Rule, bits: int) -> None:
    print(f"k = ({step.k[0]}, {step.k[1]}), v = {step.v}, beta = {step.beta}")
    print(f"eigenvalues {_decimals(step.eigenvalues)}\n{'step':>5}  {'rounded':<28}exact")
    orbits = zip(step.orbit(state, rule, bits), step.orbit(state, None, bits), strict=True)
    for number, (rounded, exact) in enumerate(islice(orbits, SHOWN_STEPS[-1] + 1)):
        if number in SHOWN_STEPS:
            print(f"{number:>5}  {_decimals(rounded):<28}{_decimals(exact)}")


def _decimals(pair: Pair) -> str:
    return f"({float(pair[0]):.8f}, {float(pair[1]):.8f})"
