"""What only a GPU can show. Skipped without one."""

import logging

import pytest
import torch

from statebench.commands.cli import main
from statebench.config.grids import run_config
from statebench.evaluation.table import read_table
from statebench.models.delta_rule.parity import Comparison, trial_errors
from statebench.models.kernels.compare import relative_error
from statebench.runs.kernel_check import TOLERANCE
from tests.helpers import losses, train
from tests.models.delta_rule_trials import TRIALS
from tests.models.test_zoo import MODELS, build

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("name", TRIALS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 0.01), (torch.bfloat16, 0.03)])
def test_the_triton_kernels_match_the_reference(name, dtype, tolerance):
    errors = trial_errors("fla", TRIALS[name], "cuda", dtype)
    assert max(errors.values()) < tolerance, errors
    assert errors["inference_state"] < 1e-5  # evaluation recurs in full fp32


@pytest.mark.parametrize("scale", ["tiny", "small", "paper"])
def test_the_triton_kernels_match_at_the_head_shape_of_each_scale(scale):
    layer = run_config(["model=gdn_neg", f"scale={scale}"]).model.mixers["gdn"]
    trial = Comparison(layer["heads"], layer["key_width"], layer["value_width"])
    errors = trial_errors("fla", trial, "cuda", torch.bfloat16)
    assert max(errors.values()) < TOLERANCE, errors


@pytest.mark.parametrize("name", MODELS)
@torch.no_grad()
def test_streamed_on_the_gpu_equals_whole_on_the_cpu(name):
    model = build(name).eval()
    tokens = torch.randint(20, (3, 300), generator=torch.Generator().manual_seed(0))
    expected, state, pieces = model(tokens)[0], None, []
    model.cuda()
    for segment in tokens.cuda().split([5, 1, 170, 2, 122], dim=1):
        logits, state = model(segment, state)
        pieces.append(logits.cpu())
    assert relative_error(torch.cat(pieces, dim=1), expected) < 2e-5


def assert_same_losses(ours, theirs):
    assert dict(losses(ours)) == pytest.approx(dict(losses(theirs)), rel=0.03)


@pytest.mark.parametrize("name", MODELS)
def test_training_follows_the_cpu(name, tmp_path, caplog):
    settings = (f"model={name}", "train.lr=1e-3")
    with caplog.at_level(logging.WARNING):
        on_gpu = train(tmp_path / "gpu", "device=cuda", *settings)
    assert "DISAGREE" not in caplog.text
    assert_same_losses(on_gpu, train(tmp_path / "cpu", *settings))


@pytest.mark.parametrize(
    "option", ["compile=true", "prefetch=true", "recompute=true", "fused=false", "autotune=true"]
)
def test_speed_options_leave_the_losses_alone(option, tmp_path):
    settings = ("device=cuda", "model=hybrid_neg", "train.lr=1e-3")
    plain = train(tmp_path / "plain", *settings)
    assert_same_losses(train(tmp_path / "other", f"train.{option}", *settings), plain)


@pytest.mark.parametrize("level", ["general", "aperiodic"])
def test_constructed_weights_are_exact_at_64000(level, tmp_path):
    assert main(["construct", f"out={tmp_path}", f"level={level}"]) == 0
    settings = ["device=cuda", "eval.lengths=[64000]", "eval.samples=4", "plot.slices=false"]
    assert main(["eval", f"run={tmp_path}", *settings]) == 0
    assert {row.value for row in read_table(tmp_path / "eval" / "results.csv")} == {1}
