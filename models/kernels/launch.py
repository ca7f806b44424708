"""Compiles CPU kernels, and runs them on tensors with as many threads as PyTorch uses."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from statebench.models.kernels.threads import in_parallel
from statebench.runtime.jit import cached_jit

LANES = 16  # floats in one vector; the last axis of whatever a kernel loads is a multiple of it
AHEAD = 4  # how many rows ahead a kernel prefetches
MIN_NUMBERS_PER_THREAD = 65_536  # below this, waking a thread costs more than it saves
NUMBA_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}  # no checks, less to compile

Array = Any  # a float32 array, as Numba sees it


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a part of a kernel."""
    import numba

    # Without `_nrt=False`, each call counts its references to the arrays, atomically.
    options = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True, **NUMBA_OPTIONS}
    compiled: Callable[..., Any] = numba.njit(**options)(function)
    return compiled


def allocating(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a part of a kernel that makes arrays."""
    from numba.extending import register_jitable

    compiled: Callable[..., Any] = register_jitable(function)
    return compiled


class Kernel:
    """Decorates `function(first, last, *arrays_and_scalars)`, which does jobs first to last - 1.

    Call it as `kernel(jobs, *tensors_and_scalars)`. No two jobs may write to the same place, so the
    result does not depend on the number of threads. Every tensor's last axis must be contiguous.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self._compiled = cached_jit(function, Path(__file__).parent, **NUMBA_OPTIONS)

    def __call__(self, jobs: int, *arguments: Tensor | float) -> None:
        values: list[Any] = [x.detach().numpy() if isinstance(x, Tensor) else x for x in arguments]
        if not self._compiled.overloads:
            self._compile(values)
        if (threads := min(torch.get_num_threads(), jobs)) <= 1:
            self._compiled(0, jobs, *values)
            return
        numbers = sum(x.numel() for x in arguments if isinstance(x, Tensor))
        threads = max(1, min(threads, numbers // MIN_NUMBERS_PER_THREAD))

        def run(thread: int) -> None:
            self._compiled(jobs * thread // threads, jobs * (thread + 1) // threads, *values)

        in_parallel(run, threads)

    def _compile(self, values: list[Any]) -> None:
        """Compile once for any strides, where Numba would compile again for each new layout."""
        import numba

        kinds = map(numba.typeof, [0, 0, *values])
        self._compiled.compile(
            tuple(k.copy(layout="A") if isinstance(k, numba.types.Array) else k for k in kinds)
        )
        self._compiled.disable_compile()


def dense(x: Tensor) -> Tensor:
    """`x` with a contiguous last axis, copied only if need be."""
    return x if x.stride(-1) == 1 else x.contiguous()


def as_rows(x: Tensor) -> Tensor:
    """`x` as a dense matrix with one row for each index of its leading axes."""
    return dense(x.reshape(-1, x.shape[-1]))
