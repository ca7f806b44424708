import pytest

from statebench.tasks import training_batch
from statebench.training.labels import label
from tests.helpers import tiny_config


@pytest.fixture(scope="module")
def problem():
    return tiny_config(["level=aperiodic", "task.variables=[2,3]"]).problem()


@pytest.fixture(scope="module")
def batch(problem):
    batch = training_batch(problem, seed=0, split="train", step=1, indices=range(6), length=8)
    assert len(set(batch.lengths)) == 2, "some rows must be padded"
    return batch


def terms(problem, batch, supervision):
    """For each term: the words up to each labelled position, and its label."""
    labelled = label(batch, supervision)
    assert labelled.tokens.tolist() == batch.tokens.tolist()
    words = [problem.vocabulary.tokens[token] for token in labelled.tokens.flatten()]
    stretches = labelled.positions.split([len(each) for each in labelled.targets.values()])
    return {
        term: [(words[max(at - 3, 0) : at + 2], y) for at, y in zip(where, labels, strict=True)]
        for (term, labels), where in zip(labelled.targets.items(), stretches, strict=True)
    }


def test_answers_are_predicted_at_the_query_mark(problem, batch):
    answers = terms(problem, batch, "answer")["answer"]
    assert len(answers) == problem.vocabulary.decode(batch.tokens.flatten()).count("?=")
    for (*_, mark, following), target in answers:
        assert (mark, following) == ("?=", problem.vocabulary.tokens[target])


def test_answer_supervision_covers_the_query_and_no_more(batch):
    counts = label(batch, "answer").counts
    assert counts["answer"] + counts["syntax"] == sum(batch.lengths - batch.prompt_lengths - 1)


def test_written_labels_repeat_the_constant(problem, batch):
    for (_, arrow, value, end, _), target in terms(problem, batch, "written")["written"]:
        assert (arrow, end, value) == ("<-", ";", problem.vocabulary.tokens[target])


def test_state_labels_hold_the_register_just_written(problem, batch):
    for (name, _, value, _, _), state in terms(problem, batch, "state")["state"]:
        assert state[{"a": 0, "b": 1, "c": 2, "TMP": 3}[name]] == int(value)


def test_all_predicts_every_next_token_but_no_padding(problem, batch):
    everything = terms(problem, batch, "all")["all"]
    assert len(everything) == sum(batch.lengths - 1)
    assert all(words[-1] == problem.vocabulary.tokens[target] for words, target in everything)
