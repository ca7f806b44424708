"""What solvers that track no state answer, for the figures that slice programs."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Sequence

from statebench.evaluation.metrics import Prediction
from statebench.evaluation.store import Generator, Result
from statebench.tasks.examples import Address
from statebench.tasks.problem import shortcuts_on


def solver_results(results: Sequence[Result], metric: str) -> list[Result]:
    """Each solver as if it were a run, on every distinct set of programs among `results`."""
    distinct = {
        (result.generator, result.level, result.format, result.length): result
        for result in sorted(results, key=lambda result: len(result.predictions))
    }
    return [
        dataclasses.replace(
            dataclasses.replace(result, seed=0, train_level=level, supervision="no"),
            run=name,
            model=name,
            predictions=tuple(theirs),
        )
        for (generator, level, _, _), result in distinct.items()
        if generator
        for name, theirs in _solved(generator, level, result.predictions, metric).items()
    ]


def _solved(
    generator: Generator, level: str, programs: Iterable[Prediction], metric: str
) -> dict[str, list[Prediction]]:
    answers = defaultdict(list)
    for each in programs:
        address = Address(generator.seed, generator.split, 0, each.length)
        for name, guess in shortcuts_on(generator.task, level, address, each.index).items():
            if (answered := dataclasses.replace(each, **guess._asdict())).has(metric):
                answers[name].append(answered)
    return answers
