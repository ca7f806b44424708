"""Runs the `fla` back end under Triton's interpreter, and prints its errors as JSON.

It is a script because Triton chooses between compiling and interpreting when it is imported.
"""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import torch
from delta_rule_trials import TRIALS

from statebench.models.delta_rule.parity import relative_error, trial_errors
from statebench.models.gated_deltanet import GatedDeltaNet


class LoopIndex(int):
    """Compiled kernels cast their loop indices, which the interpreter makes plain integers."""

    def to(self, dtype):
        return self


def interpret_triton():
    os.environ["TRITON_INTERPRET"] = "1"
    from triton.runtime.autotuner import Autotuner

    # There is no GPU to time candidates on, so they all tie.
    Autotuner._bench = lambda *_, **__: [1.0, 1.0, 1.0]
    import fla.ops.gated_delta_rule  # noqa: F401

    for name, module in list(sys.modules.items()):
        if name.startswith("fla.ops"):
            module.range = lambda *bounds: map(LoopIndex, range(*bounds))


def layer_errors():
    """The layer passes strided slices, and hands the state from one kernel to the other."""
    torch.manual_seed(0)
    layer = GatedDeltaNet(16, heads=2, key_width=16, value_width=32, beta_max=2, decay_init=None)
    x = torch.randn(2, 9, 16)
    results = {}
    for backend in ("fla", "reference"):
        layer.backend = backend
        with torch.no_grad():
            state = layer.absorb(x[:, :4])
        y, _ = layer(x[:, 4:], state)
        results[backend] = (y, *torch.autograd.grad(y.square().sum(), [*layer.parameters()]))
    names = ("output", *dict(layer.named_parameters()))
    return dict(zip(names, map(relative_error, *results.values()), strict=True))


def errors_against_the_library_layer():
    sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
    from fla_layer import fla_layer_of

    torch.manual_seed(0)
    ours = GatedDeltaNet(16, heads=2, key_width=16, value_width=32, beta_max=2, decay_init=None)
    torch.nn.init.normal_(ours.norm_weight)
    x = torch.randn(1, 9, 16)
    return {"output": relative_error(ours(x)[0], fla_layer_of(ours)(x)[0])}


if __name__ == "__main__":
    interpret_triton()
    # The interpreter is slow, so only the layer has several heads and sequences.
    errors = {
        name: trial_errors("fla", replace(trial, batch=1, heads=1))
        for name, trial in TRIALS.items()
    }
    errors["layer"] = layer_errors()
    errors["library layer"] = errors_against_the_library_layer()
    errors["float16"] = trial_errors(
        "fla", replace(TRIALS["length 65"], batch=1, heads=1), dtype=torch.float16
    )
    print(json.dumps(errors))
