"""Train small models on StateBench and see which architectures can track state."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

# Importing statebench must not import torch, so each function imports what it needs.
if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from statebench.models.backbone import Backbone
    from statebench.models.mixer import Mixer
    from statebench.runs.weights import Run

__version__ = "0.1.0"


def train(
    *overrides: str,
    model: "str | type[Mixer] | Mapping[str, Any] | None" = None,
    options: Mapping[str, Any] | None = None,
    **settings: Any,
) -> "Run":
    """Do what `train.py` does, and return the run: its `model`, `vocabulary` and `config`.

    Args:
        overrides: as on the command line, such as "model.width=32".
        model: a model's name, a subclass of `Mixer` for every layer, or keys such as `width`.
        options: the keyword arguments of that class.
        settings: the other keys, as in `level="general", train={"steps": 500}`.
    """
    from statebench.commands import python

    return python.train(model, overrides, options or {}, settings)


def evaluate(
    run: "Run | Backbone | str | Path",
    *overrides: str,
    lengths: Sequence[int] | None = None,
    samples: int | None = None,
    trust_code: bool = False,
    **settings: Any,
) -> "pd.DataFrame":
    """Score a run, a run's folder or a model, with the weights that it has now. Nothing is written.

    The other keys are those of `eval.py`, as in `level="aperiodic", eval={"split": "validation"}`.
    A bare model needs the `level`, `task` and `format` whose vocabulary it was built for.
    """
    from statebench.runs.source_copy import trusting

    named = {"eval.lengths": lengths, "eval.samples": samples}
    settings |= {key: value for key, value in named.items() if value is not None}
    folder = run.config.folder if isinstance(run, tuple) else run
    is_trusted = trust_code is True and isinstance(folder, str | Path)
    with trusting([Path(str(folder), "source")] if is_trusted else []):
        from statebench.commands import python

        return python.evaluate(run, overrides, settings)


def plot(
    frame: "pd.DataFrame", metric: str = "exact", *, x: str | None = None, y: str | None = None
) -> "Figure":
    """`metric` against length; or `y` against `x`, as `statebench plot` takes them."""
    from statebench.commands import python

    return python.plot(frame, metric, x, y)


def load_run(path: str | Path, device: str = "cpu", *, trust_code: bool = False) -> "Run":
    """`model, vocabulary, config = load_run("runs/a")`, for a run that has finished training.

    `trust_code` runs the copy of its own code that the run keeps.
    """
    from statebench.runs.source_copy import trusting

    with trusting([Path(path, "source")] if trust_code is True else []):
        from statebench.runs import weights

        return weights.load_run(path, device)


def load_results(*tables: str | Path, baselines: str | Iterable[str] = ()) -> "pd.DataFrame":
    """`load_results("sweeps/a", "runs/*", baselines="zoo")`: one row a score, as in results.csv.

    Scores are repeats if they agree in all columns up to `metric`, but for `run` and `seed`.
    """
    from statebench.reports.frames import frame_of
    from statebench.reports.gather import gather
    from statebench.runtime.files import listed

    found = gather(map(str, tables), listed(baselines) if isinstance(baselines, str) else baselines)
    return frame_of(row for row, _ in found)
