import pytest
import torch

from statebench.commands.cli import main
from statebench.config.grids import run_config
from statebench.evaluation.precision import check_precision, state_precision
from statebench.evaluation.table import read_table
from statebench.models.backbone import Backbone
from statebench.models.delta_rule import gated_delta_rule
from statebench.models.dplr import dplr_delta_rule, rounded
from statebench.models.dplr.parity import draw_inputs
from statebench.models.mixer import Mixer
from tests.helpers import QUICK_EVAL, quick

pytestmark = pytest.mark.usefixtures("unrendered")


@pytest.mark.parametrize(
    ("bits", "dtype"), [(52, torch.float64), (23, torch.float32), (7, torch.bfloat16)]
)
def test_the_state_is_rounded_after_every_step(bits, dtype):
    torch.manual_seed(0)
    q, k = torch.randn(2, 2, 30, 3, 4, dtype=torch.float64)
    g, beta = torch.rand(2, 2, 30, 3, dtype=torch.float64)
    inputs = (q, k, torch.randn(2, 30, 3, 5, dtype=torch.float64), -0.1 * g, 2 * beta)
    options = {"use_qk_l2norm_in_kernel": True, "output_final_state": True}

    state = None
    for t in range(30):
        step = (x[:, t : t + 1] for x in inputs)
        _, state = gated_delta_rule(*step, initial_state=state, backend="reference", **options)
        state = state.to(dtype).double()
    with state_precision(run_config([f"eval.precision={bits}"]).eval):
        _, halfway = gated_delta_rule(*(x[:, :9] for x in inputs), **options)
        output, ours = gated_delta_rule(*(x[:, 9:] for x in inputs), None, halfway, **options)
    torch.testing.assert_close(ours, state, atol=1e-12, rtol=0)
    read = torch.einsum("bhk,bhkv->bhv", torch.nn.functional.normalize(q[:, -1], dim=-1), state)
    torch.testing.assert_close(output[:, -1], read / 2, atol=1e-4, rtol=0)


def test_the_option_reaches_the_layers_and_the_variant(trained, monkeypatch):
    seen, honest = set(), rounded.dplr

    def watched(*inputs, mantissa_bits):
        seen.add(mantissa_bits)
        return honest(*inputs, mantissa_bits=mantissa_bits)

    monkeypatch.setattr(rounded, "dplr", watched)
    arguments = [f"run={trained}", "eval.precision=bf16,3,null", "plot.slices=false", *QUICK_EVAL]
    assert main(["eval", *arguments]) == 0
    assert seen == {7, 3}
    variants = {row.variant for row in read_table(trained / "eval/results.csv")}
    assert sum("eval.precision=" in variant for variant in variants) == len(variants) - 1 == 2


@pytest.mark.parametrize("overrides", [["eval.precision=fp9"], ["eval.precision=7", "model=lstm"]])
def test_a_precision_that_cannot_be_given_is_refused(tmp_path, capsys, overrides):
    assert main(["train", *quick(f"run_dir={tmp_path}", *overrides)]) == 2
    assert "eval.precision" in capsys.readouterr().err


class Theirs(Mixer):
    """A user's, which only calls the function."""

    def __init__(self, width):
        super().__init__()

    def forward(self, x, state=None):
        x = x[:, :, None].tanh() / 8
        options = {"diagonal": x, "initial_state": state, "output_final_state": True}
        y, state = dplr_delta_rule(x, x, x, x, -x, **options)
        return y[:, :, 0], state


def test_a_call_of_the_other_rule_is_rounded_after_every_step():
    mine = ["model.pattern=[mine]", f"+model.mixers.mine.target={__name__}.Theirs"]
    config = run_config([*mine, "eval.precision=bf16"])
    model, inputs = Backbone(config.model, 9), draw_inputs((2, 20, 2, 4, 5), "cpu", torch.float64)
    inputs = {name: x.double() for name, x in inputs.items()}
    state = inputs.pop("initial_state")
    check_precision(model.mixers, model.config, config.eval)
    with state_precision(config.eval):
        output, ours = dplr_delta_rule(**inputs, initial_state=state, output_final_state=True)
    for t in range(20):
        step = {name: x[:, t : t + 1] for name, x in inputs.items()}
        state = dplr_delta_rule(**step, initial_state=state, output_final_state=True)[1]
        state = state.bfloat16().double()
    torch.testing.assert_close(ours, state, atol=1e-12, rtol=0)
    read = torch.einsum("bhk,bhkv->bhv", inputs["q"][:, -1], state)
    torch.testing.assert_close(output[:, -1], read / 2)
