"""One number for each run, such as its horizon, against a setting or a cost."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from statistics import fmean
from typing import NamedTuple

from statebench.evaluation.metrics import METRICS, horizon
from statebench.evaluation.store import kept_step
from statebench.evaluation.table import Row
from statebench.reports.gather import Found
from statebench.reports.looks import Series
from statebench.reports.qualifiers import share_text
from statebench.reports.reach import reach
from statebench.reports.series import panel_of, panel_order, series_of, settings_in
from statebench.runs.folder import RunFolder
from statebench.runtime.errors import UserError
from statebench.runtime.schema import differences

_SIZES = r"scale|model\.(.*width|layers|feed_forward|loops|.*heads)"
_BUDGET = r"step|train\.(steps|batch|keep_every)"
#: Each cost's column, and the settings that may vary along one of its curves.
COSTS = {
    "parameters": ("parameters", _SIZES),
    "state_size": ("state_size", _SIZES),
    "tokens": ("train_tokens", _BUDGET),
    "flops": ("train_flops", f"{_BUDGET}|{_SIZES}"),
}
#: The setting that has this one's value where a row does not name it.
_IMPLIED_BY = {"step": "train.steps", "eval.loops": "model.loops"}


class Outcome(NamedTuple):
    #: None if no length passed, or if the task was never learned.
    value: float | None
    #: A horizon that may lie beyond the longest length that was scored.
    is_open: bool = False

    def __str__(self) -> str:
        if self.value is None:
            return "none"
        is_share = isinstance(self.value, float)
        return share_text(self.value) if is_share else f"{self.value:,}" + "+" * self.is_open


class Spot(NamedTuple):
    """The seeds of one set of settings."""

    panel: str
    series: Series
    x: float | str
    outcomes: list[Outcome]
    rows: list[Row]


class Scaling(NamedTuple):
    x: str
    y: str
    spots: list[Spot]
    #: The other settings that change along a curve.
    varying: list[str]


def scaling_of(found: Sequence[Found], x: str, y: str) -> Scaling:
    outcome_of = _measure(y)
    found = [each for each in found if each.row.variables == "all" and each.row.n]
    has_steps = any(kept_step(each.row.variant) for each in found)
    along = COSTS[x][1] if x in COSTS else re.escape(x)
    if has_steps and re.fullmatch(along, "step"):
        along = "step"  # each run is then a curve
    elif final := [each for each in found if not kept_step(each.row.variant)]:
        found = final

    if x == "eval.loops":  # a run's own evaluation repeats one of the numbers that were listed
        listed = {each.row.run for each in found if f"{x}=" in each.row.variant}
        found = [
            each for each in found if f"{x}=" in each.row.variant or each.row.run not in listed
        ]

    conditions: dict[tuple[str, Series], dict[int, list[Found]]] = defaultdict(dict)
    for each in sorted(found, key=lambda each: panel_order(each.row)):
        seeds = conditions[panel_of(each.row), series_of(each.row)]
        seeds.setdefault(each.row.seed, []).append(each)
    spots, varied = [], defaultdict(list)
    for seeds in conditions.values():
        runs = [[each.row for each in run] for run in seeds.values()]
        if outcomes := [each for each in map(outcome_of, runs) if each]:
            xs = [_x_of(run[0], x) for run in seeds.values()]
            place = xs[0] if isinstance(xs[0], str) else fmean(map(float, xs))
            settings = settings_in(runs[0][0].variant)
            dropped = {each for each in settings if re.fullmatch(along, each.partition("=")[0])}
            rest = " ".join(each for each in settings if each not in dropped)
            row = dataclasses.replace(runs[0][0], variant=rest)
            rows = [each for run in runs for each in run]
            spots.append(Spot(panel_of(row), series_of(row), place, outcomes, rows))
            varied[spots[-1][:2]].append(dropped)
    _check(spots, x, y)
    differing = (set.union(*each) - set.intersection(*each) for each in varied.values())
    varying = {setting.partition("=")[0] for each in differing for setting in each}
    return Scaling(x, y, spots, sorted(varying - {x}))


def _check(spots: Sequence[Spot], x: str, y: str) -> None:
    if not spots:
        raise UserError(f"y={y}: the results hold no such score")
    if len({spot.x for spot in spots}) == 1:
        raise UserError(f"x={x} does not vary in these results")
    seen: dict[object, Spot] = {}
    for spot in spots:
        if (other := seen.setdefault(spot[:3], spot)) is not spot:
            variants = (set(settings_in(each.rows[0].variant)) for each in (spot, other))
            differing = ", ".join(sorted(set.symmetric_difference(*variants)))
            raise UserError(
                f"x={x}: runs of {spot.series.model} that are not seeds of each other fall on one "
                f"point. Use filter to choose: {differing}"
            )


def _measure(y: str) -> Callable[[Sequence[Row]], Outcome | None]:
    """It gives None for a run whose rows do not say."""
    if y in ("horizon", "tokens_to_learn"):
        return _horizon if y == "horizon" else _tokens_to_learn
    if not (score := re.fullmatch(rf"({'|'.join(METRICS)})@(\d+)", y)):
        raise UserError(
            f"y must be horizon, tokens_to_learn, or a score at a length as in exact@256, not {y!r}"
        )
    wanted = (score[1], int(score[2]))
    return lambda rows: next(
        (Outcome(r.value) for r in rows if (r.metric, r.length) == wanted), None
    )


def _horizon(rows: Sequence[Row]) -> Outcome | None:
    exact = reach(rows)
    return Outcome(length := horizon(exact), length == max(exact)) if exact else None


def _tokens_to_learn(rows: Sequence[Row]) -> Outcome:
    row = rows[0]
    if row.tokens_to_learn is None and row.learned != "no":
        raise UserError(
            f"y=tokens_to_learn: no validation of {row.run} shows when it learned its task. It "
            "needs train.validation_samples above 0, and a table from eval.py or collect"
        )
    return Outcome(row.tokens_to_learn)


def _x_of(found: Found, key: str) -> float | str:
    row = found.row
    if key in COSTS:
        if (cost := getattr(row, COSTS[key][0])) is None:
            raise UserError(f"x={key} is not recorded for {row.run}; leave it out with filter")
        return float(cost)
    said = [*_stored_settings(found), *settings_in(row.training), *settings_in(row.variant)]
    settings = dict(each.partition("=")[::2] for each in said)
    if key == "eval.loops" and key not in settings and settings.get("train.loops") == "log":
        raise UserError(f"x=eval.loops: the loops of {row.run} grow with the length; use filter")
    if (text := settings.get(key, settings.get(_IMPLIED_BY.get(key, key)))) is None:
        raise UserError(
            f"x={key}: {row.run} has no such setting on record. x is a whole key such as "
            f"model.width, or one of step, {', '.join(COSTS)}"
        )
    with suppress(ValueError):
        return float(text)
    return text.strip('"')


def _stored_settings(found: Found) -> list[str]:
    """A table leaves out the defaults of a mixer and a task, but the run may lie beside it."""
    home = found.origin.table.resolve().parent
    for path in (home / "runs" / found.row.run, home.parent):
        with suppress(UserError):
            if path.name == found.row.run:
                return differences(RunFolder(path).read().config.identity(), {})
    return []
