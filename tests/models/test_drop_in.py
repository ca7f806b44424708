import pytest
import torch

from statebench.models.delta_rule import gated_delta_rule


def inputs(batch=1, length=30, key_heads=2, heads=2):
    torch.manual_seed(0)
    q, k = torch.randn(2, batch, length, key_heads, 16) / 4
    g, beta = torch.rand(2, batch, length, heads)
    return [x.requires_grad_() for x in (q, k, torch.randn(batch, length, heads, 8), -g / 9, beta)]


def test_packed_sequences_equal_separate_ones_with_their_gradients():
    tensors, states, bounds = inputs(), torch.randn(4, 2, 16, 8), [0, 7, 7, 8, 30]
    packed = gated_delta_rule(*tensors, None, states, True, cu_seqlens=torch.tensor(bounds))
    apart = [
        gated_delta_rule(*(x[:, start:end] for x in tensors), None, state[None], True)
        for start, end, state in zip(bounds, bounds[1:], states, strict=False)
    ]
    expected = torch.cat([y for y, _ in apart], dim=1), torch.cat([state for _, state in apart])
    torch.testing.assert_close(packed, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(y.sin().sum() + s.sum(), tensors) for y, s in (packed, expected))
    )
    assert not torch.allclose(packed[0], gated_delta_rule(*tensors, initial_state=states[:1])[0])


@pytest.mark.parametrize("bounds", [[0, 29], [1, 30], [0, 9, 5, 30], [0.0, 30.0], [[0, 30]], [0]])
def test_bounds_that_do_not_cover_the_tokens_are_refused(bounds):
    with pytest.raises(ValueError, match="rise from 0 to 30"):
        gated_delta_rule(*inputs(), cu_seqlens=torch.tensor(bounds))


def test_packing_needs_a_batch_of_one_and_a_state_a_sequence():
    bounds = torch.tensor([0, 9, 30])
    with pytest.raises(ValueError, match="batch of 1"):
        gated_delta_rule(*inputs(batch=2), cu_seqlens=bounds)
    with pytest.raises(ValueError, match=r"initial_state .* \[2, 2, 16, 8\]"):
        gated_delta_rule(*inputs(), initial_state=torch.zeros(1, 2, 16, 8), cu_seqlens=bounds)


def test_neighbouring_value_heads_share_a_key_head():
    q, k, *rest = inputs(heads=4)
    expected = gated_delta_rule(q[:, :, [0, 0, 1, 1]], k[:, :, [0, 0, 1, 1]], *rest)
    torch.testing.assert_close(gated_delta_rule(q, k, *rest), expected)
    with pytest.raises(ValueError, match=r"^v must"):
        gated_delta_rule(*inputs(heads=3))


def test_scale_comes_sixth_and_idle_keywords_are_ignored():
    idle = {"use_cache": True, "cu_seqlens": None, "head_first": False, "chunk_size": 64}
    output, _ = gated_delta_rule(*inputs(), 0.5, **idle)
    torch.testing.assert_close(output, 2 * gated_delta_rule(*inputs())[0])


def test_a_keyword_that_matters_is_not_ignored():
    with pytest.raises(ValueError, match="use_gate_in_kernel is not supported"):
        gated_delta_rule(*inputs(), use_gate_in_kernel=True)
    with pytest.raises(TypeError, match="did you mean initial_state"):
        gated_delta_rule(*inputs(), inital_state=torch.zeros(1, 2, 16, 8))
    for name in ("use_qk_l2norm", "state", "h0", "return_final_state"):
        with pytest.raises(TypeError, match=f"unknown argument {name}"):
            gated_delta_rule(*inputs(), **{name: True})
    for name in ("cu_seqlens_cpu", "cu_seq_lens_k", "offsets"):
        with pytest.raises(TypeError, match="give cu_seqlens too"):
            gated_delta_rule(*inputs(), **{name: torch.tensor([0, 9, 30])})
    with pytest.raises(ValueError, match="g must be a tensor"):
        gated_delta_rule(*inputs()[:3], None, inputs()[4])


@pytest.fixture
def qwen():
    return pytest.importorskip("transformers.models.qwen3_next.modeling_qwen3_next")


def small_model(qwen, **options):
    torch.manual_seed(0)
    config = qwen.Qwen3NextConfig(
        **{"vocab_size": 40, "hidden_size": 32, "intermediate_size": 32, "initializer_range": 0.2},
        **{"num_hidden_layers": 2, "layer_types": ["linear_attention", "full_attention"]},
        **{"num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 16},
        **{"linear_num_key_heads": 2, "linear_num_value_heads": 4, "mlp_only_layers": [0, 1]},
        **{"linear_key_head_dim": 16, "linear_value_head_dim": 8, **options},
    )
    model = qwen.Qwen3NextForCausalLM(config)
    model.model.layers[0].linear_attn.A_log.data.fill_(-4)  # so that the cached state matters
    return model


@torch.no_grad()
def test_inside_qwen3_next_packed_sequences_stay_apart(qwen, monkeypatch):
    model = small_model(qwen, linear_conv_kernel_dim=1)  # its convolution ignores the bounds
    tokens, bounds = torch.randint(40, (1, 20)), torch.tensor([0, 8, 20], dtype=torch.int32)
    apart = [model(part, use_cache=False).logits for part in tokens.split([8, 12], dim=1)]
    monkeypatch.setattr(qwen, "torch_chunk_gated_delta_rule", gated_delta_rule)
    positions = torch.cat([torch.arange(8), torch.arange(12)])[None]
    packed = model(
        tokens, position_ids=positions, cu_seq_lens_q=bounds, cu_seq_lens_k=bounds, use_cache=False
    )
    torch.testing.assert_close(packed.logits, torch.cat(apart, dim=1), atol=1e-4, rtol=1e-3)


def test_inside_qwen3_next_forward_backward_and_with_a_cache(qwen, monkeypatch):
    model, tokens = small_model(qwen), torch.randint(40, (2, 20))

    def results():
        whole = model(tokens, labels=tokens, use_cache=False)
        gradients = torch.autograd.grad(whole.loss, [*model.parameters()])
        with torch.no_grad():
            cache, steps = None, []
            for part in tokens.split([11, 1, 8], dim=1):
                step = model(part, past_key_values=cache, use_cache=True)
                cache, steps = step.past_key_values, [*steps, step.logits]
        return whole.logits, torch.cat(steps, dim=1), *gradients

    expected, calls = results(), []

    def ours(*arguments, **options):
        calls.append(options)
        return gated_delta_rule(*arguments, **options)

    monkeypatch.setattr(qwen, "torch_chunk_gated_delta_rule", ours)
    monkeypatch.setattr(qwen, "torch_recurrent_gated_delta_rule", ours)
    torch.testing.assert_close(results(), expected, atol=1e-4, rtol=1e-3)
    assert len(calls) == 4
    assert calls[-1]["use_cache"]
