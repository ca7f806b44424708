"""Runs flash-linear-attention's layers under Triton's interpreter, and prints our errors."""

import json

import fla.layers
import torch
from delta_rule_interpreted import interpret_triton

from statebench.models.fla_layer import FlaLayer
from statebench.models.gdn2 import GatedDeltaNet2
from statebench.models.kda import KDA
from statebench.models.kernels.compare import relative_error
from statebench.models.rwkv7 import RWKV7

WIDTH = 32
SIZES = {"heads": 2, "key_width": 16, "value_width": 16, "decay_init": None}


def shaken(layer):
    """No weight stays at 0 or 1, where a mistake in its use would not show."""
    for weight in layer.parameters():
        weight += 0.2 * torch.randn_like(weight)
    return layer


def sequential(name, ours):
    return {f"{name}.{int(key[0]) // 2}{key[1:]}": x for key, x in ours.state_dict().items()}


def kda_pair(our_class, their_class, beta_max):
    ours = shaken(our_class(WIDTH, **SIZES, beta_max=beta_max))
    theirs = their_class(WIDTH, head_dim=16, num_heads=2, allow_neg_eigval=beta_max == 2)
    weights = {"A_log": ours.A_log, "dt_bias": ours.dt_bias, "o_norm.weight": ours.norm_weight}
    weights |= sequential("f_proj", ours.decay) | sequential("g_proj", ours.output_gate)
    gates = ours.beta.weight.chunk(2 if our_class is GatedDeltaNet2 else 1)
    weights |= dict(zip(("b_proj.weight", "w_proj.weight"), gates, strict=False))
    parts = zip("qkv", ours.qkv.weight.chunk(3), ours.convolution.weight.T.chunk(3), strict=True)
    for name, projection, taps in parts:
        weights |= {f"{name}_proj.weight": projection, f"{name}_conv1d.weight": taps[:, None]}
    theirs.load_state_dict(weights | {"o_proj.weight": ours.output.weight})
    return ours, theirs


def rwkv_pair():
    ours = shaken(RWKV7(WIDTH, **SIZES, rank=8, beta_max=1))
    ranks = {f"{name}_low_rank_dim": 8 for name in ("decay", "gate", "a")}
    theirs = fla.layers.RWKV7Attention(
        hidden_size=WIDTH, head_dim=16, layer_idx=0, num_hidden_layers=1, **ranks
    )
    weights = {f"x_{name}": x.view(1, 1, -1) for name, x in zip("rwkvag", ours.shift, strict=True)}
    for name, layer in {"r": ours.query, "k": ours.key, "v": ours.value, "o": ours.output}.items():
        weights[f"{name}_proj.weight"] = layer.weight
    for name, layer in {"w": ours.decay, "a": ours.rate, "g": ours.output_gate}.items():
        weights |= layer.state_dict(prefix=f"{name}_lora.lora.")
    weights |= {"k_k": ours.removal_scale, "k_a": ours.rate_in_key, "r_k": ours.bonus}
    weights |= {"g_norm.weight": ours.norm_weight, "g_norm.bias": ours.norm_bias}
    theirs.load_state_dict(weights | {"w_lora.lora.2.bias": ours.decay_bias})
    return ours, theirs


def wrapper_error(x, **options):
    """In segments, twice from one state, against the whole."""
    mixer = shaken(FlaLayer(WIDTH, bf16=False, **options)).eval()
    state = mixer.absorb(x[:, :3])
    mixer(-x[:, 3:4], state)
    return relative_error(mixer(x[:, 3:], state)[0], mixer.layer(x)[0][:, 3:])


if __name__ == "__main__":
    interpret_triton()
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    x = torch.randn(1, 6, WIDTH)
    pairs = {
        "kda_pos": kda_pair(KDA, fla.layers.KimiDeltaAttention, 1),
        "kda_neg": kda_pair(KDA, fla.layers.KimiDeltaAttention, 2),
        "gdn2": kda_pair(GatedDeltaNet2, fla.layers.GatedDeltaNet2, 2),
        "rwkv7": rwkv_pair(),
    }
    errors = {name: relative_error(a(x)[0], b.eval()(x)[0]) for name, (a, b) in pairs.items()}
    errors["GatedDeltaNet"] = wrapper_error(x, layer="GatedDeltaNet", num_heads=1, head_dim=16)
    errors["GLA"] = wrapper_error(x, layer="GatedLinearAttention", num_heads=1)
    print(json.dumps(errors))
