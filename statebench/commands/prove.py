"""`statebench prove`: decide from a run's weights whether it is right at every length."""

from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten

from statebench.analysis._proof import Undecided
from statebench.analysis._proof.certificate import write_certificate
from statebench.analysis._proof.search import Counterexample, find_error
from statebench.analysis._proof.verdict import prove
from statebench.commands._shared import of_statebench, suffix_of
from statebench.config.composing import compose
from statebench.config.settings import Target
from statebench.runs.weights import Run, load_run
from statebench.runtime.errors import UserError
from statebench.runtime.files import make_writable_folder
from statebench.runtime.schema import Checked, Natural, from_data
from statebench.tasks import Problem, Vocabulary
from statebench.tasks.swaps import Task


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
    try:
        proof = prove(model, problem)
    except Undecided as reason:
        if error := find_error(model, problem, search):
            print(f"{_described(error, vocabulary)}\nthe proof fails because {reason}")
        else:
            print(f"undecided: {reason}\nno error was found in {search:,} tokens")
        return 1
    file = folder / f"certificate{suffix_of(target, config)}.json"
    make_writable_folder(file.parent)
    write_certificate(file, run, target, proof)
    print(
        f"proved: right on every program of task={target.task.name} at level={target.level}, in "
        f"format={target.format.name}, of any length\nover {proof.windows:,} windows, the right "
        f"value leads by at least {proof.margin:.3g}; rounding is allowed "
        f"{proof.margin_allowance:.2g}\ncertificate: {file}"
    )
    return 0


def _described(error: Counterexample, vocabulary: Vocabulary) -> str:
    example, prediction = error
    answers = zip(example.names, prediction.gold, prediction.predicted, strict=True)
    mistakes = [
        f"{name} is {gold}, but it says {given}" for name, gold, given in answers if gold != given
    ]
    return (
        f"wrong: on validation program {example.index} of length {example.length} and seed 0\n"
        f"{shorten(vocabulary.decode(example.prompt), 2000)}\n{'; '.join(mistakes)}"
    )
