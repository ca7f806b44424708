"""An LSTM: the control whose state update is not linear in the state."""

from torch import Tensor, nn

from statebench.models.mixer import Mixer, check_sizes

#: The hidden and the cell state, each [1, batch, hidden width].
LSTMState = tuple[Tensor, Tensor]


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
        hidden, after = self.cells(x, state)
        return self.output(hidden), after

    def state_size(self, tokens: int) -> int:
        return 2 * self.cells.hidden_size
