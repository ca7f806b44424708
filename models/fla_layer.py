"""Any layer of flash-linear-attention as a mixer. Its kernels need a GPU."""

import copy
import inspect
import os
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from statebench.models.mixer import Mixer


class FlaLayer(Mixer):
    """
    Args:
        layer: the name of a class in `fla.layers`.
        bf16: run it under autocast in evaluation too, since some layers refuse float32.
        options: that class's keyword arguments, but for `hidden_size` and `layer_idx`.
    """

    def __init__(self, width: int, *, layer: str, bf16: bool = True, **options: Any) -> None:
        super().__init__()
        try:
            layers = import_module("fla.layers")
            self.new_cache = import_module("fla.models.utils").Cache
        except ImportError as error:
            raise ValueError(f"it needs pip install flash-linear-attention ({error})") from None
        if layer not in layers.__all__:
            raise ValueError(f"unknown layer {layer!r}; valid: {', '.join(sorted(layers.__all__))}")
        layer_class = getattr(layers, layer)
        # Most layers take **kwargs, and would ignore a misspelt option.
        known = inspect.signature(layer_class).parameters.keys() - {"kwargs"}
        given = {"hidden_size": width, "d_model": width, "layer_idx": 0, "num_hidden_layers": 1}
        for name in sorted(options.keys() - (valid := known - given.keys())):
            raise ValueError(f"{layer} has no option {name}; valid: {', '.join(sorted(valid))}")
        options |= {name: given[name] for name in known & given.keys()}
        try:
            self.layer = layer_class(**options)
        except (AssertionError, ImportError) as error:  # how the library refuses
            raise ValueError(f"{layer}: {error}") from None
        self.bf16 = bf16

    def forward(self, x: Tensor, state: Any = None) -> tuple[Tensor, Any]:
        cache = self.new_cache() if state is None else _copied(state)
        with torch.autocast(x.device.type, torch.bfloat16, enabled=self.bf16):
            y = self.layer(x, past_key_values=cache, use_cache=True)
        return (y[0] if isinstance(y, tuple) else y).to(x.dtype), cache

    def backend_name(self, device: torch.device) -> str:
        if device.type != "cuda" and os.environ.get("TRITON_INTERPRET") != "1":
            raise ValueError(
                f"flash-linear-attention's layers need a GPU, and cannot run on {device}"
            )
        return "fla"


def _copied(cache: Any) -> Any:
    """The library changes a cache in place. `deepcopy` alone refuses tensors with a gradient."""
    tensors = [x for x in torch.utils._pytree.tree_leaves(list(cache)) if isinstance(x, Tensor)]
    return copy.deepcopy(cache, {id(x): x.clone() for x in tensors})
