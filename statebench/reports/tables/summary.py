"""The figures of a paper's table: one line for each model and variant, over its seeds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median, median_low
from typing import Literal, NamedTuple, get_args

from statebench.evaluation.metrics import horizon
from statebench.evaluation.table import Row
from statebench.reports.labels import Naming, names_of
from statebench.reports.qualifiers import missing_seeds, notes_on, scored_share
from statebench.reports.reach import Climb, climb_of, learned_seeds, reach
from statebench.reports.series import panel_of, panel_order, series_of
from statebench.runs.folder import WHOLE_TASK
from statebench.runtime.errors import UserError

Column = Literal["seeds", "horizon", "parameters", "state", "training", "hardest"]
#: The columns of a table whose runs were scored at more lengths than fit.
USUAL_LENGTHS = (64, 256, 1024, 4096, 16384, 64000)


class Horizon(NamedTuple):
    #: 0 if even the shortest length fails.
    length: int
    #: No longer length was run, so the true one may lie beyond.
    is_open: bool

    @property
    def text(self) -> str:
        return ("≥" if self.is_open else "") + f"{self.length:,}" if self.length else "none"


def horizon_of(rows: Iterable[Row]) -> Horizon | None:
    """Of one seed. None if no length was scored on enough programs."""
    if not (exact := reach(rows)):
        return None
    length = horizon(exact) or 0
    return Horizon(length, length == max(exact))


@dataclass(frozen=True)
class TableLine:
    test: str
    model: str
    variables: str
    #: At each length, the score of each seed that was run there.
    scores: dict[int, list[float]]
    seeds: int
    #: How many of them never learned the task.
    unlearned: int
    #: Each seed's, the shortest first.
    horizons: list[Horizon]
    parameters: int | None
    state_size: int | None
    #: The median over seeds.
    train_seconds: float | None
    searched: str
    #: Of each seed that recorded it, the shortest programs first.
    climbs: list[Climb]
    #: At each length, the fewest programs that a seed was asked, and the share that was scored.
    programs: dict[int, int]
    scored: dict[int, float]
    #: At each length, the score of the best solver that tracks no state, where that is known.
    floors: dict[int, float]
    #: Such as "1 of 2 failed".
    missing: str
    training: str

    @property
    def hardest(self) -> str:
        """Seeds that came to different rungs are all named."""
        counts = Counter(climb.programs for climb in self.climbs)
        if len(counts) == 1 and len(self.climbs) >= self.seeds:
            return self.climbs[0].programs
        return "; ".join(f"{programs} ({n} of {self.seeds})" for programs, n in counts.items())

    @property
    def tokens_to_hardest(self) -> int | None:
        """The median over the seeds that came furthest."""
        furthest = [each for each in self.climbs if each.programs == self.climbs[-1].programs]
        tokens = [each.tokens for each in furthest if each.tokens is not None]
        return round(median(tokens)) if tokens else None

    @property
    def horizon(self) -> Horizon | None:
        return median_low(self.horizons) if self.horizons else None


@dataclass(frozen=True)
class Summary:
    metric: str
    lengths: Sequence[int]
    lines: Sequence[TableLine]
    #: The conditions that all lines share.
    shared: str
    #: What qualifies the scores, in sentences.
    notes: Sequence[str] = ()
    #: Those to typeset after the scores.
    columns: Sequence[Column] = get_args(Column)


def summary_of(
    rows: Sequence[Row], metric: str, lengths: Sequence[int], by_variables: bool, naming: Naming
) -> Summary:
    """No two of `rows` may be the same score of the same seed."""
    scored = sorted({row.length for row in rows if row.metric == metric and row.value is not None})
    if not scored:
        raise UserError(f"the results hold no `{metric}` scores")
    if unknown := sorted(set(lengths) - {row.length for row in rows}):
        raise UserError(f"lengths: nothing was scored at {unknown[0]}, only at {scored}")
    usual = [length for length in scored if length in USUAL_LENGTHS]
    lengths = lengths or (usual if len(scored) > len(USUAL_LENGTHS) and len(usual) > 2 else scored)

    curves = defaultdict(list)
    for row in sorted(rows, key=panel_order):
        curves[panel_of(row), series_of(row)].append(row)
    names, learned = names_of(curves, naming), learned_seeds(rows)
    panels, labels = list(names.titles), list(names.labels)
    lines = []
    named: dict[str, dict[str, list[Row]]] = defaultdict(dict)
    for key in sorted(curves, key=lambda k: (panels.index(k[0]), labels.index(names.curves[k[1]]))):
        own, unlearned = curves[key], list(learned.get(key, {}).values()).count(False)
        counts = sorted({row.variables for row in own} - {"all"}, key=int) if by_variables else []
        test, label = names.titles[key[0]], names.labels[names.curves[key[1]]]
        named[test][label] = own
        for variables in counts or ["all"]:
            part = [row for row in own if row.variables == variables]
            line = _line((test, label, variables), part, metric, lengths, unlearned)
            lines.append(replace(line, missing=missing_seeds(own)))
    return Summary(metric, lengths, lines, names.shared, notes_on(named, metric))


def _line(
    title: tuple[str, str, str],
    rows: list[Row],
    metric: str,
    lengths: Sequence[int],
    unlearned: int,
) -> TableLine:
    seeds = defaultdict(list)
    shown: dict[int, list[Row]] = {length: [] for length in lengths}
    for row in rows:
        if row.n:
            seeds[row.seed].append(row)
        if row.metric == metric and row.value is not None and row.length in shown:
            shown[row.length].append(row)
    horizons = (horizon_of(row for row in rows if row.seed == seed) for seed in seeds)
    seconds = {row.seed: row.train_seconds for row in rows if row.train_seconds is not None}
    climbs = {row.seed: climb for row in rows if (climb := climb_of(row))}
    return TableLine(
        *title,
        scores={length: [row.value or 0.0 for row in own] for length, own in shown.items()},
        programs={x: min(row.asked or row.n for row in own) for x, own in shown.items() if own},
        scored={length: scored_share(own) for length, own in shown.items() if own},
        floors={x: row.floor for x, own in shown.items() for row in own if row.floor is not None},
        missing="",
        training=next((row.training for row in rows if row.training), ""),
        seeds=len(seeds),
        unlearned=unlearned,
        horizons=sorted(filter(None, horizons)),
        parameters=_known(row.parameters for row in rows),
        state_size=_known(row.state_size for row in rows),
        train_seconds=median(seconds.values()) if seconds else None,
        searched="; ".join(sorted({row.searched for row in rows} - {""})),
        climbs=sorted(climbs.values(), key=lambda c: (c.length, c.task == WHOLE_TASK, c.task)),
    )


def _known(sizes: Iterable[int | None]) -> int | None:
    return next((size for size in sizes if size is not None), None)
