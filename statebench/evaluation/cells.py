"""What is to be scored. A cell is one set of programs: a level, task, format, filler and length."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from statebench.errors import UserError
from statebench.evaluation.scorer import Examples
from statebench.evaluation.store import Generator
from statebench.schema import to_data
from statebench.settings import EvalConfig, RunConfig, Target
from statebench.tasks import Example, Problem, Task, TaskError, Vocabulary, make_example


@dataclass(frozen=True)
class Cell:
    level: str
    task: str
    format: str
    length: int
    filler_share: float
    variant: tuple[str, ...]
    samples: int
    #: The typical size of one program.
    tokens: int
    examples: Examples
    #: Whatever else decides which programs these are.
    source: dict[str, Any]
    #: What generated them, if anything did.
    generator: Generator | None = None
    #: The file that they come from, if any, and the variant that earlier releases gave them.
    origin: str | None = None
    former_variant: tuple[str, ...] | None = None


def generated_cells(
    config: RunConfig, vocabulary: Vocabulary, target: Target, settings: EvalConfig
) -> list[Cell]:
    """The cells that `settings` ask for. This raises if the model cannot read one of them."""
    variant = [*target_variant(config, target), *precision_variant(settings)]
    return target_cells(vocabulary, target, settings, variant)


def target_cells(
    vocabulary: Vocabulary, target: Target, settings: EvalConfig, variant: Sequence[str]
) -> list[Cell]:
    """`variant` gains the settings that pick the programs."""
    variant = list(variant)
    if settings.seed != 0:
        variant.append(f"eval.seed={settings.seed}")
    if settings.split != "test":
        variant.append(f"eval.split={settings.split}")

    cells = []
    for share in dict.fromkeys(settings.filler_shares):
        problem = Problem(
            _test_task(target, settings, share), target.level, target.format, vocabulary
        )
        for length in settings.lengths:
            try:
                tokens = problem.tokens_per_program(length)
            except TaskError as error:
                raise UserError(f"eval.lengths: {error}") from None
            source = {"task": problem.task, "format": target.format}
            # Without defaults, so that a new field leaves stored cells their keys.
            stream = {"seed": settings.seed, "split": settings.split}
            source = to_data(source | stream, defaults=False)
            cells.append(
                Cell(
                    level=target.level,
                    task=target.task.name,
                    format=target.format.name,
                    length=length,
                    filler_share=share,
                    variant=(*variant, *filler_variant(share, settings.filler_difficulty)),
                    samples=settings.samples_at(length),
                    tokens=tokens,
                    examples=partial(generate, problem, settings.seed, settings.split, length),
                    source=source,
                    generator=Generator(problem.task, settings.seed, settings.split),
                )
            )
    return cells


def generate(
    problem: Problem, seed: int, split: str, length: int, indices: range
) -> Iterator[Example]:
    for index in indices:
        yield make_example(problem, seed=seed, split=split, index=index, length=length)


def target_variant(config: RunConfig, target: Target | None) -> list[str]:
    """The run's variant, in which `task.*` and `format.*` always describe the test.

    Where training used another task or format, that one is spelled `train_task`, `train_format`.
    A task's filler is only ever for training.
    """
    variant = [f"train_{e}" if e.startswith("task.filler") else e for e in config.variant]
    for key in ("task", "format"):
        trained = getattr(config, key)
        if target is None or getattr(target, key) != trained:
            variant = [f"train_{edit}" if edit.startswith(f"{key}.") else edit for edit in variant]
            variant.append(f"train_{key}={trained.name}")
            if target is not None:
                edits = (edit for edit in target.edits if not edit.startswith("task.filler"))
                variant += [edit for edit in edits if edit.startswith(f"{key}.")]
    return variant


def precision_variant(settings: EvalConfig) -> tuple[str, ...]:
    return (f"eval.precision={settings.precision}",) if settings.precision else ()


def filler_variant(share: float, difficulty: str) -> tuple[str, ...]:
    return (f"filler={share:g}:{difficulty}",) if share else ()


def _test_task(target: Target, settings: EvalConfig, share: float) -> Task:
    """A task's own filler is for training. Tests take theirs from the `eval` settings."""
    try:
        return dataclasses.replace(
            target.task, filler_shares=(share,), filler_difficulty=settings.filler_difficulty
        )
    except TaskError as error:
        raise UserError(str(error).replace("task.filler", "eval.filler")) from None
