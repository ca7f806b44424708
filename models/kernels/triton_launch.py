"""How flash-linear-attention's kernels are launched: one configuration each, at any batch size.

Left alone, the library compiles and times every configuration of every kernel, and starts again
for some batch sizes and lengths. Here a kernel takes the configuration nearest to a preferred one,
among those that the library allows on this GPU. Importing this module puts that in place.
"""

import math
import os
import pkgutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import triton
from triton.runtime import Autotuner, JITFunction
from triton.runtime.errors import OutOfResources

#: A kernel's block sizes, warps and stages.
Launch = dict[str, int]


def _prefer(warps: int, stages: int = 2, **blocks: int) -> Launch:
    return {"num_warps": warps, "num_stages": stages, **blocks}


_RULE, _COMMON = "fla.ops.gated_delta_rule", "fla.ops.common"
_DPLR = "fla.ops.generalized_delta_rule.dplr"
_STEP = "chunk_gated_delta_rule"
PREFERRED: dict[str, Launch] = {
    "fla.modules.causal_conv1d.ops:causal_conv1d_fwd_kernel": _prefer(4, BD=64),
    "fla.modules.causal_conv1d.ops:causal_conv1d_bwd_kernel": _prefer(4, BD=32),
    "fla.modules.causal_conv1d.ops:compute_dh0_kernel": {},
    "fla.modules.norm.l2norm:l2norm_fwd_kernel": _prefer(4, BT=32),
    "fla.modules.norm.l2norm:l2norm_bwd_kernel": _prefer(4, BT=32),
    "fla.modules.norm.fused_norm_gate:layer_norm_gated_fwd_kernel": _prefer(4, BT=16),
    "fla.modules.norm.fused_norm_gate:layer_norm_gated_bwd_kernel": _prefer(8, BT=32),
    "fla.ops.utils.cumsum:chunk_local_cumsum_scalar_kernel": _prefer(2),
    f"{_RULE}.chunk_fwd_intra:{_STEP}_fwd_kernel_intra_sub_chunk": _prefer(1, BK=32),
    f"{_RULE}.chunk_fwd_intra:{_STEP}_fwd_kernel_inter_solve": _prefer(4, BK=64, BV=64),
    f"{_COMMON}.chunk_delta_h:{_STEP}_fwd_kernel_h_blockdim64": _prefer(4, BV=64),
    f"{_COMMON}.chunk_o:chunk_fwd_kernel_o": _prefer(4, 3, BK=64, BV=64),
    f"{_COMMON}.chunk_o:chunk_bwd_kernel_dv_local": _prefer(4),
    f"{_COMMON}.chunk_delta_h:{_STEP}_bwd_kernel_dhu_blockdim64": _prefer(4, BV=64),
    f"{_RULE}.chunk_bwd_wy:{_STEP}_bwd_kernel_wy_dqkg": _prefer(4, 1, BK=64, BV=64),
    f"{_RULE}.chunk_fwd_wy:{_STEP}_fwd_kernel_wy": _prefer(4),
    "fla.ops.rwkv6.chunk:chunk_rwkv6_fwd_cumsum_kernel": _prefer(4, BS=32),
    f"{_DPLR}.chunk_A_fwd:chunk_dplr_fwd_A_kernel_intra_sub_intra": _prefer(4),
    f"{_DPLR}.wy_fast_fwd:prepare_wy_repr_fwd_kernel_chunk32": {"num_warps": 1},
    f"{_DPLR}.wy_fast_fwd:wu_fwd_kernel": _prefer(4),
    f"{_DPLR}.chunk_h_fwd:chunk_dplr_fwd_kernel_h": _prefer(4),
    f"{_DPLR}.chunk_o_fwd:chunk_dplr_fwd_kernel_o": _prefer(4, BK=64, BV=64),
    f"{_DPLR}.chunk_o_bwd:chunk_dplr_bwd_kernel_dAu": _prefer(4),
    f"{_DPLR}.chunk_h_bwd:chunk_dplr_bwd_kernel_dhu": _prefer(4),
    f"{_DPLR}.chunk_o_bwd:chunk_dplr_bwd_kernel_dv": _prefer(4, BK=64, BV=64),
    f"{_DPLR}.chunk_o_bwd:chunk_dplr_bwd_o_kernel": _prefer(4),
    f"{_DPLR}.wy_fast_bwd:prepare_wy_repr_bwd_kernel": _prefer(4),
    f"{_DPLR}.chunk_A_bwd:chunk_dplr_bwd_kernel_intra": _prefer(4),
    f"{_DPLR}.chunk_A_bwd:chunk_dplr_bwd_dgk_kernel": _prefer(4, BK=32),
}
#: Arguments that follow the batch size and the length. No variant may depend on them.
VARYING = ("B", "T", "NB", "BS")

#: The launch in use for each kernel, head shape and dtype.
chosen: dict[str, Launch] = {}


def _run(tuner: Any, preferred: Launch, *arguments: Any, **options: Any) -> Any:
    named = dict(zip(tuner.arg_names, arguments, strict=False)) | options
    sizes = [named[name] for name in tuner.keys if name in named and name not in VARYING]
    dtypes = [x.dtype for x in named.values() if hasattr(x, "dtype")]
    key = f"{tuner.base_fn.__name__} {sizes} {dtypes}"
    if key in chosen:
        return tuner.fn.run(*arguments, **options, **chosen[key])
    tuner.nargs = named
    allowed = [config.all_kwargs() for config in tuner.prune_configs(options)]
    allowed.sort(key=partial(_distance, preferred))
    if launch := _choose(tuner, allowed, arguments, options):
        chosen[key] = launch
    return None


def _distance(preferred: Launch, launch: Launch) -> float:
    return sum(abs(math.log2(launch[name] / size)) for name, size in preferred.items())


def _first_that_fits(tuner: Any, allowed: list[Launch], arguments: Any, options: Any) -> Launch:
    for launch in allowed[:-1]:
        try:
            tuner.fn.run(*arguments, **options, **launch)
        except OutOfResources:  # raised before anything runs
            continue
        return launch
    tuner.fn.run(*arguments, **options, **allowed[-1])
    return allowed[-1]


def _fastest(tuner: Any, allowed: list[Launch], arguments: Any, options: Any) -> Launch:
    # Triton's stored timings do not say on which batch size and length they were taken.
    tuner.cache_results = False
    tuner.cache.clear()
    Autotuner.run(tuner, *arguments, **options)
    launch: Launch = tuner.best_config.all_kwargs()
    return launch


#: Runs a kernel that has no launch yet, and returns the one to keep.
_choose: Callable[..., Launch | None] = _first_that_fits


@contextmanager
def _choosing(way: Callable[..., Launch | None]) -> Iterator[None]:
    """For every thread, since the backward pass has one of its own."""
    global _choose
    before, _choose = _choose, way
    try:
        yield
    finally:
        _choose = before


def autotuning() -> AbstractContextManager[None]:
    """A kernel that first runs within this block keeps the launch that is fastest on that input."""
    return _choosing(_fastest)


@contextmanager
def compiling_only(every_launch: bool = False) -> Iterator[None]:
    """Within this block new kernels compile side by side and do not run, so results are junk."""

    def submit(tuner: Any, allowed: list[Launch], arguments: Any, options: Any) -> None:
        device = triton.runtime.driver.active.get_current_device()
        for launch in allowed if every_launch else allowed[:1]:
            pool.submit(_compile, tuner.fn, device, arguments, options | launch)

    # A failure is left in its future. The real launch meets it again.
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    with pool, _choosing(submit):
        yield


def _compile(kernel: Any, device: int, arguments: Any, options: Any) -> None:
    triton.runtime.driver.active.set_current_device(device)  # a new thread starts on GPU 0
    kernel.run(*arguments, **options | {"warmup": True})._init_handles()  # builds its launcher


def _for_any_size(kernel: Any, preferred: Launch) -> Any:
    """The same kernel, with the batch size and the length as ordinary arguments."""
    varying = [name for name in VARYING if name not in preferred]  # BS is also a block's size
    for name in varying:
        kernel.fn.__annotations__.pop(name, None)
    return triton.jit(kernel.fn, do_not_specialize=[*kernel.do_not_specialize, *varying])


def _take_over(name: str, preferred: Launch) -> None:
    wrapper = pkgutil.resolve_name(name)
    while hasattr(wrapper.fn, "run") and not isinstance(wrapper.fn, JITFunction):
        if isinstance(wrapper, Autotuner):  # under the interpreter, which compiles nothing
            break
        wrapper = wrapper.fn
    if isinstance(wrapper.fn, JITFunction):
        wrapper.fn = _for_any_size(wrapper.fn, preferred)
    if isinstance(wrapper, Autotuner):
        wrapper.run = partial(_run, wrapper, preferred)


for _name, _preferred in PREFERRED.items():
    _take_over(_name, _preferred)
