"""What the mixers that run on the gated delta rule have in common.

Shapes: B batch, T time, H heads, K key width, V value width, W convolution size, C channels.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from statebench.models.delta_rule import BACKENDS, choose_backend, gated_delta_rule
from statebench.models.kernels import rms_norm
from statebench.models.layers import history_after, initial_taps
from statebench.models.mixer import check_sizes
from statebench.models.rule_mixer import RuleMixer

NORM_EPSILON = 1e-5


class DeltaState(NamedTuple):
    history: Tensor  # [B, W - 1, C]: the convolution's latest inputs
    memory: Tensor  # [B, H, K, V]


class DeltaMixer(RuleMixer):
    """Project, convolve, recur, normalise, gate and project back.

    A subclass defines `recur`, and builds `qkv` [width -> C] and `conv_weight` with `add_input`,
    then its own parameters, then the rest with `add_output`.
    """

    #: Steps of the recurrence a token.
    steps = 1
    #: Whether q, k and v reach the recurrence in autocast's 16 bits.
    follows_autocast = True
    #: What it passes as `normalize` to `apply_rule`, so that those kernels are the ones checked.
    normalizes_in_rule = True
    backends, plain_backend = BACKENDS, "chunked"

    def add_input(self, width: int, channels: int, conv_size: int) -> None:
        check_sizes(width=width)
        self.qkv = nn.Linear(width, channels, bias=False)
        self.conv_weight = initial_taps(channels, conv_size)

    def add_output(self, width: int) -> None:
        self.output_gate = nn.Linear(width, self.heads * self.value_width, bias=False)
        self.norm_weight = nn.Parameter(torch.ones(self.value_width))
        self.output = nn.Linear(self.heads * self.value_width, width, bias=False)

    def recur(
        self, x: Tensor, qkv: Tensor, history: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """What each head reads [B, T, H, V], and the new memory. `qkv` is `x`, projected."""
        raise NotImplementedError

    def forward(self, x: Tensor, state: DeltaState | None = None) -> tuple[Tensor, DeltaState]:
        read, state = self._advance(x, state)
        gate = self.output_gate(x).view_as(read)
        y = rms_norm(read, self.norm_weight, NORM_EPSILON, gate, triton=self.uses_triton(x.device))
        return self.output(y.flatten(2)), state

    def absorb(self, x: Tensor, state: DeltaState | None = None) -> DeltaState:
        return self._advance(x, state)[1]

    def apply_rule(
        self, *inputs: Tensor, memory: Tensor | None, normalize: bool = True
    ) -> tuple[Tensor, Tensor]:
        """The recurrence on q, k, v, g and beta."""
        q, k, v, g, beta = inputs
        read, memory = gated_delta_rule(
            *(q, k, v, g, beta),
            initial_state=memory,
            output_final_state=True,
            use_qk_l2norm_in_kernel=normalize,
            backend=self._requested(q.device),
        )
        assert memory is not None
        return read, memory

    def state_size(self, tokens: int) -> int:
        conv_size, channels = self.conv_weight.shape
        return (conv_size - 1) * channels + super().state_size(tokens)

    def backend_name(self, device: torch.device) -> str:
        dtype, requested = self.qkv.weight.dtype, self._requested(device)
        return choose_backend(device, dtype, key_width=self.key_width, requested=requested)

    def uses_triton(self, device: torch.device) -> bool:
        """Whether the convolution and the norm follow the recurrence onto Triton's kernels."""
        return self.backend_name(device) == "fla"

    def _requested(self, device: torch.device) -> str:
        # To train in fp32, Triton needs a second set of kernels, which spill their registers.
        if self.backend == "auto" and device.type == "cuda" and not self.follows_autocast:
            return "chunked"
        return self.backend

    def _advance(self, x: Tensor, state: DeltaState | None) -> tuple[Tensor, DeltaState]:
        qkv = self.qkv(x)
        kept = len(self.conv_weight) - 1
        history, memory = state or (qkv.new_zeros(len(qkv), kept, qkv.shape[2]), None)
        read, memory = self.recur(x, qkv, history, memory)
        return read, DeltaState(history_after(qkv, history), memory)
