"""The settings of the two back ends. configs/lm explains each key and holds its default."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlsplit

from statebench.runtime.errors import UserError
from statebench.runtime.schema import Checked, Count, Natural, Positive, Real, Text, from_data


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
