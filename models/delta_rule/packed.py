"""What callers of flash-linear-attention's function pass, beyond a plain batch."""

import difflib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

_OURS = (
    *("scale", "initial_state", "output_final_state", "use_qk_l2norm_in_kernel"),
    *("cu_seqlens", "backend"),
)
#: The library's options that change what it computes or returns.
_UNSUPPORTED = (
    *("head_first", "state_v_first", "transpose_state_layout", "return_intermediate_states"),
    *("use_gate_in_kernel", "use_beta_sigmoid_in_kernel", "allow_neg_eigval"),
    *("A_log", "dt_bias", "gk", "gv", "cp_context"),
)
#: Near one of ours in spelling, but harmless.
_KNOWN = ("output_hidden_states",)
#: Harmless beside `cu_seqlens`. Without it, they would leave packed sequences run together.
_PACKING = ("cu_seqlens_cpu", "cu_seq_lens_k", "offsets")
#: A keyword with one of these in it is probably another name for one of ours.
_STEMS = {
    "norm": "use_qk_l2norm_in_kernel",
    "final": "output_final_state",
    "state": "initial_state",
    "h0": "initial_state",
    "scal": "scale",
}


def check_ignorable(keywords: Mapping[str, object], *, is_packed: bool) -> None:
    for name, value in keywords.items():
        if value is None or name in _KNOWN or (is_packed and name in _PACKING):
            continue
        if name in _PACKING:
            raise TypeError(f"{name} marks packed sequences, so give cu_seqlens too")
        if name in _UNSUPPORTED:
            if value is not False:
                raise ValueError(
                    f"{name} is not supported, and ignoring it would change the result"
                )
            continue
        close = difflib.get_close_matches(name, _OURS, n=1, cutoff=0.8)
        if close := close or [ours for stem, ours in _STEMS.items() if stem in name]:
            raise TypeError(f"unknown argument {name}; did you mean {close[0]}?")


def packed_lengths(cu_seqlens: Tensor, batch: int, tokens: int) -> list[int]:
    if batch != 1:
        raise ValueError(f"cu_seqlens needs a batch of 1 that holds all sequences, not {batch}")
    cu_seqlens = torch.as_tensor(cu_seqlens)
    bounds = cu_seqlens.tolist() if cu_seqlens.ndim == 1 else []
    is_whole = len(bounds) > 1 and (bounds[0], bounds[-1]) == (0, tokens)
    if cu_seqlens.is_floating_point() or not is_whole or bounds != sorted(bounds):
        raise ValueError(
            f"cu_seqlens must be whole numbers that rise from 0 to {tokens}, not {cu_seqlens}"
        )
    return cu_seqlens.diff().tolist()


def one_at_a_time(
    rule: Callable[..., Any], inputs: Sequence[Tensor], lengths: list[int], states: Tensor | None
) -> tuple[Tensor, Tensor]:
    """`rule` on each packed sequence, from its own state."""
    sequences = zip(*(x.split(lengths, dim=1) for x in inputs), strict=True)
    starts = [None] * len(lengths) if states is None else states.split(1)
    results = [rule(*one, initial_state=at) for one, at in zip(sequences, starts, strict=True)]
    outputs, finals = zip(*results, strict=True)
    return torch.cat(outputs, dim=1), torch.cat(finals)
