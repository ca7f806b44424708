"""Every reply is stored as it arrives, so that no request is paid for twice."""

import dataclasses
import hashlib
import json
import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from statebench.lm.backend import Backend, Reply, Request
from statebench.runtime.files import check_format_version
from statebench.runtime.schema import digest, to_data

log = logging.getLogger(__name__)

FORMAT_VERSION = 1

#: A hash of the prompt, and the token limit.
Key = tuple[str, int]


@dataclass(frozen=True)
class Bill:
    """What asking would cost."""

    stored: int
    requests: int
    prompt_tokens: int
    most_reply_tokens: int
    estimated: bool

    def __str__(self) -> str:
        return (
            f"{self.requests:,} requests to make, and {self.stored:,} already stored: "
            f"{'about ' if self.estimated else ''}{self.prompt_tokens:,} prompt tokens, "
            f"and at most {self.most_reply_tokens:,} reply tokens"
        )


class Replies:
    """One back end's replies, in a JSON Lines file. Whoever asks holds the folder's lock."""

    def __init__(self, backend: Backend, path: Path) -> None:
        self.backend, self.path = backend, path
        self._model = digest(backend.identity())
        self._asked_with = getattr(backend, "asked_with", {})
        self._truncation = getattr(backend, "truncation", lambda request, reply: None)
        self._stored: dict[str, dict[int, Reply]] = defaultdict(dict)
        if path.exists():
            self._load()

    def ask(self, requests: Iterable[Request], total: int | None = None) -> list[Reply]:
        """A reply to each request, in order. Only those that are not stored are sent."""
        keys: list[Key] = []
        fresh: dict[Key, Reply] = {}
        with tqdm(desc="asking", total=total, leave=False, disable=None) as progress:

            def deliver(request: Request, reply: Reply) -> None:
                fresh[key := _key(request)] = reply = _under_limit(reply, request.max_tokens)
                if reply.arrived:
                    self._store(key, reply)
                progress.update()

            self.backend.generate(self._missing(requests, keys), deliver)
        return [self._find(key) or fresh[key] for key in keys]

    def bill(self, requests: Iterable[Request]) -> Bill:
        keys: list[Key] = []
        count = prompt_tokens = reply_tokens = 0
        for request in self._missing(requests, keys):
            count += 1
            prompt_tokens += self.backend.count_tokens(request.prompt)
            reply_tokens += request.max_tokens
        stored = len(set(keys)) - count
        return Bill(stored, count, prompt_tokens, reply_tokens, self.backend.estimates_tokens)

    def _missing(self, requests: Iterable[Request], keys: list[Key]) -> Iterator[Request]:
        """The distinct requests with no stored reply. `keys` gains the key of every request."""
        seen = set()
        for request in requests:
            keys.append(key := _key(request))
            if (stored := self._find(key)) and self._truncation(request, stored):
                del self._stored[key[0]]  # an earlier release kept it
            if key not in seen and self._find(key) is None:
                yield request
            seen.add(key)

    def _find(self, key: Key) -> Reply | None:
        """A reply that ended by itself also serves any other limit that it fits."""
        prompt, limit = key
        stored = self._stored.get(prompt, {})
        fitting = (
            reply
            for own_limit, reply in stored.items()
            if reply.ending == "complete" and (reply.reply_tokens or own_limit) <= limit
        )
        own = stored.get(limit)
        if own and own.ending == "cut_off" and 0 < own.reply_tokens < limit:
            own = None  # the context ended it, and may be longer by now
        return own or next(fitting, None)

    def _store(self, key: Key, reply: Reply) -> None:
        prompt, limit = key
        record = {"format_version": FORMAT_VERSION, "model": self._model}
        record |= {"prompt_sha256": prompt, "max_tokens": limit, **to_data(reply)}
        record |= {"asked_with": self._asked_with} if self._asked_with else {}
        with self.path.open("ab+") as file:
            file.seek(max(0, file.tell() - 1))
            torn = file.read() not in (b"", b"\n")  # by a kill or a full disk
            file.write((b"\n" if torn else b"") + json.dumps(record).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self._stored[prompt][limit] = reply

    def _load(self) -> None:
        others = 0
        with self.path.open("rb") as file:
            for number, line in enumerate(file, start=1):
                where = f"{self.path}, line {number}"
                try:
                    record = json.loads(line)
                    check_format_version(record["format_version"], FORMAT_VERSION, where)
                    reply = Reply(*(record[field.name] for field in dataclasses.fields(Reply)))
                    alike = record.get("asked_with", self._asked_with) == self._asked_with
                    if record["model"] == self._model and alike:
                        limit = record["max_tokens"]
                        self._stored[record["prompt_sha256"]][limit] = _under_limit(reply, limit)
                    else:
                        others += 1
                except (ValueError, KeyError, TypeError):
                    log.warning("%s is damaged, and is skipped", where)
        if others:
            log.warning(
                "%d replies in %s are from other settings, so not reused", others, self.path
            )


def _under_limit(reply: Reply, limit: int) -> Reply:
    """Some endpoints say that a reply ended by itself when the limit ended it."""
    is_cut = reply.ending == "complete" and reply.reply_tokens == limit
    return dataclasses.replace(reply, ending="cut_off") if is_cut else reply


def _key(request: Request) -> Key:
    return hashlib.sha256(request.prompt.encode()).hexdigest(), request.max_tokens
