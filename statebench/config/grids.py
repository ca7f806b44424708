"""The runs that overrides and an experiment's grid describe."""

import dataclasses
import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from statebench.config.composing import (
    GROUPS,
    NAME_KEYS,
    compose,
    compose_traced,
)
from statebench.config.match_parameters import matched, parameter_count
from statebench.config.mixtures import for_each_part, lists_in, parts_of
from statebench.config.overrides import (
    check_run_count,
    expand,
    key_of,
    meaning,
    only,
    path_value,
)
from statebench.config.parent import with_parent
from statebench.config.settings import (
    DERIVED,
    OPERATIONAL,
    RUNS,
    UNTUNED,
    RunConfig,
    TrainConfig,
)
from statebench.config.tuning import Source
from statebench.config.variant import by_source, departures
from statebench.runtime.errors import UserError
from statebench.runtime.schema import flatten, from_data, require, typed
from statebench.tasks.mixture import leading_index

log = logging.getLogger(__name__)

#: train.yaml includes eval.yaml, but not for these.
EVAL_ONLY_KEYS = ("run", "data", "out", "overwrite")
#: A run that sets no other key is its own default. These have a column, or change no weight.
_NO_DEPARTURE = (
    *(*GROUPS, "seed", "train.supervision", "config_dir", "run_dir", "device", "threads"),
    *(f"train.{key}" for key in OPERATIONAL),
)
#: The mixers of the files that tune `model.first_decay`. A copy with another mixer goes without it.
_FORGETTING = ("statebench.models.gated_deltanet.GatedDeltaNet", "statebench.models.rwkv7.RWKV7")
#: In a mixture, a default supervision gives way to one that another part needs.
_YIELDS_TO = {("all", "state"), ("all", "written"), ("state", "written")}


def run_config(overrides: Sequence[str]) -> RunConfig:
    """The one run that `overrides` describe. An experiment's grid is not expanded."""
    config = _run_config(overrides)
    _refuse_unused_mixers(overrides, [config])
    return config


def _run_config(overrides: Sequence[str], home: Path = RUNS) -> RunConfig:
    config, sources, is_tuned = _bare_run_config(overrides)
    config = with_parent(config, home)
    keys = [key_of(each) for each in overrides if not only([each], "eval", "plot", "wandb")]
    default = config
    # Without their tuning all models have the same defaults, and so their variants compare.
    untuned = [] if is_tuned else [UNTUNED]
    if not set(keys) <= set(_NO_DEPARTURE):
        named = {"scale": config.scale, "model": config.model.name, "task": config.task.name}
        chosen = {"level": config.level, "format": config.format.name}
        named |= {key: chosen[key] for key in config.task.choices()}
        named |= {"seed": str(config.seed), "train.supervision": config.train.supervision}
        plain = [f"{key}={choice}" for key, choice in named.items()]
        default = _bare_run_config([*plain, *untuned, *only(overrides, "config_dir")]).config
    mixers = _typed_like(config.model.mixers, default.model.mixers)
    config = dataclasses.replace(config, model=dataclasses.replace(config.model, mixers=mixers))
    variant = [*untuned, *departures(config, default, sources, lists_in(overrides))]
    if config.scale != "tiny":  # in stored variants, no scale means tiny
        variant.insert(0, f"scale={config.scale}")
    return dataclasses.replace(config, variant=tuple(variant), sources=by_source(config, sources))


def _typed_like(value: Any, default: Any) -> Any:
    """A mixer's options have no schema, so their defaults say that 2 means 2.0."""
    if isinstance(value, Mapping) and isinstance(default, Mapping):
        return {name: _typed_like(item, default.get(name)) for name, item in value.items()}
    if isinstance(value, list) and isinstance(default, list) and default:
        return [_typed_like(item, default[0]) for item in value]
    return float(value) if type(value) is int and type(default) is float else value


def _refuse_unused_mixers(overrides: Sequence[str], configs: Sequence[RunConfig]) -> None:
    used = sorted({kind for config in configs for kind in config.model.layout})
    for key in map(key_of, overrides):
        if key.startswith("model.mixers.") and (kind := key.split(".")[2]) not in used:
            raise UserError(
                f"{key} would have no effect: no layer is {kind}, only {', '.join(used)}"
            )


def _warn_of_unused_keys(source: Sequence[str], configs: Sequence[RunConfig]) -> None:
    """In a user's experiment. A file serves many commands, so this is no refusal."""
    given = {key_of(override): path_value(override) for override in source}
    path = Path(given.get("config_dir") or "", "experiment", f"{given.get('experiment')}.yaml")
    if not (given.get("config_dir") and path.is_file()):
        return
    used = {kind for config in configs for kind in config.model.layout}
    for key in flatten(yaml.safe_load(path.read_bytes()) or {}):
        is_unused = key.startswith("model.mixers.") and key.split(".")[2] not in used
        if is_unused or key in NAME_KEYS:
            log.warning("%s in %s has no effect on these runs", key, path)


class _Bare(NamedTuple):
    #: Without its variant and its parent.
    config: RunConfig
    sources: dict[str, Source]
    is_tuned: bool


def _bare_run_config(overrides: Sequence[str]) -> _Bare:
    each_part = for_each_part(overrides)
    data, sources = compose_traced("train", each_part[-1])
    parts = parts_of(overrides, typed(TrainConfig, data["train"], "train").get("weights"))
    if parts:
        data, sources = compose_traced("train", each_part[leading_index(parts)])
        trained = (own for part, own in zip(parts, each_part, strict=True) if part.weight)
        for theirs in (compose_traced("train", own) for own in trained):
            wanted = theirs.data["train"]["supervision"]
            if (data["train"]["supervision"], wanted) in _YIELDS_TO:
                data["train"]["supervision"] = wanted
                sources["train.supervision"] = theirs.sources["train.supervision"]
    for key in map(key_of, only(overrides, *EVAL_ONLY_KEYS)):
        raise UserError(f"{key} is a key of eval.py; a run's folder is run_dir")
    for key in map(key_of, only(overrides, "grid", "tuned", *DERIVED)):
        raise UserError(f"{key} cannot be set on the command line")
    for key in ("grid", *EVAL_ONLY_KEYS):
        del data[key]
    wanted = data["model"].pop("match_parameters", None)
    is_tuned = data["model"].pop("tuning", True)
    require(isinstance(is_tuned, bool), "model.tuning", "true or false", is_tuned)
    config = from_data(RunConfig, data | {"mixture": parts})
    if sources["eval.lengths"].file.startswith(("eval.", "scale/")):
        config = dataclasses.replace(
            config, eval=config.eval.past_shortcuts().within(part.task for part in config.parts)
        )
    # A scale gives sizes for every kind of mixer; those that a model lacks are no part of it.
    spare = {kind for kind, options in config.model.mixers.items() if "target" not in options}
    if spare := spare - {*config.model.pattern, "gdn", "attention", "exact"}:
        scale = compose("train", [f"scale={config.scale}", *only(overrides, "config_dir")])
        for kind in sorted(spare - scale["model"]["mixers"].keys()):
            raise UserError(f"model.mixers.{kind} would have no effect: it is not in model.pattern")
    used = {kind: config.model.mixers[kind] for kind in config.model.pattern}
    config = dataclasses.replace(config, model=dataclasses.replace(config.model, mixers=used))
    if sources["model.first_decay"].when is not None and _has_other_layers(config, sources):
        config = dataclasses.replace(
            config, model=dataclasses.replace(config.model, first_decay=0.0)
        )
        del sources["model.first_decay"]
    if wanted is not None and not _is_resized_since_scale(sources):
        config = matched(config, _parameters(wanted, overrides))
        sources["model.feed_forward"] = Source(f"model.match_parameters={wanted}")
    return _Bare(config, sources, is_tuned)


def _has_other_layers(config: RunConfig, sources: Mapping[str, Source]) -> bool:
    """Than those that a `model.first_decay` was tuned for: one that can forget, below another."""
    first = config.model.mixers[config.model.layout[0]]
    can_forget = first.get("target") in _FORGETTING and first.get("decay", True)
    is_models = sources["model.first_decay"].file.startswith("model/")
    return is_models and not (can_forget and config.model.layers > 1)


def _is_resized_since_scale(sources: Mapping[str, Source]) -> bool:
    """A scale's `model.match_parameters` gives way to a size from any later source."""
    matching = sources["model.match_parameters"].file
    sizes = (sources[f"model.{key}"].file for key in ("width", "layers", "feed_forward"))
    return matching.startswith("scale/") and not all(file.startswith("scale/") for file in sizes)


def _parameters(wanted: object, overrides: Sequence[str]) -> int:
    """A model's name stands for that model in the same run, without the typed `model.*` keys."""
    if "model.feed_forward" in map(key_of, overrides):
        raise UserError("model.match_parameters sets model.feed_forward: give only one of them")
    if isinstance(wanted, str):
        others = [x for x in overrides if not only([x], "model") or key_of(x) == "model.tuning"]
        named = [*others, f"model={wanted}", "model.match_parameters=null"]
        return parameter_count(_bare_run_config(named).config)
    if isinstance(wanted, bool) or not isinstance(wanted, int | float) or not 0 < wanted < math.inf:
        raise UserError(f"model.match_parameters must be a number or a model's name, not {wanted}")
    return round(wanted)


def run_configs(overrides: Sequence[str]) -> list[RunConfig]:
    """Every distinct run that comma lists and an experiment's grid describe.

    An override that the grid also holds picks out those of its runs. Any other value replaces that
    key throughout the grid.
    """
    return [config for _, config in planned_runs(overrides)]


def planned_runs(overrides: Sequence[str], home: Path = RUNS) -> list[tuple[list[str], RunConfig]]:
    """`run_configs`, each with its own overrides. `home` is where they are to lie."""
    planned: list[list[str]] = []
    grids: dict[tuple[str, ...], list[list[str]]] = {}
    for chosen in expand(overrides):
        if (source := tuple(only(chosen, "experiment", "config_dir"))) not in grids:
            rows = compose("train", source)["grid"] if only(source, "experiment") else [[]]
            grids[source] = [point for row in rows for point in expand(row)]
        points = grids[source]
        for override in chosen:
            key, wanted = key_of(override), meaning(override)
            held = [[meaning(each) for each in point if key_of(each) == key] for point in points]
            if any(wanted in values for values in held):
                pairs = zip(points, held, strict=True)
                points = [point for point, values in pairs if wanted in values or not values]
            points = [[other for other in point if key_of(other) != key] for point in points]
        planned += [[*point, *chosen] for point in dict.fromkeys(map(tuple, points))]
        check_run_count(len(planned), overrides)
    configs: list[RunConfig] = []
    distinct = []
    for own in planned:
        if (config := _run_config(own, home)) not in configs:
            configs.append(config)
            distinct.append((own, config))
    _refuse_unused_mixers([override for each in planned for override in each], configs)
    for source, points in grids.items():
        if points == [[]]:  # a grid may have runs that are not chosen now
            _warn_of_unused_keys(source, configs)
    return distinct
