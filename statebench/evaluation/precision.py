"""Evaluating with the recurrent state held in fewer, or more, bits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from statebench.errors import UserError
from statebench.models.backbone import Backbone
from statebench.models.delta_mixer import DeltaMixer
from statebench.settings import EvalConfig


def delta_mixers(model: Backbone) -> list[DeltaMixer]:
    return [mixer for mixer in model.mixers if isinstance(mixer, DeltaMixer)]


def check_precision(model: Backbone, settings: EvalConfig) -> None:
    if settings.precision and not delta_mixers(model):
        raise UserError(
            f"eval.precision rounds the state of the delta rule, which {model.config.name} lacks"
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
