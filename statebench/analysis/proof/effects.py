"""That every line does to one head's slots what it does to the registers.

A line's tokens are run on symbols, for all lines and contexts at once. They must leave the other
registers' slots alone, and leave in the target's slot the right origin plus some offset:

    a <- 3;                  nothing      plus angles that stand for 3
    a <- b;                  b's slot     plus angles that change no value
    a <- (a + 3) mod 100;    its own      plus angles that add 3
    a ?<- 3;                 as the first if the slot was unused; else its own, with no change

Any write marks a slot as used, so the slot of a register that is set is always used, and an
unused one holds zeros.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from statebench.analysis.proof import Undecided
from statebench.analysis.proof.lines import NOTHING, LineKind
from statebench.analysis.proof.table import OPEN, Integers, Token
from statebench.tasks.swaps import SwapProblem
from statebench.tasks.swaps.lines import QUERY
from statebench.tasks.swaps.programs import ADD, CONSTANT, COPY, OPERAND, SET_IF_UNSET, TARGET, TMP

_NO_SLOT = -1
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Offsets:
    """Whether an angle can be so many steps."""

    #: [registers, V, values, P]: when that value is assigned to that register.
    constants: Flags
    #: [V, values, P]: what adding that value adds. Copying counts as adding 0.
    increments: Flags


@dataclass(frozen=True)
class _Outcome:
    """[C, N], of the target's slot."""

    origin: Integers  # the slot whose content, as it was before the line, is now there
    least: Integers  # [C, N, V]: the bounds of what was added to it
    most: Integers
    is_written: Flags
    #: A decision that matters is open, or another register's slot is touched.
    is_unsafe: Flags


class Head:
    def __init__(self, problem: SwapProblem, index: int, slots: Integers) -> None:
        self.problem, self.index, self.slots = problem, index, slots

    def offsets(self, tables: Sequence[tuple[LineKind, list[Token]]], steps: int) -> Offsets:
        """Raises `Undecided` unless this head tracks the registers."""
        self._check_slots()
        shape = (tables[0][1][0].least.shape[2], self.problem.task.values, steps)
        found = Offsets(np.zeros((len(self.slots), *shape), np.bool_), np.zeros(shape, np.bool_))
        # There a write that changes nothing still matters, since it would use up the first one.
        first_wins = any(kind.kind == SET_IF_UNSET for kind, _ in tables)
        targets = self._targets(tables)
        for kind, tokens in tables:
            matters = (kind.lines[:, TARGET] != TMP) | self._keeps_scratch(kind)
            for read, was_used, origin, value in self._demands(kind):
                outcome = self._run(kind, tokens[:read], was_used, first_wins, targets)
                if origin is None:
                    self._refuse(outcome.is_unsafe, kind)
                    continue
                is_right = (outcome.origin == origin) & (outcome.is_written | was_used)
                self._refuse(outcome.is_unsafe | (matters & ~is_right), kind)
                is_constant = np.all(origin == _NO_SLOT)
                for register in np.unique(kind.lines[matters, TARGET]):
                    its = kind.lines[:, TARGET] == register
                    flags = found.constants[register] if is_constant else found.increments
                    _mark(flags, value[its], outcome.least[:, its], outcome.most[:, its])
        return found

    def _demands(self, kind: LineKind) -> Iterator[tuple[int, bool, Integers | None, Integers]]:
        """After how many tokens, and from a used slot or not, which origin and value are due."""
        own, operand = self.slots[kind.lines[:, TARGET]], kind.lines[:, OPERAND]
        nowhere, zero, whole = np.full_like(own, _NO_SLOT), 0 * own, kind.tokens.shape[1]
        if kind.kind == SET_IF_UNSET:
            yield whole, False, nowhere, operand
            yield whole, True, own, zero
        elif kind.kind == CONSTANT:
            yield whole, False, nowhere, operand
            yield whole, True, nowhere, operand
        elif kind.kind == COPY:
            yield whole, False, self.slots[operand], zero
            yield whole, True, self.slots[operand], zero
        elif kind.kind == ADD:
            yield whole, True, own, operand
        else:
            yield whole, True, None, zero
            if kind.kind == QUERY:
                yield self.problem.phrasebook.answer_offset, True, own, zero

    def _targets(self, tables: Sequence[tuple[LineKind, list[Token]]]) -> Integers:
        """The slots that any token may write. All others hold zeros for ever."""
        written = [
            token.addresses[token.gates[:, self.index, 0] != 0, self.index, 2]
            for _, tokens in tables
            for token in tokens
        ]
        return np.unique(np.concatenate(written))

    def _keeps_scratch(self, kind: LineKind) -> bool:
        """On `general`, a swap follows every constant, and sets the scratch register anew."""
        return not (self.problem.level == "general" and kind.kind == CONSTANT)

    def _needed(self, kind: LineKind, first_wins: bool) -> Integers:
        """[C, N, registers]: the slots that a line must not disturb, and else `_NO_SLOT`."""
        needed = np.tile(self.slots, (len(kind.contexts), len(kind.lines), 1))
        if not self._keeps_scratch(kind):
            needed[..., TMP] = _NO_SLOT
        if not first_wins:  # at the start of a text, no register is set
            needed[(kind.contexts[:, -1:] == NOTHING).any(axis=1)] = _NO_SLOT
        if kind.kind == QUERY:  # registers are asked for in order, once each
            order = np.arange(len(self.slots))
            needed[:, order < order[kind.lines[:, TARGET], None]] = _NO_SLOT
        return needed

    def _run(
        self,
        kind: LineKind,
        tokens: list[Token],
        was_used: bool,
        first_wins: bool,
        targets: Integers,
    ) -> _Outcome:
        own = self.slots[kind.lines[:, TARGET]] if kind.kind <= QUERY else np.int32(_NO_SLOT)
        origin = np.broadcast_to(own if was_used else _NO_SLOT, tokens[0].row.shape)
        least = np.zeros((*origin.shape, tokens[0].least.shape[2]), np.int32)
        most, is_written, is_unsafe = (
            least.copy(),
            np.zeros_like(origin, np.bool_),
            np.zeros_like(origin, np.bool_),
        )
        needed = self._needed(kind, first_wins)
        # Once its value has been given, a register is never read again.
        answered_from = self.problem.phrasebook.answer_offset if kind.kind == QUERY else len(tokens)
        for place, token in enumerate(tokens):
            _, source, target = token.addresses[:, self.index].T[:, token.row]
            write, move, add, guard = token.gates[:, self.index].T[:, token.row]
            may_write = token.may_write[:, self.index]
            at_risk = may_write[token.row[..., None], needed] & (needed != _NO_SLOT)
            may_be_own = may_write[token.row, own] & (own != _NO_SLOT)
            is_elsewhere = ~(at_risk.any(axis=-1) | may_be_own)
            changes_nothing = (guard == 1) | ((move == 1) & (add == 0) & (source == target))
            is_held_off = (guard == 1) & (is_written | was_used)
            is_own = (write != 0) & (target == own) & ~is_held_off
            is_other = (write != 0) & (target != own) & ~is_elsewhere
            is_open = (np.stack([write, move, add, guard]) == OPEN).any(axis=0)
            is_unsafe |= is_own & is_open & (place < answered_from)
            is_unsafe |= is_other & (first_wins | ~changes_nothing | (target == OPEN))

            is_empty = (source != OPEN) & ~np.isin(source, targets) & (OPEN not in targets)
            keeps = (move == 1) & (source == own)
            origin = np.where(
                is_own & ~keeps, np.where((move == 1) & ~is_empty, source, _NO_SLOT), origin
            )
            for bound, operand in ((least, token.least), (most, token.most)):
                bound[is_own & ~keeps] = 0
                bound[is_own & (add == 1)] += operand[token.row[is_own & (add == 1)], self.index]
            is_written |= is_own
        return _Outcome(origin, least, most, is_written, is_unsafe)

    def _check_slots(self) -> None:
        names = self.problem.format.register_words(self.problem.registers - 1)
        owners: dict[int, str] = {}
        for name, slot in zip(names, self.slots.tolist(), strict=True):
            if slot == OPEN:
                raise Undecided(f"the query for {name} does not always read one slot")
            if owners.setdefault(slot, name) != name:
                raise Undecided(f"{owners[slot]} and {name} share slot {slot}")

    def _refuse(self, wrong: Flags, kind: LineKind) -> None:
        if (wrong := wrong & kind.is_possible).any():
            context, line = np.argwhere(wrong)[-1]
            before, say = kind.contexts[context], self.problem.vocabulary.decode
            raise Undecided(
                f"{say(kind.tokens[line])!r} after {say(before[before != NOTHING])!r} may do the "
                f"wrong thing to the slots ({wrong.sum():,} of {wrong.size:,} such cases)"
            )


def _mark(flags: Flags, values: Integers, least: Integers, most: Integers) -> None:
    angles, steps = np.arange(len(flags)), flags.shape[2]
    for extra in range(int((most - least).max()) + 1):
        flags[angles, values[:, None], np.minimum(least + extra, most) % steps] = True
