"""Trusting the Triton kernels only after they have matched the reference on this GPU.

Some Triton releases miscompiled the backward pass on H100 and H200: the outputs were right and the
gradients wrong, which a loss curve does not show. A wrong kernel can also poison its process's
CUDA context, so the comparison runs in a process of its own. That fills Triton's cache, and a pass
is stored there too, so that other runs and ranks neither compile nor compare again.
"""

import json
import logging
import os
import subprocess
import sys
import threading
import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import torch

from statebench.models.backbone import Backbone
from statebench.models.delta_mixer import DeltaMixer
from statebench.models.dplr_mixer import DplrMixer
from statebench.models.mixer import Mixer
from statebench.models.rule_mixer import RuleMixer
from statebench.models.triton_parity import Case
from statebench.runtime.errors import UserError
from statebench.runtime.files import done_once, write_atomically
from statebench.runtime.schema import digest
from statebench.runtime.world import World

log = logging.getLogger(__name__)

#: The largest relative error allowed. It covers rounding in bf16, or in TF32 matrix products.
TOLERANCE = 0.03
#: A kernel that hangs is wrong too.
PATIENCE_SECONDS = 3600
#: The modules that decide what is launched.
LAUNCHERS = (
    "delta_rule/fla.py",
    *("dplr/fla.py", "dplr/triton.py", "triton_parity.py"),
    *("kernels/triton_launch.py", "kernels/triton_ops.py"),
)
_ONE_AT_A_TIME = threading.Lock()


class KernelFault(Exception):
    pass


def check_kernels(
    model: Backbone,
    world: World,
    *,
    bf16: bool,
    gradients: bool = True,
    tune_on: tuple[int, int] | None = None,
) -> None:
    """Move the layers that would run on `fla` to `chunked` if it fails on any process.

    A layer that asked for `fla` by name is not moved: that is an error. `tune_on` is the batch and
    time on which to look for each training kernel's fastest launch.
    """
    uses = _uses(bf16, gradients)
    _check_dplr(model, world, uses, tune_on)
    layers = [m for m in model.mixers if isinstance(m, DeltaMixer) and m.uses_triton(world.device)]
    if not (faults := _faults(cases_for(layers, bf16=bf16, gradients=gradients), world, tune_on)):
        return
    if any(layer.backend == "fla" for layer in layers):
        raise UserError(
            f"backend=fla was asked for, but its kernels are wrong on this GPU: {faults}. "
            "Choose backend=auto or chunked, or try a newer Triton"
        )
    _move(layers, "chunked", faults)


def _check_dplr(
    model: Backbone, world: World, uses: list[dict[str, bool]], tune_on: tuple[int, int] | None
) -> None:
    """From the library's kernels such layers move to ours, which are then checked in turn."""
    layers = [m for m in model.mixers if isinstance(m, DplrMixer)]
    layers = [m for m in layers if m.backend_name(world.device) in ("fla", "triton")]
    x = torch.ones(1, 2, model.config.width, device=world.device)
    cases = (case for use in uses for m in layers for case in Case.of_dplr(m, x, **use))
    if not (faults := _faults(list(dict.fromkeys(cases)), world, tune_on)):
        return
    if any(layer.backend != "auto" for layer in layers):
        raise UserError(
            f"the kernels of `dplr_delta_rule` are wrong on this GPU: {faults}. "
            "Choose another backend, such as the slow `reference`, or try a newer Triton"
        )
    _move(layers, "triton", faults)
    _check_dplr(model, world, uses, tune_on)


def _faults(cases: list[Case], world: World, tune_on: tuple[int, int] | None = None) -> str:
    """What is wrong on any process; empty if nothing is."""
    if not cases:
        return ""
    _pin_tools()

    def fault_of(case: Case) -> str | None:
        if tune_on and case.gradients and case.dplr != "triton":  # which has one launch
            try:
                _adopt(certify(case, world, tune_on))
                return None
            except KernelFault as fault:
                log.warning("the tuned kernels are not used: %s", fault)
        try:
            _adopt(certify(case, world))
        except KernelFault as fault:
            return f"with {case}, {fault}"
        return None

    with ThreadPoolExecutor() as pool:
        verdicts = pool.map(fault_of, cases)
        _adopt({"launches": {}})  # the library takes seconds to import, so do that meanwhile
        ours = list(verdicts)
    faults = sorted({fault for theirs in world.gather(ours) for fault in theirs if fault})
    if faults:
        world.raise_if_stopped()  # the signal may have ended the comparison
    return "; ".join(faults)


def _move(layers: Iterable[RuleMixer], backend: str, faults: str) -> None:
    log.warning(
        "%s\nTHE TRITON KERNELS DISAGREE WITH THE REFERENCE: %s.\nUsing the slower "
        "`%s` back end instead. A newer Triton may mend this.\n%s",
        *("!" * 80, faults, backend, "!" * 80),
    )
    for layer in layers:
        layer.backend = backend


def _uses(bf16: bool, gradients: bool) -> list[dict[str, bool]]:
    """Training, if there are `gradients`, and then evaluation, which is always in fp32."""
    first = {"bf16": bf16, "gradients": gradients}
    return [first, {"bf16": False, "gradients": False}] if gradients else [first]


def cases_for(mixers: Iterable[Mixer], *, bf16: bool, gradients: bool) -> list[Case]:
    layers = [mixer for mixer in mixers if isinstance(mixer, DeltaMixer)]
    cases = (Case.of(layer, **use) for use in _uses(bf16, gradients) for layer in layers)
    return list(dict.fromkeys(cases))


def certify(case: Case, world: World, tune_on: tuple[int, int] | None = None) -> dict[str, Any]:
    """The `errors` and the `launches` of a case that has passed, now or before."""
    from triton import knobs

    request = {"case": asdict(case), "tune_on": tune_on}
    path = Path(knobs.cache.dir, "statebench", f"{digest([request, _platform(world.device)])}.json")

    failure = path.with_suffix(".failed")
    known = _text_of(failure)

    def compare() -> str:
        if (latest := _text_of(failure)) != known:  # in the process that this one waited for
            raise KernelFault(latest.partition(" ")[2])
        log.info(f"compiling{', tuning' if tune_on else ''} and checking the kernels for {case}")
        try:
            return json.dumps(measure(case, world.device, tune_on))
        except KernelFault as fault:
            if not world.stop.signal_number:
                write_atomically(failure, f"{uuid.uuid4()} {fault}")
            raise

    def give_up_if_stopped() -> None:
        if world.stop.signal_number:
            raise KernelFault("the wait was interrupted")

    report: dict[str, Any] = json.loads(
        done_once(path, compare, f"compiles the kernels for {case}", give_up_if_stopped)
    )
    return report


def measure(
    case: Case, device: torch.device, tune_on: tuple[int, int] | None = None
) -> dict[str, Any]:
    """The same, found anew."""
    report = _in_new_process({"case": asdict(case), "tune_on": tune_on, "device": str(device)})
    errors = report["errors"].items()
    if wrong := [f"{name} is off by {e:.2g}" for name, e in errors if not e <= TOLERANCE]:
        raise KernelFault(", ".join(wrong))
    return report


def _text_of(path: Path) -> str:
    return path.read_text() if path.exists() else ""


def _pin_tools() -> None:
    """torch.compile points Triton at a cache and a compiler of its own, unless these are set."""
    import triton

    bundled = Path(triton.__file__).parent / "backends" / "nvidia"
    os.environ.setdefault("TRITON_CACHE_DIR", triton.knobs.cache.dir)
    os.environ.setdefault("TRITON_PTXAS_PATH", str(bundled / "bin" / "ptxas"))
    os.environ.setdefault("TRITON_LIBDEVICE_PATH", str(bundled / "lib" / "libdevice.10.bc"))


def _adopt(report: dict[str, Any]) -> None:
    """Launch here exactly what was checked there."""
    from statebench.models.kernels import triton_launch

    triton_launch.chosen.update(report["launches"])


def _platform(device: torch.device) -> list[object]:
    """Whatever could make a kernel that passed fail."""
    sources = resources.files("statebench.models")
    return [
        torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        [metadata.version(package) for package in ("torch", "triton", "fla-core")],
        sorted(item for item in os.environ.items() if item[0].startswith(("TRITON_", "FLA_"))),
        [sources.joinpath(name).read_text() for name in LAUNCHERS],
    ]


def _in_new_process(request: dict[str, Any]) -> dict[str, Any]:
    command = [sys.executable, "-m", "statebench.runs.kernel_worker", json.dumps(request)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, env=environment, timeout=PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise KernelFault(f"they did not finish in {PATIENCE_SECONDS} s") from None
    if "busy or unavailable" in done.stderr:  # the GPU admits one process at a time
        from statebench.runs.kernel_worker import compared

        try:
            with _ONE_AT_A_TIME:
                return compared(**request)
        except Exception as error:  # Triton's compiler raises many kinds
            raise KernelFault(f"they failed to run ({type(error).__name__}: {error})") from None
    if done.returncode:
        # The process ends on one line that names an exception, unless a signal killed it.
        cause = (
            done.stderr.splitlines()[-1] if done.returncode == 1 else f"signal {-done.returncode}"
        )
        raise KernelFault(f"they failed to run ({cause})")
    report: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return report
