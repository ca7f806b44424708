"""The head shapes at which the Triton kernels are compiled and checked."""

from dataclasses import replace

import torch

from statebench.config.grids import run_config
from statebench.models.delta_mixer import DeltaMixer
from statebench.models.dplr_mixer import DplrMixer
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
DPLR_MODELS = ("model=kda_neg", "model=mamba2", "model=slots", "model=rwkv7 scale=paper")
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


def dplr_cases_of(overrides: str) -> list[Case]:
    """The same for a model on the second rule, by the calls that it makes on the CPU."""
    config = run_config(overrides.split())
    layer = build_model(config.model, config.problem().vocabulary).mixers[0]
    assert isinstance(layer, DplrMixer)
    x = torch.ones(1, 2, config.model.width)
    (training,) = Case.of_dplr(layer, x, bf16=True, gradients=True)
    (evaluation,) = Case.of_dplr(layer, x, bf16=False, gradients=False)
    is_chunked = training.bf16 and training.gate == "gk"
    return [
        replace(training, dplr="fla" if is_chunked else "triton"),
        replace(evaluation, dplr="triton"),
    ]
