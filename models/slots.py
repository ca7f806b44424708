"""A memory of slots, in which each token may read one slot and write another.

A slot holds V angles. From the latest few tokens, each head works out an instruction: three
addresses, four gates and an operand. Then

    new        = move * S[source] + add * operand
    S[target] <- new, if `write`; with `guard`, only if nothing was written there before
    output     = the cosines and sines of S[query]

which is the diagonal-plus-rank-one rule. It trains with soft gates and addresses. In evaluation
they are rounded, and so is the operand, to whole steps of a turn. The state then holds whole
numbers, and has no error to add up. Which tokens are addresses, and what each does, is learned
from a random start.

Shapes: B batch, T time, H heads, K slots, V angles in a slot, W window.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from statebench.models.dplr import dplr_delta_rule
from statebench.models.dplr.dispatch import choose_backend
from statebench.models.dplr_mixer import DplrMixer, unit_length
from statebench.models.kernels import causal_conv_silu
from statebench.models.layers import history_after, initial_taps
from statebench.models.mixer import check_sizes

#: Each with its first bias.
GATES = {"write": -1.0, "move": 0.0, "add": 0.0, "guard": -1.0}
#: What multiplies the logits at the end of training, when they are as good as rounded.
FINAL_GAIN = 3.0
#: Waste is cut first, from this share of the time before settling: once softness is dear, a gate
#: can no longer cross from open to shut.
THRIFT_FROM = 0.75
#: The share of settling after which an increment is drawn to whole steps, and the penalty for it.
ROUNDS_FROM, MISS_COST = 0.6, 0.2
#: The penalty on an open gate, which closes those that are not needed.
GATE_COST = 0.05
#: The penalty on a gate's logit far beyond the cap, where a wrong one would have no gradient.
EXCESS_COST = 0.002
#: float32 holds every whole number up to this one.
EXACT_UP_TO = 2**24


class Instructions(NamedTuple):
    """Addresses and gates are logits at first, and then weights from 0 to 1."""

    query: Tensor  # [B, T, H, K]
    source: Tensor
    target: Tensor
    gates: Tensor  # [B, T, H, 4]
    operand: Tensor  # [B, T, H, V], in steps


class SlotState(NamedTuple):
    history: Tensor  # [B, W - 1, channels]
    memory: Tensor  # [B, H, K, V]
    used: Tensor  # [B, H, K]


class Slots(DplrMixer):
    """Training explores freely at first, and then settles on decisions that can be rounded.

    Args:
        steps: in a whole turn. Addition modulo m can be exact only if m divides it.
        window: how many tokens an instruction depends on.
        settle_from: the share of training after which noise, gain and penalty rise.
        noise: its standard deviation on the gates' logits. Addresses get half as much.
        logit_cap: bounds the logits in training. Without it, two names that meet in one slot
            soon have no gradient to part them.
        kept_angles: once it settles, the output reads only this many, those that it weighs most.
            An angle that adds nearly rightly helps in a short program, and is noise in a long one.
        rounds: whether evaluation rounds. If not, it decides as at the end of training, less noise.
    """

    passes_logarithm = False

    def __init__(
        self,
        width: int,
        *,
        heads: int,
        slots: int,
        angles: int,
        steps: int,
        window: int,
        gate_width: int = 16,
        settle_from: float = 0.5,
        noise: float = 1.0,
        logit_cap: float = 8.0,
        kept_angles: int | None = None,
        backend: str = "auto",
        rounds: bool = True,
    ) -> None:
        check_sizes(slots=slots, angles=angles, steps=steps, window=window, gate_width=gate_width)
        if not (0 <= settle_from < 1 and noise >= 0 and logit_cap > 0):
            raise ValueError("it needs 0 <= settle_from < 1, noise >= 0 and logit_cap > 0")
        if kept_angles is not None:
            check_sizes(kept_angles=kept_angles)
        if steps > EXACT_UP_TO // 2:
            raise ValueError(f"steps must be at most {EXACT_UP_TO // 2}, not {steps}")
        super().__init__(heads, slots, angles, backend)
        self.steps, self.window, self.kept_angles = steps, window, kept_angles
        self.settle_from, self.noise, self.logit_cap = settle_from, noise, logit_cap
        self.rounds = rounds
        self.sizes = [heads * slots, heads * angles, gate_width]
        # One projection serves all three addresses, so that a name has one slot in every role.
        self.address = nn.Linear(width, heads * slots, bias=False)
        self.operand = nn.Linear(width, heads * angles, bias=False)
        self.gate_input = nn.Linear(width, gate_width, bias=False)
        # For the addresses and the operand. All start positive, and none is much favoured.
        self.taps = nn.Parameter(torch.empty(4, window, heads, 1).uniform_(0.5, 1))
        self.gate_taps = initial_taps(gate_width, window)
        self.gates = nn.Linear(gate_width, heads * len(GATES))
        self.gates.bias = nn.Parameter(torch.tensor([*GATES.values()] * heads))
        # Without a bias, an angle that never quite stands still is made to serve as one.
        self.output = nn.Linear(2 * heads * angles, width)
        # What stands before a text's first token, so that its first line can be read like the rest.
        self.start = nn.Parameter(torch.randn(width))

    def forward(self, x: Tensor, state: SlotState | None = None) -> tuple[Tensor, SlotState]:
        read, state = self._read(x, state)
        return self._decode(read), state

    def absorb(self, x: Tensor, state: SlotState | None = None) -> SlotState:
        return self._read(x, state, writes_only=True)[1]

    def forward_at(
        self, x: Tensor, state: SlotState | None, pick: Tensor
    ) -> tuple[Tensor, SlotState]:
        read, state = self._read(x, state)
        return self._decode(read.flatten(0, 1).index_select(0, pick)), state

    def gate_weights(self) -> list[Tensor]:
        return [self.gate_input.weight, self.gates.weight]

    def state_size(self, tokens: int) -> int:
        history, used = (self.window - 1) * sum(self.sizes), self.heads * self.key_width
        return super().state_size(tokens) + history + used

    def backend_name(self, device: torch.device) -> str:
        dtype = self.taps.dtype
        return choose_backend(
            device, dtype, key_width=self.key_width, requested=self.backend, is_logarithm=False
        )

    def instructions(
        self, x: Tensor, history: Tensor | None = None, *, writes_only: bool = False
    ) -> tuple[Instructions, Tensor]:
        """Each token's logits and operand, which depend on its window alone, and the history.

        `writes_only` leaves out most of the tokens that, once rounded, do nothing to the state.
        """
        weight = torch.cat([self.address.weight, self.operand.weight, self.gate_input.weight])
        features = F.linear(x.to(weight.dtype), weight)
        if history is None:
            history = F.linear(self.start, weight).expand(len(x), self.window - 1, -1)
        address, operand, gate_input = torch.cat([history, features], 1).split(self.sizes, -1)
        earlier, own = (part.contiguous() for part in gate_input.tensor_split([self.window - 1], 1))
        gates = self.split(self.gates(causal_conv_silu(own, earlier, self.gate_taps)))
        kept = None
        if writes_only:
            kept = _writing_tokens(gates)
            gates = _at(gates, kept)
        query, source, target = (self._mix(address, taps, kept) for taps in self.taps[:3])
        operand = self._mix(operand, self.taps[3], kept) * (self.steps / math.tau)
        return Instructions(query, source, target, gates, operand), history_after(features, history)

    def read_out(self) -> Tensor:
        """The weights [width, 2 H V] on the cosines and then the sines, after any pruning."""
        weight = self.output.weight
        if self.kept_angles is None or (self.training and self.progress <= self.settle_from):
            return weight
        by_angle = weight.view(len(weight), 2, -1)
        faintest = by_angle.square().sum(dim=(0, 1)).argsort(stable=True)[: -self.kept_angles]
        return by_angle.index_fill(2, faintest, 0).flatten(1)

    def _mix(self, x: Tensor, taps: Tensor, kept: Tensor | None) -> Tensor:
        x, length = self.split(x), x.shape[1] - self.window + 1
        mixed = taps[0] * _at(x[:, :length], kept)
        for tap in range(1, self.window):
            mixed = mixed.addcmul(taps[tap], _at(x[:, tap : tap + length], kept))
        return mixed

    def _read(
        self, x: Tensor, state: SlotState | None, writes_only: bool = False
    ) -> tuple[Tensor, SlotState]:
        with torch.autocast(x.device.type, enabled=False):
            if self.training or not self.rounds:
                return self._recur(x, state, writes_only=False)
            # Whole turns are dropped before any sum can outgrow float32's whole numbers.
            reads = []
            for piece in x.split(EXACT_UP_TO // self.steps - 1, dim=1):
                read, state = self._recur(piece, state, writes_only)
                state = state._replace(memory=state.memory % self.steps)
                reads.append(read % self.steps)
        assert state is not None
        return torch.cat(reads, dim=1), state

    def _recur(
        self, x: Tensor, state: SlotState | None, writes_only: bool
    ) -> tuple[Tensor, SlotState]:
        history, memory, used = state or (None, None, None)
        logits, history = self.instructions(x, history, writes_only=writes_only)
        decide = self._soft if self.training or not self.rounds else self._rounded
        query, source, target, gates, operand = decide(logits)
        write, move, add, guard = gates.split(1, dim=-1)
        asked = write * target
        # Whether a slot is used depends on the instructions alone, so the rule stays linear.
        used = asked.new_zeros(len(x), self.heads, self.key_width) if used is None else used
        used = torch.cat([used[:, None], asked], dim=1).cumsum(dim=1).clamp(max=1)
        written = asked * (1 - guard * used[:, :-1])
        read, memory = dplr_delta_rule(
            query, written, add * operand, source, move * written, diagonal=1 - written,
            scale=1.0, initial_state=memory, output_final_state=True, backend=self.backend,
        )  # fmt: skip
        assert memory is not None
        return read, SlotState(history, memory, used[:, -1].clone())

    def _rounded(self, logits: Instructions) -> Instructions:
        *addresses, gates, operand = logits
        query, source, target = (
            torch.zeros_like(x).scatter_(-1, x.argmax(-1, keepdim=True), 1) for x in addresses
        )
        gates = (gates > 0).to(gates.dtype)
        return Instructions(query, source, target, gates, operand.round() % self.steps)

    def _soft(self, logits: Instructions) -> Instructions:
        settled = max(0, self.progress - self.settle_from) / (1 - self.settle_from)
        pressure, gain, cap = min(1, 3 * settled), 1 + (FINAL_GAIN - 1) * settled, self.logit_cap

        def shaken(x: Tensor, noise: float) -> Tensor:
            is_noisy = pressure and self.training
            return gain * (x + pressure * noise * torch.randn_like(x) if is_noisy else x)

        query, source, target = (
            shaken(cap * unit_length(x, cap**2), self.noise / 2).softmax(-1) for x in logits[:3]
        )
        excess = 1 + (logits.gates / cap).square()
        capped = logits.gates * excess.rsqrt()
        gates = shaken(capped, self.noise).sigmoid()
        softness, operand = _softness(source, target, gates), logits.operand
        if settled > ROUNDS_FROM:  # a constant may round either way, but increments add up
            miss = operand - operand.detach().round()
            increments = gates[..., :3].detach().prod(-1)
            softness = softness + MISS_COST * increments * miss.square().mean(-1)
        thrift = float(self.progress > THRIFT_FROM * self.settle_from)
        self.penalty = pressure * softness.mean(-1) + thrift * self._waste(capped, excess)
        return Instructions(query, source, target, gates, operand)

    def _waste(self, gate_logits: Tensor, excess: Tensor) -> Tensor:
        opened = (gate_logits / 4).sigmoid()  # flattened, to reach a saturated gate too
        waste = (GATE_COST * opened + EXCESS_COST * excess.log()).sum(-1).mean(-1)
        # An address or an operand that comes from one token cannot depend on rare neighbours.
        spread: Tensor = self.taps.norm(1, dim=1) / self.taps.norm(2, dim=1) - 1
        return waste + spread.mean()

    def _decode(self, read: Tensor) -> Tensor:
        angle = read.flatten(-2) * (math.tau / self.steps)
        waves = torch.cat([angle.cos(), angle.sin()], dim=-1)
        return F.linear(waves, self.read_out(), self.output.bias)


def _writing_tokens(gate_logits: Tensor) -> Tensor:
    """Their positions [B, N], in order. A row with fewer is filled up with idle ones."""
    is_idle = (gate_logits[..., 0] <= 0).all(dim=-1)
    most = max(1, int((~is_idle).sum(dim=1).max()))
    return is_idle.argsort(dim=1, stable=True)[:, :most]


def _at(x: Tensor, positions: Tensor | None) -> Tensor:
    return x if positions is None else x[torch.arange(len(x), device=x.device)[:, None], positions]


def _softness(source: Tensor, target: Tensor, gates: Tensor) -> Tensor:
    """How far [B, T, H] the decisions that matter are from rounded."""
    write, move = gates[..., 0], gates[..., 1]
    undecided = gates * (1 - gates)
    blur = 1 - target.square().sum(-1) + move * (1 - source.square().sum(-1))
    return undecided[..., 0] + write * (undecided[..., 1:].sum(-1) + blur)
