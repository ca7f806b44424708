"""What the benchmarks share: their options, interleaved timing and Markdown tables."""

import argparse
import platform
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from statebench.models.kernels.compare import relative_error
from statebench.runtime.allocator import keep_freed_memory


def option_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check the script")
    parser.add_argument("--threads", type=_positive, default=torch.get_num_threads())
    return parser


def start(threads: int) -> None:
    """Set the threads for every contender, and say what they run on."""
    keep_freed_memory()  # as every command does
    torch.set_num_threads(threads)
    print(f"{_processor()}, threads: {threads}, torch {torch.__version__}\n", flush=True)


def median_seconds(
    contenders: Mapping[str, Callable[[], object]],
    rounds: int,
    warm_up: int = 1,
    pause: float = 0,
    untimed_calls: int = 0,
) -> dict[str, float]:
    """Each contender's wall time. They take turns, so that a busy machine slows them all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(warm_up + rounds):
        for name, contender in contenders.items():
            time.sleep(pause)
            for _ in range(untimed_calls):
                contender()
            started = _now()
            contender()
            seconds[name].append(_now() - started)
    return {name: statistics.median(times[warm_up:]) for name, times in seconds.items()}


def require_equal(
    what: str, actual: Sequence[Tensor], expected: Sequence[Tensor], tolerance: float = 1e-4
) -> float:
    """The largest relative error. Comparing the speed of different results would mean nothing."""
    error = max(relative_error(*pair) for pair in zip(actual, expected, strict=True))
    if error > tolerance:
        raise AssertionError(f"{what} differ by {error:.1e}, more than {tolerance:.0e}")
    return error


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(map(str, row.values())) for row in rows)]
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n", end="\n\n", flush=True)


def _now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a positive integer, not {text!r}")
    return int(text)


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    for line in details.read_text().splitlines() if details.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()
