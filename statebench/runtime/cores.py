"""How many cores this process may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import joblib
import torch

from statebench.runtime.schema import require


def allotted_cores() -> int:
    """The machine's, or fewer under a container's quota or in a Slurm job."""
    cores: int = joblib.cpu_count()
    return min(cores, int(os.environ.get("SLURM_CPUS_PER_TASK") or cores))


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """None takes PyTorch's choice, within what is allotted."""
    require(threads is None or threads > 0, "threads", "positive", threads)
    before = torch.get_num_threads()
    torch.set_num_threads(threads or min(before, allotted_cores()))
    try:
        yield
    finally:
        torch.set_num_threads(before)
