"""Which key an endpoint gets, and keeping it and all others out of everything else."""

import os
import re
from typing import Any

from statebench.lm.settings import OpenAIConfig
from statebench.runtime.errors import UserError

OPENAI_VARIABLE = "OPENAI_API_KEY"
_PLAIN_HEADERS = {
    *("host", "accept", "accept-encoding", "connection", "user-agent"),
    *("content-type", "content-length", "authorization"),
}


def key_for(config: OpenAIConfig) -> str | None:
    """Any server but OpenAI's own gets a key only if the user names its variable."""
    variable = config.key_variable or (OPENAI_VARIABLE if config.is_openai else None)
    if variable is None:
        return None
    key = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[!-~]+", key):
        # What was typed for the name may be a key, so it is not quoted.
        named = "that lm.key_variable names" if config.key_variable else OPENAI_VARIABLE
        raise UserError(f"the environment variable {named} holds no usable key")
    return key


def without_key(text: str, config: OpenAIConfig) -> str:
    """Servers quote the key in errors. A short one is a placeholder, and may be any word."""
    key = key_for(config) or ""
    return text.replace(key, "<key>") if len(key) >= 8 else text


async def keep_plain_headers(request: Any) -> None:
    """OpenAI's client adds the user's account and other headers from the environment."""
    for name in set(request.headers) - _PLAIN_HEADERS:
        del request.headers[name]
