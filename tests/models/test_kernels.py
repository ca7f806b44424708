import math
import subprocess
import sys
import threading

import numba
import pytest
import torch

from statebench.models.kernels import operations, simd, threads
from statebench.models.kernels.compare import relative_error


def norm(function):
    return lambda x, weight, gate=None: function(x, weight, 1e-5, gate)


CONV = (operations.causal_conv_silu, operations.plain_causal_conv_silu)
NORM = (norm(operations.rms_norm), norm(operations.plain_rms_norm))
SWIGLU = (operations.swiglu, operations.plain_swiglu)


def loss(function):
    """Every class is a label somewhere, and some rows have none."""

    def summed(logits):
        labels = torch.arange(len(logits)) % (logits.shape[1] + 1) - 1
        return function(10 * logits, labels, 0.3)

    return summed


LOSS = (loss(operations.cross_entropy), loss(operations.plain_cross_entropy))

#: The fused function, the plain one, and the shapes of their arguments.
CASES = {
    "conv": (*CONV, [(5, 400, 48), (5, 3, 48), (4, 48)]),
    "conv of fewer tokens than taps": (*CONV, [(2, 2, 16), (2, 4, 16), (5, 16)]),
    "conv of one tap": (*CONV, [(2, 7, 16), (2, 0, 16), (1, 16)]),
    "conv of more taps than a tile": (*CONV, [(2, 97, 16), (2, 39, 16), (40, 16)]),
    "loss": (*LOSS, [(1001, 138)]),
    "loss of whole vectors": (*LOSS, [(40, 32)]),
    "loss of one vector": (*LOSS, [(40, 16)]),
    "norm": (*NORM, [(5, 401, 48), (48,)]),
    "norm of one row": (*NORM, [(16,), (16,)]),
    "gated norm": (*NORM, [(3, 401, 2, 32), (32,), (3, 401, 2, 32)]),
    "swiglu": (*SWIGLU, [(5, 401, 96)]),
    "swiglu that ends within a vector": (*SWIGLU, [(5, 41, 150)]),
}


def draw(shapes):
    torch.manual_seed(0)
    return [2 * torch.randn(shape) for shape in shapes]


def with_gradients(function, tensors):
    leaves = [x.detach().requires_grad_() for x in tensors]
    y = function(*leaves)
    upstream = torch.randn(y.shape, generator=torch.Generator().manual_seed(1)).to(y.dtype)
    return y, *torch.autograd.grad(y, leaves, upstream)


@pytest.mark.parametrize("strided", [False, True], ids=["dense", "strided"])
@pytest.mark.parametrize("case", CASES)
def test_fused_matches_plain_in_float64(case, strided):
    fused, plain, shapes = CASES[case]
    tensors = draw(shapes)
    if strided:
        tensors = [torch.stack([x, x], -1)[..., 0] for x in tensors]
    actual = with_gradients(fused, tensors)
    expected = with_gradients(plain, [x.double() for x in tensors])
    assert isinstance(actual[0].grad_fn, torch.autograd.function.BackwardCFunction)
    assert max(map(relative_error, actual, expected)) < 2e-6


@pytest.mark.parametrize("case", ["conv", "norm", "gated norm", "swiglu", "loss"])
def test_the_number_of_threads_changes_no_bit(case):
    fused, _, shapes = CASES[case]
    expected, before = with_gradients(fused, draw(shapes)), torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        torch.testing.assert_close(with_gradients(fused, draw(shapes)), expected, atol=0, rtol=0)
    finally:
        torch.set_num_threads(before)


def test_silu_is_accurate_over_its_range_and_keeps_nan():
    extremes = torch.tensor([-1e6, -200, -88, 88, 200, 1e30, math.inf, math.nan])
    gate = torch.cat([torch.linspace(-70, 70, 4088), extremes])
    actual = operations.swiglu(torch.cat([gate, torch.ones_like(gate)]))
    expected = torch.nn.functional.silu(gate.double()).float()
    torch.testing.assert_close(actual, expected, rtol=1e-6, atol=1e-28, equal_nan=True)


def test_widths_that_do_not_fill_a_vector_use_the_plain_version():
    (x,) = draw([(3, 30)])
    assert torch.equal(operations.swiglu(x), operations.plain_swiglu(x))


def test_no_rows_have_a_zero_gradient():
    y, _, d_weight = with_gradients(NORM[0], draw([(0, 16), (16,)]))
    assert y.shape == (0, 16)
    assert not d_weight.any()


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (CONV[0], [(2, 5, 16), (1, 3, 16), (4, 16)]),
        (CONV[0], [(2, 5, 32), (2, 3, 16), (4, 16)]),
        (NORM[0], [(2, 32), (16,)]),
        (NORM[0], [(2, 16), (16,), (1, 16)]),
        (SWIGLU[0], [(2, 33)]),
    ],
)
def test_shapes_that_would_read_out_of_bounds_are_refused(function, shapes):
    with pytest.raises(ValueError, match=r"not (fit|split)"):
        function(*draw(shapes))


@pytest.mark.parametrize("label", [-2, 20])
def test_a_label_that_is_no_class_is_refused(label):
    with pytest.raises(ValueError, match="not one of 20 classes"):
        operations.cross_entropy(torch.zeros(1, 20), torch.tensor([label]))


@pytest.mark.parametrize("openmp", [True, False])
def test_threads_do_each_share_once_and_pass_on_errors(monkeypatch, openmp):
    if not openmp:
        monkeypatch.setattr(threads, "_openmp_parallel", lambda: None)
    done = []
    threads.in_parallel(done.append, 5)
    assert sorted(done) == [0, 1, 2, 3, 4]
    with pytest.raises(ZeroDivisionError):
        threads.in_parallel(lambda share: 1 / share, 2)


def test_shares_really_run_at_the_same_time():
    meeting, before = threading.Barrier(2, timeout=30), torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        threads.in_parallel(lambda _: meeting.wait(), 2)  # raises unless both arrive
    finally:
        torch.set_num_threads(before)


def test_importing_the_layer_loads_neither_numba_nor_triton():
    code = "import sys, statebench.models.gated_deltanet; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "fla", "triton"} & set(loaded)


def test_scratch_arrays_are_zero_and_start_on_a_cache_line():
    compiled = numba.njit(lambda rows: simd.scratch(rows, 16))
    arrays = [compiled(rows) for rows in range(1, 30)]
    assert [x.shape for x in arrays] == [(rows, 16) for rows in range(1, 30)]
    assert not any(x.ctypes.data % 64 or x.any() for x in arrays)
