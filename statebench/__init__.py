"""Train small models on StateBench and see which architectures can track state."""

from pathlib import Path
from typing import TYPE_CHECKING

from statebench import compat

if TYPE_CHECKING:
    from statebench.runs.weights import Run

__version__ = "0.1.0"

compat.install()


def load_run(path: str | Path, device: str = "cpu") -> "Run":
    """`model, vocabulary, config = load_run("runs/a")`, for a run that has finished training."""
    from statebench.runs import weights  # importing statebench must not import torch

    return weights.load_run(path, device)
