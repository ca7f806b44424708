"""Weights for the standard Gated DeltaNet, set by formula, that solve a level in `format=code`.

Row i of a head's state holds variable i's value, one-hot. A statement is four tokens, so the
convolution sees all of it. "Lag 2" below means the token two before the current one.

aperiodic, eigenvalues in [0, 1], one layer:
    At a value, beta = 1 and the key is the name at lag 2: the row is replaced.
    At `?=`, the query is the name at lag 1.

general, eigenvalues in [-1, 1], two layers. The second does the same, and also:
    At `;`, beta = 2 and the key is the sum of the variables in the statement. For `a <- b;` that
    reflection swaps rows a and b and negates them. For any other statement it negates one row.
    The feed-forward layer squares what is read, so signs do not matter.
    `TMP` has no row. It equals the variable that the last `x <- TMP;` wrote, and the first layer
    remembers that name, to be read in its place.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from statebench.models.backbone import Backbone, Block
from statebench.models.config import ModelConfig
from statebench.models.gated_deltanet import GatedDeltaNet
from statebench.runs.weights import build_model
from statebench.runtime.errors import UserError
from statebench.tasks.swaps import SwapProblem

LEVELS = ("aperiodic", "general")
#: Large enough that a sigmoid of it is exactly 0 or 1 in fp32, and SiLU the identity.
BIG = 100.0


@dataclass(frozen=True)
class Features:
    """Matrices [count, width] whose rows each pick one direction of the residual stream."""

    variables: Tensor
    scratch: Tensor
    values: Tensor
    semicolon: Tensor
    any_token: Tensor
    #: Written by layers: the name that stands for TMP, the value read, and its square.
    alias: Tensor
    signed: Tensor
    squared: Tensor


@torch.no_grad()
def construct(problem: SwapProblem) -> Backbone:
    if problem.level not in LEVELS or problem.format.name != "code":
        raise UserError(
            f"there are constructions for level={' and level='.join(LEVELS)} in format=code, "
            f"not for level={problem.level} in format={problem.format.name}"
        )
    features = _features(problem)
    model = build_model(_model_config(problem, features), problem.vocabulary)
    for name, parameter in model.named_parameters():
        is_gain = parameter.ndim == 1 and name.endswith("weight")
        parameter.fill_(1.0 if is_gain else -BIG if name.endswith("A_log") else 0.0)
    model.embedding.weight.copy_(torch.eye(*model.embedding.weight.shape))

    blocks = [block for block in model.blocks if isinstance(block, Block)]
    if problem.level == "aperiodic":
        _keep_last_values(blocks[0], features)
        answer = features.signed
    else:
        _remember_alias(blocks[0], features)
        _swap_values(blocks[1], features)
        answer = features.squared
    model.head.weight[torch.as_tensor(problem.value_tokens)] = answer
    return model.eval()


def _keep_last_values(block: Block, f: Features) -> None:
    names = torch.cat([f.variables, f.scratch])
    _set_mixer(
        block,
        f,
        inputs={"q": (names, [1]), "k": (names, [2]), "v": (f.values, [0])},
        beta_logit=2 * f.values.sum(0) - f.any_token,
        output=f.signed,
    )


def _remember_alias(block: Block, f: Features) -> None:
    """At `TMP` as a source, store the name at lag 2. Read it back after any `TMP`."""
    any_variable = f.variables.sum(0, keepdim=True)
    _set_mixer(
        block,
        f,
        inputs={"q": (f.scratch, [1]), "k": (any_variable, [2]), "v": (f.variables, [2])},
        beta_logit=f.scratch[0] - f.any_token,  # 0 at TMP, where beta is then 1
        output=f.alias,
    )


def _swap_values(block: Block, f: Features) -> None:
    _set_mixer(
        block,
        f,
        inputs={
            "q": (f.variables + f.alias, [0, 1]),
            "k": (f.variables, [1, 2, 3]),
            "v": (f.values, [0]),
        },
        beta_logit=2 * f.semicolon[0] + f.values.sum(0) - f.any_token,
        output=f.signed,
    )
    # x silu(x) + (-x) silu(-x) = x^2
    both_signs = torch.cat([f.signed, -f.signed])
    block.get_parameter("feed_forward.1.gate_and_up.weight").copy_(both_signs.repeat(2, 1))
    block.get_parameter("feed_forward.1.down.weight").copy_(f.squared.repeat(2, 1).T)


def _set_mixer(
    block: Block,
    f: Features,
    inputs: Mapping[str, tuple[Tensor, list[int]]],
    beta_logit: Tensor,
    output: Tensor,
) -> None:
    """`inputs` gives q, k and v as features, summed over some lags."""
    mixer = block.mixer
    assert isinstance(mixer, GatedDeltaNet)
    starts = {"q": 0, "k": mixer.key_width, "v": 2 * mixer.key_width}
    for name, (features, lags) in inputs.items():
        channels = slice(starts[name], starts[name] + len(features))
        mixer.qkv.weight[channels] = BIG * features
        for lag in lags:
            mixer.conv_weight[-1 - lag, channels] = 1
    mixer.decay_and_beta.weight[1] = BIG * beta_logit
    mixer.output_gate.weight[:] = f.any_token
    mixer.output.weight[:, : len(output)] = output.T / len(f.any_token) ** 0.5


def _features(problem: SwapProblem) -> Features:
    tokens, variables = len(problem.vocabulary), problem.registers - 1
    values = problem.task.values
    directions = torch.eye(tokens + variables + 2 * values)
    one_hot, alias, signed, squared = directions.split([tokens, variables, values, values])
    registers = one_hot[torch.as_tensor(problem.phrasebook.registers).long()]
    return Features(
        variables=registers[:-1],
        scratch=registers[-1:],
        values=one_hot[torch.as_tensor(problem.value_tokens)],
        semicolon=one_hot[problem.vocabulary.ids([";"]).tolist()],
        any_token=one_hot.sum(0),
        alias=alias,
        signed=signed,
        squared=squared,
    )


def _model_config(problem: SwapProblem, features: Features) -> ModelConfig:
    swaps = problem.level == "general"
    mixer = {
        "target": f"{GatedDeltaNet.__module__}.GatedDeltaNet",
        "heads": 1,
        "key_width": problem.registers,
        "value_width": max(problem.task.values, problem.registers),
        "beta_max": 2.0 if swaps else 1.0,
        "decay_init": None,
    }
    return ModelConfig(
        name="constructed_gdn_neg" if swaps else "constructed_gdn_pos",
        width=len(features.any_token),
        layers=2 if swaps else 1,
        feed_forward=2 * problem.task.values if swaps else 0,
        pattern=("gdn",),
        mixers={"gdn": mixer},
    )
