"""Evaluating with the recurrent state held in fewer, or more, bits."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor

from statebench.config.settings import EvalConfig
from statebench.models.config import ModelConfig
from statebench.models.delta_mixer import DeltaMixer
from statebench.models.dplr import reference
from statebench.models.kernels.substitute import substituted
from statebench.models.mixer import Mixer
from statebench.runtime.errors import UserError


def check_precision(mixers: Iterable[Mixer], config: ModelConfig, settings: EvalConfig) -> None:
    if not settings.precision:
        return
    rounded = {mixer: _calls_a_rule(mixer, config.width) for mixer in mixers}
    skipped = [type(m).__name__ for m in rounded if isinstance(m, DeltaMixer) and not rounded[m]]
    if skipped or not any(rounded.values()):
        raise UserError(
            "eval.precision rounds the state inside `apply_rule`, `gated_delta_rule` or "
            f"`dplr_delta_rule`, which {skipped[0] if skipped else config.name} does not call"
        )


@torch.no_grad()
def _calls_a_rule(mixer: Mixer, width: int) -> bool:
    calls = []

    def counted(*arguments: Any) -> tuple[Tensor, Tensor]:
        calls.append(arguments)
        return reference.dplr(*arguments)

    with substituted(counted):
        mixer(next(mixer.parameters(), torch.zeros(())).new_zeros(1, 2, width), None)
    return bool(calls)


def state_precision(settings: EvalConfig) -> AbstractContextManager[None]:
    if settings.mantissa_bits is None:
        return nullcontext()
    from statebench.models.dplr.rounded import dplr  # Numba is slow to import

    return substituted(partial(dplr, mantissa_bits=settings.mantissa_bits))
