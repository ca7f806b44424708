"""Scores as a table for the terminal."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from statebench.evaluation.metrics import HORIZON_THRESHOLD, METRICS, MISHAPS, horizon
from statebench.evaluation.table import Row
from statebench.reports.qualifiers import share_text
from statebench.reports.reach import FEWEST_FOR_HORIZON, climb_of, reach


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
    has_floor = any(row.floor is not None for row in rows)
    names = [*METRICS, "shortcut's choice"] if has_floor else METRICS
    lines = [f"{'length':>8} {'n':>5}   " + "".join(f"{name:<23}" for name in names)]
    for length in sorted({row.length for row in rows}):
        at_length = [row for row in rows if row.length == length]
        status, count = at_length[0].status, max(row.n for row in at_length)
        answered = next(row for row in at_length if row.metric == "exact")
        n = str(count) if answered.n == count else f"{answered.n}/{count}"
        lines.append(f"{length:>8} {n:>5}   {_scores(at_length) if status == 'ok' else status}")
    exact = reach(rows)
    reached = horizon(exact) or "none"
    if not exact and any(row.n for row in rows):
        reached = f"unknown, from fewer than {FEWEST_FOR_HORIZON} programs"
    elif exact and reached == max(exact):
        is_last = reached == max(row.length for row in rows if row.n)
        reached = (
            f"{reached}, the longest length evaluated{'' if is_last else ' on enough programs'}"
        )
    lines.append(f"horizon (exact >= {HORIZON_THRESHOLD} throughout): {reached}")
    if climb := climb_of(rows[0]):
        after = "" if climb.tokens is None else f", reached after {in_tokens(climb.tokens)}"
        lines.append(f"hardest programs trained on: {climb.programs}{after}")
    if has_floor:
        lines.append("shortcut: the best solver that tracks no state, on the same programs")
    return "\n".join(line.rstrip() for line in lines)


def _by_variables(rows: Sequence[Row]) -> list[str]:
    """No lines if all programs have one number of variables."""
    sliced = {(r.length, int(r.variables), r.metric): r for r in rows if r.variables != "all"}
    counts = sorted({count for _, count, _ in sliced})

    def cell(length: int, count: int) -> str:
        both = [sliced.get((length, count, metric)) for metric in ("choice", "exact")]
        values = ["-" if r is None or r.value is None else share_text(r.value) for r in both]
        if both[0] and both[0].floor is not None:
            values.append(share_text(both[0].floor))
        return f"{' / '.join(values)} ({max(row.n if row else 0 for row in both)})"

    lines = [["length", *(f"{count} variables" for count in counts)]]
    for length in sorted({length for length, _, _ in sliced}):
        lines.append([str(length), *(cell(length, count) for count in counts)])
    floor = " / shortcut's choice" if any(row.floor is not None for row in rows) else ""
    title = f"choice / exact{floor} (programs), by the number of variables:"
    return [title, columns(lines)] if sliced else []


def _scores(rows: Sequence[Row]) -> str:
    scores = [
        "-"
        if row.value is None
        else f"{share_text(row.value, 3)} [{row.ci_low:.3f}, {row.ci_high:.3f}]"
        for row in rows
        if row.metric in METRICS
    ]
    floors = (row.floor for row in rows if row.metric == "choice")
    scores += [share_text(floor, 3) for floor in floors if floor is not None]
    mishaps = [
        f"{round(row.value * row.n)} {row.metric}"
        for row in rows
        if row.metric in MISHAPS and row.value
    ]
    if rows[0].generated_tokens is not None:
        mishaps.append(f"{rows[0].generated_tokens:,} tokens generated")
    return "".join(f"{score:<23}" for score in scores) + ", ".join(mishaps)
