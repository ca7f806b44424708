"""A stand-in for an H100, on which Triton compiles every kernel and launches none.

Call `pretend_h100` before flash-linear-attention is imported. Tensors stay on the CPU.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
import triton
from triton.backends.compiler import GPUTarget

PROPERTIES = {"max_shared_mem": 232_448, "multiprocessor_count": 132}


def _returning(value: object) -> Callable[..., Any]:
    return lambda *_, **__: value


def pretend_h100() -> None:
    # As long as Triton's own answer: module, function, registers, spills and most threads.
    loaded = (1, 1, 0, 0, 1024)
    driver = SimpleNamespace(
        get_current_target=_returning(GPUTarget("cuda", 90, 32)),
        get_current_device=_returning(0),
        set_current_device=_returning(None),
        get_current_stream=_returning(0),
        get_benchmarker=_returning(lambda launch, quantiles: launch() or [1.0] * len(quantiles)),
        launcher_cls=_returning(_returning(None)),
        utils=SimpleNamespace(
            get_device_properties=_returning(PROPERTIES),
            load_binary=_returning(loaded),
            unload_module=_returning(None),
        ),
    )
    triton.runtime.driver.set_active(driver)
    answers = {
        "get_device_name": "NVIDIA H100 80GB HBM3",
        "get_device_capability": (9, 0),
        "device_count": 1,
    }
    for name, answer in answers.items():
        mock.patch.object(torch.cuda, name, _returning(answer)).start()
    import fla.utils

    # It looks a tensor's GPU up by its index, which a CPU tensor lacks.
    fla.utils.hardware.get_all_max_shared_mem = _returning(
        mock.MagicMock(__getitem__=_returning(PROPERTIES["max_shared_mem"]))
    )
    # Let the dispatcher take CPU tensors for `fla`, as it does under the interpreter.
    dispatch = "statebench.models.delta_rule.dispatch"
    mock.patch(f"{dispatch}._is_interpreted", _returning(True)).start()
