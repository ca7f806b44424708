"""With `train.restart_every`, keeping the attempt that came furthest, in case none succeeds."""

import dataclasses
import logging
from pathlib import Path

from statebench.runs.weights import load_tensors, save_tensors
from statebench.runtime.schema import from_data
from statebench.training.checkpoints import Progress
from statebench.training.trainer import Trainer

log = logging.getLogger(__name__)

FILE = "best-attempt.safetensors"


def keep_if_ending(trainer: Trainer, folder: Path) -> None:
    """Call this before each step."""
    progress, step = trainer.progress, trainer.progress.step + 1

    def keep() -> None:
        kept = _kept(folder)
        if kept is None or _reach(progress) > _reach(kept):
            folder.mkdir(exist_ok=True)
            save_tensors(folder / FILE, trainer.model.state_dict(), dataclasses.asdict(progress))

    if trainer.planner.is_due_to_restart(step, trainer.planner.at(step, progress.curriculum)):
        trainer.world.on_writer(keep)


def return_to_the_best(trainer: Trainer, folder: Path) -> None:
    """Call this after the last step."""
    progress, kept = trainer.progress, trainer.world.on_writer(lambda: _kept(folder))
    if kept is not None and _reach(kept) > _reach(progress):
        log.info("keeping the attempt that ended at step %d, which came furthest", kept.step)
        trainer.model.load_state_dict(load_tensors(folder / FILE)[0])
        progress.hardest_stage = kept.hardest_stage
        progress.tokens_to_hardest = kept.tokens_to_hardest


def _kept(folder: Path) -> Progress | None:
    return from_data(Progress, load_tensors(folder / FILE)[1]) if (folder / FILE).exists() else None


def _reach(progress: Progress) -> tuple[int, int, float]:
    return progress.hardest_stage or 0, progress.curriculum.stage, progress.curriculum.accuracy
