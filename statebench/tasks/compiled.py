"""Numba compilation that keeps a function's signature for the type checker."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Compile on first use and cache the result on disk.

    Numba refreshes a cached function only when its own file changes. After editing a function
    that another file calls, delete this package's `__pycache__`.
    """
    return cast(Function, numba.njit(cache=True, nogil=True)(function))
