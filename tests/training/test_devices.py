"""A GPU that is there and cannot be used. Mocks stand in for the cards."""

import pytest
import torch

from statebench.models.lstm import LSTM
from statebench.runtime.devices import choose_device
from statebench.runtime.errors import UserError

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


@pytest.fixture
def cuda(monkeypatch):
    def pretend(**answers):
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)

    monkeypatch.delenv("SLURM_GPUS_ON_NODE", raising=False)
    return pretend


@pytest.mark.parametrize("name", ["auto", "cuda"])
def test_a_driver_that_is_too_old_is_an_error_that_names_the_build(cuda, name):
    cuda(is_available=False, device_count=1)
    with pytest.raises(UserError, match=r"driver may be too old.*CUDA 12\.6 build"):
        choose_device(name)
    assert choose_device("cpu").type == "cpu"


def test_a_job_that_was_given_gpus_does_not_fall_back_to_the_cpu(cuda, monkeypatch):
    cuda(is_available=False, device_count=0)
    assert choose_device("auto").type == "cpu"
    monkeypatch.setenv("SLURM_GPUS_ON_NODE", "8")
    with pytest.raises(UserError, match="Slurm gave this job GPUs"):
        choose_device("auto")


@pytest.mark.parametrize(
    ("card", "built", "advice"),
    [
        ((7, 0), CUDA_13, r"CUDA 12\.6 build"),
        ((10, 0), CUDA_13[:4], "a newer CUDA"),
        ((8, 9), CUDA_13, None),
        ((13, 0), CUDA_13, None),
        ((9, 4), ["gfx942"], None),
    ],
)
def test_a_card_needs_kernels_of_its_generation(cuda, card, built, advice):
    cuda(is_available=True, device_count=1, get_device_name="card")
    cuda(get_device_capability=card, get_arch_list=built)
    if advice:
        with pytest.raises(UserError, match=f"no kernels for the card.*{advice}"):
            choose_device("auto")
    else:
        assert choose_device("auto") == torch.device("cuda", 0)


def test_the_lstm_keeps_its_cells_in_fp32_under_autocast():
    layer, x, seen = LSTM(16, hidden_width=16), torch.randn(2, 5, 16), []
    rnn = torch.backends.cudnn.rnn
    before, expected = rnn.fp32_precision, layer(x)[1]
    layer.cells.register_forward_hook(lambda *_: seen.append(rnn.fp32_precision))
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(layer(x)[1], expected, atol=0, rtol=0)
    assert seen == ["ieee"] and rnn.fp32_precision == before
