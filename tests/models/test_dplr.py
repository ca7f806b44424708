import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

from statebench.models.delta_rule import gated_delta_rule
from statebench.models.delta_rule.dispatch import FLA_INSTALLED
from statebench.models.dplr import dplr_delta_rule
from statebench.models.dplr.parity import dplr_errors, draw_inputs, rule_on
from statebench.models.kernels.compare import results_of
from statebench.runtime.world import using_threads

SHAPE = (2, 40, 2, 16, 32)


def inputs(shape=SHAPE, gate="gk"):
    return draw_inputs(shape, "cpu", torch.float32, gate)


@pytest.mark.parametrize("gate", ["gk", "diagonal"])
@pytest.mark.parametrize(
    "shape",
    [
        *((2, length, 2, 16, 32) for length in (1, 15, 16, 17, 70)),
        (1, 33, 3, 48, 16),
        (2, 20, 3, 20, 9),
    ],
    ids=str,
)
def test_the_cpu_kernel_meets_the_reference(shape, gate):
    errors = dplr_errors("cpu", shape, gate=gate)
    assert len(errors) == 11
    assert max(errors.values()) < 1e-5, errors


@pytest.mark.skipif(not FLA_INSTALLED, reason="fla-core is only installed on Linux")
def test_the_reference_is_the_librarys_rule():
    from fla.ops.generalized_delta_rule.dplr.naive import dplr_recurrence

    *tensors, state = inputs().values()
    output, final = dplr_recurrence(*(x.transpose(1, 2) for x in tensors), initial_state=state)
    ours = dplr_delta_rule(
        *tensors, initial_state=state, output_final_state=True, backend="reference"
    )
    torch.testing.assert_close(ours, (output.transpose(1, 2), final))


def test_the_gated_delta_rule_is_a_case_of_it():
    x = inputs()
    q, k, v = x["q"], F.normalize(x["k"], dim=-1), x["v"]
    g, beta = x["gk"][..., :1], 2 * x["a"][..., :1].sigmoid()
    output, _ = dplr_delta_rule(q, beta * k, v, g.exp() * k, -beta * k, g.expand_as(k))
    expected, _ = gated_delta_rule(q, k, v, g[..., 0], beta[..., 0])
    torch.testing.assert_close(output, expected, atol=1e-5, rtol=1e-4)


def test_a_zero_on_the_diagonal_copies_a_row_exactly():
    rows, state = torch.eye(3).view(3, 1, 1, 1, 3), torch.randn(1, 1, 3, 4)
    nothing = (torch.zeros(1, 1, 1, 3), torch.zeros(1, 1, 1, 4))
    options = {"initial_state": state, "output_final_state": True, "scale": 1}
    read, after = dplr_delta_rule(
        rows[0], *nothing, rows[2], rows[0], diagonal=1 - rows[0], **options
    )
    assert torch.equal(after, state[:, :, [2, 1, 2]])
    assert torch.equal(read.flatten(), state[0, 0, 2])


def test_segments_equal_the_whole_and_leave_their_states_alone():
    *tensors, state = inputs().values()
    whole, _ = dplr_delta_rule(*tensors, initial_state=state)
    outputs = []
    for segment in zip(*(x.split([1, 0, 22, 17], dim=1) for x in tensors), strict=True):
        before = state.clone()
        output, after = dplr_delta_rule(*segment, initial_state=state, output_final_state=True)
        assert torch.equal(state, before)
        outputs.append(output)
        state = after
    torch.testing.assert_close(torch.cat(outputs, dim=1), whole)


def test_threads_and_strides_change_no_bit():
    dense = inputs((4, 200, 4, 32, 32))
    strided = {name: x.mT.contiguous().mT for name, x in dense.items()}
    with using_threads(1):
        expected = results_of(rule_on("cpu"), dense)
    with using_threads(2):
        torch.testing.assert_close(results_of(rule_on("cpu"), strided), expected, atol=0, rtol=0)


def test_nothing_is_kept_without_a_gradient():
    def allocated(gradients):
        watching = torch.profiler.profile(profile_memory=True)
        with watching as profile, torch.set_grad_enabled(gradients):
            dplr_delta_rule(**{name: x.requires_grad_() for name, x in inputs().items()})
        return sum(max(0, event.self_cpu_memory_usage) for event in profile.events())

    assert allocated(gradients=False) < allocated(gradients=True)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
def test_the_output_has_the_dtype_of_v_and_the_state_at_least_float32(dtype):
    tensors = {name: x.to(dtype) for name, x in inputs().items()}
    output, state = dplr_delta_rule(**tensors, output_final_state=True)
    assert (output.dtype, state.dtype) == (dtype, torch.promote_types(dtype, torch.float32))
    assert dplr_delta_rule(**tensors)[1] is None


@pytest.mark.parametrize("name", [*"qkvab", "gk", "initial_state"])
@pytest.mark.parametrize("spoil", [lambda x: x[0], torch.Tensor.long], ids=["shape", "dtype"])
def test_a_bad_tensor_is_named(name, spoil):
    tensors = inputs()
    with pytest.raises(ValueError, match=f"^{name} must"):
        dplr_delta_rule(**tensors | {name: spoil(tensors[name])})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"diagonal": None}, "either gk"),
        ({"gk": torch.zeros(SHAPE[:4])}, "either gk"),
        ({"backend": "fast"}, "choose auto, reference, cpu, fla, triton"),
        ({"backend": "fla"}, "not the diagonal itself"),
        ({"backend": "triton"}, "needs"),
    ],
)
def test_an_impossible_call_says_why(change, message):
    with pytest.raises(ValueError, match=message):
        dplr_delta_rule(**inputs(gate="diagonal") | change)


@pytest.mark.skipif(not FLA_INSTALLED, reason="fla-core is only installed on Linux")
@pytest.mark.slow
def test_the_triton_kernels_meet_the_reference_under_the_interpreter():
    script = Path(__file__).with_name("dplr_interpreted.py")
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    errors = json.loads(done.stdout.splitlines()[-1])
    assert len(errors) == 4
    assert max(error for each in errors for error in each.values()) < 1e-5, errors
