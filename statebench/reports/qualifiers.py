"""What a reader must know beside a score. Rows carry it, and every report says it through here."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from statebench.config.settings import TrainConfig
from statebench.evaluation.metrics import HORIZON_THRESHOLD
from statebench.evaluation.store import kept_step
from statebench.evaluation.table import Row
from statebench.models.config import ModelConfig
from statebench.reports.series import cap_of, settings_in, tests_what_was_trained
from statebench.runs.folder import LEARNED, WHOLE_TASK, Learned
from statebench.runtime.schema import spell

#: A rounded score stays on its own side of each.
CLAIMS = (LEARNED, HORIZON_THRESHOLD, 1.0)
STOPPED_SHORT = "Training stopped short of its longest length"
#: A setting that is newer than a table had its default then.
_OMITTED = {
    f"{group}.{field.name}": spell(field.default)
    for group, kind in (("model", ModelConfig), ("train", TrainConfig))
    for field in dataclasses.fields(kind)
    if isinstance(field.default, int | float | str)
}


def qualified(rows: Iterable[Row]) -> list[Row]:
    """With what follows from a run's other rows. Do this before any are filtered out."""
    rows, asked = list(rows), Counter[object]()
    trainings = {_test(row): row.training for row in rows if row.training}
    rows = [
        dataclasses.replace(row, training=row.training or trainings.get(_test(row), ""))
        for row in rows
    ]
    judges: dict[object, Row] = {}
    for row in sorted(rows, key=lambda row: (row.length, row.n)):
        asked[_cell(row)] = max(asked[_cell(row)], row.n)
        counts = (row.metric, row.variables, row.status) == ("exact", "all", "ok")
        if counts and row.length <= cap_of(row) and tests_what_was_trained(row):
            judges[_test(row), row.variant] = judges[_test(row), kept_step(row.variant)] = row

    def learned(row: Row) -> Learned:
        if row.hardest_task not in ("", WHOLE_TASK) or _stalled_on_the_ladder(row):
            return "no"
        judge = judges.get((_test(row), row.variant)) or judges.get(
            (_test(row), kept_step(row.variant))
        )
        # The run's own validation, at its longest length, says more than a shorter test.
        if judge is None or (row.learned and judge.length < cap_of(judge)):
            return row.learned
        return "yes" if (judge.value or 0.0) >= LEARNED else "no"

    return [
        dataclasses.replace(row, learned=learned(row), asked=row.asked or asked[_cell(row)])
        for row in rows
    ]


def _stalled_on_the_ladder(row: Row) -> bool:
    """Stages that a user lists may end below `train.lengths` on purpose."""
    is_on_ladder = "train.schedule=ladder" in row.training and "train.stages=null" in row.training
    return is_on_ladder and cap_of(row) < planned_length(row)


def _test(row: Row) -> tuple[object, ...]:
    return row.run, row.model, row.seed, row.recipe, row.level, row.task, row.format


def _cell(row: Row) -> tuple[object, ...]:
    return *_test(row), row.variant, row.length, row.variables


def share_text(value: float, places: int = 2) -> str:
    """With as many more places as keep 255 of 256 from reading as 1.00."""
    while places < 6 and any(value < claim <= round(value, places) for claim in CLAIMS):
        places += 1
    return f"{value:.{places}f}"


def scored_share(rows: Iterable[Row]) -> float:
    """Of the programs that were asked. A language model's reply may have failed or been cut off."""
    counts = [(row.n, row.asked or row.n) for row in rows]
    return sum(n for n, _ in counts) / max(1, sum(asked for _, asked in counts))


def missing_seeds(rows: Sequence[Row]) -> str:
    """Of one curve, such as "1 of 2 failed"; empty if none is."""
    scored = {row.seed for row in rows if row.n}
    lost = {
        r.seed: r.status for r in rows if r.status.startswith("missing") and r.seed not in scored
    }
    word = "failed" if all("is failed" in status for status in lost.values()) else "missing"
    return f"{len(lost)} of {len(lost) + len(scored)} {word}" if lost else ""


def notes_on(
    panels: Mapping[str, Mapping[str, Sequence[Row]]], metric: str, *, brief: bool = False
) -> list[str]:
    """For the named curves of each named panel. Curves are compared within a panel.

    `brief` is for a caption, and names the settings that differ without their values.
    """
    places = {title: f" on {title}" if len(panels) > 1 else "" for title in panels}
    curves = {n + places[title]: rows for title in panels for n, rows in panels[title].items()}
    notes = _caveats(curves, metric)
    trained = [(n, rows) for own in panels.values() for n, rows in own.items() if _is_trained(rows)]
    unknown = dict.fromkeys(name for name, rows in trained if not any(r.training for r in rows))
    if unknown and any(row.training for _, rows in trained for row in rows):
        notes.append(f"The training of these is not recorded: {'; '.join(unknown)}.")

    departures = {title: _departures(own) for title, own in panels.items()}
    if brief:
        told = (each for own in departures.values() for listed in own.values() for each in listed)
        keys = ", ".join(sorted({setting.partition("=")[0] for setting in told}))
        return [*notes, f"The models' training differs in {keys}."] if keys else notes
    alike = defaultdict(list)
    for title, found in departures.items():
        text = "; ".join(f"{name} has {', '.join(settings)}" for name, settings in found.items())
        alike[text].append(title)
    for text, titles in alike.items():
        place = f" on {' and '.join(titles)}" if len(alike) > 1 else ""
        notes += [f"Training differs{place}: {text}."] if text else []
    return notes


def _is_trained(rows: Sequence[Row]) -> bool:
    return any(row.n and not row.is_pretrained for row in rows)


def _caveats(curves: Mapping[str, Sequence[Row]], metric: str) -> list[str]:
    """A sentence for each thing that is amiss in these curves, which are keyed by their names."""
    found: dict[str, list[str]] = defaultdict(list)
    for name, rows in curves.items():
        scores = [row for row in rows if row.metric == metric and row.variables == "all"]
        trained = [row for row in scores if row.n and not row.is_pretrained]
        if missing := missing_seeds(rows):
            found["Seeds that are left out"].append(f"{name}, {missing}")
        if (least := min((scored_share([row]) for row in scores if row.n), default=1)) < 1:
            found["Replies that failed or were cut off are not scored"].append(
                f"{name}, as few as {int(100 * least)}% scored"
            )
        if stops := _early_stops(trained):
            found[STOPPED_SHORT].append(f"{name} {stops}")
        if written := [row for row in trained if row.generated_tokens is not None]:
            most = max(written, key=lambda row: row.length)
            found["These write a scratchpad, which is outside the protocol"].append(
                f"{name}, with {most.generated_tokens:,} tokens generated at length {most.length:,}"
            )
        if any(not row.learned for row in trained):
            found["No score shows whether these learned their task"].append(name)
    return [f"{what}: {'; '.join(names)}." for what, names in found.items()]


def _early_stops(rows: Sequence[Row]) -> str:
    """As in "at 8 to 12 in 2 of 3 runs"; empty if every run came to its longest length."""
    runs = {(row.run, row.seed, cap_of(row)): row for row in rows}.values()
    if not (short := [cap_of(row) for row in runs if cap_of(row) < planned_length(row)]):
        return ""
    share = f" in {len(short)} of {len(runs)} runs" if len(short) < len(runs) else ""
    return f"at {' to '.join(map(str, sorted({min(short), max(short)})))}{share}"


def sample_sizes(counts: Iterable[int]) -> str:
    sizes = set(counts)
    least, most = min(sizes), max(sizes)
    count = f"{least:,}" if least == most else f"{least:,} to {most:,}"
    return f"Each score of a seed is over {count} program{'' if most == 1 else 's'}."


def _departures(curves: Mapping[str, Sequence[Row]]) -> dict[str, list[str]]:
    """Of curves that are compared: each setting in which one departs from most of them."""
    known = {name: _training(r) for name, rows in curves.items() for r in rows if r.training}
    departures = defaultdict(list)
    for key in dict.fromkeys(key for settings in known.values() for key in settings):
        # The usual value goes unsaid, and so does one that a name says already.
        values = {name: settings.get(key) for name, settings in known.items()}
        unsaid = {name: value for name, value in values.items() if f"{key}=" not in name}
        counts = Counter(unsaid.values()).most_common()
        is_tied = len(counts) > 1 and counts[0][1] == counts[1][1]
        for name, value in unsaid.items():
            if is_tied or value != counts[0][0]:
                departures[name].append(f"{key}={value}")
    return departures


def _training(row: Row) -> dict[str, str]:
    return _OMITTED | dict(each.partition("=")[::2] for each in settings_in(row.training))


def planned_length(row: Row) -> int:
    """0 if it is not recorded."""
    return int(_training(row).get("train.lengths", "0").strip("[]").rpartition(",")[2])
