"""A run from start to end: check, claim the folder, resume, train, evaluate."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from statebench import __version__
from statebench.config.settings import RunConfig, Target
from statebench.config.summary import opening_lines
from statebench.evaluation.cells import cells_for
from statebench.evaluation.evaluator import evaluate
from statebench.evaluation.store import Result
from statebench.evaluation.trained import RunAnswerer
from statebench.models.backbone import Backbone
from statebench.reports.report import write_report
from statebench.runs.folder import DECLARED_GATES, RunFolder
from statebench.runs.kernel_check import check_kernels
from statebench.runs.live_code import LIVE
from statebench.runs.provenance import accept, claim_run, code_of_run
from statebench.runs.source_hash import code_of
from statebench.runs.weights import load_run
from statebench.runtime.errors import UserError
from statebench.runtime.files import done_once, locked, make_writable_folder
from statebench.runtime.world import World
from statebench.tasks import make_example, training_batch
from statebench.training.checkpoints import newest_sound_checkpoint
from statebench.training.init_from import initial_model
from statebench.training.logger import open_logger
from statebench.training.loop import fit
from statebench.training.model_checks import (
    check_contracts,
    narrow_key_warnings,
)
from statebench.training.optimizers import declared_gates, declaring_matters
from statebench.training.preflight import check_folder
from statebench.training.preflight import check_run as check_run
from statebench.training.rehearsal import rehearse
from statebench.training.trainer import Trainer

log = logging.getLogger(__name__)


def train_run(config: RunConfig, world: World) -> list[Result]:
    """Do whatever remains of the run, and return its evaluation (none if that is turned off)."""
    folder = RunFolder(config.folder)
    with ExitStack() as stack:
        world.on_writer(lambda: make_writable_folder(folder.path))
        world.on_writer(lambda: stack.enter_context(locked(folder.path)))
        world.on_writer(lambda: check_folder(config))
        log.info(opening_lines(config))
        if world.on_writer(lambda: folder.is_trained):
            log.info("%s is already trained", folder.path)
        else:
            _train(config, folder, world)
            if LIVE in code_of_run(config):  # it may have filled a list or a cache that it names
                world.on_writer(lambda: accept(folder))
        run = load_run(folder.path, world.device)
        if not config.train.evaluate:
            return []
        cells = cells_for(run.config, run.vocabulary, Target.all_of(run.config), config.eval)
        report = partial(write_report, plot=config.plot)
        return evaluate(RunAnswerer(folder, run, world), cells, report)


def _train(config: RunConfig, folder: RunFolder, world: World) -> None:
    model = initial_model(config, config.seed).to(world.device)
    try:
        model.backend_name()
    except ValueError as error:  # a back end that was asked for and cannot run here
        raise UserError(f"model.mixers: {error}") from None
    if config.train.check_mixers:
        check_contracts(config.model, world.device)
        if code_of(config.model):  # the tests rehearse the built-in layers as they ship
            rehearse(config, world.device, bf16=False)  # a GPU's steps use autocast themselves
    for warning in narrow_key_warnings(model, config.problem()):
        log.warning(warning)
    with ThreadPoolExecutor(max_workers=1) as thread:  # Numba compiles while Triton does
        generator = thread.submit(_compile_generator, config)
        tune_on = _largest_micro_batch(config) if config.train.autotune else None
        check_kernels(model, world, bf16=config.train.bf16, tune_on=tune_on)
        generator.result()
    facts = _describe(model, config, world)
    wandb_id = world.on_writer(lambda: claim_run(folder, config, facts))

    trainer = Trainer(config, model, world)
    if checkpoint := world.on_writer(lambda: newest_sound_checkpoint(folder.checkpoints)):
        trainer.resume(checkpoint)
        log.info("resuming after step %d", trainer.progress.step)
    with closing(trainer), ExitStack() as stack:
        loggers = []
        opened = open_logger(config, wandb_id, trainer.progress.step)
        world.on_writer(lambda: loggers.append(stack.enter_context(opened)))
        fit(trainer, config, loggers[0] if loggers else None)


def _compile_generator(config: RunConfig) -> None:
    def draw() -> str:
        length = config.train.lengths[0]
        training_batch(config.problem(), seed=0, split="train", step=1, indices=[0], length=length)
        make_example(config.problem(), seed=0, split="validation", index=0, length=length)
        return ""

    if shared := os.environ.get("NUMBA_CACHE_DIR"):
        done_once(
            Path(shared, f"statebench-{__version__}.done"), draw, "compiles the program generator"
        )
    draw()


def _largest_micro_batch(config: RunConfig) -> tuple[int, int]:
    """Its programs and their tokens, at the longest length."""
    train, problem = config.train, config.problem()
    tokens = train.window or problem.tokens_per_program(train.lengths[-1])
    programs = train.batch // (tokens if train.batch_unit == "tokens" else train.lengths[-1])
    return max(1, min(programs, train.micro_batch_tokens // tokens)), tokens


def _describe(model: Backbone, config: RunConfig, world: World) -> dict[str, object]:
    """Log what is about to train, and return the part of it that config.yaml records."""
    longest = config.problem().tokens_per_program(config.train.lengths[-1])
    processes = f" in {world.size} processes" if world.size > 1 else ""
    size = model.state_size(longest)
    state = f", a state of {size:,} numbers at length {config.train.lengths[-1]}" if size else ""
    log.info(
        f"training {config.model.name} on {config.train_level} with {config.train.supervision} "
        f"supervision, in {config.folder}\n{model.parameter_count():,} parameters{state}; "
        f"device {world.device}{processes}, back end {model.backend_name()}"
    )
    if config.train.gate_lr_factor != 1 and not declared_gates(model):
        log.info("no layer has gate_weights(), so train.gate_lr_factor has no effect")
    return {
        **({DECLARED_GATES: True} if declaring_matters(model, config.train) else {}),
        "device": str(world.device),
        "backend": model.backend_name(),
        "parameters": model.parameter_count(),
        "state_size": size,
    }
