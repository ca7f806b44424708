"""What every model must do. A new file in configs/model is picked up here."""

from importlib import resources

import pytest
import torch

from statebench.config.grids import run_config
from statebench.models.backbone import Backbone
from statebench.runs.weights import build_model, load_tensors, save_tensors
from statebench.training.model_checks import check_contracts

FILES = resources.files("statebench.configs.model").iterdir()
MODELS = sorted(file.name.removesuffix(".yaml") for file in FILES if file.name.endswith(".yaml"))
MODELS.remove("fla")  # it needs a GPU, and test_library_layers.py has it
PUBLISHED = [
    *("transformer_rope", "transformer_nope"),
    *("gdn_pos", "gdn_neg", "hybrid_pos", "hybrid_neg"),
]


def build(name, *overrides, seed=0):
    config = run_config([f"model={name}", *overrides])
    return build_model(config.model, config.problem().vocabulary, seed)


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    model = build(request.param, "model.layers=3").requires_grad_(False).eval()
    if request.param == "slots":  # untrained and rounded, it would write nothing
        for mixer in model.mixers:
            mixer.gates.bias[:3] = 1
    return model


@pytest.fixture
def tokens():
    return torch.randint(20, (3, 41), generator=torch.Generator().manual_seed(0))


def close(ours, theirs):
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


def test_a_token_affects_only_what_follows_it(model, tokens):
    changed = tokens.clone()
    changed[:, 20] += 1
    before, after = model(tokens)[0], model(changed)[0]
    close(before[:, :20], after[:, :20])
    assert (before[:, 26:] - after[:, 26:]).abs().max() > 1e-3


@pytest.mark.parametrize("name", MODELS)
def test_its_mixers_keep_the_contract(name):
    check_contracts(run_config([f"model={name}"]).model, torch.device("cpu"))


def test_the_stack_hands_each_layer_its_own_state(model, tokens):
    state = model.absorb(tokens[:, 9:30], model(tokens[:, :9])[1])
    close(model(tokens[:, 30:], state)[0], model(tokens)[0][:, 30:])


def test_picked_positions_equal_the_whole(model, tokens):
    pick = torch.tensor([40, 3, 100, 3])
    close(model.features(tokens, pick=pick)[0], model.features(tokens)[0].flatten(0, 1)[pick])


def test_saved_weights_give_the_same_logits(model, tokens, tmp_path):
    save_tensors(tmp_path / "weights", model.state_dict())
    other = build(model.config.name, "model.layers=3", seed=1).eval()
    assert not torch.equal(other(tokens)[0], model(tokens)[0])
    other.load_state_dict(load_tensors(tmp_path / "weights")[0])
    close(other(tokens)[0], model(tokens)[0])


@pytest.mark.parametrize("name", ["gdn_pos", "gdn_neg", "hybrid_pos", "hybrid_neg"])
def test_beta_and_decay_reach_the_layer(name):
    mixer = build(name, "model.width=64", "model.first_decay=0").mixers[0]
    _, beta = mixer.gates(20 * torch.randn(4, 50, 64, generator=torch.Generator().manual_seed(0)))
    assert beta.min() >= 0
    assert beta.max().item() == pytest.approx(2 if name.endswith("neg") else 1, abs=1e-3)
    g, _ = mixer.gates(torch.zeros(1, 1, 64))
    torch.testing.assert_close(g, torch.full_like(g, -0.001))


def test_the_two_ranges_of_beta_are_the_only_difference():
    positive, negative = (build(name).state_dict() for name in ("gdn_pos", "gdn_neg"))
    torch.testing.assert_close(positive, negative, atol=0, rtol=0)


def on_meta(name, scale, vocabulary_size=64):
    with torch.device("meta"):
        return Backbone(run_config([f"model={name}", f"scale={scale}"]).model, vocabulary_size)


def test_the_published_hybrid_has_the_published_size():
    model = on_meta("hybrid_neg", "paper", 100_352)
    assert model.parameter_count() == 275_493_760
    assert model.parameter_count() - model.embedding.weight.numel() == 211_268_480
    assert [layer for layer, mixer in enumerate(model.mixers) if mixer.quadratic] == [4, 9]


def test_a_shallow_hybrid_ends_in_attention():
    assert on_meta("hybrid_pos", "tiny").config.layout == ("gdn", "attention")


@pytest.mark.parametrize(("scale", "size"), [("tiny", 1e5), ("small", 5e6)])
def test_the_six_models_are_of_one_size(scale, size):
    counts = [on_meta(name, scale).parameter_count() for name in PUBLISHED]
    assert max(counts) <= 1.15 * min(counts)
    assert counts == pytest.approx([size] * 6, rel=0.15)


def test_the_published_shape_has_the_sizes_that_the_docs_give():
    millions = [round(on_meta(name, "paper").parameter_count() / 1e6) for name in PUBLISHED]
    assert millions == [131, 131, 151, 151, 147, 147]


@pytest.mark.parametrize(
    ("name", "size"), [("m2rnn", "m2rnn.value_width"), ("pd_ssm", "pd.state_width")]
)
@pytest.mark.parametrize(("width", "backend"), [(16, "cpu"), (12, "torch")])
def test_the_log_says_whether_a_shape_has_a_fused_kernel(name, size, width, backend):
    assert build(name, f"model.mixers.{size}={width}").backend_name() == backend
