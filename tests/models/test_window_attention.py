import pytest
import torch

from statebench.models.attention import Attention
from statebench.models.contract import check_mixer
from statebench.models.window_attention import WindowAttention

OPTIONS = {"heads": 2, "head_width": 8, "rope_base": 100.0}


@pytest.mark.parametrize("window", [1, 2, 9])
def test_a_window_shorter_than_the_check_keeps_the_contract(window):
    check_mixer(WindowAttention(16, window=window, **OPTIONS), 16)


def test_a_token_gets_what_full_attention_makes_of_its_window():
    torch.manual_seed(0)
    layer, full = WindowAttention(16, window=9, **OPTIONS), Attention(16, **OPTIONS)
    full.load_state_dict(layer.attention.state_dict())
    x = torch.randn(2, 150, 16)
    y, state = layer(x)
    for t in (0, 8, 9, 63, 64, 149):
        torch.testing.assert_close(y[:, t], full(x[:, max(t - 8, 0) : t + 1])[0][:, -1])
    assert sum(part.untyped_storage().nbytes() for part in state.page) == 8 * layer.state_size(150)
