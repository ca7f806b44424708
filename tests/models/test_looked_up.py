import pytest
import torch
import torch.nn.functional as F
from torch.utils.flop_counter import FlopCounterMode

from statebench.config.grids import run_config
from statebench.models import backbone
from statebench.models.looked_up import can_look_up, look_up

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


@pytest.mark.parametrize("model", ["gdn_neg", "kda_neg", "rwkv7", "transformer_rope", "m2rnn"])
@pytest.mark.parametrize("extra_norms", [False, True])
def test_a_model_has_the_same_logits_and_gradients_either_way(model, extra_norms, monkeypatch):
    torch.manual_seed(0)
    config = run_config([f"model={model}", f"model.extra_norms={extra_norms}"]).model
    network, tokens = backbone.Backbone(config, 5), torch.randint(5, (2, 12))
    assert can_look_up(network, network.mixers[0], network.embedding.weight, tokens)

    def results():
        logits, _ = network(tokens)
        return logits, *torch.autograd.grad(logits.square().mean(), list(network.parameters()))

    looked_up = results()
    monkeypatch.setattr(backbone, "can_look_up", lambda *_: False)
    torch.testing.assert_close(looked_up, results(), rtol=1e-3, atol=1e-5)


def test_a_hook_sees_every_token_whatever_the_size_of_the_batch():
    network, shapes = backbone.Backbone(run_config([]).model, 5), []
    for module in (network.embedding, network.blocks[0].before_mixer):
        module.register_forward_hook(lambda _, __, y: shapes.append(y.shape))
    network(torch.randint(5, (2, 40)))
    assert shapes == [(2, 40, 64)] * 2


def test_a_subclass_of_a_built_in_mixer_gets_a_plain_tensor():
    network, kinds = backbone.Backbone(run_config([]).model, 5), []

    class Own(type(network.mixers[0])):
        def forward(self, x, state=None):
            kinds.append(type(x))
            return super().forward(x, state)

    network.mixers[0].__class__ = Own
    network(torch.randint(5, (2, 40)))
    assert kinds == [torch.Tensor]
