"""The public function: it checks its arguments, picks a back end and calls it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

import torch
from torch import Tensor

from statebench.models.delta_rule import dispatch as delta_rule
from statebench.models.kernels.shapes import check_layout, check_sizes_of
from statebench.models.kernels.substitute import substitutes

BACKENDS = ("reference", "cpu", "fla", "triton")


class Call(NamedTuple):
    """What decides which kernels a call runs."""

    heads: int
    key_width: int
    value_width: int
    dtype: torch.dtype
    is_logarithm: bool


_recordings: list[list[Call]] = []


@contextmanager
def recording() -> Iterator[list[Call]]:
    """The calls within this block, which all run on `reference`."""
    _recordings.append([])
    try:
        yield _recordings[-1]
    finally:
        _recordings.pop()


def dplr_delta_rule(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    a: Tensor,
    b: Tensor,
    gk: Tensor | None = None,
    *,
    diagonal: Tensor | None = None,
    scale: float | None = None,
    initial_state: Tensor | None = None,
    output_final_state: bool = False,
    backend: str = "auto",
) -> tuple[Tensor, Tensor | None]:
    """Run the rule, with the tensors of `fla.ops.chunk_dplr_delta_rule`, and no packed sequences.

    Args:
        q, k: queries and keys [B, T, H, K].
        v: values [B, T, H, V].
        a, b: [B, T, H, K]. What `a` reads from the state before the token, `b` writes.
        gk: the natural logarithm of the diagonal [B, T, H, K].
        diagonal: the diagonal itself, in place of `gk`. It may be 0 or negative.
        scale: multiplies the output; K ** -0.5 by default.
        initial_state: [B, H, K, V], zero by default. It is never modified.
        output_final_state: whether to return the state after the last token.
        backend: one of `BACKENDS`, or "auto" for the fastest that takes these inputs.

    Returns:
        The output [B, T, H, V] in the dtype of `v`, and the final state or None. The state is
        float32, or float64 if `v` is.
    """
    gate = diagonal if gk is None else gk
    if gate is None or (gk is not None and diagonal is not None):
        raise ValueError("give either gk, the logarithm of the diagonal, or the diagonal itself")
    sizes = check_sizes_of(q, v)
    check_layout(sizes, q.device, "BTHK", q=q, k=k, a=a, b=b, gk=gk, diagonal=diagonal)
    check_layout(sizes, q.device, "BTHV", v=v)
    check_layout(sizes, q.device, "BHKV", initial_state=initial_state)

    precision = torch.float64 if substitutes else torch.promote_types(v.dtype, torch.float32)
    if initial_state is None:
        initial_state = v.new_zeros([sizes[axis] for axis in "BHKV"], dtype=precision)
    state = initial_state.to(precision)
    if _recordings:
        _recordings[-1].append(Call(sizes["H"], sizes["K"], sizes["V"], v.dtype, gk is not None))
        backend = "reference"
    inputs = (q, k, v, a, b, gate, state)
    trains = torch.is_grad_enabled() and any(x.requires_grad for x in inputs)
    backend = choose_backend(
        q.device,
        v.dtype,
        key_width=sizes["K"],
        sequences=sizes["B"] * sizes["H"],
        requested=backend,
        is_logarithm=gk is not None,
        trains=trains,
    )
    if sizes["B"] * sizes["T"] == 0:
        return v.clone(), state if output_final_state else None

    # The compiler cannot trace Numba, and would unroll the reference's loop.
    run: Callable[..., Any] = _run
    if torch.compiler.is_compiling():
        run = torch.compiler.disable(_run)
    with torch.autocast(v.device.type, enabled=False):
        if gk is not None and (backend != "fla" or substitutes):
            gate = gk.to(precision).exp()
        scale = sizes["K"] ** -0.5 if scale is None else scale
        output, state = run(backend, q, k, v, a, b, gate, state, scale)
    return output.to(v.dtype), state if output_final_state else None


def choose_backend(
    device: torch.device,
    dtype: torch.dtype,
    *,
    key_width: int,
    sequences: int = 1,
    requested: str = "auto",
    is_logarithm: bool = True,
    trains: bool = True,
) -> str:
    def obstacle(backend: str) -> str | None:
        if backend == "fla" and not is_logarithm:
            return "takes gk, and not the diagonal itself"
        # Ours on Triton has the library's needs, but for the size of a grid.
        alike, jobs = ("fla", 1) if backend == "triton" else (backend, sequences)
        return delta_rule.obstacle_to(alike, device, dtype, key_width, jobs)

    if requested == "auto":
        # The chunked kernels round their products, which is worth it only to train in 16 bits.
        on_gpu = ("fla", "triton") if trains and dtype.itemsize == 2 else ("triton",)
        fastest = on_gpu if device.type == "cuda" else ("cpu",)
        return next((name for name in fastest if not obstacle(name)), "reference")
    if requested not in BACKENDS:
        raise ValueError(f"unknown backend {requested!r}; choose auto, {', '.join(BACKENDS)}")
    if reason := obstacle(requested):
        raise ValueError(f"backend {requested!r} {reason}; 'reference' takes any input")
    return requested


def _run(backend: str, *arguments: Any) -> Any:
    if substitutes:
        return substitutes[-1](*arguments)
    # Each back end is a module, imported at its first use: Numba and Triton take seconds to load.
    return import_module(f"{__package__}.{backend}").dplr(*arguments)
