"""Modular arithmetic, recall and the flip-flop, each against a plain interpreter."""

from statistics import fmean

import pytest

from statebench.commands.cli import main
from statebench.config.settings import Target
from statebench.evaluation.cells import cells_for
from statebench.evaluation.shortcuts import floors_on
from statebench.evaluation.store import Generator
from statebench.tasks import TaskError, make_example, training_batch
from tests.helpers import tiny_config, train


def examples(*overrides, lengths=(1, 2, 7, 60)):
    problem = tiny_config(overrides).problem()
    for length in lengths:
        for index in range(15):
            example = make_example(problem, seed=0, split="test", index=index, length=length)
            prompt, query = (
                [problem.vocabulary.tokens[t] for t in x] for x in (example.prompt, example.answer)
            )
            batch = training_batch(
                problem, seed=0, split="test", step=0, indices=[index], length=length
            )
            trace = dict(
                zip(batch.statement_ends[0].tolist(), batch.states[0, :, 0].tolist(), strict=True)
            )
            yield length, prompt, dict(zip(query[::4], query[2::4], strict=True)), trace


@pytest.mark.parametrize("brackets", [False, True])
def test_modular_arithmetic_is_pythons(brackets):
    for length, prompt, answer, trace in examples("task=modular", f"task.brackets={brackets}"):
        assert sum(map(str.isdigit, prompt)) == length
        assert prompt.count("(") == (length - 1) * brackets
        assert answer == {"value": str(eval(" ".join(prompt)) % 5)}
        for end, value in trace.items():
            start = end if brackets else 0
            while prompt[start : end + 1].count("(") < prompt[start : end + 1].count(")"):
                start -= 1
            assert eval(" ".join(prompt[start : end + 1])) % 5 == value


def test_recall_asks_for_distinct_keys_that_came_once():
    for length, prompt, answer, _ in examples("task=recall", lengths=(1, 7, 256)):
        pairs = dict(zip(prompt[::2], prompt[1::2], strict=True))
        assert len(pairs) == length and len(answer) == min(length, 16)
        assert answer.items() <= pairs.items()


def test_the_flip_flop_holds_the_last_bit_written():
    kinds = []
    for length, prompt, answer, trace in examples("task=flip_flop"):
        stored = None
        for step, (kind, bit) in enumerate(zip(prompt[::2], prompt[1::2], strict=True)):
            stored = bit if kind == "w" else stored
            assert trace[2 * step + 1] == int(stored) and (kind != "r" or bit == stored)
        assert answer == {"bit": stored} and len(prompt) == 2 * length
        kinds += prompt[2::2]
    assert kinds.count("i") / len(kinds) == pytest.approx(0.8, abs=0.04)


def test_recall_is_scored_up_to_its_keys_unless_more_is_asked(tmp_path, capsys, unrendered):
    keys = ["task=recall", "task.keys=20"]
    assert tiny_config(keys).eval.lengths == (8, 16)
    with pytest.raises(TaskError, match="20"):
        tiny_config(keys).problem().check_length(21)
    train(tmp_path, *keys)
    assert main(["eval", f"run={tmp_path}", "eval.samples=2"]) == 0
    assert main(["eval", f"run={tmp_path}", "eval.lengths=[32]"]) == 2
    assert "eval.lengths" in capsys.readouterr().err


def test_recall_does_not_shorten_the_rest_of_a_mixture():
    config = tiny_config(["task=[small,recall]", "train.supervision=answer"])
    cells = cells_for(config, config.problem().vocabulary, Target.all_of(config), config.eval)
    assert {cell.task: cell.length for cell in cells} == {"small": 64_000, "recall": 256}


def test_always_answering_zero_is_the_floor_of_modular_arithmetic():
    keys = ("task=modular", "task.brackets=true")
    zeros = [answer["value"] == "0" for _, _, answer, _ in examples(*keys, lengths=[20])]
    floors = floors_on(Generator(tiny_config(keys).task, 0, "test"), "modular", 20, len(zeros))
    assert (
        floors["all", "exact"] == floors["all", "choice"] == pytest.approx(fmean(zeros), abs=1e-6)
    )
