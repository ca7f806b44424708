"""The table that a slot layer has learned: each register's slot, and what each line does."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from statebench.analysis.proof.lines import LineKind, line_kinds
from statebench.analysis.proof.table import OPEN, Integers, Token, slots_of_registers, tabulate
from statebench.models.backbone import Backbone
from statebench.reports.figures.page import plain_text
from statebench.tasks.swaps import SwapProblem
from statebench.tasks.swaps.programs import COPY, OPERAND, TARGET

ACTIONS = (
    "writes",
    "to the target's slot",
    "only if it is unused",
    "from the target's slot",
    "from the source's slot",
    "adds the operand",
)


def draw_slot_table(title: str, model: Backbone, problem: SwapProblem, window: int) -> Figure:
    """Of the first layer. Every line is read after one and the same constant."""
    kinds = line_kinds(problem, window, every_context=False)
    tables = [(kind, tabulate(model, kind)) for kind in kinds]
    query, tokens = tables[-1]
    slots = slots_of_registers(query, tokens[problem.phrasebook.answer_offset - 1])
    names = problem.format.register_words(problem.registers - 1)
    words = [word for kind in kinds for word in _words(problem, kind)]

    figure = Figure(figsize=(max(9, 0.45 * len(words)), 3.6 * len(slots)), layout="constrained")
    figure.suptitle(plain_text(title))
    panels = figure.subplots(2 * len(slots), height_ratios=[1, 5] * len(slots))
    for head, own in enumerate(slots):
        _draw_slots(panels[2 * head], f"head {head}: the slot that a query reads", names, own)
        shares = [_shares(kind, each, head, own) for kind, tokens in tables for each in tokens]
        axes = panels[2 * head + 1]
        image = axes.imshow(np.array(shares).T, aspect="auto", cmap="cividis", vmin=0, vmax=1)
        figure.colorbar(image, ax=axes, pad=0.01, label="share of such lines")
        axes.set_xticks(range(len(words)), words, rotation=(90 if max(map(len, words)) > 4 else 0))
        axes.set_yticks(range(len(ACTIONS)), ACTIONS)
        for edge in np.cumsum([len(tokens) for _, tokens in tables])[:-1]:
            axes.axvline(edge - 0.5, color="white", linewidth=4)
        axes.set_title("what each token does (x: a register, #: a value)")
    return figure


def _draw_slots(axes: Axes, title: str, names: tuple[str, ...], slots: Integers) -> None:
    numbers = ["?" if slot == OPEN else str(slot) for slot in slots]
    axes.table([numbers], colLabels=list(map(plain_text, names)), loc="center", cellLoc="center")
    axes.set_title(title)
    axes.set_axis_off()


def _shares(kind: LineKind, token: Token, head: int, slots: Integers) -> NDArray[np.float64]:
    _, source, target = token.addresses[token.row[0], head].T
    write, move, add, guard = token.gates[token.row[0], head].T == 1
    own = slots[kind.lines[:, TARGET]]
    from_source = source == slots[kind.lines[:, OPERAND]] if kind.kind == COPY else False
    does = [write, target == own, guard, move & (source == own), move & from_source, add]
    return np.asarray((np.array(does) & write).mean(axis=1))


def _words(problem: SwapProblem, kind: LineKind) -> list[str]:
    words = []
    for column in kind.tokens.T:
        blank = "x" if column[0] in problem.phrasebook.registers else "#"
        words.append(blank if np.ptp(column) else plain_text(problem.vocabulary.tokens[column[0]]))
    return words
