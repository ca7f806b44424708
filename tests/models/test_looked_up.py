import pytest
import torch
import torch.nn.functional as F
from torch.utils.flop_counter import FlopCounterMode

from statebench.config.grids import run_config
from statebench.models import backbone
from statebench.models.looked_up import LookedUp, look_up

TOKENS = torch.tensor([[2, 0, 2, 1], [1, 1, 0, 2]])


def test_a_projection_multiplies_the_table_alone():
    table, weight, bias = torch.randn(3, 4), torch.randn(5, 4), torch.randn(5)
    with FlopCounterMode(display=False) as counter:
        projected = F.linear(look_up(table, TOKENS), weight, bias)
    assert counter.get_total_flops() == 2 * 3 * 4 * 5
    assert type(projected) is torch.Tensor
    torch.testing.assert_close(projected, F.linear(table[TOKENS], weight, bias))


@pytest.mark.parametrize("change", [lambda x: x.mul_(2), lambda x: x[:, 0].zero_()])
def test_rows_that_were_changed_in_place_are_projected_as_they_are(change):
    table, weight = torch.randn(3, 4), torch.randn(5, 4)
    rows, plain = look_up(table, TOKENS), table[TOKENS]
    change(rows), change(plain)
    torch.testing.assert_close(F.linear(rows, weight), F.linear(plain, weight))


@pytest.mark.parametrize("model", ["gdn_neg", "kda_neg", "rwkv7", "transformer_rope", "lstm"])
@pytest.mark.parametrize("extra_norms", [False, True])
def test_a_model_has_the_same_logits_and_gradients_either_way(model, extra_norms, monkeypatch):
    torch.manual_seed(0)
    config = run_config([f"model={model}", f"model.extra_norms={extra_norms}"]).model
    network, tokens = backbone.Backbone(config, 5), torch.randint(5, (2, 12))
    inputs = []
    network.mixers[0].register_forward_pre_hook(lambda _, given: inputs.append(type(given[0])))

    def results():
        logits, _ = network(tokens)
        return logits, *torch.autograd.grad(logits.square().mean(), list(network.parameters()))

    looked_up = results()
    monkeypatch.setattr(backbone, "is_worth_looking_up", lambda *_: False)
    torch.testing.assert_close(looked_up, results(), rtol=1e-3, atol=1e-5)
    assert inputs == [LookedUp, torch.Tensor]
