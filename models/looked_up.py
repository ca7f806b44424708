"""The first layer's input, which has only as many different rows as the vocabulary has tokens.

Projecting those rows, and looking up the results, spares a small model a quarter of its products.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

#: With fewer tokens for each row of the table, looking up gains nothing.
FEWEST_REPEATS = 4
#: These only read their input. Any other mixer, a subclass too, might compile it, differentiate by
#: it or store it, and so is given a plain tensor.
_MIXERS = {
    f"statebench.models.{name}"
    for name in (
        *("attention.Attention", "gated_deltanet.GatedDeltaNet", "deltaproduct.DeltaProduct"),
        *("kda.KDA", "kda_signed.SignedKDA", "gdn2.GatedDeltaNet2", "rwkv7.RWKV7"),
        *("mamba2.Mamba2", "mamba3.Mamba3", "m2rnn.M2RNN", "pd_ssm.PDSSM"),
    )
}
_HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")


class LookedUp(Tensor):
    """`table[tokens]`, for which `F.linear` multiplies the table."""

    table: Tensor
    tokens: Tensor

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        with torch._C.DisableTorchFunctionSubclass():
            if function is F.linear and not kwargs:
                x, weight, *bias = args
                # Once it is changed in place, it is no longer the table's rows.
                if isinstance(x, LookedUp) and x._version == 0 and weight.ndim == 2:
                    return F.embedding(x.tokens, F.linear(x.table, weight, *bias))
            return function(*args, **(kwargs or {}))


def can_look_up(model: nn.Module, first: nn.Module, table: Tensor, tokens: Tensor) -> bool:
    """Whether it gains, and nobody could tell. `first` is the first mixer of `model`."""
    if torch.compiler.is_compiling() or torch.is_inference_mode_enabled():
        return False
    # Under autocast, the gradients of a token's many places would be summed in 16 bits.
    if not table.is_cpu or torch.is_autocast_enabled("cpu"):
        return False
    return (
        tokens.numel() >= FEWEST_REPEATS * len(table)
        and f"{type(first).__module__}.{type(first).__name__}" in _MIXERS
        and not any(getattr(each, kind) for each in model.modules() for kind in _HOOKS)
    )


def look_up(table: Tensor, tokens: Tensor) -> LookedUp:
    rows = F.embedding(tokens, table).as_subclass(LookedUp)
    rows.table, rows.tokens = table, tokens
    return rows


def for_each_token(layer: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """`layer(x)`, for a layer that treats each token by itself."""
    return look_up(layer(x.table), x.tokens) if isinstance(x, LookedUp) else layer(x)
