"""What is to be scored. A cell is one set of programs: a level, task, format, filler and length."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

from statebench.config.settings import EvalConfig, RunConfig, Target
from statebench.evaluation.store import Generator
from statebench.runs.source_hash import code_behind
from statebench.runtime.errors import UserError
from statebench.runtime.schema import differences, to_data
from statebench.tasks import (
    Example,
    Family,
    Problem,
    TaskError,
    Vocabulary,
    build_problem,
    make_example,
)
from statebench.tasks.scratchpad import with_blanks

#: The keys that `eval.live` replaces.
SET_BY_LIVE = ("task.live", "task.growth")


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
    #: The file that they come from, if any.
    origin: str | None = None
    #: How a trained run is to compute it; by default as in its own config.
    settings: EvalConfig | None = None
    #: Why it has no programs, if it has none.
    gap: str | None = None
    #: For a trained run: its loops, and the step of the kept weights. None takes its own.
    loops: int | None = None
    step: int | None = None


def generated_cells(
    config: RunConfig, vocabulary: Vocabulary, target: Target, settings: EvalConfig
) -> list[Cell]:
    """The cells that `settings` ask for. This raises if the model cannot read one of them."""
    variant = [*target_variant(config, target), *precision_variant(settings)]
    cells = target_cells(vocabulary, target, settings, variant, config.train.pad_every)
    return for_each_model(cells, config, settings)


def for_each_model(cells: Iterable[Cell], config: RunConfig, settings: EvalConfig) -> list[Cell]:
    """`cells` for the final weights and any kept ones, and for each number of loops."""
    if settings.loops and config.model.loops == 1:
        raise UserError(
            f"eval.loops needs a run with model.loops above 1, and this {config.model.name} has 1"
        )
    steps = [None, *(config.train.kept_steps if settings.kept else ())]
    varied = []
    for step, loops, cell in product(steps, dict.fromkeys(settings.loops or [None]), cells):
        said = [f"{key}={x}" for key, x in (("eval.loops", loops), ("step", step)) if x]
        variant = (*cell.variant, *said)
        varied.append(dataclasses.replace(cell, variant=variant, loops=loops, step=step))
    return varied


def cells_for(
    config: RunConfig, vocabulary: Vocabulary, targets: Sequence[Target], settings: EvalConfig
) -> list[Cell]:
    """For each of `targets`. `eval.live` applies to those that have the dial, if any has."""
    has_dial = [bool(settings.live and t.task.with_live(settings.live[0])) for t in targets]
    without = dataclasses.replace(settings, live=None) if any(has_dial) else settings

    def fitted(asked: EvalConfig, target: Target) -> EvalConfig:
        """A length that only some of the tasks have is for those."""
        is_had = asked.within(each.task for each in targets) == asked
        return asked.within([target.task]) if is_had else asked

    return [
        cell
        for target, has in zip(targets, has_dial, strict=True)
        for cell in generated_cells(
            config, vocabulary, target, fitted(settings if has else without, target)
        )
    ]


def target_cells(
    vocabulary: Vocabulary,
    target: Target,
    settings: EvalConfig,
    variant: Sequence[str],
    pad_every: int = 0,
) -> list[Cell]:
    """`variant` gains the settings that pick the programs."""
    variant = [
        f"train_{edit}" if settings.live and edit.partition("=")[0] in SET_BY_LIVE else edit
        for edit in variant
    ]
    if settings.seed != 0:
        variant.append(f"eval.seed={settings.seed}")
    if settings.split != "test":
        variant.append(f"eval.split={settings.split}")

    cells = []
    for task, share, dials in _tested_tasks(target.task, settings):
        problem = build_problem(task, target.level, target.format, vocabulary)
        if pad_every and not (problem.has_dense_labels and problem.registers):
            raise UserError(
                f"this run writes a scratchpad, and task={task.name} has no state for one"
            )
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
                    variant=(*variant, *dials),
                    samples=settings.samples_at(length),
                    tokens=tokens,
                    examples=examples_of(problem, pad_every, settings.seed, settings.split, length),
                    source=source,
                    generator=Generator(task, settings.seed, settings.split),
                    settings=settings,
                )
            )
    return cells


def _tested_tasks(
    trained: Family, settings: EvalConfig
) -> Iterator[tuple[Family, float, tuple[str, ...]]]:
    """Each with its share of filler, and what its variant says of it."""
    for share in dict.fromkeys(settings.filler_shares):
        dials = filler_variant(share, settings.filler_difficulty)
        try:  # a task's own filler is for training
            task = trained.with_filler(share, settings.filler_difficulty)
            by_live = {count: task.with_live(count) for count in settings.live or ()}
        except TaskError as error:
            raise UserError(str(error)) from None
        if not by_live:
            yield task, share, dials
        for count, sized in by_live.items():
            if sized is None:
                raise UserError(f"eval.live is for task=growing, and not for task={task.name}")
            yield sized, share, (*dials, f"live={count}")


def examples_of(
    problem: Problem, pad_every: int, seed: int, split: str, length: int
) -> Callable[[range], Iterator[Example]]:
    if pad_every:
        return partial(with_blanks, problem, pad_every, seed, split, length)
    return partial(generate, problem, seed, split, length)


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
    parts = config.trained_parts
    untrained = {e for p in config.parts for e in p.edits} - {e for p in parts for e in p.edits}
    variant = [edit for edit in config.variant if edit not in untrained]
    variant = [f"train_{edit}" if edit.startswith("task.filler") else edit for edit in variant]
    worded = [part for part in parts if "format" in part.task.choices()]
    for key, among in (("task", parts), ("format", worded)):
        trained = [getattr(part, key) for part in among]
        is_idle = key == "format" and target and "format" not in target.task.choices()
        own = next((p for p in among if target and getattr(p, key) == getattr(target, key)), None)
        # What is an edit to one part of a mixture may be what another's file says already.
        holds = [*own.edits, *differences({key: to_data(getattr(own, key))}, {})] if own else []
        variant = [
            f"train_{edit}" if edit.startswith(f"{key}.") and edit not in holds else edit
            for edit in variant
        ]
        if trained and not own and not is_idle:
            variant.append(f"train_{key}={'+'.join(dict.fromkeys(each.name for each in trained))}")
            if target is not None:
                edits = (edit for edit in target.edits if not edit.startswith("task.filler"))
                variant += [edit for edit in edits if edit.startswith(f"{key}.")]
    return variant


def precision_variant(settings: EvalConfig) -> tuple[str, ...]:
    return (f"eval.precision={settings.precision}",) if settings.precision else ()


def filler_variant(share: float, difficulty: str) -> tuple[str, ...]:
    return (f"filler={share:g}:{difficulty}",) if share else ()
