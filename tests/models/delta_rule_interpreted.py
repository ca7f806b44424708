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

from statebench.config.grids import run_config
from statebench.models.delta_rule.parity import trial_errors
from statebench.models.gated_deltanet import GatedDeltaNet
from statebench.models.kernels.compare import relative_error
from statebench.models.triton_parity import Case, case_errors
from statebench.runs.weights import build_model
from statebench.tasks import training_batch
from statebench.training.labels import label
from statebench.training.objective import Objective


class LoopIndex(int):
    """Compiled kernels cast their loop indices, which the interpreter makes plain integers."""

    def to(self, dtype):
        return self


def interpret_triton():
    os.environ["TRITON_INTERPRET"] = "1"
    from triton.runtime.autotuner import Autotuner
    from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

    # There is no GPU to time candidates on, so they all tie.
    Autotuner._bench = lambda *_, **__: [1.0, 1.0, 1.0]
    # The interpreter turns a mask into integers when it broadcasts a single truth value.
    load = InterpreterBuilder.create_masked_load
    InterpreterBuilder.create_masked_load = lambda self, pointers, mask, *rest: load(
        self, pointers, TensorHandle(mask.data.astype(bool), mask.dtype), *rest
    )
    import statebench.models.delta_rule.fla  # noqa: F401

    for name, module in list(sys.modules.items()):
        if name.startswith(("fla.ops", "fla.modules")):
            module.range = lambda *bounds: map(LoopIndex, range(*bounds))


def layer_errors(prepare=lambda layer: layer, **sizes):
    """A stream, in which the state passes between kernels and segments are shorter than taps."""
    torch.manual_seed(0)
    sizes = {"heads": 2, "key_width": 16, "value_width": 32} | sizes
    layer = GatedDeltaNet(16, **sizes, beta_max=2, decay_init=None)
    torch.nn.init.normal_(layer.norm_weight)
    x = torch.randn(2, 9, 16)
    results = {}
    for backend, forward in (("fla", prepare(layer)), ("reference", layer)):
        layer.backend = backend
        with torch.no_grad():
            state = layer.absorb(x[:, 1:2], layer.absorb(x[:, :1]))
        first, state = forward(x[:, 2:4], state)
        y = torch.cat([first, forward(x[:, 4:], state)[0]], dim=1)
        results[backend] = (y, *torch.autograd.grad(y.square().sum(), [*layer.parameters()]))
    names = ("output", *dict(layer.named_parameters()))
    return dict(zip(names, map(relative_error, *results.values()), strict=True))


def in_one_graph(layer):
    return torch.compile(layer, fullgraph=True, backend="aot_eager")


def check_the_operators_declared_shapes():
    from statebench.models.delta_rule.fla_op import chunked_delta_rule

    q, k, v = torch.randn(1, 70, 1, 16), torch.randn(1, 70, 1, 16) / 4, torch.randn(1, 70, 1, 32)
    inputs = (q, k, v, -torch.rand(1, 70, 1), torch.rand(1, 70, 1), torch.randn(1, 1, 16, 32), 0.5)
    torch.library.opcheck(chunked_delta_rule, inputs, test_utils="test_faketensor")


def check_that_a_step_at_the_published_scale_is_one_graph():
    """A narrow hybrid, on pieces of three shapes. The first compiles once more, for its own."""
    sizes = {"heads": 1, "key_width": 16, "value_width": 16}
    config = run_config(
        [
            *("scale=paper", "model=hybrid_neg", "model.width=16", "model.layers=2"),
            *(f"model.mixers.gdn.{name}={size}" for name, size in sizes.items()),
            *("model.feed_forward=16", "+model.mixers.gdn.backend=fla"),
        ]
    )
    problem, graphs = config.problem(), []
    objective = Objective(build_model(config.model, problem.vocabulary), problem, config.train)
    compiled = torch.compile(
        objective, fullgraph=True, backend=lambda graph, _: graphs.append(graph) or graph
    )
    for rows, length in ((2, 4), (3, 8), (4, 16)):
        where = {"seed": 0, "split": "train", "step": 1, "indices": range(rows), "length": length}
        piece = label(training_batch(problem, **where), "all")
        compiled(piece, {term: torch.tensor(1.0) for term in piece.targets})
    assert len(graphs) == 2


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
    errors["compiled layer"] = layer_errors(in_one_graph, heads=1, key_width=20, value_width=9)
    errors["one tap"] = layer_errors(heads=1, conv_size=1)
    errors["start-up check"] = case_errors(Case(1, 16, 16, False, True, taps=4, channels=48), "cpu")
    check_the_operators_declared_shapes()
    check_that_a_step_at_the_published_scale_is_one_graph()
    errors["library layer"] = errors_against_the_library_layer()
    errors["float16"] = trial_errors(
        "fla", replace(TRIALS["length 65"], batch=1, heads=1), dtype=torch.float16
    )
    print(json.dumps(errors))
