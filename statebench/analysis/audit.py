"""How well shortcuts score on the very programs that models are tested on."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from statebench.evaluation.metrics import METRICS, Prediction, wilson_interval
from statebench.tasks import Family, TaskError
from statebench.tasks.errors import check_choice, check_integer
from statebench.tasks.examples import Address, Guess
from statebench.tasks.problem import shortcuts_on
from statebench.tasks.swaps import Task
from statebench.tasks.swaps.questions import make_question
from statebench.tasks.swaps.solvers import SOLVERS


@dataclass(frozen=True)
class Finding:
    solver: str
    metric: str
    value: float
    n: int
    ci_low: float
    ci_high: float


def audit(task: Family, level: str, length: int, *, samples: int, seed: int) -> list[Finding]:
    """Every solver under every metric that it can answer, on the first test programs of `seed`."""
    check_integer("samples", samples, 1)
    scores: dict[tuple[str, str], list[float]] = defaultdict(list)
    for index in range(samples):
        for name, guess in _guesses(task, level, Address(seed, "test", 0, length), index).items():
            for metric, score in _scores(guess):
                scores[name, metric].append(score)
    totals = {key: math.fsum(each) for key, each in scores.items()}
    return [
        Finding(name, metric, total / samples, samples, *wilson_interval(total, samples))
        for (name, metric), total in totals.items()
    ]


def best(findings: list[Finding], metric: str) -> Finding:
    """The strongest solver that a model could imitate when it sees one option at a time."""
    check_choice("metric", metric, METRICS)
    unfair = [name for name, solver in SOLVERS.items() if solver.compares_options]
    fair = (each for each in findings if each.metric == metric and each.solver not in unfair)
    return max(fair, key=lambda finding: finding.value)


def _guesses(task: Family, level: str, address: Address, index: int) -> dict[str, Guess]:
    if not isinstance(task, Task):
        if guesses := shortcuts_on(task, level, address, index):
            return guesses
        raise TaskError(f"task={task.name} has no solvers to audit: see Problem.shortcuts")
    seed, split, _, length = address
    question = make_question(task, level, seed=seed, split=split, index=index, length=length)
    return {
        name: each.attempt(question, task.values).at(question) for name, each in SOLVERS.items()
    }


def _scores(guess: Guess) -> Iterator[tuple[str, float]]:
    variables, gold, predicted, choice = guess
    answered = Prediction(0, 0, variables, 0, (), None, gold, predicted, choice)
    in_order = ("choice", "exact", "variable")
    return ((metric, answered.score(metric)) for metric in in_order if answered.has(metric))
