"""What panels and curves are called, and their order. A setting is said once, where it differs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from statebench.reports.looks import Series, usual_order
from statebench.runtime.errors import UserError


@dataclass(frozen=True)
class Naming:
    #: What to write for a model, a level or a setting's key. No text hides the setting.
    labels: Mapping[str, str] = field(default_factory=dict)
    #: The models and levels that come first.
    order: Sequence[str] = ()

    def word(self, name: str) -> str:
        return self.labels.get(name) or name

    def phrase(self, details: Iterable[str]) -> str:
        words = []
        for key, equals, value in (detail.partition("=") for detail in details):
            if label := self.labels.get(key, key):
                words.append(label + equals + value)
        return ", ".join(words)

    def place(self, name: str) -> int:
        return self.order.index(name) if name in self.order else len(self.order)


class Names(NamedTuple):
    #: Each panel's title, in order.
    titles: dict[str, str]
    #: Each series, without what its panel's title or `shared` says.
    curves: dict[Series, Series]
    #: The label of each of those, in order.
    labels: dict[Series, str]
    #: What everything has in common.
    shared: str


def names_of(pairs: Iterable[tuple[str, Series]], naming: Naming) -> Names:
    """For the series of each panel.

    What only tells panels apart, such as a budget for each level, goes into their titles.
    Otherwise a model would change its colour from panel to panel.
    """
    held: dict[str, list[Series]] = defaultdict(list)
    for panel, series in dict.fromkeys(pairs):
        held[panel].append(series)
    common = {panel: _shared([s.details for s in each]) for panel, each in held.items()}
    in_legend = {d for p in held for s in held[p] for d in s.details if d not in common[p]}
    # A hidden setting may differ from panel to panel, but not within one.
    shown = {detail for detail in in_legend if naming.phrase([detail])}
    curves = {
        series: Series(series.model, tuple(d for d in series.details if d in shown))
        for each in held.values()
        for series in each
    }
    levels = {panel: panel.split(", ")[0] for panel in held}
    own = {p: [*p.split(", ")[1:], *(d for d in common[p] if d not in in_legend)] for p in held}
    shared = _shared(list(own.values()))

    titles = {}
    for panel in sorted(held, key=lambda panel: naming.place(levels[panel])):
        details = naming.phrase(detail for detail in own[panel] if detail not in shared)
        titles[panel] = ", ".join(filter(None, [naming.word(levels[panel]), details]))
    labels = {}
    for series in sorted(
        set(curves.values()), key=lambda s: (naming.place(s.model), usual_order(s))
    ):
        details = naming.phrase(series.details)
        labels[series] = naming.word(series.model) + (f" ({details})" if details else "")
    _refuse_twins(titles.values())
    _refuse_twins(labels.values())
    for each in held.values():
        _refuse_twins([labels[curves[series]] for series in each])
    return Names(titles, curves, labels, naming.phrase(shared))


def _shared(details: Sequence[Sequence[str]]) -> list[str]:
    return [detail for detail in details[0] if all(detail in others for others in details)]


def _refuse_twins(names: Collection[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise UserError(
                f"labels would give the name {name!r} to results of {count} different conditions; "
                "keep the setting that tells them apart, or choose one with filter"
            )
