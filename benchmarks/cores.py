"""Whole commands on one core, on all, and beside a busy process; and another checkout's.

Each figure is the median over rounds in which the contenders take turns. It needs an idle machine.
To compare with an earlier version:

    git worktree add ../earlier COMMIT && python benchmarks/cores.py --against ../earlier
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from timing import option_parser, print_table, start

HERE = Path(__file__).parents[1]
#: The default run's model and batch on the whole task, in keys that every version has.
RUN = (
    *("model=gdn_neg", "scale=laptop", "task=paper", "level=general", "device=cpu"),
    *("model.width=64", "model.layers=2", "model.feed_forward=32", "train.supervision=all"),
    *("train.batch=4800", "train.batch_unit=tokens", "train.schedule=mixed", "train.stages=[]"),
    *("train.lengths=[256]", "train.validation_samples=0", "train.evaluate=false"),
    *("train.check_mixers=false", "train.log_every=1", "plot.slices=false"),
)
SWEEP = ("model=gdn_neg,gdn_pos,kda_neg,hybrid_neg,lstm", "level=aperiodic,general")
UNTIMED_STEPS = 5


def call(checkout: Path, *arguments: str) -> float:
    """The seconds that a command takes."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "statebench", *arguments]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    subprocess.run(command, cwd=checkout, env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def step_seconds(checkout: Path, steps: int, threads: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        keys = (f"train.steps={UNTIMED_STEPS + steps}", f"threads={threads}", f"run_dir={folder}")
        # A drill's steps have fewer tokens, and earlier versions have none.
        has_drill = "drill:" in (checkout / "configs" / "train.yaml").read_text()
        call(checkout, "train", *RUN, *keys, *["train.drill=0"] * has_drill)
        rows = list(map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines()))
    return float(rows[-1]["seconds"] - rows[UNTIMED_STEPS - 1]["seconds"]) / steps


def beside_a_busy_process(measure: Callable[[], float]) -> float:
    with _spinning():
        return measure()


@contextmanager
def _spinning() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def evaluation_seconds(checkout: Path, lengths: str, threads: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        call(checkout, "train", *RUN, "train.steps=1", f"run_dir={folder}")
        keys = (f"eval.lengths={lengths}", "plot.slices=false", "device=cpu", f"threads={threads}")
        return call(checkout, "eval", f"run={folder}", *keys)


def planning_seconds(checkout: Path, seeds: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        keys = ("train.lr=1e-3,3e-3", f"seed=range(0,{seeds})", "train.check_mixers=false")
        return call(checkout, "sweep", *SWEEP, *keys, "dry_run=true", f"out={folder}/sweep")


def report(work: str, contenders: Mapping[str, Callable[[], float]], rounds: int) -> None:
    taken = [{name: measure() for name, measure in contenders.items()} for _ in range(rounds)]
    print_table(
        [
            {
                work: name,
                "seconds": f"{statistics.median(each[name] for each in taken):.3g}",
                "each round": " ".join(f"{each[name]:.3g}" for each in taken),
            }
            for name in contenders
        ]
    )


def main() -> None:
    parser = option_parser(__doc__)
    parser.add_argument("--against", type=Path, help="another checkout")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=("step", "evaluation", "planning"))
    options = parser.parse_args()
    start(cores := options.threads)
    checkouts = {"this": HERE} | ({"other": options.against.resolve()} if options.against else {})
    steps, rounds, seeds = (2, 1, 1) if options.quick else (60, options.rounds, 5)
    lengths = "[8]" if options.quick else "[8,16,32,64,128,256,512,1024,2048,4096,8192,16384,64000]"

    training: dict[str, Callable[[], float]] = {
        f"{name}, threads={threads}": partial(step_seconds, checkout, steps, threads)
        for name, checkout in checkouts.items()
        for threads in (1, cores)
    }
    for name in [name for name in training if name.startswith("this")]:
        training[f"{name}, one core held"] = partial(beside_a_busy_process, training[name])
    sections: dict[str, Mapping[str, Callable[[], float]]] = {
        "step": training,
        "evaluation": {
            name: partial(evaluation_seconds, each, lengths, cores)
            for name, each in checkouts.items()
        },
        "planning": {
            name: partial(planning_seconds, each, seeds) for name, each in checkouts.items()
        },
    }
    for work in [options.only] if options.only else sections:
        report(work, sections[work], rounds)


if __name__ == "__main__":
    main()
