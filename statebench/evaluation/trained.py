"""A model that was trained here, as an answerer."""

import copy
import dataclasses
import logging
import time
from collections.abc import Sequence
from typing import Any

from statebench.config.settings import EvalConfig, RunConfig
from statebench.evaluation.cells import Cell
from statebench.evaluation.evaluator import NotRun, Subject
from statebench.evaluation.metrics import Prediction
from statebench.evaluation.precision import state_precision
from statebench.evaluation.scorer import predict_shared
from statebench.evaluation.store import Result, Store
from statebench.models.backbone import Backbone
from statebench.runs.folder import RunFolder
from statebench.runs.identity import recipe_of
from statebench.runs.kernel_check import check_kernels
from statebench.runs.weights import DamagedFile, Run, checksum, load_tensors
from statebench.runtime.world import World

log = logging.getLogger(__name__)


class RunAnswerer:
    reuses_cells = True

    def __init__(self, folder: RunFolder, run: Run, world: World) -> None:
        check_kernels(run.model, world, bf16=False, gradients=False)
        self.folder, self.run, self.world, self.subject = folder, run, world, _subject(run.config)
        self.store = Store(folder, checksum(run.model.state_dict()), recipe_of(folder, run.config))

    def key(self, cell: Cell) -> dict[str, Any]:
        return _key(cell, self.run.config)

    def answer(self, cell: Cell) -> list[Prediction]:
        _, vocabulary, config = self.run
        model, settings = self._model_at(cell.step), cell.settings or config.eval
        loops = cell.loops or config.train.loops_at(cell.length, config.model.loops)
        started = time.perf_counter()
        with model.looping(loops), state_precision(settings):
            _check_budgets(model, cell, settings, has_scratchpad=bool(config.train.pad_every))
            predictions = predict_shared(
                model, vocabulary, cell.examples, cell.samples, settings.segment_tokens, self.world
            )
        if (seconds := time.perf_counter() - started) > 30:
            log.info("scored length %d in %.0f s", cell.length, seconds)
        if broken := sum(None in each.predicted for each in predictions):
            log.warning("length %d: %d programs gave non-finite logits", cell.length, broken)
        return predictions

    def _model_at(self, step: int | None) -> Backbone:
        if step is None:
            return self.run.model
        if not (file := self.folder.kept_weights(step)).is_file():
            raise NotRun(f"the run has no {file.parent.name}/{file.name}")
        model = copy.deepcopy(self.run.model)
        model.load_state_dict(load_tensors(file)[0])
        return model


def _check_budgets(
    model: Backbone, cell: Cell, settings: EvalConfig, *, has_scratchpad: bool
) -> None:
    if has_scratchpad:
        sample = list(cell.examples(range(min(cell.samples, 8))))
        generated = sum(len(each.blanks) for each in sample) // len(sample)
        if generated > (most := settings.scratchpad_budget or generated):
            raise NotRun(f"it would generate {generated:,} tokens; eval.scratchpad_budget={most}")
        tokens = sum(len(each.prompt) for each in sample) // len(sample)
        cell = dataclasses.replace(cell, tokens=tokens)
    cost, budget = attention_cost(model, cell), settings.attention_budget
    if budget is not None and cost > budget:
        raise NotRun(f"attention needs {cost:.1e} operations; eval.attention_budget={budget:g}")


def stored_results(
    folder: RunFolder, config: RunConfig, cells: Sequence[Cell], missing_status: str
) -> list[Result]:
    """One result a cell, without scoring anything."""
    try:
        weights = checksum(load_tensors(folder.weights_file)[0])
    except (FileNotFoundError, DamagedFile):
        weights = ""
    store = Store(folder, weights, recipe_of(folder, config))
    return [
        store.get(_key(cell, config)) or _subject(config).result(store, cell, missing_status)
        for cell in cells
    ]


def attention_cost(model: Backbone, cell: Cell) -> float:
    """The operations in which every token reads every earlier one.

    Each of T queries multiplies and adds half of the final cache, on average. The last layer does
    not count, because it attends only from the answer.
    """
    lower = (model.mixers * model.loops)[:-1]
    caches = sum(mixer.state_size(cell.tokens) for mixer in lower if mixer.quadratic)
    return float(cell.samples) * cell.tokens * caches


def _subject(config: RunConfig) -> Subject:
    return Subject(config.model.name, config.train_level, config.supervision, config.seed)


def _key(cell: Cell, config: RunConfig) -> dict[str, Any]:
    own = {name: getattr(cell, name) for name in ("level", "length", "variant", "samples")}
    return own | {"segment_tokens": (cell.settings or config.eval).segment_tokens, **cell.source}
