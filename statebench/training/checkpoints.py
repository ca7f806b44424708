"""Everything that a run needs to continue exactly, as one safetensors file a step."""

import dataclasses
import logging
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from statebench.runs.weights import DamagedFile, load_tensors, save_tensors
from statebench.runtime.schema import from_data
from statebench.training.ladder import Curriculum

log = logging.getLogger(__name__)

KEEP = 2


@dataclass
class Progress:
    """Programs and learning rates are functions of these, so there is no random state to keep."""

    step: int = 0
    curriculum: Curriculum = field(default_factory=Curriculum)
    tokens: int = 0
    assignments: float = 0.0
    seconds: float = 0.0
    #: The latest stage that these weights have trained on, and the tokens before they came to it.
    #: A checkpoint may lack both.
    hardest_stage: int | None = None
    tokens_to_hardest: int | None = None
    #: False in a checkpoint whose optimisers took every narrow matrix for a gate.
    has_declared_gates: bool = False
    #: None if a checkpoint did not count them.
    flops: float | None = None


def save_checkpoint(
    folder: Path, module: nn.Module, optimizers: list[Optimizer], progress: Progress
) -> None:
    _write(folder, _tensors(module, optimizers), dataclasses.asdict(progress))


class CheckpointWriter:
    """Writes from a copy, in a thread, so that training goes on."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._writing: Future[None] | None = None

    def save(self, module: nn.Module, optimizers: list[Optimizer], progress: Progress) -> None:
        self.wait()  # one copy at a time
        tensors = _tensors(module, optimizers)
        copies = {name: x.to("cpu", non_blocking=True, copy=True) for name, x in tensors.items()}
        for gpu in {x.device for x in tensors.values() if x.is_cuda}:
            torch.cuda.synchronize(gpu)
        notes = dataclasses.asdict(progress)
        self._writing = self._thread.submit(_write, self.folder, copies, notes)

    def wait(self) -> None:
        """Until the latest checkpoint is on the disk. Its failure is raised here."""
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def close(self) -> None:
        self._thread.shutdown()


def _tensors(module: nn.Module, optimizers: list[Optimizer]) -> dict[str, Tensor]:
    tensors = {f"module/{name}": tensor for name, tensor in module.state_dict().items()}
    for number, optimizer in enumerate(optimizers):
        for parameter, state in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer{number}/{parameter}/{key}": state[key] for key in state}
    return tensors


def _write(folder: Path, tensors: dict[str, Tensor], progress: dict[str, Any]) -> None:
    folder.mkdir(exist_ok=True)
    save_tensors(folder / f"step-{progress['step']:09d}.safetensors", tensors, progress)
    for old in _checkpoints(folder)[:-KEEP]:
        old.unlink()


def newest_sound_checkpoint(folder: Path) -> Path | None:
    """Damaged ones are set aside under another name, not deleted."""
    for path in reversed(_checkpoints(folder)):
        try:
            load_tensors(path)
        except DamagedFile as error:
            log.warning("%s; falling back to the checkpoint before it, or to the start", error)
            path.rename(path.with_suffix(".damaged"))
        else:
            return path
    return None


def load_checkpoint(path: Path, module: nn.Module, optimizers: list[Optimizer]) -> Progress:
    tensors, progress = load_tensors(path)
    module.load_state_dict(_under("module/", tensors))
    for number, optimizer in enumerate(optimizers):
        state: dict[int, dict[str, Any]] = {}
        for name, tensor in _under(f"optimizer{number}/", tensors).items():
            parameter, key = name.split("/")
            state.setdefault(int(parameter), {})[key] = tensor
        optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
    return from_data(Progress, progress)


def _checkpoints(folder: Path) -> list[Path]:
    return sorted(folder.glob("step-*.safetensors"))


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}
