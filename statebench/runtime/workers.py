"""Forked copies of this process, which take a share of its work on one thread each.

A small model's operations are too short to divide among threads, and Python's lock keeps threads
from running several at once. A fork needs nothing of a user's layer, not even that it can be
pickled. Nobody spins while waiting, so a core that something else holds costs only that core.
"""

import ctypes
import logging
import multiprocessing
import pickle
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import Generic, TypeVar

import torch

from statebench.runtime.cores import using_threads
from statebench.runtime.signals import STOP_SIGNALS
from statebench.runtime.world import World

log = logging.getLogger(__name__)

Message = TypeVar("Message")
Outcome = TypeVar("Outcome")

#: A larger model keeps PyTorch's threads busy, and a gradient for each worker would take too much.
MOST_PARAMETERS = 2**23
#: Each holds a batch and a gradient of its own.
MOST_WORKERS = 16
PR_SET_PDEATHSIG = 1


def suits_workers(world: World, parameters: int) -> bool:
    # Apple's libraries do not survive a fork, and nor does autograd once it has met a GPU.
    can_fork = sys.platform == "linux" and not torch.accelerator.is_available()
    is_daemon = multiprocessing.current_process().daemon  # which may have no children
    return world.cores > 1 and can_fork and not is_daemon and parameters <= MOST_PARAMETERS


class Workers(Generic[Message, Outcome]):
    """`work(message, share)` does one of `shares` shares. This process does the first."""

    def __init__(self, work: Callable[[Message, int], Outcome], shares: int) -> None:
        self._work, self._shares = work, shares
        self._pipes: dict[int, Connection] = {}
        with ExitStack() as stack:
            stack.enter_context(using_threads(1))
            for share in range(1, shares):
                ours, theirs = multiprocessing.Pipe()
                worker = multiprocessing.get_context("fork").Process(
                    target=self._serve, args=(theirs, share), daemon=True
                )
                self._pipes[share] = stack.enter_context(ours)
                with theirs:
                    worker.start()
                stack.callback(worker.join)
                stack.callback(worker.kill)
            self.close = stack.pop_all().close

    def run(self, message: Message) -> list[Outcome]:
        """Every share's outcome, in order."""
        # Plain pickle, since PyTorch makes multiprocessing's move each tensor to a file.
        pickled = pickle.dumps(message)
        for pipe in self._pipes.values():
            with suppress(OSError):  # its answer will be missed
                pipe.send_bytes(pickled)
        return [self._outcome(message, share) for share in range(self._shares)]

    def _outcome(self, message: Message, share: int) -> Outcome:
        if share not in self._pipes:
            return self._work(message, share)
        try:
            outcome: Outcome = pickle.loads(self._pipes[share].recv_bytes())
        except (EOFError, OSError):
            # An error of the work's own is raised again here, with its traceback.
            del self._pipes[share]
            outcome = self._work(message, share)
            log.warning("a worker process ended, so this one does its share, with the same result")
        return outcome

    def _serve(self, pipe: Connection, share: int) -> None:
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        for number in STOP_SIGNALS:  # the first process decides when to stop
            signal.signal(number, signal.SIG_IGN)
        for inherited in self._pipes.values():
            inherited.close()
        with suppress(Exception):
            while True:
                outcome = self._work(pickle.loads(pipe.recv_bytes()), share)
                pipe.send_bytes(pickle.dumps(outcome))
