"""The settings of the two back ends. configs/lm explains each key and holds its default."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlsplit

from statebench.runtime.errors import UserError
from statebench.runtime.schema import Checked, Count, Natural, Positive, Real, Text, from_data

_SECRET_FIELD = re.compile(
    r"(api|access|private|subscription).?key|secret|passw|authoriz|credential|bearer|cookie"
    r"|(api|access|auth|session|hf).?token$|^(key|token|auth)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class HFConfig(Checked):
    kind: Literal["hf"]
    name: Text
    revision: Text | None
    dtype: Literal["float32", "bfloat16", "float16"]
    chat: bool | None
    max_tokens: Count
    past_context: bool
    trust_remote_code: bool
    segment_tokens: Count

    _key = "lm"


@dataclass(frozen=True)
class OpenAIConfig(Checked):
    kind: Literal["openai"]
    name: Text
    base_url: Text | None
    key_variable: Text | None
    max_tokens: Count
    limit_field: Literal["max_completion_tokens", "max_tokens"]
    temperature: Real | None
    extra: Mapping[str, Any]
    concurrency: Count
    retries: Natural
    timeout: Positive

    _key = "lm"

    def __post_init__(self) -> None:
        super().__post_init__()
        for field in {"model", "messages", "stream", "n", self.limit_field} & set(self.extra):
            raise UserError(f"lm.extra.{field} cannot be set")
        # These messages quote nothing, since what was typed may be a key.
        if any(map(_SECRET_FIELD.search, _field_names(self.extra))):
            raise UserError(
                "lm.extra is stored with the results, so it must hold no key or password; put the "
                "key in an environment variable, and name that with lm.key_variable"
            )
        if self.key_variable is not None and not self.key_variable.isidentifier():
            raise UserError("lm.key_variable must name an environment variable, not hold the key")
        if not _is_plain_url(self.base_url or ""):
            raise UserError(
                "lm.base_url must be an endpoint such as http://localhost:8000/v1, with no "
                "password or query in it; there is no default"
            )

    @property
    def is_openai(self) -> bool:
        url = urlsplit(self.base_url or "")
        return url.scheme == "https" and f".{url.hostname}".endswith(".api.openai.com")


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


def _field_names(value: object) -> Iterator[str]:
    """At any depth."""
    if isinstance(value, Mapping):
        yield from map(str, value)
        value = list(value.values())
    for item in value if isinstance(value, list | tuple) else ():
        yield from _field_names(item)


def _is_plain_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        reachable = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
    return reachable and not (url.username or url.password or url.query or url.fragment)
