"""Time the compiled generator against plain Python, and check that it scales linearly.

python benchmarks/generator.py
"""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from itertools import product
from random import Random

import torch

from statebench.config.composing import compose
from statebench.config.grids import run_config
from statebench.runs.weights import build_model
from statebench.runtime.schema import from_data
from statebench.runtime.world import World
from statebench.tasks import build_vocabulary, make_example, training_batch
from statebench.tasks.swaps import LEVELS, Format, SwapProblem, Task, reference
from statebench.training.ladder import Curriculum
from statebench.training.trainer import Trainer

RUNS = (
    *("task=small level=soluble", "task=small level=general", "task=group", "task=growing"),
    "task=small level=[aperiodic,general] format=[code,rooms]",
)
TASKS = ("small", "paper", "strict")
PROGRAMS, LENGTH = 64, 256
LONG_LENGTHS = (64_000, 640_000)
REPEATS = 7


def load_problem(task_name: str, level: str) -> SwapProblem:
    config = compose("export", [f"task={task_name}"])  # no filler, like the reference
    task = from_data(Task, config["task"])
    format = Format.from_mapping(config["format"])
    return SwapProblem(task, level, format, build_vocabulary(format, task))


def compiled_batch(problem: SwapProblem) -> None:
    training_batch(problem, seed=0, split="train", step=0, indices=range(PROGRAMS), length=LENGTH)


def plain_batch(problem: SwapProblem) -> None:
    """Less work than the compiled path does, since it keeps no labels."""
    task, format, rng = problem.task, problem.format, Random(0)
    for _ in range(PROGRAMS):
        source = reference.source_program(task, format, LENGTH, rng)
        program = reference.at_level(source, task, problem.level, rng)
        problem.vocabulary.encode(reference.write(program, format, task.values))


def best_seconds(work: Callable[[], object]) -> float:
    """Processor time, which other programs on the machine disturb less than the clock's."""
    work()  # compiles, or loads the cache
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def peak_bytes(work: Callable[[], object]) -> int:
    """Numba and NumPy both report their arrays to tracemalloc."""
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def report_speed() -> None:
    print(f"Generating and tokenising {PROGRAMS} programs of length {LENGTH}\n")
    print("| task | level | compiled, ms | plain Python, ms | ratio |\n|---|---|---|---|---|")
    for task in TASKS:
        for level in LEVELS:
            problem = load_problem(task, level)
            fast = best_seconds(partial(compiled_batch, problem))
            slow = best_seconds(partial(plain_batch, problem))
            print(f"| {task} | {level} | {fast * 1e3:.2f} | {slow * 1e3:.0f} | {slow / fast:.0f} |")


def report_share_of_a_step() -> None:
    print("\nMaking a batch, labels included, as a share of a step of gdn_neg at scale=tiny\n")
    print("| run | length | batch, ms | step, ms | share |\n|---|---|---|---|---|")
    for run, length in product(RUNS, (8, LENGTH)):
        config = run_config(["scale=tiny", *run.split(), f"train.lengths=[{length}]"])
        trainer = Trainer(config, build_model(config.model, config.problem().vocabulary), World())
        batch = best_seconds(partial(trainer.gradients.loader.load, 1, Curriculum()))
        step = best_seconds(trainer.step)
        print(f"| {run} | {length} | {batch * 1e3:.2f} | {step * 1e3:.1f} | {batch / step:.1%} |")


def report_scaling() -> None:
    print("\nOne example of task=small, with its options\n")
    print("| level | length | ms | ns per assignment | peak MB | bytes per assignment |")
    print("|---|---|---|---|---|---|")
    for level in ("soluble", "general"):
        problem = load_problem("small", level)
        for length in LONG_LENGTHS:
            work = partial(make_example, problem, seed=0, split="test", index=0, length=length)
            seconds, size = best_seconds(work), peak_bytes(work)
            print(
                f"| {level} | {length:,} | {seconds * 1e3:.1f} | {seconds / length * 1e9:.0f} "
                f"| {size / 1e6:.1f} | {size / length:.0f} |"
            )


if __name__ == "__main__":
    torch.set_num_threads(1)
    report_speed()
    report_share_of_a_step()
    report_scaling()
