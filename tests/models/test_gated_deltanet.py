import pytest
import torch
import torch.nn.functional as F

from statebench.config.grids import run_config
from statebench.models.backbone import Backbone
from statebench.models.gated_deltanet import GatedDeltaNet
from statebench.models.kernels.compare import relative_error

WIDTH = 24
OPTIONS = {"heads": 2, "key_width": 16, "value_width": 32, "beta_max": 2.0, "decay_init": None}


def build(**changes):
    torch.manual_seed(0)
    return GatedDeltaNet(WIDTH, **{**OPTIONS, **changes})


def with_gradients(layer, x, call=None):
    y, state = layer(x) if call is None else call(x)
    return y, *state, *torch.autograd.grad(y.square().sum(), [*layer.parameters()])


def spelled_out(layer, x):
    """The published equations for one sequence, a token and a head at a time."""
    heads, sizes = layer.heads, [layer.key_width, layer.key_width, layer.value_width]
    projected = F.pad(x @ layer.qkv.weight.T, (0, 0, 3, 0))
    states, outputs = [x.new_zeros(sizes[1:])] * heads, []
    for t, token in enumerate(x):
        mixed = F.silu((projected[t : t + 4] * layer.conv_weight).sum(0))
        q, k, v = (part.view(heads, -1) for part in mixed.split([heads * n for n in sizes]))
        q, k = (y / (y.square().sum(-1, keepdim=True) + 1e-6).sqrt() for y in (q, k))
        a, b = (layer.decay_and_beta.weight @ token).view(2, heads)
        alpha, beta = (-layer.A_log.exp() * F.softplus(a + layer.dt_bias)).exp(), 2 * b.sigmoid()
        for h in range(heads):
            transition = torch.eye(layer.key_width) - beta[h] * k[h].outer(k[h])
            states[h] = alpha[h] * transition @ states[h] + beta[h] * k[h].outer(v[h])
        read = torch.stack([q[h] @ states[h] for h in range(heads)]) / layer.key_width**0.5
        normed = layer.norm_weight * read / (read.square().mean(-1, keepdim=True) + 1e-5).sqrt()
        outputs.append(layer.output(normed.flatten() * F.silu(layer.output_gate(token))))
    return torch.stack(outputs)


def test_the_layer_computes_the_published_equations():
    layer, x = build().double(), torch.randn(1, 12, WIDTH).double()
    torch.nn.init.normal_(layer.norm_weight)
    torch.testing.assert_close(layer(x)[0][0], spelled_out(layer, x[0]), atol=1e-12, rtol=0)


@pytest.mark.parametrize("changes", [{}, {"key_width": 5, "value_width": 7}, {"conv_size": 1}])
def test_the_fused_layer_matches_the_plain_one_in_float64(changes):
    layer, x = build(**changes), torch.randn(2, 70, WIDTH)
    assert layer.backend_name(x.device) == "cpu"
    actual = with_gradients(layer, x)
    expected = with_gradients(build(**changes, backend="reference").double(), x.double())
    assert max(map(relative_error, actual, expected)) < 2e-5


@pytest.mark.parametrize("conv_size", [1, 4])
@pytest.mark.parametrize("backend", ["cpu", "chunked"])
def test_segments_equal_the_whole_with_gradients(backend, conv_size):
    layer, x = build(backend=backend, conv_size=conv_size), torch.randn(2, 80, WIDTH)

    def streamed(x):
        state, outputs = None, []
        for segment in x.split([1, 2, 3, 1, 66, 7], dim=1):
            y, state = layer(segment, state)
            outputs.append(y)
        return torch.cat(outputs, dim=1), state

    errors = map(relative_error, with_gradients(layer, x, streamed), with_gradients(layer, x))
    assert max(errors) < 2e-5


def test_absorb_gives_the_same_state_and_nothing_changes_an_old_one():
    layer, x = build(), torch.randn(2, 30, WIDTH)
    state = layer.absorb(x)
    copy = [part.clone() for part in state]
    torch.testing.assert_close(layer.absorb(x, state), layer(x, state)[1], atol=0, rtol=0)
    torch.testing.assert_close(list(state), copy, atol=0, rtol=0)


def test_the_state_holds_what_is_declared_and_no_more_of_the_input():
    layer = build()
    state = layer.absorb(torch.randn(1, 100, WIDTH))
    assert sum(part.untyped_storage().nbytes() for part in state) == 4 * layer.state_size(100)


@pytest.mark.parametrize("beta_max", [1.0, 2.0])
def test_beta_fills_its_range(beta_max):
    _, beta = build(beta_max=beta_max).gates(10 * torch.randn(1, 200, WIDTH))
    assert 0 <= beta.min() < 0.01
    assert 0.99 * beta_max < beta.max() <= beta_max


@pytest.mark.parametrize(("low", "high"), [(0.001, 0.001), (1e-4, 1.0)])
def test_decay_starts_log_uniformly_in_its_range(low, high):
    g, _ = build(heads=400, decay_init=[low, high]).gates(torch.zeros(1, 1, WIDTH))
    assert 0.999 * low <= -g.max() <= -g.min() <= 1.001 * high
    assert -g.median().item() == pytest.approx((low * high) ** 0.5, rel=0.6)


def test_the_default_decay_is_that_of_flash_linear_attention():
    layer = build(heads=400)
    factor, step = layer.A_log.exp(), F.softplus(layer.dt_bias)
    assert 0 < factor.min() < 1 and 15 < factor.max() <= 16
    assert 0.001 <= step.min() < 0.0012 and 0.09 < step.max() <= 0.1


def test_autocast_leaves_the_gates_and_the_memory_in_float32():
    layer, x = build(), torch.randn(2, 30, WIDTH)
    with torch.autocast("cpu", torch.bfloat16):
        gates, (y, state) = layer.gates(x), layer(x, layer.absorb(x))
    torch.testing.assert_close(gates, layer.gates(x), atol=0, rtol=0)
    assert (y.dtype, state.memory.dtype) == (torch.bfloat16, torch.float32)
    assert relative_error(y, layer(x, layer.absorb(x))[0]) < 0.05


@pytest.mark.slow
def test_a_compiled_layer_gives_the_same():
    layer, x = build(), torch.randn(2, 30, WIDTH)
    compiled = torch.compile(layer, backend="aot_eager")  # traces all, and needs no C++ compiler
    errors = map(relative_error, with_gradients(layer, x, compiled), with_gradients(layer, x))
    assert max(errors) < 2e-5


def test_the_published_layer_has_its_parameter_count():
    with torch.device("meta"):
        layer = GatedDeltaNet(640, **{**OPTIONS, "heads": 8, "key_width": 128, "value_width": 256})
    assert sum(parameter.numel() for parameter in layer.parameters()) == 5_269_776


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("heads", 0),
        ("key_width", 1.5),
        ("conv_size", 0),
        ("beta_max", 2.5),
        ("decay_init", 0.001),
        ("decay_init", (0, 1)),
        ("decay_init", (0.1, 0.01)),
        ("backend", "fast"),
    ],
)
def test_a_bad_option_is_named(key, value):
    with pytest.raises(ValueError, match=key):
        build(**{key: value})


def test_without_decay_nothing_fades_and_no_weight_is_idle():
    layer, x = build(decay=False), torch.randn(2, 30, WIDTH)
    g, beta = layer.gates(x)
    assert g.shape == beta.shape and not g.any()
    assert all(gradient.any() for gradient in with_gradients(layer, x))


def test_only_the_first_layer_is_made_to_forget():
    model = Backbone(run_config(["model.layers=3", "model.first_decay=0.05"]).model, 9)
    for mixer, rate in zip(model.mixers, (0.05, 0.0, 0.0), strict=True):
        mixer.A_log.data.fill_(-50)
        g, _ = mixer.gates(torch.randn(2, 5, 64))
        torch.testing.assert_close(g, torch.full_like(g, -rate))


def test_a_least_decay_is_never_reported_without_acting():
    for other in ("+model.mixers.gdn.decay=false", "model=lstm"):
        with pytest.raises(ValueError, match="first_decay must be 0"):
            Backbone(run_config([other, "model.first_decay=0.5"]).model, 9)
    kda = Backbone(run_config(["model=kda_neg", "model.first_decay=0.5"]).model, 9).mixers[0]
    assert kda.log_decay(torch.randn(2, 5, 64)).max() <= -0.5
