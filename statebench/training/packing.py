"""`train.window`: programs end to end in windows of one size, with nothing reset between them.

A window opens with the start of a program, and its last program is cut off at its end. So every
label can be worked out from the tokens before it, and no token is padding.
"""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np
import torch

from statebench.config.settings import Supervision
from statebench.runtime.errors import UserError
from statebench.tasks import Batch, Problem, training_batch
from statebench.tasks.batches import gather
from statebench.tasks.scratchpad import with_scratchpads
from statebench.training.labels import NO_LABEL, Labelled, label


def check_window(problem: Problem, longest: int, size: int, pad_every: int = 0) -> None:
    """A program that is always cut off would never be asked for its answer."""
    sample = training_batch(
        problem, seed=0, split="train", step=1, indices=range(64), length=longest
    )
    sample = with_scratchpads(sample, problem, pad_every) if pad_every else sample
    if size < (tokens := int(sample.lengths.max())):
        raise UserError(
            f"train.window={size} is too small: a program of length {longest} has up to about "
            f"{tokens:,} tokens. Raise it, or shorten train.lengths"
        )


def fill(
    draw: Callable[[int], list[Batch]], random: np.random.Generator, count: int, size: int
) -> tuple[list[Batch], list[list[int]]]:
    """Batches from `draw(0)`, `draw(1)` and so on, and their rows in each of `count` windows.

    The rows count through all of the batches.
    """
    batches: list[Batch] = []
    windows: list[list[int]] = [[]]
    turn = first = used = 0
    while len(windows) <= count:
        batches += (drawn := draw(turn))
        lengths = np.concatenate([batch.lengths for batch in drawn])
        for row in random.permutation(len(lengths)).tolist():
            windows[-1].append(first + row)
            used += lengths[row]
            if used >= size:
                windows.append([])
                used = 0
        turn, first = turn + 1, first + len(lengths)
    return batches, windows[:count]


def packed(
    batches: Sequence[Batch], windows: Sequence[list[int]], size: int, supervision: Supervision
) -> Labelled:
    """The labels that the programs have alone, at their places in `windows`."""
    rows = np.concatenate(windows)
    programs = gather(batches, np.sort(rows))
    # For each token of `programs`, its flat place in the windows, or -1.
    places = np.full(programs.tokens.shape, -1)
    order = iter(np.argsort(np.argsort(rows)))
    for number, window in enumerate(windows):
        start, end = number * size, (number + 1) * size
        for row in islice(order, len(window)):
            kept = min(programs.lengths[row], end - start)
            places[row, :kept] = np.arange(start, start + kept)
            start += kept
    tokens = np.empty(len(windows) * size, np.int64)
    tokens[places[places >= 0]] = programs.tokens[places >= 0]

    alone = label(programs, supervision)
    moved = torch.as_tensor(places).flatten()[alone.positions]
    is_kept = (moved >= 0).split([len(labels) for labels in alone.targets.values()])
    targets = {
        term: labels[kept]
        for (term, labels), kept in zip(alone.targets.items(), is_kept, strict=True)
    }
    counts = {term: int((labels != NO_LABEL).sum()) for term, labels in targets.items()}
    return Labelled(
        torch.as_tensor(tokens).view(-1, size), moved[moved >= 0], targets, counts, len(tokens)
    )
