"""`statebench.train`, `evaluate` and `plot`. Their docstrings are in the package's `__init__`."""

import dataclasses
import json
import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import torch
import yaml
from matplotlib.figure import Figure

from statebench.commands import eval as eval_command
from statebench.commands import train as train_command
from statebench.commands.cli import log_to_terminal
from statebench.config.composing import compose
from statebench.config.grids import run_config
from statebench.config.overrides import PATH_KEYS, key_of, only, path_value
from statebench.config.settings import PlotConfig, RunConfig
from statebench.evaluation.evaluator import evaluate as evaluate_cells
from statebench.evaluation.precision import check_precision
from statebench.evaluation.table import rows_of
from statebench.evaluation.trained import RunAnswerer
from statebench.models.backbone import Backbone
from statebench.models.mixer import Mixer
from statebench.reports.figures.accuracy import length_chart
from statebench.reports.figures.charts import draw_chart
from statebench.reports.figures.scaling import draw_scaling
from statebench.reports.frames import found_in, frame_of
from statebench.reports.qualifiers import qualified
from statebench.reports.scaling import scaling_of
from statebench.runs.folder import RunFolder
from statebench.runs.weights import Run, checksum, load_run, load_tensors
from statebench.runtime.errors import UserError
from statebench.runtime.schema import flatten, from_data
from statebench.runtime.world import join_world

#: The kind of mixer, in `model.mixers`, that a class becomes.
OWN = "own"


def train(
    model: str | type[Mixer] | Mapping[str, Any] | None,
    overrides: Sequence[str],
    options: Mapping[str, Any],
    settings: Mapping[str, Any],
) -> Run:
    log_to_terminal()
    if isinstance(model, Mapping):
        model, settings = None, {**settings, "model": model}
    typed = [*_overrides(settings), *overrides]
    if isinstance(model, type):
        with _file_for(model, typed) as named:
            config = run_config([*typed, *named, *_overrides(options, f"+model.mixers.{OWN}.")])
    elif options:
        raise UserError("options are for a class; a named model takes keys under model.mixers")
    else:
        config = run_config([*([f"model={model}"] if model else []), *typed])
    config = train_command.in_its_folder(config, several=False)
    train_command.train([config])
    return load_run(config.folder)


@contextmanager
def _file_for(mixer: type[Mixer], typed: Sequence[str]) -> Iterator[list[str]]:
    """The overrides that choose a model of this mixer alone, beside the user's own files."""
    target, found = f"{mixer.__module__}.{mixer.__qualname__}", None
    with suppress(ImportError, AttributeError, ValueError):
        found = pkgutil.resolve_name(target)
    if found is not mixer:
        raise UserError(
            f"model={mixer.__qualname__} could not be found again by its name: define it at the "
            "top level of a notebook, a script or a module, and pass its latest definition"
        )
    with TemporaryDirectory() as folder:
        for theirs in filter(None, map(path_value, only(typed, "config_dir")[-1:])):
            for group in Path(theirs).resolve(strict=True).iterdir():
                if group.name in ("task", "format", "scale", "level", "experiment"):
                    Path(folder, group.name).symlink_to(group)
        Path(folder, "model").mkdir()
        text = yaml.safe_dump({"pattern": [OWN], "mixers": {OWN: {"target": target}}})
        Path(folder, "model", f"{mixer.__name__}.yaml").write_text(text)
        yield [f"config_dir={folder}", f"model={mixer.__name__}"]


def _overrides(settings: Mapping[str, Any], prefix: str = "") -> list[str]:
    """{"train": {"steps": 9}} and {"train.steps": 9} both become ["train.steps=9"]."""
    whole = {key: x for key, x in settings.items() if not isinstance(x, Mapping)}
    for group in settings.keys() - whole.keys():
        for key, value in settings[group].items():  # the one setting that is itself a mapping
            whole |= (
                {f"{group}.{key}": value} if key == "weights" else flatten({group: {key: value}})
            )
    return [
        f"{prefix}{key}={x if key in PATH_KEYS and x else _typed(x)}"
        for key, x in sorted(whole.items())
    ]


def _typed(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{_typed(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple | range):
        return f"[{','.join(map(_typed, value))}]"
    if isinstance(value, str | Path | torch.device):
        is_plain = str(value).isidentifier() and str(value).isascii()
        return str(value) if is_plain else json.dumps(str(value), ensure_ascii=False)
    return json.dumps(value)


def evaluate(
    subject: Run | Backbone | str | Path, overrides: Sequence[str], settings: Mapping[str, Any]
) -> pd.DataFrame:
    typed = [*_overrides(settings), *overrides]
    if isinstance(subject, Run):
        run, home = subject, RunFolder(subject.config.folder)
    elif isinstance(subject, Backbone):
        run, home = _run_around(subject, typed), None
    elif isinstance(subject, str | Path):
        run, home = load_run(subject), RunFolder(Path(subject))
    else:
        raise UserError(
            f"evaluate takes a run, its folder or a Backbone, not a {type(subject).__name__}"
        )
    for key in map(key_of, only(typed, "run", "out", "overwrite", "plot")):
        raise UserError(f"{key} does not apply to statebench.evaluate, which writes nothing")
    own = [
        each for each in typed if each not in only(typed, "level", "task", "format", "config_dir")
    ]
    command = from_data(eval_command.EvalCommand, compose("eval", own))
    check_precision(run.model.mixers, run.model.config, command.eval)

    weights, config = checksum(run.model.state_dict()), run.config
    if not (home and home.is_trained and checksum(load_tensors(home.weights_file)[0]) == weights):
        # Not what a folder holds, so it is no seed of any run, and has no kept weights.
        untold = dataclasses.replace(config.train, keep_every=0)
        variant = (*config.variant, f"weights={weights[:8]}")
        home, config = None, dataclasses.replace(config, train=untold, variant=variant)
    if run.model.loops != config.model.loops:
        raise UserError("this model's loops have been changed; pass eval={'loops': [...]} instead")
    cells = eval_command.cells_asked(config, run.vocabulary, command, typed)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        name = home.path.resolve().name if home else f"{config.model.name}-{weights[:8]}"
        folder = home.stand_in(scratch) if home else RunFolder(scratch / name)
        stack.callback(run.model.to, run.model.device)
        world = stack.enter_context(join_world(command.device, command.threads))
        run = Run(run.model.to(world.device), run.vocabulary, config)
        answerer = RunAnswerer(folder, run, world)
        answerer.reuses_cells = isinstance(subject, str | Path)  # a model may have been patched
        results = evaluate_cells(answerer, cells, lambda *_: None)
    rows = rows_of(results)
    if home is None:
        known: dict[str, Any] = {"parameters": run.model.parameter_count(), "recipe": weights[:10]}
        known |= (
            dict.fromkeys(["supervision", "train_level"], "unknown")
            if isinstance(subject, Backbone)
            else {}
        )
        rows = [dataclasses.replace(row, **known) for row in rows]
    return frame_of(qualified(rows))


def _run_around(model: Backbone, typed: Sequence[str]) -> Run:
    """A bare model does not know what its tokens mean, so the settings must say."""
    if not (chosen := only(typed, "level", "task", "format")):
        raise UserError(
            "a bare model needs level= or task=, to say what its tokens mean; or pass its run"
        )
    config: RunConfig = run_config([*chosen, *only(typed, "config_dir")])
    vocabulary = config.problem().vocabulary
    if len(vocabulary) != (known := model.embedding.num_embeddings):
        raise UserError(
            f"the model has {known} tokens, and task={config.task.name} in "
            f"format={config.format.name} has {len(vocabulary)}; pass its run instead"
        )
    edits = tuple(each for each in config.variant if not each.startswith("scale="))
    return Run(model, vocabulary, dataclasses.replace(config, model=model.config, variant=edits))


def plot(frame: pd.DataFrame, metric: str, x: str | None, y: str | None) -> Figure:
    found = found_in(frame)
    if x:
        return draw_scaling(scaling_of(found, x, y or "horizon"))
    if y:
        raise UserError('y needs x, as in x="model.width", y="horizon"')
    config = from_data(PlotConfig, {"metric": metric, "floor": None})
    chart = length_chart([row for row, _ in found], {}, config)
    if not chart.points:
        raise UserError(f"the frame holds no `{metric}` scores with variables == 'all'")
    return draw_chart(chart)
