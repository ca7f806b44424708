"""What a model is made of. Reading it does not import torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from statebench.runtime.schema import Amount, Whole


@dataclass(frozen=True)
class ModelConfig:
    name: str
    width: Whole
    layers: Whole
    #: The hidden width of the feed-forward layers; 0 leaves them out.
    feed_forward: Whole
    #: Keys of `mixers`, repeated from the bottom layer up. A shallower model keeps the tail.
    pattern: tuple[str, ...]
    #: For each kind of mixer, its class as `target` and that class's keyword arguments.
    mixers: Mapping[str, Mapping[str, Any]]
    #: Also normalise the embeddings and each sub-layer's output, as the published models do.
    extra_norms: bool = False
    #: The least decay rate per token of the first layer.
    first_decay: Amount = 0.0
    #: How many times the stack of layers is run, with the same weights.
    loops: Whole = 1

    def __post_init__(self) -> None:
        for key, least in (("width", 1), ("layers", 1), ("feed_forward", 0), ("loops", 1)):
            if (value := getattr(self, key)) < least:
                raise ValueError(f"model.{key} must be at least {least}, not {value}")
        if not self.pattern or not set(self.pattern) <= set(self.mixers):
            raise ValueError(
                f"model.pattern must list keys of model.mixers ({', '.join(self.mixers)}), "
                f"not {list(self.pattern)}"
            )

    @property
    def layout(self) -> tuple[str, ...]:
        """The kind of mixer in each layer."""
        pattern = self.pattern[-self.layers :]
        return tuple(pattern[layer % len(pattern)] for layer in range(self.layers))
