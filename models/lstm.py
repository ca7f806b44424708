"""An LSTM: the control whose state update is not linear in the state."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from statebench.models.mixer import Mixer, check_sizes

#: The hidden and the cell state, each [1, batch, hidden width].
LSTMState = tuple[Tensor, Tensor]
#: cuDNN refuses more than 65,535 steps at a time.
LONGEST_STRETCH = 32_768


class LSTM(Mixer):
    def __init__(self, width: int, *, hidden_width: int) -> None:
        super().__init__()
        check_sizes(hidden_width=hidden_width)
        self.cells = nn.LSTM(width, hidden_width, batch_first=True)
        self.output = nn.Linear(hidden_width, width, bias=False)
        # Forget gates start open, so that early gradients reach across several statements.
        nn.init.constant_(
            self.cells.get_parameter("bias_hh_l0")[hidden_width : 2 * hidden_width], 2
        )

    def forward(self, x: Tensor, state: LSTMState | None = None) -> tuple[Tensor, LSTMState]:
        outputs, x = [], x.to(self.output.weight.dtype)
        for stretch in x.split(LONGEST_STRETCH, dim=1):
            with _in_full_precision(x.device):
                hidden, after = self.cells(stretch, state)
            outputs.append(self.output(hidden))
            state = after
        return torch.cat(outputs, dim=1), after

    def state_size(self, tokens: int) -> int:
        return 2 * self.cells.hidden_size


@contextmanager
def _in_full_precision(device: torch.device) -> Iterator[None]:
    """cuDNN would use fp16 under any autocast, with no loss scaling, and otherwise TF32."""
    rnn: Any = torch.backends.cudnn.rnn
    before, rnn.fp32_precision = rnn.fp32_precision, "ieee"
    try:
        with torch.autocast(device.type, enabled=False):
            yield
    finally:
        rnn.fp32_precision = before
