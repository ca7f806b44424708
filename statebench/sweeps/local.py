"""Running a sweep on this machine, a few runs at a time."""

import logging
import os
import subprocess
import sys
import time
from collections.abc import Sequence

import torch

from statebench.runtime.cores import allotted_cores
from statebench.runtime.errors import Interrupted
from statebench.runtime.signals import catch_stop_signals
from statebench.sweeps.manifest import Sweep
from statebench.sweeps.status import record_failure, status_of

log = logging.getLogger(__name__)


def task_command(sweep: Sweep, index: int) -> list[str]:
    return [sys.executable, "-m", "statebench", "task", str(sweep.folder), str(index)]


def run_here(sweep: Sweep, indices: Sequence[int], concurrency: int | None) -> None:
    """A failed run does not stop the others. A stop signal is passed on, and waited out."""
    waiting = list(indices)
    slots = _slots(sweep, indices, concurrency)
    running: dict[int, tuple[int, subprocess.Popen[bytes]]] = {}
    with catch_stop_signals() as stop:
        while running or waiting:
            for slot, environment in enumerate(slots):
                if slot not in running and waiting and not stop.signal_number:
                    index = waiting.pop(0)
                    if status_of(sweep, sweep.entries[index], {}).is_idle:  # else another took it
                        running[slot] = index, _start(sweep, index, environment)
            time.sleep(0.2)
            if stop.signal_number:
                for _, process in running.values():
                    process.terminate()
                for _, process in running.values():
                    process.wait()
                raise Interrupted(stop.signal_number)
            for slot, (index, process) in list(running.items()):
                if process.poll() is not None:
                    del running[slot]
                    _report(sweep, index, process.returncode, len(waiting) + len(running))


def cores_of_each(sweep: Sweep, indices: Sequence[int], concurrency: int | None) -> int:
    return max(1, allotted_cores() // len(_slots(sweep, indices, concurrency)))


def _slots(sweep: Sweep, indices: Sequence[int], concurrency: int | None) -> list[dict[str, str]]:
    """The environment of each run that goes at the same time: its threads and its GPU."""
    configs = [sweep.entries[index].configs[0] for index in indices]
    cores = allotted_cores()
    gpus = torch.cuda.device_count() if all(c.device in ("auto", "cuda") for c in configs) else 0
    threads = max(config.threads or 1 for config in configs)
    count = min(concurrency or gpus or max(1, cores // threads), len(configs))
    shared = {"OMP_NUM_THREADS": str(max(1, cores // count))} | dict(os.environ)
    # `device=auto` takes the GPU that LOCAL_RANK names.
    return [shared | ({"LOCAL_RANK": str(slot % gpus)} if gpus else {}) for slot in range(count)]


def _start(sweep: Sweep, index: int, environment: dict[str, str]) -> subprocess.Popen[bytes]:
    entry = sweep.entries[index]
    log.info("started %s", entry.name)
    with sweep.log_file(entry).open("ab") as output:
        return subprocess.Popen(
            task_command(sweep, index),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=environment,
        )


def _report(sweep: Sweep, index: int, exit_status: int, remaining: int) -> None:
    entry = sweep.entries[index]
    if exit_status < 0:  # killed, so it could not record that itself
        record_failure(sweep, entry, f"killed by signal {-exit_status}")
    log.info("%s %s; %d to go", status_of(sweep, entry, {}).state, entry.name, remaining)
