"""The head shapes at which the Triton kernels are compiled and checked."""

import torch

from statebench.config.grids import run_config
from statebench.models.delta_mixer import DeltaMixer
from statebench.models.triton_parity import Case
from statebench.runs.kernel_check import cases_for
from statebench.runs.weights import build_model

MODELS = (
    "scale=tiny task=small",
    "scale=laptop",
    "scale=small",
    "scale=paper",
    "model=deltaproduct",
    "model=gdn_exact",
    "scale=tiny task=small model=deltaproduct",
    "scale=tiny task=small model=gdn_exact",
)
#: Heads, key width and value width. All but the first have values narrower than their keys.
UNUSUAL_HEADS = ((2, 16, 32), (2, 48, 16), (3, 20, 9), (2, 32, 16), (2, 64, 32))
#: Of keys and values, for the diagonal-plus-rank-one rule.
DPLR_WIDTHS = [(16, 32), (20, 9), (48, 16), (128, 256), (256, 64)]


def cases_at(heads: int, key_width: int, value_width: int) -> list[Case]:
    sizes = {"heads": heads, "key_width": key_width, "value_width": value_width}
    return cases_of(" ".join(f"model.mixers.gdn.{name}={size}" for name, size in sizes.items()))


def cases_of(overrides: str) -> list[Case]:
    """What a run with `overrides` trains and evaluates with."""
    config = run_config(overrides.split())
    with torch.device("meta"):
        model = build_model(config.model, config.problem().vocabulary)
    cuda = torch.device("cuda")
    layers = [m for m in model.mixers if isinstance(m, DeltaMixer) and m.uses_triton(cuda)]
    return cases_for(layers, bf16=config.train.bf16, gradients=True)
