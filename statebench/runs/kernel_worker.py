"""The process that compiles, tunes and measures the Triton kernels for `kernel_check`."""

import json
import sys
from typing import Any

import torch

from statebench.models.kernels import triton_launch
from statebench.models.triton_parity import SIZE, Case, case_errors, launch_all


def compared(case: dict[str, Any], tune_on: tuple[int, int] | None, device: str) -> dict[str, Any]:
    layer = Case(**case)
    if torch.device(device).type == "cuda":
        torch.cuda.set_device(device)
    if torch.device(device).type == "cuda" and layer.dplr != "triton":
        with triton_launch.compiling_only(every_launch=bool(tune_on)):
            launch_all(layer, SIZE, device)
    if tune_on:
        with triton_launch.autotuning():
            launch_all(layer, tune_on, device)
    return {"errors": case_errors(layer, device), "launches": triton_launch.chosen}


if __name__ == "__main__":
    try:
        print(json.dumps(compared(**json.loads(sys.argv[1]))))
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {' '.join(str(error).split())}")
