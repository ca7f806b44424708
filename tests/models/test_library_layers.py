"""Our layers beside those of flash-linear-attention and transformers, with the same weights."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from statebench.commands.cli import main
from statebench.models.delta_rule.dispatch import FLA_INSTALLED
from statebench.models.mamba2 import Mamba2
from statebench.models.window_attention import WindowAttention

needs_fla = pytest.mark.skipif(not FLA_INSTALLED, reason="fla-core is only installed on Linux")


def shaken(layer):
    torch.manual_seed(0)
    for weight in layer.requires_grad_(False).parameters():
        weight += 0.2 * torch.randn_like(weight)
    return layer


@needs_fla
@pytest.mark.slow
def test_flash_linear_attentions_layers_under_the_interpreter():
    script = Path(__file__).with_name("library_layers_interpreted.py")
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    errors = json.loads(done.stdout.splitlines()[-1])
    assert len(errors) == 6
    assert max(errors.values()) < 1e-4, errors


@needs_fla
@pytest.mark.slow
@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("device=cpu", "need a GPU"),
        ("model.mixers.fla.layer=Delta", "valid: ABCAttention"),
        ("+model.mixers.fla.num_head=2", "has no option num_head"),
    ],
)
def test_the_wrapper_says_why_it_cannot_run(override, cause, capsys):
    assert main(["check", "model=fla", override]) == 2
    assert cause in capsys.readouterr().err


def test_mamba2_is_that_of_transformers():
    from transformers.models.mamba2.modeling_mamba2 import Mamba2Config, Mamba2Mixer

    ours = shaken(Mamba2(24, heads=3, key_width=8, expand=2, decay_init=None))
    sizes = {"hidden_size": 24, "num_heads": 3, "head_dim": 16, "state_size": 8, "n_groups": 1}
    theirs = Mamba2Mixer(Mamba2Config(**sizes, use_conv_bias=False, chunk_size=16), 0).eval()
    theirs.load_state_dict(
        {
            "in_proj.weight": torch.cat(
                [ours.output_gate.weight, ours.vkq.weight, ours.step.weight]
            ),
            "conv1d.weight": ours.convolution.weight.T[:, None],
            "A_log": ours.A_log,
            "dt_bias": ours.dt_bias,
            "D": ours.skip,
            "norm.weight": ours.norm_weight,
            "out_proj.weight": ours.output.weight,
        }
    )
    x = torch.randn(2, 40, 24)
    torch.testing.assert_close(ours(x)[0], theirs(x), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("window", [1, 7, 100])
def test_window_attention_is_qwen3_nexts_under_a_sliding_mask(window):
    from transformers.masking_utils import sliding_window_causal_mask_function
    from transformers.models.qwen3_next import modeling_qwen3_next as qwen

    mixer = shaken(WindowAttention(16, window=window, heads=2, head_width=8, rope_base=None))
    ours, heads = mixer.attention, {"num_attention_heads": 2, "num_key_value_heads": 2}
    config = qwen.Qwen3NextConfig(hidden_size=16, head_dim=8, attn_implementation="sdpa", **heads)
    theirs = qwen.Qwen3NextAttention(config, 0).eval()
    keys, values = ours.key_and_value.weight.chunk(2)
    by_head = ours.query_and_gate.weight.view(2, 2, 8, 16).transpose(0, 1)
    theirs.load_state_dict(
        {
            "q_proj.weight": by_head.flatten(0, 2),
            "k_proj.weight": keys,
            "v_proj.weight": values,
            "o_proj.weight": ours.output.weight,
            "q_norm.weight": ours.query_norm.weight - 1,
            "k_norm.weight": ours.key_norm.weight - 1,
        }
    )
    x, at = torch.randn(2, 200, 16), torch.arange(200)
    mask = sliding_window_causal_mask_function(window)(at[0], at[0], at[:, None], at)
    unturned = (torch.ones(1, 200, 8), torch.zeros(1, 200, 8))
    expected = theirs(x, unturned, mask[None, None])[0]
    torch.testing.assert_close(mixer(x)[0], expected, atol=1e-4, rtol=1e-4)
