"""Everything that needs a GPU, in one go. A failed section is reported, and the others still run.

With --quick it runs on the CPU at toy sizes, with the CPU's kernels in place of Triton's. That
checks this script, and says nothing about a GPU.
"""

import copy
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean

import torch
from timing import median_seconds, option_parser, print_table, require_equal, start
from torch import Tensor, nn

from statebench.config import run_config
from statebench.evaluation.cells import generate
from statebench.evaluation.scorer import predict
from statebench.kernel_check import TOLERANCE, check_kernels
from statebench.models.backbone import build_mixer
from statebench.models.delta_rule.parity import kernel_errors, relative_error
from statebench.models.gated_deltanet import GatedDeltaNet
from statebench.training.trainer import Trainer
from statebench.weights import build_model, load_run
from statebench.world import World

MAIN_JOB_SECONDS = 300  # it is stopped after this
SHORT_JOB = ("train.steps=60", "train.promote_at=0", "eval.lengths=[8]", "plot.slices=false")


@dataclass(frozen=True)
class Plan:
    device: torch.device
    run_dir: Path
    scales: tuple[str, ...] = ("tiny", "small", "paper")
    layer_input: tuple[int, int] = (8, 2048)  # batch, time
    rounds: int = 5
    long_program: int = 64_000
    main_job: tuple[str, ...] = ()  # overrides

    def bf16(self, enabled: bool = True) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=enabled)


def layer_at(scale: str, device: torch.device) -> GatedDeltaNet:
    torch.manual_seed(0)
    layer = build_mixer(run_config(["model=gdn_neg", f"scale={scale}"]).model, "gdn")
    assert isinstance(layer, GatedDeltaNet)
    return layer.to(device)


def compile_kernels(plan: Plan) -> None:
    """Compiling: the sections below, once and side by side, to fill Triton's cache"""
    # Triton compiles and tunes on one core, for minutes at each head shape.
    once = replace(plan, rounds=1, run_dir=plan.run_dir.with_name("short"), main_job=SHORT_JOB)
    jobs: list[Callable[[], object]] = [partial(layer_beside_peer, once), partial(main_job, once)]
    jobs += [partial(job, once, scale) for job in (_parity, _step_time) for scale in plan.scales]
    with ProcessPoolExecutor(len(jobs), multiprocessing.get_context("spawn")) as pool:
        list(pool.map(_silently, jobs))


def _silently(job: Callable[[], object]) -> None:
    torch.set_num_threads(1)
    with Path(os.devnull).open("w") as nowhere, suppress(Exception):  # its section will report it
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
        os.dup2(nowhere.fileno(), sys.stderr.fileno())
        job()


def _parity(plan: Plan, scale: str) -> tuple[str, dict[str, float]]:
    layer = layer_at(scale, plan.device)
    backend = layer.backend_name(plan.device)
    shape = {name: getattr(layer, name) for name in ("heads", "key_width", "value_width")}
    return backend, kernel_errors(backend, plan.device, dtype=torch.bfloat16, **shape)


def kernel_parity(plan: Plan) -> None:
    """Kernels in bf16 against the float64 reference: relative errors"""
    rows: list[dict[str, object]] = []
    worst = 0.0
    for scale in plan.scales:
        backend, errors = _parity(plan, scale)
        worst = max(worst, *errors.values())
        rows.append(
            {"scale": scale, "back end": backend} | {k: f"{e:.0e}" for k, e in errors.items()}
        )
    print_table(rows)
    if worst > TOLERANCE:
        raise AssertionError(f"an error of {worst:.1e} is above {TOLERANCE}")


def layer_beside_peer(plan: Plan) -> None:
    """Our layer beside a peer with the same weights: forward and backward in bf16"""
    ours = layer_at(plan.scales[-1], plan.device)
    if plan.device.type == "cuda":
        from fla_layer import fla_layer_of

        name, peer = "flash-linear-attention", fla_layer_of(ours)
    else:
        name, peer = "ours on `chunked`", copy.deepcopy(ours)
        peer.backend = "chunked"
    x = torch.randn(*plan.layer_input, ours.qkv.in_features, device=plan.device, requires_grad=True)
    d_y = torch.randn_like(x, dtype=torch.bfloat16)

    def forward_and_backward(layer: nn.Module) -> tuple[Tensor, Tensor]:
        with plan.bf16():
            y = layer(x)[0]
        return y, torch.autograd.grad(y, [x, *layer.parameters()], d_y)[0]

    actual, expected = forward_and_backward(ours), forward_and_backward(peer)
    error = require_equal("the outputs or the input's gradients", actual, expected, TOLERANCE)
    contenders = {
        "ours": partial(forward_and_backward, ours),
        name: partial(forward_and_backward, peer),
    }
    seconds = median_seconds(contenders, plan.rounds)
    row = {"input": list(x.shape), "relative difference": f"{error:.0e}"}
    print_table([row | {f"{name}, ms": f"{1e3 * each:.2f}" for name, each in seconds.items()}])


def step_times(plan: Plan) -> None:
    """A training step of hybrid_neg on programs of 256 assignments"""
    print_table([_step_time(plan, scale) for scale in plan.scales])


def _step_time(plan: Plan, scale: str) -> dict[str, object]:
    config = run_config(["model=hybrid_neg", f"scale={scale}", "train.lengths=[256]"])
    model = build_model(config.model, config.problem().vocabulary).to(plan.device)
    check_kernels(model, World(plan.device), bf16=True)
    trainer = Trainer(config, model, World(plan.device))
    on_gpu = plan.device.type == "cuda"
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    seconds = median_seconds({"step": trainer.step}, plan.rounds)["step"]
    trainer.loader.close()
    return {
        "scale": scale,
        "back end": model.backend_name(),
        "parameters": f"{model.parameter_count():,}",
        "ms a step": f"{1e3 * seconds:.1f}",
        "tokens a second": f"{trainer.progress.tokens / trainer.progress.step / seconds:,.0f}",
        "peak GPU memory, GB": f"{torch.cuda.max_memory_allocated() / 1e9:.1f}" if on_gpu else "-",
    }


def main_job(plan: Plan) -> None:
    """The main job: train gdn_neg on general, and evaluate it"""
    overrides = [f"device={plan.device}", f"run_dir={plan.run_dir}", *plan.main_job]
    command = [sys.executable, "-m", "statebench", "train", "model=gdn_neg", "level=general"]
    subprocess.run([*command, *overrides], check=True, timeout=MAIN_JOB_SECONDS)


@torch.no_grad()
def bf16_against_fp32(plan: Plan) -> None:
    """The main job's model on long programs, in bf16 and in fp32"""
    model, vocabulary, config = load_run(plan.run_dir, plan.device)
    examples = list(generate(config.problem(), 0, "test", plan.long_program, range(8)))
    prompt = torch.as_tensor(examples[0].prompt)[None].to(plan.device, torch.long)
    segment_tokens = 65_536
    predictions, memories = {}, {}
    for precision in ("fp32", "bf16"):
        with plan.bf16(enabled=precision == "bf16"):
            predictions[precision] = sorted(
                predict(model, vocabulary, examples, segment_tokens), key=lambda each: each.index
            )
            state = None
            for segment in prompt.split(segment_tokens, dim=1):
                state = model.absorb(segment, state)
        memories[precision] = torch.stack([layer.memory for layer in state or ()])

    pairs = zip(predictions["fp32"], predictions["bf16"], strict=True)
    row: dict[str, object] = {"assignments": f"{plan.long_program:,}", "programs": len(examples)}
    for precision, answers in predictions.items():
        row[f"exact, {precision}"] = f"{fmean(each.score('exact') for each in answers):.2f}"
    row["same answer"] = sum(one.predicted == other.predicted for one, other in pairs)
    row["difference of final states"] = f"{relative_error(memories['bf16'], memories['fp32']):.0e}"
    print_table([row])


def succeeds(section: Callable[[Plan], None], plan: Plan) -> bool:
    print(f"## {section.__doc__}\n", flush=True)
    started = time.perf_counter()
    try:
        section(plan)
    except Exception:  # time on a GPU is scarce, so go on to learn all that we can
        print(f"FAILED\n\n```\n{traceback.format_exc()}```\n", flush=True)
        return False
    print(f"This took {time.perf_counter() - started:.0f} s.\n", flush=True)
    return True


def main() -> None:
    options = option_parser(__doc__).parse_args()
    if not (options.quick or torch.cuda.is_available()):
        sys.exit("PyTorch sees no GPU. Add --quick to check this script on the CPU.")
    start(options.threads)
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        run_dir = Path(folder) / "main"
        if options.quick:
            toy_job = ("train.steps=2", "eval.lengths=[8]", "eval.samples=2")
            plan = Plan(
                torch.device("cpu"),
                run_dir,
                ("tiny",),
                layer_input=(2, 70),
                rounds=1,
                long_program=64,
                main_job=toy_job,
            )
        else:
            plan = Plan(torch.device("cuda", 0), run_dir)
            print(f"{torch.cuda.get_device_name()}\n")
        sections = [kernel_parity, layer_beside_peer, step_times, main_job, bf16_against_fp32]
        if not options.quick:
            sections.insert(0, compile_kernels)
        failed = [section.__name__ for section in sections if not succeeds(section, plan)]
    print(f"All of this took {time.perf_counter() - started:.0f} s.")
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
