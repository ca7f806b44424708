"""The first layer's input, which has only as many different rows as the vocabulary has tokens.

Projecting those rows, and looking up the results, spares a small model a quarter of its products.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

#: With fewer tokens for each row of the table, looking up gains nothing.
FEWEST_REPEATS = 4


class LookedUp(Tensor):
    """`table[tokens]`. It is a plain tensor to everything but `F.linear`, so any mixer gains."""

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


def is_worth_looking_up(table: Tensor, tokens: Tensor) -> bool:
    # Inference mode does not count changes in place.
    is_eager = not (torch.compiler.is_compiling() or torch.is_inference_mode_enabled())
    return is_eager and table.is_cpu and tokens.numel() >= FEWEST_REPEATS * len(table)


def look_up(table: Tensor, tokens: Tensor) -> LookedUp:
    rows = F.embedding(tokens, table).as_subclass(LookedUp)
    rows.table, rows.tokens = table, tokens
    return rows


def for_each_token(layer: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """`layer(x)`, for a layer that treats each token by itself."""
    return look_up(layer(x.table), x.tokens) if isinstance(x, LookedUp) else layer(x)
