"""A summary as cells of text, or as CSV."""

import math
from collections.abc import Iterator
from itertools import groupby
from statistics import fmean, stdev
from typing import Literal, get_args

from statebench.evaluation.metrics import HORIZON_THRESHOLD
from statebench.evaluation.table import csv_text
from statebench.reports.qualifiers import share_text
from statebench.reports.reach import FEWEST_FOR_HORIZON
from statebench.reports.tables.grid import NOT_RUN, Grid
from statebench.reports.tables.summary import Column, Summary, TableLine
from statebench.reports.tables.terminal import in_tokens
from statebench.runs.folder import LEARNED

Spread = Literal["sd", "range"]
FLOOR = "best shortcut"


def as_csv(summary: Summary) -> str:
    """One number a cell, and every column whether or not it is needed."""
    records = []
    for line in summary.lines:
        record: dict[str, object] = {
            key: getattr(line, key) for key in ("test", "model", "variables")
        }
        for length, scores in line.scores.items():
            measures = {
                "mean": fmean(scores) if scores else None,
                "sd": stdev(scores) if len(scores) > 1 else None,
                "min": min(scores, default=None),
                "max": max(scores, default=None),
                "seeds": len(scores),
                "programs": line.programs.get(length),
                "scored": line.scored.get(length),
                "floor": line.floors.get(length),
            }
            record |= {f"{summary.metric}_{length}_{name}": x for name, x in measures.items()}
        lengths = [each.length for each in line.horizons]
        record |= {
            "seeds": line.seeds,
            "never_learned": line.unlearned,
            "horizon": line.horizon and line.horizon.length,
            "horizon_is_longest_run": line.horizon and line.horizon.is_open,
            "horizon_min": min(lengths, default=None),
            "horizon_max": max(lengths, default=None),
        }
        costs: tuple[str, ...] = ("parameters", "state_size", "train_seconds", "searched")
        costs += ("hardest", "tokens_to_hardest", "missing", "training")
        whole = {"shared": summary.shared, "notes": " ".join(summary.notes)}
        records.append(record | {key: getattr(line, key) for key in costs} | whole)
    return csv_text(records[0], (record.values() for record in records))


def as_grid(summary: Summary, spread: Spread) -> Grid:
    """A column that says nothing, or the same in every line, is left to the notes."""
    lines = summary.lines
    cells = {
        "test": [line.test for line in lines],
        "model": [
            line.model + (" †" if 0 < line.seeds <= line.unlearned else "") for line in lines
        ],
        "variables": [line.variables for line in lines],
        **{
            f"{length:,}": [_score(line, length, spread) for line in lines]
            for length in summary.lengths
        },
        "seeds": list(map(_seeds, lines)),
        "horizon": list(map(_horizons, lines)),
        "parameters": [_count(line.parameters) for line in lines],
        "state": [_count(line.state_size) for line in lines],
        "training": [_duration(line.train_seconds) for line in lines],
        "hardest": list(map(_hardest, lines)),
    }
    test = cells.pop("test")[0] if len(set(cells["test"])) == 1 else ""
    for name in ("variables", "parameters", "state", "training", "hardest"):
        if set(cells[name]) <= {NOT_RUN, "all"}:
            del cells[name]
    for name in set(get_args(Column)) - set(summary.columns):
        cells.pop(name, None)
    beside = "± standard deviation" if spread == "sd" else "(range)"
    notes = [
        f"Scores are {summary.metric}{f' on {test}' if test else ''}: mean {beside} over seeds.",
        f"Up to the horizon, exact is at least {HORIZON_THRESHOLD}: median (range) over seeds.",
    ]
    notes += [_programs(summary), *summary.notes]
    if any(min(line.programs.values(), default=math.inf) < FEWEST_FOR_HORIZON for line in lines):
        notes.append(f"A length counts towards a horizon from {FEWEST_FOR_HORIZON} programs.")
    if "hardest" in cells:
        notes.append(
            "hardest: the hardest programs trained on, and the median of the tokens before them."
        )
    notes += [f"With {summary.shared}."] if summary.shared else []
    for line in (line for line in lines if line.searched):
        note = (
            f"Searched for {line.model}{f' on {line.test}' if not test else ''}: {line.searched}."
        )
        notes += [note] if note not in notes else []
    rows = [list(row) for row in zip(*cells.values(), strict=True)]
    if summary.metric == "choice" and any(line.floors for line in lines):
        rows = list(_with_floors(rows, list(cells), summary))
        notes.append(f"{FLOOR}: the best solver that tracks no state, on the same programs.")
    marks = {
        "†": f"never learned: it stalled, or has exact below {LEARNED} at the training length",
        "≥": "no longer length was run, or none on enough programs",
        NOT_RUN: "not run, or not recorded",
        "[n=": "only that many seeds were run at this length",
    }
    notes += [
        f"{mark.strip('[=')}: {meaning}."
        for mark, meaning in marks.items()
        if any(mark in cell for row in rows for cell in row)
    ]
    return Grid(list(cells), rows, notes, words=("test", "model", "hardest"))


def _with_floors(rows: list[list[str]], header: list[str], summary: Summary) -> Iterator[list[str]]:
    """A row of floors follows the rows of each test, for each number of variables."""
    pairs = zip(rows, summary.lines, strict=True)
    for test, group in groupby(pairs, key=lambda pair: pair[1].test):
        floors: dict[str, dict[str, str]] = {}
        # Samples may differ in size, and the largest counts.
        own = list(group)
        for _, line in sorted(own, key=lambda pair: sum(pair[1].programs.values())):
            for length, floor in line.floors.items():
                floors.setdefault(line.variables, {})[f"{length:,}"] = share_text(floor)
        yield from (row for row, _ in own)
        for variables, scores in floors.items():
            cells = {"test": test, "model": FLOOR, "variables": variables, **scores}
            yield [cells.get(name, "") for name in header]


def _programs(summary: Summary) -> str:
    sizes = []
    for length in summary.lengths:
        if counts := sorted({n for line in summary.lines if (n := line.programs.get(length))}):
            ends = dict.fromkeys(f"{count:,}" for count in (counts[0], counts[-1]))
            sizes.append((" to ".join(ends), length))
    runs = [(size, next(lengths)[1]) for size, lengths in groupby(sizes, key=lambda each: each[0])]
    told = [size if len(runs) == 1 else f"{size} from length {start:,}" for size, start in runs]
    return f"Programs for each score of a seed: {', '.join(told) or 'none'}."


def _score(line: TableLine, length: int, spread: Spread) -> str:
    if not (scores := line.scores[length]):
        return NOT_RUN
    text = share_text(fmean(scores))
    if len(scores) > 1:
        ends = f"{share_text(min(scores))} to {share_text(max(scores))}"
        text += f" ± {stdev(scores):.2f}" if spread == "sd" else f" ({ends})"
    if line.scored[length] < 1:
        text += f" [{int(100 * line.scored[length])}% scored]"
    return text + (f" [n={len(scores)}]" if len(scores) < line.seeds else "")


def _seeds(line: TableLine) -> str:
    unlearned = f"{line.unlearned} †" if 0 < line.unlearned < line.seeds else ""
    remarks = ", ".join(filter(None, [unlearned, line.missing]))
    return f"{line.seeds} ({remarks})" if remarks else str(line.seeds)


def _horizons(line: TableLine) -> str:
    if line.horizon is None:
        return NOT_RUN
    least, most = line.horizons[0], line.horizons[-1]
    return line.horizon.text + (f" ({least.text} to {most.text})" if least != most else "")


def _hardest(line: TableLine) -> str:
    tokens = line.tokens_to_hardest
    return (line.hardest or NOT_RUN) + ("" if tokens is None else f" after {in_tokens(tokens)}")


def _count(count: int | None) -> str:
    return NOT_RUN if count is None else f"{count:,}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return NOT_RUN
    if seconds < 600:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
