"""The streaming scorer, against the plainest way to compute the same thing."""

import numpy as np
import pytest
import torch

from statebench.config.grids import run_config
from statebench.evaluation.cells import generate
from statebench.evaluation.scorer import predict
from statebench.runs.weights import build_model


@pytest.fixture(scope="module", params=["gdn_neg", "hybrid_neg", "transformer_rope"])
def setting(request):
    config = run_config([f"model={request.param}", "task=paper", "level=soluble"])
    problem = config.problem()
    examples = list(generate(problem, 0, "test", 8, range(14)))
    assert len({len(example.prompt) for example in examples}) > 3
    return build_model(config.model, problem.vocabulary), problem.vocabulary, examples


def predictions(model, vocabulary, examples, segment_tokens=2048):
    found = predict(model, vocabulary, examples, segment_tokens)
    return sorted(found, key=lambda prediction: prediction.index)


@torch.no_grad()
def logits_of(model, *parts):
    return model(torch.as_tensor(np.concatenate(parts)).long()[None])[0][0]


def test_decoding_is_greedy_and_sees_no_gold_answer(setting):
    model, vocabulary, examples = setting
    for example, prediction in zip(examples[:5], predictions(*setting), strict=False):
        answer = example.answer.copy()
        for slot in example.slots:
            answer[slot] = logits_of(model, example.prompt, answer[:slot])[-1].argmax()
        assert prediction.predicted == tuple(vocabulary.tokens[t] for t in answer[example.slots])
        assert prediction.tokens == len(example.prompt)


def test_choice_takes_the_highest_mean_log_probability(setting):
    model, _, examples = setting
    expected = []
    for example in examples:
        means = []
        for option in example.options:
            logits = logits_of(model, example.prompt, option)[len(example.prompt) - 1 : -1]
            means.append(logits.log_softmax(-1)[range(len(option)), option.tolist()].mean())
        expected.append(float(np.argmax(means) == example.correct_option))
    assert [prediction.choice for prediction in predictions(*setting)] == expected
    assert set(expected) == {0.0, 1.0}


def test_scores_do_not_depend_on_segments_or_neighbours(setting):
    model, vocabulary, examples = setting
    alone = [predictions(model, vocabulary, [example], 37)[0] for example in examples]
    assert alone == predictions(*setting)


def test_non_finite_logits_are_wrong_answers(setting):
    model, vocabulary, examples = setting
    broken = build_model(model.config, vocabulary)
    broken.head.weight.data[3] = torch.nan
    (prediction,) = predictions(broken, vocabulary, examples[:1])
    assert set(prediction.predicted) == {None}
    assert prediction.choice == 0
