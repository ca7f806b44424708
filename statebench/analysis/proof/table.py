"""What a slot layer at the bottom of a model does at each token, once it is rounded."""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from statebench.analysis.proof import Undecided
from statebench.analysis.proof.lines import NOTHING, LineKind, joined
from statebench.analysis.proof.rounding import error_share
from statebench.models.backbone import Backbone
from statebench.models.slots import Instructions, Slots
from statebench.tasks.examples import Tokens
from statebench.tasks.swaps.programs import TARGET

#: How far float32 may move a logit, or an operand in steps, unless its terms are large enough to
#: move it further. Closer decisions count as open.
ALLOWANCE = 0.05
#: SiLU's slope is at most 1.1, and of a positive number it leaves at least half.
SILU_GAIN = 2.2
#: An address or a gate that rounding could decide either way.
OPEN = -2

Integers = NDArray[np.int32]


@dataclass(frozen=True)
class Token:
    """One position of a kind of line. The tables have a row for each distinct window there."""

    row: Integers  # [C, N]
    addresses: Integers  # [rows, H, 3]: query, source, target
    gates: Integers  # [rows, H, 4]
    #: [rows, H, K]: the slots that the target can be rounded to. Several, where it is open.
    may_write: NDArray[np.bool_]
    #: [rows, H, V]: the least and the most that the operand can be rounded to.
    least: Integers
    most: Integers
    #: The largest difference between float32 and float64 in any of these decisions.
    float_error: float


def tabulate(model: Backbone, kind: LineKind) -> list[Token]:
    precise, tokens = copy.deepcopy(model).double(), []
    absolute = copy.deepcopy(precise)
    for weight in absolute.parameters():
        weight.data.abs_()
    for end in range(1, kind.tokens.shape[1] + 1):
        windows, row = joined(kind.contexts, kind.tokens[:, :end], kind.contexts.shape[1] + 1)
        logits, rough = _instructions(precise, windows), _instructions(model, windows)
        allowed = _allowances(absolute, windows)
        addresses = [_choice(*pair) for pair in zip(logits[:3], allowed[:3], strict=True)]
        is_decided = logits.gates.abs() > allowed.gates
        errors = [(a - b).abs().max() for a, b in zip(logits, rough, strict=True)]
        tokens.append(
            Token(
                row=row,
                addresses=_whole(torch.stack(addresses, dim=-1)),
                gates=_whole(torch.where(is_decided, logits.gates > 0, OPEN)),
                may_write=_contenders(logits.target, allowed.target).numpy(),
                least=_whole((logits.operand - allowed.operand).round()),
                most=_whole((logits.operand + allowed.operand).round()),
                float_error=float(torch.stack(errors).max()),
            )
        )
    return tokens


def _allowances(absolute: Backbone, windows: Tokens) -> Instructions:
    """With every weight made positive, a logit is the sum of its terms' sizes."""
    mixer, sizes = absolute.mixers[0], _instructions(absolute, windows)
    assert isinstance(mixer, Slots)
    share = error_share(2 * absolute.config.width + mixer.window + mixer.gates.in_features)
    bounds = [share * each for each in sizes._replace(gates=SILU_GAIN * sizes.gates)]
    if (worst := max(float(each.max()) for each in bounds)) > 1:
        raise Undecided(f"its terms are so large that float32 may move a decision by {worst:.2g}")
    return Instructions(*(each.clamp(min=ALLOWANCE) for each in bounds))


def slots_of_registers(query: LineKind, asking: Token) -> Integers:
    """[H, registers], the scratch register last: the slot that a query reads, if it is only one."""
    read = asking.addresses[asking.row, :, 0]  # [C, N, H]
    targets = query.lines[:, TARGET]
    slots = np.empty((read.shape[2], targets.max() + 2), np.int32)
    for register in np.unique(targets):
        found = read[query.is_possible & (targets == register)]
        slots[:, register] = np.where((found == found[0]).all(axis=0), found[0], OPEN)
    return slots


@torch.no_grad()
def _instructions(model: Backbone, windows: Tokens) -> Instructions:
    """Of the last token of each window, by the mixer's own code."""
    mixer, parts = model.mixers[0], []
    assert isinstance(mixer, Slots)
    for tokens in torch.as_tensor(windows, device=model.device).split(4096):
        x = model.after_embedding(model.embedding(tokens.clamp(min=0)) * model.embedding_scale)
        x = model.get_submodule("blocks.0.before_mixer")(x)
        logits, _ = mixer.instructions(x.where((tokens != NOTHING)[..., None], mixer.start))
        parts.append([each[:, -1].cpu() for each in logits])
    return Instructions(*map(torch.cat, zip(*parts, strict=True)))


def _contenders(logits: Tensor, allowed: Tensor) -> Tensor:
    return logits + allowed >= (logits - allowed).amax(dim=-1, keepdim=True)


def _choice(logits: Tensor, allowed: Tensor) -> Tensor:
    return logits.argmax(dim=-1).where(_contenders(logits, allowed).sum(dim=-1) == 1, OPEN)


def _whole(x: Tensor) -> Integers:
    return x.to(torch.int32).numpy()
