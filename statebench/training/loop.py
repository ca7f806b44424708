"""The training loop: step, log, validate, checkpoint, and stop when asked."""

import dataclasses
import logging
import time
from contextlib import closing
from functools import partial
from typing import Any

from statebench.config.settings import RunConfig
from statebench.evaluation.cells import examples_of
from statebench.evaluation.metrics import summarise
from statebench.evaluation.scorer import predict_shared
from statebench.runs.folder import RunFolder
from statebench.runs.weights import save_tensors
from statebench.runtime.signals import StopRequest
from statebench.training.attempts import keep_if_ending, return_to_the_best
from statebench.training.checkpoints import CheckpointWriter
from statebench.training.logger import Logger, peak_memory_bytes
from statebench.training.trainer import Diverged, StepResult, Trainer

log = logging.getLogger(__name__)


def fit(trainer: Trainer, config: RunConfig, logger: Logger | None) -> None:
    """Train to the last step and write the weights. Only the writing process has a `logger`."""
    world, folder = trainer.world, RunFolder(config.folder)
    with closing(CheckpointWriter(folder.checkpoints)) as checkpoints:
        _take_steps(trainer, config, logger, checkpoints)
        world.on_writer(checkpoints.wait)
    if trainer.progress.hardest_stage not in (None, trainer.planner.top):
        log.warning(
            "the steps ran out before the curriculum reached the whole task at length %d, so the "
            "scores do not show what this model can learn. Raise train.steps or change train.lr",
            config.train.lengths[-1],
        )
    world.on_writer(lambda: save_tensors(folder.weights_file, trainer.model.state_dict()))


def _take_steps(
    trainer: Trainer, config: RunConfig, logger: Logger | None, checkpoints: CheckpointWriter
) -> None:
    world, progress = trainer.world, trainer.progress
    logged = dataclasses.replace(progress)

    def due(every: int) -> bool:
        return progress.step % every == 0 or progress.step == config.train.steps

    while progress.step < config.train.steps:
        keep_if_ending(trainer, checkpoints.folder)
        started = time.perf_counter()
        result = trainer.step()
        progress.seconds += time.perf_counter() - started
        if progress.step == config.train.steps:
            return_to_the_best(trainer, checkpoints.folder)

        if keeping := progress.step in config.train.kept_steps:
            world.on_writer(lambda: _keep(trainer, RunFolder(config.folder)))
        validating = config.train.validation_samples > 0 and due(config.train.validate_every)
        if validating or keeping or result.restarted or due(config.train.log_every):
            speed = (progress.tokens - logged.tokens) / (progress.seconds - logged.seconds)
            row = _row(trainer, result, speed) | (validate(trainer, config) if validating else {})
            world.on_writer(partial(logger.record, row) if logger else lambda: None)
            logged = dataclasses.replace(progress)
        if trainer.stopping or due(config.train.checkpoint_every):
            world.on_writer(lambda: _checkpoint(trainer, checkpoints))
        if trainer.stopping:
            world.on_writer(checkpoints.wait)
            world.raise_if_stopped()
        if logger:
            logger.tick()


def _keep(trainer: Trainer, folder: RunFolder) -> None:
    file = folder.kept_weights(trainer.progress.step)
    file.parent.mkdir(exist_ok=True)
    save_tensors(file, trainer.model.state_dict())


def validate(trainer: Trainer, config: RunConfig) -> dict[str, float]:
    """Scores at the longest training length, on a stream that neither training nor tests use."""
    predictions = predict_shared(
        trainer.model,
        trainer.problem.vocabulary,
        examples_of(
            trainer.problem,
            config.train.pad_every,
            config.seed,
            "validation",
            config.train.lengths[-1],
        ),
        config.train.validation_samples,
        config.eval.segment_tokens,
        # A signal is for the loop to act on, once it has saved.
        dataclasses.replace(trainer.world, stop=StopRequest()),
    )
    return {
        f"validation_{metric}": summarise([each.score(metric) for each in predictions]).value
        for metric in ("exact", "variable")
    }


def _row(trainer: Trainer, result: StepResult, tokens_per_second: float) -> dict[str, Any]:
    progress = trainer.progress
    return {
        "step": progress.step,
        **{key: x for key, x in vars(result).items() if key not in ("difficulty", "restarted")},
        **({"restarted": True} if result.restarted else {}),
        **result.difficulty,
        **_hardest(trainer),
        "tokens": progress.tokens,
        **({} if progress.flops is None else {"flops": progress.flops}),
        "assignments": round(progress.assignments),
        "seconds": round(progress.seconds, 2),
        "tokens_per_second": round(tokens_per_second),
        "peak_memory_bytes": peak_memory_bytes(trainer.world.device),
    }


def _hardest(trainer: Trainer) -> dict[str, Any]:
    """The fields of `Costs` that say how far the curriculum has come."""
    stage = trainer.progress.hardest_stage
    if stage is None or stage < 0:
        return {}
    rung = trainer.planner.rung(stage)
    return {
        "hardest_length": rung.length,
        "hardest_task": rung.easing(trainer.problem),
        "tokens_to_hardest": trainer.progress.tokens_to_hardest,
    }


def _checkpoint(trainer: Trainer, checkpoints: CheckpointWriter) -> None:
    if not all(parameter.isfinite().all() for parameter in trainer.objective.parameters()):
        raise Diverged("model", trainer.progress.step)
    checkpoints.save(trainer.objective, trainer.optimizers, trainer.progress)
