"""The network that every model shares: an embedding, a stack of blocks and a head.

Shapes: B batch, T time, D width, V vocabulary, P picked positions.
"""

import inspect
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from statebench.models.config import ModelConfig
from statebench.models.layers import FeedForward, RMSNorm
from statebench.models.looked_up import can_look_up, for_each_token, look_up
from statebench.models.mixer import Mixer

#: One mixer state for each layer of each loop.
State = tuple[Any, ...]


def build_mixer(config: ModelConfig, kind: str) -> Mixer:
    options = dict(config.mixers[kind])
    target = options.pop("target", "")
    try:
        mixer_class = pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(
            f"model.mixers.{kind}.target: cannot import {target!r}: {error}"
        ) from error
    if not (isinstance(mixer_class, type) and issubclass(mixer_class, Mixer)):
        raise ValueError(f"model.mixers.{kind}.target: {target} is not a subclass of Mixer")
    try:
        _check_option_types(mixer_class, options)
        return mixer_class(config.width, **options)
    except (TypeError, ValueError) as error:
        raise ValueError(f"model.mixers.{kind}: {error}") from error


def _check_option_types(mixer_class: type[Mixer], options: dict[str, Any]) -> None:
    """Where annotations are plain. Otherwise `use_gate=no` would be text, and so count as true."""
    accepted = {bool: (bool,), int: (int,), float: (int, float)}
    for name, parameter in inspect.signature(mixer_class).parameters.items():
        kinds = accepted.get(parameter.annotation)
        if kinds and name in options and type(options[name]) not in kinds:
            raise ValueError(f"{name} must be of type {kinds[-1].__name__}, not {options[name]!r}")


def _extra_norm(config: ModelConfig) -> nn.Module:
    return RMSNorm(config.width) if config.extra_norms else nn.Identity()


class Block(nn.Module):
    def __init__(self, config: ModelConfig, kind: str) -> None:
        super().__init__()
        self.before_mixer = RMSNorm(config.width)
        self.mixer = build_mixer(config, kind)
        self.after_mixer = _extra_norm(config)
        self.feed_forward = None
        if config.feed_forward:
            self.feed_forward = nn.Sequential(
                RMSNorm(config.width),
                FeedForward(config.width, config.feed_forward),
                _extra_norm(config),
            )

    def forward(self, x: Tensor, state: Any, pick: Tensor | None = None) -> tuple[Tensor, Any]:
        normed = for_each_token(self.before_mixer, x)
        if pick is None:
            mixed, state = self.mixer(normed, state)
        else:
            mixed, state = self.mixer.forward_at(normed, state, pick)
            x = x.flatten(0, 1).index_select(0, pick)
        x = x + self.after_mixer(mixed)
        if self.feed_forward is not None:
            x = x + self.feed_forward(x)
        return x, state


class Backbone(nn.Module):
    """A causal language model that can read its input in segments, carrying a state."""

    def __init__(self, config: ModelConfig, vocabulary_size: int) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(vocabulary_size, config.width)
        self.after_embedding = _extra_norm(config)
        self.blocks = nn.ModuleList(Block(config, kind) for kind in config.layout)
        if config.first_decay:
            if self.mixers[0].least_decay is None:
                name = type(self.mixers[0]).__name__
                raise ValueError(f"model.first_decay must be 0: this {name} has no `least_decay`")
            self.mixers[0].least_decay = config.first_decay
        self.before_head = RMSNorm(config.width)
        self.head = nn.Linear(config.width, vocabulary_size, bias=False)
        # Either way, the first block meets embeddings of unit variance.
        self.embedding_scale = config.width**0.5 if config.extra_norms else 1.0
        nn.init.normal_(self.embedding.weight, std=1 / self.embedding_scale)
        #: Recompute each block in the backward pass, to save memory.
        self.recompute = False
        #: A state fits only the number of loops that made it.
        self.loops = config.loops

    def forward(self, tokens: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """The logits [B, T, V] that follow each of `tokens` [B, T], and the state after them."""
        features, state = self.features(tokens, state)
        return self.head(features), state

    def features(
        self, tokens: Tensor, state: State | None = None, pick: Tensor | None = None
    ) -> tuple[Tensor, State]:
        """What the head reads: [B, T, D], or [P, D] at the flat positions `pick` alone."""
        x, lower, last = self._lower_blocks(tokens, state)
        x, last = self._run(len(lower), x, last, pick)
        return self.before_head(x), (*lower, last)

    def absorb(self, tokens: Tensor, state: State | None = None) -> State:
        """The state after `tokens`. No output is scored, so the last block computes none."""
        x, lower, last = self._lower_blocks(tokens, state)
        top: Any = self.blocks[-1]
        return (*lower, top.mixer.absorb(for_each_token(top.before_mixer, x), last))

    def _lower_blocks(self, tokens: Tensor, state: State | None) -> tuple[Tensor, list[Any], Any]:
        """The last block's input, the new states below it, and its own state so far."""
        *lower, last = state or (None,) * (self.loops * len(self.blocks))
        if len(lower) + 1 != self.loops * len(self.blocks):
            raise ValueError(
                f"this state is not from {self.loops} loops of {len(self.blocks)} layers"
            )
        table = self.embedding.weight
        looks_up = can_look_up(self, self.mixers[0], table, tokens)
        x = look_up(table, tokens) if looks_up else self.embedding(tokens)
        if self.config.extra_norms:
            x = for_each_token(lambda rows: self.after_embedding(rows * self.embedding_scale), x)
        for layer, before in enumerate(lower):
            x, lower[layer] = self._run(layer, x, before)
        return x, lower, last

    def _run(self, depth: int, *arguments: Any) -> Any:
        loop, layer = divmod(depth, len(self.blocks))
        block: Any = self.blocks[layer]
        earlier = block.mixer.penalty if loop else None
        if self.recompute and torch.is_grad_enabled():
            result = checkpoint(block, *arguments, use_reentrant=False)
        else:
            result = block(*arguments)
        if earlier is not None:  # every loop pays its own
            block.mixer.penalty = block.mixer.penalty + earlier
        return result

    @contextmanager
    def looping(self, loops: int) -> Iterator[None]:
        before, self.loops = self.loops, loops
        try:
            yield
        finally:
            self.loops = before

    @property
    def mixers(self) -> list[Mixer]:
        return [block.mixer for block in self.blocks if isinstance(block, Block)]

    @property
    def device(self) -> torch.device:
        return self.embedding.weight.device

    def parameter_count(self) -> int:
        """In real numbers."""
        return sum(each.numel() * (2 if each.is_complex() else 1) for each in self.parameters())

    def state_size(self, tokens: int) -> int:
        """How many numbers the model keeps about one sequence of `tokens`; 0 if not declared."""
        sizes = [mixer.state_size(tokens) for mixer in self.mixers]
        return self.loops * sum(sizes) if all(sizes) else 0

    def training_flops(self, tokens: int) -> int:
        """For each token of a sequence: six for each weight and each number of the state."""
        weights = self.loops * sum(each.numel() for each in self.blocks.parameters())
        return 6 * (weights + self.head.weight.numel() + self.state_size(tokens))

    def backend_name(self) -> str:
        """The kernels that train this model where it is now, for the log."""
        names = {mixer.backend_name(self.device) for mixer in self.mixers}
        return "+".join(sorted(name for name in names if name)) or "torch"


def count_parameters(config: ModelConfig, vocabulary_size: int) -> int:
    """This allocates nothing, so it fails on a mixer that reads its weights as it is built."""
    with torch.random.fork_rng([]), torch.device("meta"):
        return Backbone(config, vocabulary_size).parameter_count()
