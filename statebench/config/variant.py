"""How a run departs from its model's defaults, and where each of its settings came from."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence

from statebench.config.overrides import key_of
from statebench.config.parent import parent_variant
from statebench.config.settings import OUTSIDE_PROTOCOL, RunConfig
from statebench.config.tuning import Source
from statebench.runtime.schema import differences, flatten, spell, to_data


def departures(
    config: RunConfig,
    default: RunConfig,
    sources: Mapping[str, Source],
    lists: Mapping[str, Sequence[str]],
) -> list[str]:
    """As overrides. `lists` are the names that make a mixture."""
    alone = (dataclasses.replace(each, mixture=(), parent=None) for each in (config, default))
    changes = differences(*(each.identity() for each in alone))
    variant = [_shortened(each, sources.get(key_of(each))) for each in changes]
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


def _shortened(change: str, source: Source | None) -> str:
    """An experiment's `tuned` list stands under the experiment's name, as a model's does."""
    if source and source.when is not None and source.file.startswith("experiment/"):
        return source.file.removesuffix(".yaml").replace("/", "=", 1)
    return change


def by_source(config: RunConfig, sources: Mapping[str, Source]) -> dict[str, tuple[str, ...]]:
    """`RunConfig.sources`. What a model's or a task's file says it is, is no departure."""
    values = flatten(to_data({key: getattr(config, key) for key in ("model", "task", "train")}))
    grouped = defaultdict(list)
    for key, source in sources.items():
        is_own = source.when is None and source.file.startswith(f"{key.partition('.')[0]}/")
        if key in values and source.file != "train.yaml" and not is_own:
            grouped[str(source)].append(f"{key}={spell(values[key])}")
    return {source: tuple(settings) for source, settings in grouped.items()}
