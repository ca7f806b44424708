"""A model that writes out the state, and reads it back."""

import numpy as np
import pytest
import torch

from statebench.commands.cli import main
from statebench.evaluation.cells import examples_of
from statebench.evaluation.scorer import _read_prompts
from statebench.evaluation.table import read_table
from statebench.runs.weights import build_model
from statebench.tasks import PAD_ID, training_batch
from statebench.tasks.scratchpad import with_scratchpads
from tests.helpers import QUICK_EVAL, quick, tiny_config, train

PAD = ["train.supervision=scratchpad", "train.scratchpad_every=3"]


def test_each_scratchpad_holds_what_a_plain_interpreter_does():
    problem = tiny_config([*PAD, "task=paper"]).problem()
    plain = training_batch(problem, seed=0, split="train", step=1, indices=range(12), length=16)
    batch = with_scratchpads(plain, problem, 3)
    for row, size in enumerate(batch.prompt_lengths):
        words = [problem.vocabulary.tokens[each] for each in batch.tokens[row, :size]]
        held, statements, values, at = {}, 0, [], 0
        while at < size:
            if words[at] == "<state>":
                end = words.index("</state>", at)
                assert (
                    dict(zip(words[at + 1 : end : 2], words[at + 2 : end : 2], strict=True)) == held
                )
                assert statements % 3 == 0
                values += range(at + 2, end, 2)
                at = end
            elif words[at] == "<-":
                held[words[at - 1]] = held.get(words[at + 1], words[at + 1])
                statements += 1
            at += 1
        assert words.count("<state>") == statements // 3
        assert np.flatnonzero(batch.answer_mask[row, :size]).tolist() == values
        query = plain.tokens[row, plain.prompt_lengths[row] : plain.lengths[row]]
        assert batch.tokens[row, size : batch.lengths[row]].tolist() == query.tolist()


@pytest.mark.parametrize("task", ["small", "group", "flip_flop"])
@pytest.mark.parametrize("segment", [3, 2048])
@torch.no_grad()
def test_the_model_reads_back_its_own_tokens_and_never_a_gold_one(task, segment):
    config = tiny_config([*PAD, f"task={task}"])
    problem = config.problem()
    model = build_model(config.model, problem.vocabulary).eval()
    (example,) = examples_of(problem, 3, 0, "test", 9)(range(1))
    blanks = list(example.blanks)
    assert len(blanks) >= 3 and set(example.prompt[blanks]) == {PAD_ID}

    prompt = torch.as_tensor(example.prompt.copy())[None]
    state = _read_prompts(model, prompt, blanks, segment)
    whole = model(prompt.long())[0]
    assert whole[0, np.array(blanks) - 1].argmax(-1).tolist() == prompt[0, blanks].tolist()
    last = model(prompt[:, -1:].long(), state)[0]
    torch.testing.assert_close(last, whole[:, -1:], atol=1e-4, rtol=1e-3)


def test_results_count_the_tokens_and_are_outside_the_protocol(tmp_path, capsys, unrendered):
    keys = ["task=flip_flop", "train.evaluate=true", "train.validation_samples=2", *QUICK_EVAL]
    run = train(tmp_path, *PAD, *keys, "eval.scratchpad_budget=5")
    rows = {row.length: row for row in read_table(run.evaluation / "results.csv")}
    assert rows[8].generated_tokens == 2 and "outside_protocol=true" in rows[8].variant
    assert "generate 10 tokens; eval.scratchpad_budget=5" in rows[32].status
    assert main(["table", f"table={tmp_path}"]) == 0
    printed = capsys.readouterr().out
    assert "2 tokens generated\n" in printed and "scratchpad, which is outside the" in printed
    for command in ("positions", "probe", "inspect"):
        assert main([command, f"run={tmp_path}"]) == 2
        assert "programs with no scratchpad" in capsys.readouterr().err


def test_it_trains_on_the_ladder_and_in_windows(tmp_path):
    run = train(tmp_path, *PAD, "train.schedule=ladder", "train.window=400")
    assert run.metrics()[-1]["tokens"] % 400 == 0


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ([*PAD, "task=growing"], "needs a fixed set of registers"),
        ([*PAD, "task=recall"], "needs dense labels"),
        ([*PAD, "level=[aperiodic,general]"], "takes one task, level and format"),
        ([*PAD, "train.window=150"], "train.window=150 is too small"),
        ([PAD[0], "train.scratchpad_every=99"], "no scratchpad would be trained"),
        (PAD[1:], "no effect without train.supervision=scratchpad"),
    ],
)
def test_impossible_settings_are_refused(overrides, cause, tmp_path, capsys):
    assert main(["train", *quick(f"run_dir={tmp_path}", *overrides)]) == 2
    assert cause in capsys.readouterr().err
