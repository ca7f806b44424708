"""What is to be scored. A cell is one set of programs: a level, task, format, filler and length."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from statebench.config.settings import EvalConfig, RunConfig, Target
from statebench.evaluation.store import Generator
from statebench.runs._sources import code_behind
from statebench.runtime.errors import UserError
from statebench.runtime.schema import to_data
from statebench.tasks import Example, Problem, TaskError, Vocabulary, make_example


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
    #: Those with the given indices, in the form that the answerer reads.
    examples: Callable[[range], Iterable[Any]]
    #: Whatever else decides which programs these are.
    source: dict[str, Any]
    #: What generated them, if anything did.
    generator: Generator | None = None
    #: The file that they come from, if any, and the variant that earlier releases gave them.
    origin: str | None = None
    former_variant: tuple[str, ...] | None = None
    #: How a trained run is to compute it; by default as in its own config.
    settings: EvalConfig | None = None
    #: Why it has no programs, if it has none.
    gap: str | None = None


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
        try:  # a task's own filler is for training
            task = target.task.with_filler(share, settings.filler_difficulty)
        except TaskError as error:
            raise UserError(str(error)) from None
        problem = Problem(task, target.level, target.format, vocabulary)
        stream = {"seed": settings.seed, "split": settings.split}
        # Without defaults, so that a new field leaves stored cells their keys.
        source = to_data({"task": task, "format": target.format, **stream}, defaults=False)
        source |= {"code": code} if (code := code_behind([task.target])) else {}
        for length in settings.lengths:
            try:
                tokens = problem.tokens_per_program(length)
            except TaskError as error:
                raise UserError(f"eval.lengths: {error}") from None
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
                    generator=Generator(task, settings.seed, settings.split),
                    settings=settings,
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
    for key in ("task", "format") if config.task.levels else ("task",):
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
