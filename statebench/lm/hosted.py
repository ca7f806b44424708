"""`lm=openai`: a chat endpoint, through OpenAI's client, which retries with back-off."""

import asyncio
import logging
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

import openai

from statebench.lm.backend import Deliver, Reply, Request
from statebench.lm.settings import OpenAIConfig
from statebench.runtime.errors import UserError

log = logging.getLogger(__name__)

#: After this many failures with no reply between them, the endpoint counts as down.
FAILURES_IN_A_ROW = 16
#: These statuses say that the key, the address or the model's name is wrong.
HOPELESS = (401, 403, 404)

_TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)|too (long|large|many tokens)|token limit"
    r"|max(imum)?[ _](\w+[ _])?(len|length)\b|exceeds?\b.*\b(tokens|context|length)",
    re.IGNORECASE,
)
#: No tokenizer has fewer tokens than this for each word. A shortfall of few words is no evidence.
LEAST_TOKENS_A_WORD, LEAST_SHORTFALL = 0.6, 256
#: Nor does it need much fewer for a prompt than its rate on shorter ones of that kind says.
LEAST_SHARE_OF_RATE = 0.75
# Roughly how byte-pair tokenizers split: a space joins a word, but not a number.
_TOKEN = re.compile(r" (?=\d)|\d{1,3}|[^\W\d]+|[^\w\s]+|\n+")


class HostedModel:
    estimates_tokens = True

    def __init__(self, config: OpenAIConfig) -> None:
        self.config = config
        self._failures = 0
        #: By a prompt's instruction, the estimated and reported tokens of those that were read.
        self._read: dict[str, set[tuple[int, int]]] = {}
        #: Stored with each reply. It is no part of the identity, which names existing folders.
        self.asked_with = {"limit_field": config.limit_field}

    def identity(self) -> dict[str, Any]:
        config = self.config
        return {
            "kind": config.kind,
            "name": config.name,
            "base_url": str(config.base_url).rstrip("/"),
            "temperature": config.temperature,
            "extra": dict(config.extra),
        }

    def count_tokens(self, prompt: str) -> int:
        return len(_TOKEN.findall(prompt))

    def truncation(self, request: Request, reply: Reply) -> str | None:
        """The evidence, if the endpoint read only a part of the prompt."""
        words, read = len(request.prompt.split()), reply.prompt_tokens
        instruction, size = request.prompt.partition("\n")[0], self.count_tokens(request.prompt)
        earlier = self._read.get(instruction, set())
        rates = [told / ours for ours, told in earlier if max(500, size / 5) < ours < size / 1.5]
        least = min(LEAST_TOKENS_A_WORD * words, words - LEAST_SHORTFALL)
        if 0 < read < max(least, LEAST_SHARE_OF_RATE * min(rates, default=0) * size):
            return (
                f"the endpoint truncated the prompt: it read {read} tokens of {words} words; "
                "raise its context window"
            )
        self._read[instruction] = earlier | {(size, read)}
        return None

    def prepare(self) -> None:
        self._key()

    def generate(self, requests: Iterable[Request], deliver: Deliver) -> None:
        asyncio.run(self._generate(iter(requests), deliver))

    async def _generate(self, requests: Iterator[Request], deliver: Deliver) -> None:
        config, errors = self.config, list[Exception]()

        async def work(client: openai.AsyncOpenAI) -> None:
            # After an error the other workers finish their requests, which are already paid for.
            try:
                while not errors and (request := next(requests, None)):
                    reply = await self._send(client, request)
                    deliver(request, reply)
                    self._count_failures(reply)
            except Exception as error:
                errors.append(error)

        async with openai.AsyncOpenAI(
            base_url=config.base_url,
            api_key=self._key() or "none",  # given none, the client looks in the environment
            max_retries=config.retries,
            timeout=config.timeout,
        ) as client:
            await asyncio.gather(*(work(client) for _ in range(config.concurrency)))
        if errors:
            raise errors[0]

    async def _send(self, client: openai.AsyncOpenAI, request: Request) -> Reply:
        config = self.config
        fields = {} if config.temperature is None else {"temperature": config.temperature}
        try:
            response = await client.chat.completions.create(
                model=config.name,
                messages=[{"role": "user", "content": request.prompt}],
                extra_body={**fields, config.limit_field: request.max_tokens, **config.extra},
            )
            reply = self._reply(response)
            return Reply("too_long", cut) if (cut := self.truncation(request, reply)) else reply
        except openai.APIStatusError as error:
            cause = self._cause(error)
            if error.status_code in HOPELESS:
                keys = "lm.base_url, lm.name and the key"
                raise UserError(f"the endpoint refused: {cause}. Check {keys}") from None
            rejected = error.status_code in (400, 422)
            if error.status_code == 413 or (rejected and _TOO_LONG.search(str(error))):
                return Reply("too_long", cause)
            return Reply("refused" if rejected else "failed", cause)
        except openai.APIError as error:
            return Reply("failed", self._cause(error))
        except (ValueError, TypeError, AttributeError, LookupError):
            return Reply("failed", "the response is not a chat completion")

    def _reply(self, response: Any) -> Reply:
        choice = response.choices[0]
        if choice.finish_reason in ("content_filter", "error", "abort"):
            return Reply("failed", f"the endpoint ended the reply with {choice.finish_reason}")
        if refusal := getattr(choice.message, "refusal", None):
            return Reply("refused", self._cause(refusal))
        content = choice.message.content or ""
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        if not isinstance(content, str):
            return Reply("failed", f"the reply's content is a {type(content).__name__}, not text")
        return Reply(
            "cut_off" if choice.finish_reason in ("length", "model_length") else "complete",
            self._without_key(content),
            prompt_tokens=int(getattr(response.usage, "prompt_tokens", None) or 0),
            reply_tokens=int(getattr(response.usage, "completion_tokens", None) or 0),
        )

    def _count_failures(self, reply: Reply) -> None:
        # Until one prompt has been answered, a refusal may be the fault of the settings.
        failed = reply.ending == "failed" or (reply.ending == "refused" and not self._read)
        self._failures = self._failures + 1 if failed else 0
        if self._failures == 1:
            log.warning("a request failed: %s", reply.text)
        if self._failures >= FAILURES_IN_A_ROW:
            raise UserError(
                f"{FAILURES_IN_A_ROW} requests in a row failed, the last with: {reply.text} "
                "The replies so far are stored; repeat the command to continue"
            )

    def _key(self) -> str | None:
        if self.config.key_variable is None:
            return None
        key = os.environ.get(self.config.key_variable, "").strip()
        if not re.fullmatch(r"[!-~]+", key):
            raise UserError(
                "the environment variable that lm.key_variable names (OPENAI_API_KEY by default) "
                "holds no usable key; set it, or use lm.key_variable=null if none is needed"
            )
        return key

    def _cause(self, error: object) -> str:
        return " ".join(self._without_key(str(error)).split())[:300]

    def _without_key(self, text: str) -> str:
        """Servers quote the key in errors. A short one is a placeholder, and may be any word."""
        key = self._key() or ""
        return text.replace(key, "<key>") if len(key) >= 8 else text
