"""What solvers that do not track state score, for the figures."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence

from statebench.analysis.audit import shortcut_floor
from statebench.analysis.solvers import SOLVERS
from statebench.evaluation.metrics import choice_credit
from statebench.evaluation.store import Generator, Result
from statebench.tasks.questions import make_question

FLOOR_SAMPLES = 256


def floor_at(generator: Generator, level: str, length: int, metric: str) -> float:
    """Over the first programs of the test stream."""
    return shortcut_floor(
        generator.task, level, length, metric=metric, samples=FLOOR_SAMPLES, seed=generator.seed
    )


def solver_results(results: Sequence[Result], metric: str) -> list[Result]:
    """Each solver as if it were a run, on every distinct set of programs among `results`."""
    distinct = {
        (result.generator, result.level, result.format, result.length): result
        for result in sorted(results, key=lambda result: len(result.predictions))
    }
    return [solved for result in distinct.values() for solved in _solve(result, metric)]


def _solve(result: Result, metric: str) -> list[Result]:
    if result.generator is None:
        return []
    task, seed, split = result.generator.task, result.generator.seed, result.generator.split
    answers = defaultdict(list)
    for each in result.predictions:
        question = make_question(
            task, result.level, seed=seed, split=split, index=each.index, length=each.length
        )
        for name, solver in SOLVERS.items():
            attempt = solver.attempt(question, task.values)
            if solver.compares_options or (attempt.guess is None and metric != "choice"):
                continue
            answers[name].append(
                dataclasses.replace(
                    each,
                    gold=tuple(map(str, question.answer)),
                    predicted=() if attempt.guess is None else tuple(map(str, attempt.guess)),
                    choice=choice_credit(attempt.ratings.tolist(), question.correct_option),
                )
            )
    anonymous = {"seed": 0, "train_level": result.level, "supervision": "no"}
    return [
        dataclasses.replace(result, run=name, model=name, predictions=tuple(theirs), **anonymous)  # type: ignore[arg-type]
        for name, theirs in answers.items()
    ]
