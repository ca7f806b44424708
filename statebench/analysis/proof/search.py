"""Looking among a task's validation programs for one on which a model errs."""

from typing import NamedTuple

import torch

from statebench.evaluation.metrics import Prediction
from statebench.evaluation.scorer import predict
from statebench.models.backbone import Backbone
from statebench.tasks import Example, Problem, make_example, training_batch

BATCH_TOKENS = 16384
#: Short programs keep a rare statement's error until the answer. In long ones, small errors add up.
LENGTHS = (3, 8, 32, 3, 8, 256, 2048)


class Counterexample(NamedTuple):
    example: Example
    prediction: Prediction


def find_error(model: Backbone, problem: Problem, tokens: int) -> Counterexample | None:
    """Reads about `tokens` tokens of seed 0, in batches. The evaluator confirms what they show."""
    is_quadratic = any(mixer.quadratic for mixer in model.mixers)
    lengths = LENGTHS[:-1] if is_quadratic else LENGTHS
    drawn = dict.fromkeys(lengths, 0)
    for turn in range(-(-tokens // BATCH_TOKENS)):
        length = lengths[turn % len(lengths)]
        count = max(1, BATCH_TOKENS // problem.tokens_per_program(length))
        indices = range(drawn[length], drawn[length] + count)
        drawn[length] += count
        for index in _suspects(model, problem, length, indices):
            example = make_example(problem, seed=0, split="validation", index=index, length=length)
            (prediction,) = predict(model, problem.vocabulary, [example], BATCH_TOKENS)
            if prediction.predicted != prediction.gold:
                return Counterexample(example, prediction)
    return None


@torch.no_grad()
def _suspects(model: Backbone, problem: Problem, length: int, indices: range) -> list[int]:
    batch = training_batch(
        problem, seed=0, split="validation", step=0, indices=indices, length=length
    )
    tokens = torch.as_tensor(batch.tokens, device=model.device).long()
    answers = torch.as_tensor(batch.answer_mask, device=model.device).flatten().nonzero()[:, 0]
    features, _ = model.features(tokens, pick=answers - 1)
    wrong = answers[model.head(features).argmax(dim=-1) != tokens.flatten()[answers]]
    return [indices[row] for row in (wrong // tokens.shape[1]).unique().tolist()]
