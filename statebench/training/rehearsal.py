"""A run in miniature, so that what would fail after hours fails at once."""

import dataclasses
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from statebench.config.settings import RunConfig
from statebench.models.backbone import Backbone
from statebench.models.contract import own_randomness
from statebench.runs.weights import build_model
from statebench.runtime.errors import UserError
from statebench.runtime.world import World
from statebench.training.checkpoints import newest_sound_checkpoint, save_checkpoint
from statebench.training.model_checks import keep_off_triton
from statebench.training.trainer import Trainer


def rehearse(config: RunConfig, device: torch.device, *, bf16: bool) -> None:
    """Take a step, save, load into another model, and go on. With `bf16`, try autocast too."""
    config, world = _in_miniature(config), World(device)
    vocabulary = config.problem().vocabulary
    tokens = torch.arange(24, device=device).remainder(len(vocabulary))[None]
    with own_randomness(world.device), TemporaryDirectory() as folder:
        first, second = (build_model(config.model, vocabulary, seed) for seed in (0, 1))
        for model in (first, second):
            for mixer in model.to(device).mixers:
                keep_off_triton(mixer, device)
        with closing(Trainer(config, first, world)) as trainer:
            with _blamed(config, "cannot take a training step"):
                trainer.step()
            with _blamed(config, "cannot be saved; its state_dict must hold only tensors"):
                save_checkpoint(
                    Path(folder), trainer.objective, trainer.optimizers, trainer.progress
                )
        with (
            _blamed(config, "cannot go on from a checkpoint"),
            closing(Trainer(config, second, world)) as trainer,
        ):
            checkpoint = newest_sound_checkpoint(Path(folder))
            assert checkpoint is not None
            trainer.resume(checkpoint)
            if not torch.allclose(_logits(first, tokens), _logits(second, tokens), atol=1e-3):
                raise ValueError(
                    "the loaded model gives other outputs than the saved one. Look for a random "
                    "or changing tensor that is neither a parameter nor a persistent buffer"
                )
            second.train()
            trainer.step()
        if bf16:
            with _blamed(config, "fails under bf16 autocast, which train.bf16 turns on for a GPU"):
                with torch.autocast(device.type, torch.bfloat16):
                    logits, _ = second(tokens)
                logits.float().sum().backward()


def _in_miniature(config: RunConfig) -> RunConfig:
    """One layer of each kind, and one short program a step."""
    kinds = tuple(dict.fromkeys(config.model.layout))
    model = dataclasses.replace(config.model, pattern=kinds, layers=len(kinds))
    train = dataclasses.replace(
        config.train,
        steps=max(2, config.train.steps),
        batch=1,
        lengths=config.train.lengths[:1],
        schedule="mixed",
        stages=(),
        window=None,
        loops="fixed",
        init_from=None,
        compile=False,
        prefetch=False,
    )
    return dataclasses.replace(config, model=model, train=train, parent=None)


@torch.no_grad()
def _logits(model: Backbone, tokens: torch.Tensor) -> torch.Tensor:
    for mixer in model.mixers:
        mixer.progress = 1.0
    logits: torch.Tensor = model.eval()(tokens)[0]
    return logits


@contextmanager
def _blamed(config: RunConfig, failure: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise UserError(f"model={config.model.name} {failure}: {error}") from error
