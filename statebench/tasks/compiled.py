"""Numba compilation that keeps a function's signature for the type checker."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

from statebench.jit import cached_jit

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Compile on first use, and cache the result on disk until a file of this folder changes."""
    return cast(Function, cached_jit(function, Path(__file__).parent))
