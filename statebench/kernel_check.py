"""Trusting the Triton kernels only after they have matched the reference on this GPU.

Some Triton releases miscompiled the gated backward pass on H100 and H200: the outputs were right
and the gradients wrong, which a loss curve does not show.
"""

import logging

import torch

from statebench.models.backbone import Backbone
from statebench.models.delta_mixer import DeltaMixer
from statebench.models.delta_rule.parity import kernel_errors
from statebench.world import World

log = logging.getLogger(__name__)

#: The largest relative error allowed. It covers rounding in bf16, or in TF32 matrix products.
TOLERANCE = 0.03


def check_kernels(model: Backbone, world: World, *, bf16: bool, gradients: bool = True) -> None:
    """Move the layers that would run on `fla` to `chunked` if it fails on any process."""
    layers = [
        mixer
        for mixer in model.mixers
        if isinstance(mixer, DeltaMixer) and mixer.backend_name(world.device) == "fla"
    ]
    if not layers:
        return
    cases = {
        (layer.heads, layer.key_width, layer.value_width, bf16 and layer.follows_autocast)
        for layer in layers
    }
    if gradients:
        log.info("checking the Triton kernels; compiling them for a new shape takes minutes")
    faults = [fault for case in sorted(cases) for fault in _faults(*case, gradients, world.device)]
    if faults := [fault for theirs in world.gather(faults) for fault in theirs]:
        log.warning(
            "%s\nTHE TRITON KERNELS DISAGREE WITH THE REFERENCE: %s.\nUsing the slower "
            "`chunked` back end instead. A newer Triton may mend this.\n%s",
            *("!" * 80, "; ".join(faults), "!" * 80),
        )
        for layer in layers:
            layer.backend = "chunked"


def _faults(
    heads: int, key_width: int, value_width: int, bf16: bool, gradients: bool, device: torch.device
) -> list[str]:
    dtype = torch.bfloat16 if bf16 else torch.float32
    shape = {"heads": heads, "key_width": key_width, "value_width": value_width}
    try:
        errors = kernel_errors("fla", device, dtype=dtype, gradients=gradients, **shape)
    except Exception as error:  # Triton's compiler raises many kinds
        return [f"they failed to run ({type(error).__name__}: {error})"]
    return [f"{name} is off by {e:.2g}" for name, e in errors.items() if not e <= TOLERANCE]
