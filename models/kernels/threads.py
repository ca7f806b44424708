"""Runs a function on several threads, preferably PyTorch's own.

Between operations, PyTorch's OpenMP workers spin for some milliseconds. Threads of our own would
have to fight them for the cores, and then two threads are no faster than one.
"""

import ctypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import torch

Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def in_parallel(work: Callable[[int], None], shares: int) -> None:
    """Call `work(0)` to `work(shares - 1)` at the same time. `work` should release the GIL."""
    if shares == 1:
        work(0)
    elif _openmp_parallel() is not None:
        _on_openmp_threads(work, shares)
    else:
        with ThreadPoolExecutor(shares) as pool:
            list(pool.map(work, range(shares)))


def _on_openmp_threads(work: Callable[[int], None], shares: int) -> None:
    waiting, finished = iter(range(shares)), []
    errors: list[BaseException] = []

    def worker(_: object) -> None:
        try:
            for share in waiting:  # OpenMP may start fewer threads than it was asked for
                work(share)
                finished.append(share)
        except BaseException as error:  # ctypes would print it and carry on
            errors.append(error)

    # The whole team, since OpenMP ends and restarts threads whenever the team's size changes.
    _openmp_parallel()(Callback(worker), None, torch.get_num_threads(), 0)
    if errors:
        raise errors[0]
    if len(finished) != shares:
        raise RuntimeError("a kernel's thread was interrupted")


@cache
def _openmp_parallel() -> Any:
    """The function behind `#pragma omp parallel` in PyTorch's OpenMP library, if it has one."""
    return getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
