"""`lm=hf`: a causal model from Hugging Face transformers, on one device."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import nn

from statebench.lm.backend import Deliver, Reply, Request
from statebench.lm.caching import Network, Reader, checked_network
from statebench.lm.settings import HFConfig
from statebench.runtime.devices import choose_device
from statebench.runtime.errors import UserError
from statebench.runtime.schema import digest

CONTEXT_KEYS = ("max_position_embeddings", "max_seq_len", "max_sequence_length", "seq_length")
PROBE = "Let a be 3 and b be 8. Swap them, then add 1 to a and copy it to c. Now c is 9 and b is 3."
# </think>, [/THINK], <|end_of_thought|>, <|END_THINKING|>, and the start of a channel's message.
_REASONING = "(think|thought|reason)"
_REASONING_END = re.compile(
    rf"(/|end).*{_REASONING}|{_REASONING}.*end|<\|message\|>", re.IGNORECASE
)


class LocalModel:
    estimates_tokens = False

    def __init__(self, config: HFConfig, device: str = "auto") -> None:
        self.config, self.device = config, choose_device(device)
        folder = Path(config.name).expanduser()
        self._folder = folder.resolve() if folder.is_dir() else None
        if not sys.stderr.isatty():
            transformers.logging.disable_progress_bar()
        self.architecture = self._load(transformers.AutoConfig)
        self.tokenizer = self._load(transformers.AutoTokenizer)
        if not self.tokenizer.encode(PROBE, add_special_tokens=False):
            raise UserError(f"lm.name={config.name} has no tokenizer")
        has_template = bool(self.tokenizer.chat_template)
        if config.chat and not has_template:
            raise UserError(f"lm.chat=true, but {config.name} has no chat template")
        self.chat = has_template if config.chat is None else config.chat

    def identity(self) -> dict[str, Any]:
        config = self.config
        return {
            "kind": config.kind,
            "name": str(self._folder or config.name),
            "folder": self._folder is not None,
            "weights": self._weights_version(),
            "dtype": config.dtype,
            "chat": self.chat,
            "past_context": config.past_context,
        }

    def count_tokens(self, prompt: str) -> int:
        return len(self.encode(self.wrap(prompt)))

    def prepare(self) -> None:
        """Weights are loaded at their first use, since stored results need none."""

    def generate(self, requests: Iterable[Request], deliver: Deliver) -> None:
        for request in requests:
            tokens = self.encode(self.wrap(request.prompt))
            if cause := self.too_long(len(tokens) + 1):
                deliver(request, Reply("too_long", cause, len(tokens)))
            else:
                deliver(request, self.decode(Reader(self.network, []), tokens, request.max_tokens))

    def wrap(self, prompt: str) -> str:
        """The text that the model continues."""
        if not self.chat:
            return prompt
        turn = [{"role": "user", "content": prompt}]
        try:
            return str(
                self.tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
            )
        except Exception as error:  # a template raises what it likes
            raise UserError(f"the chat template failed: {error}. Try lm.chat=false") from None

    def encode(self, text: str) -> list[int]:
        return [
            *self._opening,
            *self.tokenizer.encode(text, add_special_tokens=False, verbose=False),
        ]

    def too_long(self, tokens: int) -> str | None:
        """Why the model cannot take that many tokens, or None if it can."""
        if self._stated_context is None or tokens <= self._stated_context or self._limit is None:
            return None
        remedy = "its positions are learned, so it cannot run past it"
        if not self.config.past_context:
            remedy = "lm.past_context=true runs past it"
        return f"{tokens} tokens are beyond the model's context of {self._limit}; {remedy}"

    def log_probabilities(self, reader: Reader, tokens: list[int], start: int) -> list[float]:
        """Of each of `tokens[start:]`, given all before it."""
        logits = reader.logits(tokens[:-1], keep=len(tokens) - start)
        targets = torch.tensor(tokens[start:], device=logits.device)
        return logits.double().log_softmax(dim=-1).gather(-1, targets[:, None])[:, 0].tolist()

    def decode(
        self,
        reader: Reader,
        prompt: list[int],
        max_tokens: int,
        is_enough: Callable[[str], object] | None = None,
    ) -> Reply:
        """Greedy, with none of the penalties that the model's generation config may hold."""
        written: list[int] = []
        room = min(max_tokens, self._limit - len(prompt)) if self._limit else max_tokens
        while len(written) < room:
            best, token = reader.logits(prompt + written)[0].max(dim=-1)
            if not best.isfinite():
                return Reply("failed", "the logits are not finite", len(prompt), len(written))
            written.append(int(token))
            if written[-1] in self._end_tokens:
                return Reply("complete", self._text(written[:-1]), len(prompt), len(written))
            if is_enough and is_enough(text := self._text(written)):
                return Reply("complete", text, len(prompt), len(written))
        return Reply("cut_off", self._text(written), len(prompt), len(written))

    @cached_property
    def network(self) -> Network:
        model, report = self._load(
            transformers.AutoModelForCausalLM,
            dtype=getattr(torch, self.config.dtype),
            output_loading_info=True,
        )
        if missing := sorted(report["missing_keys"]):  # transformers fills them in at random
            raise UserError(f"lm.name={self.config.name} has no weights for {missing[0]}")
        model, probe = model.to(self.device).eval(), self.encode(PROBE)
        if not _is_causal(Network(model, "uncached", len(probe)), probe):
            raise UserError(f"lm.name={self.config.name} is not causal: it reads ahead")
        return checked_network(model, self.config.segment_tokens, probe)

    def _text(self, tokens: list[int]) -> str:
        """Special tokens are dropped, but where one ends the reasoning, the text says so."""
        end = max(
            (at for at, token in enumerate(tokens) if token in self.reasoning_ends), default=-1
        )
        parts = [tokens[:end], tokens[end + 1 :]] if end >= 0 else [tokens]
        return "</think>".join(self.tokenizer.decode(p, skip_special_tokens=True) for p in parts)

    @cached_property
    def reasoning_ends(self) -> set[int]:
        added = self.tokenizer.added_tokens_decoder.items()
        return {at for at, token in added if token.special and _REASONING_END.search(token.content)}

    @cached_property
    def _opening(self) -> list[int]:
        """The special tokens that start a text. A chat template writes its own."""
        if self.chat:
            return []
        first = self.tokenizer.encode(PROBE, add_special_tokens=False)[0]
        return list(takewhile(lambda token: token != first, self.tokenizer.encode(PROBE)))

    @cached_property
    def _end_tokens(self) -> set[int]:
        stated = self.network.model.generation_config.eos_token_id
        return {*(stated if isinstance(stated, list) else [stated]), self.tokenizer.eos_token_id}

    @cached_property
    def _stated_context(self) -> int | None:
        sizes = (getattr(self.architecture.get_text_config(), key, None) for key in CONTEXT_KEYS)
        return next((size for size in sizes if isinstance(size, int) and size > 0), None)

    @cached_property
    def _limit(self) -> int | None:
        """The most tokens that a text may have."""
        context = self._stated_context
        if context is None or not self.config.past_context:
            return context
        model = self.network.model
        tables = (each for each in model.modules() if isinstance(each, nn.Embedding))
        learned = any(
            0 <= table.num_embeddings - context <= 2 and table is not model.get_input_embeddings()
            for table in tables
        )
        return context if learned else None

    def _weights_version(self) -> str:
        """The Hub's commit, or a hash of the sizes and dates of a folder's files."""
        if self._folder is None:
            with self._clear_errors():
                file = transformers.utils.cached_file(
                    self.config.name, "config.json", revision=self.config.revision
                )
            return Path(str(file)).parent.name
        files = (path for path in sorted(self._folder.iterdir()) if path.is_file())
        return digest([(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files])

    def _load(self, kind: Any, **options: Any) -> Any:
        config = self.config
        with self._clear_errors():
            return kind.from_pretrained(
                str(self._folder or config.name),
                revision=config.revision,
                trust_remote_code=config.trust_remote_code,
                **options,
            )

    @contextmanager
    def _clear_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the Hub, the tokenizers and safetensors each have their own
            cause = " ".join(str(error).split())[:300]
            if "trust_remote_code" in str(error):
                cause = "it brings code of its own, which only lm.trust_remote_code=true runs"
            raise UserError(f"cannot load lm.name={self.config.name}: {cause}") from None


def _is_causal(network: Network, probe: list[int]) -> bool:
    half = len(probe) // 2
    texts = (probe, probe[:half] + probe[half:][::-1])
    one, other = (network.advance(text, 0, None, len(text))[0][:half].float() for text in texts)
    tolerance = max(1e-3, 6 * torch.finfo(network.model.dtype).eps)
    return not (one - other).norm() > tolerance * one.norm()
