"""What a family's solvers that track no state score, on the very programs that a model met."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from statistics import fmean

from statebench.evaluation.metrics import METRICS, Prediction
from statebench.evaluation.store import Generator
from statebench.tasks.examples import Address
from statebench.tasks.problem import shortcuts_on


@lru_cache(maxsize=1024)
def floors_on(
    generator: Generator | None, level: str, length: int, samples: int
) -> Mapping[tuple[str, str], float]:
    """The best solver's score, by the number of variables (or "all") and the metric."""
    if generator is None:
        return {}
    scores, address = defaultdict(list), Address(generator.seed, generator.split, 0, length)
    for index in range(samples):
        for name, guess in shortcuts_on(generator.task, level, address, index).items():
            answer = Prediction(
                index, length, tokens=0, depth=(), sensitivity=None, **guess._asdict()
            )
            for metric in filter(answer.has, METRICS):
                for variables in ("all", str(guess.variables)):
                    scores[variables, metric, name].append(answer.score(metric))
    floors: dict[tuple[str, str], float] = defaultdict(float)
    for (variables, metric, _), own in scores.items():
        floors[variables, metric] = max(floors[variables, metric], round(fmean(own), 6))
    return dict(floors)
