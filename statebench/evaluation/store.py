"""A run's finished cells, one file each, so that none is computed twice and none is lost."""

import dataclasses
import json
import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from statebench.evaluation.metrics import Prediction
from statebench.runs.folder import Costs, RunFolder
from statebench.runtime.errors import UserError
from statebench.runtime.files import check_format_version, write_atomically
from statebench.runtime.schema import digest, flatten, from_data, to_data
from statebench.tasks import Family

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
#: The `train_level` and `supervision` of a language model that was not trained here.
PRETRAINED = "pretrained"
#: The file that marks such a model's folder, and says which model it is.
LM_RECORD = "lm.json"
LM_FORMAT_VERSION = 1
SET_ASIDE = ".outdated"


@dataclass(frozen=True)
class Generator:
    """With a level and a length, enough to make a cell's programs again."""

    task: Family = dataclasses.field(hash=False)
    seed: int
    split: str


@dataclass(frozen=True)
class Result:
    """One run on one cell."""

    run: str
    model: str
    train_level: str
    supervision: str
    seed: int
    variant: str
    level: str
    task: str
    format: str
    length: int
    filler_share: float
    #: A hash of the training settings other than the seed.
    recipe: str
    generator: Generator | None
    #: "ok", or why the cell was not run.
    status: str
    predictions: tuple[Prediction, ...]
    #: These two belong to the run and to its sweep, and are not stored with the cell.
    costs: Costs = dataclasses.field(default=Costs(), compare=False)
    searched: str = ""


def kept_step(variant: str) -> int | None:
    """None for the final weights."""
    found = re.search(r"(?:^| )step=(\d+)", variant)
    return int(found[1]) if found else None


def largest_samples(results: Iterable[Result]) -> list[Result]:
    """A smaller sample of a cell is part of a larger one, so only the largest is kept."""
    best: dict[Result, Result] = {}
    for result in results:
        cell = dataclasses.replace(result, status="", predictions=())
        if cell.generator and not cell.filler_share:  # then the kind of filler makes no difference
            task = cell.generator.task.with_filler(0.0, "easy")
            cell = dataclasses.replace(
                cell, generator=dataclasses.replace(cell.generator, task=task)
            )
        if cell not in best or len(result.predictions) > len(best[cell].predictions):
            best[cell] = result
    return list(best.values())


class Store:
    """Results of the weights with this checksum, filed under a hash of their settings.

    A cell whose task, format or file has been edited is set aside, and comes back with them.
    """

    def __init__(self, folder: RunFolder, weights: str, recipe: str | None = None) -> None:
        self.folder, self.weights, self.recipe = folder.evaluation / "cells", weights, recipe
        self.run_name = folder.path.resolve().name
        self._costs_until = cache(folder.costs)

    def costs(self, variant: str) -> Costs:
        costs = self._costs_until(kept_step(variant))
        # The size on record is that of the loops in training.
        return dataclasses.replace(costs, state_size=None) if "eval.loops=" in variant else costs

    def get(self, settings: dict[str, Any]) -> Result | None:
        path = self._path(settings)
        found = next(filter(Path.exists, (path, path.with_suffix(SET_ASIDE))), None)
        return self._read(found) if found else None

    def put(self, settings: dict[str, Any], result: Result, origin: str | None = None) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        own = to_data(dataclasses.replace(result, predictions=()))
        del own["costs"], own["searched"]
        content = {
            "format_version": FORMAT_VERSION,
            "weights": self.weights,
            "settings": settings,
            "result": own | {"predictions": to_data(result.predictions, defaults=False)},
            **({"origin": origin} if origin else {}),
        }
        write_atomically(self._path(settings), json.dumps(content))

    def keep_current(self, asked: Iterable[dict[str, Any]]) -> None:
        """Set aside each cell that has the name of one in `asked`, but other programs."""
        paths = {self._path(settings) for settings in asked}
        for path in paths:
            if not path.exists() and path.with_suffix(SET_ASIDE).exists():
                path.with_suffix(SET_ASIDE).replace(path)
        named = {}
        for path in self.folder.glob("*.json"):
            with suppress(ValueError, KeyError, TypeError):  # `_read` reports damage
                named[path] = _names_and_programs(json.loads(path.read_bytes()))
        current = {pair for path in paths & named.keys() for pair in named[path]}
        names = {name for name, _ in current}
        for path, pairs in named.items():
            if any(name in names for name, _ in pairs - current):
                path.replace(path.with_suffix(SET_ASIDE))

    def all(self) -> list[Result]:
        found = map(self._read, sorted(self.folder.glob("*.json")))
        results = largest_samples(result for result in found if result)
        return sorted(results, key=lambda r: (r.variant, r.level, r.task, r.format, r.length))

    def _path(self, settings: dict[str, Any]) -> Path:
        return self.folder / f"{settings['length']}-{digest([self.weights, settings])}.json"

    def _read(self, path: Path) -> Result | None:
        try:
            content = json.loads(path.read_bytes())
            check_format_version(content["format_version"], FORMAT_VERSION, path)
            if content["weights"] != self.weights:
                return None
            result = Result(**content["result"])
            generator = result.generator and from_data(Generator, result.generator)
            predictions = tuple(map(Prediction.from_data, content["result"]["predictions"]))
        except (ValueError, KeyError, TypeError, AttributeError):
            log.warning("%s is damaged; its cell counts as not scored", path)
            path.rename(path.with_suffix(".damaged"))
            return None
        return dataclasses.replace(
            result,
            run=self.run_name,
            recipe=self.recipe or result.recipe,
            costs=self.costs(result.variant),
            generator=generator,
            predictions=predictions,
        )


def _names_and_programs(cell: dict[str, Any]) -> set[tuple[str, str]]:
    """Each name that a stored cell's programs go by, with what that name stood for then."""
    result, settings = cell["result"], cell["settings"]
    name = digest([result[key] for key in ("variant", "level", "task", "format")])
    sizes = ("length", "samples", "segment_tokens")
    programs = {key: item for key, item in flatten(settings).items() if key not in sizes}
    if not result["filler_share"]:
        programs = {key: item for key, item in programs.items() if "filler_difficulty" not in key}
    names = {(name, digest(programs))}
    if origin := cell.get("origin"):
        names.add((origin, " ".join(re.findall(r"data=\w+", result["variant"]))))
    return names


def read_lm_record(folder: RunFolder) -> tuple[Any, int]:
    """Which model a folder belongs to, and the version of the scoring behind its cells."""
    path = folder.path / LM_RECORD
    try:
        record = json.loads(path.read_bytes())
        check_format_version(record["format_version"], LM_FORMAT_VERSION, path)
        return record["identity"], record["scoring_version"]
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged") from None


def lm_store(folder: RunFolder) -> Store:
    return Store(folder, digest(read_lm_record(folder)))
