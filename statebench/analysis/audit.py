"""How well shortcuts score on the very programs that models are tested on."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from statebench.evaluation.metrics import METRICS, Prediction, wilson_interval
from statebench.tasks.errors import check_choice, check_integer
from statebench.tasks.swaps import Task
from statebench.tasks.swaps.questions import Question, make_question
from statebench.tasks.swaps.solvers import SOLVERS, Attempt


@dataclass(frozen=True)
class Finding:
    solver: str
    metric: str
    value: float
    n: int
    ci_low: float
    ci_high: float


def audit(task: Task, level: str, length: int, *, samples: int, seed: int) -> list[Finding]:
    """Every solver under every metric that it can answer, on the first test programs of `seed`."""
    check_integer("samples", samples, 1)
    scores: dict[tuple[str, str], list[float]] = defaultdict(list)
    for index in range(samples):
        question = make_question(task, level, seed=seed, split="test", index=index, length=length)
        for name, solver in SOLVERS.items():
            for metric, score in _scores(solver.attempt(question, task.values), question):
                scores[name, metric].append(score)
    totals = {key: math.fsum(each) for key, each in scores.items()}
    return [
        Finding(name, metric, total / samples, samples, *wilson_interval(total, samples))
        for (name, metric), total in totals.items()
    ]


def best(findings: list[Finding], metric: str) -> Finding:
    """The strongest solver that a model could imitate when it sees one option at a time."""
    check_choice("metric", metric, METRICS)
    return max(
        (
            finding
            for finding in findings
            if finding.metric == metric and not SOLVERS[finding.solver].compares_options
        ),
        key=lambda finding: finding.value,
    )


def shortcut_floor(
    task: Task, level: str, length: int, *, metric: str, samples: int, seed: int
) -> float:
    """A model that scores no more than this has not shown that it tracks state."""
    return best(audit(task, level, length, samples=samples, seed=seed), metric).value


def _scores(attempt: Attempt, question: Question) -> Iterator[tuple[str, float]]:
    variables, gold, predicted, choice = attempt.at(question)
    answered = Prediction(0, 0, variables, 0, (), None, gold, predicted, choice)
    in_order = ("choice", "exact", "variable")
    return ((metric, answered.score(metric)) for metric in in_order if answered.has(metric))
