"""Reading through a cache, on small random models of each kind."""

import pytest
import torch
import transformers

from statebench.lm.caching import CACHE_ARGUMENTS, Reader, checked_network, shared_start

SIZES = {"vocab_size": 50, "hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.3}
ATTENTION = {**SIZES, "intermediate_size": 32, "num_attention_heads": 2, "num_key_value_heads": 2}
DYNAMIC = {"rope_type": "dynamic", "factor": 4.0, "rope_theta": 100.0}
KINDS = {
    "attention": ("Llama", ATTENTION),
    "sliding window": ("Mistral", {**ATTENTION, "sliding_window": 9}),
    "recurrent": ("Mamba", SIZES),
    "hybrid": ("Lfm2", {**ATTENTION, "layer_types": ["conv", "full_attention"]}),
}
TOKENS = torch.randint(3, 50, (60,), generator=torch.Generator().manual_seed(0)).tolist()


def build(kind, options):
    torch.manual_seed(0)
    # Not the Auto classes: once imported, flash-linear-attention puts its own Mamba there.
    config = getattr(transformers, f"{kind}Config")(**options)
    return getattr(transformers, f"{kind}ForCausalLM")(config).eval().requires_grad_(False)


def assert_reads_as_one_pass(network):
    reader = Reader(network, TOKENS[:37])
    # Onwards, further, back to the stem, and back before it.
    for tokens, keep in ((TOKENS[:45], 8), (TOKENS, 3), ([*TOKENS[:40], 7], 2), (TOKENS[:20], 1)):
        expected = network.model(torch.tensor([tokens]), use_cache=False).logits[0, -keep:]
        torch.testing.assert_close(reader.logits(tokens, keep), expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("segment_tokens", [1, 5, 100])
def test_segments_equal_one_pass(kind, segment_tokens):
    network = checked_network(build(*KINDS[kind]), segment_tokens, TOKENS[:30])
    assert network.mode != "uncached"
    assert_reads_as_one_pass(network)


def test_the_stem_is_read_once_and_in_segments():
    network, sizes = checked_network(build(*KINDS["attention"]), 16, TOKENS[:30]), []
    embedding = network.model.get_input_embeddings()
    embedding.register_forward_hook(lambda _, inputs, __: sizes.append(inputs[0].shape[1]))
    reader = Reader(network, TOKENS[:40])
    reader.logits([*TOKENS[:40], 3, 4], 2)
    reader.logits([*TOKENS[:40], 5, 6, 7], 3)
    reader.logits([*TOKENS[:40], 5, 6, 7, 8])
    assert sizes == [16, 16, 8, 2, 3, 1]


@pytest.mark.parametrize(("forgets_above", "mode"), [(1, "steps"), (0, "uncached")])
def test_a_cache_that_forgets_is_not_trusted(forgets_above, mode):
    def forget(_, arguments, options):
        if arguments[0].shape[1] > forgets_above:
            options.update({name: None for name in CACHE_ARGUMENTS if name in options})

    model = build(*KINDS["attention"])
    model.register_forward_pre_hook(forget, with_kwargs=True)
    network = checked_network(model, 5, TOKENS[:30])
    assert network.mode == mode
    assert_reads_as_one_pass(network)


def test_a_rotation_that_depends_on_length_is_not_read_in_segments():
    options = {**ATTENTION, "max_position_embeddings": 32, "rope_parameters": DYNAMIC}
    network = checked_network(build("Llama", options), 5, TOKENS[:30])
    expected = build("Llama", options)(torch.tensor([TOKENS])).logits[0, -1:]
    torch.testing.assert_close(Reader(network, []).logits(TOKENS), expected, atol=1e-3, rtol=1e-3)


def test_shared_start():
    assert shared_start([[1, 2, 3], [1, 2, 3, 4], [1, 2, 9], [1, 2, 3, 0]]) == 2
    assert shared_start([[1, 2], [1, 2, 3]]) == 2
