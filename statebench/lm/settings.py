"""The settings of the two back ends. configs/lm explains each key and holds its default."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlsplit

from statebench.errors import UserError
from statebench.schema import from_data, require


@dataclass(frozen=True)
class HFConfig:
    kind: Literal["hf"]
    name: str
    revision: str | None
    dtype: Literal["float32", "bfloat16", "float16"]
    chat: bool | None
    max_tokens: int
    past_context: bool
    trust_remote_code: bool
    segment_tokens: int

    def __post_init__(self) -> None:
        for name in ("max_tokens", "segment_tokens"):
            require(getattr(self, name) > 0, f"lm.{name}", "positive", getattr(self, name))


@dataclass(frozen=True)
class OpenAIConfig:
    kind: Literal["openai"]
    name: str
    base_url: str | None
    key_variable: str | None
    max_tokens: int
    limit_field: Literal["max_completion_tokens", "max_tokens"]
    temperature: float | None
    extra: Mapping[str, Any]
    concurrency: int
    retries: int
    timeout: float

    def __post_init__(self) -> None:
        for name in ("max_tokens", "concurrency", "timeout"):
            require(getattr(self, name) > 0, f"lm.{name}", "positive", getattr(self, name))
        require(self.retries >= 0, "lm.retries", "at least 0", self.retries)
        for field in {"model", "messages", "stream", "n", self.limit_field} & set(self.extra):
            raise UserError(f"lm.extra.{field} cannot be set")
        # These two messages quote nothing, since what was typed may be a key.
        if self.key_variable is not None and not self.key_variable.isidentifier():
            raise UserError("lm.key_variable must name an environment variable, not hold the key")
        if not _is_plain_url(self.base_url or ""):
            raise UserError(
                "lm.base_url must be an endpoint such as http://localhost:8000/v1, with no "
                "password or query in it; there is no default"
            )


LMConfig = HFConfig | OpenAIConfig


def lm_config(data: Any) -> LMConfig:
    """From what a composed config holds under `lm`."""
    if not isinstance(data, Mapping) or data.get("kind") not in ("hf", "openai"):
        raise UserError("lm is missing: choose lm=hf or lm=openai")
    if data.get("name") in (None, ""):
        raise UserError("lm.name is missing: name the model")
    if data["kind"] == "hf":
        return from_data(HFConfig, data, "lm")
    return from_data(OpenAIConfig, data, "lm")


def _is_plain_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        reachable = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
    return reachable and not (url.username or url.password or url.query or url.fragment)
