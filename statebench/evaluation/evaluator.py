"""Scoring a run on cells: reuse what is stored, list what costs too much, save as we go."""

import dataclasses
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from tqdm import tqdm

from statebench.errors import UserError
from statebench.evaluation.cells import Cell
from statebench.evaluation.metrics import Prediction
from statebench.evaluation.precision import state_precision
from statebench.evaluation.report import write_report, write_tables
from statebench.evaluation.scorer import predict_shared
from statebench.evaluation.store import Result, Store
from statebench.kernel_check import check_kernels
from statebench.models.backbone import Backbone
from statebench.provenance import recipe_of, settings_recipe
from statebench.runs import RunFolder
from statebench.settings import EvalConfig, PlotConfig, RunConfig
from statebench.weights import DamagedFile, Run, checksum, load_tensors
from statebench.world import World

log = logging.getLogger(__name__)


def evaluate_run(
    folder: RunFolder,
    run: Run,
    cells: Sequence[Cell],
    settings: EvalConfig,
    plot: PlotConfig,
    world: World,
) -> list[Result]:
    """One result a cell. The caller holds the folder's lock."""
    return evaluate_requests(folder, run, [(cell, settings) for cell in cells], plot, world)


def evaluate_requests(
    folder: RunFolder,
    run: Run,
    requests: Sequence[tuple[Cell, EvalConfig]],
    plot: PlotConfig,
    world: World,
) -> list[Result]:
    """The same with each cell's own settings. The table is written once, also after a failure."""
    check_kernels(run.model, world, bf16=False, gradients=False)
    store = Store(folder, checksum(run.model.state_dict()), recipe_of(folder, run.config))
    keys, results = [], []
    hidden = None if world.is_writer else True
    try:
        for cell, settings in tqdm(requests, "evaluating", leave=False, disable=hidden):
            keys.append(key := _settings_of(cell, settings))
            result = stored = world.on_writer(partial(_stored, store, cell, key))
            if result is None or result.status != "ok":
                result = _score(store.run_name, run, cell, settings, world)
                result = dataclasses.replace(result, recipe=store.recipe or result.recipe)
            if result != stored:
                world.on_writer(partial(store.put, key, result, cell.origin))
            results.append(result)
    except BaseException:
        if world.is_writer and results:
            with suppress(UserError, OSError):  # the first failure is the one to report
                store.keep_current(keys)
                write_tables(folder.evaluation, store.all())
        raise
    world.on_writer(partial(store.keep_current, keys))
    world.on_writer(lambda: write_report(folder.evaluation, store.all(), plot))
    return results


def _stored(store: Store, cell: Cell, key: dict[str, object]) -> Result | None:
    """A file's cell that is stored under its former name takes the present one."""
    former = key | {"variant": cell.former_variant}
    if cell.former_variant and not store.get(key) and (found := store.get(former)):
        with suppress(FileNotFoundError):
            store.set_aside(former)
        # The former name did not tell which rows were in which cell.
        rows = [example.index for example in cell.examples(range(cell.samples))]
        if [each.index for each in found.predictions] == rows:
            store.put(key, dataclasses.replace(found, variant=" ".join(cell.variant)), cell.origin)
    return store.get(key)


def stored_results(
    folder: RunFolder, config: RunConfig, cells: Sequence[Cell], missing_status: str
) -> list[Result]:
    """One result a cell, without scoring anything."""
    try:
        weights = checksum(load_tensors(folder.weights_file)[0])
    except (FileNotFoundError, DamagedFile):
        weights = ""
    store = Store(folder, weights, recipe := recipe_of(folder, config))
    return [
        store.get(_settings_of(cell, config.eval))
        or dataclasses.replace(_result(store.run_name, config, cell, missing_status), recipe=recipe)
        for cell in cells
    ]


def attention_cost(model: Backbone, cell: Cell) -> float:
    """The operations in which every token reads every earlier one.

    Each of T queries multiplies and adds half of the final cache, on average. The last layer does
    not count, because it attends only from the answer.
    """
    caches = sum(mixer.state_size(cell.tokens) for mixer in model.mixers[:-1] if mixer.quadratic)
    return float(cell.samples) * cell.tokens * caches


def _settings_of(cell: Cell, settings: EvalConfig) -> dict[str, object]:
    return {
        "level": cell.level,
        "length": cell.length,
        "variant": cell.variant,
        "samples": cell.samples,
        "segment_tokens": settings.segment_tokens,
        **cell.source,
    }


def _score(name: str, run: Run, cell: Cell, settings: EvalConfig, world: World) -> Result:
    model, vocabulary, config = run
    status = "ok"
    predictions: list[Prediction] = []
    cost, budget = attention_cost(model, cell), settings.attention_budget
    if budget is not None and cost > budget:
        status = f"not run: attention needs {cost:.1e} operations; eval.attention_budget={budget:g}"
    else:
        started = time.perf_counter()
        with state_precision(model, settings):
            predictions = predict_shared(
                model, vocabulary, cell.examples, cell.samples, settings.segment_tokens, world
            )
        if (seconds := time.perf_counter() - started) > 30:
            log.info("scored length %d in %.0f s", cell.length, seconds)
        if broken := sum(None in each.predicted for each in predictions):
            log.warning("length %d: %d programs gave non-finite logits", cell.length, broken)
    return _result(name, config, cell, status, predictions)


def _result(
    name: str, config: RunConfig, cell: Cell, status: str, predictions: Sequence[Prediction] = ()
) -> Result:
    return Result(
        run=name,
        model=config.model.name,
        train_level=config.level,
        supervision=config.supervision,
        seed=config.seed,
        variant=" ".join(cell.variant),
        level=cell.level,
        task=cell.task,
        format=cell.format,
        length=cell.length,
        filler_share=cell.filler_share,
        recipe=settings_recipe(config),
        generator=cell.generator,
        status=status,
        predictions=tuple(predictions),
    )
