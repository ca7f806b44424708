"""Is one model better than another? Their difference on the same programs, over several seeds."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats

from statebench.evaluation.metrics import Prediction
from statebench.evaluation.table import PREDICTIONS
from statebench.reports.gather import Found
from statebench.reports.series import panel_of, panel_order, series_of
from statebench.runtime.errors import UserError

#: By seed and by the program's index.
Answers = dict[int, dict[int, Prediction]]
_CELL = ("run", "variant", "level", "task", "format")


class Difference(NamedTuple):
    test: str
    length: int
    programs: int
    a_seeds: int
    b_seeds: int
    a: float
    b: float
    difference: float
    ci_low: float
    ci_high: float


def paired_interval(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """A 95% interval for the mean of `a` less that of `b`, each [seeds, programs].

    Three things vary by chance: the seeds of each, and the programs. Their variances add up, and
    Welch's rule gives the degrees of freedom. A bootstrap over so few seeds is far too narrow.
    """
    by_program = a.mean(0) - b.mean(0)
    # One imagined win for each side, so that agreement on a few programs is no certainty.
    samples = [np.append(by_program, (-1, 1)), *(each.mean(1) for each in (a, b) if len(each) > 1)]
    variances = np.array([stats.sem(each) ** 2 for each in samples])
    freedom = variances.sum() ** 2 / (variances**2 / [len(each) - 1 for each in samples]).sum()
    low, high = stats.t.interval(0.95, freedom, by_program.mean(), math.sqrt(variances.sum()))
    return max(-1.0, float(low)), min(1.0, float(high))


def differences(a: Sequence[Found], b: Sequence[Found], metric: str) -> Iterator[Difference]:
    """At each test and length that both were scored on."""
    ours, theirs = _answers(a, metric, "a"), _answers(b, metric, "b")
    for test, length in (key for key in ours if key in theirs):
        sides = ours[test, length], theirs[test, length]
        seeds = [seed for side in sides for seed in side.values()]
        shared = sorted(set.intersection(*map(set, seeds)))
        if any(len({seed[index].gold for seed in seeds}) > 1 for index in shared):
            raise UserError(f"the runs met different programs on {test}, at length {length}")
        if shared:
            x, y = (
                np.array(
                    [[seed[index].score(metric) for index in shared] for seed in side.values()]
                )
                for side in sides
            )
            means = float(x.mean()), float(y.mean()), float(x.mean() - y.mean())
            yield Difference(
                test, length, len(shared), len(x), len(y), *means, *paired_interval(x, y)
            )


def _answers(found: Sequence[Found], metric: str, side: str) -> dict[tuple[str, int], Answers]:
    scored = [each for each in found if each.row.metric == metric and each.row.value is not None]
    scored.sort(key=lambda each: (panel_order(each.row), each.row.length))
    curves = defaultdict(set)
    for row, _ in scored:
        curves[panel_of(row)].add(series_of(row))
    for first, *others in map(sorted, curves.values()):
        if others:
            apart = sorted({first.model, *first.details} ^ {others[0].model, *others[0].details})
            raise UserError(
                f"{side} names several variants, which differ in {', '.join(apart)}; choose one, "
                f"as in {side}.train.lr=0.02 or {side}.train.lr=default"
            )
    files = {table: _read(table.with_name(PREDICTIONS)) for table in {o.table for _, o in scored}}
    answers: dict[tuple[str, int], Answers] = defaultdict(dict)
    for row, origin in (each for each in scored if each.row.variables == "all"):
        cell = (row.run, origin.variant, row.level, row.task, row.format, row.length)
        own = {each.index: each for each in files[origin.table][cell] if each.has(metric)}
        total = math.fsum(each.score(metric) for each in own.values())
        if len(own) != row.n or abs(total / row.n - (row.value or 0.0)) > 1e-5:
            raise UserError(f"{origin.table} does not agree with the {PREDICTIONS} beside it")
        answers[panel_of(row), row.length][row.seed] = own
    return answers


def _read(path: Path) -> dict[tuple[object, ...], list[Prediction]]:
    cells = defaultdict(list)
    try:
        for line in filter(str.strip, path.read_text(encoding="utf-8-sig").split("\n")):
            data = json.loads(line)
            del data["format_version"]
            cell = (*map(data.pop, _CELL), data["length"])
            cells[cell].append(Prediction.from_data(data))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"pairing needs each program's answer, from {path}: {error}") from None
    return cells
