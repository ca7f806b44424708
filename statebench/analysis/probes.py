"""Linear probes for each register, on the residual stream and the recurrent state of each layer.

A probe is a ridge regression onto the register's value, one-hot. Shapes: N readings, F features,
R registers.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm import trange

from statebench.analysis.inspection.trajectory import SEGMENT_TOKENS, stops_of
from statebench.models.backbone import Backbone
from statebench.runtime.errors import UserError
from statebench.tasks import Problem, training_batch
from statebench.tasks.examples import Address

RESIDUAL, STATE = "residual stream", "recurrent state"
#: More are projected onto this many random directions.
MOST_FEATURES = 4096
#: A state with a larger number has blown up, and counts as empty so that it spoils no fit.
LARGEST = 1e6
#: For each reading, on features of unit variance. The last readings choose among them.
RIDGES, CHOOSING_SHARE = (0.003, 0.03, 0.3, 3.0), 0.15

#: `RESIDUAL` or `STATE`, and the layer from 1. Later loops are numbered on.
Site = tuple[str, int]


class Readings(NamedTuple):
    features: dict[Site, Tensor]  # [N, F]
    values: Tensor  # [N, R], with -1 for a register that holds nothing
    positions: Tensor  # [N]


class ProbeScore(NamedTuple):
    site: str
    layer: int
    register: str
    position: int
    n: int
    accuracy: float
    #: Of the same probe, fitted to shuffled labels.
    control: float


@torch.no_grad()
def read_programs(
    model: Backbone, problem: Problem, address: Address, samples: int, positions: Sequence[int]
) -> Readings:
    """At the last place up to each position at which a program could end."""
    features: dict[Site, list[Tensor]] = defaultdict(list)
    values, places, projections = [], [], dict[int, Tensor]()
    stream: dict[str, Any] = address._asdict()
    for index in trange(samples, desc="reading", leave=False, disable=None):
        prompt, stops = stops_of(problem, address, index, positions)
        batch = training_batch(problem, indices=[index], **stream)
        lengths = [stop.length for stop in stops]
        asked = {bisect_right(lengths, at) - 1: at for at in reversed(positions)}
        ends = [stop.end for stop in stops]
        for number, found in enumerate(_sites_along(model, torch.as_tensor(prompt).long(), ends)):
            if number in asked:
                for site, x in found.items():
                    x = x.where(x.abs().max() < LARGEST, 0) if len(x) else x
                    features[site].append(_narrowed(x, projections).cpu())
                is_here = batch.statement_ends[0] == ends[number] - 1
                values.append(batch.states[0, is_here][0])
                places.append(asked[number])
    if not values:
        raise UserError(f"length={address.length} is too short to hold a state to probe")
    # A state that grows, such as a window that is filling, has no fixed features.
    fixed = {
        site: xs for site, xs in features.items() if len(set(map(len, xs))) == 1 and len(xs[0])
    }
    stacked = {site: torch.stack(xs) for site, xs in fixed.items()}
    return Readings(stacked, torch.as_tensor(np.stack(values)), torch.tensor(places))


def _sites_along(
    model: Backbone, prompt: Tensor, ends: Sequence[int]
) -> Iterator[dict[Site, Tensor]]:
    outputs: list[Tensor] = []
    with ExitStack() as stack:
        for block in model.blocks:
            stack.enter_context(block.register_forward_hook(lambda _, __, y: outputs.append(y[0])))
        state: Any = None
        for start, end in zip([0, *ends], ends, strict=False):
            for segment in prompt[None, start:end].to(model.device).split(SEGMENT_TOKENS, dim=1):
                outputs.clear()
                _, state = model.features(segment, state)
            found = {(RESIDUAL, n): y[0, -1].clone() for n, y in enumerate(outputs, 1)}
            for n, (mixer, own) in enumerate(
                zip(model.mixers * model.loops, state, strict=True), 1
            ):
                if not mixer.quadratic:
                    found[STATE, n] = torch.cat(
                        [prompt.new_zeros(0).to(outputs[0]), *_numbers(own)]
                    )
            yield found


def _numbers(state: Any) -> Iterator[Tensor]:
    """A mixer's state may be any nest of tensors."""
    if isinstance(state, Tensor):
        yield (torch.view_as_real(state) if state.is_complex() else state).flatten().float()
    elif isinstance(state, tuple | list):
        for part in state:
            yield from _numbers(part)
    elif isinstance(state, dict) or hasattr(state, "__dict__"):
        yield from _numbers(list((state if isinstance(state, dict) else vars(state)).values()))


def _narrowed(x: Tensor, projections: dict[int, Tensor]) -> Tensor:
    """By a sparse random projection, which adds each number to one feature, with a sign."""
    if len(x) <= MOST_FEATURES:
        return x.float()
    if len(x) not in projections:
        generator = torch.Generator().manual_seed(0)
        projections[len(x)] = torch.randperm(len(x), generator=generator).to(x.device)
    drawn = projections[len(x)]
    signs = 1 - 2 * (drawn // MOST_FEATURES % 2)
    return x.new_zeros(MOST_FEATURES).index_add(0, drawn % MOST_FEATURES, signs * x)


def probe_scores(fitting: Readings, held_out: Readings, problem: Problem) -> list[ProbeScore]:
    names = [problem.vocabulary.tokens[token] for token in problem.register_tokens]
    # Registers that hold a value in the same readings share the costly part of a fit.
    alike = defaultdict(list)
    for register, is_set in enumerate((fitting.values >= 0).T):
        if is_set.sum() > 1:
            alike[is_set.numpy().tobytes()].append(register)
    scores = []
    for site in sorted(fitting.features.keys() & held_out.features.keys()):
        for registers in alike.values():
            rows = fitting.values[:, registers[0]] >= 0
            x, labels = fitting.features[site][rows], fitting.values[rows][:, registers]
            shuffled = labels[torch.randperm(len(x), generator=torch.Generator().manual_seed(0))]
            said = _predictions(x, labels, shuffled, held_out.features[site])
            for column, register in enumerate(registers):
                gold = held_out.values[:, register]
                for position in held_out.positions[gold >= 0].unique().tolist():
                    here = (gold >= 0) & (held_out.positions == position)
                    is_right = said[here][:, column :: len(registers)] == gold[here, None]
                    shares = is_right.double().mean(0).tolist()
                    scores.append(
                        ProbeScore(*site, names[register], position, int(here.sum()), *shares)
                    )
    return scores


def _predictions(x: Tensor, labels: Tensor, shuffled: Tensor, unseen: Tensor) -> Tensor:
    """What probes fitted on `x` say of `unseen`, for each column of `labels` and of `shuffled`."""
    mean, spread = x.mean(0), x.std(0).clamp(min=1e-6)
    x, unseen = (x - mean) / spread, (unseen - mean) / spread
    cut = math.ceil((1 - CHOOSING_SHARE) * len(x))
    early, late = x[:cut].T @ x[:cut], x[cut:].T @ x[cut:]

    def right(ridge: float) -> int:
        return int((_ridge(x[:cut], early, labels[:cut], x[cut:], ridge) == labels[cut:]).sum())

    return _ridge(x, early + late, torch.cat([labels, shuffled], 1), unseen, max(RIDGES, key=right))


def _ridge(x: Tensor, gram: Tensor, labels: Tensor, unseen: Tensor, ridge: float) -> Tensor:
    root = torch.linalg.cholesky(gram.double() / len(x) + ridge * torch.eye(len(gram)))
    whitened = torch.cholesky_solve(unseen.T, root.float()).T
    said = []
    for column in labels.T:
        counts = column.bincount()
        sums = x.new_zeros(len(counts), x.shape[1]).index_add(0, column, x)
        said.append((whitened @ sums.T + counts).argmax(1))
    return torch.stack(said, dim=1)
