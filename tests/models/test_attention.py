import math
from functools import partial

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from statebench.models import attention
from statebench.models.attention import Attention, rotate
from statebench.models.kernels import fused_attention
from statebench.models.kernels.compare import relative_error


@pytest.fixture
def layer():
    torch.manual_seed(0)
    return Attention(16, heads=2, head_width=8, rope_base=100.0).requires_grad_(False)


class LargestTensor(TorchDispatchMode):
    size = 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **(options or {}))
        for tensor in result if isinstance(result, tuple | list) else [result]:
            if isinstance(tensor, torch.Tensor):
                self.size = max(self.size, tensor.numel())
        return result


def test_rope_is_right_at_position_400000_under_autocast():
    x = torch.tensor([[1.0, 0.0] * 4])
    with torch.autocast("cpu", torch.bfloat16):
        turned = rotate(x, torch.tensor([400_000]), 10_000.0, pairs=3)
    angles = [400_000 * 10_000 ** (-pair / 3) for pair in range(3)] + [0.0]
    expected = [part for angle in angles for part in (math.cos(angle), math.sin(angle))]
    assert turned[0].tolist() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("sizes", [[700, 300], [130, 3, 500, 300, 60, 1, 6], 50])
def test_pages_and_query_blocks_equal_the_whole(layer, sizes, monkeypatch):
    monkeypatch.setattr(attention, "PAGE_TOKENS", 128)
    x = 3 * torch.randn(2, 1000, 16)
    cache, pieces = None, []
    for segment in x.split(sizes, dim=1):
        y, cache = layer(segment, cache)
        pieces.append(y)
    assert len(cache) > 1
    torch.testing.assert_close(torch.cat(pieces, dim=1), layer(x)[0], atol=1e-5, rtol=1e-4)


def test_no_tensor_is_length_by_length(layer):
    x = torch.randn(1, 4096, 16)
    with LargestTensor() as largest:
        layer(x[:, 2048:], layer(x[:, :2048])[1])
    assert 4096 * 16 <= largest.size <= 4096 * attention.QUERY_BLOCK


def test_absorbing_attends_from_nowhere(layer, monkeypatch):
    monkeypatch.setattr(attention, "attend", None)
    assert layer.absorb(torch.randn(1, 9, 16))[0].keys.shape == (1, 2, 9, 8)


@pytest.mark.parametrize(
    ("new", "total", "width"), [(1, 1, 16), (48, 48, 16), (101, 101, 32), (40, 75, 64), (3, 20, 16)]
)
@pytest.mark.parametrize("sharpness", [1, 6])
def test_the_fused_kernel_is_softmax_attention(new, total, width, sharpness):
    torch.manual_seed(0)
    inputs = [sharpness * torch.randn(2, 3, tokens, width) for tokens in (new, total, total)]
    upstream, seen = torch.randn(2, 3, new, width), torch.ones(total, total).tril()[-new:].bool()

    def results(function, dtype):
        leaves = [x.to(dtype).requires_grad_() for x in inputs]
        y = function(*leaves)
        return torch.cat([x.flatten() for x in (y, *torch.autograd.grad(y, leaves, upstream))])

    plain = partial(torch.nn.functional.scaled_dot_product_attention, attn_mask=seen)
    fused = results(fused_attention.attention, torch.float32)
    assert relative_error(fused, results(plain, torch.float64)) < 2e-5


def test_the_fused_kernel_lets_no_trace_of_a_later_token_through():
    torch.manual_seed(0)
    queries, keys, values = torch.randn(3, 1, 1, 24, 16)
    before = fused_attention.attention(queries, keys, values)
    keys[:, :, 20:], values[:, :, 20:] = 1e30, 1e38
    after = fused_attention.attention(queries, keys, values)
    assert torch.equal(before[:, :, :20], after[:, :, :20])


@pytest.mark.parametrize(("heads", "value_width"), [(1, 16), (3, 32)])
def test_keys_and_values_of_other_shapes_stay_off_the_fused_kernel(heads, value_width):
    queries = torch.randn(2, 3, 40, 16)
    page = attention.Page(torch.randn(2, heads, 40, 16), torch.randn(2, heads, 40, value_width))
    plain = torch.nn.functional.scaled_dot_product_attention(queries, *page, is_causal=True)
    torch.testing.assert_close(attention.attend(queries, (page,)), plain)
