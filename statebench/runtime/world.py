"""The processes that share a run, and this one's device. One process is a world too."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from statebench.runtime.cores import using_threads
from statebench.runtime.devices import choose_device
from statebench.runtime.errors import Interrupted, UserError
from statebench.runtime.signals import StopRequest, catch_stop_signals

T = TypeVar("T")


@dataclass(frozen=True)
class World:
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    rank: int = 0
    size: int = 1
    stop: StopRequest = field(default_factory=StopRequest)
    #: How many this process may keep busy with `Workers`. Each of torchrun's has one.
    cores: int = 1

    @property
    def is_writer(self) -> bool:
        return self.rank == 0

    def gather(self, value: T) -> list[T]:
        """Every process's `value`, in order of rank."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value)
        return values

    def sum(self, values: Sequence[float]) -> list[float]:
        if self.size == 1:
            return list(values)
        totals = torch.tensor(values, dtype=torch.float64, device=self.device)
        dist.all_reduce(totals)
        return totals.tolist()

    def on_writer(self, action: Callable[[], T]) -> T:
        """Run `action` on the one process that writes. All get its result, or its refusal."""
        if self.size == 1:
            return action()
        outcome: list[Any] = [None]
        if self.is_writer:
            try:
                outcome[0] = action()
            except (UserError, OSError) as error:
                outcome[0] = UserError(str(error))
        dist.broadcast_object_list(outcome)
        if isinstance(outcome[0], UserError):
            raise outcome[0]
        result: T = outcome[0]
        return result

    def raise_if_stopped(self) -> None:
        """Stop every process if any one was signalled."""
        if signal_number := max(self.gather(self.stop.signal_number)):
            raise Interrupted(signal_number)


def is_one_of_several() -> bool:
    """Whether torchrun started this process. WORLD_SIZE alone may be left from something else."""
    size = os.environ.get("WORLD_SIZE", "1")
    if "RANK" not in os.environ or size in ("", "1"):
        return False
    if not size.isdecimal() or not {"MASTER_ADDR", "MASTER_PORT"} <= os.environ.keys():
        raise UserError(
            f"RANK and WORLD_SIZE={size} are set, but not as torchrun sets them; unset them to run "
            "as one process"
        )
    return True


@contextmanager
def join_world(device_name: str, threads: int | None) -> Iterator[World]:
    """Join torchrun's processes, if there are any, and catch stop signals. Undone on exit."""
    device = choose_device(device_name)
    with ExitStack() as stack:
        stop = stack.enter_context(catch_stop_signals())
        stack.enter_context(using_threads(threads))
        if device.type == "cuda":
            stack.enter_context(torch.cuda.device(device))
            # cuDNN's attention plans again for each new shape, and our shapes seldom repeat.
            cuda = torch.backends.cuda
            stack.callback(cuda.enable_cudnn_sdp, cuda.cudnn_sdp_enabled())
            cuda.enable_cudnn_sdp(False)
        if is_one_of_several() and not dist.is_initialized():
            # Shards of a long evaluation can finish far apart.
            backend = "nccl" if device.type == "cuda" else "gloo"
            dist.init_process_group(backend, timeout=timedelta(hours=2))
            stack.callback(dist.destroy_process_group)
        if not dist.is_initialized():
            yield World(device, stop=stop, cores=torch.get_num_threads())
            return
        if dist.get_rank() > 0:
            logger = logging.getLogger("statebench")
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        yield World(device, dist.get_rank(), dist.get_world_size(), stop)
