"""Feeding tokens to a transformers model through its cache, whatever kind of cache that is.

A recurrent state cannot be cut back as keys and values can, so going back is done from a copy.
"""

import copy
import inspect
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, Literal

import torch
from torch import Tensor

log = logging.getLogger(__name__)

CACHE_ARGUMENTS = ("cache", "past_key_values", "cache_params", "state")


@dataclass(frozen=True)
class Network:
    model: Any
    #: How a cache is continued: by many tokens, by one at a time, or not at all.
    mode: Literal["segments", "steps", "uncached"]
    segment_tokens: int

    def advance(self, tokens: list[int], start: int, cache: Any, keep: int) -> tuple[Tensor, Any]:
        """The logits after each of the last `keep` tokens, given a cache of `tokens[:start]`."""
        if self.mode == "uncached":
            return self._call(tokens, keep, use_cache=False).logits[0, -keep:], None
        accepted = inspect.signature(self.model.forward).parameters
        name = next(name for name in CACHE_ARGUMENTS if name in accepted)
        kept = []
        while start < len(tokens):
            if self.mode == "segments":
                end = min(start + self.segment_tokens, len(tokens))
            else:
                end = start + 1 if start else len(tokens)
            options = {name: cache, "use_cache": True}
            positions = torch.arange(start, end, device=self.model.device)
            if "position_ids" in accepted:
                options["position_ids"] = positions[None]
            if "cache_position" in accepted:
                options["cache_position"] = positions
            wanted = min(end - start, end - (len(tokens) - keep))
            output = self._call(tokens[start:end], max(wanted, 1), **options)
            if wanted > 0:
                kept.append(output.logits[0, -wanted:])
            cache, start = getattr(output, name, None) or cache, end
        return torch.cat(kept), cache

    @torch.no_grad()
    def _call(self, tokens: list[int], keep: int, **options: Any) -> Any:
        if "logits_to_keep" in inspect.signature(self.model.forward).parameters:
            options["logits_to_keep"] = keep
        return self.model(torch.tensor([tokens], device=self.model.device), **options)


class Reader:
    """Reads `stem` once, and then any number of texts that begin with it."""

    def __init__(self, network: Network, stem: list[int]) -> None:
        self.network = network
        self._stem = [] if network.mode == "uncached" else stem
        self._stem_cache = network.advance(stem, 0, None, 1)[1] if self._stem else None
        self._read: list[int] = []
        self._cache: Any = None

    def logits(self, tokens: list[int], keep: int = 1) -> Tensor:
        """[keep, vocabulary]: what follows each of the last `keep` of `tokens`."""
        before = tokens[: len(tokens) - keep]
        if not self._read or before[: len(self._read)] != self._read:
            self._cache = None  # freed before its successor is made
            self._read = self._stem if before[: len(self._stem)] == self._stem else []
            self._cache = copy.deepcopy(self._stem_cache) if self._read else None
        logits, self._cache = self.network.advance(tokens, len(self._read), self._cache, keep)
        self._read = list(tokens)
        return logits


def checked_network(model: Any, segment_tokens: int, probe: list[int]) -> Network:
    """The fastest way of reading that gives the logits of one plain pass over `probe`.

    Some recurrent layers silently drop their state when given several tokens and a cache.
    """
    plain = Network(model, "uncached", segment_tokens)
    if _rotation_depends_on_length(model.config.get_text_config()):
        segment_tokens = 2**62  # earlier segments would be rotated for a shorter text
    stem = len(probe) // 2
    expected = _centred(plain.advance(probe, 0, None, len(probe) - stem)[0])
    tolerance = max(1e-3, 6 * torch.finfo(model.dtype).eps) * expected.norm()

    def agrees(network: Network) -> bool:
        try:
            reader = Reader(replace(network, segment_tokens=7), probe[:stem])
            twice = [_centred(reader.logits(probe, len(probe) - stem)) for _ in range(2)]
            return all((logits - expected).norm() <= tolerance for logits in twice)
        except Exception:  # a cache that cannot be continued fails in the model's own way
            return False

    if agrees(network := Network(model, "segments", segment_tokens)):
        return network
    if agrees(network := Network(model, "steps", segment_tokens)):
        log.warning("this model's cache takes one token at a time, so prompts are read whole")
        return network
    log.warning("this model's cache changes its logits, so every text is read anew; that is slow")
    return plain


def shared_start(texts: Sequence[list[int]]) -> int:
    """How many tokens all of `texts` begin with."""
    pairs = zip(min(texts), max(texts), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _centred(logits: Tensor) -> Tensor:
    return logits.double() - logits.double().mean(dim=-1, keepdim=True)


def _rotation_depends_on_length(config: Any) -> bool:
    rope = str(getattr(config, "rope_parameters", None) or getattr(config, "rope_scaling", None))
    return "dynamic" in rope or "longrope" in rope
