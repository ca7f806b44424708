"""Numba compilation that keeps a function's signature for the type checker."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

from statebench.runtime.jit import cached_jit

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Compiled on first use, and cached on disk until a file in or below this folder changes."""
    return cast(Function, cached_jit(function, Path(__file__).parent))
