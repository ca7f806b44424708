"""Compile, for an H100 and without one, every Triton kernel that our models and tests run.

It counts the variants that a cold start waits for, times the compiler, and reads the machine code
for a known fault. It fails on a fault, or on more than 20 variants for a model.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import torch
import triton
from gpu_shapes import (
    DPLR_MODELS,
    DPLR_WIDTHS,
    MODELS,
    UNUSUAL_HEADS,
    cases_at,
    cases_of,
    dplr_cases_of,
)
from no_gpu import pretend_h100
from timing import option_parser, print_table, start

from statebench.models.dplr.parity import draw_inputs, rule_on
from statebench.models.kernels.compare import results_of
from statebench.models.triton_parity import SIZE, Case, launch_all

MOST_VARIANTS = 20
#: Triton treats 1, multiples of 16 and other numbers apart, unless it is told not to.
SIZES = (SIZE, (1, 64), (16, 1), (7, 33))


@dataclass(frozen=True)
class Variant:
    name: str
    seconds: float
    binary: str


def reads_unwritten_register(listing: str) -> bool:
    """ptxas 12.8's fault: the address of a matrix comes from a register that nothing has set."""
    written: set[int] = set()
    for operation, operands in re.findall(r"\*/\s+(?:@\S+\s+)?(\S+) (.*);", listing):
        target, _, sources = re.sub(r"^U?P\w, ", "", operands).partition(",")
        read = set(map(int, re.findall(r"UR(\d+)", sources)))
        if operation.startswith("UIADD3") and read - written:
            return True
        if found := re.fullmatch(r"UR(\d+)", target):
            count = 4 if ".128" in operation else 2 if re.search(r"\.64|WIDE", operation) else 1
            written.update(range(int(found[1]), int(found[1]) + count))
    return False


def is_faulty(variant: Variant) -> bool:
    command = [triton.knobs.nvidia.nvdisasm.path, "--print-code", variant.binary]
    listing = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
    return reads_unwritten_register(listing)


def spilled_bytes(variant: Variant) -> int:
    command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", variant.binary]
    return int(re.findall(r"STACK:(\d+)", subprocess.check_output(command, text=True))[0])


def launch_layers(cases: list[Case]) -> None:
    from statebench.models.kernels.triton_launch import compiling_only

    with compiling_only():  # as a run starts
        for case in cases:
            launch_all(case, SIZE, "cpu")
    for case, size in product(cases, SIZES):
        launch_all(case, size, "cpu")


def launch_dplr(key_width: int, value_width: int) -> None:
    for size in SIZES:
        shape = (*size, 3, key_width, value_width)
        results_of(rule_on("triton"), draw_inputs(shape, "cpu", torch.float32))


def variants_of(launch: Callable[[], None]) -> list[Variant]:
    """Those that it launches, including any that an earlier call compiled."""
    from triton.compiler import CompiledKernel

    used: dict[str, Variant] = {}

    def note(kernel: CompiledKernel, *_: object) -> None:
        binary = kernel.metadata_group[f"{kernel.name}.cubin"]
        used[kernel.hash] = Variant(kernel.name, _seconds[kernel.hash], binary)

    CompiledKernel.launch_metadata = note
    launch()
    return list(used.values())


_seconds: dict[str, float] = {}


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--unpadded", action="store_true", help="heads of 48 x 16, with no remedy")
    options = parser.parse_args()
    start(options.threads)
    print(f"Triton {triton.__version__}\n")
    pretend_h100()
    triton.knobs.compilation.listener = lambda metadata, times, **_: _seconds.update(
        {metadata["hash"]: times.total / 1e6}
    )
    jobs = {name: cases_of(name) for name in MODELS[: 1 if options.quick else None]}
    jobs |= {name: dplr_cases_of(name) for name in DPLR_MODELS[: 1 if options.quick else None]}
    if options.unpadded:
        from statebench.models.delta_rule import fla

        fla.padded_value_width, jobs = lambda key_width, value_width: value_width, {}
    for shape in [(2, 48, 16)] if options.unpadded else () if options.quick else UNUSUAL_HEADS:
        jobs["heads of {1} x {2}".format(*shape)] = cases_at(*shape)
    launches = {name: partial(launch_layers, cases) for name, cases in jobs.items()}
    for widths in () if options.unpadded else DPLR_WIDTHS[: 1 if options.quick else None]:
        launches["our dplr kernel, {} x {}".format(*widths)] = partial(launch_dplr, *widths)
    rows: list[dict[str, object]] = []
    failed = []
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        for name, launch in launches.items():
            variants = variants_of(launch)
            faulty = [variant.name for variant in variants if is_faulty(variant)]
            # Otherwise the convolution has variants for the alignment of a sequence's start.
            is_aligned = all(case.channels % 16 == 0 for case in jobs.get(name, ()))
            if faulty or (is_aligned and len(variants) > MOST_VARIANTS):
                failed.append(name)
            rows.append(
                {
                    "for": name,
                    "variants": len(variants),
                    "seconds": f"{sum(variant.seconds for variant in variants):.0f}",
                    "slowest": f"{max(variant.seconds for variant in variants):.0f}",
                    "most bytes spilled": max(map(spilled_bytes, variants)),
                    "faulty": ", ".join(faulty) or "none",
                }
            )
    print_table(rows)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
