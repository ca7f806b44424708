"""The sections of `gpu.py`. Each yields rows, and raises if it finds a wrong result."""

import copy
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

import torch
from gpu_shapes import (
    DPLR_MODELS,
    DPLR_WIDTHS,
    MODELS,
    UNUSUAL_HEADS,
    cases_at,
    cases_of,
    dplr_cases_of,
)
from timing import median_seconds, require_equal
from torch import Tensor, nn

from statebench.config.grids import run_config
from statebench.evaluation.cells import generate
from statebench.evaluation.scorer import predict
from statebench.evaluation.table import read_table
from statebench.models.backbone import build_mixer
from statebench.models.delta_rule.parity import kernel_errors
from statebench.models.dplr.parity import dplr_errors
from statebench.models.gated_deltanet import GatedDeltaNet
from statebench.models.triton_parity import Case
from statebench.runs.folder import RunFolder
from statebench.runs.kernel_check import TOLERANCE, KernelFault, check_kernels, measure
from statebench.runs.weights import build_model, load_run
from statebench.runtime.world import join_world
from statebench.training.trainer import Trainer

Rows = Iterator[dict[str, object]]

MAIN_JOB = ("model=gdn_neg", "level=general")
TOY_JOB = (
    *("train.steps=2", "train.batch=64", "train.validation_samples=1", "train.lengths=[8]"),
    *("eval.lengths=[8]", "eval.samples=2", "plot.slices=false"),
)


@dataclass(frozen=True)
class Plan:
    quick: bool
    scratch: Path
    threads: int
    peak_tflops: float

    @property
    def device(self) -> torch.device:
        return torch.device("cpu" if self.quick else "cuda:0")

    def bf16(self, enabled: bool = True) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=enabled)

    def train(self, name: str, *overrides: str, **environment: str) -> "subprocess.Popen[bytes]":
        where = (f"run_dir={self.scratch / name}", f"device={self.device}")
        command = ["-m", "statebench", "train", *overrides, *where, *TOY_JOB * self.quick]
        return subprocess.Popen([sys.executable, *command], env=os.environ | environment)

    def folder(self, name: str) -> RunFolder:
        return RunFolder(self.scratch / name)


def parity(plan: Plan) -> Rows:
    """the kernels against the float64 reference, at every shape"""

    def errors_of(case: Case) -> dict[str, float]:
        if plan.quick:
            shape = {name: getattr(case, name) for name in ("heads", "key_width", "value_width")}
            return kernel_errors("cpu", "cpu", dtype=case.dtype, **shape)
        errors: dict[str, float] = measure(case, plan.device)["errors"]
        return errors

    cases = [case for name in MODELS[: 1 if plan.quick else None] for case in cases_of(name)]
    cases += [case for shape in UNUSUAL_HEADS for case in cases_at(*shape)]
    cases += [
        case for name in DPLR_MODELS[: 1 if plan.quick else None] for case in dplr_cases_of(name)
    ]
    wrong = 0
    with ThreadPoolExecutor(1 if plan.quick else 8) as pool:
        jobs = {pool.submit(errors_of, case): case for case in dict.fromkeys(cases)}
        for job in as_completed(jobs):
            try:
                error, name = max((error, name) for name, error in job.result().items())
                verdict = f"{error:.1e} in {name}"
            except KernelFault as fault:
                wrong, verdict = wrong + 1, f"WRONG: {fault}"
            yield {"case": str(jobs[job]), "largest relative error": verdict}
    if wrong:
        raise AssertionError(f"{wrong} cases are wrong")


def main_job(plan: Plan) -> Rows:
    """gdn_neg on general, trained and evaluated, from empty caches"""
    caches = {f"{tool}_CACHE_DIR": str(plan.scratch / tool) for tool in ("TRITON", "NUMBA")}
    started = time.perf_counter()
    job, folder = plan.train("main", *MAIN_JOB, **{} if plan.quick else caches), plan.folder("main")
    while job.poll() is None and not folder.metrics():
        time.sleep(0.1)
    for first in folder.metrics()[:1]:
        yield {"until": f"step {first['step']}", "seconds": round(time.perf_counter() - started)}
    _finish(job)
    yield {"until": "the end", "seconds": round(time.perf_counter() - started)}
    yield from _outcome(folder)


def published(plan: Plan) -> Rows:
    """experiment=published for gdn_neg on general"""
    _finish(plan.train("published", "experiment=published", *MAIN_JOB, "seed=0"))
    yield from _outcome(plan.folder("published"))


def _finish(job: "subprocess.Popen[bytes]") -> None:
    if job.wait():
        raise RuntimeError(f"training ended with exit status {job.returncode}")


def _outcome(folder: RunFolder) -> Rows:
    backend = next(line for line in folder.config_file.open() if line.startswith("backend:"))
    yield {"back end": backend.split()[1], "seconds of training": folder.metrics()[-1]["seconds"]}
    table = read_table(folder.evaluation / "results.csv")
    for length, variables in dict.fromkeys((row.length, row.variables) for row in table):
        rows = [row for row in table if (row.length, row.variables) == (length, variables)]
        scores = {row.metric: row.value for row in rows}
        yield {"length": length, "variables": variables, "programs": rows[0].n, **scores}


def speed(plan: Plan) -> Rows:
    """step time and share of peak, and our layer beside flash-linear-attention's"""
    if plan.quick:
        yield _step_time(plan, "model=hybrid_neg train.lengths=[8] train.schedule=mixed")
    else:
        yield _step_time(plan, "scale=small model=gdn_neg train.lengths=[256] train.schedule=mixed")
        for model in ("gdn_neg", "hybrid_neg", "transformer_rope"):
            yield _step_time(plan, f"experiment=paper model={model}")
    yield from _layer_beside_peer(plan, tuned=False)
    if not plan.quick:
        yield _step_time(plan, "experiment=paper model=gdn_neg train.compile=true")


def _step_time(plan: Plan, overrides: str) -> dict[str, object]:
    config = run_config(overrides.split())
    with join_world(str(plan.device), None) as world:
        model = build_model(config.model, config.problem().vocabulary).to(plan.device)
        check_kernels(model, world, bf16=True)
        if not plan.quick:
            torch.cuda.reset_peak_memory_stats()
        with closing(Trainer(config, model, world)) as trainer:
            seconds = median_seconds({"step": trainer.step}, rounds=3)["step"]
    tokens_a_step = trainer.progress.tokens / trainer.progress.step
    # Six operations a weight and a token, which leaves out attention and the recurrence.
    operations = 6 * (model.parameter_count() - model.embedding.weight.numel()) * tokens_a_step
    return {
        "run": overrides,
        "back end": model.backend_name(),
        "ms a step": round(1e3 * seconds, 1),
        "tokens a second": round(tokens_a_step / seconds),
        "share of peak": round(operations / seconds / (1e12 * plan.peak_tflops), 3),
        "hours a run": round(config.train.steps * seconds / 3600, 2),
        "GB": 0 if plan.quick else round(torch.cuda.max_memory_allocated() / 1e9, 1),
    }


def _layer_beside_peer(plan: Plan, tuned: bool) -> Rows:
    torch.manual_seed(0)
    config = run_config(["model=gdn_neg", f"scale={'tiny' if plan.quick else 'paper'}"]).model
    ours = build_mixer(config, "gdn").to(plan.device)
    assert isinstance(ours, GatedDeltaNet)
    size = (2, 70) if plan.quick else (16, 1024)
    x = torch.randn(*size, config.width, device=plan.device, requires_grad=True)
    d_y = torch.randn_like(x, dtype=torch.bfloat16)

    def forward_and_backward(layer: nn.Module) -> tuple[Tensor, Tensor]:
        with plan.bf16():
            y = layer(x)[0]
        return y, torch.autograd.grad(y, [x, *layer.parameters()], d_y)[0]

    def compare(peer: nn.Module, launches: str) -> dict[str, object]:
        passes = {"ours": partial(forward_and_backward, ours)}
        passes["peer"] = partial(forward_and_backward, peer)
        error = require_equal("the layers", passes["ours"](), passes["peer"](), TOLERANCE)
        seconds = median_seconds(passes, rounds=1 if plan.quick else 20)
        times = {f"{name}, ms": round(1e3 * each, 2) for name, each in seconds.items()}
        return {"input": str(list(x.shape)), "launches": launches, "difference": error, **times}

    if plan.quick:
        peer = copy.deepcopy(ours)
        peer.backend = "chunked"
        yield compare(peer, "none")
        return
    from fla_layer import fla_layer_of

    from statebench.models.kernels import triton_launch

    peer = fla_layer_of(ours)
    if not tuned:
        yield compare(peer, "preferred")
        return
    for phase in (triton_launch.compiling_only(every_launch=True), triton_launch.autotuning()):
        with phase:
            forward_and_backward(ours), forward_and_backward(peer)
    yield compare(peer, "tuned")
    for kernel, launch in triton_launch.chosen.items():
        yield {"kernel": kernel.partition(" [torch")[0], "fastest launch": str(launch)}


def precision(plan: Plan) -> Rows:
    """bf16 against fp32 on long programs, for constructed weights and the main job's"""
    command = [sys.executable, "-m", "statebench", "construct", "level=general"]
    subprocess.run([*command, f"out={plan.scratch / 'constructed'}"], check=True)
    yield _both_precisions(plan, "constructed", 64_000)
    if not plan.folder("main").is_trained:
        _finish(plan.train("main", *MAIN_JOB))
    for length in (1024, 64_000):
        yield _both_precisions(plan, "main", length)


def _both_precisions(plan: Plan, name: str, length: int) -> dict[str, object]:
    model, vocabulary, config = load_run(plan.scratch / name, plan.device)
    length = 64 if plan.quick else length
    examples = list(generate(config.problem(), 0, "test", length, range(32)))
    row: dict[str, object] = {"run": name, "length": length, "programs": len(examples)}
    answers = []
    for bits in ("fp32", "bf16"):
        with plan.bf16(enabled=bits == "bf16"):
            predictions = list(predict(model, vocabulary, examples, segment_tokens=65_536))
        row[f"exact, {bits}"] = fmean(each.score("exact") for each in predictions)
        answers.append({(each.index, each.predicted) for each in predictions})
    return row | {"same answer": len(answers[0] & answers[1])}


def small(plan: Plan) -> Rows:
    """six minutes of a run at scale=small"""
    job = plan.train("small", *MAIN_JOB, "scale=small")
    try:
        job.wait(timeout=360)
    except subprocess.TimeoutExpired:
        job.terminate()
        job.wait()
    else:
        _finish(job)
    columns = ("step", "seconds", "stage", "loss", "validation_exact", "tokens_per_second")
    validated = [row for row in plan.folder("small").metrics() if "validation_exact" in row]
    yield from ({name: row[name] for name in columns} for row in validated)
    if not plan.quick and not any(row["validation_exact"] >= 0.9 for row in validated):
        raise AssertionError("it did not learn: validation `exact` never reached 0.9")


def dplr(plan: Plan) -> Rows:
    """the diagonal-plus-rank-one rule against the float64 reference"""
    cases = [("triton", each, torch.float32, "diagonal", 1e-4) for each in DPLR_WIDTHS]
    cases += [("fla", each, torch.bfloat16, "gk", TOLERANCE) for each in ((64, 64), (48, 16))]
    wrong = 0
    for backend, each, dtype, gate, tolerance in cases[:: 5 if plan.quick else 1]:
        backend = "cpu" if plan.quick else backend
        errors = dplr_errors(backend, (2, 130, 2, *each), plan.device, dtype, gate)
        error, name = max((error, name) for name, error in errors.items())
        wrong += error > tolerance
        verdict = f"{'WRONG: ' if error > tolerance else ''}{error:.1e} in {name}"
        yield {"back end": backend, "widths": str(each), "largest relative error": verdict}
    if wrong:
        raise AssertionError(f"{wrong} cases are wrong")


def tuning(plan: Plan) -> Rows:
    """both layers again, with every kernel's fastest launch"""
    yield from _layer_beside_peer(plan, tuned=True)


SECTIONS: dict[str, Callable[[Plan], Rows]] = {
    section.__name__: section
    for section in (parity, main_job, published, speed, precision, small, dplr, tuning)
}
