"""PD-SSM (Terzic and others, 2025): a complex state whose entries are turned, then moved.

    state <- P D state + drive

D is diagonal. P has a single 1 in each column, at the largest entry of that column in a mix of a
few learned matrices; its gradient is that of the column's softmax.

Shapes: B batch, T time, N state width, M matrices. A complex vector is 2 N reals, real parts first.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from statebench.models.kernels.launch import LANES
from statebench.models.layers import low_rank
from statebench.models.mixer import Mixer, check_sizes


class PDSSM(Mixer):
    """The defaults are those of stored runs, and configs/model/pd_ssm.yaml has the authors'.

    Args:
        gate_width: of the hidden layers that make D; None for the state's width.
        near_identity: start with entries that stay in place. Training then never moves them.
        skip: add each input channel, times a learned weight, to the output.
    """

    def __init__(
        self,
        width: int,
        *,
        state_width: int,
        matrices: int,
        gate_width: int | None = None,
        near_identity: bool = True,
        skip: bool = False,
    ) -> None:
        super().__init__()
        hidden = state_width if gate_width is None else gate_width
        check_sizes(state_width=state_width, matrices=matrices, gate_width=hidden)
        self.selector = nn.Linear(width, matrices)
        scatter = torch.randn(matrices, state_width, state_width)
        # Otherwise small, so that a few updates can change the largest entry of a column.
        start = (
            scatter + 8 * torch.eye(state_width) if near_identity else scatter / state_width**0.5
        )
        self.dictionary = nn.Parameter(start)
        self.modulus = low_rank(width, hidden, state_width, bias=True, between=nn.GELU())
        self.phase = low_rank(width, hidden, state_width, bias=True, between=nn.GELU())
        self.modulus.get_parameter("2.bias").data.fill_(3)  # a memory of 20 tokens
        if near_identity:
            self.modulus.get_parameter("2.bias").data.copy_(torch.linspace(0, 5, state_width))
            self.phase.get_parameter("2.bias").data.fill_(-4)
        self.drive = nn.Linear(width, 2 * state_width, bias=False)
        self.norm = nn.LayerNorm(2 * state_width)
        self.output = nn.Linear(2 * state_width, width, bias=False)
        self.skip = nn.Parameter(torch.ones(width)) if skip else None

    def forward(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        # Outside autocast: errors in D compound, and there are no complex numbers in bf16.
        with torch.autocast(x.device.type, enabled=False):
            x = x.to(self.dictionary.dtype)
            modulus, phase = self.modulus(x).sigmoid(), 2 * math.pi * self.phase(x).sigmoid()
            turn = torch.cat([modulus * phase.cos(), modulus * phase.sin()], dim=-1)
            drive = self.drive(x)
            state = torch.zeros_like(drive[:, 0]) if state is None else state
            states = scan(self.selector(x).softmax(-1), self.dictionary, turn, drive, state)
        y = self.output(self.norm(states))
        return y if self.skip is None else y + self.skip * x, states[:, -1].clone()

    def gate_weights(self) -> list[Tensor]:
        return [self.selector.weight]

    def state_size(self, tokens: int) -> int:
        return self.drive.out_features

    def backend_name(self, device: torch.device) -> str:
        fits = _kernel_fits(device, self.dictionary.dtype, self.dictionary.shape[-1])
        return "cpu" if fits else "torch"


def _kernel_fits(device: torch.device, dtype: torch.dtype, state_width: int) -> bool:
    return device.type == "cpu" and dtype == torch.float32 and state_width % LANES == 0


def scan(shares: Tensor, dictionary: Tensor, turn: Tensor, drive: Tensor, start: Tensor) -> Tensor:
    """The state after each token [B, T, 2 N]. `shares` [B, T, M] mixes `dictionary` [M, N, N]."""
    inputs = (shares, dictionary, turn, drive, start)
    if not _kernel_fits(drive.device, drive.dtype, dictionary.shape[-1]):
        return plain_scan(*inputs)
    from statebench.models.kernels.fused_pd import PdScan

    apply = torch.compiler.disable(PdScan.apply) if torch.compiler.is_compiling() else PdScan.apply
    states: Tensor = apply(*inputs)
    return states


def plain_scan(
    shares: Tensor, dictionary: Tensor, turn: Tensor, drive: Tensor, start: Tensor
) -> Tensor:
    mix = torch.einsum("btm,mij->btij", shares, dictionary)
    rows = mix.argmax(-2)
    turn, drive, start = (torch.complex(*x.chunk(2, dim=-1)) for x in (turn, drive, start))
    if mix.requires_grad:
        with torch.no_grad():
            turned = torch.view_as_real(turn * _doubling(rows, turn, drive, start)[:, :-1])
        soft = mix.softmax(-2)
        drive = drive + torch.view_as_complex((soft - soft.detach()) @ turned)  # adds exactly 0
    states = _doubling(rows, turn, drive, start)[:, 1:]
    return torch.cat([states.real, states.imag], dim=-1)


def _doubling(rows: Tensor, turn: Tensor, drive: Tensor, start: Tensor) -> Tensor:
    """`start` and every later state, in log T passes: two steps of this form make a third."""
    rows, turn = F.pad(rows, (0, 0, 1, 0)), F.pad(turn, (0, 0, 1, 0))
    drive, span = torch.cat([start[:, None], drive], dim=1), 1
    while span < drive.shape[1]:
        first, to, by = rows[:, :-span], rows[:, span:], turn[:, span:]
        joined = (
            to.gather(-1, first),
            by.gather(-1, first) * turn[:, :-span],
            drive[:, span:].scatter_add(-1, to, by * drive[:, :-span]),
        )
        pairs = zip((rows, turn, drive), joined, strict=True)
        rows, turn, drive = (torch.cat([old[:, :span], new], dim=1) for old, new in pairs)
        span *= 2
    return drive
