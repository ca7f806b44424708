"""The checklist of everything that needs a GPU, most valuable first.

Each section runs in a process of its own, for at most eight minutes, and writes its rows as it
finds them to OUT/SECTION.json. With no section named, those run that have no finished result there.

With --quick it runs on the CPU at toy sizes. That checks this script, and says nothing about a GPU.
"""

import json
import multiprocessing
import os
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import torch
from gpu_sections import SECTIONS, Plan
from timing import option_parser, print_table, start

from statebench.runtime.files import write_atomically

RESULTS = Path(__file__).parents[1] / "results" / "gpu"
SECTION_SECONDS, ALL_SECONDS = 470, 1800


def record(name: str, plan: Plan, path: Path) -> None:
    os.setsid()  # so that its own children can be stopped with it
    torch.set_num_threads(plan.threads)
    started = time.perf_counter()
    result: dict[str, Any] = {"status": "unfinished", **_platform(plan), "rows": []}

    def save() -> None:
        result["seconds"] = round(time.perf_counter() - started)
        write_atomically(path, json.dumps(result, indent=1) + "\n")

    save()
    try:
        for row in SECTIONS[name](plan):
            result["rows"].append(row)
            save()
        result["status"] = "ok"
    except Exception as error:  # time on a GPU is scarce, so keep what was found
        traceback.print_exc()
        result["status"] = f"failed: {type(error).__name__}: {error}"
    save()


def _platform(plan: Plan) -> dict[str, str]:
    versions = {package.name: package.version for package in metadata.distributions()}
    return {
        "card": "none" if plan.quick else torch.cuda.get_device_name(plan.device),
        "cuda": str(torch.version.cuda),
        **{name: versions.get(name, "none") for name in ("torch", "triton", "fla-core")},
    }


def run_section(name: str, plan: Plan, path: Path, deadline: float) -> bool:
    if (seconds := min(SECTION_SECONDS, deadline - time.monotonic())) < 30:
        print(f"## {name}: no time is left; repeat the command\n")
        return False
    print(f"## {name}: {SECTIONS[name].__doc__}\n", flush=True)
    path.unlink(missing_ok=True)
    process = multiprocessing.get_context("spawn").Process(target=record, args=(name, plan, path))
    process.start()
    assert process.pid is not None
    try:
        process.join(seconds)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    result = _stored(path)
    for columns in dict.fromkeys(map(tuple, result["rows"])):
        print_table([row for row in result["rows"] if tuple(row) == columns])
    print(f"{result['status']}, after {result['seconds']} s\n", flush=True)
    return bool(result["status"] == "ok")


def _stored(path: Path) -> Any:
    missing = {"status": "not started", "seconds": 0, "rows": []}
    return json.loads(path.read_text()) if path.exists() else missing


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--out", type=Path, help="default: results/gpu, or nowhere with --quick")
    parser.add_argument("--peak", type=float, default=989, help="the card's dense bf16 TFLOP/s")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"unknown section {', '.join(unknown)}; choose from {', '.join(SECTIONS)}")
    if not (options.quick or torch.cuda.is_available()):
        sys.exit("PyTorch sees no GPU. Add --quick to check this script on the CPU.")
    start(options.threads)
    with tempfile.TemporaryDirectory() as scratch:
        out = options.out or (Path(scratch) if options.quick else RESULTS)
        out.mkdir(parents=True, exist_ok=True)
        plan = Plan(options.quick, Path(scratch), options.threads, options.peak)
        paths = {name: out / f"{name}.json" for name in SECTIONS}
        names = options.sections or [n for n in SECTIONS if _stored(paths[n])["status"] != "ok"]
        deadline = time.monotonic() + ALL_SECONDS
        failed = [name for name in names if not run_section(name, plan, paths[name], deadline)]
    if not names:
        print(f"Every section has a result in {out}. Name a section to run it again.")
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
