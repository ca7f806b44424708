"""Mixers that each break one promise, and sound ones that look suspect."""

import random

import torch
import torch.nn.functional as F
from torch import nn

from statebench.models.gated_deltanet import GatedDeltaNet
from statebench.models.mixer import Mixer


class Sum(Mixer):
    def __init__(self, width):
        super().__init__()
        self.input = nn.Linear(width, width)

    def forward(self, x, state=None):
        sums = self.input(x).cumsum(1) + (0 if state is None else state[:, None])
        return (sums / 8).tanh(), sums[:, -1]


class Noisy(Sum):
    def __init__(self, width):
        super().__init__(width)
        self.scale = self.input.weight.norm().item()
        self.noise = torch.Generator().manual_seed(0)

    def forward(self, x, state=None):
        x = (
            x * random.uniform(0.5, 1) * torch.rand((), generator=self.noise)
            if self.training
            else x
        )
        return super().forward(F.dropout(x, 0.5, self.training), state)


class Tied(Sum):
    def __init__(self, width):
        super().__init__(width)
        self.output = nn.Linear(width, width)
        self.output.weight = self.input.weight

    def forward(self, x, state=None):
        y, state = super().forward(x, state)
        return self.output(y), state


class Complex(Sum):
    def __init__(self, width):
        super().__init__(width)
        self.turn = nn.Linear(width, width, bias=False, dtype=torch.complex64)

    def forward(self, x, state=None):
        return super().forward(self.turn(x.to(torch.complex64)).real, state)


class Parametrised(Sum):
    def __init__(self, width):
        super().__init__(width)
        nn.utils.parametrizations.weight_norm(self.input)


class Unregistered(Sum):
    def __init__(self, width):
        super().__init__(width)
        self.scale = torch.rand(width)

    def forward(self, x, state=None):
        return super().forward(x * self.scale, state)


class Annotated(Sum):
    def get_extra_state(self):
        return {"version": 1}

    def set_extra_state(self, state):
        pass


class SinglePrecision(Sum):
    def forward(self, x, state=None):
        y, state = super().forward(x, state)
        return torch.lerp(x, y, 0.5), state


class OwnRecurrence(GatedDeltaNet):
    def recur(self, x, qkv, history, memory):
        sums = self.features(qkv, history)[2].cumsum(1) + (0 if memory is None else memory)
        return sums, sums[:, -1:]


class Stateless(Sum):
    def forward(self, x, state=None):
        return super().forward(x)[0]


class Hoarding(Sum):
    kept = None

    def forward(self, x, state=None):
        y, self.kept = super().forward(x, self.kept)
        return y, None


class Peeking(Sum):
    def __init__(self, width):
        super().__init__(width)
        self.ahead = nn.Parameter(torch.full([width], 1e-5))  # it peeks more as it learns

    def forward(self, x, state=None):
        return super().forward(x + self.ahead * F.pad(x[:, 1:], (0, 0, 0, 1)), state)


class BatchNormed(Sum):
    def __init__(self, width):
        super().__init__(width)
        self.norm = nn.BatchNorm1d(width)

    def forward(self, x, state=None):
        return super().forward(self.norm(x.mT).mT, state)


class Pooling(Sum):
    def forward(self, x, state=None):
        return super().forward(x - x.mean(0), state)


class Scribbling(Sum):
    def forward(self, x, state=None):
        y, after = super().forward(x, state)
        return y, after if state is None else state.copy_(after)


class Forgetful(Sum):
    def forward(self, x, state=None):
        return super().forward(x)


class BadAbsorb(Sum):
    def absorb(self, x, state=None):
        return self.input(x).sum(1)


class BadPick(Sum):
    def forward_at(self, x, state, pick):
        return super().forward_at(x, state, pick.sort().values)


class Kinked(Sum):
    def forward(self, x, state=None):
        return super().forward(x + (x - x).sqrt(), state)


class Detached(Sum):
    def forward(self, x, state=None):
        y, state = super().forward(x, state)
        return x + y.detach(), state


class Crashing(Sum):
    def __init__(self, width):
        int("sixteen")
