"""Which device a command runs on. A GPU that is there and cannot be used is an error."""

import os
import re

import torch

from statebench.runtime.errors import UserError

_OLDER_BUILD = (
    "Install the CUDA 12.6 build of PyTorch (pytorch.org/get-started), which serves older drivers "
    "and cards, or pass device=cpu"
)


def choose_device(name: str) -> torch.device:
    kind, _, number = name.partition(":")
    if name not in ("auto", "cpu") and (kind != "cuda" or not (number or "0").isdecimal()):
        raise UserError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if name != "cpu" and not torch.cuda.is_available():
        _refuse_idle_gpus()
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    index, count = int(number or os.environ.get("LOCAL_RANK", "0")), torch.cuda.device_count()
    if index >= count:
        raise UserError(f"device={name} needs GPU {index}, but PyTorch sees {count} GPUs")
    _check_kernel_image(index)
    return torch.device("cuda", index)


def _refuse_idle_gpus() -> None:
    if torch.cuda.device_count():  # it asks the driver, and so counts what CUDA cannot start on
        raise UserError(
            f"this machine has a GPU, but CUDA {torch.version.cuda} does not start on it; its "
            f"driver may be too old. {_OLDER_BUILD}"
        )
    if os.environ.get("SLURM_GPUS_ON_NODE", "0") not in ("", "0"):
        raise UserError(
            f"Slurm gave this job GPUs, but PyTorch {torch.__version__} sees none. Install a CUDA "
            "build of PyTorch (pytorch.org/get-started), or pass device=cpu"
        )


def _check_kernel_image(index: int) -> None:
    """Machine code serves later cards of its own generation, and PTX all later cards."""
    card = torch.cuda.get_device_capability(index)
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    images = [(kind, (int(major), int(minor))) for kind, major, minor in built]
    if not images or any(at <= card and (kind != "sm" or at[0] == card[0]) for kind, at in images):
        return
    is_old = all(card < at for _, at in images)
    raise UserError(
        f"PyTorch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(index)}. "
        + (_OLDER_BUILD if is_old else "Install a build for a newer CUDA (pytorch.org/get-started)")
    )
