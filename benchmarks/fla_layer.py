"""flash-linear-attention's Gated DeltaNet layer, with the weights of one of ours."""

from typing import Any

from fla.layers import GatedDeltaNet as FlaGatedDeltaNet

from statebench.models.delta_mixer import NORM_EPSILON
from statebench.models.gated_deltanet import GatedDeltaNet


def fla_layer_of(ours: GatedDeltaNet) -> Any:
    layer = FlaGatedDeltaNet(
        hidden_size=ours.qkv.in_features,
        num_heads=ours.heads,
        head_dim=ours.key_width,
        expand_v=ours.value_width / ours.key_width,
        conv_size=len(ours.conv_weight),
        allow_neg_eigval=ours.beta_max == 2,
        norm_eps=NORM_EPSILON,
    )
    decay, beta = ours.decay_and_beta.weight.chunk(2)
    weights = {
        "a_proj.weight": decay,
        "b_proj.weight": beta,
        "A_log": ours.A_log,
        "dt_bias": ours.dt_bias,
        "g_proj.weight": ours.output_gate.weight,
        "o_norm.weight": ours.norm_weight,
        "o_proj.weight": ours.output.weight,
    }
    projections = ours.qkv.weight.split(ours.qkv_sizes)
    convolutions = ours.conv_weight.T[:, None].split(ours.qkv_sizes)
    for name, projection, convolution in zip("qkv", projections, convolutions, strict=True):
        weights |= {f"{name}_proj.weight": projection, f"{name}_conv1d.weight": convolution}
    layer.load_state_dict(weights)
    return layer.to(ours.A_log.device)
