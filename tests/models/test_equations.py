"""Layers that no library runs on a CPU, against their equations."""

import math

import pytest
import torch
import torch.nn.functional as F

from statebench.models import m2rnn
from statebench.models.dplr_mixer import unit_length
from statebench.models.kda_signed import SignedKDA
from statebench.models.kernels.compare import errors_of
from statebench.models.mamba3 import Mamba3


@pytest.mark.parametrize("length", [1, 22])
def test_m2rnns_kernel_is_its_plain_loop(length):
    torch.manual_seed(0)
    inputs = {
        **dict(zip("qk", torch.randn(2, 2, length, 3, 24), strict=True)),
        "v": torch.randn(2, length, 3, 16),
        "keep": torch.rand(2, length, 3),
        "transition": torch.randn(3, 16, 16) / 4,
        "state": torch.randn(2, 3, 24, 16),
    }
    errors = errors_of(lambda **x: m2rnn.scan(*x.values()), m2rnn.plain_scan, inputs)
    assert len(errors) == 10
    assert max(errors.values()) < 1e-5, errors


def test_mamba3_rotates_its_state_and_writes_a_trapezoid():
    torch.manual_seed(0)
    layer, x = Mamba3(8, heads=2, key_width=8, expand=2).double(), torch.randn(20, 8).double()
    layer.dt_bias.data += 3
    gate, v, q, k, turn = layer.input(x).split(layer.sizes, -1)
    step, rate, share = layer.gates(x).chunk(3, -1)
    step, share = F.softplus(step + layer.dt_bias), share.sigmoid()
    reads = torch.zeros(20, 2, 8).double()
    for h, values in enumerate(v.chunk(2, -1)):
        state = last_write = torch.zeros(8, 8).double()
        for t in range(20):
            rotation = torch.eye(8).double()
            for pair, angle in enumerate(step[t, h] * math.pi * turn[t].tanh()):
                rotation[pair, pair] = rotation[pair + 2, pair + 2] = angle.cos()
                rotation[pair, pair + 2], rotation[pair + 2, pair] = angle.sin(), -angle.sin()
            move = (-step[t, h] * F.softplus(rate[t, h])).exp() * rotation
            write = torch.outer(layer.k_norm(k[t]) + layer.k_bias[h], values[t])
            state = move @ (state + (1 - share[t, h]) * step[t, h] * last_write)
            state, last_write = state + share[t, h] * step[t, h] * write, write
            reads[t, h] = (layer.q_norm(q[t]) + layer.q_bias[h]) @ state + values[t]
    torch.testing.assert_close(layer(x[None])[0][0], layer.output(reads.flatten(1) * F.silu(gate)))


def test_a_signed_gate_and_a_reflection_turn_the_state():
    options = {"heads": 1, "key_width": 2, "value_width": 2, "decay_init": [1e-9, 1e-9]}
    layer, x = SignedKDA(4, beta_max=2.0, **options), torch.zeros(1, 1, 4)
    layer.sign.bias.data = torch.tensor([20.0, -20.0])
    k = unit_length(torch.ones(1, 1, 1, 2))
    _, turned = layer.recur(x, k, k, 0 * k, -2 * k, torch.eye(2)[None, None])
    quarter = torch.tensor([[0.0, 1.0], [-1.0, 0.0]])
    torch.testing.assert_close(turned[0, 0], quarter, atol=1e-5, rtol=0)
