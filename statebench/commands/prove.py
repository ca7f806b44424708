"""`statebench prove`: decide from a run's weights whether it is right at every length."""

from dataclasses import dataclass
from pathlib import Path

from statebench.analysis.proof import Undecided
from statebench.analysis.proof.certificate import certificate_text
from statebench.analysis.proof.search import Counterexample, find_error
from statebench.analysis.proof.verdict import prove
from statebench.commands.common import of_statebench, refuse_a_scratchpad, suffix_of
from statebench.config.composing import compose
from statebench.config.settings import Target
from statebench.runs.weights import Run, load_run
from statebench.runtime.cores import using_threads
from statebench.runtime.devices import choose_device
from statebench.runtime.errors import UserError
from statebench.runtime.files import make_writable_folder, write_outputs
from statebench.runtime.schema import Checked, Count, Natural, Text, from_data
from statebench.tasks import Vocabulary, build_problem
from statebench.tasks.swaps import Task

#: A longer program goes only to a file.
MOST_CHARACTERS = 2000
#: The suffix of a certificate that has been withdrawn.
VOID = ".void"


@dataclass(frozen=True)
class _Settings(Checked):
    run: str | None
    out: str | None
    search: Natural
    overwrite: bool
    device: Text
    threads: Count | None


def main(arguments: list[str]) -> int:
    settings = from_data(_Settings, compose("prove", arguments))
    if settings.run is None:
        raise UserError("run is missing: name a run's folder, as in run=runs/a")
    run = load_run(settings.run, choose_device(settings.device))
    refuse_a_scratchpad(run.config)
    targets, folder = Target.all_of(run.config), Path(settings.out or settings.run)
    if not any(isinstance(each.task, Task) for each in targets):
        raise UserError(f"this command is for StateBench, not for task={run.config.task.name}")
    make_writable_folder(folder)
    with using_threads(settings.threads):
        return max(_decide(run, each, folder, settings) for each in targets)


def _decide(run: Run, target: Target, folder: Path, settings: _Settings) -> int:
    model, vocabulary, config = run
    if config.mixture:
        print(f"\nlevel={target.level} task={target.task.name} format={target.format.name}")
    if not isinstance(target.task, Task):
        print("undecided: the proof covers only StateBench's programs")
        return 1
    problem = of_statebench(build_problem(target.task, target.level, target.format, vocabulary))
    suffix, overwrite = suffix_of(target, config), settings.overwrite or not settings.out
    file = folder / f"certificate{suffix}.json"
    try:
        proof = prove(model, problem)
    except Undecided as reason:
        if overwrite and file.exists():
            print(f"an earlier certificate no longer holds: {file.replace(file.with_suffix(VOID))}")
        elif file.exists():
            raise UserError(
                f"{file} does not hold for this run, because {reason}; choose another out, or "
                "set overwrite=true to withdraw it"
            ) from None
        if error := find_error(model, problem, settings.search):
            _show(error, vocabulary, folder / f"counterexample{suffix}.txt", overwrite)
            print(f"the proof fails because {reason}")
        else:
            print(f"undecided: {reason}\nno error was found in {settings.search:,} tokens")
        return 1
    write_outputs({file: certificate_text(run, target, proof)}, overwrite)
    print(
        f"proved: right on every program that the generator can draw for task={target.task.name} "
        f"at level={target.level}, in format={target.format.name}, of any length\nover "
        f"{proof.windows:,} windows, the right value leads by at least {proof.margin:.3g}, of "
        f"which float32 could take {proof.margin_allowance:.2g}\ncertificate: {file}"
    )
    return 0


def _show(error: Counterexample, vocabulary: Vocabulary, file: Path, overwrite: bool) -> None:
    example, prediction = error
    answers = zip(example.names, prediction.gold, prediction.predicted, strict=True)
    mistakes = [
        f"{name} is {gold}, but it says {given}" for name, gold, given in answers if gold != given
    ]
    program = vocabulary.decode(example.prompt)
    write_outputs({file: program + "\n"}, overwrite)
    print(f"wrong: on validation program {example.index} of length {example.length} and seed 0")
    if len(program) <= MOST_CHARACTERS:
        print(program)
    print(f"{'; '.join(mistakes)}\nprogram: {file}")
