"""`statebench prove`: decide from a run's weights whether it is right at every length."""

from dataclasses import dataclass
from pathlib import Path

from statebench.analysis._proof import Undecided
from statebench.analysis._proof.certificate import write_certificate
from statebench.analysis._proof.search import Counterexample, find_error
from statebench.analysis._proof.verdict import prove
from statebench.commands._shared import of_statebench, suffix_of
from statebench.config.composing import compose
from statebench.config.settings import Target
from statebench.runs.weights import Run, load_run
from statebench.runtime.errors import UserError
from statebench.runtime.files import make_writable_folder, write_atomically
from statebench.runtime.schema import Checked, Natural, from_data
from statebench.tasks import Problem, Vocabulary
from statebench.tasks.swaps import Task

#: A longer program goes only to a file.
MOST_CHARACTERS = 2000


@dataclass(frozen=True)
class _Settings(Checked):
    run: str | None
    out: str | None
    search: Natural


def main(arguments: list[str]) -> int:
    settings = from_data(_Settings, compose("prove", arguments))
    if settings.run is None:
        raise UserError("run is missing: name a run's folder, as in run=runs/a")
    run, folder = load_run(settings.run), Path(settings.out or settings.run)
    targets = Target.all_of(run.config)
    provable = [each for each in targets if isinstance(each.task, Task)] or targets
    return max(_decide(run, each, folder, settings.search) for each in provable)


def _decide(run: Run, target: Target, folder: Path, search: int) -> int:
    model, vocabulary, config = run
    problem = of_statebench(Problem(target.task, target.level, target.format, vocabulary))
    if config.mixture:
        print(f"\nlevel={target.level} task={target.task.name} format={target.format.name}")
    suffix = suffix_of(target, config)
    file = folder / f"certificate{suffix}.json"
    make_writable_folder(folder)
    try:
        proof = prove(model, problem)
    except Undecided as reason:
        if error := find_error(model, problem, search):
            _show(error, vocabulary, folder / f"counterexample{suffix}.txt")
            print(f"the proof fails because {reason}")
        else:
            print(f"undecided: {reason}\nno error was found in {search:,} tokens")
        if file.exists():
            print(f"{file} is from an earlier proof, and this one does not confirm it")
        return 1
    write_certificate(file, run, target, proof)
    print(
        f"proved: right on every program of task={target.task.name} at level={target.level}, in "
        f"format={target.format.name}, of any length\nover {proof.windows:,} windows, the right "
        f"value leads by at least {proof.margin:.3g}, of which float32 could take "
        f"{proof.margin_allowance:.2g}\ncertificate: {file}"
    )
    return 0


def _show(error: Counterexample, vocabulary: Vocabulary, file: Path) -> None:
    example, prediction = error
    answers = zip(example.names, prediction.gold, prediction.predicted, strict=True)
    mistakes = [
        f"{name} is {gold}, but it says {given}" for name, gold, given in answers if gold != given
    ]
    program = vocabulary.decode(example.prompt)
    write_atomically(file, program + "\n")
    print(f"wrong: on validation program {example.index} of length {example.length} and seed 0")
    if len(program) <= MOST_CHARACTERS:
        print(program)
    print(f"{'; '.join(mistakes)}\nprogram: {file}")
