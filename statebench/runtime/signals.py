"""Stopping at a safe point when a scheduler or the user asks."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)


@dataclass
class StopRequest:
    #: The first signal that arrived, or 0.
    signal_number: int = 0


@contextmanager
def catch_stop_signals() -> Iterator[StopRequest]:
    """Within this block a stop signal only sets a flag, which the work polls."""
    request = StopRequest()
    if threading.current_thread() is not threading.main_thread():  # only it receives signals
        yield request
        return

    def remember(signal_number: int, _frame: object) -> None:
        request.signal_number = request.signal_number or signal_number

    previous = {number: signal.signal(number, remember) for number in STOP_SIGNALS}
    try:
        yield request
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
