"""The public function: it checks its arguments, picks a back end and calls it."""

import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

from statebench.models.delta_rule.packed import check_ignorable, one_at_a_time, packed_lengths
from statebench.models.delta_rule.reference import as_dplr
from statebench.models.kernels.shapes import check_layout, check_sizes_of
from statebench.models.kernels.substitute import substitutes

BACKENDS = ("reference", "chunked", "cpu", "fla")

FLA_INSTALLED = find_spec("fla") is not None and find_spec("triton") is not None
FLA_MAX_KEY_WIDTH = 256
FLA_MAX_SEQUENCES = 65_535  # batch times heads is one axis of a CUDA grid


def gated_delta_rule(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    g: Tensor,
    beta: Tensor,
    scale: float | None = None,
    initial_state: Tensor | None = None,
    output_final_state: bool = False,
    use_qk_l2norm_in_kernel: bool = False,
    *,
    cu_seqlens: Tensor | None = None,
    backend: str = "auto",
    **others: object,
) -> tuple[Tensor, Tensor | None]:
    """Run the gated delta rule, with the arguments of `fla.ops.chunk_gated_delta_rule`.

    Args:
        q, k: queries and keys [B, T, H, K], or with fewer heads, each shared by its neighbours.
        v: values [B, T, H, V].
        g: the natural logarithm of each token's decay [B, T, H].
        beta: the strength of each write [B, T, H]; 1 replaces and 2 reflects.
        scale: multiplies the output; K ** -0.5 by default.
        initial_state: [B, H, K, V], zero by default. It is never modified.
        output_final_state: whether to return the state after the last token.
        use_qk_l2norm_in_kernel: whether to scale q and k to unit length first.
        cu_seqlens: where each of N sequences starts in a batch of one, and where the last ends.
            The states are then [N, H, K, V].
        backend: one of `BACKENDS`, or "auto" to let `choose_backend` decide.
        others: whatever else a caller such as transformers passes along. It is ignored, unless
            it would change the library's result or looks like a misspelling.

    Returns:
        The output [B, T, H, V] in the dtype of `v`, and the final state or None. The state is
        float32, or float64 if `v` is.
    """
    if others:
        check_ignorable(others, is_packed=cu_seqlens is not None)
    sizes = check_sizes_of(q, v)
    check_layout(sizes, q.device, "BTHK", q=q, k=k)
    if v.shape[2] > sizes["H"] and v.shape[2] % sizes["H"] == 0:
        q, k = (x.repeat_interleave(v.shape[2] // sizes["H"], dim=2) for x in (q, k))
        sizes["H"] = v.shape[2]
    check_layout(sizes, q.device, "BTHV", v=v)
    check_layout(sizes, q.device, "BTH", g=g, beta=beta)
    if cu_seqlens is not None:
        lengths = packed_lengths(cu_seqlens, sizes["B"], sizes["T"])
        check_layout(sizes | {"B": len(lengths)}, q.device, "BHKV", initial_state=initial_state)
        options = {"use_qk_l2norm_in_kernel": use_qk_l2norm_in_kernel, "backend": backend}
        rule = partial(gated_delta_rule, scale=scale, output_final_state=True, **options)  # type: ignore[arg-type]
        output, states = one_at_a_time(rule, (q, k, v, g, beta), lengths, initial_state)
        return output, states if output_final_state else None

    check_layout(sizes, q.device, "BHKV", initial_state=initial_state)
    batch, length, heads, key_width = k.shape
    backend = choose_backend(
        v.device, v.dtype, key_width=key_width, sequences=batch * heads, requested=backend
    )
    precision = torch.float64 if substitutes else torch.promote_types(v.dtype, torch.float32)
    if initial_state is None:
        initial_state = v.new_zeros(batch, heads, key_width, v.shape[-1], dtype=precision)
    state = initial_state.to(precision)
    if scale is None:
        scale = key_width**-0.5

    if batch * length == 0:
        return v.clone(), state if output_final_state else None
    run: Callable[..., Any] = _run
    if substitutes:
        run = _run_substitute
    elif backend == "fla":
        run = _run_fla
    elif torch.compiler.is_compiling():  # it cannot trace Numba, and would unroll the others' loops
        run = torch.compiler.disable(_run)
    with torch.autocast(v.device.type, enabled=False):
        output, state = run(backend, q, k, v, g, beta, state, scale, use_qk_l2norm_in_kernel)
    return output.to(v.dtype), state if output_final_state else None


def choose_backend(
    device: torch.device,
    dtype: torch.dtype,
    *,
    key_width: int,
    sequences: int = 1,
    requested: str = "auto",
) -> str:
    """The fastest back end for such inputs, or `requested` after checking that it can take them.

    `sequences` is the batch size times the number of heads.
    """
    if requested == "auto":
        fastest = "fla" if device.type == "cuda" else "cpu"
        return "chunked" if obstacle_to(fastest, device, dtype, key_width, sequences) else fastest
    if requested not in BACKENDS:
        raise ValueError(f"unknown backend {requested!r}; choose auto, {', '.join(BACKENDS)}")
    if obstacle := obstacle_to(requested, device, dtype, key_width, sequences):
        raise ValueError(f"backend {requested!r} {obstacle}; 'chunked' takes any input")
    return requested


def obstacle_to(
    backend: str, device: torch.device, dtype: torch.dtype, key_width: int, sequences: int
) -> str | None:
    """Why `backend` cannot take such inputs, or None if it can."""
    if backend in ("cpu", "fla") and dtype == torch.float64:
        return "does not compute in float64"
    if backend == "cpu" and device.type != "cpu":
        return f"cannot read tensors on {device}"
    if backend == "fla":
        if not FLA_INSTALLED:
            return "needs the packages fla-core and triton"
        if device.type != "cuda" and not _is_interpreted():
            return f"needs tensors on a CUDA device, not on {device}"
        if key_width > FLA_MAX_KEY_WIDTH:
            return f"takes keys up to {FLA_MAX_KEY_WIDTH} wide, not {key_width}"
        if sequences > FLA_MAX_SEQUENCES:
            return f"takes a batch times heads of up to {FLA_MAX_SEQUENCES}, not {sequences}"
    return None


def _is_interpreted() -> bool:
    return os.environ.get("TRITON_INTERPRET") == "1"


def _run(backend: str, *arguments: Any) -> Any:
    # Each back end is a module, imported at its first use: Numba and Triton take seconds to load.
    return import_module(f"{__package__}.{backend}").delta_rule(*arguments)


def _run_fla(backend: str, *arguments: Any) -> Any:
    from statebench.models.delta_rule.fla import delta_rule  # a form that torch.compile follows

    return delta_rule(*arguments)


def _run_substitute(backend: str, *arguments: Any) -> Any:
    *inputs, state, scale, normalize = arguments
    return substitutes[-1](*as_dplr([x.double() for x in inputs], normalize), state, scale)
