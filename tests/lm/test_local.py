"""`lm=hf` on real models."""

import dataclasses
import json

import pytest
import torch
import transformers

from statebench.commands.cli import main
from statebench.config.composing import compose
from statebench.config.targets import target_for
from statebench.evaluation.table import read_table
from statebench.lm.answerers import open_backend
from statebench.lm.answers import read_answer
from statebench.lm.backend import Reply
from statebench.lm.questions import text_cells, text_cells_of_file
from statebench.lm.scoring import predict
from statebench.lm.settings import lm_config
from tests.helpers import tiny_config
from tests.lm.test_wording import row

pytestmark = pytest.mark.download

GPT2, SMOL = "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"


def load(name, *overrides):
    settings = compose("eval_lm", ["lm=hf", f"lm.name={name}", "lm.segment_tokens=37", *overrides])
    return open_backend(lm_config(settings["lm"]), "cpu")


@pytest.fixture(scope="module")
def gpt2():
    return load(GPT2)


@pytest.fixture(scope="module")
def smol():
    return load(SMOL, "lm.max_tokens=12")


@pytest.fixture(scope="module")
def question():
    config = tiny_config(["eval.lengths=[8]"])
    return next(
        text_cells(target_for(config, ["level=r_trivial"]), config.eval)[0].examples(range(1))
    )


@torch.no_grad()
def one_pass(model, text, scored):
    """The log-probability of the last `scored` tokens of `text`."""
    tokens = torch.tensor(model.tokenizer.encode(text, add_special_tokens=False))
    logits = model.network.model(tokens[None]).logits[0, -scored - 1 : -1]
    return float(logits.log_softmax(-1).gather(-1, tokens[-scored:, None]).sum())


def greedy(model, text, count):
    tokens = torch.tensor([model.tokenizer.encode(text, add_special_tokens=False)])
    written = model.network.model.generate(tokens, do_sample=False, max_new_tokens=count)
    return model.tokenizer.decode(written[0, tokens.shape[1] :], skip_special_tokens=True)


def test_a_base_model_matches_one_plain_pass_and_plain_generation(gpt2, question):
    prediction = predict(gpt2, question)
    assert gpt2.network.mode == "segments"
    assert prediction.tokens == len(gpt2.tokenizer.encode(question.prefix))
    sizes = [len(gpt2.tokenizer.encode(f" {choice}")) for choice in question.choices]
    assert list(prediction.option_tokens) == sizes
    texts = [f"{question.prefix} {choice}" for choice in question.choices]
    expected = [one_pass(gpt2, *pair) for pair in zip(texts, sizes, strict=True)]
    assert prediction.option_log_probabilities == pytest.approx(expected, abs=2e-3)

    text = question.prefix
    for register, value in zip(question.registers, prediction.predicted, strict=True):
        text += f" {register} ?="
        assert greedy(gpt2, text, 1) == f" {value}"
        text += f" {value};"


def test_a_chat_model_matches_one_plain_pass_and_plain_generation(smol, question):
    prediction = predict(smol, question)
    text = smol.wrap(question.chat_prompt())
    assert smol.network.mode == "segments"
    assert text.endswith("<|im_start|>assistant\n")
    size = len(smol.tokenizer.encode(question.choices[0]))
    expected = one_pass(smol, text + question.choices[0], size)
    assert prediction.option_log_probabilities[0] == pytest.approx(expected, abs=2e-3)
    assert prediction.reply == greedy(smol, text, 12)
    assert (prediction.outcome, prediction.has("exact")) == ("cut_off", False)


def test_a_token_that_merges_across_the_end_of_the_prompt_is_scored(gpt2, question, monkeypatch):
    monkeypatch.setattr(gpt2, "chat", True)
    monkeypatch.setattr(gpt2.tokenizer, "chat_template", "{{ messages[0].content + '\\n\\n' }}")
    prediction = predict(gpt2, dataclasses.replace(question, format=None))
    # Two line breaks are one token at the end of a text, and two tokens before a word.
    assert prediction.tokens == len(gpt2.encode(question.prefix)) + 1
    size = 2 + len(gpt2.encode(question.choices[0]))
    assert prediction.option_tokens[0] == size
    expected = one_pass(gpt2, f"{question.prefix}\n\n{question.choices[0]}", size)
    assert prediction.option_log_probabilities[0] == pytest.approx(expected, abs=2e-3)


@pytest.fixture
def short_llama(gpt2, tmp_path):
    """A folder with a random model whose stated context is 128 tokens."""
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.LlamaConfig(
        vocab_size=len(gpt2.tokenizer), num_hidden_layers=1, max_position_embeddings=128, **sizes
    )
    transformers.LlamaForCausalLM(config).save_pretrained(tmp_path / "my model")
    gpt2.tokenizer.save_pretrained(tmp_path / "my model")
    return tmp_path / "my model"


def statuses(tmp_path, name, lengths, *overrides):
    settings = [f"lm.name={name}", f"eval.lengths={lengths}", "eval.samples=1", "plot.slices=false"]
    folder = tmp_path / f"scored{len(overrides)}"
    assert main(["eval", "lm=hf", f"run_dir={folder}", *settings, *overrides]) == 0
    return {row.length: row.status for row in read_table(folder / "eval" / "results.csv")}


def test_a_long_prompt_is_listed_unless_it_may_run_past(short_llama, tmp_path):
    listed = statuses(tmp_path, short_llama, [3, 64])
    assert listed[3] == "ok"
    assert "beyond the model's context of 128; lm.past_context=true" in listed[64]
    assert statuses(tmp_path, short_llama, [64], "lm.past_context=true") == {64: "ok"}
    assert json.loads((tmp_path / "scored1/eval/predictions.jsonl").read_text())["tokens"] > 64 * 4


def test_logits_that_are_not_finite_are_failures_and_not_wrong_answers(short_llama, question):
    model = load(short_llama, "lm.past_context=true")
    model.network.model.lm_head.weight.data[0] = torch.nan
    prediction = predict(model, question)
    assert prediction.outcome == "failed"
    assert not prediction.has("choice")


def test_learned_positions_cannot_be_run_past(tmp_path):
    assert "positions are learned" in statuses(tmp_path, GPT2, [512], "lm.past_context=true")[512]


def test_stored_results_need_no_weights(short_llama, tmp_path, monkeypatch):
    statuses(tmp_path, short_llama, [3])
    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", None)
    assert statuses(tmp_path, short_llama, [3]) == {3: "ok"}


def test_a_models_own_code_runs_only_when_asked_for(short_llama, tmp_path, capsys):
    mark = tmp_path / "ran"
    (short_llama / "own.py").write_text(f"open({str(mark)!r}, 'w')\n")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (short_llama / "config.json").write_text(json.dumps(config))
    assert main(["eval", "lm=hf", f"lm.name={short_llama}"]) == 2
    assert "lm.trust_remote_code=true" in capsys.readouterr().err
    assert not mark.exists()


def test_missing_weights_are_not_made_up(short_llama, tmp_path, capsys):
    config = json.loads((short_llama / "config.json").read_text())
    (short_llama / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 2}))
    settings = [f"lm.name={short_llama}", f"run_dir={tmp_path / 'run'}", "eval.lengths=[3]"]
    assert main(["eval", "lm=hf", *settings]) == 2
    assert "has no weights for model.layers.1" in capsys.readouterr().err


@pytest.mark.parametrize("tags", [("<think>", "</think>"), ("[THINK]", "[/THINK]")])
def test_reasoning_between_special_tokens_is_not_the_answer(tags, question):
    model = load(SMOL)
    model.tokenizer.add_special_tokens({"additional_special_tokens": list(tags)})
    reply = model._text(model.encode(f"{tags[0]}a = 1, b = 2{tags[1]}a = 3"))
    assert read_answer(reply, ["a", "b"], question.format) == ("3", None)


def test_a_base_model_fills_in_a_rows_own_wording(gpt2, tmp_path, monkeypatch):
    (tmp_path / "rows.jsonl").write_text(json.dumps(row("rooms")))
    question = next(text_cells_of_file(tmp_path / "rows.jsonl")[0].examples(range(1)))
    written, asked = iter([" hall. Bo", " Sun Room.", " loft now!"]), []

    def decode(reader, prompt, limit, is_enough):
        asked.append(gpt2.tokenizer.decode(prompt))
        text = next(written)
        assert is_enough(text) and not is_enough(" sun")
        return Reply("complete", text)

    monkeypatch.setattr(gpt2, "decode", decode)
    assert predict(gpt2, question).predicted == ("hall", "sun room", "loft")
    said = "Ann waits in the hall. Bo waits in the sun room. Cy waits in the"
    assert asked[-1] == f"{question.prefix} {said}"


@pytest.mark.parametrize("task", ["task=group", "task=growing"])
def test_a_base_model_answers_the_other_families(gpt2, task):
    config = tiny_config([task, "eval.lengths=[4]"])
    question = next(text_cells(target_for(config, []), config.eval)[0].examples(range(1)))
    answered = predict(gpt2, question)
    assert len(answered.option_log_probabilities) == 5
    assert all(f"{name} ?= " in answered.reply for name in question.registers)
