"""Scores as a table for the terminal."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from statebench.evaluation.metrics import HORIZON_THRESHOLD, METRICS, MISHAPS, horizon
from statebench.evaluation.table import Row
from statebench.reports._runs import climb_of, reach


def format_rows(rows: Iterable[Row]) -> str:
    """One table for each run and thing that it was tested on."""
    tables = defaultdict(list)
    for row in rows:
        trained = f"seed {row.seed}, trained on {row.train_level} with {row.supervision}"
        origin = "pretrained" if row.is_pretrained else f"{trained} supervision"
        title = (
            f"{row.run}: {row.model}, {origin}\nlevel={row.level} task={row.task} "
            f"format={row.format} {row.variant}"
        )
        tables[title.rstrip()].append(row)
    return "\n\n".join(
        "\n".join([title, _table([r for r in rows if r.variables == "all"]), *_by_variables(rows)])
        for title, rows in tables.items()
    )


def columns(rows: Sequence[Sequence[object]]) -> str:
    """A table as aligned text."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return "\n".join(
        "   ".join(f"{cell!s:<{width}}" for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    )


def in_tokens(count: int) -> str:
    return f"{count / 1e6:,.1f}M tokens" if count >= 1e6 else f"{count:,} tokens"


def _table(rows: Sequence[Row]) -> str:
    lines = [f"{'length':>8} {'n':>5}   " + "".join(f"{name:<23}" for name in METRICS)]
    for length in sorted({row.length for row in rows}):
        at_length = [row for row in rows if row.length == length]
        status, count = at_length[0].status, max(row.n for row in at_length)
        answered = next(row for row in at_length if row.metric == "exact")
        n = str(count) if answered.n == count else f"{answered.n}/{count}"
        lines.append(f"{length:>8} {n:>5}   {_scores(at_length) if status == 'ok' else status}")
    exact = reach(rows)
    reached = horizon(exact) or "none"
    if exact and reached == max(exact):
        reached = f"{reached}, the longest length evaluated"
    lines.append(f"horizon (exact >= {HORIZON_THRESHOLD} throughout): {reached}")
    if climb := climb_of(rows[0]):
        after = "" if climb.tokens is None else f", reached after {in_tokens(climb.tokens)}"
        lines.append(f"hardest programs trained on: {climb.programs}{after}")
    return "\n".join(line.rstrip() for line in lines)


def _by_variables(rows: Sequence[Row]) -> list[str]:
    """No lines if all programs have one number of variables."""
    sliced = {(r.length, int(r.variables), r.metric): r for r in rows if r.variables != "all"}
    counts = sorted({count for _, count, _ in sliced})

    def cell(length: int, count: int) -> str:
        both = [sliced.get((length, count, metric)) for metric in ("choice", "exact")]
        values = ["-" if row is None or row.value is None else f"{row.value:.2f}" for row in both]
        return f"{' / '.join(values)} ({max(row.n if row else 0 for row in both)})"

    lines = [["length", *(f"{count} variables" for count in counts)]]
    for length in sorted({length for length, _, _ in sliced}):
        lines.append([str(length), *(cell(length, count) for count in counts)])
    title = "choice / exact (programs), by the number of variables:"
    return [title, columns(lines)] if sliced else []


def _scores(rows: Sequence[Row]) -> str:
    scores = [
        "-" if row.value is None else f"{row.value:.3f} [{row.ci_low:.3f}, {row.ci_high:.3f}]"
        for row in rows
        if row.metric in METRICS
    ]
    mishaps = [
        f"{round(row.value * row.n)} {row.metric}"
        for row in rows
        if row.metric in MISHAPS and row.value
    ]
    return "".join(f"{score:<23}" for score in scores) + ", ".join(mishaps)
