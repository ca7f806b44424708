"""Running a model over test programs, segment by segment.

The model reads the prompt once. From that one state it decodes the query greedily, seeing only
its own earlier answers, and then scores each option.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np
import torch
from torch import Tensor

from statebench.evaluation.metrics import Prediction, choice_credit
from statebench.models.backbone import Backbone, State
from statebench.runtime.workers import MOST_WORKERS, Workers, suits_workers
from statebench.runtime.world import World
from statebench.tasks import Example, Vocabulary

#: Programs wait for others of their shape until this many segments' worth of tokens are held.
WAITING_SEGMENTS = 128
#: A batch holds programs worth this many segments, which bounds an attention cache.
BATCH_SEGMENTS = 16
#: A worker takes longer to start than fewer tokens take to read.
WORKER_TOKENS = 16_384

#: The examples with the given indices.
Examples = Callable[[range], Iterable[Example]]


def predict_shared(
    model: Backbone,
    vocabulary: Vocabulary,
    examples: Examples,
    count: int,
    segment_tokens: int,
    world: World,
) -> list[Prediction]:
    """Predictions for `count` examples, in order, with the work shared among the processes."""
    shares = 0
    if suits_workers(world, model.parameter_count()):
        tokens = count * sum(len(each.prompt) for each in examples(range(min(1, count))))
        shares = max(1, min(world.cores, count, tokens // WORKER_TOKENS, MOST_WORKERS))

    def work(_: None, share: int) -> list[Prediction]:
        ours = []
        shard = examples(range(world.rank + share, count, shares or world.size))
        for prediction in predict(model, vocabulary, shard, segment_tokens):
            ours.append(prediction)
            if world.stop.signal_number:
                break
        world.raise_if_stopped()
        return ours

    if shares:
        with closing(Workers(work, shares)) as workers:
            found = workers.run(None)
    else:
        found = world.gather(work(None, 0))
    everyone = [prediction for theirs in found for prediction in theirs]
    return sorted(everyone, key=lambda prediction: prediction.index)


def predict(
    model: Backbone, vocabulary: Vocabulary, examples: Iterable[Example], segment_tokens: int
) -> Iterator[Prediction]:
    """One prediction an example, in no fixed order."""
    was_training = model.training
    model.eval()
    try:
        for batch in _batches(examples, segment_tokens):
            yield from _predict_batch(model, vocabulary, batch, segment_tokens)
    finally:
        model.train(was_training)


def _batches(examples: Iterable[Example], segment_tokens: int) -> Iterator[list[Example]]:
    """Only examples of one shape share a batch, so that no padding ever enters a state."""
    waiting: dict[object, list[Example]] = defaultdict(list)
    held = 0
    for example in examples:
        size = len(example.prompt)
        shape = (size, example.options.shape, example.slots.tobytes(), example.blanks)
        waiting[shape].append(example)
        held += size
        if (len(waiting[shape]) + 1) * size > BATCH_SEGMENTS * segment_tokens:
            held -= len(waiting[shape]) * size
            yield waiting.pop(shape)
        if held > WAITING_SEGMENTS * segment_tokens:
            yield from waiting.values()
            waiting, held = defaultdict(list), 0
    yield from waiting.values()


@torch.no_grad()
def _predict_batch(
    model: Backbone, vocabulary: Vocabulary, batch: Sequence[Example], segment_tokens: int
) -> list[Prediction]:
    def stacked(field: str) -> Tensor:
        return torch.as_tensor(np.stack([getattr(example, field) for example in batch]))

    prompts, slots = stacked("prompt"), batch[0].slots.tolist()
    state = _read_prompts(model, prompts, batch[0].blanks, segment_tokens)

    def after_prompt(query: Tensor) -> Tensor:
        return torch.cat([prompts[:, -1:], query], dim=1).to(model.device, torch.long)

    decoded = decode(model, state, after_prompt(stacked("answer")), slots)
    options = stacked("options").unbind(dim=1)
    scores = torch.stack([_mean_log_probability(model, state, after_prompt(o)) for o in options], 1)
    return [
        dataclasses.replace(
            Prediction.unanswered(example, vocabulary),
            tokens=prompts.shape[1],
            generated=len(example.blanks),
            predicted=tuple(None if token < 0 else vocabulary.tokens[token] for token in tokens),
            choice=choice_credit(option_scores, example.correct_option),
        )
        for example, tokens, option_scores in zip(
            batch, decoded.tolist(), scores.tolist(), strict=True
        )
    ]


def _read_prompts(
    model: Backbone, prompts: Tensor, blanks: Sequence[int], segment_tokens: int
) -> State | None:
    """The state before the last token, which is read with the query because its logits are scored.

    The model's greedy tokens are written into the `blanks` of `prompts`, and it reads them back.
    """
    state, start, size = None, 0, max(1, segment_tokens // len(prompts))
    for end in [*blanks, prompts.shape[1] - 1]:
        for at in range(start, end, size):
            segment = prompts[:, at : min(at + size, end)].to(model.device, torch.long)
            if at + size < end or end == prompts.shape[1] - 1:
                state = model.absorb(segment, state)
            else:
                logits, state = model(segment, state)
                prompts[:, end] = logits[:, -1].argmax(dim=-1).cpu()
        start = end
    return state


def decode(model: Backbone, state: State | None, query: Tensor, slots: list[int]) -> Tensor:
    """The greedy token for each slot, or -1 where the logits are not finite.

    `query` is the prompt's last token and the gold query. Its wording is given to the model, and
    each of its values is replaced by the model's own before it is read.
    """
    decoded, start = {}, 0
    for slot in sorted(slots):
        logits, state = model(query[:, start : slot + 1], state)
        start = slot + 1
        query[:, start] = logits[:, -1].argmax(dim=-1)
        decoded[slot] = query[:, start].where(logits[:, -1].isfinite().all(dim=-1), -1)
    return torch.stack([decoded[slot] for slot in slots], dim=1)


def _mean_log_probability(model: Backbone, state: State | None, tokens: Tensor) -> Tensor:
    """Of `tokens[:, 1:]`, for each row."""
    logits, _ = model(tokens[:, :-1], state)
    chosen: Tensor = logits.double().log_softmax(dim=-1).gather(-1, tokens[:, 1:, None])
    return chosen.mean(dim=(1, 2))
