"""Accuracy against the position in a long program, as rows of a results table."""

from bisect import bisect_right
from collections import defaultdict

import numpy as np
from tqdm import trange

from statebench.analysis.inspection.trajectory import follow
from statebench.config.settings import RunConfig, Target
from statebench.evaluation.cells import target_variant
from statebench.evaluation.metrics import summarise
from statebench.evaluation.table import Row
from statebench.models.backbone import Backbone
from statebench.tasks import Problem

FIRST_POSITION = 8


def positions_up_to(length: int, count: int) -> list[int]:
    spaced = np.geomspace(min(FIRST_POSITION, length), length, count)
    return sorted(set(spaced.round().astype(int).tolist()))


def position_rows(
    model: Backbone,
    config: RunConfig,
    target: Target,
    problem: Problem,
    *,
    length: int,
    samples: int,
    probes: int,
    seed: int,
    split: str,
) -> list[Row]:
    """A row's `length` is a position. The model is asked after the last whole swap up to there."""
    positions = positions_up_to(length, probes)
    scores: dict[tuple[int, str], list[float]] = defaultdict(list)
    for index in trange(samples, desc="following", leave=False, disable=None):
        path = follow(
            model, problem, seed=seed, split=split, index=index, length=length, probes=positions
        )
        for position in positions:
            if asked := bisect_right(path.assignments, position):
                scores[position, "exact"].append(path.exact[asked - 1])
                scores[position, "variable"].append(path.variable[asked - 1])

    # A program's beginning is no short program: it has fewer resets. So they share no curve.
    variant = [*target_variant(config, target), f"within={length}"]
    variant += ([f"eval.seed={seed}"] if seed != 0 else []) + (
        [f"eval.split={split}"] if split != "test" else []
    )
    trained = (config.name, config.model.name, config.train_level, config.supervision, config.seed)
    tested = (" ".join(variant), target.level, target.task.name, target.format.name)
    return [
        Row(*trained, *tested, position, "all", metric, **vars(summarise(each)), status="ok")
        for (position, metric), each in sorted(scores.items())
    ]
