"""How a run departs from its model's defaults, and where each of its settings came from."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence

from statebench.config.overrides import key_of
from statebench.config.parent import parent_variant
from statebench.config.settings import OUTSIDE_PROTOCOL, RunConfig
from statebench.config.tuning import Source
from statebench.runtime.schema import differences, flatten, spell, to_data

#: With a key that ends so changed, a model is no longer the one that its name stands for.
OTHER_LAYER = ("model.pattern", ".target", ".beta_max")


def departures(
    config: RunConfig,
    default: RunConfig,
    sources: Mapping[str, Source],
    lists: Mapping[str, Sequence[str]],
) -> list[str]:
    """As overrides. `lists` are the names that make a mixture."""
    alone = (dataclasses.replace(each, mixture=(), parent=None) for each in (config, default))
    ours, usual = (flatten(each.identity()) for each in alone)
    # Even the default departs from an experiment that chose another value.
    overruling = {key for key in ours if key in sources and sources[key].overrules_experiment}
    changes = differences(ours, {key: usual[key] for key in usual.keys() - overruling})
    variant = _under_experiments_name(changes, sources)
    variant = [each for each in variant if not key_of(each).startswith("train.weights")]
    if weights := sorted((config.train.weights or {}).items()):
        variant.append(f"train.weights={{{','.join(f'{name}:{x:g}' for name, x in weights)}}}")
    if "format" not in config.task.choices():  # its format follows from the task
        variant = [each for each in variant if not each.startswith("format.")]
    mixed = [key for key in ("task", "format") if len(lists.get(key, ())) > 1]
    variant += [f"{key}=[{','.join(lists[key])}]" for key in mixed]
    variant += [edit for part in config.mixture for edit in part.edits]
    outside = [OUTSIDE_PROTOCOL] if config.train.pad_every else []
    return [*dict.fromkeys([*variant, *parent_variant(config), *outside])]


def _under_experiments_name(changes: Sequence[str], sources: Mapping[str, Source]) -> list[str]:
    """An experiment's `tuned` list stands under the experiment's name, as a model's does.

    So does an entry that repeats a default, or one run of a study would lack the others' label.
    A change to another kind of layer is always spelled out.
    """
    tuned = {
        key: source.file.removesuffix(".yaml").replace("/", "=", 1)
        for key, source in sources.items()
        if source.is_experiments_tuning and not key.startswith("eval.")
    }
    name = list(tuned.values())[-1:]  # an experiment follows those that it includes
    hidden = {key for key in tuned if not key.endswith(OTHER_LAYER)}
    return [*(name[0] if key_of(each) in hidden else each for each in changes), *name]


def by_source(config: RunConfig, sources: Mapping[str, Source]) -> dict[str, tuple[str, ...]]:
    """`RunConfig.sources`. What a model's or a task's file says it is, is no departure."""
    values = flatten(to_data({key: getattr(config, key) for key in ("model", "task", "train")}))
    grouped = defaultdict(list)
    for key, source in sources.items():
        is_own = source.when is None and source.file.startswith(f"{key.partition('.')[0]}/")
        if key in values and source.file != "train.yaml" and not is_own:
            grouped[str(source)].append(f"{key}={spell(values[key])}")
    return {source: tuple(settings) for source, settings in grouped.items()}
