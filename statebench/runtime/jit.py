"""Numba's disk cache, safe against edits. It imports nothing else of ours."""

import hashlib
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any


def cached_jit(function: Callable[..., Any], helpers: Path, **options: Any) -> Any:
    """`function`, compiled on first use. It may call into the Python files in `helpers`."""
    import numba

    # Numba watches only a function's own file, and files its cache under the function's name.
    function.__qualname__ += f"_{_version_of(helpers)}"
    try:
        return numba.njit(cache=True, nogil=True, **options)(function)
    except RuntimeError:  # neither the package nor the user's cache folder can be written
        return numba.njit(nogil=True, **options)(function)


def cache_behind(error: BaseException) -> str | None:
    """The folder of the cache that Numba was reading when it raised `error`, if it was."""
    owners = (frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__))
    caches = (each for each in owners if type(each).__module__ == "numba.core.caching")
    return next(filter(None, (getattr(each, "cache_path", None) for each in caches)), None)


@cache
def _version_of(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:8]
