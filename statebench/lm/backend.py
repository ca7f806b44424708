"""What every back end does: it turns prompts into replies."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from statebench.runtime.errors import UserError


@dataclass(frozen=True)
class Request:
    prompt: str
    max_tokens: int


@dataclass(frozen=True)
class Reply:
    #: `cut_off` by the token limit; `failed` to arrive; or the prompt was `too_long` or `refused`.
    ending: Literal["complete", "cut_off", "failed", "too_long", "refused"]
    #: What the model wrote or, if that did not arrive, the cause.
    text: str
    #: As the back end counted them; 0 if it did not say.
    prompt_tokens: int = 0
    reply_tokens: int = 0

    @property
    def arrived(self) -> bool:
        return self.ending in ("complete", "cut_off")


Deliver = Callable[[Request, Reply], None]


class Backend(Protocol):
    #: Whether `count_tokens` is only an estimate.
    estimates_tokens: bool

    def identity(self) -> dict[str, Any]:
        """All that decides the reply to a request, as plain data with no secret in it.

        Stored replies are filed under it, so a new key must be absent while it has its default.
        """

    def count_tokens(self, prompt: str) -> int: ...

    def prepare(self) -> None:
        """Refuse now whatever would stop every request. A dry run skips this."""

    def generate(self, requests: Iterable[Request], deliver: Deliver) -> None:
        """Deliver one reply a request as it arrives, in any order."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(f"this needs the package {error.name}: pip install '.[{extra}]'") from None
