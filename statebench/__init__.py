"""Train small models on StateBench and see which architectures can track state."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from statebench.runs.weights import Run

__version__ = "0.1.0"


def load_run(path: str | Path, device: str = "cpu") -> "Run":
    """`model, vocabulary, config = load_run("runs/a")`, for a run that has finished training."""
    from statebench.runs import weights  # importing statebench must not import torch

    return weights.load_run(path, device)


def load_results(*tables: str | Path, baselines: str | Iterable[str] = ()) -> "pd.DataFrame":
    """`load_results("sweeps/a", "runs/*", baselines="zoo")`: one row a score, as in results.csv.

    Scores are repeats if they agree in all columns up to `metric`, but for `run` and `seed`.
    """
    import pandas as pd

    from statebench.evaluation.table import COLUMNS
    from statebench.reports.gather import gather
    from statebench.runtime.files import listed

    found = gather(map(str, tables), listed(baselines) if isinstance(baselines, str) else baselines)
    frame = pd.DataFrame([vars(row) for row, _ in found], columns=COLUMNS[1:])
    numbers = dict.fromkeys(["value", "ci_low", "ci_high", "train_seconds", "floor"], "float64")
    counts = ["parameters", "state_size", "hardest_length", "tokens_to_hardest"]
    counts += ["trained_length", "asked"]
    return frame.astype(numbers | dict.fromkeys(counts, "Int64"))
