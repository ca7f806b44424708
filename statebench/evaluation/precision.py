"""Evaluating with the recurrent state held in fewer, or more, bits."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from unittest import mock

import torch

from statebench.config.settings import EvalConfig
from statebench.models.backbone import Backbone
from statebench.models.config import ModelConfig
from statebench.models.delta_mixer import DeltaMixer
from statebench.models.dplr._dispatch import substituted
from statebench.models.mixer import Mixer
from statebench.runtime.errors import UserError


def delta_mixers(model: Backbone) -> list[DeltaMixer]:
    """Those whose recurrence is one of our rules. A subclass may have one of its own."""
    layers = [mixer for mixer in model.mixers if isinstance(mixer, DeltaMixer)]
    return [mixer for mixer in layers if _calls_a_rule(mixer, model.config.width)]


@torch.no_grad()
def _calls_a_rule(mixer: Mixer, width: int) -> bool:
    """`DeltaMixer.apply_rule`, or `dplr_delta_rule`."""

    class Called(Exception):
        pass

    stop = mock.Mock(side_effect=Called)
    with ExitStack() as stack:
        stack.enter_context(substituted(stop))
        if isinstance(mixer, DeltaMixer):
            stack.enter_context(mock.patch.object(mixer, "rule", stop))
        try:
            mixer(next(mixer.parameters(), torch.zeros(())).new_zeros(1, 2, width), None)
        except Called:
            return True
    return False


def check_precision(model: Backbone, settings: EvalConfig) -> None:
    check_rule_is_used(model.mixers, model.config, settings)


def check_rule_is_used(mixers: Iterable[Mixer], config: ModelConfig, settings: EvalConfig) -> None:
    if not settings.precision:
        return
    rounded = {mixer: _calls_a_rule(mixer, config.width) for mixer in mixers}
    for mixer, is_rounded in rounded.items():
        if isinstance(mixer, DeltaMixer) and not is_rounded:
            raise UserError(
                "eval.precision rounds the state inside `apply_rule`, which "
                f"{type(mixer).__name__} does not call"
            )
    if not any(rounded.values()):
        raise UserError(
            "eval.precision rounds the state of the delta rule or of `dplr_delta_rule`, which "
            f"{config.name} lacks"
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
    from statebench.models.dplr._rounded import dplr

    with (
        replaced_rule(model, partial(rounded_delta_rule, mantissa_bits=settings.mantissa_bits)),
        substituted(partial(dplr, mantissa_bits=settings.mantissa_bits)),
    ):
        yield
