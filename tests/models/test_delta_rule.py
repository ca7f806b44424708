import math
from dataclasses import replace

import pytest
import torch

from statebench.models.delta_rule import choose_backend, cpu, dispatch, gated_delta_rule
from statebench.models.delta_rule.parity import Comparison, kernel_errors, trial_errors
from statebench.models.kernels.compare import relative_error

from .delta_rule_trials import BASE, TRIALS

FAST = ("chunked", "cpu")
LOCAL = ("reference", *FAST)
CPU, CUDA = torch.device("cpu"), torch.device("cuda")


def inputs(batch=2, length=40, heads=2, key_width=16, value_width=32):
    torch.manual_seed(0)
    tokens = (batch, length, heads)
    return {
        "q": torch.randn(*tokens, key_width),
        "k": torch.randn(*tokens, key_width),
        "v": torch.randn(*tokens, value_width),
        "g": -0.1 * torch.rand(tokens),
        "beta": 2 * torch.rand(tokens),
        "initial_state": torch.randn(batch, heads, key_width, value_width),
    }


def run(tensors, backend):
    return gated_delta_rule(
        **tensors, output_final_state=True, use_qk_l2norm_in_kernel=True, backend=backend
    )


def with_gradients(tensors, backend):
    leaves = {name: x.detach().requires_grad_() for name, x in tensors.items()}
    output, state = run(leaves, backend)
    return output, state, *torch.autograd.grad(output.sum() + state.sum(), [*leaves.values()])


@pytest.mark.parametrize("backend", LOCAL)
def test_a_token_decays_then_writes_then_reads(backend):
    # The state [4, 8] halves to [2, 4]. Key 0 recalls 2, so a half-way write of 10 gives [6, 4].
    def token(*values):
        return torch.tensor(values).view(1, 1, 1, -1)

    output, state = gated_delta_rule(
        token(1.0, 10.0),
        token(1.0, 0.0),
        token(10.0),
        token(math.log(0.5))[0],
        token(0.5)[0],
        initial_state=token(4.0, 8.0).mT,
        output_final_state=True,
        backend=backend,
    )
    assert state.flatten().tolist() == pytest.approx([6, 4])
    assert output.item() == pytest.approx(46 / math.sqrt(2))


@pytest.mark.parametrize("backend", LOCAL)
def test_a_reflection_swaps_two_rows(backend):
    tensors = inputs(batch=1, length=1, heads=1, key_width=3)
    tensors["k"] = torch.tensor([1.0, -1.0, 0.0]).view(1, 1, 1, 3)
    tensors["v"].zero_(), tensors["g"].zero_(), tensors["beta"].fill_(2)
    _, state = run(tensors, backend)
    torch.testing.assert_close(state, tensors["initial_state"][:, :, [1, 0, 2]])


@pytest.mark.parametrize("name", TRIALS)
@pytest.mark.parametrize("backend", FAST)
def test_results_and_gradients_match_the_reference(backend, name):
    errors = trial_errors(backend, TRIALS[name])
    assert max(errors.values()) < 5e-6, errors


@pytest.mark.parametrize("backend", FAST)
def test_the_published_head_shape(backend):
    errors = trial_errors(backend, Comparison(heads=1, key_width=128, value_width=256, batch=1))
    assert max(errors.values()) < 5e-6, errors


def test_chunks_are_exact_in_float64():
    assert max(trial_errors("chunked", BASE, dtype=torch.float64).values()) < 1e-13


@pytest.mark.parametrize("backend", LOCAL)
def test_bfloat16_inputs_keep_a_float32_state_under_autocast(backend):
    tensors = inputs()
    tensors.update({name: tensors[name].bfloat16() for name in "qkv"})
    with torch.autocast("cpu", torch.bfloat16):
        output, state = run(tensors, backend)
    _, expected = run({name: x.double() for name, x in tensors.items()}, "reference")
    assert (output.dtype, state.dtype) == (torch.bfloat16, torch.float32)
    assert relative_error(state, expected) < 5e-6


@pytest.mark.parametrize("backend", FAST)
def test_total_decay_erases_the_state_and_gives_no_nan(backend):
    tensors = inputs()
    tensors["g"][:, 20] = -math.inf
    results = with_gradients(tensors, backend)
    assert all(x.isfinite().all() for x in results)
    tensors["initial_state"] += 1
    assert torch.equal(run(tensors, backend)[1], results[1])


@pytest.mark.parametrize("backend", FAST)
def test_strided_inputs_give_the_same_and_are_not_modified(backend):
    tensors = inputs(value_width=16)
    originals = {name: x.clone() for name, x in tensors.items()}
    expected = with_gradients(tensors, backend)
    sliced = {name: torch.cat([x, x], -1).chunk(2, -1)[1] for name, x in tensors.items()}
    transposed = {name: x.mT.contiguous().mT for name, x in tensors.items()}
    for layout in (sliced, transposed):
        torch.testing.assert_close(with_gradients(layout, backend), expected, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(tensors, originals, atol=0, rtol=0)


def test_the_cpu_kernel_gives_the_same_bits_on_any_number_of_threads():
    tensors, before = inputs(batch=5, length=300), torch.get_num_threads()
    expected = with_gradients(tensors, "cpu")
    torch.set_num_threads(3)
    try:
        torch.testing.assert_close(with_gradients(tensors, "cpu"), expected, atol=0, rtol=0)
    finally:
        torch.set_num_threads(before)


def test_the_cpu_kernel_restores_the_floating_point_mode():
    with_gradients(inputs(), "cpu")
    assert (torch.tensor(1e-37) / 1000).item() > 0


def test_no_tokens_leave_the_state_as_it_was():
    tensors = inputs(length=0)
    output, state = run(tensors, "auto")
    assert output.shape == (2, 0, 2, 32)
    assert torch.equal(state, tensors["initial_state"])


def test_the_state_is_returned_only_on_request():
    assert gated_delta_rule(**inputs(length=1))[1] is None


@pytest.mark.parametrize("name", ["q", "k", "v", "g", "beta", "initial_state"])
@pytest.mark.parametrize("spoil", [lambda x: x[0], torch.Tensor.long], ids=["shape", "dtype"])
def test_a_bad_tensor_is_named(name, spoil):
    tensors = inputs()
    with pytest.raises(ValueError, match=f"^{name} must"):
        gated_delta_rule(**{**tensors, name: spoil(tensors[name])})


def test_a_transposed_state_is_refused():
    tensors = inputs()
    with pytest.raises(
        ValueError, match=r"initial_state .* \[2, 2, 16, 32\], not \[2, 2, 32, 16\]"
    ):
        gated_delta_rule(**{**tensors, "initial_state": tensors["initial_state"].mT})


@pytest.mark.parametrize(
    ("device", "dtype", "key_width", "sequences", "expected"),
    [
        (CPU, torch.float32, 512, 1, "cpu"),
        (CPU, torch.float64, 16, 1, "chunked"),
        (torch.device("mps"), torch.float32, 16, 1, "chunked"),
        (CUDA, torch.bfloat16, 256, 65_535, "fla"),
        (CUDA, torch.bfloat16, 257, 1, "chunked"),
        (CUDA, torch.bfloat16, 16, 65_536, "chunked"),
        (CUDA, torch.float64, 16, 1, "chunked"),
    ],
)
def test_the_choice_of_back_end(monkeypatch, device, dtype, key_width, sequences, expected):
    monkeypatch.setattr(dispatch, "FLA_INSTALLED", True)
    assert choose_backend(device, dtype, key_width=key_width, sequences=sequences) == expected


def test_cuda_without_triton_uses_chunks(monkeypatch):
    monkeypatch.setattr(dispatch, "FLA_INSTALLED", False)
    assert choose_backend(CUDA, torch.float32, key_width=16) == "chunked"


@pytest.mark.parametrize(
    ("backend", "dtype", "message"),
    [
        ("fast", torch.float32, "choose auto, reference, chunked, cpu, fla"),
        ("cpu", torch.float64, "float64"),
        ("fla", torch.float32, "needs"),
    ],
)
def test_an_impossible_back_end_says_why(backend, dtype, message):
    with pytest.raises(ValueError, match=message):
        run({name: x.to(dtype) for name, x in inputs().items()}, backend)


def test_parity_finds_a_wrong_gradient_behind_a_right_output(monkeypatch):
    right = cpu.delta_rule

    def wrong(q, k, v, g, *rest):
        return right(q, k, v, 2 * g - g.detach(), *rest)

    monkeypatch.setattr(cpu, "delta_rule", wrong)
    errors = trial_errors("cpu", replace(BASE, length=9))
    assert {name for name, error in errors.items() if error > 1e-5} == {"d_g"}


def test_parity_counts_nan_as_the_worst_error():
    assert relative_error(torch.tensor([math.nan]), torch.ones(1)) == math.inf


def test_parity_leaves_the_global_random_state_alone():
    before = torch.get_rng_state()
    errors = kernel_errors("cpu", CPU, heads=1, key_width=16, value_width=16, dtype=torch.bfloat16)
    assert torch.equal(torch.get_rng_state(), before)
    assert 1e-4 < errors["output"] < 1e-2
