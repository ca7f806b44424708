"""The constructed model is the yardstick here, since we know what it does."""

import pytest
import torch
from matplotlib.text import Text

from statebench.analysis.inspection.trajectory import follow
from statebench.analysis.inspection.transitions import positions_by_role, record_transitions
from statebench.commands.cli import main
from statebench.studies.constructions import construct
from statebench.tasks import training_batch
from tests.helpers import tiny_config, train
from tests.models.test_zoo import build


@pytest.fixture(scope="module")
def problem():
    return tiny_config([]).problem()


def test_each_token_role_gets_its_own_beta_and_eigenvalue(problem):
    batch = training_batch(problem, seed=0, split="validation", step=0, indices=[0, 1], length=32)
    transitions = record_transitions(construct(problem), batch)
    roles = positions_by_role(problem, batch)
    assert transitions.channels == ["layer 0 head 0", "layer 1 head 0"]
    swap, constant = roles["x", "<-", "x", ";"], roles["x", "<-", "#", ";"]
    assert transitions.beta[1, constant].mean(0) == pytest.approx([0, 0, 1, 2])
    assert transitions.eigenvalue[1, swap].mean(0) == pytest.approx([1, 1, 1, -1], abs=1e-5)
    assert transitions.decay.min() == 1


def test_a_step_of_the_other_rule_reads_as_beta_and_decay(problem):
    model = build("kda_neg")
    for mixer in model.mixers:  # beta is then 1, and every channel keeps exp(-0.001)
        torch.nn.init.zeros_(mixer.beta.weight)
        torch.nn.init.zeros_(mixer.decay[0].weight)
    batch = training_batch(problem, seed=0, split="validation", step=0, indices=[0], length=8)
    transitions = record_transitions(model, batch)
    assert transitions.channels[1:3] == ["layer 0 head 1", "layer 1 head 0"]
    assert transitions.beta == pytest.approx(1, abs=1e-3)
    assert transitions.decay == pytest.approx(0.999, abs=1e-5)
    assert transitions.eigenvalue == pytest.approx(0, abs=1e-3)


def test_the_first_error_comes_when_the_state_has_faded(problem):
    model = construct(problem)
    sound = follow(model, problem, seed=0, index=0, length=2000, probes=12)
    assert (sound.first_error, sound.assignments[-1]) == (None, 2000)
    assert sound.norms[1] == pytest.approx([sound.norms[1][0]] * len(sound.exact), rel=1e-2)

    model.mixers[1].A_log.data.fill_(-1)
    fading = follow(model, problem, seed=0, index=0, length=2000, probes=12)
    assert fading.exact[0]
    assert fading.assignments[0] < fading.first_error < 2000


@pytest.mark.parametrize(("model", "has_rule"), [("deltaproduct", True), ("lstm", False)])
@pytest.mark.slow
def test_the_command_draws_any_recurrent_model(tmp_path, figures, model, has_rule):
    train(tmp_path, f"model={model}", "level=soluble", "train.steps=1")
    assert main(["inspect", f"run={tmp_path}", "length=40", "samples=2", "probes=3"]) == 0
    labels = [text.get_text() for text in figures[0].findobj(Text)]
    assert ("layer 1 head 3 step 1" in labels) == has_rule
    assert any("assignments" in label for label in labels)


def test_a_transformer_is_refused(tmp_path, capsys):
    train(tmp_path, "model=transformer_rope", "train.steps=1")
    assert main(["inspect", f"run={tmp_path}"]) == 2
    assert "no recurrent layer" in capsys.readouterr().err
