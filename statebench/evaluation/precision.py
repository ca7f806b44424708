"""Evaluating with the recurrent state held in fewer, or more, bits."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from unittest import mock

import torch

from statebench.config.settings import EvalConfig
from statebench.models.backbone import Backbone
from statebench.models.config import ModelConfig
from statebench.models.delta_mixer import DeltaMixer
from statebench.models.mixer import Mixer
from statebench.runtime.errors import UserError


def delta_mixers(model: Backbone) -> list[DeltaMixer]:
    """Those whose recurrence is the delta rule. A subclass may have one of its own."""
    return [mixer for mixer in model.mixers if isinstance(mixer, DeltaMixer) and _calls_rule(mixer)]


@torch.no_grad()
def _calls_rule(mixer: DeltaMixer) -> bool:
    class Called(Exception):
        pass

    with mock.patch.object(mixer, "rule", side_effect=Called), suppress(Called):
        mixer(mixer.qkv.weight.new_zeros(1, 2, mixer.qkv.in_features))
        return False
    return True


def check_precision(model: Backbone, settings: EvalConfig) -> None:
    check_rule_is_used(model.mixers, model.config, settings)


def check_rule_is_used(mixers: Iterable[Mixer], config: ModelConfig, settings: EvalConfig) -> None:
    if not settings.precision:
        return
    layers = [mixer for mixer in mixers if isinstance(mixer, DeltaMixer)]
    if not layers:
        raise UserError(
            f"eval.precision rounds the state of the delta rule, which {config.name} lacks"
        )
    for mixer in layers:
        if not _calls_rule(mixer):
            raise UserError(
                "eval.precision rounds the state inside `apply_rule`, which "
                f"{type(mixer).__name__} does not call"
            )


@contextmanager
def replaced_rule(model: Backbone, rule: Callable[..., Any]) -> Iterator[None]:
    """Within this block, the model's delta-rule layers call `rule` for their recurrence."""
    originals = {mixer: mixer.rule for mixer in delta_mixers(model)}
    for mixer in originals:
        mixer.rule = rule
    try:
        yield
    finally:
        for mixer, original in originals.items():
            mixer.rule = original


@contextmanager
def state_precision(model: Backbone, settings: EvalConfig) -> Iterator[None]:
    if settings.mantissa_bits is None:
        yield
        return
    from statebench.models.delta_rule.rounded import rounded_delta_rule

    with replaced_rule(model, partial(rounded_delta_rule, mantissa_bits=settings.mantissa_bits)):
        yield
