"""Programs in which the state is written out after every few statements.

    a <- 3; b <- 8; <state> a 3 b 8 </state> a <- b; ...

The marks and the names are given, as a query's wording is. The values are the model's to write.
"""

import dataclasses
from collections.abc import Iterator

import numpy as np

from statebench.tasks.batches import Batch
from statebench.tasks.examples import Example
from statebench.tasks.problem import Problem, make_example, training_batch
from statebench.tasks.vocabulary import PAD_ID, Vocabulary

MARKS = ("<state>", "</state>")


def with_marks(vocabulary: Vocabulary) -> Vocabulary:
    return Vocabulary((*vocabulary.tokens, *MARKS))


def with_scratchpads(batch: Batch, problem: Problem, every: int) -> Batch:
    """For training. The values of a scratchpad count as answers, and there are no dense labels."""
    opening, closing = problem.vocabulary.ids(MARKS)
    states, ends = batch.states[:, every - 1 :: every], batch.statement_ends[:, every - 1 :: every]
    # Every scratchpad with room for all registers, and with -1 in the places that it leaves out.
    pads = np.full((*ends.shape, 2 * problem.registers + 2), -1)
    pads[..., 0], pads[..., -1] = opening, closing
    pads[..., 1:-1:2] = np.where(states >= 0, problem.register_tokens, -1)
    pads[..., 2:-1:2] = np.where(states >= 0, problem.value_tokens[states], -1)
    is_kept = (pads >= 0) & (ends >= 0)[..., None]
    is_value = np.zeros_like(is_kept)
    is_value[..., 2:-1:2] = True

    added = is_kept.sum((1, 2))
    padded = Batch.blank(len(added), (batch.lengths + added).max(), 0, problem.registers)
    padded.prompt_lengths[:], padded.lengths[:] = (
        batch.prompt_lengths + added,
        batch.lengths + added,
    )
    for row, (old, new) in enumerate(zip(batch.lengths, padded.lengths, strict=True)):
        kept = is_kept[row]
        places = np.repeat(ends[row] + 1, kept.sum(1))
        padded.tokens[row, :new] = np.insert(batch.tokens[row, :old], places, pads[row][kept])
        mask = batch.answer_mask[row, :old]
        padded.answer_mask[row, :new] = np.insert(mask, places, is_value[row][kept])
    return padded


def with_blanks(
    problem: Problem, every: int, seed: int, split: str, length: int, indices: range
) -> Iterator[Example]:
    """For evaluation. No value of a scratchpad is in an example."""
    for index in indices:
        example = make_example(problem, seed=seed, split=split, index=index, length=length)
        batch = training_batch(
            problem, seed=seed, split=split, step=0, indices=[index], length=length
        )
        padded = with_scratchpads(batch, problem, every)
        prompt = padded.tokens[0, : padded.prompt_lengths[0]].astype(np.int32)
        blanks = np.flatnonzero(padded.answer_mask[0, : len(prompt)])
        prompt[blanks] = PAD_ID
        yield dataclasses.replace(example, prompt=prompt, blanks=tuple(blanks.tolist()))


def lengthening(problem: Problem, every: int, length: int) -> float:
    """About how many times as long scratchpads make a program. An `every` of 0 means none."""
    if not every:
        return 1.0
    batch = training_batch(problem, seed=0, split="train", step=1, indices=range(32), length=length)
    return float(with_scratchpads(batch, problem, every).lengths.sum() / batch.lengths.sum())
