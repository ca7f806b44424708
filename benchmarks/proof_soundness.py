"""Whether `statebench prove` refuses trained weights that are only just wrong.

    python benchmarks/proof_soundness.py RUN...

Each RUN is a proved one. One entry of a rare token's embedding is moved, by about the least that
makes an error appear. The status is 1 if such a model is proved.
"""

import sys

import numpy as np
import torch

from statebench import load_run
from statebench.analysis.proof import Undecided
from statebench.analysis.proof.search import find_error
from statebench.analysis.proof.verdict import prove
from statebench.models.backbone import Backbone
from statebench.tasks.swaps import SwapProblem

TRIALS, HALVINGS = 4, 6
LARGEST_CHANGE = 64.0
SEARCH_TOKENS = 40_000


def is_proved(model: Backbone, problem: SwapProblem) -> bool:
    try:
        prove(model, problem)
    except Undecided:
        return False
    return True


def least_harmful_change(model: Backbone, problem: SwapProblem, weight: torch.Tensor) -> float:
    """By bisection. `weight` is left changed by it, which may not be enough."""
    start, harmless, harmful = float(weight), 0.0, LARGEST_CHANGE
    for _ in range(HALVINGS):
        change = (harmless + harmful) / 2
        weight.fill_(start + change)
        if find_error(model, problem, SEARCH_TOKENS):
            harmful = change
        else:
            harmless = change
    weight.fill_(start + harmful)
    return harmful


def main(runs: list[str]) -> int:
    random, unsound = np.random.default_rng(0), 0
    print("| run | token | change | errs | proved |\n|---|---|---|---|---|")
    for run in runs:
        model, vocabulary, config = load_run(run)
        problem = config.problem()
        assert isinstance(problem, SwapProblem) and is_proved(model, problem), f"{run}: not proved"
        book = problem.phrasebook
        for trial in range(TRIALS):
            token = random.choice(book.values) if trial % 2 else book.registers[-2]
            weight = model.embedding.weight.data[token, random.integers(model.config.width)]
            original = float(weight)
            change = least_harmful_change(model, problem, weight)
            errs, proved = (
                bool(find_error(model, problem, SEARCH_TOKENS)),
                is_proved(model, problem),
            )
            weight.fill_(original)
            unsound += errs and proved
            print(f"| {run} | {vocabulary.tokens[token]} | {change:g} | {errs} | {proved} |")
    return int(unsound > 0)


if __name__ == "__main__":
    torch.set_num_threads(1)
    sys.exit(main(sys.argv[1:]))
