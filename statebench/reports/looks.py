"""A colour and a marker for each model."""

import zlib
from collections.abc import Iterable
from itertools import cycle
from typing import Any, NamedTuple

# The first six colours and black are Okabe and Ito's. Each other was the farthest from those before
# it, in the worst of normal vision and three kinds of colour blindness. Markers back them up.
LOOKS: dict[str, tuple[str, Any]] = {
    "transformer_rope": ("#E69F00", "s"),
    "transformer_nope": ("#CC79A7", "D"),
    "transformer_window": ("#DDAAAA", "d"),
    "gdn_pos": ("#56B4E9", "v"),
    "gdn_neg": ("#0072B2", "^"),
    "hybrid_pos": ("#009E73", "X"),
    "hybrid_neg": ("#D55E00", "o"),
    "hybrid_window": ("#663311", "H"),
    "kda_pos": ("#9977FF", "<"),
    "kda_neg": ("#222299", ">"),
    "gdn2": ("#882244", "p"),
    "deltaproduct": ("#DD1144", "h"),
    "rwkv7": ("#AACC77", r"$\spadesuit$"),
    "mamba2": ("#557744", r"$\clubsuit$"),
    "pd_ssm": ("#553366", "x"),
    "lstm": ("#885577", "+"),
    "gdn_exact": ("#AA1199", (4, 1, 0)),
    "slots": ("#FF8844", (6, 1, 0)),
}
SPARE_LOOKS: tuple[tuple[str, Any], ...] = (
    *(("#000000", "P"), ("#FF4477", "*"), ("#6655CC", (4, 1, 45))),
    *(("#AA3300", (8, 2, 0)), ("#9999FF", "3"), ("#660077", "4")),
)


class Series(NamedTuple):
    """Runs that differ only in their seed."""

    model: str
    #: Whatever else tells it from other series, the supervision first.
    details: tuple[str, ...]


def usual_order(series: Series) -> tuple[int, str, int, Series]:
    place = list(LOOKS).index(series.model) if series.model in LOOKS else len(LOOKS)
    return place, series.model, len(series.details), series


def looks_of(series: Iterable[Series]) -> dict[Series, dict[str, Any]]:
    """A model keeps its look in every figure. Its further variants take unused ones.

    The name of a user's model picks a spare look, or the next one if that is taken.
    """
    ranked = sorted(set(series), key=usual_order)
    firsts = {each.model: each for each in reversed(ranked)}
    chosen = {firsts[model]: look for model, look in LOOKS.items() if model in firsts}
    for model in sorted(firsts.keys() - LOOKS.keys()):
        start = zlib.crc32(model.encode()) % len(SPARE_LOOKS)
        spare = SPARE_LOOKS[start:] + SPARE_LOOKS[:start]
        if free := [look for look in spare if look not in chosen.values()]:
            chosen[firsts[model]] = free[0]
    every = [*SPARE_LOOKS, *LOOKS.values()]
    unused = [look for look in every if look not in chosen.values()]
    crossed = [(colour, every[i - 1][1]) for i, (colour, _) in enumerate(every)]
    rest = cycle(unused + crossed)
    looks = {each: chosen.get(each) or next(rest) for each in ranked}
    return {each: {"color": colour, "marker": marker} for each, (colour, marker) in looks.items()}
