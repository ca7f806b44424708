"""The failures that the command line reports in one message, without a traceback."""

import signal


class UserError(Exception):
    """Something that the user can mend. The message names the key or path at fault."""


class Interrupted(Exception):
    """A signal stopped the work at a point from which the same command continues."""

    def __init__(self, signal_number: int) -> None:
        name = signal.Signals(signal_number).name
        super().__init__(f"stopped by {name}; repeat the command to continue")
        self.signal_number = signal_number
