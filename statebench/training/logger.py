"""Recording a run's progress: metrics.jsonl, its mirror, and a bar or plain lines."""

import json
import logging
import os
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from tqdm import tqdm

from statebench.config.settings import RunConfig
from statebench.runs.folder import RunFolder
from statebench.runtime.errors import UserError
from statebench.runtime.files import write_atomically
from statebench.training.wandb_mirror import Mirror, wandb_mirror

log = logging.getLogger(__name__)

#: Without a terminal there is no bar, and a line at most this often.
SECONDS_BETWEEN_LINES = 30


class Logger:
    def __init__(self, folder: RunFolder, mirror: Mirror, bar: "tqdm[Any]") -> None:
        self.path, self.mirror, self.bar = folder.metrics_file, mirror, bar
        self._last_line = time.monotonic()
        self._unsent: list[dict[str, Any]] = []

    def tick(self) -> None:
        """A step is over, and its checkpoint has not waited for the mirror."""
        self.bar.update()
        self.send()

    def send(self) -> None:
        while self._unsent:
            self.mirror(self._unsent.pop(0))

    def record(self, row: dict[str, Any]) -> None:
        try:
            with self.path.open("a") as file:
                file.write(json.dumps(row) + "\n")
                file.flush()
                os.fsync(file.fileno())  # a checkpoint must never be ahead of the log
        except OSError as error:
            raise UserError(f"cannot write {self.path}: {error.strerror}") from error
        self._unsent.append(row)
        if row.get("restarted"):
            log.info("step %d: the curriculum stalled, so training began again", row["step"])
        summary = "loss {loss:.3f}, accuracy {accuracy:.2f}, length {length}".format(**row)
        self.bar.set_postfix_str(summary, refresh=False)
        if self.bar.disable and time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            log.info("step %d: %s, %.0f tokens/s", row["step"], summary, row["tokens_per_second"])
            self._last_line = time.monotonic()


@contextmanager
def open_logger(config: RunConfig, wandb_id: str, step: int) -> Iterator[Logger]:
    """Continue the record after `step`. Later steps will be trained again, so they go."""
    folder = RunFolder(config.folder)
    kept = [json.dumps(row) + "\n" for row in folder.metrics() if row["step"] <= step]
    write_atomically(folder.metrics_file, "".join(kept))
    with (
        wandb_mirror(config, wandb_id) as mirror,
        tqdm(total=config.train.steps, initial=step, unit="step", disable=None) as bar,
    ):
        logger = Logger(folder, mirror, bar)
        try:
            yield logger
        finally:
            logger.send()


def peak_memory_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device)
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
