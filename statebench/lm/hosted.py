"""`lm=openai`: a chat endpoint, through OpenAI's client, which retries with back-off."""

import asyncio
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import openai

from statebench.lm.backend import Deliver, Reply, Request
from statebench.lm.credentials import keep_plain_headers, key_for, without_key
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
_FULL = re.compile(r"context[ _](length|size|window|limit)", re.IGNORECASE)
#: No tokenizer has fewer tokens than this for each word. A shortfall of few words is no evidence.
LEAST_TOKENS_A_WORD, LEAST_SHORTFALL = 0.6, 256
#: Nor does it need much fewer for a prompt than its rate on shorter ones of that kind says.
LEAST_SHARE_OF_RATE = 0.75
#: No server's window is shorter than this many tokens.
SHORTEST_WINDOW = 256
#: The shortest reply that every endpoint lets one ask for.
PROBE_TOKENS = 16
# Roughly how byte-pair tokenizers split: a space joins a word, but not a number.
_TOKEN = re.compile(r" (?=\d)|\d{1,3}|[^\W\d]+|[^\w\s]+|\n+")


class _Crowded(Exception):
    """Requests in flight share the server's context, and together they filled it."""


class HostedModel:
    estimates_tokens = True

    def __init__(self, config: OpenAIConfig) -> None:
        self.config = config
        self._failures = 0
        self._concurrency: int = config.concurrency
        #: The most tokens that it has read of a prompt. So it cuts none to fewer.
        self._most_read = SHORTEST_WINDOW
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
            return _truncated(request, reply)
        self._read[instruction] = earlier | {(size, read)}
        return None

    def prepare(self) -> None:
        key_for(self.config)

    def generate(self, requests: Iterable[Request], deliver: Deliver) -> None:
        asyncio.run(self._generate(iter(requests), deliver))

    async def _generate(self, requests: Iterator[Request], deliver: Deliver) -> None:
        config, self._probing = self.config, asyncio.Lock()
        key = key_for(config) or "none"  # given none, the client looks in the environment
        hooks = {} if config.is_openai else {"request": [keep_plain_headers]}
        async with openai.AsyncOpenAI(
            base_url=config.base_url,
            api_key=key,
            default_headers={"Authorization": f"Bearer {key}"},
            http_client=openai.DefaultAsyncHttpxClient(event_hooks=hooks),
            max_retries=config.retries,
            timeout=config.timeout,
        ) as client:
            while crowded_out := await self._work(client, requests, deliver):
                self._concurrency //= 2
                log.info("the endpoint's context was full: %d at a time now", self._concurrency)
                requests = chain(crowded_out, requests)

    async def _work(
        self, client: openai.AsyncOpenAI, requests: Iterator[Request], deliver: Deliver
    ) -> list[Request]:
        """Until the requests run out, or some crowd each other out. Those are returned."""
        errors, crowded_out = list[Exception](), list[Request]()

        async def work() -> None:
            # After an error the other workers finish their requests, which are already paid for.
            try:
                while not (errors or crowded_out) and (request := next(requests, None)):
                    try:
                        reply = await self._checked(client, request)
                    except _Crowded:
                        crowded_out.append(request)
                    else:
                        deliver(request, reply)
                        self._count_failures(reply)
            except Exception as error:
                errors.append(error)

        await asyncio.gather(*(work() for _ in range(self._concurrency)))
        if errors:
            raise errors[0]
        return crowded_out

    async def _checked(self, client: openai.AsyncOpenAI, request: Request) -> Reply:
        """A reply, unless the endpoint read only a part of the prompt."""
        reply = await self._send(client, request)
        if not reply.arrived:
            return reply
        if cut := self.truncation(request, reply):
            return Reply("too_long", cut)
        async with self._probing:
            if reply.prompt_tokens < self._most_read:
                return reply
            # A window that cut this prompt cuts a longer one to the same count. The addition
            # comes first, so that the count is not of what a prefix cache lacks.
            longer = f"{request.prompt[-len(request.prompt) // 32 :]}\n{request.prompt}"
            probe = await self._send(client, Request(longer, PROBE_TOKENS))
            self._most_read = max(self._most_read, probe.prompt_tokens)
        if probe.arrived and probe.prompt_tokens <= reply.prompt_tokens:
            return Reply("too_long", _truncated(request, reply))
        return probe if probe.ending == "failed" else reply

    async def _send(self, client: openai.AsyncOpenAI, request: Request) -> Reply:
        config = self.config
        fields = {} if config.temperature is None else {"temperature": config.temperature}
        try:
            response = await client.chat.completions.create(
                model=config.name,
                messages=[{"role": "user", "content": request.prompt}],
                extra_body={**fields, config.limit_field: request.max_tokens, **config.extra},
            )
            return self._reply(response)
        except openai.APIStatusError as error:
            return self._refusal(error)
        except openai.APIError as error:
            return Reply("failed", self._cause(error))
        except (ValueError, TypeError, AttributeError, LookupError):
            return Reply("failed", "the response is not a chat completion")

    def _refusal(self, error: openai.APIStatusError) -> Reply:
        cause, status = self._cause(error), error.status_code
        if status in HOPELESS:
            raise UserError(
                f"the endpoint refused: {cause}. Check lm.base_url, lm.name and lm.key_variable, "
                "which names the environment variable that holds its key"
            ) from None
        if status == 500 and _FULL.search(cause):
            if self._concurrency > 1:
                raise _Crowded from None
            return Reply("too_long", cause)
        rejected = status in (400, 422)
        if status == 413 or (rejected and _TOO_LONG.search(str(error))):
            return Reply("too_long", cause)
        return Reply("refused" if rejected else "failed", cause)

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
            without_key(content, self.config),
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

    def _cause(self, error: object) -> str:
        return " ".join(without_key(str(error), self.config).split())[:300]


def _truncated(request: Request, reply: Reply) -> str:
    return (
        f"the endpoint truncated the prompt: it read {reply.prompt_tokens} tokens of "
        f"{len(request.prompt.split())} words; raise its context window"
    )
