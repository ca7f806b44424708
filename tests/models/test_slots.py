import pytest
import torch

from statebench.models import slots
from statebench.models.slots import Slots


def build(**options):
    torch.manual_seed(0)
    mixer = Slots(16, **{"heads": 2, "slots": 3, "angles": 5, "steps": 12, "window": 3} | options)
    torch.nn.init.normal_(mixer.gates.weight, std=5)
    return mixer.eval()


def by_hand(mixer, x):
    """What each head reads, with a dict for its slots."""
    logits, _ = mixer.instructions(x)
    read = torch.zeros_like(logits.operand)
    for head in range(mixer.heads):
        held = {}
        for t in range(x.shape[1]):
            query, source, target = (int(each[0, t, head].argmax()) for each in logits[:3])
            write, move, add, guard = logits.gates[0, t, head] > 0
            if write and not (guard and target in held):
                held[target] = move * held.get(source, 0) + add * logits.operand[0, t, head].round()
            read[0, t, head] = held.get(query, 0) % mixer.steps
    return read


@pytest.mark.parametrize("window", [1, 3])
@pytest.mark.parametrize("exact_up_to", [2**24, 100])
@torch.no_grad()
def test_in_evaluation_it_is_a_machine_on_whole_numbers(monkeypatch, window, exact_up_to):
    monkeypatch.setattr(slots, "EXACT_UP_TO", exact_up_to)
    mixer, x = build(window=window), 3 * torch.randn(1, 200, 16)
    expected = by_hand(mixer, x)
    assert len(expected.unique()) >= 10
    y, state = mixer(x)
    assert torch.equal(y, mixer._decode(expected))
    assert set(state.memory.unique().tolist()) <= set(range(12))


@pytest.mark.parametrize("write_bias", [-100, -3, 100])
@torch.no_grad()
def test_skipping_the_tokens_that_do_not_write_leaves_the_same_state(write_bias):
    mixer, x = build(), 3 * torch.randn(3, 200, 16)
    mixer.gates.bias[::4] = write_bias
    state = mixer.absorb(x[:, 120:], mixer.absorb(x[:, :120]))
    assert all(map(torch.equal, state[1:], mixer(x)[1][1:]))
    kept = mixer.instructions(x, writes_only=True)[0].gates.shape[1]
    assert (kept == 200) == (write_bias == 100)


@torch.no_grad()
def test_without_rounding_it_decides_as_at_the_end_of_training():
    x = 3 * torch.randn(2, 40, 16)
    y, state = build(rounds=False)(x)
    assert torch.equal(y, build(noise=0.0).train()(x)[0])
    assert not torch.equal(state.memory, state.memory.round())


def test_the_penalty_begins_before_it_settles_and_the_noise_when_it_does():
    mixer, x = build(settle_from=0.5).train(), torch.randn(2, 9, 16)
    for progress, is_penalised, is_noisy in ((0.3, 0, 0), (0.5, 1, 0), (0.6, 1, 1)):
        mixer.progress = progress
        assert torch.equal(mixer(x)[0], mixer(x)[0]) != is_noisy
        assert mixer.penalty.shape == (2, 9)
        assert bool(mixer.penalty.any()) == is_penalised


def test_the_faintest_angles_are_ignored_once_it_settles():
    mixer = build(kept_angles=7)
    mixer.output.weight.data[:, [1, 4, 8, 11, 14, 18]] *= 0.01
    silent = []
    for training, mixer.progress in ((True, 0.5), (True, 0.6), (False, 0.0)):
        silent.append((~mixer.train(training).read_out().any(0)).nonzero().flatten().tolist())
    assert silent == [[], [1, 4, 8, 11, 14, 18], [1, 4, 8, 11, 14, 18]]
    read = torch.rand(2, 5)
    moved = read + torch.tensor([[0, 1, 0, 0, 1], [0, 0, 0, 1, 0]])
    assert torch.equal(mixer._decode(read), mixer._decode(moved))


@pytest.mark.parametrize(
    "option", [{"settle_from": 1}, {"logit_cap": 0}, {"steps": 2**24}, {"kept_angles": 0}]
)
def test_bad_options_are_refused(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        build(**option)
