"""The argument, by induction over a program's lines.

Before each line, the slot of every register that is set holds angles that stand for its value.
`effects` shows that each line keeps this true, and `margin` that such angles are read rightly.
"""

from dataclasses import dataclass

import numpy as np

from statebench.analysis.proof import Undecided
from statebench.analysis.proof.effects import Head
from statebench.analysis.proof.lines import line_kinds
from statebench.analysis.proof.margin import reachable_angles, worst_margin
from statebench.analysis.proof.rounding import check_pruning, check_range
from statebench.analysis.proof.table import ALLOWANCE, slots_of_registers, tabulate
from statebench.models.backbone import Backbone
from statebench.models.slots import Slots
from statebench.tasks.swaps import SwapProblem


@dataclass(frozen=True)
class Proof:
    #: For each head that tracks the registers, the slot of each. Other heads may hold anything.
    slots: dict[int, dict[str, int]]
    windows: int
    margin: float
    margin_allowance: float
    decision_allowance: float
    #: The most that float32 moved a decision on this machine.
    decision_error: float


def prove(model: Backbone, problem: SwapProblem) -> Proof:
    """Raises `Undecided` if the argument does not go through."""
    mixer, config = model.mixers[0], model.config
    if (
        type(mixer) is not Slots
        or config.layers * config.loops > 1
        or config.feed_forward
        or config.extra_norms
    ):
        raise Undecided("it needs one layer of slots, with no feed-forward layer or extra norms")
    if not mixer.rounds:
        raise Undecided("it needs a layer that rounds")
    check_range(model)
    check_pruning(mixer)
    tables = [(kind, tabulate(model, kind)) for kind in line_kinds(problem, mixer.window)]
    error = float(np.max([token.float_error for _, tokens in tables for token in tokens]))
    if not error < ALLOWANCE / 10:
        raise Undecided(f"float32 moves a decision by {error:.2g}, too near {ALLOWANCE}")

    (query, tokens), book = tables[-1], problem.phrasebook
    names = problem.format.register_words(problem.registers - 1)
    slots, angles, faults = {}, [], []
    for head, own in enumerate(slots_of_registers(query, tokens[book.answer_offset - 1])):
        try:
            offsets = Head(problem, head, own).offsets(tables, mixer.steps)
        except Undecided as fault:
            faults.append(f"in head {head}, {fault}")
            angles.append(
                np.ones((len(own), mixer.value_width, len(book.values), mixer.steps), np.bool_)
            )
        else:
            slots[head] = dict(zip(names, own.tolist(), strict=True))
            angles.append(reachable_angles(offsets))
    if not slots:
        raise Undecided("; ".join(faults))

    asking = np.unique(query.tokens[:, book.answer_offset - 1])
    margin, allowance = worst_margin(model, mixer, angles, book.values, asking)
    if not allowance < margin < np.inf:
        lead = f"at worst the right value leads by {margin:.3g}, and it needs {allowance:.3g}"
        raise Undecided("; ".join([lead, *faults]))
    windows = sum(len(token.gates) for _, tokens in tables for token in tokens)
    return Proof(slots, windows, margin, allowance, ALLOWANCE, error)
