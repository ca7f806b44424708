"""A slot model set by formula is the yardstick, since we know what each of its weights does."""

import json
import math

import numpy as np
import pytest
import torch

from statebench.analysis.inspection.transitions import record_transitions
from statebench.analysis.proof import Undecided
from statebench.analysis.proof.lines import NOTHING, line_kinds
from statebench.analysis.proof.search import find_error
from statebench.analysis.proof.verdict import prove
from statebench.commands.cli import main
from statebench.runs.weights import build_model, checksum, load_run, save_tensors
from statebench.tasks import make_example, training_batch
from tests.helpers import tiny_config, train

SMALL = ["experiment=slots", "seed=0", "task.variables=[3,5]", "task.values=20"]
SMALL += [f"model.mixers.slots.{each}" for each in ("slots=8", "angles=4", "steps=20")]
LEVELS = ["r_trivial", "aperiodic", "soluble", "general"]
# Columns of the embedding. The first eight are left to the cosines and sines.
NUMBER, IS_VALUE, IS_NAME, ARROW, GUARDED, PLUS, PADDING, FIRST_SLOT = range(8, 16)


@torch.no_grad()
def set_by_formula(model, problem):
    for parameter in model.parameters():
        parameter.zero_()
    mixer, book, embedding = model.mixers[0], problem.phrasebook, model.embedding.weight
    model.blocks[0].before_mixer.weight.fill_(1)
    model.before_head.weight.fill_(1)
    frequencies = math.tau / 20 * torch.tensor([1.0, 3, 5, 8])
    for value, token in enumerate(book.values):
        embedding[token, [NUMBER, IS_VALUE]] = torch.tensor([value / 20, 1])
        turned = value * frequencies
        model.head.weight[token, :8] = torch.cat([turned.cos(), turned.sin()])
    for slot, token in enumerate(book.registers):
        embedding[token, [IS_NAME, FIRST_SLOT + slot]] = 1
    for column, word in ((ARROW, "<-"), (GUARDED, "?<-"), (PLUS, "+")):
        embedding[problem.vocabulary.ids([word])[0], column] = 1
    embedding[:, PADDING] = (64 - embedding.square().sum(1)).sqrt()  # so the norm changes nothing

    mixer.address.weight[:, FIRST_SLOT : FIRST_SLOT + 8] = torch.eye(8)
    mixer.operand.weight[:, NUMBER] = 20 * frequencies
    taps = [[0, 0, 1, 0], [0, 1, 0, 2], [0, 1, 0, 0], [0, 0, 0, 1.0]]
    mixer.taps[..., 0, 0] = torch.tensor(taps)
    # Five flags: this token is a value, or a name; the one before is <-, ?<- or +.
    mixer.gate_input.weight[:5, IS_VALUE:PADDING] = 10 * torch.eye(5)
    mixer.gate_taps[-1, :2] = mixer.gate_taps[-2, 2:5] = 1
    gates = [[1, 1, 1, 1, 1], [0, 1, 0, 0, 1], [1, 0, 0, 0, 0], [0, 0, 0, 1, 0.0]]
    mixer.gates.weight[:, :5] = torch.tensor(gates)
    mixer.gates.bias[:] = torch.tensor([-15, -5, -5, -5.0])
    mixer.output.weight[:8] = torch.eye(8)
    return model.eval()


def solver(level, *overrides):
    config = tiny_config([*SMALL, f"level={level}", *overrides])
    problem = config.problem()
    return set_by_formula(build_model(config.model, problem.vocabulary), problem), problem


def nudge(model, problem, word, column, by):
    model.embedding.weight.data[problem.vocabulary.ids([word])[0], column] += by


@pytest.mark.parametrize("level", LEVELS)
def test_a_right_model_is_proved_and_has_no_error(level):
    model, problem = solver(level)
    proof = prove(model, problem)
    assert proof.slots == {0: {"a": 0, "b": 1, "c": 2, "d": 3, "e": 4, "TMP": 5}}
    nearest = max(sum(math.cos(math.tau * f * n / 20) for f in (1, 3, 5, 8)) for n in range(1, 20))
    assert proof.margin == pytest.approx(4 - nearest, abs=1e-4)
    assert find_error(model, problem, 100_000) is None


@pytest.mark.parametrize(
    ("level", "word", "column", "by", "reason"),
    [
        ("general", "e", FIRST_SLOT + 1, 1.5, "b and e share slot 1"),
        ("general", "e", IS_NAME, -0.7, "<- e;"),  # only a copy from e is skipped
        ("general", "17", IS_VALUE, -0.7, "<- 17;"),
        ("general", "17", FIRST_SLOT, 0.5, None),
        ("aperiodic", "17", NUMBER, 0.05, "leads by -"),
        ("r_trivial", "?<-", GUARDED, -0.45, None),
        ("r_trivial", "17", IS_VALUE, -0.7, "17;"),
        ("soluble", "17", NUMBER, 0.008, "leads by -"),  # one angle drifts, which shows only late
        ("soluble", "+", PLUS, -0.7, "leads by -"),
    ],
)
def test_one_changed_weight_is_proved_only_if_it_is_harmless(level, word, column, by, reason):
    model, problem = solver(level)
    nudge(model, problem, word, column, by)
    error = find_error(model, problem, 120_000)
    if reason is None:
        assert error is None
        assert prove(model, problem).margin > 0
    else:
        assert error.prediction.predicted != error.prediction.gold
        with pytest.raises(Undecided, match=reason):
            prove(model, problem)


@pytest.mark.parametrize("level", LEVELS)
def test_no_model_that_errs_is_proved(level):
    random, verdicts = torch.Generator().manual_seed(0), set()
    for trial in range(10):
        model, problem = solver(level)
        for parameter in model.parameters():
            parameter.data += 0.0005 * 1.8**trial * torch.randn(parameter.shape, generator=random)
        try:
            prove(model, problem)
        except Undecided:
            verdicts.add("undecided")
        else:
            verdicts.add("proved")
            assert find_error(model, problem, 100_000) is None
    assert verdicts == {"proved", "undecided"}


def test_a_decision_that_rounding_could_turn_is_not_trusted():
    model, problem = solver("general")
    model.mixers[0].gates.bias.data[0] = -19.98
    assert find_error(model, problem, 30_000) is None
    with pytest.raises(Undecided, match="may do the wrong thing"):
        prove(model, problem)


@pytest.mark.parametrize(
    ("slot", "runner_up", "is_harmless"),
    [(0, None, True), (3, None, False), (0, 6, True), (6, 3, False)],
)
def test_an_answer_may_disturb_only_registers_that_were_asked_for(slot, runner_up, is_harmless):
    model, problem = solver("general")
    mixer = model.mixers[0]
    # After "c ?= 7", the semicolon writes, to the slot that "?=" names.
    is_asking = FIRST_SLOT + 8
    nudge(model, problem, "?=", is_asking, 1)
    mixer.address.weight.data[slot, is_asking] = 0.3
    if runner_up:  # so close that rounding could pick it
        mixer.address.weight.data[runner_up, is_asking] = 0.299
    for channel, column, tap, weight in ((5, FIRST_SLOT + 2, 0, 0.3), (6, is_asking, 1, 1.4)):
        mixer.gate_input.weight.data[channel, column] = 10
        mixer.gate_taps.data[tap, channel] = 1
        mixer.gates.weight.data[0, channel] = weight
    assert (find_error(model, problem, 30_000) is None) == (slot != 3)
    if is_harmless:
        assert prove(model, problem).margin > 0
    else:
        with pytest.raises(Undecided, match=r"c \?= "):
            prove(model, problem)


@pytest.mark.parametrize("is_answered", [True, False])
def test_a_gate_on_the_slot_that_is_asked_for_may_be_open_only_after_the_answer(is_answered):
    model, problem = solver("general")
    mixer = model.mixers[0]
    # In "; c ?= 7;" the last semicolon, or else "?=", is on the verge of erasing c.
    is_asking, names_c = FIRST_SLOT + 8, FIRST_SLOT + 9
    nudge(model, problem, "?=", is_asking, 1)
    nudge(model, problem, "?=" if is_answered else ";", names_c, 1)
    embedding = model.embedding.weight.data
    embedding[:, PADDING] = (embedding[:, PADDING] ** 2 + 64 - embedding.square().sum(1)).sqrt()
    mixer.address.weight.data[2, names_c] = 0.3
    first_tap = 0 if is_answered else 2
    for tap, column in enumerate((FIRST_SLOT + 2, is_asking)):
        mixer.gate_input.weight.data[5 + tap, column] = 10
        mixer.gate_taps.data[first_tap + tap, 5 + tap] = 1
        mixer.gates.weight.data[0, 5 + tap] = 0.75
    if is_answered:
        assert prove(model, problem).margin > 0
    else:
        with pytest.raises(Undecided, match=r"c \?= "):
            prove(model, problem)
    mixer.gates.bias.data[0] += 0.5  # the gate turns
    assert (find_error(model, problem, 30_000) is None) == is_answered


@pytest.mark.parametrize("level", ["aperiodic", "r_trivial"])
def test_the_first_token_may_write_to_an_unset_register_unless_the_first_write_wins(level):
    model, problem = solver(level)
    model.mixers[0].start.data[[ARROW, FIRST_SLOT + 1]] = 1
    if level == "aperiodic":
        assert find_error(model, problem, 30_000) is None
        assert prove(model, problem).margin > 0
    else:
        assert find_error(model, problem, 30_000)
        with pytest.raises(Undecided, match="after ''"):
            prove(model, problem)


@pytest.mark.parametrize("window", [2, 4, 6])
@pytest.mark.parametrize("level", LEVELS)
def test_every_line_of_a_real_program_is_listed_with_its_context(level, window):
    settings = ["task.variables=[2,3]", "task.values=4", "task.filler_shares=[0,0.5]"]
    problem = tiny_config(["task=strict", f"level={level}", *settings]).problem()
    kinds = line_kinds(problem, window)
    listed = {
        (*kind.contexts[context], *kind.tokens[line])
        for kind in kinds
        for context, line in np.argwhere(kind.is_possible | np.zeros((len(kind.contexts), 1), bool))
    }
    lines = {tuple(line) for kind in kinds for line in kind.tokens}
    for index in range(40):
        example = make_example(problem, seed=0, split="test", index=index, length=3 + index % 8)
        text, start = (*[NOTHING] * (window - 1), *example.prompt, *example.answer), window - 1
        while start < len(text):
            end = next(end for end in range(start, len(text) + 1) if text[start:end] in lines)
            assert text[start - window + 1 : end] in listed
            start = end


def test_the_bias_is_part_of_the_proof():
    model, problem = solver("general")
    model.mixers[0].output.bias.data[0] = 3
    assert find_error(model, problem, 30_000)
    with pytest.raises(Undecided, match="leads by -"):
        prove(model, problem)


def test_filler_is_covered_if_the_task_has_it():
    assert prove(*solver("general", "task.filler_shares=[0.5]")).margin > 0
    model, problem = solver("general", "task.filler_shares=[0.5]", "task.filler_difficulty=hard")
    with pytest.raises(Undecided, match="do not run"):
        prove(model, problem)
    assert find_error(model, problem, 1)


def test_weights_that_are_not_finite_prove_nothing():
    for name in ("head.weight", "embedding.weight", "blocks.0.mixer.gates.weight"):
        model, problem = solver("general")
        model.get_parameter(name).data[:, 0] = math.nan
        with pytest.raises(Undecided):
            prove(model, problem)


@pytest.mark.usefixtures("unrendered")
def test_the_command_certifies_these_weights_or_shows_an_error(tmp_path, capsys):
    folder = train(tmp_path, *SMALL, "level=general", "task.filler_shares=[0.5]")
    assert main(["prove", f"run={tmp_path}"]) == 1
    shown, program = capsys.readouterr().out, (tmp_path / "counterexample.txt").read_text()
    assert f"wrong: on validation program 0 of length 3 and seed 0\n{program}" in shown
    assert "// ...\n" in program  # a comment ends with its line
    assert main(["prove", f"run={tmp_path}", "search=0"]) == 1
    assert capsys.readouterr().out.startswith("undecided: ")
    assert not (tmp_path / "certificate.json").exists()

    model, _, config = load_run(tmp_path)
    save_tensors(folder.weights_file, set_by_formula(model, config.problem()).state_dict())
    assert main(["prove", f"run={tmp_path}"]) == 0
    certificate = json.loads((tmp_path / "certificate.json").read_text())
    assert certificate["weights_sha256"] == checksum(model.state_dict())
    assert (certificate["level"], certificate["task"]["values"]) == ("general", 20)

    assert main(["inspect", f"run={tmp_path}", "length=32", "samples=1", "probes=2"]) == 0
    assert "the learned table" in capsys.readouterr().out


def test_another_kind_of_model_is_undecided_whatever_certificate_lies_there(trained, capsys):
    (trained / "certificate.json").write_text("{}")
    assert main(["prove", f"run={trained}", "search=0"]) == 1
    shown = capsys.readouterr().out
    assert "it needs one layer of slots" in shown
    assert [path.name for path in trained.glob("certificate*")] == ["certificate.void"]


def test_a_mixture_with_a_part_beyond_the_proof_is_not_proved(tmp_path, capsys, monkeypatch):
    train(tmp_path, "task=[small,group]")
    monkeypatch.setattr("statebench.commands.prove.prove", lambda *_: prove(*solver("general")))
    assert main(["prove", f"run={tmp_path}", "threads=1"]) == 1
    shown = capsys.readouterr().out
    assert "proved: " in shown and "covers only StateBench" in shown


@pytest.mark.parametrize(
    ("names", "factor"),
    [
        (["head.weight", "before_head.weight"], 1e20),
        (["head.weight", "before_head.weight"], 1e-25),
        (["blocks.0.mixer.output.weight"], 1e20),
    ],
)
def test_weights_beyond_the_range_of_float32_prove_nothing(names, factor):
    model, problem = solver("general")
    for name in names:
        model.get_parameter(name).data *= factor
    assert find_error(model, problem, 1)
    with pytest.raises(Undecided):
        prove(model, problem)


@pytest.mark.parametrize("size", [2.0**33, 2.0**19])
def test_terms_that_cancel_are_not_trusted_in_any_order(size):
    model, problem = solver("general")
    mixer = model.mixers[0]
    mixer.start.data[-2:] = torch.tensor([size, -size])
    mixer.address.weight.data[:, -2:] = 1  # no token has these columns
    with pytest.raises(Undecided, match="float32 may"):
        prove(model, problem)


def test_a_tie_among_the_kept_angles_is_not_trusted():
    with pytest.raises(Undecided, match="which angles"):
        prove(*solver("general", "model.mixers.slots.kept_angles=3"))


@pytest.mark.parametrize("level", ["general", "soluble"])
def test_inspect_reads_an_overwritten_slot_as_an_eigenvalue_of_0(level):
    model, problem = solver(level)
    batch = training_batch(problem, seed=0, split="test", step=0, indices=[0], length=16)
    found = record_transitions(model, batch)
    assert set(found.eigenvalue.round(4).ravel()) == {0, 1}
    assert np.abs(found.beta).max() <= 1
