import itertools

import pytest
import torch

from statebench.models.exact_deltanet import ExactDeltaNet, nearest_key


def layer(**options):
    torch.manual_seed(0)
    built = ExactDeltaNet(8, heads=3, key_width=4, value_width=4, rounding=(0.2, 0.8), **options)
    built.beta.weight.data *= 30  # so that beta takes all three values
    return built


def transitions(mixer):
    """The k, v, g and beta that reach the recurrence."""
    seen, honest = [], mixer.apply_rule
    mixer.apply_rule = lambda *inputs, **options: seen.extend(inputs) or honest(*inputs, **options)
    mixer(torch.randn(40, 12, 8))
    del mixer.apply_rule
    return seen[1:]


def test_the_rounded_key_is_the_nearest_of_its_kind():
    keys = torch.randn(100, 4, generator=torch.Generator().manual_seed(0))
    grid = torch.tensor(list(itertools.product([-1.0, 0.0, 1.0], repeat=4)))
    for entries in (1, 2):
        candidates = grid[grid.abs().sum(-1) == entries] / entries**0.5
        nearest = candidates[(keys @ candidates.T).argmax(-1)]
        torch.testing.assert_close(nearest_key(keys, torch.full((100,), entries == 2)), nearest)


def test_a_reflection_is_a_signed_permutation_that_writes_nothing():
    k, v, g, beta = transitions(layer().eval())
    assert set(beta.unique().tolist()) == {0, 1, 2}
    matrices = torch.eye(4) - beta[..., None, None] * k[..., :, None] * k[..., None, :]
    torch.testing.assert_close(matrices, matrices.round(), atol=2e-7, rtol=0)
    assert not v[beta == 2].any()
    assert not g.any()


@pytest.mark.parametrize(("progress", "share"), [(0.1, 0), (0.5, 0.5), (0.9, 1)])
def test_more_heads_are_rounded_as_training_goes_on(progress, share):
    mixer = layer()
    mixer.progress = progress
    k, *_ = transitions(mixer)
    is_rounded = (k == 0).any(-1).float().mean(1)
    assert set(is_rounded.unique().tolist()) <= {0, 1}
    assert is_rounded.mean().item() == pytest.approx(share, abs=0.15)


def test_the_penalty_covers_only_what_is_rounded():
    both, neither = layer(), layer(round_keys=False, round_beta=False)
    transitions(both)
    k, _, _, beta = transitions(neither)
    assert both.penalty.mean() > 0
    assert not neither.penalty.any()
    assert k.all()
    assert not torch.equal(beta, beta.round())


@pytest.mark.parametrize(("asked", "on_cuda"), [("auto", "chunked"), ("reference", "reference")])
def test_on_cuda_it_compiles_no_kernels_of_its_own_unless_asked(asked, on_cuda):
    sizes = {"heads": 2, "key_width": 8, "value_width": 8}
    layer = ExactDeltaNet(16, **sizes, rounding=(0.1, 0.5), backend=asked)
    assert layer.backend_name(torch.device("cuda")) == on_cuda
    assert layer.backend_name(torch.device("cpu")) == asked.replace("auto", "cpu")
