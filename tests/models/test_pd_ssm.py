import pytest
import torch
import torch.nn.functional as F

from statebench.models.kernels.compare import relative_error
from statebench.models.pd_ssm import PDSSM, plain_scan, scan


def spelled_out(shares, dictionary, turn, drive, start):
    """The equations, with whole matrices and a token at a time."""
    turn, drive, state = (torch.complex(*x.chunk(2, dim=-1)) for x in (turn, drive, start))
    states = []
    for t in range(shares.shape[1]):
        mix = torch.einsum("bm,mij->bij", shares[:, t], dictionary)
        soft, hard = mix.softmax(-2), F.one_hot(mix.argmax(-2), mix.shape[-1]).mT
        moves = (hard + soft - soft.detach()).to(state.dtype)
        state = (moves @ (turn[:, t] * state)[..., None])[..., 0] + drive[:, t]
        states.append(torch.cat([state.real, state.imag], dim=-1))
    return torch.stack(states, dim=1)


@pytest.mark.parametrize(("way", "width"), [(scan, 16), (scan, 32), (scan, 5), (plain_scan, 16)])
@pytest.mark.parametrize("length", [1, 21])
def test_a_scan_and_its_gradients_are_the_equations(way, width, length):
    torch.manual_seed(0)
    inputs = [
        torch.randn(2, length, 3).softmax(-1),
        3 * torch.randn(3, width, width),
        *torch.randn(2, 2, length, 2 * width) / 2,
        torch.randn(2, 2 * width),
    ]
    upstream, results = torch.randn(2, length, 2 * width), []
    for function, dtype in ((way, torch.float32), (spelled_out, torch.float64)):
        leaves = [x.to(dtype).clone().requires_grad_() for x in inputs]
        states = function(*leaves)
        results.append([states, *torch.autograd.grad(states, leaves, upstream.to(dtype))])
    assert max(map(relative_error, *results)) < 1e-5


def test_a_few_updates_change_where_entries_move():
    torch.manual_seed(0)
    layer, x = (
        PDSSM(16, state_width=16, matrices=4, near_identity=False),
        torch.randn(4, 8, 16),
    )

    def destinations():
        return torch.einsum(
            "btm,mij->btij", layer.selector(x).softmax(-1), layer.dictionary
        ).argmax(-2)

    before, optimizer = destinations(), torch.optim.Adam(layer.parameters(), 3e-3)
    for _ in range(10):
        optimizer.zero_grad()
        layer(x)[0].square().mean().backward()
        optimizer.step()
    assert (before != torch.arange(16)).float().mean() > 0.5
    assert (before != destinations()).float().mean() > 0.05
